"""`teecost export`: a campaign as one anonymised file."""

from pathlib import Path

from teecost.analysis.inventory import sort_stored
from teecost.config.model import Config
from teecost.errors import LEFT_OUT, TeecostError, describe, suggest
from teecost.store import archive, batches, imports, runs
from teecost.store.anonymise import Anonymiser
from teecost.store.pairs import all_pairs, place
from teecost.store.selection import SortedRuns
from teecost.study import Study


def write(study: Study, config: Config, path: Path, attestation: bool = False) -> list[str]:
    """Write the archive, and give what its user should know."""
    campaign = config.campaign
    held = SortedRuns([], [], [], [], [])
    for name in runs.experiments_of(study, campaign):
        for kind, found in vars(sort_stored(study, config, name)).items():
            getattr(held, kind).extend(found)
    if not held.counted and not held.unreadable:
        raise TeecostError(
            f"campaign '{campaign}' has no whole pair to export. Measure it, or name another with "
            f"--config campaign=NAME. {suggest(campaign, set(runs.campaigns(study)) - {campaign})}"
        )
    # Which of two series of a case counts depends on the config, which stays here.
    counts = {place(run.manifest): run.manifest["series"] for run in held.counted}
    paired = {run.folder for pairs in all_pairs(held.unused).values() for p in pairs for run in p}
    halves = [
        run
        for run in held.unused
        if counts.get(place(run.manifest)) in (None, run.manifest["series"])
        and run.folder not in paired
    ]
    chosen = sorted(
        [*held.counted, *held.failed, *halves, *held.unreadable, *held.unlike],
        key=lambda run: run.folder.parts,
    )
    anonymiser = Anonymiser(study, chosen, config)
    reports = batches.files_of(study.raw / campaign)
    archive.pack(path, campaign, anonymiser.contents(), reports if attestation else ())
    notes = [f"Exported {len(chosen)} runs of campaign '{campaign}', {len(held.failed)} failed."]
    if replaced := len(held.unused) - len(halves):
        notes.append(f"Left out: {replaced} runs of cases that were measured again.")
    notes += [f"Left out: {text}" for text in describe(held.problems(study)).get(LEFT_OUT, ())]
    if imported := imports.scan(study, campaign)[0]:
        notes.append(f"Left out: {len(imported)} imports of numbers. Share their own files.")
    if reports and not attestation:
        notes.append(
            f"Left out: {len(reports)} attestation reports, which identify the chip. "
            "`teecost export --with-attestation` keeps them."
        )
    if anonymiser.redacted:
        notes.append(
            f"Left out: your own commands, SQL and their output, in {anonymiser.redacted} runs. "
            "Their numbers stay. --with-commands keeps the text too."
        )
    return notes


def export(study: Study, config: Config, file: str | None, attestation: bool = False) -> int:
    path = Path(file or f"{config.campaign}.tar.gz")
    if path.exists():
        raise TeecostError(f"{path} exists. Delete it, or name another file.")
    print(*write(study, config, path, attestation), f"Archive: {path}", sep="\n")
    return 0

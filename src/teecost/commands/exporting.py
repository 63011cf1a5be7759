"""Writes a campaign as one anonymised file."""

from pathlib import Path

from teecost.analysis.table import holdings, name_unread
from teecost.config.model import Config
from teecost.errors import TeecostError, suggest
from teecost.store import archive, batches, imports, runs
from teecost.store.anonymise import Anonymiser
from teecost.store.pairs import all_pairs, place
from teecost.study import Study


def write(study: Study, config: Config, path: Path, attestation: bool = False) -> list[str]:
    """Write the archive, and give what its user should know."""
    campaign = config.campaign
    held = holdings(study, campaign, comparisons=config.comparisons)
    if not held.counted and not held.unread:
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
        [*held.counted, *held.failed, *halves, *held.unread], key=lambda run: run.folder.parts
    )
    anonymiser = Anonymiser(study, chosen, config)
    reports = batches.files_of(study.raw / campaign)
    archive.pack(path, campaign, anonymiser.contents(), reports if attestation else ())
    notes = [f"Exported {len(chosen)} runs of campaign '{campaign}', {len(held.failed)} failed."]
    if replaced := len(held.unused) - len(halves):
        notes.append(f"Left out: {replaced} runs of cases that were measured again.")
    notes += [f"Left out: {damage.folder}: {damage.cause}" for damage in held.damaged]
    notes += name_unread(run.manifest["experiment"] for run in held.unread)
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

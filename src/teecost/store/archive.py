"""A campaign as one file. docs/data.md describes the format."""

import json
import os
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from teecost.errors import TeecostError
from teecost.experiments.registry import EXPERIMENTS
from teecost.files import digest, file_digest, locked
from teecost.store import batches, runs, tarball
from teecost.store.rows import rows_of
from teecost.store.tarball import Refused
from teecost.study import RUN, Study

FORMAT = 1
INDEX = "teecost-archive.json"
# The bytes that may wait in memory for the other files of their runs.
MOST_WAITING = 1 << 30
_CAMPAIGN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_MEMBER = re.compile(r"runs(/\w[\w.+-]{0,199}){4}", re.ASCII)
_REPORT = re.compile(rf"runs/{re.escape(batches.FOLDER)}/[0-9a-f]{{16}}\.json")

# A run's manifest, and its other files by name.
Content = tuple[dict[str, Any], dict[str, bytes]]


@dataclass(frozen=True)
class Unpacked:
    campaign: str
    runs: int
    # False if the study had them already.
    new: bool
    # By experiment, the number of good runs that nothing here can read, as for a missing plugin.
    unknown: Counter[str] = field(default_factory=Counter, compare=False)

    def __str__(self) -> str:
        return (
            f"Campaign '{self.campaign}' {'now' if self.new else 'already'} has the archive's "
            f"{self.runs} runs. To draw them: {RUN}snakemake --cores 4 figures "
            f"--config campaign={self.campaign}"
        )


def holds(study: Study, campaign: str) -> bool:
    """Whether the campaign came from an archive, so that no config here describes it."""
    # The first whole run decides, so the others are not even listed.
    folders = runs.experiment_folders(study, campaign, None)
    series = (one for folder in folders for one in runs.below(folder))
    found = (runs.read(folder) for one in series for folder in runs.below(one))
    return next(("anonymised" in run.manifest for run in found if isinstance(run, runs.Run)), False)


def refuse_new_runs(study: Study, campaign: str) -> None:
    if holds(study, campaign):
        raise TeecostError(
            f"campaign '{campaign}' came from an archive, and runs from here would hide "
            "its own. Draw it with the target `figures`, or measure under another name."
        )


def _sealed(manifest: dict[str, Any]) -> dict[str, Any]:
    rest = {key: value for key, value in manifest.items() if key != "manifest_checksum"}
    return rest | {"manifest_checksum": digest(rest)}


def _encoded(value: object) -> bytes:
    return json.dumps(value, indent=1).encode()


def _place(manifest: dict[str, Any]) -> str:
    return f"{manifest['experiment']}/{manifest['series']}/{runs.name_of(manifest)}"


def pack(
    path: Path, campaign: str, contents: Iterable[Content], reports: Iterable[Path] = ()
) -> None:
    """Write an archive. Its index comes first, so the runs wait for that in a temporary file."""
    members: dict[str, Callable[[], bytes]] = {}
    sums = {}
    for report in reports:
        name = f"runs/{batches.FOLDER}/{report.name}"
        members[name], sums[name] = report.read_bytes, file_digest(report)
    with tempfile.TemporaryFile() as waiting:
        for manifest, files in contents:
            own = {name: digest(data) for name, data in sorted(files.items())}
            whole = json.dumps(_sealed(manifest | {"checksums": own})).encode()
            for file, data in (files | {runs.MANIFEST: whole}).items():
                name = f"runs/{_place(manifest)}/{file}"
                if not _MEMBER.fullmatch(name) or len(data) > tarball.MOST_FILE_BYTES:
                    raise TeecostError(
                        f"an archive cannot hold {name}: its name or size is unusual."
                    )
                members[name] = partial(_read_at, waiting, waiting.tell(), len(data))
                sums[name] = own.get(file) or digest(data)
                waiting.write(data)
        index = {"format": FORMAT, "campaign": campaign, "checksums": dict(sorted(sums.items()))}
        tarball.write(path, {INDEX: _encoded(index), **dict(sorted(members.items()))})


def _read_at(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


def _index(name: str, data: bytes) -> tuple[str, dict[str, str]]:
    try:
        index = json.loads(data if name == INDEX else b"")
        if index["format"] != FORMAT:
            raise Refused(f"it has format {index['format']!r}. Update teecost to read it")
        if _CAMPAIGN.fullmatch(index["campaign"]) and (sums := dict(index["checksums"])):
            return index["campaign"], sums
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise Refused(f"it does not start with a whole {INDEX}. `teecost export` writes archives")


def _checked_members(path: Path) -> tuple[str, Iterator[tuple[str, dict[str, bytes]]]]:
    """Give the archive's campaign, and each folder with its files once all of those have come."""
    members = tarball.read(path)
    campaign, sums = _index(*next(members, ("", b"")))

    def folders() -> Iterator[tuple[str, dict[str, bytes]]]:
        counts = Counter(name.rpartition("/")[0] for name in sums)
        waiting, held = defaultdict[str, dict[str, bytes]](dict), 0
        for name, data in members:
            if not (_MEMBER.fullmatch(name) or _REPORT.fullmatch(name)) or name not in sums:
                raise Refused(f"{name!r} is no file of a run, is not in its index, or comes twice")
            if digest(data) != sums.pop(name):
                raise Refused(f"{name} does not match its checksum. Copy the archive again")
            if (held := held + len(data)) > MOST_WAITING:
                raise Refused("its runs are too large, or their files are not in order")
            folder, _, file = name.rpartition("/")
            waiting[folder][file] = data
            if len(waiting[folder]) == counts[folder]:
                held -= sum(map(len, waiting[folder].values()))
                yield folder.removeprefix("runs/"), waiting.pop(folder)
        if sums:
            raise Refused(f"it lacks {min(sums)!r}. Copy the archive again")

    return campaign, folders()


def _adopt(
    study: Study, place: str, files: dict[str, bytes], exported: str, campaign: str
) -> dict[str, Any]:
    """Check a run of the campaign `exported`, and make it one of `campaign`. Give its manifest."""
    try:
        manifest = json.loads(files[runs.MANIFEST])
        if {*manifest["checksums"], runs.MANIFEST} != files.keys():
            raise Refused(f"the files of the run {place} are not those that its manifest lists")
        if cause := runs.find_damage(
            manifest, exported, (runs.FORMAT,), lambda n: digest(files[n])
        ):
            raise Refused(f"the run {place} is damaged: {cause}")
        target = manifest["target"]["name"]  # these become paths in data/derived
        parts = (manifest["scale"], manifest["comparison"], target)
        if _place(manifest) != place or any("/" in one or one in ("", "..") for one in parts):
            raise Refused(f"the manifest of the run {place} names another folder")
        run = runs.Run(study.root, manifest, files["stdout"].decode(errors="replace"))
        if manifest["status"] == "ok" and manifest["experiment"] in EXPERIMENTS:
            rows_of(study, run, pair=1)
        dict(manifest["anonymised"])
    except Refused:
        raise
    except Exception as error:  # a stranger's manifest can be wrong in any way
        raise Refused(f"this teecost cannot read the run {place} ({error!r})") from None
    if campaign != exported:
        # Pairs are joined by series, so that of a second copy has to differ.
        manifest |= {"campaign": campaign, "series": digest([campaign, manifest["series"]])[:12]}
        files[runs.MANIFEST] = json.dumps(_sealed(manifest)).encode()
    return dict(manifest)


def _extract(path: Path, stage: Study, campaign: str | None) -> Unpacked:
    """Write an archive's runs into `stage`."""
    exported, folders = _checked_members(path)
    campaign, count, unknown = campaign or exported, 0, Counter[str]()
    top = f"{stage.raw}/{campaign}"
    for place, files in folders:
        if place != batches.FOLDER:
            manifest = _adopt(stage, place, files, exported, campaign)
            place, count = _place(manifest), count + 1
            if manifest["status"] == "ok" and manifest["experiment"] not in EXPERIMENTS:
                unknown[manifest["experiment"]] += 1
        os.makedirs(f"{top}/{place}")  # noqa: PTH103 (a Path costs more than the call)
        for name, data in files.items():
            with open(f"{top}/{place}/{name}", "wb") as file:  # noqa: PTH123
                file.write(data)
    if not count:
        raise Refused("it has no run")
    return Unpacked(campaign, count, True, unknown)


def unpack(study: Study, path: Path | str, campaign: str | None = None) -> Unpacked:
    """Adds an archive's campaign, under its own name or `campaign`: all of it, or nothing."""
    if campaign is not None and not _CAMPAIGN.fullmatch(campaign):
        raise TeecostError(
            f"{campaign!r} cannot name a campaign. Use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    try:
        study.raw.mkdir(parents=True, exist_ok=True)
        # On the store's file system, and hidden from its readers by the dot.
        with (
            locked(study.raw),
            tempfile.TemporaryDirectory(prefix=".unpacking-", dir=study.raw) as name,
        ):
            for left in set(study.raw.glob(".unpacking-*")) - {Path(name)}:
                shutil.rmtree(left)  # an import that was killed
            unpacked = _extract(Path(path), stage := Study(Path(name)), campaign)
            if not (study.raw / (campaign := unpacked.campaign)).exists():
                (stage.raw / campaign).rename(study.raw / campaign)
                return unpacked
            if runs.fingerprint(study, campaign) == runs.fingerprint(stage, campaign):
                return replace(unpacked, new=False)
            raise Refused(
                f"there is another campaign '{campaign}' here. Give it a new name with --campaign"
            )
    except Refused as error:
        raise TeecostError(f"nothing was imported from {path}: {error}.") from None
    except OSError as error:
        raise TeecostError(f"nothing was imported into {study.raw}: {error.strerror}.") from None

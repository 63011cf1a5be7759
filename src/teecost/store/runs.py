"""Writes and reads run folders. docs/data.md describes the format."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from teecost.errors import Problem, TeecostError, suggest
from teecost.files import atomic_write, digest, file_digest
from teecost.store.verified import Verified
from teecost.study import Study

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Run:
    folder: Path
    # The runs of a scan share the equal parts of their manifests, so copy one before changing it.
    manifest: dict[str, Any]
    # Stands for its output. Otherwise that is read on demand, so many runs take little memory.
    text: str | None = None
    # Whether its files were only seen to have the sizes and times of an earlier verification.
    recalled: bool = field(default=False, compare=False)
    # What has been computed from its output, by the name of the result.
    computed: dict[str, Any] = field(default_factory=dict, init=False, compare=False, repr=False)

    def read(self, name: str) -> bytes:
        """Give the content of one of its files."""
        with open(f"{self.folder}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (for speed)
            data = file.read()
        if self.recalled and digest(data) != self.manifest["checksums"][name]:
            raise TeecostError(
                f"{self.folder / name} no longer matches its checksum, so its disk may be failing. "
                "Delete data/derived, and the run is then left out as damaged."
            )
        return data

    @property
    def stdout(self) -> str:
        if self.text is not None:
            return self.text
        return self.read("stdout").decode(errors="replace")


@dataclass(frozen=True)
class Damage:
    folder: Path
    cause: str

    def __str__(self) -> str:
        return f"left out {self.folder}: {self.cause}"

    def problem(self, study: Study) -> Problem:
        return Problem("damaged", f"{self.folder.relative_to(study.root)}: {self.cause}.")


def _write_through(path: Path, data: bytes) -> None:
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def name_of(manifest: dict[str, Any]) -> str:
    return f"{manifest['pair']['id']}-{manifest['side']}"


def folder_of(study: Study, manifest: dict[str, Any]) -> Path:
    series = Path(manifest["campaign"], manifest["experiment"], manifest["series"])
    return study.raw / series / name_of(manifest)


def write(study: Study, manifest: dict[str, Any], files: dict[str, bytes]) -> Path:
    return keep(folder_of(study, manifest), {"format": FORMAT, **manifest}, files)


def keep(folder: Path, manifest: dict[str, Any], files: dict[str, bytes]) -> Path:
    """Makes the folder appear whole, with checksums of all that it holds."""
    checksums = {name: digest(data) for name, data in sorted(files.items())}
    manifest = {**manifest, "checksums": checksums}
    manifest["manifest_checksum"] = digest(manifest)
    with atomic_write(folder, exclusive=True) as partial:
        partial.mkdir(parents=True)
        for name, data in (files | {MANIFEST: json.dumps(manifest, indent=1).encode()}).items():
            _write_through(partial / name, data)
        _sync(partial)
    _sync(folder.parent)
    return folder


def find_damage(
    manifest: dict[str, Any],
    campaign: str,
    formats: tuple[int, ...],
    checksum: Callable[[str], str],
) -> str | None:
    """Say how a manifest and its files differ from what `keep` was given, if they do."""
    if manifest["format"] not in formats:
        return f"it has format {manifest['format']}; update teecost to read it"
    stated = manifest["manifest_checksum"]
    if stated != digest({k: v for k, v in manifest.items() if k != "manifest_checksum"}):
        return f"{MANIFEST} does not match its checksum"
    if (own := manifest["campaign"]) != campaign:
        return f"it belongs to the campaign '{own}'; its folder needs that name"
    wrong = (name for name, kept in manifest["checksums"].items() if checksum(name) != kept)
    return next((f"{name} does not match its checksum" for name in wrong), None)


def verified(folder: Path, campaign: str, formats: tuple[int, ...]) -> dict[str, Any] | Damage:
    """Give the manifest, if it and the files are those that `keep` was given."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        cause = find_damage(manifest, campaign, formats, lambda name: file_digest(folder / name))
        return Damage(folder, cause) if cause else dict(manifest)
    except OSError as error:
        return Damage(folder, f"{Path(error.filename or MANIFEST).name}: {error.strerror}")
    except (ValueError, KeyError, TypeError):
        return Damage(folder, f"{MANIFEST} is not a whole manifest")


def read(folder: Path) -> Run | Damage:
    found = verified(folder, folder.parents[2].name, (FORMAT,))
    if isinstance(found, Damage):
        return found
    if "stdout" not in found["checksums"]:
        return Damage(folder, f"{MANIFEST} is not a whole manifest")
    return Run(folder, found)


def _names(folder: Path) -> list[str]:
    """Subfolders, without unfinished runs and whatever a file manager leaves."""
    if not folder.is_dir():
        return []
    with os.scandir(folder) as entries:
        return sorted(entry.name for entry in entries if entry.is_dir() and entry.name[0] != ".")


def below(folder: Path, name: str | None = None) -> list[Path]:
    return [folder / found for found in _names(folder) if name in (None, found)]


def experiment_folders(study: Study, campaign: str | None, experiment: str | None) -> list[Path]:
    return [folder for one in below(study.raw, campaign) for folder in below(one, experiment)]


def experiments_of(study: Study, campaign: str) -> list[str]:
    """Give those that a campaign has a folder of runs for. That of its imports begins with _."""
    return [folder.name for folder in below(study.raw / campaign) if folder.name[0] != "_"]


def run_names(folder: Path) -> list[str]:
    """SERIES/PAIR-SIDE of each run in an experiment's folder."""
    return [f"{series}/{run}" for series in _names(folder) for run in _names(folder / series)]


def campaigns(study: Study) -> list[str]:
    return [folder.name for folder in below(study.raw)]


def require_campaign(study: Study, name: str) -> None:
    if name not in (known := campaigns(study)):
        raise TeecostError(f"there is no campaign '{name}'. {suggest(name, known)}")


def _recall(study: Study, folder: Path) -> Iterator[Run | Damage]:
    file = study.derived / "index" / folder.parent.name / f"{folder.name}.verified"
    known = Verified(file, folder, MANIFEST)
    for name in run_names(folder):
        if manifest := known.recall(name):
            yield Run(folder / name, manifest, recalled=True)
        elif isinstance(found := read(folder / name), Run):
            yield Run(found.folder, known.remember(name, found.manifest))
        else:
            yield found
    known.save()


def scan(
    study: Study, campaign: str | None = None, experiment: str | None = None, afresh: bool = False
) -> tuple[list[Run], list[Damage]]:
    """Give every run that is whole, and every folder that should be one and is not.

    With `afresh`, runs are verified even if their files seem not to have changed.
    """
    found: list[Run | Damage] = []
    for folder in experiment_folders(study, campaign, experiment):
        fresh = (read(folder / name) for name in (run_names(folder) if afresh else ()))
        found += fresh if afresh else _recall(study, folder)
    return [r for r in found if isinstance(r, Run)], [r for r in found if isinstance(r, Damage)]


def fingerprint(study: Study, campaign: str, experiment: str | None = None) -> str:
    """Changes when the campaign's content does, whatever the age of its files."""
    runs, damaged = scan(study, campaign, experiment)
    sums = [run.manifest["manifest_checksum"] for run in runs]
    return digest([sums, [(damage.folder.name, damage.cause) for damage in damaged]])[:16]

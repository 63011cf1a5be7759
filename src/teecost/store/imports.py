"""Keeps files that a user imported, and the numbers read from them. docs/data.md has the format."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from teecost.errors import TeecostError
from teecost.files import digest, locked
from teecost.store import runs
from teecost.store.runs import Damage
from teecost.study import Study

FORMAT = 1
# No experiment can have this name. An import has no subfolder, so nothing takes it for a run.
FOLDER = "_imported"
SIDES = ("baseline", "target")


@dataclass(frozen=True)
class Number:
    """One quantity of one run."""

    side: str
    case: str
    metric: str
    value: float
    unit: str
    fact: bool = False


@dataclass(frozen=True)
class Source:
    """A file as it was given. `side` is None if it holds both."""

    name: str
    side: str | None
    data: bytes
    numbers: list[Number]


@dataclass(frozen=True)
class Import:
    folder: Path
    manifest: dict[str, Any]


def read(folder: Path) -> Import | Damage:
    found = runs.verified(folder, folder.parents[1].name, FORMAT)
    return found if isinstance(found, Damage) else Import(folder, found[0])


def _content(manifest: dict[str, Any]) -> list[str]:
    return sorted(json.dumps(one, sort_keys=True) for one in manifest["numbers"])


def write(
    study: Study, campaign: str, name: str, sources: list[Source], options: dict[str, Any]
) -> tuple[Import, bool]:
    """The stored import, and whether it is new. `options` has the `names` of the sides."""
    folder = study.raw / campaign / FOLDER / digest([name, options["names"]])[:12]
    stored = {f"{one.side or 'both'}-{n}": one for n, one in enumerate(sources, 1)}
    manifest = {
        "format": FORMAT,
        "campaign": campaign,
        "name": name,
        "imported": datetime.now(UTC).isoformat(timespec="seconds"),
        "options": options,
        "files": {file: one.name for file, one in stored.items()},
        "numbers": [asdict(number) for one in sources for number in one.numbers],
    }
    with locked(study.derived / "import.lock"):
        if new := not folder.exists():
            runs.keep(folder, manifest, {file: one.data for file, one in stored.items()})
    found = read(folder)
    if isinstance(found, Damage):
        raise TeecostError(f"{folder} is damaged: {found.cause}. Delete it, and import again.")
    if _content(found.manifest) != _content(manifest):
        raise TeecostError(
            f"campaign '{campaign}' has other numbers under the name '{name}'. Give another "
            f"--name or --campaign, or delete {folder} to replace them."
        )
    return found, new


def scan(study: Study, campaign: str | None = None) -> tuple[list[Import], list[Damage]]:
    parents = runs.experiment_folders(study, campaign, FOLDER)
    found = [read(folder) for parent in parents for folder in runs.below(parent)]
    whole = [one for one in found if isinstance(one, Import)]
    return whole, [one for one in found if isinstance(one, Damage)]


def fingerprint(study: Study, campaign: str) -> str:
    whole, damaged = scan(study, campaign)
    sums = [one.manifest["manifest_checksum"] for one in whole]
    return digest([sums, [(one.folder.name, one.cause) for one in damaged]])[:16]

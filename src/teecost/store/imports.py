"""Keeps files that a user imported, and the numbers read from them. docs/data.md has the format."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from teecost.errors import TeecostError
from teecost.experiments.tools.setups import Setup
from teecost.files import digest, locked
from teecost.store import runs
from teecost.store.runs import Damage
from teecost.study import Study

# Each start of the workflow scans the imports, and should not wait for pandas.
if TYPE_CHECKING:
    import pandas as pd

# Format 1 lists the numbers in the manifest. Above MOST_LISTED of them, format 2 has a TABLE.
FORMATS, MOST_LISTED, TABLE = (1, 2), 50_000, "numbers.parquet"
# No experiment can have this name. An import has no subfolder, so nothing takes it for a run.
FOLDER = "_imported"
SIDES = ("baseline", "target")


class Number(NamedTuple):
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
    # What a tool's output says of the work that was timed, and the tool's `version`.
    work: Setup = field(default_factory=dict)
    # What it says of the work of single cases, by their names.
    case_work: dict[str, Setup] = field(default_factory=dict)

    def list_work(self) -> dict[str, str]:
        """Give all of its set-up as text."""
        facts = dict(self.work)
        for case, setup in self.case_work.items():
            facts |= {f"{name} of {case}": value for name, value in setup.items()}
        return {name: str(value) for name, value in facts.items()}


@dataclass(frozen=True)
class Import:
    folder: Path
    manifest: dict[str, Any]

    @property
    def numbers(self) -> "pd.DataFrame":
        import pandas as pd

        if "numbers" in self.manifest:
            return pd.DataFrame(self.manifest["numbers"])
        return pd.read_parquet(self.folder / TABLE, use_threads=False, pre_buffer=False)


def read(folder: Path) -> Import | Damage:
    found = runs.verified(folder, folder.parents[1].name, FORMATS)
    return found if isinstance(found, Damage) else Import(folder, found)


def _content(numbers: "pd.DataFrame") -> bytes:
    """Give what is the same for the same numbers in any order."""
    import numpy as np
    import pandas as pd

    rows = pd.util.hash_pandas_object(numbers.astype({"value": float}), index=False).to_numpy()
    return bytes(np.sort(rows))


def write(
    study: Study,
    campaign: str,
    name: str,
    sources: list[Source],
    options: dict[str, Any],
    unlike: str = "",
) -> tuple[Import, bool]:
    """Give the stored import, and whether it is new.

    `options` has the `names` of the sides, and `unlike` says how their work differs, if it does.
    """
    import pandas as pd

    folder = study.raw / campaign / FOLDER / digest([name, options["names"]])[:12]
    stored = {f"{one.side or 'both'}-{n}": one for n, one in enumerate(sources, 1)}
    manifest: dict[str, Any] = {
        "format": 1,
        "campaign": campaign,
        "name": name,
        "imported": datetime.now(UTC).isoformat(timespec="seconds"),
        "options": options,
        "files": {file: one.name for file, one in stored.items()},
        "work": {file: one.list_work() for file, one in stored.items()},
        "unlike": unlike,
    }
    files = {file: one.data for file, one in stored.items()}
    numbers = [number for one in sources for number in one.numbers]
    table = pd.DataFrame({name: list(map(attrgetter(name), numbers)) for name in Number._fields})
    if len(numbers) <= MOST_LISTED:
        manifest["numbers"] = [number._asdict() for number in numbers]
    else:
        manifest["format"], files[TABLE] = 2, table.to_parquet()
    with locked(study.derived / "import.lock"):
        if new := not folder.exists():
            runs.keep(folder, manifest, files)
    found = read(folder)
    if isinstance(found, Damage):
        raise TeecostError(f"{folder} is damaged: {found.cause}. Delete it, and import again.")
    if _content(found.numbers) != _content(table):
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

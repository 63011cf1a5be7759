"""The runs that are under way on hosts. Whoever comes next collects them by these notes."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from teecost.config.model import TargetSpec
from teecost.files import write_json
from teecost.measure.plan import Series, identity
from teecost.study import Study


@dataclass(frozen=True)
class Entry:
    # All of the manifest that is known beforehand.
    draft: dict[str, Any]
    # The run's folder on its host, and that of each service, by role.
    folder: str
    role: str
    services: dict[str, str]
    limit: int
    # When the other run of the pair ended, if that came first.
    follows: float | None
    # By role, the signatures of the files that runs use on that host.
    watched: dict[str, dict[str, str]] = field(default_factory=dict)
    # If it is shared, those keys of each case's manifest that are its own.
    members: list[dict[str, Any]] = field(default_factory=list)

    def path(self, study: Study) -> Path:
        name = f"{self.draft['pair']['id']}-{self.draft['side']}.json"
        return _folder(study, self.draft["campaign"]) / name

    def save(self, study: Study) -> None:
        write_json(self.path(study), asdict(self))

    def forget(self, study: Study) -> None:
        self.path(study).unlink(missing_ok=True)


def _folder(study: Study, campaign: str) -> Path:
    # Beside the runs, since data/derived may be deleted at any time.
    return study.raw / campaign / ".under-way"


def entries(study: Study, campaign: str) -> list[Entry]:
    found = []
    for path in sorted(_folder(study, campaign).glob("[!.]*.json")):
        try:
            found.append(Entry(**json.loads(path.read_bytes())))
        except (ValueError, TypeError, FileNotFoundError):
            continue  # cut short by a power failure, or another host's job has just finished it
    return found


def entries_of(study: Study, plan: list[Series]) -> list[tuple[Entry, TargetSpec]]:
    """Give those on the targets of a plan, each with its target."""
    comparisons = {series.comparison for series in plan}
    return [
        (entry, target)
        for entry in entries(study, plan[0].campaign)
        for comparison in comparisons
        if comparison.name == entry.draft["comparison"]
        and identity(target := getattr(comparison, entry.draft["side"])) == entry.draft["target"]
    ]

"""Why something did not run. A measuring job leaves these for the summary and the report."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from teecost.files import write_json


@dataclass(frozen=True)
class Notice:
    # The key of the series as planned.
    series: str
    reason: str
    # False where the host merely lacks something.
    failed: bool


def write(path: Path, notices: list[Notice]) -> None:
    write_json(path, [asdict(notice) for notice in notices])


def read(folder: Path) -> dict[str, Notice]:
    found = (
        entry for path in sorted(folder.glob("*.json")) for entry in json.loads(path.read_bytes())
    )
    return {entry["series"]: Notice(**entry) for entry in found}

"""Why a case did not run when it was last tried. A measuring job leaves these for the report."""

from dataclasses import asdict
from pathlib import Path

from teecost.errors import Problem
from teecost.files import locked, read_json, write_json
from teecost.measure.plan import Series
from teecost.study import Study


def _path(study: Study, campaign: str) -> Path:
    return study.derived_of(campaign) / "notices.json"


def read(study: Study, campaign: str) -> dict[str, Problem]:
    """Give them by the key of the series as it was planned."""
    return {one["series"]: Problem(**one) for one in read_json(_path(study, campaign)) or ()}


def update(study: Study, tried: list[Series], found: list[Problem]) -> None:
    """Replace the notices of what was tried, and keep the others."""
    path, keys = _path(study, tried[0].campaign), {series.key for series in tried}
    with locked(path.with_suffix(".lock")):
        kept = [one for key, one in read(study, tried[0].campaign).items() if key not in keys]
        write_json(path, [asdict(notice) for notice in kept + found])

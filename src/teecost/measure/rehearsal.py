"""Finds out, without running anything, which cases fit their hosts and which figures they feed."""

from collections.abc import Callable, Iterable

from teecost.config.model import Config, Scale, TargetSpec, sizes_of
from teecost.errors import Unavailable
from teecost.experiments.databases.database import venue_of
from teecost.experiments.sample import Case
from teecost.hosts.site import Site
from teecost.measure.plan import Series
from teecost.papers import catalog
from teecost.targets import TARGETS

# In a paper's module `cases`, by item: whether it draws a case of its experiments at a scale.
Draws = dict[str, Callable[[Case, Scale], bool]]


def by_figure(config: Config, plan: list[Series]) -> dict[catalog.Item, list[Series]]:
    """Give each table and figure that the plan feeds, with the series that feed it."""
    feeding = {}
    for paper in map(catalog.paper, config.papers):
        draws: Draws = paper.part("cases", "DRAWS", {})
        for item in paper.drawn:
            wanted = draws.get(item.name, lambda case, scale: True)
            feeding[item] = [
                series
                for series in plan
                if series.experiment.name in item.experiments
                and not series.comparison.control
                and wanted(series.case, sizes_of(series.scale))
            ]
    return {item: series for item, series in feeding.items() if series}


def name_item(item: catalog.Item) -> str:
    """Give an item's label, or its file's name if it is one of the figures that teecost adds."""
    return item.name if item in catalog.paper(item.paper).extras else item.label


def left_out(plan: list[Series], target: TargetSpec, site: Site) -> dict[str, str]:
    """Give, by key, why this target's host cannot hold a series in which the target is a side."""
    kind, reasons = TARGETS[target.kind].configured(target), {}
    for series in plan:
        if series.refusal or target.name not in (side.name for side in series.sides.values()):
            continue
        job = series.experiment.demands(series.case).as_job()
        try:
            series.experiment.rehearse(site, series.case)
            if job.footprint:
                venue_of(kind, series.case).require_room(site, job.footprint)
            kind.rehearse(site, job)
        except Unavailable as error:
            reasons[series.key] = str(error)
    return reasons


def stay_empty(config: Config, plan: list[Series], keys: Iterable[str]) -> list[catalog.Item]:
    """Give the items that lose every series if those with these keys are left out."""
    lost = {*keys, *(series.key for series in plan if series.refusal)}
    fed = by_figure(config, plan)
    return [item for item, series in fed.items() if all(feeder.key in lost for feeder in series)]


def disk_bytes(plan: Iterable[Series]) -> float:
    """Estimate the most that one host holds: every data set, and the largest files of one run."""
    kept: dict[str, float] = {}
    for series in plan:
        # Files that a run makes for itself have no name. They are deleted before the next run.
        demands = series.experiment.demands(series.case)
        kept[demands.dataset] = max(kept.get(demands.dataset, 0), demands.disk_bytes)
    return sum(kept.values())


def workdir_bytes(plan: list[Series], host: str) -> float:
    """As `disk_bytes`, for the series that a host serves from its workdir."""
    return disk_bytes(
        series
        for series in plan
        if not series.case.get("disk_path") and host in (s.host.name for s in series.sides.values())
    )

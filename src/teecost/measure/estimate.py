"""How long the rest of a campaign may take. The constants are guesses, for two cores.

A case's stored runs give its time, and all else is a guess for two cores. It leaves out building
images and pairs added for precision, and assumes that independent hosts run in parallel.
"""

from collections import defaultdict
from statistics import fmean

from teecost.config.model import Config
from teecost.experiments.registry import EXPERIMENTS
from teecost.measure.plan import Series, host_groups
from teecost.papers import catalog
from teecost.store.runs import Run
from teecost.study import BUILDS

# Starting a run and its servers, and collecting and storing it.
HARNESS_HERE, HARNESS_OVER_SSH = 0.05, 0.5
ENCLAVE_LAUNCH = {"nitro": 10, "sgx": 2, "gramine": 0.5}
# Finding an experiment's tools on a host.
PREPARING = 1
COMPILING = 120
NOTEBOOK = 7

# A series, its whole pairs, and the number of pairs that it lacks.
Work = tuple[Series, list[list[Run]], int]


def measuring(work: Work) -> dict[str, float]:
    """Estimate the seconds of a series' remaining pairs: for runs, harness and launches."""
    series, stored, left = work
    sides = series.sides.values()
    # A stored run's time includes its launch.
    taken = [
        run.manifest["usage"]["wall_seconds"] / run.manifest.get("shared", 1)
        for pair in stored
        for run in pair
    ]
    run = fmean(taken) if taken else series.experiment.rough_seconds(series.case)
    launches = 0 if taken else sum(ENCLAVE_LAUNCH.get(side.kind, 0) for side in sides)
    harness = sum(HARNESS_OVER_SSH if s.host.ssh or s.host.guest else HARNESS_HERE for s in sides)
    pair = {
        "runs": len(sides) * run,
        "harness": harness,
        "launches": launches * series.case.get("enclaves", 1),
    }
    return {part: left * seconds for part, seconds in pair.items()}


def of_group(work: list[Work]) -> dict[str, float]:
    """Add up the estimates of series that share hosts. Shared preparation counts once."""
    parts: dict[str, float] = defaultdict(float)
    once: dict[object, float] = {}
    for item in work:
        series, stored, _ = item
        for part, seconds in measuring(item).items():
            parts[part] += seconds
        demands = series.experiment.demands(series.case)
        for host in (side.host for side in series.sides.values()):
            once[host, series.experiment.name] = PREPARING
            if demands.dataset and not stored:
                once[host, "data", demands.dataset] = demands.loading_seconds
    guests = {guest for series, _, _ in work for guest in series.comparison.guests}
    parts["launches"] += len(guests) * EXPERIMENTS["boot"].rough_seconds({})
    return parts | {"preparation": sum(once.values())}


def remaining(config: Config, work: list[Work]) -> dict[str, float]:
    """Estimate the seconds until the report is ready, for each kind of work."""
    groups = (
        of_group([item for item in work if item[2] and item[0].comparison in comparisons])
        for comparisons in host_groups(config).values()
    )
    # Groups of hosts measure at the same time, so the slowest decides.
    parts = dict(max(groups, key=lambda group: sum(group.values())))
    parts["compiling"] = 0 if any(BUILDS.glob("native-*")) else COMPILING
    # The claims, the overview, the causes and the report are four more jobs.
    parts["drawing"] = NOTEBOOK * (
        sum(len(catalog.paper(name).notebooks) for name in config.papers) + 4
    )
    return {part: seconds for part, seconds in parts.items() if seconds}

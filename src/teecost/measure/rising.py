"""With `clients: auto`, which loads are called for. The stored runs decide, so this can resume.

The load doubles until each side has stopped gaining throughput, or has passed the latency limit.
"""

from collections import defaultdict
from statistics import geometric_mean

from teecost.config.model import MIN_PAIRS
from teecost.experiments.sample import is_rate
from teecost.measure.plan import Series
from teecost.store.rows import parse
from teecost.store.runs import Run

# A load has saturated if more clients give at most this many times the throughput.
MORE_THROUGHPUT = 1.15
Pairs = list[list[Run]]


def _read(runs: list[Run]) -> tuple[float, float]:
    """Give one side's throughput, and its p99 in ms, which is zero where it has none."""
    rates, tails = [], []
    for samples in map(parse, runs):
        lead = samples[0]
        rates.append(lead.values[0] ** (1 if is_rate(lead.unit) else -1))
        own = (one for one in samples if (one.metric, one.unit) == ("p99", "ms"))
        tails += [one.values[0] for one in own if one.labels == lead.labels and one.values[0]]
    return geometric_mean(rates), geometric_mean(tails) if tails else 0


def keep_due(plan: list[Series], stored: dict[str, Pairs]) -> list[Series]:
    """Leave out the loads that come after the last that is needed, or after an unfinished one."""
    due, ended = [], set()
    # By workload and side, its throughput at the load before; infinite once that side has ended.
    before: dict[tuple[str, str], float] = defaultdict(float)
    for series in plan:
        rest = {key: value for key, value in series.case.items() if key != "clients"}
        workload = f"{series.experiment.name} {series.comparison} {rest}"
        if not series.experiment.is_rising(series.case):
            due.append(series)
        elif workload not in ended:
            due.append(series)
            own = stored.get(series.key) or stored.get(series.baseline_alone.key, [])
            if len(pairs := own[:MIN_PAIRS]) < min(MIN_PAIRS, series.pairs):
                ended.add(workload)
                continue
            sides = {run.manifest["side"] for run in pairs[0]}
            for side in sides:
                rate, tail = _read(
                    [r for pair in pairs for r in pair if r.manifest["side"] == side]
                )
                gains = rate > MORE_THROUGHPUT * before[workload, side]
                before[workload, side] = (
                    rate if gains and tail <= series.latency_limit else float("inf")
                )
            if all(before[workload, side] == float("inf") for side in sides):
                ended.add(workload)
    return due

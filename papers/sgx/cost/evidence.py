"""What tests the model: microbenchmarks, joins and queries of the authors and of a campaign."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, cast

import pandas as pd
from scipy.stats import gmean

from teecost.analysis.evidence import trace
from teecost.analysis.points import Results
from teecost.experiments.kernels.kernel import TOTAL
from teecost.published import shipped

from ..readers import phases as timed
from ..readers.histogram import LOOPS
from ..readers.queries import QUERIES, SCALE_FACTORS
from ..setup import CACHES, HARDWARE, INSIDE, INSIDE_O, PLAIN, PLAIN_O, ROWS_PER_MIB
from . import phases
from .model import BIN_BYTES, Costs, Curves, Pattern, Phases, predict

# Each pattern's experiment, and its cases there.
BENCHMARKS = {
    Pattern.LINEAR: ("scan", "output == 'bits' and data == 'inside'"),
    Pattern.READ: ("random", "access == 'read'"),
    Pattern.WRITE: ("random", "access == 'write'"),
    Pattern.DEPENDENT: ("histogram", "variant == 'plain'"),
    Pattern.REORDERED: ("histogram", "variant == 'unrolled' and unroll == 9"),
}
PARAMETERS = ("output", "data", "access", "variant", "unroll", "threads", "bytes", "bins", "rows")
# It has all but the scan on several threads.
PARALLEL = "patterns"
# The rows of the authors' histogram, and the threads of their largest scan.
HISTOGRAM_ROWS, THREADS = 65_536_000, 16
# Joins with these parameters time a lock or an allocator, which no microbenchmark does.
BEYOND = ["queue", "result"]
# What the kernels make of the second-level cache that a host reports.
L2_RANGE = (256 << 10, 4 << 20)


@dataclass(frozen=True)
class Case:
    """Times are in ms."""

    name: str
    workload: str
    phases: Phases
    baseline: float
    baseline_phases: dict[str, float]
    # Only to hold the prediction against.
    target: float
    # The runs of the baseline and of the target.
    n: tuple[float, float]
    threads: int = 1
    # Of a measured case, its runs as `evidence.trace` gives them.
    trace: str | None = None


@dataclass(frozen=True)
class Evidence:
    """Of one target against its baseline."""

    # The columns that its measured points share.
    about: dict[str, Any]
    curves: Curves
    cases: list[Case]
    costs: Costs | None = None
    # By a number of threads above one, the curves and the costs that were measured with so many.
    parallel: dict[int, tuple[Curves, Costs]] = field(default_factory=dict)

    def predict(self, case: Case) -> float:
        """Take each microbenchmark on the case's threads if it ran on those, and else on one."""
        own, own_costs = self.parallel.get(case.threads, ({}, {}))
        curves, costs = {**self.curves, **own}, self.costs and {**self.costs, **own_costs}
        return predict(
            curves, case.phases, case.baseline, case.baseline_phases, costs, case.threads
        )

    @property
    def lacking(self) -> list[str]:
        """The microbenchmarks without which nothing is predicted."""
        return [pattern.value for pattern in Pattern if not self.curves.get(pattern)]


def _query_name(query: str, variant: str, factor: float) -> str:
    return f"{query}{'' if variant == 'plain' else f' {variant}'}, SF {factor:g}"


def _published(item: str, panel: str, series: str, column: str = "mean") -> dict[str, float]:
    rows = shipped.statistics("sgx")
    rows = rows[(rows["item"] == item) & (rows["key"] == panel) & (rows["series"] == series)]
    return dict(zip(rows["x"], rows[column], strict=True))


def _counts(item: str, panel: str, sides: tuple[str, str], x: str) -> tuple[float, float]:
    before, after = (_published(item, panel, series, "n")[x] for series in sides)
    return before, after


def _authors_curves() -> Curves:
    speeds = {
        Pattern.LINEAR: ("fig13", "relative"),
        Pattern.READ: ("fig05", "reads"),
        Pattern.WRITE: ("fig05", "writes"),
    }
    curves = {
        pattern: {float(size): 1 / kept for size, kept in _published(*place, INSIDE).items()}
        for pattern, place in speeds.items()
    }
    for pattern, panel in zip((Pattern.DEPENDENT, Pattern.REORDERED), LOOPS, strict=True):
        before, after = (_published("fig07", panel, series) for series in (PLAIN, INSIDE))
        curves[pattern] = {BIN_BYTES * float(bins): after[bins] / before[bins] for bins in before}
    return curves


def _ms_per_byte(gib_per_second: float, threads: int = 1) -> float:
    return 1000 * threads / (gib_per_second * 2**30)


def _authors_costs() -> Costs:
    scans = _published("fig13", "throughput", PLAIN)
    costs = {Pattern.LINEAR: {float(size): _ms_per_byte(rate) for size, rate in scans.items()}}
    for pattern, panel in ((Pattern.READ, "reads"), (Pattern.WRITE, "writes")):
        costs[pattern] = {
            float(x): ns / 1e6 for x, ns in _published(timed.ITEM, panel, PLAIN).items()
        }
    for pattern, panel in zip((Pattern.DEPENDENT, Pattern.REORDERED), LOOPS, strict=True):
        times = _published("fig07", panel, PLAIN).items()
        costs[pattern] = {BIN_BYTES * float(bins): ms / HISTOGRAM_ROWS for bins, ms in times}
    return costs


def _authors_parallel() -> tuple[Curves, Costs]:
    """Only their scan ran on several threads, at one size."""
    before, after = (_published("fig14", "", series)[str(THREADS)] for series in (PLAIN, INSIDE))
    return {Pattern.LINEAR: {1: before / after}}, {
        Pattern.LINEAR: {1: _ms_per_byte(before, THREADS)}
    }


def _authors_joins() -> Iterator[Case]:
    for join in timed.JOINS:
        build, probe = join.build_mib * ROWS_PER_MIB, join.probe_mib * ROWS_PER_MIB
        # Their CrkJoin makes just one partition for each of its 16 threads.
        bits = 4 if join.algorithm == "crk" else None
        described = phases.join(
            join.algorithm, join.variant, build, probe, join.threads, CACHES["L2"], bits
        )
        times = _published(timed.ITEM, f"join:{join}", PLAIN)
        baseline = times.pop(TOTAL)
        target = _published(timed.ITEM, f"join:{join}", INSIDE)[TOTAL]
        n = _counts(timed.ITEM, f"join:{join}", (PLAIN, INSIDE), TOTAL)
        yield Case(str(join), "Join", described, baseline, times, target, n, join.threads)


def _authors_queries() -> Iterator[Case]:
    settings = {"plain": (PLAIN, INSIDE), "unrolled": (PLAIN_O, INSIDE_O)}
    for factor, variant, query in product(SCALE_FACTORS, settings, QUERIES):
        (plain, inside), whole = settings[variant], f"described:{factor}"
        described = phases.query(query, variant, factor, THREADS, CACHES["L2"])
        before = _published("fig17", whole, plain)
        times = {kind: before[f"{query} {kind}"] for kind in described if kind != "join"}
        without_copies = _published("fig17", f"published:{factor}", plain)[query]
        times["join"] = without_copies - times["selection"]
        target = _published("fig17", whole, inside)[query]
        n = _counts("fig17", whole, settings[variant], query)
        name = _query_name(query, variant, factor)
        yield Case(name, "Query", described, before[query], times, target, n, THREADS)


def authors() -> Evidence:
    about = {"origin": "authors", "source": "Paper: the authors' data", "hardware": HARDWARE}
    cases = [*_authors_joins(), *_authors_queries()]
    return Evidence(
        about | {"style": "sgx"},
        _authors_curves(),
        cases,
        _authors_costs(),
        {THREADS: _authors_parallel()},
    )


def _means(runs: pd.DataFrame, by: str) -> pd.DataFrame:
    """Geometric means, so that the two sides divide to give the paired ratio."""
    means = runs.groupby([by, "side"], sort=False)["value"].agg(gmean).unstack()
    return means.reindex(columns=["baseline", "target"])


def _costs(runs: pd.DataFrame, pattern: Pattern, threads: int) -> pd.DataFrame:
    """Give each side's milliseconds for one access of one thread, by the working set."""
    runs = runs.reindex(columns=[*dict.fromkeys([*runs, *PARAMETERS])]).fillna({"threads": 1})
    runs = runs.query(f"({BENCHMARKS[pattern][1]}) and threads == {threads}")
    per_unit = {
        "ns": runs["value"] / 1e6,
        "s": 1000 * runs["value"] / runs["rows"],
        "GiB/s": 1000 * threads / (runs["value"] * 2**30),
    }
    value = runs["value"].case_when([(runs["unit"] == unit, ms) for unit, ms in per_unit.items()])
    size = runs["bytes"].fillna(runs["bins"] * BIN_BYTES)
    return _means(runs.assign(value=value.astype(float), size=size), "size").dropna()


def _microbenchmarks(runs: pd.DataFrame, threads: int) -> tuple[Curves, Costs]:
    curves, costs = {}, {}
    for pattern, (experiment, _) in BENCHMARKS.items():
        own = runs[runs["experiment"].isin([experiment, PARALLEL])]
        if len(own) and len(sides := _costs(own, pattern, threads)):
            curves[pattern] = dict((sides["target"] / sides["baseline"]).items())
            costs[pattern] = dict(sides["baseline"].items())
    return cast(tuple[Curves, Costs], (curves, costs))


def _case(runs: pd.DataFrame, l2: int) -> Case:
    one, means = runs.iloc[0], 1000 * _means(runs, "phase")
    variant, threads = one["variant"], int(one["threads"])
    times = means["baseline"].drop(TOTAL).dropna()
    if one["experiment"] == "join":
        rows = one["build_rows"], one["probe_rows"]
        build, probe = (count / ROWS_PER_MIB for count in rows)
        name = str(timed.Join(one["algorithm"], variant, build, probe, threads))
        described = phases.join(one["algorithm"], variant, *rows, threads, l2)
    else:
        name = _query_name(one["query"], variant, one["scale_factor"])
        described = phases.query(one["query"], variant, one["scale_factor"], threads, l2)
        times = times.groupby(lambda phase: phase.split("_")[0]).sum()
    # A tuned RHO partitions or not by the cache that its baseline saw. Then the rows weigh.
    shares = {str(phase): time for phase, time in times.items()}
    shares = shares if shares.keys() <= described.keys() else {}
    baseline, target = means.loc[TOTAL].to_numpy(float)
    workload, pairs = one["experiment"].capitalize(), runs["pair"].nunique()
    own = trace(runs[runs["phase"] == TOTAL])
    return Case(name, workload, described, baseline, shares, target, (pairs, pairs), threads, own)


def measured(results: Results) -> Iterator[Evidence]:
    """For each comparison of the campaign that has joins or queries."""
    tables = [table for table in map(results.runs, ("join", "query")) if len(table)]
    if not tables:
        return
    work = pd.concat(tables, ignore_index=True).query("metric == 'time'")
    work = work[work.reindex(columns=BEYOND).isna().all(axis=1)]
    for comparison, runs in work.groupby("comparison"):
        if runs["side"].nunique() < 2:
            continue
        names = dict.fromkeys([*(experiment for experiment, _ in BENCHMARKS.values()), PARALLEL])
        used = [runs, *(one[one["comparison"] == comparison] for one in map(results.runs, names))]
        l2 = min(max(results.caches_of(runs).get("L2", 0), L2_RANGE[0]), L2_RANGE[1])
        by_case = runs.groupby(runs["case"].str.replace(r" phase=\w+", "", regex=True), sort=False)
        everything = pd.concat([table for table in used if len(table)], ignore_index=True)
        about = results.about(everything, list(everything["experiment"].unique()))
        about |= {"interval": None, "style": runs.query("side == 'target'")["kind"].iloc[0]}
        cases = [_case(own, l2) for _, own in by_case]
        curves, costs = _microbenchmarks(everything, 1)
        parallel = {
            n: _microbenchmarks(everything, n) for n in {one.threads for one in cases} - {1}
        }
        yield Evidence(about, curves, cases, costs, parallel)

"""Tidy tables with known values. They test views and rules, and are never stored or published."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from support.experiments import cases_on
from teecost.analysis.inventory import describe_runs
from teecost.analysis.points import Results
from teecost.analysis.table import frame
from teecost.config.model import sizes_of
from teecost.experiments import grid
from teecost.experiments.base import Sample
from teecost.experiments.registry import EXPERIMENTS
from teecost.papers import catalog
from teecost.store.rows import case_name
from teecost.store.runs import Run

RADIX_PHASES = ("histogram_1", "copy_1", "histogram_2", "copy_2", "build", "probe")


def constructed(
    samples,
    experiments,
    kinds=("sgx",),
    scale="paper",
    pairs=6,
    noise=0,
    l3_kib=24576,
    grids=None,
    machines=(1,),
):
    """Results with a comparison for each kind. `samples(experiment, case, kind)` makes a run.

    `grids` has an experiment's `grid`, as in a config. `machines` has, for each replicate, a
    factor on its target's values.
    """
    rng, results = np.random.default_rng(1), Results(scale=scale)
    for name in EXPERIMENTS:
        experiment, rows, shown = EXPERIMENTS[name], [], []
        for target in kinds if name in experiments else ():
            cases = cases_on(experiment, sizes_of(scale), target)
            cases = experiment.shorten(cases) if scale == "night" else cases
            if given := (grids or {}).get(name):
                cases = grid.changed(experiment, cases, grid.read(experiment, given))
            for side, kind in (("baseline", "plain"), ("target", target)):
                shared = {"experiment": name, "comparison": f"{target}-vs-plain", "side": side}
                host = {"l1_kib": "48", "l3_kib": str(l3_kib)}
                manifest = shared | {
                    "host": host,
                    "target": {"name": kind, "kind": kind, "host": "h"},
                }
                shown.append(Run(Path(), manifest | {"tee": {"confidence": "verified"}}, ""))
                shared |= {"campaign": "c", "scale": scale, "target": kind, "kind": kind}
                shared |= {"host": "h", "hardware": "constructed", "override": "", "cpus_busy": 1}
                shared |= {"origin": "measured", "imported": False}
                shared |= {"grid": " ".join(given)} if given else {}
                rows += [
                    shared
                    | {"pair": pair, "run": f"{case}{side}{pair}", "metric": sample.metric}
                    | {
                        "value": sample.values[0]
                        * rng.lognormal(0, noise)
                        * factor ** (side == "target")
                    }
                    | {"unit": sample.unit, "replicate": replicate + 1}
                    | {"case": case_name(case | sample.labels), "fact": sample.fact}
                    | case
                    | sample.labels
                    | sample.notes
                    for case in cases
                    for sample in samples(name, case, kind)
                    for replicate, factor in enumerate(machines)
                    for pair in range(replicate * pairs + 1, (replicate + 1) * pairs + 1)
                ]
        fill(results, name, frame(rows), shown)
    return results


def full_campaign(paper, **settings):
    """Results in which every figure of the sgx paper has measured points, each with an interval."""
    settings = {"scale": "quick", "noise": 0.03} | settings
    return constructed(halved, catalog.paper(paper).experiments, **settings)


def fill(results, experiment, rows, runs):
    """Make these rows and the manifests of these runs all that a campaign has of an experiment."""
    data = results.data
    data.parts[experiment] = replace(describe_runs(experiment, runs), problems=[]), rows
    data.experiments = list(data.parts)
    put(results, experiment, rows)


def put(results, experiment, rows):
    data = results.data
    data.parts[experiment] = replace(data.inventory(experiment), runs=list(rows["run"])), rows
    results._runs.clear()
    for derived in ("_computed", "overheads", "problems"):
        vars(data).pop(derived, None)


def halved(experiment, case, kind):
    """The kernels at a round speed, and at half of that on a target.

    A tuned variant is ten times as fast on the target alone. Only a plain process counts misses.
    """
    cost = 1 if kind == "plain" else 0.2 if case.get("variant") == "tuned" else 2
    if "output" in case:
        yield Sample("throughput", "GiB/s", [10 / cost])
    elif experiment in ("histogram", "random"):
        yield Sample("time", "s" if experiment == "histogram" else "ns", [cost])
    else:
        rows = case.get("build_rows", 1e6) + case.get("probe_rows", 0)
        phases = {"rho": RADIX_PHASES, None: ("selection_1", "join_1", "copy_1")}
        phases = phases.get(case.get("algorithm"), ("build", "probe"))
        seconds = cost * rows / 1e8
        yield Sample("time", "s", [seconds], {"phase": "total"})
        yield from (Sample("time", "s", [seconds / len(phases)], {"phase": p}) for p in phases)
        if kind == "plain":
            yield Sample("cache misses", "misses", [3 * rows], {"phase": "total"})

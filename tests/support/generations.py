"""Campaigns of the SEV papers with known values. They are never stored or published.

The cases come from each experiment's `grid`. A microbenchmark's metrics, units and labels come from
its `parse` on a tool's real output, so only its values are made up.
"""

from itertools import product
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from support.constructed import constructed, fill, put
from teecost.analysis.points import Results
from teecost.analysis.table import frame
from teecost.config.load import load_config
from teecost.experiments.base import Sample, with_settings
from teecost.experiments.registry import EXPERIMENTS
from teecost.experiments.system.fio import JOBS
from teecost.measure.plan import identity, plan
from teecost.store.rows import rows_of
from teecost.store.runs import Run
from teecost.study import PROJECT

FIXTURES = Path(__file__).parents[1] / "fixtures"
OUTPUTS = {
    "cpu": "sysbench/1.0-cpu.txt",
    "memory": "microbenchmarks/memory.txt",
    "sevenzip": "sevenzip/26.02.txt",
    "stream": "stream/variant.txt",
    "npb": "microbenchmarks/npb.txt",
    "fio": "fio/3.41-mix.txt",
    "netperf": {"TCP_RR": "netperf/rr-keys.txt", "TCP_STREAM": "netperf/stream-classic.txt"},
    "iperf3": {"tcp": "iperf3/3.12-tcp.json", "udp": "iperf3/3.12-udp-lossy.json"},
    "redis": "microbenchmarks/redis.txt",
}
MICRO = tuple(OUTPUTS)
DATABASES = ("tpcc", "ycsb", "tpch", "plans")
# The share of a rate that each kind loses, and of a time that it adds.
LOSSES = {"plain": 0, "ssbd": 0.09, "sev": 0.09, "sev-es": 0.12, "sev-snp": 0.14}
GENERATIONS = ("sev", "sev-es", "sev-snp")
SPEEDS = {"": 1, "small": 0.5, "medium": 1, "large": 3}
# Of a plain guest, by unit.
RATES = {"events/s": 4e3, "requests/s": 8e5, "MiB/s": 2e4, "MIPS": 3e4, "MB/s": 4e4, "Mop/s": 1e3}
RATES |= {"B/s": 500 * 2**20, "IO/s": 1e5, "bit/s": 1e10, "Mbit/s": 1e4, "trans/s": 1.6e4}
LATENCIES = {"mean": 60, "p50": 55, "p90": 70, "p99": 100}


def _value(row):
    loss = LOSSES[row["kind"]]
    rate = SPEEDS[row["guest_size"]] * (1 - loss)
    if row["unit"] in RATES:
        return RATES[row["unit"]] * rate / (100 if row.get("access") == "rnd" else 1)
    if row["metric"] == "latency":
        return LATENCIES[row["statistic"]] * (1 + loss) * (500 if "region" in row["link"] else 1)
    if "miss" in row["metric"]:
        return row["block_bytes"] >> 23
    return {"time": 1800 / rate, "loss": 20 * loss}.get(row["metric"], row["value"])


def guests(kinds=GENERATIONS, sizes=("",)):
    """(kind, guest size, name of the baseline) for each comparison."""
    return [(kind, size, f"plain-{size}".strip("-")) for kind, size in product(kinds, sizes)]


def _run(study, experiment, scale, case, side, targets):
    manifest = {
        **{"campaign": "c", "scale": scale, "experiment": experiment, "side": side},
        "comparison": "{target[name]}-vs-{baseline[name]}".format(**targets),
        "target": targets[side],
        "host": {"cpu": "Constructed", "cpus": "8"},
        "parameters": case,
        "tools": {},
        "pair": {"sides": list(targets)},
        "usage": {"cpu_seconds": 1, "wall_seconds": 1},
        "started": "2025-01-01T00:00:00+00:00",
    }
    output = OUTPUTS[experiment]
    output = output if isinstance(output, str) else output[case.get("test") or case["protocol"]]
    stdout = (FIXTURES / output).read_text()
    return Run(study.root, manifest, stdout)


def _results(scale, planned, noise):
    """`planned` has (experiment, case, targets by side)."""
    rng, results = np.random.default_rng(1), Results(scale=scale)
    for name in EXPERIMENTS:
        runs = [
            _run(results.study, name, scale, case, side, targets)
            for experiment, case, targets in planned
            if experiment == name
            for side in targets
        ]
        rows = [
            row | {"pair": pair, "value": _value(row) * rng.lognormal(0, noise * (not row["fact"]))}
            for run in runs
            for row in rows_of(results.study, run, 1)
            # The mix has both directions, and stands in for the jobs that have one.
            if name != "fio" or row["direction"] in JOBS[row["job"]].directions
            for pair in range(1, 7)
        ]
        for row in rows:
            if "cache_rule" in row and row["size"] == "rule" and scale == "paper":
                row["cache_rule"] = "obeyed"
        fill(results, name, frame(rows), runs)
    return results


def campaign(comparisons, experiments=MICRO, scale="paper", noise=0, roles=None, **settings):
    """`roles` are hosts by role, and `settings` an experiment's own, as in a config."""
    planned, roles = [], roles or {}
    for (kind, size, baseline), name in product(comparisons, experiments):
        shared = {"host": "h", "roles": {role: [host] for role, host in roles.items()}}
        shared |= {"guest": {"host": "metal", "size": size}} if size else {}
        targets = {
            "baseline": shared | {"name": baseline, "kind": "plain"},
            "target": shared | {"name": f"{kind}-{size}".strip("-"), "kind": kind},
        }
        spec = SimpleNamespace(kind=kind, host="h", hosts=roles)
        experiment = with_settings(EXPERIMENTS[name], settings.get(name, {}))
        cases = experiment.grid(scale, SimpleNamespace(target=spec, baseline=spec))
        planned += [(name, case, targets) for case in cases]
    return _results(scale, planned, noise)


def campaign_of(example, noise=0, settings=()):
    """All microbenchmarks that a file in config/ plans."""
    config, sides = (
        load_config([str(PROJECT / "config" / example)], settings),
        ("baseline", "target"),
    )
    planned = [
        (one.experiment.name, one.case, {s: identity(getattr(one.comparison, s)) for s in sides})
        for one in plan(config)
        if one.experiment.name in MICRO
    ]
    return _results(config.scale, planned, noise)


def database_samples(experiment, case, kind):
    """A target loses more on three hosts, in later queries, and in the hash join."""
    loss = LOSSES[kind] * (1 if case.get("cluster", "distributed") == "distributed" else 0.5)
    if experiment == "tpch":
        for number in range(1, 23):
            # Some queries report no memory, and some the same.
            notes = {"operator": "Hash", "operator_bytes": (number > 2) << 15 + number // 2}
            notes["spilled_bytes"] = number // 22
            seconds = (1 + number % 5) * (1 + loss * number / 11)
            yield Sample("time", "s", [seconds], {"query": f"Q{number}"}, notes=notes)
    elif experiment == "plans":
        for bound in map(int, case["bounds"].split(",")):
            hashed = 0.275 * (1 + 1.5 * loss)
            for join, seconds in {"hash": hashed, "merge": 0.29, "planner": hashed}.items():
                labels, notes = {"bound": bound, "join": join}, {"joins": "hash"}
                yield Sample("time", "s", [seconds * bound / 6], labels, notes=notes)
    elif experiment == "ycsb":
        yield Sample("throughput", "ops/s", [2e4 * (1 - loss)], {"operation": "all"})
    else:
        size = case["warehouses"]
        rate = min(12 * size, 2600 * (1 - loss)) if case["waits"] else 3e4 * (1 - loss)
        yield Sample("throughput", "New-Orders/min", [rate])
        yield Sample("p90", "ms", [9 * (1 + loss)], {"transaction": "New-Order"})
        if case["waits"]:
            yield Sample("efficiency", "%", [percent := 100 * rate / size / 12.86], fact=True)
            yield Sample("passes", "count", [int(percent > 85)], fact=True)


def with_databases(results, kinds=("sev",), noise=0.01):
    """Add the database experiments to a campaign of microbenchmarks."""
    databases = constructed(database_samples, DATABASES, kinds, results.scale, noise=noise)
    for name in DATABASES:
        results.data.parts[name] = databases.data.parts[name]
        put(results, name, databases.runs(name))
    return results


def full_campaign(paper):
    """A campaign that gives every data figure of the paper measured points."""
    roles = {"client": "other", "peer_same_zone": "near", "peer_other_region": "far"}
    if paper == "sev-generations":
        experiments = [name for name in MICRO if name not in ("memory", "netperf")]
        fewer = {"fio": {"jobs": ["mix"]}, "npb": {"benchmarks": ["ua", "ft"]}}
        return campaign(guests(), experiments, noise=0.01, roles=roles, **fewer)
    disks = {"slow": {"beside": "pd-ssd-500"}, "fast": {"beside": "local-ssd"}}
    experiments = ["cpu", "memory", "fio", "netperf"]
    return with_databases(
        campaign(guests(["sev"]), experiments, noise=0.01, roles=roles, fio={"disks": disks})
    )

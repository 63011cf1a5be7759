"""Campaigns of the microbenchmarks with known values. They are never stored or published."""

from itertools import product
from types import SimpleNamespace

import numpy as np

from teecost.analysis.points import Results
from teecost.analysis.table import case_name, frame
from teecost.experiments import EXPERIMENTS
from teecost.experiments.base import Sample

MICRO = ("cpu", "memory", "sevenzip", "stream", "npb", "fio", "netperf", "iperf3", "redis")
# The share of a rate that each kind loses, and of a time that it adds.
LOSSES = {"plain": 0, "ssbd": 0.09, "sev": 0.09, "sev-es": 0.12, "sev-snp": 0.14}
GENERATIONS = ("sev", "sev-es", "sev-snp")
SPEEDS = {"": 1, "small": 0.5, "medium": 1, "large": 3}


def _samples(name, case, rate, time):
    if name in ("cpu", "redis"):
        yield Sample("throughput", "events/s" if name == "cpu" else "requests/s", [4e3 * rate])
    elif name == "memory":
        yield Sample("throughput", "MiB/s", [rate * (2e4 if case["access"] == "seq" else 2e2)])
        for level in ("D1", "LL"):
            yield Sample(f"{level} miss rate", "%", [case["block_bytes"] >> 23], fact=True)
    elif name == "sevenzip":
        for direction, share in (("total", 1), ("compress", 0.5)):
            yield Sample("rating", "MIPS", [3e4 * rate**share], {"direction": direction})
    elif name == "stream":
        for kernel in ("Copy", "Scale", "Add", "Triad"):
            yield Sample("bandwidth", "MB/s", [4e4 * rate], {"kernel": kernel})
    elif name == "npb":
        yield from (Sample("throughput", "Mop/s", [1e3 * rate]), Sample("time", "s", [1800 / rate]))
    elif name == "fio":
        for way in ("read", "write") if case["job"] == "mix" else case["job"].split("_")[:1]:
            yield Sample("throughput", "B/s", [500 * 2**20 * rate], {"direction": way})
            yield Sample("iops", "IO/s", [1e5 * rate], {"direction": way})
    elif name == "iperf3":
        yield Sample("throughput", "bit/s", [1e10 * rate])
        if case["protocol"] == "udp":
            yield Sample("loss", "%", [20 * (time - 1)], fact=True)
    elif case["test"] == "TCP_STREAM":
        yield Sample("throughput", "Mbit/s", [1e4 * rate])
    else:
        far = 500 if case["link"] == "other region" else 1
        for statistic, us in {"mean": 60, "p50": 55, "p90": 70, "p99": 100}.items():
            yield Sample("latency", "us", [us * far * time], {"statistic": statistic})


def guests(kinds=GENERATIONS, sizes=("",)):
    """(kind, guest size, name of the baseline) for each comparison."""
    return [(kind, size, f"plain-{size}".strip("-")) for kind, size in product(kinds, sizes)]


def campaign(comparisons, experiments=MICRO, scale="paper", noise=0, client="metal", **varied):
    """`varied` gives other values of a parameter by experiment: `fio={"disk": ["a", "b"]}`."""
    rng, results = np.random.default_rng(1), Results(scale=scale)
    for name in EXPERIMENTS:
        rows, shown = [], []
        cases = EXPERIMENTS[name].cases(scale) if name in experiments else []
        for key, values in varied.get(name, {}).items():
            others = [case | {key: value} for value in values for case in cases]
            cases = list({case_name(case): case for case in others}.values())
        for (target, size, baseline), side in product(comparisons, ("baseline", "target")):
            names = {"baseline": baseline, "target": f"{target}-{size}".strip("-")}
            kind = target if side == "target" else "plain"
            shared = {"experiment": name, "comparison": "{target}-vs-{baseline}".format(**names)}
            shared |= {"side": side}
            where = {"guest": {"host": "metal"}, "roles": {"client": [client]}} if size else {}
            own = {"name": names[side], "kind": "plain"} | where
            manifest = shared | {"host": {}, "target": own}
            shown.append(SimpleNamespace(manifest=manifest, stdout=""))
            shared |= {"campaign": "c", "scale": scale, "target": names[side], "kind": kind}
            shared |= {"host": "h", "hardware": "constructed", "override": "", "cpus_busy": 1}
            shared |= {"guest_size": size, "emulated": False}
            rate, time = SPEEDS[size] * (1 - LOSSES[kind]), 1 + LOSSES[kind]
            rows += [
                shared
                | {"pair": pair, "metric": sample.metric, "unit": sample.unit, "fact": sample.fact}
                | {"value": sample.values[0] * rng.lognormal(0, noise)}
                | {"case": case_name(case | sample.labels)}
                | case
                | sample.labels
                for case in cases
                for sample in _samples(name, case, rate, time)
                for pair in range(1, 7)
            ]
        results._runs[name], results._shown[name], results._lacking[name] = frame(rows), shown, ""
    return results

"""Campaigns of the Nitro and DuckDB papers with known values. They are never stored or published.

Nitro's cases come from each experiment's `grid`, the paths from `routes.lay`, and the rows from the
experiment's `parse`. The programs' output is made up, in their format.
"""

import json
from itertools import product
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from support.constructed import constructed, fill, put
from teecost.analysis.points import Results
from teecost.analysis.table import frame
from teecost.experiments import grid
from teecost.experiments.base import Hosts, Sample
from teecost.experiments.network import colocated, relayed, routes
from teecost.experiments.network.netbench import steps
from teecost.experiments.registry import EXPERIMENTS
from teecost.store.rows import rows_of
from teecost.store.runs import Run

STUDY = ("colocated", "relayed", "bandwidth", "roundtrip", "proxies", "wakeup")
# Gbit/s into one enclave with four streams.
TYPES = {"c6i.2xlarge": 16, "c6i.4xlarge": 14, "c6i.8xlarge": 12, "c6in.8xlarge": 11}
TYPES |= {"c5.2xlarge": 18, "c7i.2xlarge": 13, "c6a.2xlarge": 24, "c6g.2xlarge": 2}
MICROSECONDS = {"LL": 20, "LLP": 40, "LNE": 80, "N": 50, "NNE": 1000, "LPNE": 900, "NP": 70}
RATES = {"LL": 4e5, "LLP": 3e5, "LNE": 2e4, "N": 2.5e5, "NP": 2e5, "NNE": 1e4}
HEAD = '"test","rps","avg_latency_ms","min_latency_ms","p50_latency_ms","p95_latency_ms",'
HEAD += '"p99_latency_ms","max_latency_ms"\n'


def _route(case, kind, tcp_only):
    door = SimpleNamespace(listen="vsock:any:1", connect="vsock:16:1")
    target = SimpleNamespace(isolated=kind == "nitro", doors=lambda *_: [door], relay=lambda *_: [])
    proxy = SimpleNamespace(name=case["proxy"], command=lambda *_: [])
    with patch.object(routes.links, "address", return_value="127.0.0.1"):
        return routes.lay(Hosts(str, target, None), case["link"], 1, proxy, case["hops"], tcp_only)


def _load(command, rate):
    return HEAD + f'"{command}","{rate:.2f}"' + f',"{3e4 / rate:.3f}"' * 6 + "\n"


def _line(name, step, case, setting, speed, wakes):
    if name == "bandwidth":
        rate = {"LL": 60, "N": 40}.get(setting, speed) * min(case["enclaves"], 3)
        rate *= min(step["streams"], 4) / 4 * min(step["bytes"] / 2**14, 1)
        return step | {"gbit_per_second": rate / (1 + (step["direction"] == "out"))}
    time = MICROSECONDS[setting] * (1 + step.get("bytes", 0) // 2**16)
    if setting.endswith("NE") and step.get("pause_us", 0) >= 500:
        time *= wakes[step["busy_poll"]]
    tail = {"p99.9": 3 * time} if step["min_samples"] >= 10_000 else {}
    return step | {"samples": 1, "mean_pause_us": 0, "microseconds": {"p50": time} | tail}


def _stdout(name, case, kind, speed, pair, wakes):
    if name == "colocated":
        return "".join(_load(command, 1e6) for command in colocated.COMMANDS) + "finished\n"
    route = _route(case, kind, tcp_only=name in ("relayed", "proxies"))
    head = f"route {route.setting}: {route.path}\n"
    if name in ("relayed", "proxies"):
        head, parts = f"{head}requests:{case['requests']}\n", []
        for step, clients in enumerate(steps(case["steps"]), 1):
            # socat: always at the third number of clients, and in two runs of six at the second.
            hangs = case["proxy"] == "socat" and step >= (2 if pair <= 2 else 3)
            info = f"{relayed.CALLS}{step * 10**6}\n{relayed.CONNECTIONS}{step * 10**4}"
            load = "" if hangs else _load("SET", RATES[route.setting])
            parts.append(
                f"clients: {clients}\n{load}\nstatus: {124 * hangs}\n{info}\nend of step\n"
            )
    else:
        sweep = EXPERIMENTS[name].sweep(case)
        parts = [
            json.dumps(_line(name, s, case, route.setting, speed, wakes)) + "\n" for s in sweep
        ]
    return f"{head}{''.join(parts)}steps: {len(parts)}\n"


def campaign(
    types, kind="nitro", names=STUDY, scale="quick", client=True, noise=0, wakes=(12, 1), grids=None
):
    """The first of `types` runs everything, and the others `bandwidth`.

    A long pause multiplies an enclave's round trip by `wakes`: without polling, and with it.
    `grids` has an experiment's `grid`, as in a config.
    """
    rng, results = np.random.default_rng(1), Results(scale=scale)
    spec = SimpleNamespace(kind=kind, host="h", hosts={"client": "other"} if client else {})
    for name in STUDY:
        rows, runs = [], []
        cases = EXPERIMENTS[name].grid(scale, SimpleNamespace(target=spec, baseline=spec))
        if given := (grids or {}).get(name):
            cases = grid.changed(EXPERIMENTS[name], cases, grid.read(EXPERIMENTS[name], given))
        own = (types if name == "bandwidth" else types[:1]) if name in names else []
        for instance, case, side, pair in product(own, cases, ("baseline", "target"), range(1, 7)):
            this, tag = kind if side == "target" else "plain", instance.replace(".", "-")
            manifest = {
                **{"campaign": "constructed", "scale": scale, "experiment": name, "side": side},
                "comparison": f"{kind}-{tag}-vs-plain",
                "target": {"name": f"{this}-{tag}" if types[1:] else this, "kind": this},
                "host": {"cpu": f"Constructed {instance}", "cpus": "8"},
                "parameters": case,
                "grid": given,
                "pair": {"sides": ["baseline", "target"]},
                "usage": {"cpu_seconds": 1, "wall_seconds": 1},
                "tools": {},
                "started": "2025-01-01T00:00:00+00:00",
            }
            manifest["target"]["host"] = instance
            stdout = _stdout(name, case, this, TYPES.get(instance, 5), pair, wakes)
            run = Run(results.study.root, manifest, stdout)
            runs.append(run)
            rows += [
                row | {"value": row["value"] * rng.lognormal(0, noise * (not row["fact"]))}
                for row in rows_of(results.study, run, pair)
            ]
        fill(results, name, frame(rows), runs)
    return results


def duckdb_campaign(kinds=("sgx",), noise=0, grids=None):
    """TPC-H on DuckDB. Query N takes N seconds, and three times as long on a target."""

    def samples(experiment, case, kind):
        notes = {"engine": "duckdb", "allocator": "jemalloc", "started": "2025-01-01"}
        notes["storage"] = "encrypted" if "sgx" in kinds else "clear"
        for number in range(1, 23):
            seconds = number * (1 if kind == "plain" else 3)
            yield Sample("time", "s", [seconds], {"query": f"Q{number}"}, notes=notes)

    return constructed(samples, ["tpch"], kinds, "quick", noise=noise, grids=grids)


def full_campaign(paper):
    """Results in which every figure of the paper has measured points, each with an interval."""
    if paper == "duckdb-sgx":
        return duckdb_campaign(noise=0.03)
    return campaign(["c6i.2xlarge"], noise=0.03)


def keep_rows(results, query):
    """Leave the campaign only those tidy rows that pass a filter."""
    for name in results.data.experiments:
        if len(rows := results.data.all_rows(name)):
            put(results, name, rows.query(query).reset_index(drop=True))
    return results

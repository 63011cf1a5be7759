"""Our joins, scan and queries beside DuckDB, on two threads, in one run.

    scripts/run python benchmarks/kernels.py [joins] [limits] [skew] [sizes] [scan] [queries]

Each round times every contender once, in random order. A ratio is that of the rounds' pairs, with
its 95 % interval. All answers are checked. The exit status is 1 if a bound is missed.
`sizes` needs 12 GiB of memory.
"""

import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean, median
from typing import Any

import duckdb

from contest import judge, run_parts, run_rounds
from teecost import overhead
from teecost.experiments.kernels.query import columns, reference
from teecost.experiments.kernels.scan import scan_case
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import native
from teecost.study import Study

THREADS, ROUNDS = 2, int(os.environ.get("ROUNDS", 8))
BUILD, PROBE = 13_107_200, 52_428_800
STUDY = Study.find()
Timer = Callable[[], float]


class Kernel:
    """One case of an experiment as a timer. It keeps the last line that the kernel printed."""

    def __init__(self, experiment: str, *more: str, **case: Any) -> None:
        self.program = native.build() / "bin/teecost-kernel"
        self.experiment: Any = EXPERIMENTS[experiment]
        self.case, self.more = case | {"threads": THREADS}, more
        self.line: dict[str, Any] = {}

    def __call__(self) -> float:
        options = self.experiment.options(self.case) | {"repetitions": self.experiment.repetitions}
        words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        command = [self.program, self.experiment.kernel(self.case), *words, *self.more]
        stdout = subprocess.check_output(command, text=True)
        self.experiment.check(STUDY, self.case, stdout)
        lines = [json.loads(line) for line in stdout.splitlines()]
        self.line = lines[-1]
        return median(line["seconds"] for line in lines)


def duck(database: duckdb.DuckDBPyConnection, sql: str, count: int, times: int) -> Timer:
    def once() -> float:
        start = time.perf_counter()
        found = database.execute(sql).fetchall()[0][0]
        seconds = time.perf_counter() - start
        if found != count:
            sys.exit(f"DuckDB counts {found}, not {count}")
        return seconds

    once()
    return lambda: median(once() for _ in range(times))


def faster(seconds: dict[str, list[float]], name: str, peer: str, least: float = 0) -> bool:
    """Print how many times as fast as `peer` something is, and return whether that is enough."""
    own, other = (f"{geometric_mean(seconds[one]) * 1000:.1f} ms" for one in (name, peer))
    return judge(f"{name} ({own}) beside {peer} ({other})", seconds[name], seconds[peer], least)


def run_kernel(*words: object) -> list[dict[str, Any]]:
    command = [native.build() / "bin/teecost-kernel", *map(str, words), f"--threads={THREADS}"]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def join(algorithm: str, variant: str, *more: str, size: float = 1, **case: Any) -> Kernel:
    rows = {"build_rows": round(BUILD * size), "probe_rows": round(PROBE * size)}
    return Kernel("join", *more, algorithm=algorithm, variant=variant, **rows, **case)


def joins() -> bool:
    """DuckDB only counts, on shuffled tables of the same shape. Ours also sum the payloads."""
    database = duckdb.connect(config={"threads": THREADS})
    for name, rows in (("r", BUILD), ("s", PROBE)):
        database.execute(
            f"create table {name} as select (i % {BUILD} + 1)::uinteger as dense, "
            f"(i % {BUILD} * 2654435761 % 4294967296)::uinteger as sparse, i::uinteger as payload "
            f"from range({rows}) t(i) order by i // {BUILD}, hash(i)"
        )
    count = "select count(*) from r join s using ({})"
    ours = {
        "RHO plain": (join("rho", "plain"), "DuckDB", 0),
        "RHO unrolled": (join("rho", "unrolled"), "DuckDB", 8),
        "RHO tuned": (join("rho", "tuned"), "DuckDB", 16),
        "RHO tuned, no huge pages": (join("rho", "tuned", "--huge-pages=off"), "DuckDB", 0),
        "RHO tuned, allocating": (join("rho", "tuned", "--allocate=during"), "DuckDB", 0),
        "RHO tuned, sparse": (join("rho", "tuned", keys="sparse"), "DuckDB, sparse", 0),
        "PHT unrolled": (join("pht", "unrolled"), "DuckDB", 0),
        "PHT tuned": (join("pht", "tuned"), "DuckDB", 5.5),
        "PHT tuned, sparse": (join("pht", "tuned", keys="sparse"), "DuckDB, sparse", 0),
        "MWAY": (join("mway", "plain"), "DuckDB", 3),
    }
    peers = {
        "DuckDB": duck(database, count.format("dense"), PROBE, 1),
        "DuckDB, sparse": duck(database, count.format("sparse"), PROBE, 1),
    }
    seconds = run_rounds(peers | {name: one[0] for name, one in ours.items()}, ROUNDS)
    met = [faster(seconds, name, peer, target) for name, (_, peer, target) in ours.items()]
    for name in ("RHO tuned", "RHO tuned, sparse", "PHT tuned"):
        peak = ours[name][0].line["peak_bytes"] / (8 * (BUILD + PROBE))
        print(f"{name} maps at most {peak:.2f} × its input, the input included")
        met.append(peak < 2.5)
    return all(met)


def move_bytes() -> float:
    """Time what one partitioning pass has to do at least: copy the input, and read the copy."""
    copies = run_kernel("stream", f"--elements={BUILD + PROBE}", "--huge-pages=on")
    reading = Kernel("scan", **scan_case(8 * (BUILD + PROBE), THREADS, "none"))
    return float(median(line["phases"]["Copy"] for line in copies) + reading())


def limits() -> bool:
    """RHO beside the time of moving its bytes, and beside itself under the mitigation."""
    timers = {"RHO tuned": join("rho", "tuned"), "ssbd": join("rho", "tuned", "--ssbd")}
    seconds = run_rounds({**timers, "moving": move_bytes}, ROUNDS)
    faster(seconds, "RHO tuned", "moving")
    return faster(seconds, "ssbd", "RHO tuned", 0.9)


def time_keys(build: int, probe: int, *options: str) -> float:
    sizes = (f"--build-rows={build}", f"--probe-rows={probe}")
    lines = run_kernel("join", "--variant=tuned", *sizes, "--repetitions=2", *options)
    if {line["matches"] for line in lines} != {probe}:
        sys.exit(f"With {' '.join(options)}, not every probe row found its partner.")
    return float(median(line["seconds"] for line in lines))


def skew() -> bool:
    """RHO tuned on skewed probes, and on the worst of many strides, beside random keys.

    One short run of each stride finds the slowest. Noise has a part in that, so the three slowest
    are then timed afresh. The smaller join is not partitioned.
    """
    strides = [1607, *(2 * one + 1 for one in random.Random(0).sample(range(1 << 15), 199))]
    met = []
    for build, probe in ((BUILD, PROBE), (50_000, 2_000_000)):
        short = {
            one: time_keys(build, min(probe, BUILD // 2), f"--stride={one}") for one in strides
        }
        worst = (f"--stride={one}" for one in sorted(short, key=short.__getitem__)[-3:])
        options = ["--keys=sparse", "--zipf", *worst]
        seconds = run_rounds(
            {one: partial(time_keys, build, probe, one) for one in options}, ROUNDS
        )
        met += [
            judge(f"Time with {one}, {build:,} rows", seconds[options[0]], seconds[one], most=1.25)
            for one in options[1:]
        ]
    return all(met)


def sizes() -> bool:
    factors = {"a tenth": 0.1, "the standard size": 1, "ten times": 10}
    kernels = {name: join("rho", "tuned", size=factor) for name, factor in factors.items()}
    per_row = {
        name: [one / (factors[name] * (BUILD + PROBE)) for one in seconds]
        for name, seconds in run_rounds(kernels, ROUNDS).items()
    }
    for name, values in per_row.items():
        found = overhead(per_row["the standard size"], values)
        peak = kernels[name].line["peak_bytes"] / (8 * factors[name] * (BUILD + PROBE))
        print(
            f"RHO tuned at {name}: {geometric_mean(values) * 1e9:.2f} ns a row, {found.ratio:.2f} ×"
            f" ({found.low:.2f} to {found.high:.2f}), in {peak:.2f} × its input"
        )
    return True


def scan() -> bool:
    """1 GiB, beside the fastest loop we have that only reads it."""
    seconds = run_rounds(
        {
            name: Kernel("scan", **scan_case(1 << 30, THREADS, output))
            for name, output in (("scan to a bit vector", "bits"), ("reading", "none"))
        },
        ROUNDS,
    )
    print(f"reading runs at {1 / geometric_mean(seconds['reading']):.1f} GiB/s")
    return faster(seconds, "scan to a bit vector", "reading", 0.9)


def queries() -> bool:
    """Scale factor 1. DuckDB has the tables in memory, and runs the same simplified SQL."""
    tables = f"--tables={columns.folder(STUDY, 1.0)}"
    database = reference.connect(STUDY, 1.0, threads=str(THREADS))
    met = []
    for query, answer in columns.answers(STUDY, 1.0).items():
        timers: dict[str, Timer] = {
            f"{query} {variant}": Kernel(
                "query", tables, query=query, variant=variant, scale_factor=1.0
            )
            for variant in ("unrolled", "tuned")
        }
        seconds = run_rounds(
            timers | {"DuckDB": duck(database, reference.sql(query), answer["matches"], 3)},
            ROUNDS,
        )
        faster(seconds, f"{query} unrolled", "DuckDB")
        met.append(faster(seconds, f"{query} tuned", "DuckDB", 2))
    return all(met)


if __name__ == "__main__":
    sys.exit(run_parts([joins, limits, skew, sizes, scan, queries]))

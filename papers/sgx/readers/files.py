"""Imports the authors' CSV files: a tidy row for each value of each run."""

from pathlib import Path

import numpy as np
import pandas as pd

from ..setup import HARDWARE, HERTZ, INSIDE, KINDS, MITIGATED, OUTSIDE, PLAIN

JOINS = "Join-Benchmarks/SGXv2Scripts/data"
MICRO = "Scan-Micro-Benchmarks/microbenchmarks/{}/results/data"
ALGORITHMS = {"CRKJ": "CrkJoin", "NPO_st": "PHT, one thread"}
# Despite their names, partition_r and partition_s are the two steps of the first pass.
METRICS = {
    "partition_r": "histogram_1",
    "partition_s": "copy_1",
    "partition_2_h": "histogram_2",
    "partition_2_c": "copy_2",
}
UNITS = {"throughput": "M rows/s", "build_miss": "misses/row", "probe_miss": "misses/row"}


def _target(enclave: pd.Series, outside: pd.Series | bool, mitigation: pd.Series | bool) -> object:
    """An enclave always has the mitigation, so the flag for it makes no further target there."""
    choices = [enclave & outside, enclave, ~enclave & mitigation]
    return np.select(choices, [OUTSIDE, INSIDE, MITIGATED], PLAIN)


def _flag(raw: pd.DataFrame, name: str) -> pd.Series:
    """By whole words: their order varies, and one flag starts with another."""
    return raw["flags"].map(lambda words: name in words.split())


def _spell(number: float) -> str:
    return f"{number:g}".replace("e+0", "e")


def _long(raw: pd.DataFrame, ticks_per_second: float) -> pd.DataFrame:
    """These files have a line per value, and a run starts at its throughput."""
    unit = raw["measurement"].map(UNITS)
    return pd.DataFrame(
        {
            "metric": raw["measurement"].replace(METRICS),
            "value": raw["value"].where(unit.notna(), raw["value"] / ticks_per_second),
            "unit": unit.fillna("s"),
            "formula": np.where(unit.notna(), "value", f"value / {_spell(ticks_per_second)}"),
            "run": raw["run"].where(raw["measurement"] == "throughput").ffill(),
            "algorithm": raw["alg"].replace(ALGORITHMS),
            "variant": np.where(_flag(raw, "UNROLL"), "optimised", "plain"),
            "threads": raw["threads"],
        }
    )


def _join(raw: pd.DataFrame) -> pd.DataFrame:
    # Two files have an older form. Its `lock` and `unroll` columns are constant and mean nothing.
    older = {"flags": "", "mitigation": False, "init_core": 0, "dynamic_enclave": False}
    raw = raw.assign(**{name: value for name, value in older.items() if name not in raw})
    result = [_flag(raw, "CHUNKED_TABLE_PREALLOC"), _flag(raw, "CHUNKED_TABLE")]
    return _long(raw, HERTZ).assign(
        experiment="join",
        target=_target(raw["mode"] == "sgx", False, raw["mitigation"]),
        mitigation=raw["mitigation"],
        build_rows=raw["size_r"],
        probe_rows=raw["size_s"],
        queue=np.where(_flag(raw, "MUTEX_QUEUE"), "mutex", "lock-free"),
        result=np.select(result, ["pre-allocated", "allocated"], "counted"),
        enclave_size=np.where(raw["dynamic_enclave"], "growing", "static"),
        allocating_core=raw["init_core"],
    )


def _tpch(raw: pd.DataFrame) -> pd.DataFrame:
    return _long(raw, 1e6).assign(
        experiment="tpch",
        target=_target(raw["mode"] == "tpch", False, False),
        query="Q" + raw["query"].astype(str),
        scale_factor=raw["scale_factor"],
    )


def _histogram(raw: pd.DataFrame) -> pd.DataFrame:
    mitigation = raw["ssb_mitigation"] == 1
    variant = [raw["mode"] == "simd_loop_unrolled", raw["unroll_factor"] > 1]
    return raw[["run", "rows"]].assign(
        experiment="histogram",
        target=_target(raw["sgx"] == 1, raw["preload"] == 0, mitigation),
        metric="time",
        value=raw["cpuCycles"] / HERTZ,
        unit="s",
        formula=f"cpuCycles / {_spell(HERTZ)}",
        mitigation=mitigation,
        variant=np.select(variant, ["simd", "unrolled"], "plain"),
        unroll=raw["unroll_factor"],
        bins=raw["num_bins"],
    )


def _random_access(raw: pd.DataFrame) -> pd.DataFrame:
    return raw[["run"]].assign(
        experiment="random-access",
        target=_target(raw["sgx"] == "yes", raw["preload"] == "no", False),
        metric="time",
        # writeOps counts the reads too.
        value=raw["timeMicroSec"] * 1000 / raw["writeOps"],
        unit="ns",
        formula="1000 × timeMicroSec / writeOps",
        access=raw["workload"].replace({"write_u": "write"}),
        bytes=raw["totalDataSize"],
    )


def _scan(raw: pd.DataFrame) -> pd.DataFrame:
    seconds = raw["cpuCycles"] / raw["reruns"] / HERTZ
    return raw[["run", "selectivity"]].assign(
        experiment="scan",
        target=_target(raw["enclaveMode"] == "enclave", raw["dataLoading"] == "noPreload", False),
        metric="throughput",
        value=raw["entries"] * raw["numRuns"] / seconds / 2**30,
        unit="GiB/s",
        formula=f"entries × numRuns / (cpuCycles / reruns / {_spell(HERTZ)}) / 2^30",
        bytes=raw["entries"],
        passes=raw["numRuns"],
        threads=raw["numThreads"],
        memory=raw["numa"].map({"no": "local", "yes": "remote"}),
        # "noindex" is the mode that does write row ids.
        result=raw["writeMode"].map({"bitvector": "bit vector", "noindex": "row ids"}),
    )


READERS = {
    f"{JOINS}/intro.csv": _join,
    f"{JOINS}/join-overview.csv": _join,
    f"{JOINS}/random-access-pht.csv": _join,
    f"{JOINS}/RHO-phases.csv": _join,
    f"{JOINS}/scaling-perf.csv": _join,
    f"{JOINS}/rho-numa.csv": _join,
    f"{JOINS}/mutex-contention.csv": _join,
    f"{JOINS}/slow-malloc.csv": _join,
    f"{JOINS}/full-query-optimization-impact.csv": _tpch,
    f"{MICRO.format('RadixPartitioning')}/paper-histogram-data.csv": _histogram,
    f"{MICRO.format('WriteBench')}/read.csv": _random_access,
    f"{MICRO.format('WriteBench')}/write_area_increase.csv": _random_access,
    f"{MICRO.format('SimdScanMulti')}/single-thread.csv": _scan,
    f"{MICRO.format('SimdScanMulti')}/scale-up.csv": _scan,
    f"{MICRO.format('SimdScanMulti')}/write-rate.csv": _scan,
    f"{MICRO.format('SimdScanMulti')}/cross-numa.csv": _scan,
}
# Every row has these. All other columns are parameters.
COLUMNS = [
    *("experiment", "target", "kind", "hardware", "metric", "value", "unit"),
    *("run", "file", "formula"),
]


def read(folder: Path) -> pd.DataFrame:
    """`run` is the path and the line at which a run starts."""
    parts = []
    for name, reader in READERS.items():
        raw = pd.read_csv(folder / name, skipinitialspace=True).rename(columns=str.strip)
        raw["run"] = [f"{name}:{line}" for line in range(2, len(raw) + 2)]
        parts.append(reader(raw).assign(file=name))
    tidy = pd.concat(parts, ignore_index=True)
    tidy = tidy.assign(kind=tidy["target"].map(KINDS), hardware=HARDWARE)
    return tidy[[*COLUMNS, *tidy.columns.drop(COLUMNS)]]

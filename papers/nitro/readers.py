"""Reads the authors' six CSV files into tidy rows. They have no licence, so they do not ship."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

REDIS = "microbenchmarks/redis/results/data/results.csv"
ROUND_TRIPS = "microbenchmarks/SockLatency/results/data/results.csv"
STREAMS = "microbenchmarks/iperf/results/data/single-enclave/all.csv"
VSOCK_SIZES = "microbenchmarks/iperf/results/data/message-size/all.csv"
TCP_SIZES = "microbenchmarks/iperf/results/data/cross_instance/all.csv"
ENCLAVES = "microbenchmarks/iperf/results/data/multi/combined.csv"

# The proxy columns cannot tell the settings apart: they are empty for NNE, which has proxies.
REDIS_SETTINGS = {
    "host direct": "LL",
    "host proxied": "LLP",
    "enclave proxied": "LNE",
    "host cross_instance": "N",
    "enclave cross_instance": "NNE",
}
# By architecture_id, which is not in the order of the paper's legend.
ROUND_TRIP_SETTINGS = {1: "LL", 2: "LNE", 3: "LLP", 4: "N", 5: "NNE"}
WITH_ENCLAVE = ("LNE", "NNE", "VSOCK")
DIRECTIONS = {"forward": "ingress", "backward": "egress"}
PER_GBIT = {"Gbits/sec": 1, "Mbits/sec": 1000}
SUFFIXES = {"K": 1 << 10, "M": 1 << 20}
UNKNOWN = "not recorded"


def _translate(column: pd.Series, meanings: Mapping[Any, Any]) -> pd.Series:
    """Unlike `Series.map` alone, raises on a value that has no meaning."""
    return column.map(lambda value: meanings[value])


def _bytes(size: str) -> int:
    return int(size[:-1]) * SUFFIXES[size[-1]] if size[-1] in SUFFIXES else int(size)


def _load(folder: Path, file: str) -> pd.DataFrame:
    raw = pd.read_csv(folder / file, dtype={"message_size": str})
    return raw.assign(file=file, run=[f"{file}:{line}" for line in range(2, len(raw) + 2)])


def _tidy(raw: pd.DataFrame, column: str, **columns: Any) -> pd.DataFrame:
    rows = raw[["run", "file"]].assign(value=raw[column].astype(float), formula=column, **columns)
    return rows.assign(kind=rows["target"].isin(WITH_ENCLAVE).map({True: "nitro", False: "plain"}))


def _redis(raw: pd.DataFrame) -> list[pd.DataFrame]:
    shared = {
        "experiment": "redis",
        "target": _translate(raw["context"] + " " + raw["setup"], REDIS_SETTINGS),
        "hardware": raw["instance_type"],
        "operation": raw["op"],
        "clients": raw["num_clients"],
        "pipeline": raw["pipeline"],
    }
    return [
        _tidy(raw, "rps", metric="throughput", unit="ops/s", **shared),
        _tidy(raw, "p50_latency_ms", metric="median latency", unit="ms", **shared),
    ]


def _round_trips(raw: pd.DataFrame) -> list[pd.DataFrame]:
    shared = {
        "experiment": "round-trip",
        "target": _translate(raw["architecture_id"], ROUND_TRIP_SETTINGS),
        "hardware": raw["instance_type"],
        # The request has 8 bytes in every run.
        "bytes": raw["server.rsp_size"],
        "unit": "µs",
    }
    return [_tidy(raw, name, metric=f"{name} latency", **shared) for name in ("median", "p999")]


def _iperf(raw: pd.DataFrame, experiment: str, target: str, hardware: Any) -> pd.DataFrame:
    rows = _tidy(
        raw,
        "throughput",
        experiment=experiment,
        target=target,
        hardware=hardware,
        metric="throughput",
        unit="Gbit/s",
        direction=_translate(raw["direction"], DIRECTIONS),
        # That version of iperf3 runs all its streams in one thread.
        streams=raw["threads"],
        bytes=raw["message_size"].map(_bytes, na_action="ignore").astype(float),
    )
    return rows.assign(
        value=rows["value"] / _translate(raw["unit"], PER_GBIT),
        formula="throughput (/ 1000 if its unit is Mbits/sec)",
    )


def _enclaves(raw: pd.DataFrame) -> pd.DataFrame:
    return _tidy(
        raw,
        "throughput",
        experiment="enclaves",
        target="VSOCK",
        hardware=UNKNOWN,
        metric="throughput",
        unit="Gbit/s",
        direction=_translate(raw["direction"], DIRECTIONS),
        enclaves=raw["nr_enclaves"],
        # All that joins the clients that ran at the same time.
        batch=raw["timestamp"],
    )


def read(folder: Path) -> pd.DataFrame:
    streams, sizes = _load(folder, STREAMS), _load(folder, VSOCK_SIZES)
    parts = [
        *_redis(_load(folder, REDIS)),
        *_round_trips(_load(folder, ROUND_TRIPS)),
        _iperf(streams, "streams", "VSOCK", streams["instance_type"]),
        _iperf(sizes, "message-size", "VSOCK", sizes["instance_type"]),
        # This file's columns are shifted: instance_type holds the number of cores.
        _iperf(_load(folder, TCP_SIZES), "message-size", "TCP/IP", UNKNOWN),
        _enclaves(_load(folder, ENCLAVES)),
    ]
    return pd.concat(parts, ignore_index=True)


def for_claims(runs: pd.DataFrame) -> pd.DataFrame:
    """The claims on the limits of one enclave also cover settings that no figure shows."""
    settings = runs.query("experiment == 'streams'").groupby(["hardware", "direction", "streams"])
    means = settings["value"].mean()
    extremes = {
        "Slowest": means.idxmin(),
        "Fastest": means.idxmax(),
        "Fastest on AMD": means.loc[["c6a.2xlarge"]].idxmax(),
    }
    rows = pd.concat(settings.get_group(setting).assign(x=x) for x, setting in extremes.items())
    how = ", by the means of each type, direction and stream count: "
    return rows.assign(panel="one-enclave", formula=rows["x"] + how + rows["formula"])

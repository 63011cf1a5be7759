"""The result files of cwida/DuckDB-SGX2."""

from pathlib import Path

import pandas as pd

from .names import FILES, PLAIN

QUERIES = [f"Q{number}" for number in range(1, 23)]


def _read_one(folder: Path, name: str) -> pd.DataFrame:
    # Despite the suffix, spaces separate the columns.
    file = f"benchmarks/{name}.tsv"
    runs = pd.read_csv(folder / file, sep=r"\s+")
    numbers = runs["name"].str.extract(r"/q0?(\d+)\.benchmark$", expand=False)
    if set("Q" + numbers) != set(QUERIES) or runs.groupby("run").size().ne(len(QUERIES)).any():
        raise ValueError(f"{file} does not have each query once in each run")
    series, setup = FILES[name]
    return pd.DataFrame(
        {"experiment": "tpch", "engine": "duckdb", "scale_factor": 30.0, "query": "Q" + numbers}
        | {"target": series, "kind": "plain" if series == PLAIN else "sgx"}
        | {"configuration": name, "setup": setup}
        | {"metric": "time", "value": runs["timing"].astype(float), "unit": "s"}
        | {"formula": "timing", "file": file, "run": f"{file}:" + runs["run"].astype(str)}
    )


def read(folder: Path) -> pd.DataFrame:
    return pd.concat([_read_one(folder, name) for name in FILES], ignore_index=True)

"""What a point rests on: the runs of a measured one, or the file and formula of a published one."""

import json
import math
from posixpath import basename, dirname
from typing import Any

import pandas as pd

# The column of points that holds `trace`. It is in no CSV, which has `list_runs` in its place.
TRACE = "trace"


def trace(rows: pd.DataFrame, with_values: bool = True) -> str:
    """Give tidy rows as JSON: for each its raw folder, side, pair, value and unit.

    A point that is computed from several values of each run is traced without them.
    """
    rows = rows if with_values else rows.drop_duplicates("run").assign(value=math.nan)
    values = (None if math.isnan(one) else float(f"{one:.6g}") for one in rows["value"])
    columns = rows["run"], rows["side"], map(int, rows["pair"]), values, rows["unit"]
    return json.dumps(list(zip(*columns, strict=True)))


def read_trace(text: Any) -> list[list[Any]]:
    return list(json.loads(text)) if isinstance(text, str) else []


def list_runs(text: Any) -> str:
    """Give the raw folders of a trace as patterns for a shell.

    A `*` stands for the series, whose name is a hash of host names and changes in an export.
    """
    folders = dict.fromkeys(run for run, *_ in read_trace(text))
    return " ".join(f"{dirname(dirname(run))}/*/{basename(run)}" for run in folders)

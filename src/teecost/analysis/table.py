"""The tidy table: a row for each quantity that each run measured."""

from typing import Any

import pandas as pd

from teecost.store.rows import rows_of
from teecost.store.runs import Run
from teecost.study import Study

COLUMNS = [
    *("origin", "campaign", "scale", "experiment", "comparison", "side", "target", "kind", "host"),
    *("hardware", "override", "case", "pair", "order", "metric", "value", "unit", "cpus_busy"),
    *("started", "run", "fact", "guest_size", "emulated", "imported"),
]


def tabulate(study: Study, runs: list[Run]) -> pd.DataFrame:
    rows = []
    numbers: dict[str, dict[str, int]] = {}
    for run in runs:
        ids = numbers.setdefault(run.manifest["series"], {})
        rows += rows_of(study, run, ids.setdefault(run.manifest["pair"]["id"], len(ids) + 1))
    return frame(rows)


def frame(rows: list[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        table = rows.reindex(columns=COLUMNS)
    else:
        extra = dict.fromkeys(key for row in rows for key in row if key not in COLUMNS)
        table = pd.DataFrame(rows, columns=[*COLUMNS, *extra])
    return table.assign(started=pd.to_datetime(table["started"], utc=True))

"""The tidy table: a row for each quantity that each run measured."""

from collections import Counter, defaultdict
from typing import Any

import pandas as pd

from teecost.store.pairs import replicate_of
from teecost.store.rows import rows_of
from teecost.store.runs import Run
from teecost.study import Study

COLUMNS = [
    *("origin", "campaign", "scale", "experiment", "comparison", "side", "target", "kind", "host"),
    *("hardware", "override", "case", "pair", "order", "metric", "value", "unit", "cpus_busy"),
    *("started", "run", "fact", "guest_size", "emulated", "imported", "replicate"),
]


def tabulate(study: Study, runs: list[Run]) -> pd.DataFrame:
    """Number each case's pairs. Those of a replicate follow the highest of the one before."""
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    most: Counter[tuple[str, str, int]] = Counter()

    def place(run: Run) -> tuple[str, str, int]:
        return run.manifest["experiment"], run.manifest["comparison"], replicate_of(run.manifest)

    for run in runs:
        ids = numbers[run.manifest["series"]]
        ids.setdefault(run.manifest["pair"]["id"], len(ids) + 1)
        most[place(run)] = max(most[place(run)], len(ids))
    rows = []
    for run in runs:
        experiment, comparison, replicate = place(run)
        before = sum(most[experiment, comparison, earlier] for earlier in range(replicate))
        own = numbers[run.manifest["series"]][run.manifest["pair"]["id"]]
        rows += rows_of(study, run, before + own)
    return frame(rows)


def frame(rows: list[dict[str, Any]] | pd.DataFrame) -> pd.DataFrame:
    if isinstance(rows, pd.DataFrame):
        table = rows.reindex(columns=COLUMNS)
    else:
        extra = dict.fromkeys(key for row in rows for key in row if key not in COLUMNS)
        table = pd.DataFrame(rows, columns=[*COLUMNS, *extra])
    return table.assign(started=pd.to_datetime(table["started"], utc=True))

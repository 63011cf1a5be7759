"""The tidy table: a row for each quantity that each run measured."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from teecost.config.model import CAMPAIGN_SCALES, Comparison
from teecost.errors import BadRun
from teecost.experiments import EXPERIMENTS
from teecost.measure.plan import identity
from teecost.store import runs as store
from teecost.store.pairs import counting
from teecost.store.rows import parse, rows_of
from teecost.store.runs import Damage, Run
from teecost.study import Study

COLUMNS = [
    *("origin", "campaign", "scale", "experiment", "comparison", "side", "target", "kind", "host"),
    *("hardware", "override", "case", "pair", "order", "metric", "value", "unit", "cpus_busy"),
    *("started", "run", "fact", "guest_size", "emulated", "imported"),
]


@dataclass(frozen=True)
class Holdings:
    """Every run folder that was looked at, in exactly one list."""

    counted: list[Run]
    failed: list[Run]
    # Half a pair, or a case that was measured again after its definition changed.
    unused: list[Run]
    damaged: list[Damage]
    # Those that no experiment here can read, as for a missing plugin.
    unread: list[Run] = field(default_factory=list)


def is_readable(run: Run) -> bool:
    try:
        return run.manifest["experiment"] in EXPERIMENTS and parse(run) is not None
    except BadRun:
        return False


def name_unread(experiments: Iterable[str]) -> list[str]:
    """Give a sentence for each experiment, from that of each run that cannot be read."""
    return [
        f"{count} run{'s' * (count > 1)} of {name} cannot be read, and count in no result: "
        + (
            "its parser refuses their output. Use the version that measured them."
            if name in EXPERIMENTS
            else "no such experiment is known. Name its file under `plugins`, or add its paper."
        )
        for name, count in Counter(experiments).items()
    ]


def holdings(
    study: Study,
    campaign: str | None = None,
    experiment: str | None = None,
    comparisons: Sequence[Comparison] = (),
) -> Holdings:
    defined = {
        (one.name, side): identity(getattr(one, side))
        for one in comparisons
        for side in ("baseline", "target")
    }
    found, damaged = store.scan(study, campaign, experiment)
    failed = [run for run in found if run.manifest["status"] != "ok"]
    good = [(run, is_readable(run)) for run in found if run.manifest["status"] == "ok"]
    counted = counting((run for run, readable in good if readable), defined)
    folders = {run.folder for run in counted}
    unused = [run for run, readable in good if readable and run.folder not in folders]
    return Holdings(counted, failed, unused, damaged, [run for run, can in good if not can])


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


def at_scale(runs: list[Run], scale: str) -> list[Run]:
    """Each experiment's runs at `scale`, or at the largest scale that it has if not at that."""
    present: dict[str, set[str]] = {}
    for run in runs:
        present.setdefault(run.manifest["experiment"], set()).add(run.manifest["scale"])
    best = {
        experiment: next(one for one in (scale, *reversed(CAMPAIGN_SCALES)) if one in scales)
        for experiment, scales in present.items()
    }
    return [run for run in runs if run.manifest["scale"] == best[run.manifest["experiment"]]]

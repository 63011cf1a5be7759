"""`teecost status`: how far a campaign is, by the files here. Touches no host."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from statistics import fmean

from teecost.config.model import Config
from teecost.console import duration
from teecost.measure import journal, notices, precision
from teecost.measure.plan import Series, host_groups, plan
from teecost.store import runs
from teecost.store.pairs import whole_pairs
from teecost.study import Study


@dataclass
class _Row:
    done: int = 0
    failed: int = 0
    left: int = 0
    seconds: float = 0


def _run_seconds(series: Series, pairs: list[list[runs.Run]]) -> float:
    taken = [float(run.manifest["usage"]["wall_seconds"]) for pair in pairs for run in pair]
    return fmean(taken) if taken else series.experiment.rough_seconds(series.case)


def _print_table(rows: dict[tuple[str, str], _Row]) -> None:
    lines = [("experiment", "comparison", "done", "failed", "left", "remaining")] + [
        (*names, str(row.done), str(row.failed), str(row.left), duration(row.seconds))
        for names, row in rows.items()
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, "<<>>>>", widths, strict=True)
        print("  ".join(f"{text:{align}{width}}" for text, align, width in cells))


def status(study: Study, config: Config) -> int:
    found, damaged = runs.scan(study, config.campaign)
    stored, known = whole_pairs(found), notices.read(study, config.campaign)
    failed = Counter(run.manifest["series"] for run in found if run.manifest["status"] != "ok")
    rows: dict[tuple[str, str], _Row] = defaultdict(_Row)
    notes = []
    for planned in plan(config):
        names = planned.experiment.name, planned.comparison.name
        alone = planned.baseline_alone
        series = alone if alone.key in stored and planned.key not in stored else planned
        pairs, row = stored.get(series.key, []), rows[names]
        left = max(0, series.pairs - len(pairs)) * len(series.sides)
        row.done += len(pairs) * len(series.sides)
        row.failed += failed[planned.key] + failed[alone.key]
        row.left += left
        row.seconds += left * _run_seconds(series, pairs)
        what = ", ".join(names)
        if series.alone:
            notes.append(f"{what}: {pairs[-1][0].manifest['pair']['alone']}")
        elif left and (notice := known.get(planned.key)):
            notes.append(f"{what}: {notice.reason}")
        if series.precision and not precision.reached(series, pairs):
            budget = max(0, series.precision.budget - precision.spent(series, found))
            notes.append(
                f"{what}: not yet within ±{series.precision.percent:g} %; "
                f"{duration(budget)} of the budget is left for further pairs"
            )
    for entry in journal.entries(study, config.campaign):
        draft = entry.draft
        notes.append(
            f"Under way, or not yet collected: {draft['experiment']}, {draft['comparison']}, "
            f"pair {draft['pair']['number']} on {draft['target']['name']}"
        )
    notes += [f"Damaged: {damage.folder}: {damage.cause}" for damage in damaged]

    print(f"Runs of campaign '{config.campaign}' at {config.scale} scale")
    _print_table(rows)
    for note in dict.fromkeys(notes):
        print(note)
    # Groups of hosts measure at the same time, so the slowest decides.
    seconds = max(
        sum(row.seconds for (_, name), row in rows.items() if name in {one.name for one in group})
        for group in host_groups(config).values()
    )
    left = sum(row.left for row in rows.values())
    print(f"{left} runs left, about {duration(seconds)}." if left else "No planned run is left.")
    return 0

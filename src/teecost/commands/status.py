"""`teecost status`: how far a campaign is, by the files here. Touches no host."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from teecost.config.model import Config
from teecost.console import duration
from teecost.measure import choice, estimate, journal, notices, precision
from teecost.measure.plan import plan
from teecost.store import archive, runs
from teecost.store.pairs import whole_pairs
from teecost.study import Study


@dataclass
class _Row:
    done: int = 0
    failed: int = 0
    left: int = 0
    seconds: float = 0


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
    if archive.holds(study, config.campaign):
        print(f"Campaign '{config.campaign}' came from an archive. No run of it is planned here.")
        return 0
    config = choice.recall(study, config)
    found, damaged = runs.scan(study, config.campaign)
    stored, known = whole_pairs(found), notices.read(study, config.campaign)
    failed = Counter(run.manifest["series"] for run in found if run.manifest["status"] != "ok")
    rows: dict[tuple[str, str], _Row] = defaultdict(_Row)
    notes, work = [], []
    for planned in plan(config):
        names = planned.experiment.name, planned.comparison.name
        if planned.refusal:
            notes.append(f"{', '.join(names)}: {planned.refusal}")
            continue
        ways = [planned, *planned.fallbacks]
        series = next((one for one in ways if one.key in stored), planned)
        pairs, row = stored.get(series.key, []), rows[names]
        left = max(0, series.pairs - len(pairs)) * len(series.sides)
        row.done += len(pairs) * len(series.sides)
        row.failed += sum(failed[one.key] for one in ways)
        row.left += left
        work.append((series, pairs, left // len(series.sides)))
        row.seconds += sum(estimate.measuring(work[-1]).values())
        what = ", ".join(names)
        if series.alone:
            notes.append(f"{what}: {pairs[-1][0].manifest['pair']['alone']}")
        elif (left or series is not planned) and (notice := known.get(planned.key)):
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
    if left := sum(row.left for row in rows.values()):
        parts = estimate.remaining(study, config, work)
        print(f"{left} runs left, about {duration(sum(parts.values()))}. That is an estimate:")
        print(", ".join(f"{part} {duration(seconds)}" for part, seconds in parts.items()) + ".")
    else:
        print("No planned run is left.")
    return 0

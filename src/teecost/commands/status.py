"""`teecost status`: how far a campaign is, by the files here. Touches no host."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from teecost.config.model import LONG_SCALES, Config
from teecost.errors import duration
from teecost.measure import choice, estimate, journal, notices, precision, rehearsal, rising
from teecost.measure.plan import Series, plan
from teecost.store import archive, runs
from teecost.store.pairs import whole_pairs
from teecost.study import Study


@dataclass
class _Row:
    done: int = 0
    failed: int = 0
    left: int = 0
    seconds: float = 0


def _print_table(*lines: tuple[str, ...]) -> None:
    """The first two columns hold names, and the others amounts."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = zip(line, "<<".ljust(len(line), ">"), widths, strict=True)
        print("  ".join(f"{text:{align}{width}}" for text, align, width in cells))


def _print_figures(config: Config, planned: list[Series], work: dict[str, estimate.Work]) -> None:
    """`work` is by the key of the planned series. A refused one has none."""
    lines, possible = [], [one for one in planned if one.key in work]
    for item, fed in rehearsal.by_figure(config, possible).items():
        left = [work[one.key] for one in fed if work[one.key][2]]
        seconds = sum(estimate.of_group(left).values())
        disk = f"{rehearsal.disk_bytes(fed) / 1e9:,.1f}"
        lines.append((item.paper, rehearsal.name_item(item), f"{seconds / 3600:.1f}", disk))
    if lines:
        print("By figure. A case that feeds several counts in each:")
        _print_table(("paper", "item", "hours left", "GB a host"), *lines)


def _print_bill(config: Config, seconds: float) -> None:
    """Every host is paid for until the campaign ends, also while it waits for another."""
    listed = (host for one in config.comparisons for host in one.hosts)
    hosts = {one.guest.metal if one.guest else one for one in listed}
    if hourly := sum(one.price for one in hosts):
        unpriced = ", ".join(sorted(one.name for one in hosts if not one.price))
        without = f", without {unpriced} (no `price:`)" if unpriced else ""
        print(
            f"At {hourly:,.2f} an hour, that costs about {hourly * seconds / 3600:,.2f}{without}."
        )


def status(study: Study, config: Config) -> int:
    if archive.holds(study, config.campaign):
        print(f"Campaign '{config.campaign}' came from an archive. No run of it is planned here.")
        return 0
    config = choice.recall(study, config)
    found, damaged = runs.scan(study, config.campaign)
    stored, known = whole_pairs(found), notices.read(study, config.campaign)
    failed = Counter(run.manifest["series"] for run in found if run.manifest["status"] != "ok")
    rows: dict[tuple[str, str], _Row] = defaultdict(_Row)
    notes, work, spent = [], dict[str, estimate.Work](), dict[tuple[str, str], float]()
    for planned in (whole_plan := rising.keep_due(plan(config), stored)):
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
        work[planned.key] = series, pairs, left // len(series.sides)
        row.seconds += sum(estimate.measuring(work[planned.key]).values())
        what = ", ".join(names)
        if series.alone and not series.comparison.is_alone:
            notes.append(f"{what}: {pairs[-1][0].manifest['pair']['alone']}")
        elif (left or series is not planned) and (notice := known.get(planned.key)):
            notes.append(f"{what}: {notice.reason}")
        if series.precision and not precision.reached(series, pairs):
            if names not in spent:
                spent[names] = precision.spent(series, found)
            budget = max(0, series.precision.budget - spent[names])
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
    _print_table(
        ("experiment", "comparison", "done", "failed", "left", "remaining"),
        *(
            (*names, str(row.done), str(row.failed), str(row.left), duration(row.seconds))
            for names, row in rows.items()
        ),
    )
    for note in dict.fromkeys(notes):
        print(note)
    if left := sum(row.left for row in rows.values()):
        if config.scale in LONG_SCALES:
            _print_figures(config, whole_plan, work)
        parts = estimate.remaining(config, list(work.values()))
        print(f"{left} runs left, about {duration(sum(parts.values()))}. That is an estimate:")
        print(", ".join(f"{part} {duration(seconds)}" for part, seconds in parts.items()) + ".")
        _print_bill(config, sum(parts.values()))
    else:
        print("No planned run is left.")
    return 0

"""The workflow's last lines: what was found, what was left out and why, and where the report is."""

from teecost.config.model import Config
from teecost.files import read_json
from teecost.measure import choice
from teecost.measure.gaps import by_cause, gaps, unplanned
from teecost.papers.strays import strays
from teecost.store import runs
from teecost.study import Study

# The targets after which the findings are that of this campaign.
REPORTING = {"all", "figures", "deposit", "figures/summary.html"}
MOST_DAMAGED = 5


def summarise(study: Study, config: Config, targets: set[str]) -> tuple[list[str], bool]:
    """Give the lines, and whether a run or a host failed."""
    lines = list(read_json(study.findings) or ()) if targets & REPORTING else []
    if (chosen := choice.recall(study, config)).unavailable:
        lines.append(choice.describe(chosen))
    found = by_cause(gaps(study, config) + unplanned(config))
    damaged = [f"{one.folder}: {one.cause}" for one in runs.scan(study, config.campaign)[1]]
    if more := len(damaged[MOST_DAMAGED:]):
        damaged[MOST_DAMAGED:] = [f"and {more} more"]
    for title, texts in (
        ("Damaged, and left out", damaged),
        ("Not used", strays(study)),
        ("Failed", [gap.text for gap in found if gap.failed]),
        ("Did not run", [gap.text for gap in found if not gap.failed]),
    ):
        lines += [f"{title}:", *(f"  - {text}" for text in texts)] if texts else []
    if not config.experiments:
        lines.append("The config names nothing to measure. List it under `experiments:`.")
    elif not found:
        lines.append(f"Nothing was left out of campaign '{config.campaign}'.")
    failed = any(gap.failed for gap in found)
    if targets == {"measure"}:
        lines.append(f"Raw data: {study.raw}. The target `figures` draws them.")
        return lines, failed
    pages = {"Summary": "summary.html", **({"Report": "report.html"} if config.papers else {})}
    paths = {title: study.figures / name for title, name in pages.items()}
    lines += [f"{title}: {path}" for title, path in paths.items() if path.exists()]
    return lines, failed

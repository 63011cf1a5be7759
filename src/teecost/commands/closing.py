"""The workflow's last lines: what was found, what was left out and why, and where the pages are."""

from teecost.config.model import Config
from teecost.errors import CAUTION, MISSING, Problem, TeecostError, describe, describe_age
from teecost.files import read_json
from teecost.hosts.rented import rental
from teecost.measure import choice, notices
from teecost.measure.plan import plan
from teecost.papers import catalog
from teecost.report import showing
from teecost.store import runs
from teecost.study import Study

# Under each heading. The pages have all of them.
MOST_LINES = 12


def read_problems(study: Study, config: Config) -> list[Problem]:
    """Give the campaign's problems, and those that its notebooks met."""
    folder = study.derived_of(config.campaign)
    names = (name for paper in config.papers for name in catalog.paper(paper).notebooks)
    files = [
        folder / "problems.json",
        *(folder / f"items/notebooks/{n}.problems.json" for n in names),
    ]
    return [Problem(**one) for file in files for one in read_json(file)]


def check_drawn_last(study: Study, config: Config) -> None:
    """Given two targets, such as `measure figures`, Snakemake may draw first and then measure."""
    for name in runs.experiments_of(study, config.campaign):
        inventory = read_json(study.derived_of(config.campaign) / "inventories" / f"{name}.json")
        if len(runs.run_names(study.raw / config.campaign / name)) != (inventory or {}).get(
            "stored"
        ):
            raise TeecostError(
                f"{name} has got new runs since it was drawn. Run the target `figures`. "
                "To measure and then draw in one command, give the target `all` alone."
            )


def _export(study: Study, config: Config) -> list[str]:
    """Write the campaign's archive anew, if it has a pair."""
    from teecost.commands import export  # slow to import

    if not read_json(study.derived_of(config.campaign) / "period.json"):
        return []
    path = study.derived / f"{config.campaign}.tar.gz"
    return [*export.write(study, config, path), f"Archive to share: {path}"]


def conclude(study: Study, config: Config, target: str) -> int:
    """Give the exit status: 1 if a figure failed, or a run or a host that was to be measured."""
    chosen, lines = choice.recall(study, config), []
    noted = notices.read(study, config.campaign)
    problems = met = [noted[series.key] for series in plan(chosen) if series.key in noted]
    if target == "measure":
        last = [f"Raw data: {study.raw}. The target `figures` draws them."]
    else:
        check_drawn_last(study, config)
        showing.show(study)
        lines = read_json(study.derived_of(config.campaign) / "findings.json")
        outcomes = read_json(study.derived_of(config.campaign) / "outcomes.json")
        problems = read_problems(study, config)
        if period := read_json(study.derived_of(config.campaign) / "period.json"):
            lines.append(describe_age(period))
        pages = {"Summary": "summary.html"} | ({"Report": "report.html"} if config.papers else {})
        last = (
            ["", "The papers:", *(f"  - {text}" for text in outcomes), ""] if config.papers else []
        )
        last += [f"{title}: {study.root / 'figures' / name}" for title, name in pages.items()]
    if target == "all" and config.rent:
        last += _export(study, config)
    if left := [own.name for own in rental.list_own(study).values()]:
        last.append(f"STILL RENTED, and billed: {', '.join(left)}. Run: teecost rented --delete")
    lines += [choice.describe(chosen)] if chosen.unavailable else []
    for heading, texts in describe(problems).items():
        if heading == CAUTION:
            lines.append(f"{CAUTION}: {len(texts)}. The summary has them.")
            continue
        more = [f"and {len(texts) - MOST_LINES} more"] * (len(texts) > MOST_LINES)
        lines += [f"{heading}:", *(f"  - {text}" for text in texts[:MOST_LINES] + more)]
    if not config.experiments:
        lines.append(
            "Nothing was measured, since neither the config nor a paper names an experiment."
        )
    elif not any(problem.failed or problem.heading == MISSING for problem in problems):
        lines.append(f"Nothing was left out of campaign '{config.campaign}'.")
    print("\n".join(["", *lines, *last]))
    tried = ["", *(config.experiments if target != "figures" else ())]
    has_failed = any(problem.failed and problem.experiment in tried for problem in problems + met)
    return int(has_failed or bool(left))

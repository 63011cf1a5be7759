"""What the workflow's rules run: python -m teecost.commands.steps CAMPAIGN STEP WORD...

This is no public interface. Each step imports what it needs, since every job pays for every import.
"""

import gc
import json
import os
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from teecost.config import plugins, resolved
from teecost.config.load import load_config
from teecost.config.model import Config
from teecost.errors import Problem, TeecostError, Unavailable, say
from teecost.files import digest, file_digest, read_json, write_json
from teecost.measure import gaps, lifeline
from teecost.papers import catalog
from teecost.study import Study


def build_native(study: Study, config: Config) -> None:
    from teecost.hosts import go, native
    from teecost.measure.plan import needs_kernels

    with suppress(Unavailable):  # measuring gives the reason for what it then leaves out
        native.build(needs_kernels(config))
        if "tpcc" in config.experiments:
            go.build()


def delete_rented(study: Study, config: Config) -> None:
    from teecost.commands import rent

    rent.delete_all(study)


def check_papers(study: Study, config: Config) -> None:
    from teecost.papers.checking import check_paper

    for name in config.papers:
        check_paper(name)


def measure(study: Study, config: Config, group: str) -> None:
    from teecost.measure import campaign, choice, notices
    from teecost.measure.plan import host_groups, plan
    from teecost.store import archive

    comparisons = host_groups(config)[group]
    if config.pairings is not None and not archive.holds(study, config.campaign):
        # Measuring meets the same error, and reports it for each experiment.
        with suppress(TeecostError):
            choice.make(study, config, comparisons, group)
            say(choice.describe(config := choice.recall(study, config)))
    # Its experiments may suit none of the comparisons of this group.
    own = [series for series in plan(config) if series.comparison in comparisons]
    if own and config.rent:
        from teecost.commands import rent

        rent.measure(study, config, config.rent, own, group)
    elif own:
        notices.update(study, own, campaign.measure(study, own, group))


def tabulate_experiment(study: Study, config: Config, experiment: str) -> None:
    from teecost.analysis.campaign import Campaign

    Campaign(study, config).write_part(experiment)


def tabulate_overheads(study: Study, config: Config) -> None:
    """Also hash all that a notebook can read of each experiment, and of the machines."""
    import pandas as pd

    from teecost.analysis.campaign import Campaign
    from teecost.analysis.findings import findings
    from teecost.report.drawing.output import write_csv

    campaign = Campaign(study, config)
    campaign.write_overheads()
    table, tables = campaign.overheads, [*map(campaign.all_rows, campaign.experiments)]
    write_csv(table, study.figures / "overheads.csv")
    tidy = [rows for rows in (*tables, campaign.imported_rows) if len(rows)] or [campaign.rows("")]
    write_csv(pd.concat(tidy), study.derived / "results" / f"{config.campaign}.csv")
    write_json(campaign.folder / "findings.json", list(map(str, findings(campaign))))
    write_json(campaign.folder / "period.json", campaign.period)
    of_runs = dict.fromkeys(("started", "comparison", "experiment", "tools", "data_bytes"))
    hosts = {digest(side | of_runs) for side in campaign.sides}
    hashes = {catalog.HOSTS: digest(sorted(hosts))}
    problems = [one for one in campaign.problems if one.kind not in ("not-measured", "no-case")]
    for name in {*campaign.experiments, *(problem.experiment for problem in problems)}:
        files = [file_digest(path) for path in campaign.paths(name) if name in campaign.experiments]
        noted = [asdict(problem) for problem in problems if problem.experiment == name]
        hashes[name] = digest([files, noted, table[table["experiment"] == name].to_csv()])
    hashes["(all)"] = digest([hashes, list(map(asdict, campaign.problems)), table.to_csv()])
    write_json(campaign.folder / "hashes.json", hashes)


def execute_notebook(study: Study, config: Config, name: str) -> None:
    from teecost.report.execute import execute
    from teecost.report.notebooks import render

    items, folder = catalog.notebooks().get(name, []), study.derived_of(config.campaign) / "items"
    parameters = {"campaign": config.campaign, "scale": config.scale}
    executed = study.figures / "notebooks" / f"{name}.ipynb"
    errors = execute(study.notebook(name), executed, parameters, going_on=bool(items))
    errors = [f"notebooks/{name}.ipynb failed in {error}" for error in errors]
    for item in (item for item in items if not (folder / f"{item.id}.json").exists()):
        from teecost.report.drawing.canvas import write_failure

        errors = errors or [f"notebooks/{name}.ipynb has no cell that publishes {item.id}"]
        write_failure(study, item, errors[0])
    problems = [asdict(Problem("not-drawn", error)) for error in errors]
    write_json(folder / "notebooks" / f"{name}.problems.json", problems)
    render(study, name)


def write_summary(study: Study, config: Config) -> None:
    from teecost.analysis.campaign import Campaign
    from teecost.report import decision

    decision.write(Campaign(study, config))


def write_report(study: Study, config: Config) -> None:
    from teecost.analysis.campaign import Campaign
    from teecost.commands.closing import read_problems
    from teecost.report import page

    page.write_index(study, config)
    page.write_report(Campaign(study, config), read_problems(study, config))


def switch_campaign(study: Study, config: Config) -> None:
    from teecost.report import showing

    showing.clear(study)
    (study.root / "figures" / "campaign.txt").write_text(f"{config.campaign}\n")


def show_file(study: Study, config: Config, name: str) -> None:
    from teecost.commands.closing import check_drawn_last
    from teecost.report import showing

    check_drawn_last(study, config)
    facts = study.derived_of(config.campaign) / "items" / Path(name).with_suffix(".json")
    if error := (read_json(facts) or {}).get("error"):
        raise TeecostError(error)
    # A page links to the files beside it.
    showing.show(study, None if name.endswith(".html") else [study.figures / name])


def conclude(study: Study, config: Config, target: str) -> int:
    from teecost.commands import closing

    return closing.conclude(study, config, target)


def verify_published(study: Study, config: Config) -> None:
    from teecost.published import authors, verify

    folder = Path(config.authors_data or study.derived / "authors-data").expanduser()
    if not config.authors_data:
        authors.download(folder)
    print("\n".join(verify.verify(folder)))


def pack_deposit(study: Study, config: Config, file: str) -> None:
    from teecost.commands import closing, deposit

    closing.check_drawn_last(study, config)
    print(*deposit.write(study, config, Path(file)), f"Deposit: {file}", sep="\n")


def main(campaign: str, step: str, *words: str) -> int:
    os.environ["TEECOST_CAMPAIGN"] = campaign
    gc.set_threshold(100_000)  # by default it goes through all manifests again and again
    study = Study.find()
    try:
        lifeline.follow()
        if step != "resolve_config":
            return globals()[step](study, resolved.read(study, campaign), *words) or 0
        files, settings = json.loads(words[0])
        config = resolved.changed(load_config(files, settings), campaign=campaign)
        resolved.write(study, config, gaps.list_own_cases(config))
        plugins.remember(study)
    except (TeecostError, OSError) as error:
        print(f"teecost: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        say("interrupted. The same command goes on from here.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

"""What the workflow's rules run: python -m teecost.commands.steps STEP. Not a public interface."""

import argparse
import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from teecost import seals
from teecost.config import options, plugins
from teecost.config.load import load_config
from teecost.config.model import Config
from teecost.errors import TeecostError, Unavailable, say
from teecost.files import write_json
from teecost.measure import lifeline
from teecost.papers import catalog
from teecost.study import Study

# Each step imports what it needs, since every job pays for every import.


def build_native(study: Study, config: Config) -> None:
    from teecost.hosts import go, native
    from teecost.measure.plan import needs_kernels

    try:
        print(f"The native programs are in {native.build(needs_kernels(config))}")
        if "tpcc" in config.experiments:
            print(f"go-tpc is in {go.build()}")
    except Unavailable as error:
        print(f"Not built: {error}")  # measuring gives the same reason for what it leaves out


def measure(study: Study, config: Config, group: str) -> None:
    from teecost.measure import campaign, choice, notices
    from teecost.measure.plan import host_groups, plan
    from teecost.store import archive

    if config.pairings is not None and not archive.holds(study, config.campaign):
        # Measuring meets the same error, and reports it for each experiment.
        with suppress(TeecostError):
            choice.make(study, config, host_groups(config)[group], group)
            say(choice.describe(config := choice.recall(study, config)))
    own = [series for series in plan(config) if series.comparison in host_groups(config)[group]]
    if own:  # its experiments may suit none of the comparisons of this group
        notices.update(study, own, campaign.measure(study, own, group))


def check_papers(study: Study, config: Config) -> None:
    from teecost.papers.checking import check_paper

    for name in config.papers:
        check_paper(name)


def tabulate_experiment(study: Study, config: Config, experiment: str) -> None:
    from teecost.analysis import inputs

    inputs.write(inputs.build(study, config, experiment), study.table(config.campaign, experiment))


def list_hosts(study: Study, config: Config) -> None:
    from teecost.analysis import inputs

    path = study.table(config.campaign, catalog.HOSTS).with_suffix(".json")
    write_json(path, inputs.hosts(study, config))


def execute_notebook(study: Study, config: Config, name: str, *inputs: str) -> None:
    from teecost.report.execute import execute
    from teecost.report.notebooks import render

    os.environ[options.INPUTS] = json.dumps(
        [[config.scale, str(study.root / one)] for one in inputs]
    )
    parameters = {"campaign": config.campaign, "scale": config.scale}
    execute(study.notebook(name), study.figures / "notebooks" / f"{name}.ipynb", parameters)
    render(study, name)


def verify_published(study: Study, config: Config) -> None:
    from teecost.published import authors, verify

    folder = Path(config.authors_data or study.derived / "authors-data").expanduser()
    if not config.authors_data:
        authors.download(folder)
    print("\n".join(verify.verify(folder)))


def write_report(study: Study, config: Config) -> None:
    from teecost.report import page

    page.write_index(study, config)
    page.write_report(study, config)


def write_summary(study: Study, config: Config) -> None:
    from teecost.report import decision

    decision.write(study, config)


def pack_deposit(study: Study, config: Config, file: str) -> None:
    from teecost.commands import deposit

    print(*deposit.write(study, config, Path(file)), f"Deposit: {file}", sep="\n")


STEPS: dict[str, Callable[..., None]] = {
    step.__name__: step
    for step in (
        build_native,
        check_papers,
        measure,
        tabulate_experiment,
        list_hosts,
        execute_notebook,
        verify_published,
        write_report,
        write_summary,
        pack_deposit,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("subjects", nargs="*")
    parser.add_argument("--seal", nargs="+", metavar=("JOB STATE", "OUTPUT"))
    arguments = parser.parse_args()
    try:
        lifeline.follow()
        config = load_config(*options.current())
        plugins.remember(Study.find())
        STEPS[arguments.step](Study.find(), config, *arguments.subjects)
        if arguments.seal:
            job, state, *outputs = arguments.seal
            seals.seal(Study.find(), job, state, outputs)
    except (TeecostError, OSError) as error:
        print(f"teecost: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        say("interrupted. The same command goes on from here.")
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())

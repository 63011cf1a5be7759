"""The logic behind the Snakefile, so that the rules hold none."""

import atexit
import gc
import os
import shlex
import sys
import threading
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from teecost import forking, seals
from teecost.commands import closing
from teecost.config import options, plugins
from teecost.config.load import load_config
from teecost.errors import TeecostError
from teecost.experiments import EXPERIMENTS
from teecost.files import (
    code_digest,
    digest,
    file_digest,
    files_below,
    read_json,
    tree_digest,
    write_json,
)
from teecost.hosts.site import Memo
from teecost.measure import lifeline
from teecost.measure.gaps import gaps, refusals, shortfall
from teecost.measure.plan import host_groups, identity, needs_kernels, plan
from teecost.papers import catalog
from teecost.papers.strays import strays
from teecost.store import imports, runs
from teecost.store.pairs import counting
from teecost.study import PACKAGE, PROJECT, Study, activate


def _refuse(error: TeecostError) -> NoReturn:
    # Snakemake would add a traceback to any exception.
    print(f"teecost: {error}", file=sys.stderr, flush=True)
    os._exit(1)


class Invocation:
    """One start of Snakemake. Its methods that take `wildcards` are for a rule's directives."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        activate()
        self.study = Study(Path.cwd())
        os.environ["TEECOST_STUDY"] = str(self.study.root)
        # Not Snakemake's `config`: it merges nested keys, turns `campaign=1.10` into 1.1, and
        # forgets which line a value came from.
        files = list(map(str, workflow.config_settings.configfiles))
        settings = list(workflow.config_settings.config_args)
        try:
            self.config = load_config(files, settings)
        except TeecostError as error:
            _refuse(error)
        options.export(files, settings)
        self._once = Memo()
        self.papers = [catalog.paper(name) for name in self.config.papers]
        self.notebooks = {name: own for one in self.papers for name, own in one.notebooks.items()}
        for file in (self.study.notebook(name) for name in self.notebooks):
            if not file.exists():
                file = self.study.root / file.relative_to(PROJECT)
                _refuse(TeecostError(f"an item's notebook is not there: {file}. Add it."))
        self.groups = host_groups(self.config)
        self.needs_kernels = needs_kernels(self.config)
        self.started = f"{datetime.now():%Y%m%dT%H%M%S.%f}"

    # Every rule runs in the one environment that this file pins, and that Snakemake itself is in.
    environment = str(PROJECT / "environment.yml")

    @property
    def step(self) -> str:
        return f"{shlex.quote(sys.executable)} -m teecost.commands.steps"

    @property
    def drawing_step(self) -> str:
        """The same for a step that needs pandas, and starts no process but a notebook's kernel."""
        return shlex.join([*forking.COMMAND, "teecost.commands.steps"])

    @property
    def measuring(self) -> bool:
        """Whether this invocation measures, so that drawing has to wait for it."""
        settings = self._workflow.dag_settings
        asked = not settings.targets or bool({"all", "measure"} & set(settings.targets))
        return asked and not any(word.partition("=")[0] == "--report" for word in sys.argv)

    @property
    def cores(self) -> int:
        return 1 if self.graphing else int(self._workflow.cores)

    def measuring_threads(self, wildcards: Any) -> int:
        """All of them if this machine is measured, so that no other job runs beside it."""
        hosts = {host for one in self.groups[wildcards.group] for host in one.hosts}
        return self.cores if any(host.ssh is None for host in hosts) else 1

    @staticmethod
    def content(*folders: str | Path) -> str:
        """As a parameter, this stands for all the files in some folders of the project."""
        return digest([tree_digest(PROJECT / folder) for folder in folders])[:16]

    @property
    def graphing(self) -> bool:
        """Whether Snakemake only draws the workflow's graph."""
        options = ("--rulegraph", "--filegraph", "--dag", "--d3dag")
        return any(word.partition("=")[0] in options for word in sys.argv)

    @cached_property
    def code(self) -> str:
        """Changes with teecost's code and with the plugins, but not with a comment."""
        # Parsing all of it takes a second, so the result is kept while no byte changes.
        file = self.study.derived / "code.json"
        exact = digest([file_digest(one) for one in files_below(PACKAGE) if one.suffix == ".py"])
        if not isinstance(known := read_json(file), dict) or exact not in known:
            write_json(file, known := {exact: code_digest(PACKAGE)})
        return digest([known[exact], sorted(plugins.LOADED.values())])[:16]

    @staticmethod
    def files_of(paper: catalog.Paper) -> list[Path]:
        return [file for folder in (paper.folder, paper.published) for file in files_below(folder)]

    def _papers_of(self, notebook: str) -> list[catalog.Paper]:
        """The claims and the overview are of all papers."""
        return [one for one in self.papers if notebook in one.notebooks] or self.papers

    def sources_of(self, notebook: str) -> list[Path]:
        own = (file for paper in self._papers_of(notebook) for file in self.files_of(paper))
        return [self.study.notebook(notebook), *own]

    def read_by(self, notebook: str) -> list[str]:
        if notebook in self.notebooks:
            return self._papers_of(notebook)[0].read_by(notebook)
        if notebook == "causes":
            return list(EXPERIMENTS)
        return list(dict.fromkeys(name for paper in self.papers for name in paper.experiments))

    def tables(self, names: list[str]) -> list[str]:
        """Give the tables that a notebook with these `reads` takes as its inputs."""
        campaign = self.config.campaign
        stored = {folder.name for folder in runs.experiment_folders(self.study, campaign, None)}
        stored |= self.config.experiments.keys() if self.graphing else set()
        paths = [self.study.table(campaign, name) for name in names if name in stored]
        if catalog.HOSTS in names:
            paths.append(self.study.table(campaign, catalog.HOSTS).with_suffix(".json"))
        return [str(path.relative_to(self.study.root)) for path in paths]

    def _state(self, key: str, describe: Callable[[], object]) -> str:
        """Reading the store once is enough, and once more when measuring has ended."""
        config = self.config
        marker = self.study.derived / "measured" / config.campaign / "finished"
        stage = marker.stat().st_mtime_ns if marker.exists() else 0
        state = self._once((key, stage), lambda: digest([describe(), self.code])[:16])
        return f"{config.campaign} {config.scale} {state}"

    def _targets(self) -> list[object]:
        return [identity(s) for one in self.config.comparisons for s in (one.baseline, one.target)]

    def _lacking(self, name: str) -> str:
        study, config = self.study, self.config
        if name not in EXPERIMENTS:
            return ""
        return self._state(
            f"lacking {name}",
            lambda: [shortfall(study, config, name), refusals(study, config, [name])],
        )

    def tabulated_from(self, wildcards: Any) -> str:
        """Changes when an experiment's table would."""
        name = wildcards.experiment

        def describe() -> object:
            stored = runs.fingerprint(self.study, self.config.campaign, name)
            return [stored, self._lacking(name), self._targets(), self.config.grids.get(name)]

        return self._state(f"table {name}", describe)

    def machines(self, wildcards: Any) -> str:
        """Changes with what the runs say of their machines, and not with every new run."""

        def describe() -> object:
            found = runs.scan(self.study, self.config.campaign)[0]
            facts = ("target", "side", "override", "host", "guest")
            counted = (run.manifest for run in counting(found))
            return sorted({digest([one.get(fact) for fact in facts]) for one in counted})

        return self._state("machines", describe)

    def drawn_from(self, notebook: str) -> Callable[[Any], str]:
        """Give what changes when a notebook would draw something else from the same inputs."""
        names = [paper.name for paper in self._papers_of(notebook)]
        read = self.read_by(notebook)
        return lambda wildcards: self._state(notebook, lambda: [names, *map(self._lacking, read)])

    def reported_from(self, wildcards: Any) -> str:
        """Changes with all that only the report shows, such as failed runs and imports."""
        study, config = self.study, self.config

        def describe() -> object:
            stored = [one.fingerprint(study, config.campaign) for one in (runs, imports)]
            return [
                stored,
                [gap.text for gap in gaps(study, config)],
                self._targets(),
                strays(study),
                [config.papers, [series.key for series in plan(config)]],
                self.content("workflow/report"),
            ]

        return self._state("report", describe)

    def trigger(self, job: str, state: Callable[[Any], str] | None = None) -> Callable[[Any], str]:
        """Give the input that makes a job run unless it is current. Without `state` it never is.

        `job` names it, and may hold wildcards.
        """

        def set_once(wildcards: Any) -> str:
            name, now = job.format(**wildcards), state(wildcards) if state else self.started
            return self._once(
                ("trigger", name, now), lambda: seals.trigger(self.study, name, now, self.started)
            )

        return set_once

    def sealing(self, job: str, state: Callable[[Any], str]) -> Callable[[Any], str]:
        """Give the start of the command of a job that has a `trigger`. Its outputs follow it."""

        def command(wildcards: Any) -> str:
            words = [job.format(**wildcards), state(wildcards)]
            return f"{self.drawing_step} --seal {shlex.join(words)}"

        return command

    def begin(self) -> None:
        try:
            lifeline.hold(self.study)
        except TeecostError as error:
            _refuse(error)
        forking.offer()

    def conclude(self) -> None:
        """Has the last word: Snakemake prints more after its own handlers."""
        # Python would wait a second for the scheduler's last timer, and then search for garbage.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
        gc.freeze()
        if set(self._workflow.dag_settings.targets) != {"verify_published"}:
            atexit.register(self._conclude)

    def _conclude(self) -> None:
        targets = set(self._workflow.dag_settings.targets) or {"all"}
        lines, failed = closing.summarise(self.study, self.config, targets)
        print("\n".join(["", *lines]), file=sys.stderr, flush=True)
        if self.measuring and failed:
            sys.stdout.flush()
            os._exit(1)

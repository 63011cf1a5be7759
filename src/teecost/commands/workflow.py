"""What the Snakefile needs to know: the config, and hashes of all that is no input file."""

import atexit
import json
import os
import sys
import time
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import yaml
from snakemake.utils import update_config

from teecost.config import plugins, resolved
from teecost.config.load import load_config
from teecost.errors import ConfigError, TeecostError
from teecost.experiments.registry import EXPERIMENTS
from teecost.files import code_digest, digest, file_digest, files_below, read_json
from teecost.measure import lifeline, notices
from teecost.measure.plan import host_groups, plan
from teecost.papers import catalog, notebook_views
from teecost.papers.strays import strays
from teecost.store import imports, runs
from teecost.study import PACKAGE, PROJECT, Study, activate


def _added(merged: Any, of_files: Any) -> Any:
    """Give what --config has added to the values of the config files."""
    if not (isinstance(merged, dict) and isinstance(of_files, dict)):
        return merged
    changed = (key for key in merged if key not in of_files or merged[key] != of_files[key])
    return {key: _added(merged[key], of_files.get(key)) for key in changed}


def _settings(config: dict[str, Any], files: list[str]) -> list[str]:
    """Give the words after --config. teecost reads the files itself, to keep values as typed."""
    of_files: dict[str, Any] = {}
    for file in files:
        update_config(of_files, yaml.safe_load(Path(file).read_bytes()))
    added = _added(config, of_files)
    if isinstance(added.get("campaign"), float):
        raise ConfigError(
            "Snakemake reads this campaign's name as a number. Put it in a --configfile."
        )
    return [
        f"{key}={resolved.as_text('' if value is None else value)}" for key, value in added.items()
    ]


def _stop(error: TeecostError) -> NoReturn:
    print(f"teecost: {error}", file=sys.stderr, flush=True)
    os._exit(1)  # Snakemake would add a traceback to any exception


class Workflow:
    """Its methods that take `wildcards` are for the directives of rules."""

    def __init__(self, config: dict[str, Any], files: list[str]) -> None:
        activate()
        self.study = Study(Path.cwd())
        os.environ["TEECOST_STUDY"] = str(self.study.root)
        try:
            lifeline.hold(self.study)
            if self.study.raw.is_symlink() and not self.study.raw.exists():
                raise TeecostError(f"{self.study.raw} is a link to nothing. Mend or remove it.")
            for folder in (self.study.root / name for name in (".", "data", "figures", "logs")):
                if folder.exists() and not os.access(folder, os.W_OK):
                    raise TeecostError(f"{folder} cannot be written. Work in a copy of the study.")
            given = list(map(str, files)), _settings(config, files)
            self.config, self.given = load_config(*given), json.dumps(given)
            self.papers = [catalog.paper(name) for name in self.config.papers]
            self.notebooks = {n: items for one in self.papers for n, items in one.notebooks.items()}
            for name in (name for name in self.notebooks if not self.study.notebook(name).exists()):
                raise TeecostError(
                    f"an item's notebook is not there: notebooks/{name}.ipynb. Add it."
                )
        except TeecostError as error:
            _stop(error)
        self.groups, self.is_measuring = host_groups(self.config), False
        atexit.register(self._print_conclusions, time.time())

    def begin_measuring(self) -> None:
        """Note that a target measures. Say what that rents, also in a dry run."""
        if self.config.rent and not self.is_measuring:
            from teecost.commands import rent

            try:
                print(rent.describe(self.config, self.config.rent), file=sys.stderr, flush=True)
            except TeecostError as error:
                _stop(error)
        self.is_measuring = True

    def _print_conclusions(self, started: float) -> None:
        """The findings are the terminal's last lines, after Snakemake's own."""
        for log in self.study.root.glob("logs/conclude/*.log"):
            if log.stat().st_mtime > started:
                print(log.read_text(), end="", file=sys.stderr)

    @cached_property
    def code(self) -> str:
        """Changes with teecost's code and templates, and with the plugins."""
        templates = list(map(file_digest, files_below(PROJECT / "workflow" / "report")))
        return digest([code_digest(PACKAGE), templates, sorted(plugins.LOADED.values())])[:16]

    @cached_property
    def config_hash(self) -> str:
        """The plan stands for the content of the files that the config names."""
        keys = [series.key for series in plan(self.config)]
        return digest([resolved.as_json(self.study, self.config), keys, self.code])[:16]

    def is_local(self, group: str) -> bool:
        return any(host.ssh is None for one in self.groups[group] for host in one.hosts)

    def experiments(self, wildcards: Any) -> list[str]:
        return runs.experiments_of(self.study, wildcards.campaign)

    def _noted(self, campaign: str) -> list[Any]:
        noted = list(map(asdict, notices.read(self.study, campaign).values()))
        return [noted, read_json(self.study.raw / campaign / ".mechanisms")]

    def runs_hash(self, wildcards: Any) -> str:
        stored = runs.fingerprint(self.study, wildcards.campaign, wildcards.experiment)
        return digest([stored, self._noted(wildcards.campaign), self.config_hash])[:16]

    def campaign_hash(self, wildcards: Any) -> str:
        """Changes with all that the table of overheads takes from no inventory.

        It also changes with each measuring. Snakemake would not come back to the rules that wait
        for this checkpoint if it found, after the first one, that this one need not run.
        """
        name, unused = wildcards.campaign, list(map(asdict, strays(self.study)))
        measured = read_json(self.study.derived_of(name) / "measuring.finished")
        return digest(
            [
                imports.fingerprint(self.study, name),
                self._noted(name),
                unused,
                measured,
                self.config_hash,
            ]
        )

    def sources_of(self, notebook: str) -> list[Path]:
        """Give a notebook and its paper's files. The claims and the overview are of all papers."""
        papers = [paper for paper in self.papers if notebook in paper.notebooks] or self.papers
        folders = (folder for paper in papers for folder in (paper.folder, paper.published))
        return [self.study.notebook(notebook), *(f for one in folders for f in files_below(one))]

    def read_by(self, notebook: str) -> list[str]:
        if notebook in self.notebooks:
            return catalog.paper(notebook.partition("/")[0]).read_by(notebook)
        of_papers = (name for paper in self.papers for name in paper.experiments)
        return list(EXPERIMENTS if notebook == "causes" else dict.fromkeys(of_papers))

    def results_hash(self, wildcards: Any) -> str:
        """Changes with anything that a page can show."""
        hashes = read_json(self.study.derived_of(wildcards.campaign) / "hashes.json")
        return digest([hashes, self.config_hash])[:16]

    def notebook_hash(self, notebook: str, campaign: str) -> str:
        """Changes with what a notebook reads, so new runs of another experiment leave it alone."""
        hashes = read_json(self.study.derived_of(campaign) / "hashes.json") or {}
        data = [hashes.get(name) for name in self.read_by(notebook)]
        sources = list(map(file_digest, self.sources_of(notebook)))
        # The claims use the views of all papers, and a table may use those of other figures.
        paper = notebook.partition("/")[0] + "/" if notebook in self.notebooks else ""
        others = (self.study.notebook(name) for name in self.notebooks if name.startswith(paper))
        sources += map(notebook_views.read_code, others)
        hint = resolved.measuring_command(self.study, self.config, "")
        return digest([data, sources, hint, self.config.scale, self.config.papers, self.code])[:16]

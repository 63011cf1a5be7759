"""One archive for a repository of artifacts: the study, its teecost, and their checksums."""

import json
import os
import shlex
import tempfile
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from posixpath import splitext
from typing import Any

import nbformat
import yaml
from nbconvert.preprocessors import ClearOutputPreprocessor

from teecost.commands import export
from teecost.config import resolved
from teecost.config.clouds import PRIVATE
from teecost.config.model import Config
from teecost.errors import TeecostError
from teecost.experiments.registry import FROM_CONFIG
from teecost.files import code_digest, digest, files_below
from teecost.measure.project import project_state
from teecost.papers import catalog
from teecost.store import runs, tarball
from teecost.store.anonymise import know_names
from teecost.store.pairs import whole_pairs
from teecost.store.scrub import Scrubber
from teecost.study import INSTALLED, PACKAGE, PROJECT, Study

# By name, and not by git, which a deposit lacks. The files that the config names are added.
STUDY = (
    *(".gitignore", "CITATION.cff", "LICENSE", "README.md", "Snakefile"),
    *("config/config.yaml", "data/published", "notebooks", "papers", "profiles", "workflow"),
)
SOURCES = (
    *STUDY,
    *(".ci", ".clang-format", ".gitattributes", ".github", "environment.yml", "pyproject.toml"),
    *("CHANGELOG.md", "CONTRIBUTING.md"),
    *("benchmarks", "docs", "envs", "examples", "native", "scripts", "tests", "figures/README.md"),
    *(f"config/{name}.yaml" for name in ("gramine", "nitro", "sev", "sev-guests", "sgx")),
    *(f"config/rent-{name}.yaml" for name in ("nitro", "sev-snp", "sgx")),
)
REDRAW = """#!/bin/sh
# Draws the figures again from the deposited runs. teecost.json names the teecost that made them.
set -e
cd "$(dirname "$0")/{study}"
{commands}
"""
README = """# Campaign "{campaign}"

This is a study of what trusted execution costs, measured with teecost {version}.
{runs} `figures/` has the figures and tables that were drawn from it.

## Drawing it again

{setup} `./redraw`. It needs Linux and no TEE, and measures nothing.
Then open `report.html` in `{study}figures/`, or `summary.html` if the study draws no paper.

`sha256sum -c SHA256SUMS` checks every file. The config and the notebooks are in
`{study}config/` and `{study}notebooks/`. The rest is teecost itself: see [TEECOST.md](TEECOST.md).
"""


def _named(root: Path, paths: Iterable[str | Path], prefix: str = "") -> dict[str, Path]:
    files = (file for path in paths for file in files_below((root / path).resolve()))
    top = root.resolve()
    return {f"{prefix}{file.relative_to(top)}": file for file in files if file.is_relative_to(top)}


def _without_workloads(values: dict[str, Any]) -> dict[str, Any]:
    """Empty the settings that hold the user's commands, parameters and connections."""
    if not isinstance(listed := values.get("experiments"), dict):
        return values
    return values | {"experiments": listed | {name: {} for name in FROM_CONFIG if name in listed}}


def _without_account(values: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(given := values.get("rent"), dict):
        return values
    return values | {"rent": {key: value for key, value in given.items() if key not in PRIVATE}}


def _public(study: Study, config: Config, prefix: str) -> tuple[Config, dict[str, bytes]]:
    """Give the config without the user's account and workloads, and each file that changes."""
    documents = [replace(own, values=_without_account(own.values)) for own in config.documents]
    if not config.export_commands:
        documents = [replace(own, values=_without_workloads(own.values)) for own in documents]
    files = {
        name: yaml.safe_dump(public.values, sort_keys=False, allow_unicode=True).encode()
        for public, own in zip(documents, config.documents, strict=True)
        if own.path and public.values != own.values
        for name in _named(study.root, [own.path], prefix)
    }
    return replace(config, documents=tuple(documents)), files


def _redraw(study: Study, config: Config, archive: str | None) -> bytes:
    """The study is the deposit's own folder if it was a checkout, and else its folder study/."""
    apart, (files, settings) = study.root != PROJECT, resolved.options(study, config)
    inside = [file for file in files if not file.startswith("../")]
    words = ["--configfile", *inside] if inside else []
    words += ["--config", *settings] if settings else []
    commands = [["teecost", "import", "../" * apart + archive]] if archive else []
    commands.append(["snakemake", "--cores", "4", "figures", *words])
    run = [] if INSTALLED else ["../" * apart + "scripts/run"]
    lines = "\n".join(shlex.join([*run, *command]) for command in commands)
    return REDRAW.format(study="study" if apart else ".", commands=lines).encode()


def _without_outputs(data: bytes) -> bytes:
    """A notebook's outputs and its record of having run name hosts and folders."""
    notebook = nbformat.reads(data.decode(), nbformat.NO_CONVERT)
    clearing = ClearOutputPreprocessor().preprocess(deepcopy(notebook), {})[0]
    for part in (clearing, *clearing.cells):
        for key in ("papermill", "widgets", "execution"):
            part.metadata.pop(key, None)
    return data if clearing == notebook else f"{nbformat.writes(clearing)}\n".encode()


def _anonymised(name: str, data: bytes, names: Scrubber) -> bytes:
    """Replace the names in a config, a script or a page. Any other file has to be free of them."""
    data = _without_outputs(data) if name.endswith(".ipynb") else data
    text = data.decode(errors="surrogateescape")
    if names.left_in(text) and (name == "redraw" or name.endswith((".yaml", ".yml", ".md"))):
        text = names.clean(text)
    if left := sorted(names.left_in(text)):
        raise TeecostError(
            f"nothing was deposited: {name} has {left[0]!r}, which is a host, user or folder. "
            "Take it out, or list it under `export: {keep: [...]}` if it may be public."
        )
    return text.encode(errors="surrogateescape")


def _figures(study: Study, config: Config, names: Scrubber) -> tuple[dict[str, bytes], list[str]]:
    """Give the figures, and the names of those that are left out because they name a host."""
    # Those of other papers were not drawn now, and may be out of date.
    others, files = set(catalog.papers(study)) - set(config.papers), {}
    for file in files_below(folder := study.root / "figures/campaigns" / config.campaign):
        name = f"figures/{file.relative_to(folder)}"
        # The report and the executed notebooks quote errors, which name hosts and folders.
        if file.suffix not in (".html", ".ipynb", ".parquet") and name.split("/")[1] not in others:
            files[name] = file.read_bytes()
    # A picture shows what its CSV holds.
    texts = (name for name in files if not name.endswith((".png", ".pdf")))
    naming = {splitext(n)[0] for n in texts if names.left_in(files[n].decode(errors="replace"))}
    return {n: data for n, data in files.items() if splitext(n)[0] not in naming}, sorted(naming)


def write(study: Study, config: Config, path: Path) -> list[str]:
    """Write the archive, and give what its user should know."""
    stored, prefix = runs.scan(study, config.campaign)[0], "study/" * (study.root != PROJECT)
    names = know_names(study, stored, config, labels=False)
    sources = _named(PROJECT, SOURCES)
    code = (file for file in files_below(PACKAGE) if not file.is_relative_to(PACKAGE / "project"))
    sources |= {f"src/teecost/{file.relative_to(PACKAGE)}": file for file in code}
    # The study's own notebooks drew the figures.
    private = () if config.export_commands else config.workload_files
    named = [file for file in config.files if file not in private]
    own = _named(study.root, ["notebooks"]) | _named(study.root, [*STUDY, *named], prefix)
    files = {name: file.read_bytes() for name, file in (sources | own).items()}
    public, emptied = _public(study, config, prefix)
    files |= emptied
    for name in (name for name in files if name in own or name.endswith(".ipynb")):
        files[name] = _anonymised(name, files[name], names)
    figures, naming = _figures(study, config, names)
    archive = f"data/{config.campaign}.tar.gz" if whole_pairs(stored) else None
    notes = [f"Campaign '{config.campaign}' has no whole pair, so the deposit has no runs."]
    if archive:
        with tempfile.TemporaryDirectory() as folder:
            notes = export.write(study, config, packed := Path(folder, "campaign"))
            files[archive] = packed.read_bytes()
    notes += [f"Left out: {name}, which names a host. `redraw` draws it again." for name in naming]
    roots = study.root.resolve(), PROJECT
    for file in (one for one in named if not any(map(one.resolve().is_relative_to, roots))):
        notes.append(f"Left out: {file} is outside the study. Move it there, and name that path.")
    emptied_any = any(_without_workloads(own.values) != own.values for own in config.documents)
    if private or (emptied_any and not config.export_commands):
        notes.append(
            "Left out: the files and settings of your own workloads, which may hold your data. "
            "`export: {commands: true}` keeps them."
        )
    maker = project_state() | {"code_sha256": code_digest(PACKAGE)}
    about = README.format(
        campaign=config.campaign,
        version=maker["version"],
        runs=f"`{archive}` has its runs, without the names of hosts."
        if archive
        else "It has no runs.",
        setup="Install teecost by `pip install .`, and then run" if INSTALLED else "Run",
        study=prefix,
    )
    files |= figures | {
        "README.md": about.encode(),
        "TEECOST.md": files["README.md"],
        "teecost.json": json.dumps(maker, indent=1).encode(),
        "redraw": _anonymised("redraw", _redraw(study, public, archive), names),
    }
    files = dict(sorted(files.items()))
    files["SHA256SUMS"] = "".join(f"{digest(d)}  {name}\n" for name, d in files.items()).encode()
    top = f"teecost-{maker['version']}"
    runnable = (name for name, file in (sources | own).items() if os.access(file, os.X_OK))
    tarball.write(
        path,
        {f"{top}/{name}": data for name, data in files.items()},
        executable={f"{top}/{name}" for name in ("redraw", *runnable)},
    )
    return notes

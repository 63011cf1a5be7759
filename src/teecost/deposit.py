"""One archive for a repository of artifacts: the study, its teecost, and their checksums."""

import json
import os
import shlex
import tempfile
from collections.abc import Iterable
from pathlib import Path

from teecost import catalog, exporting
from teecost.config import options
from teecost.config.model import Config
from teecost.experiments import EXPERIMENTS
from teecost.files import code_digest, digest, files_below
from teecost.measure.project import project_state
from teecost.store import runs, tarball
from teecost.store.pairs import whole_pairs
from teecost.study import INSTALLED, PACKAGE, PROJECT, Study

# By name, and not by git, which a deposit lacks. The files that the config names are added.
STUDY = (
    *(".gitignore", "CITATION.cff", "LICENSE", "README.md", "Snakefile"),
    *("config/config.yaml", "data/published", "notebooks", "papers", "profiles", "workflow"),
)
SOURCES = (
    *STUDY,
    *(".ci", ".clang-format", ".gitattributes", ".github", "environment.yml", "pyproject.toml"),
    "CONTRIBUTING.md",
    *("benchmarks", "docs", "envs", "examples", "native", "scripts", "tests", "figures/README.md"),
    *(f"config/{name}.yaml" for name in ("gramine", "nitro", "sev", "sev-guests", "sgx")),
)
REDRAW = """#!/bin/sh
# Draws the figures again from the deposited runs. teecost.json names the teecost that made them.
set -e
cd "$(dirname "$0")/{study}"
{commands}
"""


def _named(root: Path, paths: Iterable[str | Path], prefix: str = "") -> dict[str, Path]:
    files = (file for path in paths for file in files_below((root / path).resolve()))
    top = root.resolve()
    return {f"{prefix}{file.relative_to(top)}": file for file in files if file.is_relative_to(top)}


def _redraw(study: Study, archive: str | None) -> bytes:
    """The study is the deposit's own folder if it was a checkout, and else its folder study/."""
    apart, (files, settings) = study.root != PROJECT, options.current()
    words = ["--configfile", *(os.path.relpath(one, study.root) for one in files)] if files else []
    words += ["--config", *settings] if settings else []
    commands = [["teecost", "import", "../" * apart + archive]] if archive else []
    commands.append(["snakemake", "--cores", "4", "figures", *words])
    run = [] if INSTALLED else ["../" * apart + "scripts/run"]
    lines = "\n".join(shlex.join([*run, *command]) for command in commands)
    return REDRAW.format(study="study" if apart else ".", commands=lines).encode()


def write(study: Study, config: Config, path: Path) -> list[str]:
    """Write the archive, and give what its user should know."""
    sources = _named(PROJECT, SOURCES)
    # The study's own notebooks drew the figures.
    sources |= _named(study.root, ["notebooks"])
    code = (file for file in files_below(PACKAGE) if not file.is_relative_to(PACKAGE / "project"))
    sources |= {f"src/teecost/{file.relative_to(PACKAGE)}": file for file in code}
    prefix = "" if study.root == PROJECT else "study/"
    used = _named(study.root, config.files, prefix)
    sources |= _named(study.root, STUDY, prefix) | used
    files = {name: file.read_bytes() for name, file in sources.items()}
    # Those of other papers were not drawn now, and may be another campaign's.
    others = {*catalog.papers(study), "by-hand"} - set(config.papers)
    for file in files_below(study.figures):
        name = f"figures/{file.relative_to(study.figures)}"
        # The report and the executed notebooks quote errors, which name hosts and folders.
        if file.suffix not in (".html", ".ipynb") and name.split("/")[1] not in others:
            files[name] = file.read_bytes()
    archive, notes = (
        None,
        [f"Campaign '{config.campaign}' has no whole pair, so the deposit has no runs."],
    )
    if whole_pairs(runs.scan(study, config.campaign)[0]):
        with tempfile.TemporaryDirectory() as folder:
            own = {
                n: d for n, d in files.items() if n in used or n.startswith(("config/", "figures/"))
            }
            notes = exporting.write(study, config, packed := Path(folder, "campaign"), own)
            files[archive := f"data/{config.campaign}.tar.gz"] = packed.read_bytes()
    roots = study.root.resolve(), PROJECT
    for file in (one for one in config.files if not any(map(one.resolve().is_relative_to, roots))):
        notes.append(f"Left out: {file} is outside the study. Move it there, and name that path.")
    if texts := [name for name in config.settings if EXPERIMENTS[name].is_own]:
        notes.append(f"The config and the files of {' and '.join(texts)} are in it as they are.")
    maker = project_state() | {"code_sha256": code_digest(PACKAGE)}
    files |= {
        "teecost.json": json.dumps(maker, indent=1).encode(),
        "redraw": _redraw(study, archive),
    }
    files = dict(sorted(files.items()))
    files["SHA256SUMS"] = "".join(f"{digest(d)}  {name}\n" for name, d in files.items()).encode()
    top, runnable = (
        f"teecost-{maker['version']}",
        (n for n, f in sources.items() if os.access(f, os.X_OK)),
    )
    tarball.write(
        path,
        {f"{top}/{name}": data for name, data in files.items()},
        executable={f"{top}/{name}" for name in ("redraw", *runnable)},
    )
    return notes

"""`teecost init`: lays out a study."""

import os
import shlex
from pathlib import Path

from teecost.errors import TeecostError
from teecost.files import atomic_write, files_below
from teecost.papers import catalog
from teecost.study import INSTALLED, PROJECT, RUN, has_workflow

SNAKEFILE = """\
# teecost's workflow, on this folder's config, notebooks and data. Add rules of your own below.
from teecost.study import PROJECT

include: PROJECT / "Snakefile"


use rule all as default with:
    default_target: True
"""
README = """\
# A teecost study

```sh
snakemake --cores 4 all   # measure, then write figures/report.html
teecost doctor            # check each target
jupyter lab notebooks     # needs: pip install jupyterlab
```

| Where | What |
|---|---|
| `config/` | What to measure: `config.yaml`, and examples for `--configfile` |
| `notebooks/` | Yours to edit. The workflow runs these; for a deleted one, teecost's own |
| `papers/` | Your own papers: `teecost init . --paper NAME` lays one out |
| `data/raw/` | The measurements. Back them up: git ignores them, and nothing can rebuild them |
| `figures/` | The report, the figures and the tables |

After upgrading teecost, delete the notebooks that you have not edited and run `teecost init .`.

The manual, whose commands work here without `scripts/run`, is in

    {docs}
"""
PAPER_CONFIG = """\
campaign: default  # the same name resumes; a new name measures afresh
papers: [{name}]  # measure and draw only this; without the line, teecost's own papers too

hosts:
  local: {{}}  # no `ssh:`, so this machine

targets:
  plain: {{host: local, kind: plain}}
  twin: {{host: local, kind: plain}}  # it shows only noise; give it your TEE's host and kind

comparisons:
  - {{target: twin, baseline: plain}}
"""
IGNORED = """\
/.snakemake/
/data/raw/
/data/derived/
/figures/
/logs/
/report.html
.ipynb_checkpoints/
"""


def _paper_files(name: str) -> dict[str, str]:
    """Give those of examples/paper, at their places and under this name."""
    files = {"config/config.yaml": PAPER_CONFIG.format(name=name)}
    for file in files_below(PROJECT / "examples/paper"):
        part = "notebooks" if file.suffix == ".ipynb" else "papers"
        own = f"{name}-copying"[-32:].lstrip("0123456789-") if part == "papers" else name
        folder = f"data/published/{name}/raw" if file.parent.name == "raw" else f"{part}/{name}"
        files[f"{folder}/{file.name}"] = file.read_text("utf-8").replace("NAME", own)
    return files


def _files(paper: str | None) -> dict[str, str]:
    """With a paper of its own, a study gets no copies of the other papers' notebooks."""
    notebooks = PROJECT.glob("notebooks/*.ipynb" if paper else "notebooks/**/*.ipynb")
    sources = {
        str(file.relative_to(PROJECT)): file
        for file in sorted([*PROJECT.glob("config/**/*"), *notebooks])
        if file.is_file() and file.parent.name not in (".ipynb_checkpoints", "__pycache__")
    }
    # Snakemake looks there by itself.
    sources["profiles/default/config.yaml"] = PROJECT / "workflow/profiles/default/config.yaml"
    own = {"Snakefile": SNAKEFILE, "README.md": README.format(docs=PROJECT / "docs")}
    own |= {".gitignore": IGNORED}
    own |= {n: file.read_text("utf-8").replace("scripts/run ", "") for n, file in sources.items()}
    return own | (_paper_files(paper) if paper else {})


def _create(file: Path, text: str) -> bool:
    """Whether the file is new. It is whole or absent, since no later call would mend it."""
    if os.path.lexists(file):
        return False
    file.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(file) as partial:
        partial.write_text(text, encoding="utf-8", errors="surrogateescape")
    return True


def _lay_out(root: Path, paper: str | None) -> list[bool]:
    if root.resolve().is_relative_to(PROJECT) if INSTALLED else root.resolve() == PROJECT:
        raise TeecostError(f"{root} holds teecost itself. Name another folder.")
    files = _files(paper)
    for name in files:
        for folder in (root / name).parents:
            if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
                raise TeecostError(f"{folder} is not a folder. Move it, or name another folder.")
    # The workflow would take either for its own.
    for name in ("Snakefile", "workflow/Snakefile", "config/config.yaml"):
        if (root / name).exists() and not has_workflow(root):
            raise TeecostError(
                f"{root / name} is there already, and {root} is no study of teecost. "
                "Move that file, or name another folder."
            )
    return [_create(root / name, text) for name, text in files.items()]


def init(folder: str, paper: str | None = None) -> int:
    if not folder:
        raise TeecostError("the folder's name is empty. For the current folder: teecost init .")
    if paper is not None and (
        not catalog.NAME.fullmatch(paper) or (PROJECT / "papers" / paper).exists()
    ):
        raise TeecostError(
            f"'{paper}' cannot name a new paper. Use small letters, digits and dashes, and a name "
            "that none of teecost's own papers has."
        )
    try:
        new = _lay_out(Path(folder), paper)
    except OSError as error:
        raise TeecostError(
            f"cannot write {error.filename or folder}: {error.strerror}. "
            "Mend that and run this again, or name another folder."
        ) from None
    print(f"Files written: {sum(new)}. Already there, and kept: {new.count(False)}. Next:")
    print(f"  cd {shlex.quote(str(Path(folder).resolve()))}")
    print(f"  {RUN and shlex.quote(str(PROJECT)) + '/' + RUN}snakemake --cores 4 all")
    return 0

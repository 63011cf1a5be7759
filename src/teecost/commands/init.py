"""`teecost init`: lays out a study."""

import shlex
from pathlib import Path

from teecost.errors import TeecostError
from teecost.study import INSTALLED, PROJECT, RUN, has_workflow

SNAKEFILE = """\
# teecost's workflow, on this folder's config, notebooks and data. Add rules of your own below.
from teecost.study import PROJECT

workflow.include(PROJECT / "Snakefile", overwrite_default_target=True)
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
| `data/raw/` | The measurements. Back them up: git ignores them, and nothing can rebuild them |
| `figures/` | The report, the figures and the tables |

After upgrading teecost, delete the notebooks that you have not edited and run `teecost init .`.

The manual, whose commands work here without `scripts/run`, is in

    {docs}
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


def _files() -> dict[str, str]:
    copied = [*PROJECT.glob("config/**/*"), *PROJECT.glob("notebooks/**/*.ipynb")]
    sources = {
        str(file.relative_to(PROJECT)): file
        for file in sorted(copied)
        if file.is_file() and file.parent.name not in (".ipynb_checkpoints", "__pycache__")
    }
    # Snakemake looks there by itself.
    sources["profiles/default/config.yaml"] = PROJECT / "workflow/profiles/default/config.yaml"
    return {
        "Snakefile": SNAKEFILE,
        "README.md": README.format(docs=PROJECT / "docs"),
        ".gitignore": IGNORED,
    } | {
        name: file.read_text("utf-8").replace("scripts/run ", "") for name, file in sources.items()
    }


def _create(file: Path, text: str) -> bool:
    """Whether the file is new. It is whole or absent, since no later call would mend it."""
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        opened = file.open("x", encoding="utf-8", errors="surrogateescape")
    except FileExistsError:
        return False
    try:
        with opened:
            opened.write(text)
    except BaseException:
        file.unlink()
        raise
    return True


def _lay_out(root: Path) -> list[bool]:
    if root.resolve().is_relative_to(PROJECT) if INSTALLED else root.resolve() == PROJECT:
        raise TeecostError(f"{root} holds teecost itself. Name another folder.")
    files = _files()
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


def init(folder: str) -> int:
    if not folder:
        raise TeecostError("the folder's name is empty. For the current folder: teecost init .")
    try:
        new = _lay_out(Path(folder))
    except OSError as error:
        raise TeecostError(
            f"cannot write {error.filename or folder}: {error.strerror}. "
            "Mend that and run this again, or name another folder."
        ) from None
    print(f"Files written: {sum(new)}. Already there, and kept: {new.count(False)}. Next:")
    print(f"  cd {shlex.quote(str(Path(folder).resolve()))}")
    print(f"  {RUN and shlex.quote(str(PROJECT)) + '/' + RUN}snakemake --cores 4 all")
    return 0

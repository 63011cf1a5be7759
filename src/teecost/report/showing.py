"""figures/ shows one campaign: it holds copies of the files in that campaign's own folder."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from teecost.files import files_below
from teecost.papers import catalog
from teecost.study import Study

# Beside the papers' folders, all that the workflow writes there.
STEMS = (
    "report",
    "summary",
    "overheads",
    "causes",
    "claims",
    "index",
    "overview",
    "macros",
    "appendix",
    "notebooks",
    "runs",
)


def clear(study: Study) -> None:
    """Remove the copies, and leave all that a user has put there."""
    papers = catalog.papers(study)
    endings = ("", ".html", ".csv", ".parquet", ".pdf", ".png", ".md", ".tex")
    for name in (*papers, *(stem + ending for stem in STEMS for ending in endings)):
        if (path := study.root / "figures" / name).is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def show(study: Study, files: Iterable[Path] | None = None) -> None:
    """Copy some files of the campaign's folder, or all of them."""
    for file in files or files_below(study.figures):
        copy, data = study.root / "figures" / file.relative_to(study.figures), file.read_bytes()
        if file.suffix == ".tex":  # it includes the PDF beside it
            data = data.replace(f"{{figures/campaigns/{study.campaign}/".encode(), b"{figures/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        if (
            not copy.exists()
            or copy.stat().st_mtime < file.stat().st_mtime
            or copy.read_bytes() != data
        ):
            copy.write_bytes(data)

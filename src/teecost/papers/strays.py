"""Files that look like a part of a paper, and that nothing uses."""

import re
from collections.abc import Iterator
from pathlib import Path

from teecost.errors import Problem
from teecost.files import files_below
from teecost.papers import catalog
from teecost.study import Study

MODULES = ("cases", "causes", "claims", "diagrams", "experiments", "overview", "readers", "views")
PUBLISHED = ("printed.csv", "source.yaml", "statistics.csv")


def _in_folder(study: Study, paper: catalog.Paper) -> Iterator[tuple[Path, str]]:
    files = list(files_below(paper.folder))
    code = [*(f for f in files if f.suffix == ".py"), *map(study.notebook, paper.notebooks)]
    texts = {file: file.read_text(errors="replace") for file in code if file.exists()}
    for file in (file for file in files if file.parent == paper.folder):
        # Relative to the paper's package, or through its name.
        own = r"(from \.|(from|import) teecost\.papers\.)"
        imports = rf"\b{own}[^\n(]*?(\([^)]*?)?\b{re.escape(file.stem)}\b"
        if file.suffix == ".py" and file.stem not in (*MODULES, "__init__"):
            if not any(re.search(imports, text) for other, text in texts.items() if other != file):
                yield file, f"nothing imports it, and teecost reads only {', '.join(MODULES)}"
        elif file.suffix in (".yaml", ".yml") and file.name != catalog.FILE:
            if not any(file.name in text for text in texts.values()):
                yield file, f"teecost reads only {catalog.FILE}"
        elif file.suffix == ".ipynb":
            yield file, f"move it to notebooks/{paper.name}/"


def _find(study: Study) -> Iterator[tuple[Path, str]]:
    papers = catalog.papers(study)
    for part in ("papers", "notebooks", "data/published"):
        for folder in sorted((study.root / part).glob("[!._]*/")):
            files, paper = list(files_below(folder)), papers.get(folder.name)
            own = paper is not None and paper.root == study.root
            if not paper or (part != "notebooks" and not own):
                if files:
                    yield folder, f"there is no papers/{folder.name}/{catalog.FILE}"
            elif part == "papers":
                yield from _in_folder(study, paper)
            elif part == "notebooks":
                for file in files:
                    if file.suffix == ".ipynb" and file not in map(study.notebook, paper.notebooks):
                        yield file, f"no item in papers/{paper.name}/{catalog.FILE} names it"
                    elif file.name in ("items.yaml", catalog.FILE):
                        yield file, f"items belong in papers/{paper.name}/{catalog.FILE}"
            else:
                for file in files:
                    is_known = file.name in PUBLISHED or file.is_relative_to(folder / "raw")
                    if file.suffix in (".csv", ".yaml", ".yml") and not is_known:
                        yield file, f"teecost reads only {', '.join(PUBLISHED)} and raw/"


def strays(study: Study) -> list[Problem]:
    return [
        Problem("unused-file", f"{path.relative_to(study.root)} is not used: {why}.")
        for path, why in _find(study)
    ]

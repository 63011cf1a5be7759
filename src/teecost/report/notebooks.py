"""An executed notebook as HTML: whole for its own page, and as prose for the report."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import nbformat
from nbconvert import HTMLExporter

from teecost.files import write_json
from teecost.report.cell_outputs import MARK, NOTES
from teecost.study import Study

# Tags a cell that shows its data to the reader of the notebook. The report leaves it out.
FRAME = "frame"
# Stands in the prose where the report puts an item.
PLACEHOLDER = re.compile(r"<!--item ([\w/-]+)-->")


@dataclass(frozen=True)
class Rendered:
    whole: str
    prose: str
    # By item, the HTML of each table, and the width in pixels of each picture.
    tables: dict[str, str]
    widths: dict[str, int]


@cache
def _exporter(with_code: bool) -> HTMLExporter:
    # "basic" is a bare fragment. The other templates fetch scripts from the web.
    return HTMLExporter(
        template_name="basic",
        exclude_input=not with_code,
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        exclude_anchor_links=True,
    )


def _path(study: Study, name: str) -> Path:
    return study.derived_of(study.campaign) / "items" / "notebooks" / f"{name}.json"


def render(study: Study, name: str) -> None:
    """Convert an executed notebook once, so that the report only has to put the parts together."""
    notebook: Any = nbformat.read(study.figures / "notebooks" / f"{name}.ipynb", as_version=4)
    whole, tables, widths = _exporter(True).from_notebook_node(notebook)[0], {}, {}
    notebook.cells = [cell for cell in notebook.cells if FRAME not in cell.metadata.get("tags", ())]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            # A quotation speaks to the notebook's reader. Its headings go below that of its paper.
            cell.source = re.sub(r"(?m)^>.*", "", cell.source)
            cell.source = re.sub(r"(?m)^#", "###" if "/" in name else "##", cell.source)
        elif cell.cell_type == "code":
            cell.outputs = [
                one
                for one in cell.outputs
                if NOTES not in one.get("metadata", ()) and one.output_type != "error"
            ]
        for shown in cell.get("outputs", ()):
            if item := shown.get("metadata", {}).get(MARK):
                tables[item] = shown.data.get("text/html", "")
                widths[item] = shown.metadata.get("image/png", {}).get("width", 0)
                shown.data = {"text/html": f"<!--item {item}-->"}
    prose = _exporter(False).from_notebook_node(notebook)[0]
    write_json(_path(study, name), vars(Rendered(whole, prose, tables, widths)))


def read(study: Study, name: str) -> Rendered:
    return Rendered(**json.loads(_path(study, name).read_bytes()))

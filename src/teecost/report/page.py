"""figures/report.html, and a page for each executed notebook. None loads anything from outside."""

import csv
from functools import cache
from typing import Any

import nbformat
import pandas as pd
from markupsafe import Markup
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from teecost import catalog
from teecost.claims.ledger import VERDICTS
from teecost.config.model import Config
from teecost.drawing import output, overview
from teecost.measure.gaps import by_cause, gaps, unplanned
from teecost.published import authors
from teecost.report import appendix, macros, measurements, templates
from teecost.strays import strays
from teecost.study import Study

# Tags a cell that shows its data to the reader of the notebook. The report leaves it out.
FRAME = "frame"
OWN_NOTEBOOKS = ("claims", "overview", "causes")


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


def _fragment(notebook: Any, with_code: bool) -> Markup:
    return Markup(_exporter(with_code).from_notebook_node(notebook)[0])


def _with_cards(study: Study, name: str, notebook: Any, claims: list[dict[str, str]]) -> Any:
    """Replaces each item's output by its card, and puts the headings below the paper's."""
    notebook.cells = [cell for cell in notebook.cells if FRAME not in cell.metadata.get("tags", ())]
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            lines = cell.source.splitlines()
            cell.source = "\n".join(f"##{line}" if line[:1] == "#" else line for line in lines)
        for shown in cell.get("outputs", []):
            if marked := shown.get("metadata", {}).get(output.MARK):
                item = catalog.item(marked)
                card = templates.environment().get_template("item.html.j2")
                facts = output.read_facts(study, item)
                own = [one for one in claims if f"{one['paper']}/{one['item']}" == item.id]
                shown.data = {
                    "text/html": card.render(
                        item=item, facts=facts, data=shown.data, claims=own, notebook=name
                    )
                }
    return notebook


def write_index(study: Study, config: Config) -> None:
    rows = []
    for item in (item for name in config.papers for item in catalog.paper(name).items):
        facts = output.read_facts(study, item)
        rows.append((item.paper, item.name, item.title, " ".join(facts.origins), facts.missing))
    table = pd.DataFrame(rows, columns=["paper", "item", "title", "origins", "missing"])
    output.write_csv(table, study.figures / "index.csv")


def write_report(study: Study, config: Config) -> None:
    with (study.figures / "claims.csv").open(encoding="utf-8", newline="") as file:
        claims = list(csv.DictReader(file))
    bodies, papers = {}, [catalog.paper(name) for name in config.papers]
    code_style = Markup(HtmlFormatter().get_style_defs(".highlight"))
    for name in [*(name for paper in papers for name in paper.notebooks), *OWN_NOTEBOOKS]:
        path = study.figures / "notebooks" / f"{name}.ipynb"
        notebook = nbformat.read(path, as_version=4)
        whole = _fragment(notebook, with_code=True)
        templates.write(
            path.with_suffix(".html"), "notebook.html.j2", name=name, body=whole, code=code_style
        )
        bodies[name] = _fragment(_with_cards(study, name, notebook, claims), with_code=False)
    entries, measured = overview.read(study), measurements.derive(study, config)
    measured.cautions.extend(strays(study))
    templates.write(
        study.figures / "report.html",
        "report.html.j2",
        config=config,
        root=study.root,
        papers=papers,
        with_data={source.paper for source in authors.sources()},
        facts={item.id: output.read_facts(study, item) for one in papers for item in one.items},
        claims=claims,
        verdicts=VERDICTS,
        bodies=bodies,
        gaps=(found := gaps(study, config) + unplanned(config)),
        grouped=by_cause(found),
        measured=measured,
        overview=overview.arranged(entries),
    )
    macros.write(study, claims, entries, measured.sections)
    appendix.write(study, config, claims)

"""figures/report.html, and a page for each executed notebook. None loads anything from outside."""

import base64
import csv
import re

import pandas as pd
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from teecost.claims.ledger import VERDICTS
from teecost.config.model import Config
from teecost.measure.gaps import by_cause, gaps, unplanned
from teecost.papers import catalog
from teecost.papers.strays import strays
from teecost.published import authors
from teecost.report import appendix, chart, macros, measurements, notebooks, templates
from teecost.report.drawing import output, overview
from teecost.report.evidence import Evidence
from teecost.study import Study

OWN_NOTEBOOKS = ("claims", "overview", "causes")


def _fill(
    study: Study, name: str, claims: list[dict[str, str]], facts: dict[str, output.Facts]
) -> Markup:
    """Write a notebook's own page, and give its prose with a card in place of each item."""
    rendered = notebooks.read(study, name)
    templates.write(
        study.figures / "notebooks" / f"{name}.html",
        "notebook.html.j2",
        name=name,
        body=Markup(rendered.whole),
        code=Markup(HtmlFormatter().get_style_defs(".highlight")),
    )

    def make_card(placeholder: re.Match[str]) -> str:
        item = catalog.item(placeholder[1])
        picture = b"" if item.is_table else (study.figures / f"{item.id}.png").read_bytes()
        return (
            templates.environment()
            .get_template("item.html.j2")
            .render(
                item=item,
                facts=facts[item.id],
                table=Markup(rendered.tables[item.id]),
                picture=base64.b64encode(picture).decode(),
                width=rendered.widths[item.id],
                claims=[one for one in claims if f"{one['paper']}/{one['item']}" == item.id],
                notebook=name,
            )
        )

    return Markup(notebooks.PLACEHOLDER.sub(make_card, rendered.prose))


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
    papers, evidence = [catalog.paper(name) for name in config.papers], Evidence()
    facts = {item.id: output.read_facts(study, item) for one in papers for item in one.drawn}
    names = [*(name for paper in papers for name in paper.notebooks), *OWN_NOTEBOOKS]
    entries, measured = overview.read(study), measurements.read(study)
    measured.cautions.extend(strays(study))
    for name, own in facts.items():
        evidence.add_item(catalog.item(name), own)
    for section in measured.sections:
        evidence.add_section(section)
    templates.write(
        study.figures / "report.html",
        "report.html.j2",
        config=config,
        root=study.root,
        papers=papers,
        with_data={source.paper for source in authors.sources()},
        facts=facts,
        claims=claims,
        verdicts=VERDICTS,
        bodies={name: _fill(study, name, claims, facts) for name in names},
        gaps=(found := gaps(study, config) + unplanned(config)),
        grouped=by_cause(found),
        measured=measured,
        overview=overview.arranged(entries),
        lanes=chart.lay_out(entries),
        evidence=evidence.as_json(),
    )
    macros.write(study, claims, entries, measured.sections)
    appendix.write(study, config, claims)

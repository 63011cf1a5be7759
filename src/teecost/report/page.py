"""figures/report.html, and a page for each executed notebook. None loads anything from outside."""

import base64
import csv
import re

import pandas as pd
from markupsafe import Markup
from pygments.formatters import HtmlFormatter

from teecost.analysis.campaign import Campaign
from teecost.analysis.findings import findings
from teecost.claims.ledger import VERDICTS
from teecost.config.model import Config
from teecost.errors import Problem, describe
from teecost.files import read_json, write_json
from teecost.hosts.record import hardware
from teecost.papers import catalog
from teecost.published import shipped
from teecost.report import appendix, chart, macros, measurements, notebooks, runs, templates
from teecost.report.drawing import causes, output, overview
from teecost.report.evidence import Evidence
from teecost.report.outcomes import outcomes
from teecost.study import Study
from teecost.targets import TARGETS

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
                table=Markup(rendered.tables.get(item.id, "")),
                picture=base64.b64encode(picture).decode(),
                width=rendered.widths.get(item.id, 0),
                claims=[one for one in claims if f"{one['paper']}/{one['item']}" == item.id],
                notebook=name,
            )
        )

    # An item whose cell has failed has no place in the prose, and goes to its end.
    drawn = notebooks.PLACEHOLDER.findall(rendered.prose)
    rest = (item.id for item in catalog.notebooks().get(name, ()) if item.id not in drawn)
    prose = rendered.prose + "".join(f"<!--item {item}-->" for item in rest)
    return Markup(notebooks.PLACEHOLDER.sub(make_card, prose))


def write_index(study: Study, config: Config) -> None:
    rows = []
    for item in (item for name in config.papers for item in catalog.paper(name).items):
        facts = output.read_facts(study, item)
        rows.append((item.paper, item.name, item.title, " ".join(facts.origins), facts.lacking))
    table = pd.DataFrame(rows, columns=["paper", "item", "title", "origins", "missing"])
    output.write_csv(table, study.figures / "index.csv")


def write_report(campaign: Campaign, problems: list[Problem]) -> None:
    """`problems` are the campaign's, and those of drawing."""
    study, config = campaign.study, campaign.config
    with (study.figures / "claims.csv").open(encoding="utf-8", newline="") as file:
        claims = list(csv.DictReader(file))
    papers, evidence = [catalog.paper(name) for name in config.papers], Evidence()
    facts = {item.id: output.read_facts(study, item) for one in papers for item in one.drawn}
    names = [*(name for paper in papers for name in paper.notebooks), *OWN_NOTEBOOKS]
    entries, sections = overview.read(study), measurements.sections(campaign)
    inventories = list(map(campaign.inventory, campaign.experiments))
    for name, own in facts.items():
        evidence.add_item(catalog.item(name), own)
    for section in sections:
        evidence.add_section(section)
    evidence.add_causes(read_json(causes.points_path(study)), sections)
    of_papers = outcomes(papers, claims, facts, campaign)
    write_json(campaign.folder / "outcomes.json", list(map(str, of_papers)))
    templates.write(
        study.figures / "report.html",
        "report.html.j2",
        config=config,
        papers=papers,
        with_data={paper.name for paper in papers if len(shipped.statistics(paper))},
        outcomes=of_papers,
        mechanisms={kind: target.effect for kind, target in TARGETS.items() if target.effect},
        facts=facts,
        claims=claims,
        verdicts=VERDICTS,
        bodies={name: _fill(study, name, claims, facts) for name in names},
        problems=describe(problems),
        findings=findings(campaign),
        sections=sections,
        counted=sum(len(inventory.runs) for inventory in inventories),
        unused=sum(inventory.unused for inventory in inventories),
        failed=[run for inventory in inventories for run in inventory.failed],
        hosts={side["target"]["host"]: side["host"] for side in campaign.sides},
        hardware=list(dict.fromkeys(hardware(side["host"]) for side in campaign.sides)),
        tees=measurements.name_tees(campaign),
        overview=overview.arranged(entries),
        lanes=chart.lay_out(entries),
        causes_picture=base64.b64encode((study.figures / "causes.png").read_bytes()).decode(),
        evidence=evidence.as_json(),
    )
    macros.write(study, claims, entries, campaign.overheads)
    runs.write_pages(campaign)
    appendix.write(study, config, claims)

"""Fills the templates in workflow/report. All values are escaped, so users' text stays text."""

import math
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from teecost.papers import catalog
from teecost.report import chart
from teecost.study import PROJECT, RUN


def _quantity(value: float, unit: str) -> str:
    if math.isnan(value):
        return "missing"
    if value == 0:
        return f"0 {unit}"
    if unit == "s" and value < 1:
        value, unit = value * 1000, "ms"
    return f"{value:,.{max(0, 2 - math.floor(math.log10(abs(value))))}f} {unit}"


@cache
def environment() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(PROJECT / "workflow" / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters["quantity"] = _quantity
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    found.globals["RUN"] = RUN
    found.globals["ticks"] = {tick: chart.locate(tick) for tick in chart.TICKS}
    found.globals["label"] = lambda paper, name: catalog.item(f"{paper}/{name}").label
    return found


def write(path: Path, template: str, **values: Any) -> None:
    path.write_text(environment().get_template(template).render(**values), encoding="utf-8")

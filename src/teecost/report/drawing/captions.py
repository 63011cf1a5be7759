"""The one line of origin inside a figure, and the LaTeX that places a figure in a paper."""

from pathlib import Path

import pandas as pd

from teecost.analysis.points import OVERRIDDEN
from teecost.papers.catalog import Item
from teecost.report.drawing.tables import latex_text
from teecost.targets import TARGETS

PUBLISHED = {"authors": "the authors' data", "printed": "the paper's text"}


def _name_measured(points: pd.DataFrame) -> str:
    """Name the kinds of target, and say so of those that are no TEE."""
    kinds = dict.fromkeys(" ".join(points.get("kinds", pd.Series()).dropna().unique()).split())
    kinds = {kind: TARGETS.get(kind) for kind in kinds if kind != "plain" or len(kinds) == 1}
    ordinary = [kind for kind, one in kinds.items() if one and (one.part_of or kind == "plain")]
    parts = [", ".join(kind for kind in kinds if kind not in ordinary)]
    parts.append((ordinary and f"{', '.join(ordinary)} (no TEE)") or "")
    named = " and ".join(filter(None, parts))
    waived = points.reindex(columns=["override"])["override"].eq(True).any()
    return (f"measured on {named}" if named else "measured") + OVERRIDDEN * bool(waived)


def state_origin(points: pd.DataFrame) -> str:
    """Give the line that stays in a figure, so that a copy of it cannot pass for a TEE's."""
    points = points[points["form"] != "missing"]
    origins = set(points["origin"])
    # A ratio that is derived from the authors' files names them.
    origins |= {"authors"} if points.reindex(columns=["file"])["file"].notna().any() else set()
    parts = [text for origin, text in PUBLISHED.items() if origin in origins]
    # A point that is derived from a campaign has that campaign's kinds of target.
    is_own = (points["origin"] == "measured") | points.reindex(columns=["kinds"])["kinds"].notna()
    if is_own.any():
        parts.append(_name_measured(points[is_own]))
    if "derived" in origins:
        parts.append("derived by formula")
    return f"Origin: {'; '.join(parts)}."


def format_latex(item: Item, file: Path, notes: list[str], is_wide: bool) -> str:
    """Give a float with the figure and its caption, for `\\input` in the study's folder."""
    caption = " ".join(filter(None, [f"{item.title}.", item.caption, *notes]))
    environment, width = ("figure*", "textwidth") if is_wide else ("figure", "columnwidth")
    lines = [
        "% Needs graphicx.",
        rf"\begin{{{environment}}}",
        r"\centering",
        rf"\includegraphics[width=\{width}]{{{file}}}",
        rf"\caption{{{latex_text(' '.join(caption.split()))}}}",
        rf"\label{{fig:{item.paper}-{item.name}}}",
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"

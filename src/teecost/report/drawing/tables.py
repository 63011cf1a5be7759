"""A table as Markdown, LaTeX, CSV and HTML. In each, a cell's text stays text."""

import html
import re
from dataclasses import replace

import pandas as pd
from IPython.display import HTML, display

from teecost.papers import catalog
from teecost.report.cell_outputs import MARK
from teecost.report.drawing import output
from teecost.study import Study

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"},
    **{"×": r"$\times$", "−": "$-$", "–": "--", "±": r"$\pm$", "≈": r"$\approx$", "µ": r"$\mu$"},
    **{"≤": r"$\leq$", "≥": r"$\geq$"},
}
# Characters that fit on a line of a two-column page.
LINE = 95


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&$~|#]", lambda match: f"&#{ord(match[0])};", text)


def latex_text(text: str) -> str:
    # Two hyphens would become a dash.
    parts = re.split(r"(?<=-)(?=-)", text)
    return "{}".join("".join(LATEX.get(one, one) for one in part) for part in parts)


def markdown_table(rows: list[list[str]], notes: list[str]) -> str:
    lines = [f"| {' | '.join(map(markdown_text, row))} |" for row in rows]
    lines.insert(1, "|---" * len(rows[0]) + "|")
    return "\n\n".join(["\n".join(lines), *map(markdown_text, notes)]) + "\n"


def latex_table(rows: list[list[str]], notes: list[str]) -> str:
    longest = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
    columns = "l" * len(longest)
    if sum(longest) > LINE:
        shares = (min(one, 45) / sum(min(other, 45) for other in longest) for one in longest)
        columns = "".join(rf"p{{\dimexpr {share:.3f}\linewidth-2\tabcolsep}}" for share in shares)
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    table = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule", *body]
    foot = [rf"\par{{\footnotesize {latex_text(note)}\par}}" for note in notes]
    return "\n".join(["% Needs booktabs.", *table, r"\bottomrule", r"\end{tabular}", *foot]) + "\n"


def html_table(rows: list[list[str]], notes: list[str]) -> str:
    def line(cells: list[str], tag: str) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    table = line(rows[0], "th") + "".join(line(row, "td") for row in rows[1:])
    foot = "".join(f'<p class="aside">{html.escape(note)}</p>' for note in notes)
    return f'<div class="wide" tabindex="0"><table>{table}</table></div>{foot}'


def publish_table(name: str, table: pd.DataFrame, points: pd.DataFrame, note: str = "") -> None:
    """Writes `table` as it is read, without its index, and `points` as its CSV; and shows it."""
    item, study = catalog.item(name), Study.find()
    output.check_points(item, points)
    cells = table.astype(object).where(table.notna(), "–")
    rows = [
        [" ".join(str(cell).split()) for cell in row] for row in [table.columns, *cells.to_numpy()]
    ]
    facts = output.facts_of(item, points)
    terms = " ".join(output.spell_terms(item, points))
    notes = [text for text in (note, terms, *output.provenance(points)) if text]
    # A paper's reader needs no command.
    printed, notes = ([*notes, *filter(None, [last])] for last in (facts.missing, facts.lacking))
    stem = study.figures / item.id
    output.write_points(points, stem.with_suffix(".csv"))
    stem.with_suffix(".md").write_text(markdown_table(rows, notes), encoding="utf-8")
    stem.with_suffix(".tex").write_text(latex_table(rows, printed), encoding="utf-8")
    output.write_facts(study, item, replace(facts, points=output.describe_points(points)))
    display(HTML(html_table(rows, notes)), metadata={MARK: item.id})

"""The shipped notebooks, as a researcher edits them."""

import ast
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch

from support import constructed, enclaves, generations
from support.notebooks import Kernel, read_cells
from teecost.errors import TeecostError
from teecost.papers import catalog
from teecost.study import PROJECT

GENERAL = ["causes", "claims", "explore", "overview"]
MAKERS = {"sgx": constructed, "nitro": enclaves, "duckdb-sgx": enclaves}
LOOP, AXES = "for ax, part in sheet.panels():\n", 'x="x", y="value"'
LINES_OF_A_SCREEN = 30
OTHER_COLOURS = sns.color_palette("pastel", 40).as_hex()


def open_kernel(monkeypatch, notebook):
    paper = notebook.partition("/")[0]
    return Kernel(monkeypatch, MAKERS.get(paper, generations).full_campaign(paper))


def figure_cells(notebook):
    sources = (cell.source for cell in read_cells(notebook) if cell.cell_type == "code")
    return {m[1]: source for source in sources if (m := re.search(r'Sheet\(\s*"(.*?)"', source))}


@pytest.mark.parametrize("name", [*catalog.notebooks(), *GENERAL])
def test_a_notebook_is_short_in_its_cells_and_committed_without_outputs(name):
    cells = read_cells(name)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)
    assert max(cell.source.count("\n") + 1 for cell in cells) <= LINES_OF_A_SCREEN
    assert name == "explore" or "The workflow runs this very file" in cells[0].source


@pytest.mark.parametrize("name", [*catalog.notebooks(), *GENERAL])
def test_a_notebook_uses_only_names_that_the_manual_shows(name):
    manual = (PROJECT / "docs/notebooks.md").read_text()
    code = "\n".join(cell.source for cell in read_cells(name) if cell.cell_type == "code")
    imported = [
        f"from {node.module} import {alias.name}" if hasattr(node, "module") else alias.name
        for node in ast.walk(ast.parse(code))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    used = {text for text in imported if "teecost" in text}
    used |= set(re.findall(r"\b(?:nb|steps|results|sheet)\.\w+", code))
    assert [text for text in sorted(used) if not re.search(rf"{text}\b", manual)] == []


def read_back(ax, turned):
    """Give a panel's marks as values with their colours, and its intervals."""
    value, marks = int(not turned), []
    groups = [own for own in ax.containers if isinstance(own, BarContainer)]
    for bar in (bar for group in groups for bar in group):
        marks.append(((bar.get_width(), bar.get_height())[value], to_hex(bar.get_facecolor())))
    lines = [line for line in ax.lines if line.get_transform() == ax.transData]
    if groups or any(isinstance(patch, PathPatch) for patch in ax.patches):
        ends = [line.get_xydata() for line in lines]
    else:
        errors = [own for own in ax.containers if isinstance(own, ErrorbarContainer)]
        ends = [ends for own in errors for ends in own.lines[2][0].get_segments()]
        for line in (
            line for line in lines if not any(line in own.get_children() for own in errors)
        ):
            marks += [(xy[value], to_hex(line.get_color())) for xy in line.get_xydata()]
    intervals = [own[:, value] for own in ends if len(own) == 2 and np.isfinite(own).all()]
    return [mark for mark in marks if np.isfinite(mark[0])], intervals


def has(values, wanted):
    return (
        bool(len(values))
        and np.isclose(values, wanted, rtol=1e-6).reshape(len(values), -1).all(axis=1).any()
    )


def check_drawing(sheet, source, factor=1, turned=False, without=None):
    """Each point has a mark in its series' colour in the legend, and its own interval."""
    for ax, points in sheet._panels:
        marks, intervals = read_back(ax, turned)
        (legend,) = ax.figure.legends or [None]
        texts = [text.get_text() for text in legend.get_texts()] if legend else []
        handles = dict(zip(texts, legend.legend_handles, strict=True)) if legend else {}
        assert without not in handles
        shown = points[points["series"] != without].dropna(subset="value")
        # Parts of a bar that are drawn over it have no interval.
        for point in shown[~shown["x"].astype(str).str.fullmatch(r"Q\d+ \w+")].itertuples():
            if sheet.item.boxes:
                assert has(np.concatenate(intervals), factor * point.value)
                assert has(np.concatenate(intervals), factor * point.max)
                continue
            colours = {colour for value, colour in marks if has([value], factor * point.value)}
            assert colours, f"{point.series} at {point.x} has no mark"
            if handle := handles.get(point.series):
                colour = (
                    handle.get_color() if isinstance(handle, Line2D) else handle.get_facecolor()
                )
                assert to_hex(colour) in colours
            if point.low < point.high and '"errorbar": None' not in source:
                assert has(intervals, [factor * point.low, factor * point.high])


@pytest.mark.slow
@pytest.mark.parametrize("notebook", [name for name in catalog.notebooks() if figure_cells(name)])
def test_five_edits_of_every_figure_are_drawn_right_or_refused(study, monkeypatch, notebook):
    kernel = open_kernel(monkeypatch, notebook).run_all(notebook)
    for item, source in figure_cells(notebook).items():
        assert LOOP in source and AXES in source and "palette=sheet.palette" in source, item

        def draw(old, new, source=source):
            kernel.run(source.replace(old, new))
            return kernel.names["sheet"]

        # N3: after all other cells have run, this one still draws its own points.
        sheet = draw("palette=sheet.palette", f"palette=dict(zip(sheet.palette, {OTHER_COLOURS}))")
        assert set(sheet.points["figure"].dropna()) == {item}
        assert (sheet.points["origin"] == "measured").any(), f"the campaign has nothing for {item}"
        check_drawing(sheet, source)
        if not sheet.item.boxes:  # N1
            assert {colour for _, colour in read_back(sheet._panels[0][0], False)[0]} & {
                *OTHER_COLOURS
            } or sheet._panels[0][1]["value"].isna().all()

        # N2
        converted = '    part = part.assign(value=part["value"] / 1000, unit="k" + part["unit"])\n'
        check_drawing(draw(LOOP, LOOP + converted), source, factor=1e-3)
        saved = pd.read_csv(study.figures / f"{item}.csv")
        assert (
            saved["value"].max() <= sheet.points["value"].max()
            and saved["unit"].str.startswith("k").any()
        )
        with pytest.raises(TeecostError, match="To change a unit"):
            draw(".query(SHOWN)", '.query(SHOWN).eval("value = value / 1000")')

        # N7
        check_drawing(draw(AXES, 'x="value", y="x", orient="y"'), source, turned=True)
        with suppress(TeecostError):
            check_drawing(draw(AXES, 'x="value", y="x"'), source, turned=True)
        dropped = sheet.points["series"].iloc[-1]
        dropping = f'    part = part[part["series"] != {dropped!r}]\n'
        check_drawing(draw(LOOP, LOOP + dropping), source, without=dropped)


@pytest.mark.slow
@pytest.mark.parametrize("notebook", catalog.notebooks())
def test_n4_a_filter_changes_the_figures_and_breaks_no_prose(study, monkeypatch, notebook):
    def only_measured(source):
        return re.sub(r"(?m)^SHOWN = .*", "SHOWN = \"origin == 'measured'\"", source)

    kernel = open_kernel(monkeypatch, notebook).run_all(notebook, only_measured)
    for item in figure_cells(notebook):
        assert set(pd.read_csv(study.figures / f"{item}.csv")["origin"]) == {"measured"}
    assert not [text for text in kernel.said if re.search(r"\bnan\b", text)]

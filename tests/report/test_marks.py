"""Seaborn draws each point with its own interval, whatever a reader changes in the call."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from teecost import notebook as nb
from teecost.errors import TeecostError
from teecost.report.drawing import intervals
from teecost.report.drawing.theme import LOOKS, look

POINTS = pd.DataFrame(
    {"x": x, "series": kind, "style": kind, "value": n + 1.0, "low": n + 0.9, "high": n + 1.0 + x}
    for n, (x, kind) in enumerate(product((4, 1, 2), ("plain", "sgx")))
).assign(origin="measured", form="point", unit="ms")
UPRIGHT, TURNED = {"x": "x", "y": "value"}, {"x": "value", "y": "x", "orient": "y"}


@pytest.mark.parametrize(
    "call",
    [
        UPRIGHT | {"hue": "series"},
        UPRIGHT | {"hue": "series", "order": [2, 4, 1], "hue_order": ["sgx", "plain"]},
        UPRIGHT | {"hue": "series", "order": [2], "hue_order": ["sgx"]},
        {"x": "series", "y": "value", "hue": "x"},
        TURNED | {"hue": "series"},
    ],
)
def test_each_bar_has_its_own_interval_and_its_link_is_on_it(call):
    ax, part, along = Figure().subplots(), nb.as_long(POINTS), int("orient" in call)
    sns.barplot(part, ax=ax, **call, **nb.BARS)
    placed = nb.finish_bars(ax, part).set_index("value")
    ends = {
        round(line.get_xydata()[0, along], 6): line.get_xydata()[:, 1 - along] for line in ax.lines
    }
    bars = [bar for group in ax.containers for bar in group]
    assert len(bars) == (1 if call.get("order") == [2] else 6)
    for bar in bars:
        centre, value = bar.get_center()[along], (bar.get_height(), bar.get_width())[along]
        point = POINTS.set_index("value").loc[value]
        assert list(ends[round(centre, 6)]) == [point["low"], point["high"]]
        assert call["hue"] == "x" or placed.loc[value, "centre"] == pytest.approx(centre)


numbers = st.floats(-1e6, 1e6, allow_subnormal=False)


@given(
    st.lists(st.tuples(numbers, numbers, numbers), min_size=1, max_size=6),
    st.sampled_from([-2, 1e-3]),
)
def test_long_data_keeps_each_interval_through_a_change_of_unit(triples, factor):
    points = pd.DataFrame(np.sort(triples), columns=intervals.ENDS)
    long = nb.as_long(points)
    back = intervals.as_wide(long.assign(value=long["value"] * factor))
    ends = back[intervals.ENDS].apply(lambda end: end.fillna(back["value"]))
    assert ends.to_numpy().tolist() == np.sort(points.to_numpy() * factor).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"value": POINTS["value"] / 1000}, "plain at 4 lies outside its own interval"),
        ({"value": 101, "high": 102, "unit": "%", "of": "rate"}, "loses over 100 % of a rate"),
    ],
)
def test_n2_numbers_that_cannot_be_true_are_refused(change, message):
    with pytest.raises(TeecostError, match=message):
        intervals.check(POINTS.assign(**change))


def test_rows_that_seaborn_did_not_get_or_would_merge_are_refused():
    ax, part = Figure().subplots(), nb.as_long(POINTS)
    sns.barplot(part.eval("value = value / 1000"), ax=ax, hue="series", **UPRIGHT, **nb.BARS)
    with pytest.raises(TeecostError, match="the same rows"):
        nb.finish_bars(ax, part)
    with pytest.raises(TeecostError, match="several points share one place"):
        sns.barplot(part, ax=ax, **UPRIGHT, **nb.BARS)


def draw(name="sgx/fig03", then=lambda ax: None, **call):
    sheet = nb.Sheet(name, nb.Results().points(name))
    for ax, part in sheet.panels():
        sns.barplot(part, x="x", y="value", hue="series", ax=ax, **call, **nb.BARS)
        nb.finish_bars(ax, part)
        then(ax)
    sheet.publish()
    legend = sheet.figure.subfigs[0].legends[0]
    return ax, [to_hex(handle.get_facecolor()).upper() for handle in legend.legend_handles]


def test_n1_the_theme_is_the_default_and_the_legend_follows_a_later_colour(study):
    assert draw()[1] == [LOOKS["plain"].colour, LOOKS["sgx"].colour]
    assert draw(palette=["#FF0000", "#00FF00"])[1] == ["#FF0000", "#00FF00"]
    recoloured = draw(then=lambda ax: [bar.set_facecolor("#0000FF") for bar in ax.containers[1]])
    assert recoloured[1] == [LOOKS["plain"].colour, "#0000FF"]


def test_n3_the_points_of_another_figure_are_refused(study):
    with pytest.raises(TeecostError, match="points of sgx/fig03, and not of sgx/fig11"):
        nb.Sheet("sgx/fig11", nb.Results().points("sgx/fig03"))


def test_n6_a_caption_includes_the_pdf_beside_it(study):
    draw()
    assert "{figures/by-hand/sgx/fig03.pdf}" in (study.figures / "sgx/fig03.tex").read_text()


def test_n7_a_short_logarithmic_axis_has_labels(study):
    ax, _ = draw("sgx/fig11", then=lambda ax: nb.log_axis(ax, "y"))
    low, high = ax.get_ylim()
    labels = ax.get_yticklabels(which="both")
    assert sum(bool(t.get_text()) and low <= t.get_position()[1] <= high for t in labels) >= 2


def test_every_kind_has_a_colour_and_a_marker_of_its_own():
    assert len({own.colour for own in LOOKS.values()}) == len(LOOKS)
    assert len({own.marker for own in LOOKS.values()}) == len(LOOKS)
    assert look("mine") == look("mine") != look("mine/2") and look("mine") not in LOOKS.values()


def two_panels(study, palette, change=lambda part: part):
    """The second panel has only the second series."""
    points = nb.Results().points("sgx/fig01").query("origin == 'authors'")
    last = points[points["series"] == points["series"].iloc[-1]].assign(panel="Second")
    sheet = nb.Sheet("sgx/fig01", pd.concat([points.assign(panel="First"), last]))
    for ax, part in sheet.panels():
        part, colours = change(part), palette or sheet.palette
        sns.barplot(part, **UPRIGHT, hue="series", palette=colours, ax=ax, **nb.BARS)
        nb.finish_bars(ax, part)
    sheet.publish()
    return sheet


@pytest.mark.parametrize(("palette", "shared"), [(None, True), ("Set2", False)])
def test_panels_share_a_legend_only_if_they_share_their_colours(study, palette, shared):
    axes = two_panels(study, palette).figure.axes
    assert [ax.get_legend() is None for ax in axes] == [shared, shared]


def test_the_csv_has_the_values_that_were_drawn(study):
    sheet = two_panels(study, None, lambda part: part.assign(value=part["value"] * 1000))
    saved = pd.read_csv(study.figures / "sgx/fig01.csv")
    assert list(saved["value"]) == pytest.approx(list(1000 * sheet.points["value"]))


def test_a_formula_says_which_unit_it_gives_once_the_notebook_has_changed_that(study):
    points = nb.Results().points("sgx/fig17").query("origin == 'authors'")
    sheet = nb.Sheet("sgx/fig17", points.iloc[:1])
    for ax, part in sheet.panels():
        part = part.assign(value=part["value"] / 1000, unit="s")
        sns.barplot(part, **UPRIGHT, hue="series", ax=ax, **nb.BARS)
        nb.finish_bars(ax, part)
    sheet.publish()
    (formula,) = pd.read_csv(study.figures / "sgx/fig17.csv")["formula"]
    assert formula == f"{points['formula'].iloc[0]}, in ms; then converted"

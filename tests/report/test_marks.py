"""Error bars and looks follow the marks, whatever a reader changes in a call of seaborn."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from matplotlib.colors import to_hex
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.figure import Figure

from teecost import notebook as nb
from teecost.report.drawing.theme import LOOKS, look

POINTS = pd.DataFrame(
    {"x": x, "series": kind, "style": kind, "value": n + 1.0, "low": n + 0.9, "high": n + 1.0 + x}
    for n, (x, kind) in enumerate(product((4, 1, 2), ("plain", "sgx")))
).assign(origin="measured", form="point")
UPRIGHT, TURNED = {"x": "x", "y": "value"}, {"x": "value", "y": "x", "orient": "y"}


def error_bars(ax, turned):
    """Each as its centre, and its low and high end."""
    (drawn,) = (one for one in ax.containers if isinstance(one, ErrorbarContainer))
    segments = (one[:, ::-1] if turned else one for one in drawn.lines[2][0].get_segments())
    return sorted((round(low[0], 6), low[1], high[1]) for low, high in segments)


@pytest.mark.parametrize(
    "call",
    [
        UPRIGHT | {"hue": "series"},
        UPRIGHT | {"hue": "series", "order": [2, 4, 1], "hue_order": ["sgx", "plain"]},
        UPRIGHT | {"hue": "series", "order": [2], "hue_order": ["sgx"]},
        {"x": "series", "y": "value", "hue": "x"},
        TURNED | {"hue": "series"},
        TURNED | {"y": "series", "hue": "x", "hue_order": [4, 2, 1]},
    ],
)
def test_each_bar_has_its_own_interval_and_look(call):
    ax, turned = Figure().add_subplot(), "orient" in call
    sns.barplot(POINTS, ax=ax, **call, **nb.BARS)
    nb.finish_bars(ax, POINTS)
    nb.label_bars(ax, POINTS)
    expected = []
    for bar in (bar for one in ax.containers if isinstance(one, BarContainer) for bar in one):
        point = POINTS.set_index("value").loc[bar.get_width() if turned else bar.get_height()]
        expected.append((round(bar.get_center()[int(turned)], 6), point["low"], point["high"]))
        assert to_hex(bar.get_facecolor()) == look(point["style"]).colour.lower()
    assert expected and np.allclose(error_bars(ax, turned), sorted(expected))
    assert sorted(round(text.xy[turned], 6) for text in ax.texts) == sorted(
        one[0] for one in expected
    )


@pytest.mark.parametrize("call", [UPRIGHT, TURNED])
def test_each_point_of_a_line_has_its_own_interval(call):
    ax = Figure().add_subplot()
    sns.lineplot(POINTS, hue="series", hue_order=["sgx", "plain"], ax=ax, **call, **nb.LINES)
    nb.finish_lines(ax, POINTS)
    expected = sorted(POINTS[["x", "low", "high"]].itertuples(index=False))
    assert np.allclose(error_bars(ax, call is TURNED), expected)
    assert [line.get_color() for line in ax.lines[:2]] == [
        LOOKS[k].colour for k in ("sgx", "plain")
    ]


def test_a_stated_bound_takes_the_place_of_its_missing_bar():
    points = POINTS.copy()
    points.loc[1, ["origin", "form", "value", "low"]] = ["printed", "at most", np.nan, np.nan]
    ax = Figure().add_subplot()
    sns.barplot(points, hue="series", hue_order=["sgx", "plain"], ax=ax, **TURNED, **nb.BARS)
    assert nb.finish_bars(ax, points)[1] == pytest.approx(2 - 0.2)
    assert [text.xy for text in ax.texts if text.get_text() == "≤6"] == [(6, pytest.approx(1.8))]


def test_a_plugins_kind_gets_a_colour_of_its_own():
    assert look("my-tee") == look("my-tee") != look("my-tee/2")
    assert look("my-tee").colour not in {one.colour for one in LOOKS.values()}

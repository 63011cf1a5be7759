"""The two charts of figures/summary.html, as SVG."""

import io
from collections.abc import Mapping
from textwrap import shorten

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from teecost.analysis.overall import Slowdown
from teecost.report.drawing import theme

SIZE = (4.6, 2.5)
# With more rows, those with the largest overhead that is certain are shown.
MOST_ROWS = 10


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    # Text stays text, for the browser's fonts; and equal data give equal bytes.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "teecost"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def overheads(found: Mapping[tuple[str, str, str], Slowdown]) -> str:
    """Draw each overhead with its interval. The keys are a row's name, a target and its kind."""
    theme.apply()
    figure = Figure(figsize=SIZE, layout="constrained")
    ax = figure.add_subplot()
    ranked = sorted(found, key=lambda key: -found[key].percent[1])
    names = list(dict.fromkeys(name for name, _, _ in ranked))
    shown, targets = names[:MOST_ROWS], list(dict.fromkeys(key[1:] for key in found))
    for number, (target, kind) in enumerate(targets):
        rows = [row for row, name in enumerate(shown) if (name, target, kind) in found]
        percents = [found[shown[row], target, kind].percent for row in rows]
        value, low, high = np.array(percents).reshape(-1, 3).T
        look, offset = theme.look(kind), 0.6 * ((number + 0.5) / len(targets) - 0.5)
        ax.errorbar(
            *(value, np.array(rows) + offset, None, [value - low, high - value]),
            fmt=look.marker,
            color=look.colour,
            mec=theme.INK,
            mew=0.4,
            ms=4.5,
            label=target,
        )
    ax.axvline(0, color=theme.INK, linewidth=0.7)
    ax.set_yticks(range(len(shown)), [shorten(name, 99)[:32] for name in shown])
    part = f"; the largest {len(shown)} of {len(names)}" if len(names) > len(shown) else ""
    ax.set(ylim=(len(shown) - 0.5, -0.5), xlabel=f"Extra time (%), with its 95 % interval{part}")
    ax.grid(axis="x")
    ax.grid(axis="y", visible=False)
    figure.legend(loc="outside upper center", ncols=min(4, len(targets)))
    return _svg(figure)


def load_curve(runs: pd.DataFrame) -> str | None:
    """Draw throughput against latency, from the totals of a mix. Without latencies, give None."""
    means = runs.assign(value=np.log(runs["value"].where(runs["value"] > 0)))
    table = np.exp(means.pivot_table("value", ["target", "kind", "clients"], "metric"))
    latency = next(
        (name for name in ("p99", "p95", "p50") if name in table and table[name].notna().all()), ""
    )
    if not latency:
        return None
    theme.apply()
    figure = Figure(figsize=SIZE, layout="constrained")
    ax = figure.add_subplot()
    for (target, kind), own in table.reset_index().groupby(["target", "kind"]):
        look = theme.look(str(kind))
        x, y = own["throughput"], own[latency]
        ax.plot(x, y, marker=look.marker, color=look.colour, mec=theme.INK, mew=0.4, label=target)
        for place, clients in zip(zip(x, y, strict=True), own["clients"], strict=True):
            ax.annotate(f"{clients:g}", place, (4, 3), textcoords="offset points", size=7)
    ax.set(
        xlabel="Transactions a second; beside each point, its clients",
        ylabel=f"{latency} latency (ms)",
    )
    ax.set(xlim=(0, 1.12 * table["throughput"].max()), ylim=(0, 1.15 * table[latency].max()))
    figure.legend(loc="outside upper center", ncols=4)
    return _svg(figure)

"""The two charts of figures/summary.html, as SVG."""

import io
from textwrap import shorten

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from teecost.report.drawing import theme

SIZE = (4.6, 2.5)
# With more rows, those with the largest overhead are shown.
MOST_ROWS = 10


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    # Text stays text, for the browser's fonts; and equal data give equal bytes.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "teecost"}):
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format"))
        )
    return text.getvalue()[text.getvalue().index("<svg") :]


def overheads(parts: pd.DataFrame) -> str:
    """Draw rows of the table of overheads with their intervals, on a line for each `name`."""
    theme.apply()
    figure = Figure(figsize=SIZE, layout="constrained")
    ax = figure.add_subplot()
    names = list(parts.sort_values("extra_time", ascending=False)["name"].unique())
    shown = names[:MOST_ROWS]
    targets = parts[parts["name"].isin(shown)].groupby(["target_name", "kind"])
    for number, ((target, kind), own) in enumerate(targets):
        rows = [shown.index(name) for name in own["name"]]
        value, low, high = own[["extra_time", "extra_low", "extra_high"]].to_numpy().T
        look, offset = theme.look(str(kind)), 0.6 * ((number + 0.5) / len(targets) - 0.5)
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


def load_curve(totals: pd.DataFrame) -> str:
    """Draw throughput against latency from a mix's rows. Without latencies, give nothing."""
    sides = [
        totals.assign(value=totals[side], target=totals[f"{side}_name"], kind=kind)
        for side, kind in (("baseline", "plain"), ("target", totals["kind"]))
    ]
    table = pd.concat(sides).pivot_table("value", ["target", "kind", "clients"], "metric")
    complete = (
        name for name in ("p99", "p95", "p50") if name in table and table[name].notna().all()
    )
    if "throughput" not in table or not (latency := next(complete, "")):
        return ""
    service = totals["service"].iloc[0][:20].replace("$", r"\$")
    what = f"Requests to {service}" if service else "Transactions"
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
        xlabel=f"{what} a second; beside each point, its clients",
        ylabel=f"{latency} latency (ms)",
    )
    ax.set(xlim=(0, 1.12 * table["throughput"].max()), ylim=(0, 1.15 * table[latency].max()))
    figure.legend(loc="outside upper center", ncols=4)
    return _svg(figure)

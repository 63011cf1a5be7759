"""What the Nitro study's figures say besides their points: gaps, failures and the wake-up test."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import binomtest

from teecost.analysis.points import Results
from teecost.analysis.stats import MIN_PAIRS, Overhead, overhead
from teecost.papers import catalog
from teecost.study import RUN

from .views import POLLING, SLEEPING

COMMAND = RUN + "snakemake --cores 4 all --configfile config/nitro.yaml --config only={}"
# Their views have the settings over the network, if the campaign does.
NETWORKED = ("fig05", "fig07", "fig09")


def unmeasured(results: Results, name: str) -> str:
    """What a campaign that ran the item's experiment could not give it."""
    item = catalog.item(name)
    (experiment,) = item.experiments
    if (runs := results.runs(experiment)).empty:
        return ""
    lacks = []
    if not (runs["kind"] == "nitro").any():
        lacks.append("every path into an enclave, which needs a target of kind nitro")
    if item.name in NETWORKED and (runs["link"] == "loopback").all():
        lacks.append("every path over a network, which needs a second host as the client")
    how = f"To measure it: {COMMAND.format(experiment)} (see docs/nitro-host.md)"
    return f"This campaign lacks {', and '.join(lacks)}. {how}" if lacks else ""


def in_papers_order(points: pd.DataFrame) -> pd.DataFrame:
    """Bars and boxes stand as the paper's do, and blocks with the paper's series come first."""
    paper = points[points["origin"] != "measured"]

    def rank(column: str) -> pd.Series:
        known = {value: n for n, value in enumerate(paper[column].unique())}
        return points[column].map(lambda value: known.get(str(value), len(known)))

    foreign = ~points["series"].isin(paper["series"])
    keys = {
        "foreign": foreign.groupby(points["source"]).transform("all"),
        "source": points["source"].factorize()[0],
        **{column: rank(column) for column in ("panel", "x", "series")},
    }
    return points.loc[pd.DataFrame(keys).sort_values(list(keys), kind="stable").index]


def with_failure_intervals(points: pd.DataFrame) -> pd.DataFrame:
    """Student's interval would be empty where no run failed. Clopper and Pearson's is not."""
    points = points.copy()
    for index, row in points[points["unit"] == "%"].iterrows():
        runs = int(row["n"])
        ends = binomtest(round(row["value"] * runs / 100), runs).proportion_ci()
        points.loc[[index], ["low", "high"]] = [100 * ends.low, 100 * ends.high]
    return points


def failures(results: Results, name: str) -> str:
    """How many loads failed, and why."""
    sentences = []
    for view in results.views(name):
        loads = view[view["metric"] == "failed"]
        failed = loads[loads["value"] > 0]
        counts = failed.groupby(["series", "route", "cause"], sort=False).size().rename("runs")
        causes = "; ".join(
            f"{row.runs} of {row.series} in {row.route}: {row.cause}"
            for row in counts.reset_index().itertuples()
        )
        total = f"In {view['comparison'].iloc[0]}, {len(failed)} of {len(loads)} loads failed"
        sentences.append(f"{total} ({causes})." if causes else f"{total}.")
    return " ".join(sentences)


def _times(found: Overhead) -> str:
    return f"{found.ratio:.2f} ({found.low:.2f} to {found.high:.2f})"


def _wakeup(rows: pd.DataFrame) -> str:
    longest = rows["x"].max()
    wanted = [(SLEEPING, 0), (SLEEPING, longest), (POLLING, longest)]
    table = rows.pivot(index="pair", columns=["mode", "x"], values="value")
    table = table.reindex(columns=wanted).dropna()
    if len(table) < MIN_PAIRS:
        return f"with under {MIN_PAIRS} runs of each mode, nothing is compared."
    busy, paused, polled = (table[column] for column in wanted)
    slowed, won = overhead(busy, paused), overhead(polled, paused)
    text = (
        f"a pause of {longest:,.0f} µs multiplies the median round trip by {_times(slowed)}, and "
        f"busy polling then divides it by {_times(won)}."
    )
    if rows["kind"].iloc[0] != "nitro":
        return text
    if slowed.low <= 1:
        return f"{text} No delay from a pause is clear, so nothing supports a wake-up delay."
    if won.low <= 1:
        return f"{text} No gain from polling is clear, so the delay is not shown to be a wake-up."
    size = "less than" if won.high < 10 else "at least" if won.low >= 10 else "possibly"
    return f"{text} That supports a wake-up delay, of {size} the paper's factor of ten."


def wakeup_findings(results: Results) -> Iterator[str]:
    """A paragraph for each comparison. Only an enclave's paths bear on the hypothesis."""
    for view in results.views("nitro/wakeup"):
        found = [f"On {path}, {_wakeup(rows)}" for path, rows in view.groupby("panel", sort=False)]
        if not (view["kind"] == "nitro").any():
            found.append("None of this ran in an enclave, so it says nothing about Nitro.")
        yield " ".join(found)

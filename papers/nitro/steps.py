"""The steps that the Nitro notebooks share. docs/notebooks.md lists the public names."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd
from scipy.stats import binomtest

from teecost.analysis.marking import in_order, named, with_setting
from teecost.analysis.points import Results
from teecost.experiments.network import links
from teecost.papers import catalog
from teecost.study import RUN

from . import names

# By the label of each path: the paper's five, and two that it lacks.
SETTINGS = pd.DataFrame.from_dict(
    {
        "LL": (names.LL, "plain"),
        "LLP": (names.LLP, "plain/2"),
        "LNE": (names.LNE, "nitro"),
        "N": (names.N, "plain/3"),
        "NNE": (names.NNE, "nitro/2"),
        "LPNE": ("LPNE: local, proxied, enclave", "nitro/3"),
        "NP": ("NP: network, proxied", "plain/4"),
    },
    orient="index",
    columns=["series", "style"],
)
# For seaborn. At a rate of zero, a solid interval would look like a bar.
FAILURE_BARS = {"err_kws": {"color": "0.55", "linewidth": 0.7, "linestyle": ":"}}
_INSTANCE_TYPE = re.compile(r"\b[a-z][a-z0-9-]*\.(?:\d*xlarge|large|metal[a-z0-9-]*)\b")
_COMMAND = RUN + "snakemake --cores 4 all --configfile config/nitro.yaml --config only={}"
# These figures have paths over the network, if the campaign does.
_NETWORKED = ("fig05", "fig07", "fig09")


def with_paths(rows: pd.DataFrame) -> pd.DataFrame:
    """Move the paper's label for each path to `route`, and spell the path out for the note."""
    text = rows["setting"] + " is " + rows["path"]
    text = text.mask(rows["link"] == links.LOOPBACK, text + " on one machine")
    is_from_host = rows["own_host"] & (rows["link"] != links.LOOPBACK)
    text = text.mask(is_from_host, text + ", from the guest's own host")
    return in_order(with_setting(rows.assign(route=rows["setting"]), text), "route", SETTINGS.index)


def by_target(rows: pd.DataFrame, what: pd.Series, shades: Mapping[str, int]) -> pd.DataFrame:
    """Make series such as "socat (plain)", each in a shade of its target's colour, from 1 to 4."""
    kind = rows["kind"].mask((rows["side"] == "target") & (rows["kind"] == "plain"), "twin")
    variants = {name: f"/{shade}" for name, shade in shades.items() if shade > 1}
    style = kind + what.map(lambda name: variants.get(name, "")).astype(str)
    return named(rows, what + " (" + rows["target"] + ")", style)


def as_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """Make each `route` a series. Only beside an enclave does it take the paper's very name."""
    series, style = (rows["route"].map(SETTINGS[column]) for column in ("series", "style"))
    if (rows["kind"] == "nitro").any():
        return named(rows, series, style)
    in_shades = SETTINGS.loc[["LL", "LLP", "N", "NP"], "series"]
    return by_target(rows, series, {name: shade for shade, name in enumerate(in_shades, 1)})


def instance_type(rows: pd.DataFrame) -> str:
    """Give the EC2 type behind one target's rows, or the target's name if its host tells none."""
    found = _INSTANCE_TYPE.search(rows["hardware"].iloc[0])
    return found[0] if found else str(rows["target"].iloc[0])


def as_loads(runs: pd.DataFrame) -> pd.DataFrame:
    """Give each metric of a Redis load a panel. The mean of `failed` is then a rate in percent."""
    rows = in_order(with_paths(runs), "metric", ("throughput", "latency", "failed"))
    is_failure = rows["metric"] == "failed"
    return rows.assign(
        panel=rows["metric"],
        value=rows["value"].mask(is_failure, 100 * rows["value"]),
        unit=rows["unit"].mask(is_failure, "%").replace("requests/s", "ops/s"),
    )


def with_failure_intervals(points: pd.DataFrame) -> pd.DataFrame:
    """Student's interval would be empty where no run failed. Clopper and Pearson's is not."""
    points = points.copy()
    for index, row in points[points["unit"] == "%"].iterrows():
        runs = int(row["n"])
        ends = binomtest(round(row["value"] * runs / 100), runs).proportion_ci()
        points.loc[[index], ["low", "high"]] = [100 * ends.low, 100 * ends.high]
    return points


def describe_failures(views: Iterable[pd.DataFrame]) -> str:
    """Say for each comparison how many loads failed, and why."""
    sentences = []
    for view in views:
        loads = view[view["metric"] == "failed"]
        failed = loads[loads["value"] > 0]
        counts = failed.groupby(["series", "route", "cause"], sort=False).size().rename("runs")
        causes = "; ".join(
            f"{row.runs} of {row.series} in {row.route}: {row.cause}"
            for row in counts.reset_index().itertuples()
        )
        run = view.iloc[0]
        where = f"In {run['comparison']}" if view["side"].nunique() > 1 else f"On {run['target']}"
        total = f"{where}, {len(failed)} of {len(loads)} loads failed"
        sentences.append(f"{total} ({causes})." if causes else f"{total}.")
    return " ".join(sentences)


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


def unmeasured(results: Results, name: str) -> str:
    """Say what a campaign that ran the item's experiment could not give it."""
    item = catalog.item(name)
    (experiment,) = item.experiments
    if (runs := results.runs(experiment)).empty:
        return ""
    lacks = []
    if not (runs["kind"] == "nitro").any():
        lacks.append("every path into an enclave, which needs a target of kind nitro")
    if item.name in _NETWORKED and (runs["link"] == links.LOOPBACK).all():
        lacks.append("every path over a network, which needs a second host as the client")
    how = f"To measure it: {_COMMAND.format(experiment)} (see docs/nitro-host.md)"
    return f"This campaign lacks {', and '.join(lacks)}. {how}" if lacks else ""

"""Overhead by kind of work and kind of target, all as the percent of time that is added.

The paper on databases ran SEV, and no later generation. The paper on generations often gives one
bound for several, which each of them then shows.

Measured memory counts only beyond the host's last-level cache, and a network only beyond the
loopback.

Your comparisons count if their baseline is `plain`, from six pairs on. The mechanisms and `tdx` get
columns of their own. Emulated runs and imported numbers never count.
"""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from functools import cache
from typing import Any

import pandas as pd

from teecost.analysis.points import OVERRIDDEN, Results
from teecost.analysis.settings import TITLES, newest_storage, storage_phrase
from teecost.analysis.stats import is_rate
from teecost.errors import TeecostError
from teecost.papers import catalog
from teecost.papers.kinds_of_work import FURTHER, TEES, Benchmark, benchmarks
from teecost.published import shipped

LOSS = "100 × loss / (100 − loss), of the printed share of the rate that is lost"
Fields = dict[str, Any]


@dataclass(frozen=True)
class Entry:
    """One benchmark on one kind of target, from one source. A cell may have several."""

    work: str
    kind: str
    benchmark: str
    name: str
    origin: str
    # The smallest and the largest of its points. A bound has NaN at its open end.
    low: float
    high: float
    text: str
    points: int
    item: str
    source: str
    hardware: str
    formula: str = ""
    # Of a measured entry: the fewest pairs, and the ends of all its points' 95 % intervals.
    comparison: str = ""
    n: float = math.nan
    interval_low: float = math.nan
    interval_high: float = math.nan
    caution: str = ""
    override: bool = False


def number(value: float) -> str:
    decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 1 else 2
    text = f"{round(value, decimals) + 0:,.{decimals}f}"
    return (text.rstrip("0").rstrip(".") if decimals else text).replace("-", "−")


def span(low: float, high: float) -> str:
    if math.isnan(low) or math.isnan(high):
        return f"≤ {number(high)} %" if math.isnan(low) else f"≥ {number(low)} %"
    return f"{' to '.join(dict.fromkeys([number(low), number(high)]))} %"


def _time_added(loss: pd.Series) -> pd.Series:
    if (loss >= 100).any():
        raise TeecostError(f"no rate can lose {loss.max():g} %. Is that a share added to a `time`?")
    return 100 * loss / (100 - loss)


def _ends(lows: pd.Series, highs: pd.Series) -> Fields:
    low, high = float(lows.min(skipna=False)), float(highs.max(skipna=False))
    return {"low": low, "high": high, "text": span(low, high), "points": len(lows)}


def _against_twins(points: pd.DataFrame, twins: tuple[tuple[str, str], ...]) -> pd.DataFrame:
    """The targets' points, each as a share of its baseline's speed."""
    parts = []
    for target, baseline in twins:
        below = points[points["series"] == baseline]
        own = points[points["series"] == target]
        # Where x only repeats the series' name, each has one point.
        on = ["panel"] if len(own) == len(below) == 1 else ["panel", "x"]
        both = own.merge(below[[*on, "value"]], on=on, suffixes=("", "_below"))
        ratio = both["value"] / both["value_below"]
        parts.append(both.assign(value=ratio.where(both["unit"].map(is_rate), 1 / ratio), unit="×"))
    return pd.concat(parts)


def _published(benchmark: Benchmark) -> Iterator[Fields]:
    item = catalog.item(benchmark.item)
    if not benchmark.published:
        return
    points = shipped.points(item).query("form != 'missing'")
    points = points.query(benchmark.published, engine="python")
    if benchmark.twins:
        points = _against_twins(points, benchmark.twins)
    for kind, own in points.groupby(points["style"].str.split("/").str[0], sort=False):
        printed = (own["origin"] == "printed").all()
        if (own["unit"] == "×").all():
            lows = highs = 100 * (1 / own["value"] - 1)
            formula = "100 × (the baseline's speed / the target's − 1)"
        else:
            lows, highs, formula = own["value"].fillna(own["low"]), own["value"], ""
            highs = highs.fillna(own["high"])
            if not (own["of"].isin(["rate", "time"]).all() and own["of"].nunique() == 1):
                raise TeecostError(
                    f"{item.id}: say in the column `of` of printed.csv whether these overheads are "
                    "the share lost of a `rate` or the share added to a `time`."
                )
            if own["of"].iloc[0] == "rate":
                stated = _ends(lows, highs)["text"]
                lows, highs, formula = _time_added(lows), _time_added(highs), f"{LOSS}: {stated}"
        ends = _ends(lows, highs)
        if (own["form"] == "about").any():
            ends["text"] = f"≈ {ends['text']}"
        yield ends | {
            "kind": kind,
            "benchmark": benchmark.id,
            "name": f"{benchmark.name} {benchmark.scope}".strip(),
            "origin": "authors" if not printed else "derived" if formula else "printed",
            "source": f"{catalog.paper(item.paper).title}, "
            + ("its text" if printed else "raw data"),
            "hardware": own["hardware"].iloc[0],
            "formula": formula,
        }


def _parts(
    benchmark: Benchmark, runs: pd.DataFrame
) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    """Give each comparison's runs with an id and a name. Each further engine has its own."""
    for comparison, own in runs.groupby("comparison"):
        if "engine" not in own:
            yield comparison, benchmark.id, benchmark.name, own
            continue
        own = newest_storage(own)
        for rank, engine in enumerate(one for one in TITLES if one in set(own["engine"])):
            name = f"{benchmark.name} on {TITLES[engine]}{storage_phrase(own).iloc[0]}"
            key = f"{benchmark.id}-{engine}" if rank else benchmark.id
            yield comparison, key, name, own[own["engine"] == engine]


def _measured(benchmark: Benchmark, results: Results) -> Iterator[Fields]:
    runs = results.runs(benchmark.experiment)
    for comparison, key, name, own in _parts(benchmark, runs[runs["origin"] == "measured"]):
        kinds = own.groupby("side")["kind"].agg(set)
        # A campaign may hold runs from before a target changed its kind. Those are no one TEE's.
        if kinds.get("baseline") != {"plain"} or len(kinds.get("target", ())) != 1:
            continue
        (kind,) = kinds["target"]
        if kind not in TEES | FURTHER:
            continue
        llc = max(results.caches_of(own).values(), default=math.inf)
        own = own.assign(target_kind=kind)
        try:
            own = own.query(benchmark.measured or "~fact", engine="python", local_dict={"llc": llc})
        except pd.errors.UndefinedVariableError:  # no run has that label, so none is meant
            continue
        found = results.overheads(own).dropna(subset="ratio")
        if (found := found if benchmark.measured else found[found["leads"]]).empty:
            continue
        value, low, high = (found[f"extra_{end}"] for end in ("time", "low", "high"))
        about, ends = results.about(own), _ends(value, value)
        ends["text"] += (mark := OVERRIDDEN * about["override"])
        yield ends | {
            "kind": kind,
            "benchmark": key,
            "name": name,
            "origin": "measured",
            "source": f"{about['targets']} (campaign {results.campaign}){mark}",
            "override": about["override"],
            "hardware": about["hardware"],
            "comparison": comparison,
            "n": int(found["n"].min()),
            "interval_low": float(low.min()),
            "interval_high": float(high.max()),
            "caution": about.get("text", ""),
        }


@cache
def _published_once(benchmark: Benchmark) -> list[Fields]:
    return list(_published(benchmark))


def entries(results: Results) -> list[Entry]:
    return [
        Entry(work=work, item=one.item, **found)
        for work, own in benchmarks(results.papers).items()
        for one in own
        for found in (*_published_once(one), *(_measured(one, results) if one.experiment else ()))
    ]


def frame(found: list[Entry]) -> pd.DataFrame:
    return pd.DataFrame(map(asdict, found), columns=[one.name for one in fields(Entry)])

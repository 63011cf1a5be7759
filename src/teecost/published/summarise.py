"""From the authors' runs to points: rows of statistics.csv, but for their item."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.errors import TeecostError
from teecost.experiments.sample import is_cost, is_rate
from teecost.papers.catalog import OVERHEAD

PLACE = ["panel", "series", "x"]
QUANTILES = {"min": 0, "q1": 0.25, "median": 0.5, "q3": 0.75, "max": 1}
# All other columns tell runs apart, and go into a point's formula.
NO_PARAMETERS = {*PLACE, "value", "unit", "style", "kind", "run", "file", "formula", "experiment"}


def _formulas(runs: pd.DataFrame) -> list[str]:
    """Say for each point how a value follows from the files, and what all its runs share."""
    grouped = runs.groupby(PLACE, sort=False)
    names = [name for name in runs if name not in NO_PARAMETERS]
    shared = grouped[names].first().astype(object).where(grouped[names].nunique(dropna=False) == 1)

    def spell(name: object, value: object) -> str:
        return f"{name}={value:.12g}" if isinstance(value, float) else f"{name}={value}"

    return [
        f"{how} where {', '.join(spell(*pair) for pair in row.items() if pd.notna(pair[1]))}"
        for how, row in zip(grouped["formula"].first(), shared.to_dict("records"), strict=True)
    ]


def find_pooled(runs: pd.DataFrame) -> list[str]:
    """Name the parameters that vary within a point. Unlike a result, their values repeat."""
    place = [name for name in ("panel", "series", "target", "x") if name in runs]
    pooled = []
    for name in (name for name in runs if name not in (*NO_PARAMETERS, *place)):
        counts = runs.groupby([*place, name]).size()
        if len(counts) > runs.dropna(subset=name).groupby(place).ngroups and counts.min() > 1:
            pooled.append(str(name))
    return pooled


def _statistics(runs: pd.DataFrame) -> pd.DataFrame:
    if absent := {"x", "value", "unit", "target", "kind"} - set(runs):
        raise TeecostError(f"the authors' runs lack the column `{min(absent)}`. Assign it.")
    usual = {"panel": "", "series": runs["target"], "style": runs["kind"], "formula": "value"}
    runs = runs.assign(**{name: runs.get(name, default) for name, default in usual.items()})
    if runs[PLACE].isna().any(axis=None):
        raise TeecostError("some of the authors' runs have no panel, series or x. Filter them out.")
    grouped = runs.groupby(PLACE, sort=False)
    if (grouped["unit"].nunique() > 1).any():
        raise TeecostError("a point of the authors' has several units. Choose one `metric`.")
    points = grouped.agg(
        style=("style", "first"),
        unit=("unit", "first"),
        n=("value", "size"),
        mean=("value", "mean"),
        sd=("value", "std"),
        file=("file", lambda files: " ".join(sorted(set(files)))),
    )
    quantiles = {name: grouped["value"].quantile(share) for name, share in QUANTILES.items()}
    return points.assign(**quantiles, origin="authors", formula=_formulas(runs)).reset_index()


def ratios(above: pd.DataFrame, below: pd.DataFrame) -> pd.DataFrame:
    """Divide each point of `above` by that of `below` with its panel and x. Both are runs.

    The runs are not paired, so the 95 % interval is Welch's, on the logarithm of the ratio.
    """
    points, others = _statistics(above), _statistics(below)
    if len(twice := others[others.duplicated(["panel", "x"], keep=False)]):
        raise TeecostError(
            f"the authors' runs have several baselines at x = {twice['x'].iloc[0]}: "
            f"{', '.join(twice['series'].unique())}. Keep one of them."
        )
    both = points.merge(others, on=["panel", "x"], suffixes=("", "_below"))
    counts = both[["n", "n_below"]].to_numpy()
    spreads = both[["sd", "sd_below"]].to_numpy() / both[["mean", "mean_below"]].to_numpy()
    variances = pd.DataFrame(spreads**2 / counts)
    total = variances.sum(axis="columns", skipna=False).replace(0, np.nan)
    freedom = total**2 / (variances**2 / (counts - 1)).sum(axis="columns")
    ratio, half = both["mean"] / both["mean_below"], stdtrit(freedom, 0.975) * np.sqrt(total)
    files = (both["file"] + " " + both["file_below"]).str.split()
    return both[[*PLACE, "style"]].assign(
        **{"origin": "derived", "unit": "×", "n": counts.min(axis=1), "mean": ratio},
        **{"low": ratio * np.exp(-half), "high": ratio * np.exp(half)},
        of=np.where(both["unit"].map(is_rate).astype(bool), "rate", "time"),
        formula="mean(" + both["formula"] + ") / mean(" + both["formula_below"] + ")",
        file=files.map(lambda names: " ".join(sorted(set(names)))),
    )


def summarise(runs: pd.DataFrame) -> pd.DataFrame:
    """Give the statistics of `value` for each `panel`, `series` and `x`.

    The panel Overhead holds each series against the one of kind plain, in percent: the share that
    is lost of a rate, and the share that is added to anything else.
    """
    is_overhead = runs.get("panel", pd.Series("", runs.index)) == OVERHEAD
    if not is_overhead.any():
        return _statistics(runs)
    is_plain = runs["kind"] == "plain"
    if not (is_overhead & is_plain).any():
        raise TeecostError("an overhead needs a baseline. Give the authors' the `kind` plain.")
    for unit in runs.loc[is_overhead, "unit"].unique():
        if not (is_rate(unit) or is_cost(unit)):
            raise TeecostError(
                f"it is not clear whether more {unit} is better. Write a rate's unit with /s, or "
                "end the unit in (higher is better) or (lower is better)."
            )
    found = ratios(runs[is_overhead & ~is_plain], runs[is_overhead & is_plain])
    is_lost = found["of"] == "rate"
    ends = (found[["low", "mean", "high"]] - 1).mul(np.where(is_lost, -100, 100), axis="index")
    found = found.assign(
        **{"unit": "%", "mean": ends["mean"]},
        low=ends["low"].mask(is_lost, ends["high"]),
        high=ends["high"].mask(is_lost, ends["low"]),
        formula=("100 × (1 − " + found["formula"] + ")").where(
            is_lost, "100 × (" + found["formula"] + " − 1)"
        ),
    )
    return (
        pd.concat([_statistics(runs[~is_overhead]), found], ignore_index=True)
        if not is_overhead.all()
        else found
    )

"""Whether a user's own campaign bears a claim out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost import catalog
from teecost.analysis.points import OVERRIDDEN, Results
from teecost.analysis.stats import MIN_PAIRS, is_rate
from teecost.analysis.views import OVERHEAD, VIEWS, styles
from teecost.claims.claim import Claim, Data, NoData, evaluate
from teecost.claims.stated import ROUGH
from teecost.published import shipped
from teecost.published.shipped import KEY

# Only a ratio can be expected to carry over to another machine.
RELATIVE = ("%", "×")


@dataclass(frozen=True)
class Judgement:
    verdict: str
    detail: str


def _rows(item: catalog.Item, view: pd.DataFrame) -> pd.DataFrame:
    """A value per pair and point, under the name of the paper's series for the same kind."""
    view = view.assign(style=styles(view), x=[shipped.x_text(x) for x in view["x"]])
    place = ["panel", "x", "pair"]
    baseline = view.query("side == 'baseline'").set_index(place)["value"].rename("baseline")
    view = view.join(baseline, on=place).query("panel != @OVERHEAD or side == 'target'")
    view = view.assign(
        value=view["value"].mask(view["panel"] == OVERHEAD, view["value"] / view["baseline"])
    )
    names = shipped.points(item).drop_duplicates(["panel", "style"])[["panel", "style", "series"]]
    own = view[[*place, "style", "value", "unit"]]
    return own.merge(names, on=["panel", "style"]).assign(item=item.name)


def _means(rows: pd.DataFrame) -> Data:
    logs = rows.assign(mean=np.log(rows["value"])).groupby([*KEY, "unit"], sort=False)["mean"]
    table = np.exp(logs.mean()).reset_index()
    sign = np.where(table["unit"].map(is_rate), -100, 100)
    table["mean"] = table["mean"].mask(table["panel"] == OVERHEAD, sign * (table["mean"] - 1))
    return Data(table.assign(median=table["mean"]))


class Comparison:
    """One measured comparison in a paper's terms: a value for each pair and point."""

    def __init__(self, name: str, rows: pd.DataFrame) -> None:
        self.name = name
        self.rows = rows

    def judge(self, claim: Claim) -> Judgement | None:
        if claim.compute is None:
            return None
        whole = _means(self.rows)
        try:
            ends = claim.stated.ends(evaluate(claim.compute, whole))
        except NoData:
            return None
        used = self.rows.merge(pd.DataFrame(set(whole.used), columns=KEY))
        pairs = int(used.groupby(KEY).size().min())
        if pairs < MIN_PAIRS:
            return Judgement("inconclusive", f"{self.name}: under {MIN_PAIRS} pairs")
        if claim.stated.unit not in RELATIVE:
            shown = claim.stated.show(ends)
            return Judgement("inconclusive", f"{self.name}: {shown}, on other hardware")
        # The jackknife: it gives an interval for any smooth computation, and respects the pairing.
        left_out = np.array(
            [
                claim.stated.ends(evaluate(claim.compute, _means(used[used["pair"] != pair])))
                for pair in used["pair"].unique()
            ]
        )
        halves = stdtrit(pairs - 1, 0.975) * np.sqrt((len(left_out) - 1) * left_out.var(axis=0))
        # Another machine is not expected to repeat the last digit.
        checks = list(zip(ends, halves, claim.stated.windows(at_least=ROUGH), strict=True))
        if any(end + half < low or end - half > high for end, half, (low, high) in checks):
            verdict = "differs"
        elif all(low <= end - half and end + half <= high for end, half, (low, high) in checks):
            verdict = "agrees"
        else:
            verdict = "inconclusive"
        shown = f"{claim.stated.show(ends)} ± {halves.max():.2g}"
        return Judgement(verdict, f"{self.name}: {shown}")


def comparisons(paper: catalog.Paper, results: Results) -> Iterator[Comparison]:
    """Those whose target is of a kind that the paper studied. `ssbd` is no paper's kind."""
    found: dict[str, list[pd.DataFrame]] = {}
    for item in (item for item in paper.items if item.id in VIEWS):
        for view in results.views(item.id):
            if view.query("side == 'target'")["kind"].isin(paper.kinds).any():
                name = f"{view['comparison'].iloc[0]} at {view['scale'].iloc[0]} scale"
                name += OVERRIDDEN if view["override"].any() else ""
                found.setdefault(name, []).append(_rows(item, view))
    for name, parts in found.items():
        yield Comparison(name, pd.concat(parts, ignore_index=True))


def judge(claim: Claim, measured: list[Comparison]) -> Judgement:
    found = [judgement for one in measured if (judgement := one.judge(claim))]
    if not found:
        return Judgement("not measured", "")
    verdicts = {one.verdict for one in found}
    verdict = verdicts.pop() if len(verdicts) == 1 else "inconclusive"
    return Judgement(verdict, "; ".join(one.detail for one in found))

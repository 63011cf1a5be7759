"""Whether a user's own campaign bears a claim out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from teecost.analysis import side_by_side
from teecost.analysis.marking import changed_by_grid
from teecost.analysis.points import OVERRIDDEN, Results, by_pair
from teecost.analysis.stats import MIN_PAIRS, is_rate, replicates_of
from teecost.claims.claim import Claim, Data, evaluate
from teecost.claims.stated import ROUGH
from teecost.config.model import MIN_REPLICATES
from teecost.papers import catalog
from teecost.papers.catalog import OVERHEAD
from teecost.published import shipped
from teecost.published.shipped import KEY

# Only a ratio can be expected to carry over to another machine.
RELATIVE = ("%", "×")
JOINED = "\0"
COLUMNS = [*KEY, "replicate", "pair", "value", "unit", "side", "comparison"]


@dataclass(frozen=True)
class Judgement:
    verdict: str
    detail: str


def _rows(item: catalog.Item, view: pd.DataFrame) -> pd.DataFrame:
    """A value per pair and point, of the series that the paper has too, under its names."""
    rows = by_pair(view)
    undrawn = "claims" if len(shipped.statistics(item.paper)) else "text"
    rows = rows.assign(
        item=np.where(rows["drawn"], item.name, undrawn), replicate=replicates_of(rows)
    )
    columns = ["item", "key", "series", "style"]
    known = pd.concat([shipped.statistics(item.paper), shipped.printed(item.paper)])[columns]
    if known.empty:  # the paper has published no points, so a series is named for its side
        sides = (rows["side"] + " " + rows["suffix"]).str.strip()
        rows = rows.assign(series=rows["own_name"].where(rows["own_name"] != "", sides))
        return rows[COLUMNS]
    if names := catalog.paper(item.paper).series:
        own = (rows["kind"] + " " + rows["suffix"]).str.strip()
        rows, on = rows.assign(series=own.map(names).astype(object)), ["item", "key", "series"]
    elif rows["own_name"].any():
        on = ["item", "key", "series"]
    else:
        rows, on = rows.drop(columns="series"), ["item", "key", "style"]
    rows = rows.merge(known.drop_duplicates(on), on=on)
    return rows[COLUMNS]


def _means(rows: pd.DataFrame) -> pd.DataFrame:
    logs = rows.assign(mean=np.log(rows["value"])).groupby([*KEY, "unit"], sort=False)["mean"]
    table = np.exp(logs.mean()).reset_index()
    sign = np.where(table["unit"].map(is_rate), -100, 100)
    table["mean"] = table["mean"].mask(table["key"] == OVERHEAD, sign * (table["mean"] - 1))
    return table.assign(median=table["mean"])


class Comparison:
    """A comparison, or several side by side, in a paper's terms: a value per pair and point."""

    def __init__(
        self,
        name: str,
        rows: pd.DataFrame,
        llc: int | None = None,
        paper: catalog.Paper | None = None,
    ) -> None:
        """JOINED in `name` stands for those of the rows' comparisons that a claim uses."""
        self.name = name
        self.rows = rows
        self.llc, self.paper = llc, paper
        self._whole = _means(rows)

    def judge(self, claim: Claim) -> Judgement | None:
        """A claim with a second reading differs only if it does so in both."""
        first, other = self._judge_reading(claim), claim.other_reading
        if first is None or first.verdict != "differs" or other is None:
            return first
        second = self._judge_reading(replace(claim, stated=other.stated, compute=other.compute))
        if second is None:
            return Judgement("inconclusive", f"{first.detail}; its other reading was not measured")
        verdict = "ambiguous" if second.verdict == "agrees" else second.verdict
        return Judgement(verdict, f"{first.detail}; in its other reading, {second.detail}")

    def _judge_reading(self, claim: Claim) -> Judgement | None:
        if claim.compute is None:
            return None
        whole = Data(self._whole, self.llc, self.paper)
        try:
            ends = claim.stated.ends(evaluate(claim.compute, whole))
        except LookupError:  # NoData, or a series without a point that the claim picks
            return None
        used = self.rows.merge(pd.DataFrame(set(whole.used), columns=KEY))
        pairs = int(used.groupby(KEY)["pair"].nunique().min())
        name = self.name
        if JOINED in name:
            targets = used[used["side"] == "target"]
            own = (targets if len(targets) else used)["comparison"].unique()
            name = name.replace(JOINED, ", ".join(own))
        if pairs < MIN_PAIRS:
            return Judgement("inconclusive", f"{name}: under {MIN_PAIRS} pairs")
        if claim.stated.unit not in RELATIVE:
            shown = claim.stated.show(ends)
            return Judgement("inconclusive", f"{name}: {shown}, on other hardware")
        # The jackknife: it gives an interval for any smooth computation, and respects the pairing.
        # Comparisons side by side each lose their pair of that number.
        # From three replicates on, it leaves out all pairs of one of those at a time.
        samples = used.assign(sample=replicates_of(used))
        if (count := int(samples.groupby(KEY)["sample"].nunique().min())) < MIN_REPLICATES:
            samples, count = used.assign(sample=used["pair"]), pairs
        parts = (_means(used[samples["sample"] != own]) for own in samples["sample"].unique())
        left_out = np.array(
            [claim.stated.ends(evaluate(claim.compute, Data(part, self.llc))) for part in parts]
        )
        halves = stdtrit(count - 1, 0.975) * np.sqrt((len(left_out) - 1) * left_out.var(axis=0))
        # Another machine is not expected to repeat the last digit.
        checks = list(zip(ends, halves, claim.stated.windows(at_least=ROUGH), strict=True))
        if any(end + half < low or end - half > high for end, half, (low, high) in checks):
            verdict = "differs"
        elif all(low <= end - half and end + half <= high for end, half, (low, high) in checks):
            verdict = "agrees"
        else:
            verdict = "inconclusive"
        shown = f"{claim.stated.show(ends)} ± {halves.max():.2g}"
        return Judgement(verdict, f"{name}: {shown}")


def _beside(own: pd.DataFrame, other: pd.DataFrame) -> bool:
    """Whether the other view's target ran on the very host of this one's baseline."""
    baseline, target = own.query("side == 'baseline'"), other.query("side == 'target'")
    return all(set(baseline[name]) == set(target[name]) for name in ("host", "scale"))


def comparisons(paper: catalog.Paper, results: Results) -> Iterator[Comparison]:
    """Those whose target is of a kind that the paper studied.

    `ssbd` is no paper's kind, and judges nothing. It only lends its series to such a comparison on
    its host, for the claims that hold the target against a mitigated process.

    Runs on a changed grid judge nothing either.

    Those that an item has side by side are one, for the claims across generations and guest sizes.
    """
    found: dict[str, list[pd.DataFrame]] = {}
    caches: dict[str, dict[str, int]] = {}
    ran = {kind for name in paper.experiments for kind in results.runs(name)["kind"].unique()}
    for item in paper.items if ran & {*(paper.kinds or ran)} else ():
        try:
            views = [view for view in results.views(item.id) if not changed_by_grid(view)]
        except Exception:  # the item's notebook meets the same error, and reports it
            continue
        kinds = [set(view.loc[view["side"] == "target", "kind"]) for view in views]
        mitigated = [view for view, kind in zip(views, kinds, strict=True) if kind == {"ssbd"}]
        studied = [
            one for one, kind in zip(views, kinds, strict=True) if kind & {*(paper.kinds or kind)}
        ]
        groups = side_by_side.groups(studied) if item.side_by_side else [[one] for one in studied]
        for view, *others in groups:
            name = JOINED if others else view["comparison"].iloc[0]
            name += f" at {view['scale'].iloc[0]} scale"
            name += OVERRIDDEN if view["override"].any() else ""
            if others:
                rows = pd.concat([_rows(item, one) for one in (view, *others)], ignore_index=True)
                yield Comparison(name, rows, paper=paper)
                continue
            lent = [
                _rows(item, one)
                for one in mitigated
                if one is not view and paper.kinds and _beside(view, one)
            ][:1]
            lent = [rows[rows["side"] == "target"] for rows in lent]
            found.setdefault(name, []).extend([_rows(item, view), *lent])
            caches[name] = results.caches_of(view)
    for name, parts in found.items():
        llc = max(caches[name].values(), default=0)
        yield Comparison(name, pd.concat(parts, ignore_index=True), llc, paper)


def judge(claim: Claim, measured: list[Comparison]) -> Judgement:
    found = [judgement for one in measured if (judgement := one.judge(claim))]
    if not found:
        return Judgement("not measured", "")
    verdicts = {one.verdict for one in found}
    verdict = verdicts.pop() if len(verdicts) == 1 else "inconclusive"
    return Judgement(verdict, "; ".join(one.detail for one in found))

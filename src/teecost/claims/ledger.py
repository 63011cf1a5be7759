"""Every claim with its verdict."""

from collections.abc import Iterable

import pandas as pd

from teecost.analysis.points import Results
from teecost.claims import measured, rounding
from teecost.claims.claim import Claim, Computation, Data, X, evaluate
from teecost.claims.stated import Stated
from teecost.papers import catalog
from teecost.published import shipped

COLUMNS = [
    *("id", "paper", "section", "claim", "stated", "recomputed", "measured", "verdict"),
    *("tolerance", "basis", "computation", "item", "measurement", "note"),
    *("our_test", "other_reading", "other_value"),
]
VERDICTS = ["agrees", "consistent", "ambiguous", "differs", "stated only"]


def claims(paper: str) -> list[Claim]:
    listed: list[Claim] = catalog.paper(paper).part("claims", "CLAIMS", [])
    return listed


class _ByTitle(Data):
    """A notebook sees titles, so it may name a panel by that too."""

    def _select(self, item: str, panel: X | None = None, **wanted: X | None) -> pd.DataFrame:
        rows = self._items.get(item, pd.DataFrame(columns=["panel", "key"]))
        keys = dict(zip(rows["panel"], rows["key"], strict=True))
        return super()._select(item, keys.get(panel, panel), **wanted)


def printed_data(paper: str) -> Data:
    """A bound or a range has no `mean`. Ask for its `low` or `high`."""
    return _ByTitle(rounding.printed_points(catalog.paper(paper)))


def _test(stated: Stated, computation: Computation, data: Data, rounded: bool) -> tuple[bool, str]:
    """Whether the data give what is stated, and their value. Printed data are `rounded`."""
    values = evaluate(computation, data)
    holds, shown = stated.holds_for(values), stated.show(stated.ends(values))
    if holds or not rounded:
        return holds, shown
    lowest, highest = rounding.bounds(computation, data)
    if not stated.can_hold(lowest, highest):
        return False, shown
    allowed = stated.show([min(stated.ends(lowest)), max(stated.ends(highest))])
    return True, f"{shown} (its rounded inputs allow {allowed})"


def check(claim: Claim, authors: Data | None, printed: Data) -> dict[str, str]:
    """`authors` is None for a paper without raw data."""
    row = dict.fromkeys(["recomputed", "basis", "other_reading", "other_value"], "")
    if claim.compute and authors and not claim.campaign_only:
        computation, data, basis, if_it_holds = claim.compute, authors, "authors' data", "agrees"
    elif claim.arithmetic:
        computation, data, basis, if_it_holds = (
            claim.arithmetic,
            printed,
            "arithmetic",
            "consistent",
        )
    else:
        return row | {"verdict": "stated only"}
    holds, row["recomputed"] = _test(claim.stated, computation, data, data is printed)
    verdict = if_it_holds if holds else "differs"
    if not holds and (other := claim.other_reading):
        holds, row["other_value"] = _test(other.stated, other.compute, data, data is printed)
        verdict, row["other_reading"] = "ambiguous" if holds else "differs", other.how
    return row | {"verdict": verdict, "basis": basis}


def ledger(results: Results, papers: Iterable[str] | None = None) -> pd.DataFrame:
    rows = []
    for paper in results.papers if papers is None else papers:
        statistics, own_paper = shipped.statistics(paper), catalog.paper(paper)
        authors = Data(statistics, paper=own_paper) if len(statistics) else None
        printed = Data(rounding.printed_points(own_paper), paper=own_paper)
        comparisons = list(measured.comparisons(own_paper, results))
        for claim in claims(paper):
            own = measured.judge(claim, comparisons)
            rows.append(
                {
                    "id": f"{paper}-{claim.id}",
                    "paper": paper,
                    "section": claim.section,
                    "claim": claim.text,
                    "stated": str(claim.stated),
                    "our_test": "" if claim.stated.words is None else claim.stated.in_numbers,
                    "tolerance": claim.stated.tolerance,
                    "computation": claim.how,
                    "item": claim.item or "",
                    "measured": own.verdict,
                    "measurement": own.detail,
                    "note": claim.note,
                }
                | check(claim, authors, printed)
            )
    return pd.DataFrame(rows, columns=COLUMNS)

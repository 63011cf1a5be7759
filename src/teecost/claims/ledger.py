"""Every claim with its verdict."""

from collections.abc import Iterable

import pandas as pd

from teecost.analysis.points import Results
from teecost.claims import measured
from teecost.claims.claim import Claim, Data, X, evaluate
from teecost.papers import catalog
from teecost.published import shipped

COLUMNS = [
    *("id", "paper", "section", "claim", "stated", "recomputed", "measured", "verdict"),
    *("tolerance", "basis", "computation", "item", "measurement", "note"),
]
VERDICTS = ["agrees", "differs", "stated only"]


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
    return _ByTitle(shipped.printed(paper).rename(columns={"value": "mean"}))


def check(claim: Claim, authors: Data | None, printed: Data) -> dict[str, str]:
    """`authors` is None for a paper without raw data."""
    if claim.compute and authors and not claim.campaign_only:
        values, basis, if_it_holds = evaluate(claim.compute, authors), "authors' data", "agrees"
    elif claim.arithmetic:
        values, basis, if_it_holds = (
            evaluate(claim.arithmetic, printed),
            "arithmetic",
            "stated only",
        )
    else:
        return {"recomputed": "", "verdict": "stated only", "basis": ""}
    return {
        "recomputed": claim.stated.show(claim.stated.ends(values)),
        "verdict": if_it_holds if claim.stated.holds_for(values) else "differs",
        "basis": basis,
    }


def ledger(results: Results, papers: Iterable[str] | None = None) -> pd.DataFrame:
    rows = []
    for paper in results.papers if papers is None else papers:
        statistics, own_paper = shipped.statistics(paper), catalog.paper(paper)
        authors = Data(statistics, paper=own_paper) if len(statistics) else None
        printed = Data(shipped.printed(paper).rename(columns={"value": "mean"}), paper=own_paper)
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

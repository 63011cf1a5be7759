from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import teecost
from support.constructed import put
from teecost.analysis.points import Results
from teecost.claims import measured
from teecost.claims.claim import Claim, Data, NoData, evaluate, gain
from teecost.claims.ledger import check, claims, ledger, printed_data
from teecost.claims.stated import about, at_least, at_most, between, exactly, spans, up_to
from teecost.papers import catalog
from teecost.published import shipped


@pytest.mark.parametrize(
    ("stated", "holds", "fails"),
    [
        (exactly("75", "%"), [74, 75.9], [71.4]),
        (exactly("3", "×"), [3.4], [3.9]),
        (about("14", "%"), [12.7, 15.3], [14, 15.5]),
        (about("2", "×"), [2.4], [2.6]),
        (up_to("200", "%"), [3, 190], [3, 150]),
        (at_most("3", "%"), [-5, 3.4], [1, 3.6]),
        (at_least("6", "%"), [5.6, 90], [5.4, 90]),
        (between("6", "8", "%"), [7, 7.2], [7, 8.6]),
        (spans("33", "114", "%"), [33.4, 60, 113.6], [50, 114]),
    ],
)
def test_the_wording_sets_the_tolerance(stated, holds, fails):
    assert stated.holds_for(holds) and not stated.holds_for(fails)


@pytest.mark.parametrize("paper", catalog.papers())
def test_each_claim_is_whole(paper):
    listed = claims(paper)
    assert len({claim.id for claim in listed}) == len(listed) > 5
    for claim in listed:
        assert claim.section and claim.text.endswith("."), claim.id
        assert claim.how or not (claim.compute or claim.arithmetic), claim.id
        assert claim.item is None or catalog.item(f"{paper}/{claim.item}")


@pytest.mark.parametrize("paper", ["sgx", "nitro"])
def test_changing_the_data_changes_each_verdict_that_agrees(paper):
    table, printed = shipped.statistics(paper), printed_data(paper)
    rng = np.random.default_rng(0)
    factors = [rng.lognormal(0, 2, len(table)) for _ in range(30)]
    changed = [
        Data(table.assign(**{name: table[name] * factor for name in shipped.NUMBERS}))
        for factor in factors
    ]

    def verdict(claim, data):
        with suppress(NoData, ValueError):
            return check(claim, data, printed)["verdict"]

    agreeing = [claim for claim in claims(paper) if verdict(claim, Data(table)) == "agrees"]
    stuck = [c.id for c in agreeing if not any(verdict(c, data) == "differs" for data in changed)]
    assert agreeing and stuck == []


@pytest.mark.parametrize("paper", ["sev-databases", "sev-generations"])
def test_a_printed_number_is_no_evidence(study, paper):
    table = ledger(Results(), (paper,))
    assert "agrees" not in set(table["verdict"])
    assert "consistent" in set(table["verdict"])
    assert set(table.query("recomputed != ''")["basis"]) == {"arithmetic"}
    # What will judge a campaign has to ask for places that the items have.
    places = Data(shipped.printed(paper).assign(mean=lambda t: np.arange(len(t)) + 1.0))
    assert all(evaluate(claim.compute, places) for claim in claims(paper) if claim.compute)


def campaign(kind, slowdown, noise, pairs=10):
    """Tidy TPC-H rows with a known overhead. They test the rule, and are never stored or drawn."""
    rng = np.random.default_rng(3)
    results = Results()
    runs = pd.DataFrame(
        {
            "comparison": "c",
            "scale": "paper",
            "override": "",
            "side": side,
            "kind": own,
            "target": own,
            "experiment": "tpch",
            "unit": "s",
            "pair": pair,
        }
        | {"run": f"{pair}{side}", "query": f"Q{query}", "value": factor * rng.lognormal(0, noise)}
        | {"engine": "postgres", "scale_factor": 1.0}
        for pair in range(pairs)
        for side, own, factor in (("baseline", "plain", 1), ("target", kind, slowdown))
        for query in range(1, 23)
    )
    put(results, "tpch", runs)
    return list(measured.comparisons(catalog.paper("sev-databases"), results))


@pytest.mark.parametrize(
    ("kind", "slowdown", "noise", "pairs", "verdict"),
    [
        ("sev", 1.131, 0.002, 10, "agrees"),
        ("sev", 1.05, 0.002, 10, "differs"),
        ("sev", 1.131, 0.1, 10, "inconclusive"),
        ("sev", 1.131, 0.002, 5, "inconclusive"),
        ("ssbd", 1.131, 0.002, 10, "not measured"),
        ("sgx", 1.131, 0.002, 10, "not measured"),
    ],
)
def test_only_the_papers_kind_of_target_judges_a_claim(
    study, kind, slowdown, noise, pairs, verdict
):
    (q9,) = [c for c in claims("sev-databases") if c.item == "fig06" and "13.1" in c.stated.numbers]
    assert measured.judge(q9, campaign(kind, slowdown, noise, pairs)).verdict == verdict


def test_a_campaigns_interval_is_the_paired_one():
    times = np.random.default_rng(5).lognormal(0, 0.05, (8, 2)) * [1, 2]
    rows = pd.DataFrame(
        {
            "item": "f",
            "key": "",
            "series": series,
            "x": "",
            "unit": "s",
            "pair": pair,
            "value": value,
        }
        for pair, both in enumerate(times)
        for series, value in zip("ab", both, strict=True)
    )
    claim = Claim(
        "", "", "", about("100", "%"), compute=lambda d: gain(d.value("f", "b"), d.value("f", "a"))
    )
    found = teecost.overhead(*times.T)
    value, half = measured.Comparison("c", rows).judge(claim).detail[3:].split(" % ± ")
    assert float(value) == pytest.approx(100 * (found.ratio - 1), abs=0.05)
    assert float(half) == pytest.approx(50 * (found.high - found.low), rel=0.05)

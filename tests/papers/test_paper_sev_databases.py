"""The printed numbers of Qiu et al., and the claims that rest on them."""

from types import SimpleNamespace

import pandas as pd
import pytest

from teecost.analysis.views import placed
from teecost.claims import measured
from teecost.claims.claim import Data, evaluate
from teecost.claims.ledger import check, claims, printed_data
from teecost.papers import catalog, notebook_views
from teecost.published import shipped

PAPER = "sev-databases"
CLAIMS = {claim.id: claim for claim in claims(PAPER)}


def printed():
    return shipped.printed(PAPER).rename(columns={"value": "mean"})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cpu-primes-20000", [100 / 1440]),
        ("local-ssd-half", [46.38, 54.07]),
        ("tpcc-peak-overhead", [11.421]),
        ("tpcc-ceiling", [11.989, 11.947]),
        ("ycsb-network", [4, 4]),
        ("tpch-worst", [13.1]),
        ("hash-join-overhead", [12.364]),
        ("merge-join-overhead", [1.060]),
        ("best-join-changes", [2.909, 8.042]),
    ],
)
def test_the_arithmetic(name, expected):
    values = evaluate(CLAIMS[name].arithmetic, printed_data(PAPER))
    assert values == pytest.approx(expected, rel=2e-4)


def test_printed_numbers_confirm_nothing_and_are_consistent():
    verdicts = {
        name: check(one, None, printed_data(PAPER))["verdict"] for name, one in CLAIMS.items()
    }
    assert verdicts == {
        name: "consistent" if one.arithmetic else "stated only" for name, one in CLAIMS.items()
    }


@pytest.mark.parametrize(
    ("name", "number", "slip"),
    [("tpcc-peak-overhead", 28673, 28763), ("best-join-changes", 286, 311)],
)
def test_a_slip_in_a_printed_number_shows(name, number, slip):
    changed = Data(printed().replace({"mean": {number: slip}}))
    assert check(CLAIMS[name], None, changed)["verdict"] == "differs"


def test_only_q9_has_an_exact_overhead():
    queries = printed().query("item == 'fig06' and panel == 'Overhead'").set_index("x")
    assert list(queries.index) == [f"Q{number}" for number in range(1, 23)]
    assert queries["mean"].dropna().to_dict() == {"Q9": 13.1}
    assert queries["form"].value_counts().to_dict() == {"at most": 13, "at least": 8, "point": 1}


def test_every_computation_finds_its_places():
    everywhere = Data(printed().assign(mean=1.0))
    for claim in CLAIMS.values():
        if claim.compute:
            assert evaluate(claim.compute, everywhere), claim.id


def test_a_campaign_on_sev_is_judged_query_by_query():
    """Every query takes 13.1 % longer."""
    runs = pd.DataFrame(
        {"side": side, "kind": kind, "pair": pair, "run": f"{side}{pair}", "query": f"Q{query}"}
        | {"value": pair * factor, "comparison": "sev-vs-plain", "scale": "quick", "override": ""}
        for side, kind, factor in (("baseline", "plain", 1), ("target", "sev", 1.131))
        for pair in range(1, 7)
        for query in range(1, 23)
    )
    tpch_by_query = notebook_views.find(catalog.item(f"{PAPER}/fig06"), "measured")
    setting = {"engine": "postgres", "scale_factor": 1.0}
    views = {
        f"{PAPER}/fig06": list(
            placed(catalog.paper(PAPER), tpch_by_query, runs.assign(target=runs["kind"], **setting))
        )
    }
    results = SimpleNamespace(views=lambda name: views.get(name, []), caches_of=lambda _: {})
    results.runs = lambda _: pd.concat(one for own in views.values() for one in own)
    found = list(measured.comparisons(catalog.paper(PAPER), results))
    expected = {
        "tpch-q9": "agrees",
        "tpch-costly": "agrees",
        "tpch-cheap": "differs",
        "tpch-total": "inconclusive",
        "hash-join-overhead": "not measured",
    }
    assert {name: measured.judge(CLAIMS[name], found).verdict for name in expected} == expected

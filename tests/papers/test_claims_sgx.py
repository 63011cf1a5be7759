"""Which claims of the sgx paper a campaign judges, on tables with known values."""

from functools import cache

import pytest
from teecost.papers.sgx.slowdowns import measured_slowdowns

from support.constructed import constructed, halved
from teecost.claims import measured
from teecost.claims.ledger import claims
from teecost.papers import catalog

PAPER = catalog.paper("sgx")
EXPERIMENTS = {name for item in PAPER.items for name in item.experiments}
CLAIMS = {claim.id: claim for claim in claims("sgx")}


@cache
def results(*kinds, **settings):
    return constructed(halved, EXPERIMENTS, kinds, **settings)


@cache
def compared(*kinds, **settings):
    return list(measured.comparisons(PAPER, results(*kinds, **settings)))


def unjudged(comparisons):
    return {
        name
        for name, claim in CLAIMS.items()
        if claim.compute and measured.judge(claim, comparisons).verdict == "not measured"
    }


def test_an_sgx_comparison_judges_all_that_it_can_measure(study):
    # One pair gives no verdict, and spares the jackknife.
    counts = {f"hash-join-misses-{size}-mb" for size in (1, 50, 100)} | {"ten-repetitions"}
    mitigated = {"mitigation-explains-all", "one-thread-after-mitigated", "copy-faster-everywhere"}
    assert unjudged(compared("sgx", pairs=1)) == counts | mitigated
    assert unjudged(compared("sgx", "ssbd", pairs=1)) == counts


def test_ssbd_judges_nothing_and_lends_nothing_to_another_host(study):
    assert compared("ssbd", scale="quick", pairs=1) == []
    apart = constructed(halved, ["join"], ("sgx", "ssbd"), "quick", pairs=1)
    runs = apart.runs("join")
    runs.loc[runs["comparison"] == "ssbd-vs-plain", "host"] = "another"
    assert "mitigation-explains-all" in unjudged(list(measured.comparisons(PAPER, apart)))


def test_a_claim_about_a_size_is_not_judged_on_another(study):
    left = unjudged(compared("sgx", scale="quick", pairs=1, l3_kib=512 << 10))
    assert {"hash-join-build", "hash-join-100-mb", "optimised-rho-gain", "queries-on-par"} <= left
    # Nothing was measured beyond this host's cache.
    assert {"scan-from-memory", "random-access-from-memory"} <= left
    assert not {"optimised-join-near-plain", "scan-cached"} & left


@pytest.mark.parametrize(
    ("name", "verdict", "value"),
    [
        # The tuned joins are ten times as fast, and would show in each of the first three.
        ("optimised-join-near-plain", "differs", "50"),
        ("best-join-loss", "differs", "50"),
        ("query-overhead-after", "differs", "100"),
        ("hash-join-100-mb", "agrees", "50"),
        ("two-sockets-under-half", "agrees", "25"),
        ("remote-scan-16", "differs", "50"),
        ("random-access-256-mb", "agrees", "2"),
        ("growing-enclave-against-static", "differs", "100"),
    ],
)
def test_a_target_at_half_the_speed(study, name, verdict, value):
    found = measured.judge(CLAIMS[name], compared("sgx"))
    assert found.verdict == verdict
    assert float(found.detail.split(": ")[1].split()[0]) == float(value)


def test_table_2_has_every_cell(study):
    points = measured_slowdowns(results("sgx"))
    assert not points.duplicated(["panel", "series", "x"]).any()
    assert points["value"].tolist() == pytest.approx([100] * 12)

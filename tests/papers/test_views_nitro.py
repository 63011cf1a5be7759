"""Where the Nitro study's runs go in its figures, and which claims they may judge."""

import re

import pytest
from teecost.papers.nitro import findings as nitro
from teecost.papers.nitro import names

from support.enclaves import TYPES, campaign
from teecost.claims import measured
from teecost.claims.claim import Data, evaluate
from teecost.claims.ledger import claims
from teecost.papers import catalog
from teecost.published import shipped

PAPER = catalog.paper("nitro")
FIGURES = [item.id for item in (*PAPER.items, *PAPER.extras) if item.experiment]
ONE = ["c6a.2xlarge"]


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEECOST_STUDY", str(tmp_path_factory.mktemp("study")))
        yield


@pytest.fixture(scope="module")
def default(empty):
    return campaign(["laptop"], "ssbd", client=False)


@pytest.fixture(scope="module")
def enclave(empty):
    return campaign(ONE)


@pytest.fixture(scope="module")
def fleet(empty):
    return campaign([*TYPES, "m7i.4xlarge"], names=["bandwidth"], scale="smoke", client=False)


def own(results, name):
    return results.points("nitro/" + name.removeprefix("nitro/")).query("origin == 'measured'")


def values(points, *keys):
    return points.set_index(list(keys))["value"].astype(float).round(3).to_dict()


def computed(results):
    """Each claim's values, from the first comparison that has its points."""
    found = {}
    for comparison in measured.comparisons(PAPER, results):
        data = Data(comparison._whole)
        for claim in claims("nitro"):
            if claim.compute and claim.id not in found:
                try:
                    found[claim.id] = evaluate(claim.compute, data)
                except LookupError:
                    continue
    return found


@pytest.mark.parametrize("name", FIGURES)
def test_without_an_enclave_nothing_is_named_after_one(default, name):
    points = own(default, name)
    assert points.empty == (name in ("nitro/fig08", "nitro/fig10"))
    text = " ".join(map(str, points[["panel", "series", "x", "style", "setting"]].to_numpy().flat))
    text = text.replace("without an enclave", "")
    assert not re.search("vsock|enclave|nitro|network|tcp/ip|lne", text, re.I)
    assert all("client > tcp > " in path for path in points["setting"])
    assert "into an enclave" in nitro.unmeasured(default, name)
    assert "--configfile config/nitro.yaml" in nitro.unmeasured(default, name)


def test_without_an_enclave_no_claim_is_judged(default):
    assert list(measured.comparisons(PAPER, default)) == []
    (text,) = nitro.wakeup_findings(default)
    assert text.endswith("says nothing about Nitro.") and "wake-up" not in text


def test_each_figure_gives_its_own_path_for_a_label(enclave):
    def path(name):
        return own(enclave, name).query("series == @names.LNE")["setting"].iloc[0]

    assert "client > tcp > socat > vsock > socat > tcp > server" in path("fig05")
    assert "client > vsock > server" in path("fig09")
    assert [nitro.unmeasured(enclave, name) for name in FIGURES] == [""] * len(FIGURES)


def test_redis_stands_in_the_papers_order(enclave):
    points = nitro.in_papers_order(enclave.points("nitro/fig05"))
    rates = points.query("origin == 'measured' and panel == 'Throughput'")
    wanted = {"LL": 4e5, "LLP": 3e5, "LNE": 2e4, "N": 2.5e5, "NNE": 1e4}
    assert list(values(rates, "x").items()) == list(wanted.items())


def test_only_the_network_is_called_tcp_ip(enclave):
    largest = values(own(enclave, "fig07").query("x == 2**20"), "series")
    assert (largest["TCP on loopback"], largest["TCP/IP"], largest["VSOCK"]) == (60, 40, 24)


def test_failed_loads_are_counted_and_have_no_throughput(default):
    points = nitro.with_failure_intervals(own(default, "proxies"))
    socat = points.query("series == 'socat (plain)'")
    failed, rates = socat.query("unit == '%'"), socat.query("unit == 'ops/s'")
    assert list(values(failed, "x").values()) == [0, 33.333, 100]
    assert failed["high"].iloc[0] == pytest.approx(100 * (1 - 0.025 ** (1 / 6)))
    assert dict(zip(rates["x"], rates["n"], strict=True)) == dict(
        zip(failed["x"], (6, 4), strict=False)
    )
    assert "16 of 144 loads failed (8 of socat (plain) in LLP: timed out" in nitro.failures(
        default, "nitro/proxies"
    )


def test_instance_types_share_panels(fleet):
    points = own(fleet, "fig06").query("panel == @names.INGRESS and x == 4")
    assert values(points, "series") == TYPES | {"m7i.4xlarge": 5}
    assert points.query("series in @names.SIZES")["source"].nunique() == 1
    assert not points.duplicated(["source", "style"]).any()
    by_processor = own(fleet, "fig10")
    assert by_processor["source"].nunique() == 1
    found = values(by_processor, "x")
    assert set(shipped.statistics("nitro").query("item == 'fig10'")["x"]) < set(found)
    assert (found[names.AMD], found["c7i"], found["m7i.4xlarge"]) == (24, 13, 5)


def test_the_claims_find_their_points(enclave, fleet):
    found = computed(fleet) | computed(enclave)
    # These are about the authors' own runs, or have no computation.
    assert {claim.id for claim in claims("nitro")} - set(found) == {
        *("repetitions", "message-size-vsock-setup", "message-size-tcp-setup", "servers-no-gain")
    }
    assert found["redis-inside-equal"] == pytest.approx([100] * 4)
    assert found["redis-throughput-tenfold"] == pytest.approx([20, 15, 25])
    assert found["round-trip-against-loopback"] == pytest.approx([4, 4])
    assert found["faster-network-no-gain"] == pytest.approx([100 * (11 / 12 - 1)])
    assert found["makers-order"] == pytest.approx([700, 50])
    assert found["enclaves-ingress"] == [3]
    assert found["amd-limit"] == pytest.approx([24])


def test_an_enclave_bears_a_claim_out_or_not(enclave):
    comparisons = list(measured.comparisons(PAPER, enclave))
    by_id = {claim.id: claim for claim in claims("nitro")}
    wanted = {"redis-inside-equal": "agrees", "round-trip-against-loopback": "differs"}
    assert {id: measured.judge(by_id[id], comparisons).verdict for id in wanted} == wanted


@pytest.mark.parametrize(
    ("wakes", "verdict"),
    [
        ((15, 1), "supports a wake-up delay, of at least the paper's"),
        ((3, 1), "supports a wake-up delay, of less than the paper's"),
        ((15, 20), "not shown to be a wake-up"),
        ((0.5, 0.5), "nothing supports a wake-up delay"),
    ],
)
def test_the_wakeup_hypothesis_needs_a_slow_pause_and_a_gain_from_polling(empty, wakes, verdict):
    results = campaign(ONE, names=["wakeup"], scale="smoke", client=False, noise=0.02, wakes=wakes)
    (text,) = nitro.wakeup_findings(results)
    assert text.count(verdict) == 2  # LNE and LPNE, and neither of the baseline's paths

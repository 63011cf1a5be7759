"""Where runs go in the Nitro and DuckDB papers' figures, and which claims they may judge."""

import re

import pandas as pd
import pytest
from matplotlib.text import Text
from teecost.papers.nitro import names, steps

from support.enclaves import TYPES, campaign, duckdb_campaign, keep_rows
from support.notebooks import Kernel
from teecost.claims import measured
from teecost.claims.claim import Data, evaluate
from teecost.claims.ledger import claims
from teecost.papers import catalog
from teecost.published import shipped
from teecost.report.drawing.output import facts_of

PAPER = catalog.paper("nitro")
FIGURES = [item.id for item in (*PAPER.items, *PAPER.extras) if item.experiment]
ONE = ["c6a.2xlarge"]
NOTEBOOKS = ("nitro/redis", "nitro/vsock", "nitro/beyond")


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


def wakeup_prose(monkeypatch, results):
    (text,) = (t for t in Kernel(monkeypatch, results).run_all("nitro/beyond").said if "pause" in t)
    return text


def run_notebooks(monkeypatch, results, notebooks=NOTEBOOKS):
    kernel = Kernel(monkeypatch, results)
    for notebook in notebooks:
        kernel.run_all(notebook)
    texts = [*kernel.said]
    for figure in kernel.figures.values():
        texts += [text.get_text() for text in figure.findobj(Text)]
    assert not [text for text in texts if re.search(r"\bnan\b", text, re.I)]
    return kernel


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
    assert "into an enclave" in steps.unmeasured(default, name)
    assert "--configfile config/nitro.yaml" in steps.unmeasured(default, name)


def test_without_an_enclave_no_claim_is_judged(default, monkeypatch):
    assert list(measured.comparisons(PAPER, default)) == []
    text = wakeup_prose(monkeypatch, default)
    assert text.endswith("says nothing about Nitro.") and "wake-up" not in text


def test_each_figure_gives_its_own_path_for_a_label(enclave):
    def path(name):
        return own(enclave, name).query("series == @names.LNE")["setting"].iloc[0]

    assert "client > tcp > socat > vsock > socat > tcp > server" in path("fig05")
    assert "client > vsock > server" in path("fig09")
    assert [steps.unmeasured(enclave, name) for name in FIGURES] == [""] * len(FIGURES)


def test_redis_stands_in_the_papers_order(enclave):
    points = steps.in_papers_order(enclave.points("nitro/fig05"))
    rates = points.query("origin == 'measured' and panel == 'Throughput'")
    wanted = {"LL": 4e5, "LLP": 3e5, "LNE": 2e4, "N": 2.5e5, "NNE": 1e4}
    assert list(values(rates, "x").items()) == list(wanted.items())


def test_only_the_network_is_called_tcp_ip(enclave):
    largest = values(own(enclave, "fig07").query("x == 2**20"), "series")
    assert (largest["TCP on loopback"], largest["TCP/IP"], largest["VSOCK"]) == (60, 40, 24)


def test_failed_loads_are_counted_and_have_no_throughput(default):
    points = steps.with_failure_intervals(own(default, "proxies"))
    socat = points.query("series == 'socat (plain)'")
    failed, rates = socat.query("unit == '%'"), socat.query("unit == 'ops/s'")
    assert list(values(failed, "x").values()) == [0, 33.333, 100]
    assert failed["high"].iloc[0] == pytest.approx(100 * (1 - 0.025 ** (1 / 6)))
    assert dict(zip(rates["x"], rates["n"], strict=True)) == dict(
        zip(failed["x"], (6, 4), strict=False)
    )
    assert (
        "16 of 144 loads failed (8 of socat (plain) in LLP: timed out"
        in steps.describe_failures(default.views("nitro/proxies"))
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
    wanted = {"redis-inside-equal": "agrees", "round-trip-against-loopback": "ambiguous"}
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
def test_the_wakeup_hypothesis_needs_a_slow_pause_and_a_gain_from_polling(
    empty, monkeypatch, wakes, verdict
):
    results = campaign(ONE, names=["wakeup"], scale="smoke", client=False, noise=0.02, wakes=wakes)
    text = wakeup_prose(monkeypatch, results)
    assert text.count(verdict) == 2  # LNE and LPNE, and neither of the baseline's paths


def test_polling_that_slows_a_round_trip_is_said_to(empty, monkeypatch):
    results = campaign(ONE, names=["wakeup"], scale="smoke", client=False, wakes=(2, 600))
    assert "multiplies it again, by 300.00" in wakeup_prose(monkeypatch, results)


@pytest.mark.slow
def test_both_directions_of_figure_6_have_one_scale(enclave, monkeypatch):
    axes = run_notebooks(monkeypatch, enclave, ["nitro/vsock"]).figures["nitro/fig06"].axes
    assert [ax.get_title() for ax in axes] == [names.INGRESS, names.EGRESS] * 2
    theirs_in, theirs_out, ours_in, ours_out = (ax.get_ylim() for ax in axes)
    assert theirs_in == theirs_out and ours_in == ours_out and ours_in[0] <= 0


@pytest.mark.slow
def test_a_baseline_alone_fills_every_figure_that_needs_no_enclave(study, monkeypatch):
    results = keep_rows(campaign(["laptop"], "ssbd", client=False), "side == 'baseline'")
    kernel = run_notebooks(monkeypatch, results)
    saved = {name: pd.read_csv(study.figures / f"{name}.csv") for name in FIGURES}
    ours = {name: points.query("origin == 'measured'") for name, points in saved.items()}
    assert [name for name, points in ours.items() if points.empty] == ["nitro/fig08", "nitro/fig10"]
    assert all("plain alone" in source for points in ours.values() for source in points["source"])
    # A setting has the colour of the paper's bar above it.
    assert dict(ours["nitro/fig05"][["x", "style"]].to_numpy()) == {"LL": "plain", "LLP": "plain/2"}
    gaps = [text.get_text() for text in kernel.figures["nitro/fig05"].axes[2].texts]
    assert gaps.count("not measured") == 3
    assert any(text.startswith("On plain, 8 of 72 loads failed") for text in kernel.said)


SEVERAL = {
    "colocated": {"clients": [5, 7], "requests": [200_000, 300_000]},
    "relayed": {"steps": [10, 20, 30], "requests": [9000, 10_000]},
    "bandwidth": {"steps": [3, 4], "milliseconds": [10, 20]},
    "roundtrip": {"steps": [8, 2**22], "samples": [20, 30]},
    "proxies": {"requests": [9000, 10_000]},
    "wakeup": {"steps": [0], "samples": [10, 20]},
}
ONLY_SOME = {
    "colocated": {"clients": 5},
    "relayed": {"hops": 2},
    "bandwidth": {"sweep": "bytes"},
    "roundtrip": {"hops": 1, "steps": 1024},
    "proxies": {"proxy": "socat"},
    "wakeup": {"busy_poll": "true"},
}
UNUSUAL = {
    "several values": lambda: campaign(ONE, client=False, grids=SEVERAL),
    "several values without an enclave": lambda: campaign(ONE, "ssbd", client=False, grids=SEVERAL),
    "missing variants": lambda: campaign(ONE, client=False, grids=ONLY_SOME),
    "only streams that Figure 10 lacks": lambda: campaign(
        ONE, names=["bandwidth"], grids={"bandwidth": {"sweep": "streams", "steps": 3}}
    ),
    "one pair": lambda: keep_rows(campaign(ONE, client=False), "pair == 1"),
    "only failed loads": lambda: keep_rows(campaign(ONE, client=False), "metric == 'failed'"),
    "no runs": lambda: campaign(ONE, names=[]),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", UNUSUAL)
def test_any_campaign_draws(study, monkeypatch, name):
    assert set(run_notebooks(monkeypatch, UNUSUAL[name]()).figures) > set(FIGURES)


def test_duckdb_in_an_enclave_has_overheads_under_the_papers_name(study):
    results = duckdb_campaign(["sgx"])
    added = results.points("duckdb-sgx/queries").query("origin == 'measured'")
    assert set(added["series"]) == {"SGX, jemalloc"}
    assert added["value"].tolist() == pytest.approx([200] * 23)
    totals = results.points("duckdb-sgx/configurations").query("origin == 'measured'")
    assert values(totals, "series", "x", "unit") == {
        ("plain", "clear", "s"): 253,
        ("SGX, jemalloc", "encrypted", "s"): 759,
        ("SGX, jemalloc", "encrypted", "×"): 3,
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kept", "grid", "blocks"),
    [
        ("pair > 0", {"scale_factor": [0.1, 0.2]}, 2),
        ("side == 'baseline'", {}, 1),
        ("pair == 1", {}, 1),
        ("engine != 'duckdb'", {}, 0),
    ],
)
def test_any_campaign_of_duckdb_draws(study, monkeypatch, kept, grid, blocks):
    results = keep_rows(duckdb_campaign(grids={"tpch": grid}), kept)
    kernel = run_notebooks(monkeypatch, results, ["duckdb-sgx/tpch"])
    assert kernel.names["configurations"]["source"].nunique() == 1 + blocks
    facts = facts_of(catalog.item("duckdb-sgx/configurations"), kernel.names["configurations"])
    assert ("papers=duckdb-sgx only=tpch" in facts.command) == (blocks == 0)

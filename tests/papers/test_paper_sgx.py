"""The sgx paper: its published points, its claims, and the traps in the authors' files."""

import pytest
from teecost.papers.sgx import readers as sgx
from teecost.papers.sgx.views.histogram import histogram_by_bins, histogram_by_factor

from teecost.claims.claim import Data
from teecost.claims.ledger import check, claims, printed_data
from teecost.papers import catalog
from teecost.published import shipped
from teecost.study import PROJECT

RAW = PROJECT.parent / "shared" / "authors-data" / "sgx"


@pytest.fixture(scope="module")
def data():
    return Data(shipped.statistics("sgx"))


@pytest.fixture(scope="module")
def tidy():
    if not RAW.is_dir():
        pytest.skip("the authors' files are not beside this checkout")
    return sgx.read(RAW)


def judged(name, data):
    claim = next(claim for claim in claims("sgx") if claim.id == name)
    result = check(claim, data, printed_data("sgx"))
    return result["recomputed"], result["verdict"]


def test_figure_1_pools_both_mitigation_flags():
    bars = shipped.points(catalog.item("sgx/fig01"))
    assert bars["value"].round(1).tolist() == [59.4, 758.2, 1422.3, 1482.9]
    assert bars["n"].tolist() == [40, 20, 20, 20]


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (("fig03", "SGX DiE", "PHT"), 274),
        (("fig04", "SGX DiE", 50), 0.607),
        (("fig04", "SGX DiE", "Build"), 2040),
        (("fig08", "SGX DiE", 9, "scalar"), 70.1),
        (("fig08", "SGX DiE", 40, "vectorised"), 50.2),
        (("fig09", "Plain CPU O+M", "RHO", "tables:4000 MiB with 4000 MiB"), 937),
        (("fig11", "SGX DiE", "Mutex"), 219),
        (("fig12", "Plain CPU", "Pre-allocated"), 930),
        (("fig12", "Plain CPU", "Allocated on demand"), 741),
        (("fig12", "SGX DiE", "Growing enclave"), 33.9),
        (("fig13", "SGX DiE", 1 << 20, "relative"), 1.32),
        (("fig14", "Plain CPU", 16), 107.8),
        (("fig15", "Plain CPU", 0.08), 97.9),
        (("fig16", "SGX DiE, remote", 16), 45.9),
        (("table2", "Fits the LLC", "Data-dependent write", "largest"), 239),
        (("table2", "Exceeds the LLC", "Independent random access", "largest"), 190),
        (("table2", "Exceeds the LLC", "Data-dependent write", "largest"), 814),
    ],
)
def test_spot_values(data, place, expected):
    assert data.value(*place) == pytest.approx(expected, rel=0.002)


def test_only_the_doubled_bar_of_figure_10_is_derived(data):
    bars = shipped.statistics("sgx").query("item == 'fig10' and origin == 'derived'")
    assert bars[["panel", "mean"]].round().to_numpy().tolist() == [["As published", 2981]]
    assert round(data.value("fig10", "Plain CPU", "Two sockets, data on one")) == 1288


def test_figure_17_as_published_leaves_out_the_copies(data):
    published, described = (
        data.values("fig17", "Plain CPU O", f"{form}:100") for form in ("published", "described")
    )
    assert published["Q10"] + described["Q10 copy"] == pytest.approx(described["Q10"], rel=1e-3)
    assert described["Q10 copy"] / described["Q10"] == pytest.approx(0.31, abs=0.005)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mutex-loss", ("71.4 %", "differs")),
        ("hash-join-100-mb", ("49.8 %", "differs")),
        ("scan-from-memory", ("3.05 %", "agrees")),
        ("ten-repetitions", ("3 to 13 runs", "differs")),
        # The doubled bar is no evidence for doubling.
        ("two-sockets-double", ("", "stated only")),
    ],
)
def test_verdicts(data, name, expected):
    assert judged(name, data) == expected


def test_a_verdict_follows_the_data():
    points = shipped.statistics("sgx").copy()
    points.loc[points.eval("item == 'fig11' and series == 'SGX DiE' and x == 'Mutex'"), "mean"] = (
        192
    )
    assert judged("mutex-loss", Data(points))[1] == "agrees"


def test_the_authors_histogram_runs_land_where_a_campaign_would(tidy, data):
    runs = tidy.query("experiment == 'histogram' and target == 'Plain CPU'")
    for item, view in (("fig07", histogram_by_bins), ("fig08", histogram_by_factor)):
        means = view(runs).groupby(["panel", "x"])["value"].mean()
        for panel in means.index.unique("panel"):
            published = data.values(item, "Plain CPU", panel)
            assert means[panel][published.index].tolist() == pytest.approx(published.tolist())


def test_the_mitigation_flag_makes_no_new_target_in_an_enclave(tidy):
    totals = tidy[tidy["file"].str.endswith("RHO-phases.csv")].query("metric == 'total'")
    before = totals.query("variant == 'plain'").groupby("target")["value"]
    assert before.size().to_dict() == {"Plain CPU": 3, "Plain CPU M": 3, "SGX DiE": 6}
    assert before.mean().round(3).tolist() == [0.621, 1.337, 1.345]


def test_the_older_files_have_no_mutex_despite_their_lock_column(tidy):
    assert set(tidy.loc[tidy["file"].str.endswith("join-overview.csv"), "queue"]) == {"lock-free"}


def test_a_run_has_each_metric_once_and_names_its_first_line(tidy):
    assert not tidy.duplicated(["run", "metric"]).any()
    run = tidy.query("experiment == 'tpch'").iloc[-1]["run"]
    path, line = run.split(":")
    assert ",throughput," in (RAW / path).read_text().splitlines()[int(line) - 1]

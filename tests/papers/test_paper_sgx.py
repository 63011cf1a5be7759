"""The sgx paper: its published points, its claims, and the traps in the authors' files."""

import re

import pandas as pd
import pytest
from teecost.papers.sgx import readers as sgx

from support.constructed import constructed, full_campaign, halved, put
from support.notebooks import Kernel
from teecost.claims.claim import Data
from teecost.claims.ledger import check, claims, printed_data
from teecost.papers import catalog, notebook_views
from teecost.published import shipped
from teecost.study import PROJECT

RAW = PROJECT.parent / "shared" / "authors-data" / "sgx"
NOTEBOOKS = [name for name in catalog.notebooks() if name.startswith("sgx/")]
GRIDS = {
    "several values": {
        "histogram": {"rows": [1 << 20, 1 << 21]},
        "join": {"threads": [1, 4]},
        "random": {"accesses": [1 << 20, 1 << 21]},
        "scan": {"selectivity": [5, 50]},
        "numa": {"threads": [2, 4]},
        "query": {"threads": [1, 4]},
    },
    "other sizes": {
        "histogram": {"bins": [64]},
        "join": {"build_rows": [1 << 16, 1 << 23], "radix_bits": [8, 9]},
        "random": {"bytes": ["64 MiB"]},
        "scan": {"threads": [4], "bytes": ["1 MiB", "64 MiB"]},
        "numa": {"bytes": ["1 MiB", "2 MiB"]},
        "query": {"scale_factor": [0.5, 1, 2]},
    },
    "one variant": {
        "histogram": {"variant": ["simd"]},
        "join": {"variant": ["tuned"]},
        "random": {"access": ["chase"]},
        "scan": {"output": ["ids"], "data": ["outside"]},
        "numa": {"cores": ["remote"]},
        "query": {"variant": ["tuned"], "query": ["Q12"]},
    },
}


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
    for item in ("fig07", "fig08"):
        view = notebook_views.find(catalog.item(f"sgx/{item}"), "measured")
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


def test_a_formula_gives_the_unit_of_its_point():
    formula = shipped.statistics("sgx").query("item == 'fig07' and unit == 'ms'")["formula"].iloc[0]
    assert formula.startswith("1000 × (cpuCycles / 2.9e9) where target=Plain CPU,")


def unusual_campaign(what):
    if what == "no runs":
        return constructed(halved, [])
    results = full_campaign("sgx", pairs=2 if what == "two pairs" else 6, grids=GRIDS.get(what))
    if what == "the baseline alone":
        for name in catalog.paper("sgx").experiments:
            put(results, name, results.runs(name).query("side == 'baseline'"))
    return results


@pytest.mark.slow
@pytest.mark.parametrize("what", [*GRIDS, "the baseline alone", "two pairs", "no runs"])
def test_the_notebooks_draw_any_campaign(study, monkeypatch, what):
    results = unusual_campaign(what)
    for name in NOTEBOOKS:
        with monkeypatch.context() as patch:
            said = Kernel(patch, results).run_all(name).said
        assert said and not [text for text in said if re.search(r"\bnan\b", text)]
    for item in (item for item in catalog.paper("sgx").items if not item.diagram):
        points = pd.read_csv(study.figures / f"{item.id}.csv")
        assert not points.duplicated(["source", "panel", "series", "x"]).any()
        if item.experiment and what in ("several values", "the baseline alone", "two pairs"):
            assert "measured" in set(points["origin"]), item.id
    table = (study.figures / "sgx/table2.md").read_text()
    assert not re.search(r"\bnan\b", table)
    if what == "several values":
        assert "grid, rows 1048576 (%)" in table and "grid, rows 2097152 (%)" in table


def test_n7_a_logarithmic_axis_on_figure_11_has_tick_labels(study, monkeypatch):
    def with_log_axis(source):
        labels = '    ax.set(xlabel="Task queue"'
        return source.replace(labels, f'    nb.log_axis(ax, "y")\n{labels}')

    kernel = Kernel(monkeypatch, full_campaign("sgx")).run_all("sgx/runtime", with_log_axis)
    figure = kernel.figures["sgx/fig11"]
    figure.draw_without_rendering()
    assert len(figure.axes) == 2
    for ax in figure.axes:
        low, high = ax.get_ylim()
        ticks = ax.get_yticklabels(which="both")
        shown = [tick.get_text() for tick in ticks if low <= tick.get_position()[1] <= high]
        assert ax.get_yscale() == "log" and len(list(filter(None, shown))) >= 2


def test_figure_17_stacks_a_querys_copies_on_its_selections(study, monkeypatch, data):
    figure = Kernel(monkeypatch, constructed(halved, [])).run_all("sgx/scans").figures["sgx/fig17"]
    (ax,) = (ax for ax in figure.axes if ax.get_title() == "SF 100, as described")
    times = data.values("fig17", "SGX DiE O", "described:100")
    # This series is the last of four in the second group.
    bars = [bar for group in ax.containers for bar in group]
    heights = [bar.get_height() for bar in bars if bar.get_center()[0] == pytest.approx(1.3)]
    selections = times["Q10 selection"]
    assert heights == pytest.approx([times["Q10"], selections + times["Q10 copy"], selections])

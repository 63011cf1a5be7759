"""The Nitro paper's statistics and verdicts, against values computed apart from the importer."""

import pytest
from teecost.papers.nitro import names
from teecost.papers.nitro import readers as nitro

from teecost.claims.claim import Data
from teecost.claims.ledger import check, claims, printed_data
from teecost.papers import catalog
from teecost.published import shipped
from teecost.study import PROJECT

RAW = PROJECT.parent / "shared" / "authors-data" / "nitro"
MIB = 2**20


@pytest.fixture(scope="module")
def data():
    return Data(shipped.statistics("nitro"))


@pytest.fixture(scope="module")
def tidy():
    if not RAW.is_dir():
        pytest.skip("the authors' raw files are not here")
    return nitro.read(RAW)


def judge(name, data):
    (claim,) = (claim for claim in claims("nitro") if claim.id == name)
    return check(claim, data, printed_data("nitro"))


def test_redis_keeps_every_run_and_takes_the_median_latency(data):
    rates = {"LL": 368_830, "LLP": 284_206, "LNE": 21_387, "N": 309_682, "NNE": 17_364}
    assert data.values("fig05", panel="throughput").round().to_dict() == rates
    assert data.values("fig05", panel="throughput", stat="n").tolist() == [37, 36, 3, 10, 11]
    latencies = data.values("fig05", panel="latency").round(3)
    assert latencies.tolist() == [0.052, 0.086, 1.452, 0.082, 1.726]


def test_figure_6_has_only_the_plotted_stream_counts(data):
    counts = data.values("fig06", stat="n")
    assert counts.index.unique().tolist() == [1, 2, 4, 5, 6, 7, 8, 16]
    assert counts.value_counts().to_dict() == {8: 29, 9: 35}


@pytest.mark.parametrize(
    ("panel", "vsock", "runs", "tcp"),
    [
        ("published", 15.6, 5, 46.4),
        # The omitted rows are in Mbit/s, and the others in Gbit/s.
        ("unfiltered", 9.9, 8, 46.4),
        ("described", 7.3, 1, 30.9),
    ],
)
def test_figure_7_at_its_largest_size(data, panel, vsock, runs, tcp):
    assert data.values("fig07", "VSOCK", panel).index.tolist() == [2**p for p in range(6, 21)]
    assert round(data.value("fig07", "VSOCK", MIB, panel), 1) == vsock
    assert data.value("fig07", "VSOCK", MIB, panel, "n") == runs
    assert round(data.value("fig07", "TCP/IP", MIB, panel), 1) == tcp


def test_enclaves_are_summed_before_they_are_averaged(data):
    assert data.values("fig08", names.INGRESS).round(1).tolist() == [13.2, 23.7, 28.9, 29.7]
    assert data.values("fig08", names.EGRESS).round(1).tolist() == [6.3, 9.6, 9.5, 9.5]
    assert set(data.values("fig08", stat="n")) == {9}


@pytest.mark.parametrize(
    ("setting", "median"),
    [(names.LL, 19.6), (names.LLP, 43.3), (names.LNE, 77.5), (names.N, 48.7), (names.NNE, 1056)],
)
def test_round_trips_belong_to_their_settings(data, setting, median):
    small = data.values("fig09", setting, "median").loc[:1024]
    assert small.mean() == pytest.approx(median, rel=0.002)


def test_processors(data):
    assert data.values("fig10", panel="makers").round(1).tolist() == [14.7, 22.1, 2.6]
    assert data.values("fig10", panel="generations").round(1).tolist() == [15.8, 14.7, 13.3]


@pytest.mark.parametrize(
    ("name", "recomputed", "verdict"),
    [
        ("summary-range", "0.181 to 3.11 GB/s", "ambiguous"),
        ("summary-top-as-gbit", "24.9 Gbit/s", "agrees"),
        ("repetitions", "3 runs", "differs"),
        ("redis-latency-rise", "27.9 ×", "ambiguous"),
        ("round-trip", "77.3 to 77.6 µs", "agrees"),
        ("redis-inside-equal", "", "stated only"),
    ],
)
def test_verdicts(data, name, recomputed, verdict):
    found = judge(name, data)
    assert (found["recomputed"], found["verdict"]) == (recomputed, verdict)


def test_the_summary_would_hold_in_gigabytes_if_the_data_were_faster():
    table = shipped.statistics("nitro").copy()
    table.loc[table["x"] == "Slowest", "mean"] = 3 * 8
    table.loc[table["x"] == "Fastest", "mean"] = 25 * 8
    assert judge("summary-range", Data(table))["verdict"] == "agrees"
    assert judge("summary-top-as-gbit", Data(table))["verdict"] == "differs"


def test_the_shifted_column_is_not_taken_for_an_instance_type(tidy):
    assert set(tidy.query("target == 'TCP/IP'")["hardware"]) == {"not recorded"}


def test_a_run_names_its_line(tidy):
    file, _, line = tidy.query("target == 'LNE' and unit == 'ops/s'")["run"].iloc[0].partition(":")
    assert ",enclave,proxied," in (RAW / file).read_text().splitlines()[int(line) - 1]


def test_a_sum_that_lacks_an_enclave_is_refused(tidy):
    partial = tidy.drop(tidy.query("enclaves == 3").index[0])
    with pytest.raises(ValueError, match="one row for each enclave"):
        shipped.compute_statistics(catalog.paper("nitro"), partial)

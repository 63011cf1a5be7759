"""The overview across TEEs, and the macros that quote it."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from support.constructed import constructed, halved
from teecost.experiments.base import Sample
from teecost.papers.overview import entries
from teecost.report import chart, macros
from teecost.report.drawing.overview import arranged, publish
from teecost.report.templates import environment

KERNELS = ("histogram", "join", "query", "random", "scan")
TEXT = "=1+1 <b> a_b%"


def measured(results):
    return [one for one in entries(results) if one.origin == "measured"]


@pytest.fixture(scope="module")
def published():
    return {(one.kind, one.benchmark): one for one in entries(constructed(halved, ()))}


@pytest.mark.parametrize(
    ("kind", "benchmark", "text", "origin"),
    [
        ("sev", "tpch", "≤ 13.1 %", "printed"),
        ("sev", "tcp-latency", "≥ 11 %", "printed"),
        ("sev", "tpcc", "12.9 to 21.7 %", "derived"),  # 11.42 and 17.81 % lost
        ("sev", "local-ssd", "0.05 to 116 %", "derived"),  # 5,471 / 5,468 and 1,783 / 827
        ("sev", "sysbench-random", "≈ 16.3 %", "derived"),  # 14 % lost
        ("sev-es", "fio-mix", "127 %", "derived"),  # 56 % lost
        ("sev-snp", "fio-mix", "≤ 127 %", "derived"),
        ("sgx", "hash-build", "814 %", "authors"),  # as in its Table 2
        ("nitro", "redis-outside", "1,625 to 1,683 %", "authors"),  # 368,830 / 21,387
    ],
)
def test_published_numbers_are_time_added(published, kind, benchmark, text, origin):
    assert (published[kind, benchmark].text, published[kind, benchmark].origin) == (text, origin)


def test_a_paper_fills_only_the_columns_of_what_it_ran(published):
    kinds = {}
    for one in published.values():
        kinds.setdefault(one.item.split("/")[0], set()).add(one.kind)
    assert kinds == {
        "sev-databases": {"sev"},
        "sev-generations": {"sev", "sev-es", "sev-snp"},
        "sgx": {"sgx"},
        "duckdb-sgx": {"sgx"},
        "nitro": {"nitro"},
    }
    grid = arranged(list(published.values()))
    assert grid.columns == ["SEV", "SEV-ES", "SEV-SNP", "SGXv2", "Nitro"]
    assert [bool(cell) for cell in grid.cells["OLAP"]] == [True, False, False, True, False]


def test_half_the_speed_is_100_percent_and_ssbd_has_its_own_column():
    found = measured(constructed(halved, KERNELS, kinds=("ssbd",)))
    names = {"scan", "random", "histogram", "hash-build", "queries", "queries-optimised"}
    assert {one.benchmark for one in found} == names
    assert {(one.text, one.n) for one in found} == {("100 %", 6)}
    grid = arranged(found)
    assert grid.columns[-1] == "ssbd (no TEE)"
    assert not any(cell for row in grid.cells.values() for cell in row[:-1])


def test_the_picture_keeps_bounds_open_and_mechanisms_apart(published):
    found = [*published.values(), *measured(constructed(halved, ["histogram"], kinds=("ssbd",)))]
    lanes = chart.lay_out(found)
    assert sum(len(lane.marks) for own in lanes.values() for lane in own) == len(found)
    sev, ours = lanes["OLAP"][0], lanes["Dependent writes"][-1]
    assert (sev.name, sev.text, sev.marks[0].bound) == ("SEV", "≤ 13.1 %", "at-most")
    assert " to ≥ " in lanes["Network"][0].text
    assert (ours.name, ours.is_measured) == ("ssbd (no TEE)", True)
    assert ours.marks[0].left == chart.locate(100) > chart.locate(0) > chart.locate(-99) == 0


def test_what_is_no_overhead_of_that_work_is_left_out():
    def rate(experiment, case, kind):
        yield Sample("throughput", "bit/s", [2 if kind == "plain" else 1])

    assert measured(constructed(halved, ["scan"], scale="quick", l3_kib=2**30)) == []
    assert measured(constructed(halved, ["histogram"], scale="smoke", pairs=5)) == []
    for column, value in (("origin", "imported"), ("kind", "sgx")):
        results = constructed(halved, ["histogram"], scale="smoke")
        results.runs("histogram")[column] = value
        assert measured(results) == []
    results = constructed(rate, ["iperf3"], kinds=("sev",), scale="smoke")
    for link, texts in (("loopback", []), ("same zone", ["100 %"])):
        results.runs("iperf3")["link"] = link
        assert [one.text for one in measured(results)] == texts


def test_a_users_words_stay_text(study, published):
    entry = replace(published["sev", "tpch"], hardware=TEXT, comparison=TEXT)
    publish(study, [entry])
    row = {"experiment": "e", "comparison": "c", "case": TEXT, "metric": "time", "reading": TEXT}
    row |= {"ratio": 1.02, "extra_time": 2, "extra_low": -1, "extra_high": 5, "n": 6}
    macros.write(study, [], [entry], pd.DataFrame([row]))
    assert pd.read_csv(study.figures / "overview.csv")["hardware"].item() == f"'{TEXT}"
    assert "=1+1 &#60;b&#62; a&#95;b%" in (study.figures / "overview.md").read_text()
    shown = {"overview": arranged([entry]), "lanes": chart.lay_out([replace(entry, name=TEXT)])}
    html = environment().get_template("overview.html.j2").render(**shown)
    assert "=1+1 &lt;b&gt; a_b%" in html and "<b>" not in html
    latex = r"=1+1 \textless{}b\textgreater{} a\_b\%"
    assert latex in (study.figures / "overview.tex").read_text()
    name, written = "overhead/e/c/=1+2B1,+3Cb+3E,a_b+25/time", study.figures / "macros.tex"
    assert f"{{{name}}}{{{latex}}}" in written.read_text()
    assert f"{{{name}/low}}{{$-$1}}" in written.read_text()


def test_other_words_give_another_name():
    parts = [("a b",), ("a,b",), ("a+2Cb",), ("a/b",), ("a", "b"), ("ä",), ("a}\\",)]
    names = {macros.name(*one) for one in parts}
    assert len(names) == len(parts) and all(re.fullmatch(r"[\w,+/]+", n, re.ASCII) for n in names)

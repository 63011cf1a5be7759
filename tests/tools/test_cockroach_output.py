"""What CockroachDB's tools print, by their documented formats."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import TESTS
from support.cockroach import SLOTS, SUMMARY, histogram, totals, tpcc_report
from teecost.errors import BadRun
from teecost.experiments.tools import cockroach, cockroach_explain, cockroach_histograms
from teecost.experiments.tools.explain import Plan
from teecost.study import PROJECT

FIXTURES = TESTS / "fixtures/cockroach"
REAL = PROJECT.parent / "shared/tool-output/cockroach/tpcc-summary.txt"
COUNTS = dict.fromkeys(SLOTS, 120)
TICKS = """_elapsed___errors__ops/sec(inst)___ops/sec(cum)__p50(ms)__p95(ms)__p99(ms)_pMax(ms)
    1.0s        0          900.0          900.0      1.0      2.0      3.0      4.0 read
E261225 10:00:00.000000 1 workload/cli/run.go:1  [-] 1  listen tcp: address -1: invalid port
"""
YCSB = TICKS + totals(2, {"read": 700, "scan": 0, "update": 300})


@pytest.fixture
def real():
    if not REAL.exists():
        pytest.skip("the real tool's output is not here")
    return REAL.read_text()


def assert_no_cut_passes(text, read):
    read(text)
    for end in range(len(text.rstrip())):
        with pytest.raises(BadRun):
            read(text[:end])


def test_a_real_summary(real):
    report = cockroach.read(real)
    assert (report.summary.per_minute, report.summary.efficiency) == (1244.3, 96.8)
    assert report.summary.latency["p90"] == 54.5 and report.operations["payment"].count == 37474
    assert (report.overall.count, report.overall.errors) == (86003, 0)
    assert report.audits["9.2.1.7"] == "SKIP" and len(report.audits) == 7
    assert cockroach.parse(real.replace("\n", "\r\n")) == cockroach.parse(real)
    assert_no_cut_passes(real, cockroach.parse)
    with pytest.raises(BadRun, match=r"audit of clause 9\.2\.2\.5\.2"):
        cockroach.parse(real.replace("5.2: PASS", "5.2: FAIL"))


@pytest.mark.parametrize("text", [YCSB, tpcc_report(60, COUNTS, 10)], ids=["ycsb", "tpcc"])
def test_no_truncation_gives_a_number(text):
    assert_no_cut_passes(text, cockroach.parse)


def test_ticks_and_a_header_without_a_row_are_skipped():
    report = cockroach.read(YCSB)
    assert {name: one.count for name, one in report.operations.items()} == {
        "read": 700,
        "update": 300,
    }
    first = cockroach.parse(YCSB)[0]
    assert (first.metric, first.values, first.unit) == ("throughput", [500], "ops/s")


def test_the_summary_alone_will_do():
    row = " 1800.0s    31064.6 100.6%    107.4     88.1    243.3    302.0    402.7    973.1"
    assert [one.values for one in cockroach.parse(f"{SUMMARY}\n{row}")] == [
        *([31064.6], [100.6], [243.3])
    ]


@given(st.integers(1, 10**15), st.integers(0, 10**10))
def test_wide_numbers_and_errors_are_read_once(count, errors):
    overall = cockroach.read(totals(100_000, {"read": count, "update": 1}, errors)).overall
    assert (overall.count, overall.errors) == (count + 1, errors)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (tpcc_report(60, COUNTS, 10, audit="FAIL: too many"), "clause 9.2.2.5.1: too many"),
        (tpcc_report(60, COUNTS | {"newOrder": 0}, 10), "no New-Order"),
        (totals(60, {"read": 0}, errors=9), "no operation succeeded"),
        (TICKS + "Error: pq: result is ambiguous\n", "result is ambiguous"),
        (YCSB + "failed post-run hook: no\n", "post-run hook"),
        (YCSB + YCSB, "several runs"),
    ],
)
def test_a_failed_run_names_its_cause(text, cause):
    with pytest.raises(BadRun, match=cause):
        cockroach.parse(text)


def test_slots_give_the_latencies_in_the_makers_manual():
    ends = [cockroach_histograms.upper_end(slot, 10**5, 1) for slot in (0, 98, 105, 126, 140)]
    assert ends[0] == 2**16 - 1
    assert [round(end / 1e6, 1) for end in ends[1:]] == [39.8, 54.5, 130.0, 243.3]


@given(st.integers(32, 4000), st.integers(1, 10**6), st.integers(1, 2))
def test_a_slot_is_as_narrow_as_its_figures_promise(slot, lowest, figures):
    slot *= 8 ** (figures - 1)
    low, high = (cockroach_histograms.upper_end(one, lowest, figures) for one in (slot - 1, slot))
    assert 0 < (high - low) * 10**figures <= low


@pytest.mark.parametrize(("slow", "expected"), [(10, 39.8), (11, 243.3)])
def test_p90_is_of_all_ticks_together(slow, expected):
    ticks = [("a", {98: 100 - slow}), ("never", {}), ("b", {105: 1}), ("a", {140: slow})]
    text = "".join(histogram(*tick) for tick in ticks)

    def read(text):
        return cockroach_histograms.p90(text, {"a": 100, "b": 1})

    assert {name: round(ms, 1) for name, ms in read(text).items()} == {"a": expected, "b": 54.5}
    if slow == 10:
        assert_no_cut_passes(text, read)


def test_plans_of_both_releases():
    old, new = (
        cockroach_explain.parse((FIXTURES / f"plan-{release}.txt").read_text().splitlines())
        for release in ("v23.1", "v26.2")
    )
    scans = "scan(lineitem@lineitem_pkey)", "scan(orders@orders_pkey)"
    shape = "group (hash)(lookup join (semi)(part@part_pkey, merge join(filter({}), {})))"
    assert old == Plan(shape.format(*scans), ("lookup", "merge"), "scan", 10 << 20, 300 << 10)
    name = "hash join (left outer)"
    assert new == Plan(f"{name}({', '.join(scans)})", ("hash",), name, 3 << 29, 7 << 20)


@pytest.mark.parametrize(
    "text",
    [
        "distribution: full\n• scan",
        "execution time: 1ms",
        "execution time: 1ms\n• scan\n  estimated max memory allocated: 12 M",
    ],
)
def test_what_is_no_executed_plan_is_refused(text):
    with pytest.raises(BadRun):
        cockroach_explain.parse(text.splitlines())


def test_times_as_go_prints_them():
    texts = {"604µs": 604e-6, "1.5ms": 0.0015, "2.25s": 2.25, "1h1m2.5s": 3662.5}
    assert {text: cockroach_explain.seconds(text) for text in texts} == pytest.approx(texts)
    with pytest.raises(BadRun, match="for a time"):
        cockroach_explain.seconds("1.5")

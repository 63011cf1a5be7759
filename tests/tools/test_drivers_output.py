"""The output of wrk, memtier_benchmark, BenchBase and go-tpc's queries."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import TESTS
from teecost.commands.parse import numbers
from teecost.errors import BadRun, NotRead
from teecost.experiments.tools import reading


def fixture(name):
    return (TESTS / "fixtures" / name).read_text()


WRK, TABLE = fixture("wrk/4.1-latency.txt"), fixture("memtier/2.3-table.txt")
JSON, SUMMARY = fixture("memtier/2.3.json"), fixture("benchbase/constructed.summary.json")
QUERIES = "[Current] Q1: 9.00s\nFinished\n[Summary] Q1: 2.50s\n[Summary] Q14: 0.31s\n"


def values(tool, text):
    return {row["metric"]: row["value"] for row in numbers(tool, text)}


@pytest.mark.parametrize(
    ("tool", "text", "expected"),
    [
        ("wrk", WRK, {"throughput": 3095.18, "latency": 0.60736, "p50": 0.566, "p99": 1.25}),
        ("wrk", WRK.replace("\n", "  \n"), {"throughput": 3095.18}),
        ("memtier", TABLE, {"throughput": 39016.78, "latency": 0.05114, "p99": 0.111}),
        ("memtier", JSON, {"throughput": 39016.78, "latency": 0.050724, "p99": 0.111}),
        ("memtier", JSON.replace('"Latency": 0.000', '"Latency": -nan'), {"misses": 90.8}),
        ("memtier", fixture("memtier/2.3-three-runs.txt"), {"throughput": 40566.94}),
        ("memtier", fixture("memtier/2.3-commands.txt"), {"throughput": 41502.39, "p50": 0.047}),
        ("benchbase", SUMMARY, {"throughput": 1000, "goodput": 990, "latency": 4, "p99": 9}),
    ],
    ids=range(8),
)
def test_a_whole_run_gives_its_numbers(tool, text, expected):
    found = values(tool, text)
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)
    assert reading.recognise(text) == [tool]


@pytest.mark.parametrize(
    ("tool", "text", "cause"),
    [
        ("wrk", fixture("wrk/4.1-not-found.txt"), "Non-2xx or 3xx responses: 2548"),
        ("wrk", fixture("wrk/4.1-refused.txt"), "Connection refused"),
        ("wrk", fixture("wrk/4.1-interrupted.txt"), "interrupted after 0.9996 s of 1m"),
        ("wrk", WRK + "  Socket errors: connect 0, read 0, write 0, timeout 7\n", "timeout 7"),
        ("wrk", WRK + WRK, "several runs"),
        ("memtier", fixture("memtier/2.3-errors.txt"), "wrong number of arguments"),
        ("memtier", fixture("memtier/2.3-interrupted.json"), "was interrupted"),
        ("memtier", JSON.replace('Errors": 0\n', 'Errors": 3\n'), "3 connection errors"),
        ("memtier", "Connection error: Connection refused\n" + TABLE, "Connection refused"),
        ("memtier", TABLE + TABLE, "several runs"),
        ("benchbase", SUMMARY.replace("EXIT", "ERROR"), "state ERROR"),
        ("benchbase", SUMMARY.replace("990.0", "0.0"), "completed no transaction"),
        ("go-tpc", QUERIES + "[Summary] Q2_ERR: 0.10s\n", "Q2 failed"),
        ("go-tpc", QUERIES.replace("0.31", "0.00"), "Q14 is too quick"),
        ("go-tpc", QUERIES + QUERIES, "several runs"),
    ],
    ids=range(15),
)
def test_a_bad_run_is_refused_with_its_cause(tool, text, cause):
    with pytest.raises(BadRun, match=cause) as refused:
        numbers(tool, text)
    assert not isinstance(refused.value, NotRead)


def test_go_tpc_gives_each_query_of_its_summary():
    found = {row["query"]: (row["value"], row["unit"]) for row in numbers("go-tpc", QUERIES)}
    assert found == {"Q1": (2.5, "s"), "Q14": (0.31, "s")}


def test_memtiers_password_is_no_part_of_its_setup():
    text = JSON.replace('"authenticate": ""', '"authenticate": "hunter2"')
    assert text != JSON and "hunter2" not in json.dumps(reading.identify("memtier", text))


@given(st.integers(1, 7200), st.integers(1, 10**9), st.integers(1, 99_999), st.integers(0, 2))
def test_wrk_is_read_in_all_its_units(seconds, cents, hundredths, power):
    # From 51 s on, wrk gives a time in minutes.
    length, letter = (seconds / 60, "m") if seconds >= 51 else (seconds, "s")
    text = (
        WRK.replace("Running 1s", f"Running {length:.0f}{letter}")
        .replace("in 1.10s", f"in {length:.2f}{letter}")
        .replace("3095.18", f"{cents / 100:.2f}")
        .replace("607.36us", f"{hundredths / 100:.2f}{('us', 'ms', 's')[power]}")
    )
    found = values("wrk", text)
    assert found["throughput"] == cents / 100
    assert found["latency"] == pytest.approx(hundredths / 100 * 1000 ** (power - 1))


@given(
    st.integers(1, 10**9),
    st.sampled_from(["Latency", "Avg. Latency"]),
    st.lists(st.sampled_from(["25", "50", "99", "99.9"]), unique=True),
    st.booleans(),
)
def test_memtiers_columns_are_found_by_their_names(cents, mean, percents, hits):
    columns = {"Ops/sec": cents / 100} | ({"Hits/sec": 0, "Misses/sec": 0} if hits else {})
    columns |= {mean: 0.5} | {f"p{one} Latency": float(one) for one in percents} | {"KB/sec": 7}
    head, row = (" ".join(f"{cell:>15}" for cell in line) for line in (columns, columns.values()))
    text = f"ALL STATS\n====\nType {head}\n----\nGets {row}\nTotals {row}\n"
    expected = {"throughput": cents / 100, "latency": 0.5, "misses": 0}
    expected |= {f"p{one}": int(one) for one in percents if one in ("50", "99")}
    assert values("memtier", text) == expected

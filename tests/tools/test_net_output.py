"""The output of netperf, iperf3 and redis-benchmark, and the known traps in it."""

import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teecost.commands.parse import decode, numbers, read_bytes
from teecost.errors import BadRun
from teecost.experiments.tools import redis_benchmark
from teecost.experiments.tools.reading import identify
from teecost.study import PROJECT

SET, GET = 444444.44, 551724.12


def fixture(name):
    return decode(read_bytes(str(PROJECT / "tests/fixtures" / name)))


def values(tool, text):
    return [one["value"] for one in numbers(tool, text)]


@pytest.mark.parametrize(
    ("name", "unit", "expected"),
    [
        ("netperf/rr-keys.txt", "trans/s", [87550.34, 11.14, 11, 12, 23]),
        # Its columns are in another order than those of any other file.
        ("netperf/rr-csv.txt", "trans/s", [85120.87, 11, 26]),
        ("netperf/rr-classic.txt", "trans/s", [84745.76]),
        # Their further tables and headings name other units.
        ("netperf/rr-verbose.txt", "trans/s", [115180.83]),
        ("netperf/rr-cpu-kbytes.txt", "Mbit/s", [226.16 * 8 * 0.001024]),
        ("netperf/stream-classic.txt", "Mbit/s", [22445.85]),
        ("netperf/stream-csv.txt", "Mbit/s", [23476.44]),
        ("netperf/stream-cpu-mbytes.txt", "Mbit/s", [2894.80 * 8 * 1.048576]),
        # The senders' rates are 3688.20, 3725.11 and 3.097e9.
        ("netperf/udp-classic.txt", "Mbit/s", [1579.21]),
        ("netperf/udp-csv.txt", "Mbit/s", [1568.76]),
        ("iperf3/3.12-udp-lossy.json", "bit/s", [938360510.588, 100 - 6358800 / 209720]),
        ("iperf3/3.12-tcp.json", "bit/s", [19928508453.659]),
        ("redis-benchmark/8.8-warning.csv", "requests/s", [SET, GET]),
        ("redis-benchmark/8.8-quiet.txt", "requests/s", [400000, 539325.81]),
    ],
)
def test_real_output_gives_its_numbers(name, unit, expected):
    found = numbers(name.partition("/")[0], fixture(name))
    assert [one["value"] for one in found] == pytest.approx(expected, rel=1e-9)
    assert found[0]["unit"] == unit


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("netperf/refused.txt", "is a netserver listening"),
        ("netperf/udp-nothing-arrived.txt", "receiver got nothing"),
        ("netperf/udp-nothing-arrived-csv.txt", "receiver got nothing"),
        ("netperf/rr-aligned.txt", "ran with .* -O"),
        ("iperf3/3.12-refused.json", "Connection refused"),
        ("iperf3/3.12-interrupted.json", "the client has terminated"),
        ("redis-benchmark/8.8-denied.txt", "NOPERM"),
        ("redis-benchmark/8.8-one-request.csv", "more requests"),
    ],
)
def test_a_failed_run_is_rejected_with_its_cause(name, cause):
    with pytest.raises(BadRun, match=cause):
        numbers(name.partition("/")[0], fixture(name))


@pytest.mark.parametrize("name", ["netperf/rr-keys.txt", "iperf3/3.12-tcp.json"])
def test_two_runs_in_one_file_are_rejected(name):
    with pytest.raises(BadRun, match="several runs"):
        numbers(name.partition("/")[0], 2 * fixture(name))


def test_iperf3s_error_counts_beside_a_believable_result():
    document = json.loads(fixture("iperf3/3.12-tcp.json")) | {"error": "control socket closed"}
    with pytest.raises(BadRun, match="control socket closed"):
        numbers("iperf3", json.dumps(document))


def test_iperf3_that_ended_early_is_rejected():
    document = json.loads(fixture("iperf3/3.12-tcp.json"))
    document["start"]["test_start"] |= {"bytes": 0, "duration": 10}
    with pytest.raises(BadRun, match="ended early"):
        numbers("iperf3", json.dumps(document))


def test_an_old_iperf3s_udp_rate_is_the_senders_less_the_loss():
    document = json.loads(fixture("iperf3/3.12-udp-lossy.json"))
    del document["end"]["sum_sent"], document["end"]["sum_received"]
    found = values("iperf3", "warning: a large block size\n" + json.dumps(document))
    assert found == pytest.approx([3097040961 * (1 - 9308 / 14980), 100 * 9308 / 14980])
    document["end"]["sum"] |= {"jitter_ms": 0, "lost_percent": 0}
    with pytest.raises(BadRun, match="receiver got nothing"):
        numbers("iperf3", json.dumps(document))


@pytest.mark.parametrize("warning", ["", "ERROR: failed to fetch CONFIG from 127.0.0.1:6379\n"])
def test_redis_benchmark_has_no_header_before_6_2(warning):
    assert values("redis-benchmark", f'{warning}"SET","{SET}"\n"GET","{GET}"\n') == [SET, GET]


def test_redis_benchmarks_latency_is_not_reported():
    found = numbers("redis-benchmark", fixture("redis-benchmark/8.8-warning.csv"))
    assert {one["metric"] for one in found} == {"throughput"}


def test_a_run_too_short_for_redis_benchmarks_clock_is_rejected():
    text = fixture("redis-benchmark/8.8-warning.csv")
    assert redis_benchmark.parse(text, 48_000)[0].values == [SET]
    with pytest.raises(BadRun, match="2 ms, is too short"):
        redis_benchmark.parse(text, 1000)
    with pytest.raises(BadRun, match="too short"):
        redis_benchmark.parse('"SET","inf"\n')


@given(
    st.datetimes().filter(lambda time: 1000 < time.year < 9000),
    st.sampled_from(["%c ", "[%H:%M:%S] ", "%FT%T", "%b %e %T my test:  "]),
)
def test_iperf3s_timestamps_and_title_change_nothing(start, form):
    text = fixture("iperf3/3.12-text-udp.txt")
    lines = enumerate(text.splitlines(keepends=True))
    stamped = "".join(f"{start + timedelta(days=n):{form}}{line}" for n, line in lines)
    assert values("iperf3", stamped) == [198e6, 1.2]
    assert identify("iperf3", stamped) == identify("iperf3", text)


def test_iperf3s_stream_of_json_gives_the_same_as_its_json():
    text = fixture("iperf3/3.12-tcp.json")
    events = [json.dumps({"event": k, "data": v}) + "\n" for k, v in json.loads(text).items()]
    assert numbers("iperf3", "".join(events)) == numbers("iperf3", text)
    with pytest.raises(BadRun, match="did not finish"):
        numbers("iperf3", "".join(events[:-1]))


def test_redis_benchmark_with_threads_needs_a_long_run():
    text = (
        "====== SET ======\n  {} requests completed in {} seconds\n  multi-thread: yes\n\n"
        "  throughput summary: 80000.00 requests per second\n"
    )
    with pytest.raises(BadRun, match=r"steps of 250 ms, and this run took 0\.75 s"):
        numbers("redis-benchmark", text.format(60_000, "0.75"))
    assert values("redis-benchmark", text.format(2_400_000, "30.00")) == [80000]

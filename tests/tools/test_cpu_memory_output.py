"""The parsers of sysbench, 7-Zip and cachegrind. The fixtures are output of the real tools."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import TESTS
from teecost.errors import BadRun
from teecost.experiments.tools import cachegrind, sevenzip, sysbench

FIXTURES = TESTS / "fixtures"
PARSERS = {"sysbench": sysbench.parse, "sevenzip": sevenzip.parse, "cachegrind": cachegrind.parse}
TEXTS = {
    f"{tool}/{path.stem}": path.read_text()
    for tool in PARSERS
    for path in sorted((FIXTURES / tool).glob("*.txt"))
}


def constructed(middle):
    return f"""Running the test with following options:
Number of threads: 2

{middle}
    total number of events:              1000

Threads fairness:
    events (avg/stddev):           500.0000/1.00
    execution time (avg/stddev):   3.9990/0.00
"""


# Releases that do not install here: their lines, with made-up numbers.
OLD_TIME = "\n\nTest execution summary:\n    total time:                          4.0000s"
TEXTS |= {
    f"sysbench/{name}": constructed(middle)
    for name, middle in {
        "0.4-cpu": "Maximum prime number checked in CPU test: 20000" + OLD_TIME,
        "0.4-memory": "Memory block size: 2048K\n\nMemory transfer size: 2000M\n\n"
        "Memory operations type: write\nOperations performed: 1000 (  250.00 ops/sec)\n\n"
        "2000.00 MB transferred (500.00 MB/sec)" + OLD_TIME,
        "0.5-cpu": "Primer numbers limit: 20000\n\nGeneral statistics:\n    total time:  8.0000s",
        "0.5-memory": "2000.00 MB transferred (500.00 MB/sec)" + OLD_TIME,
        "1.1-memory": "  block size: 2048KiB\n2000.00 MiB transferred (500.00 MiB/sec)\n\n"
        "Throughput:\n    events/s (eps):     250.0000\n    time elapsed:       4.0000s",
    }.items()
}


def parse(name, text=None):
    return PARSERS[name.partition("/")[0]](TEXTS[name] if text is None else text)


@pytest.mark.parametrize(
    ("name", "unit", "values"),
    [
        ("sysbench/0.4-cpu", "events/s", [250, 2]),
        ("sysbench/0.4-memory", "MiB/s", [500, 2]),
        ("sysbench/0.5-cpu", "events/s", [125, 2]),
        ("sysbench/0.5-memory", "MiB/s", [500, 2]),
        ("sysbench/1.0-cpu", "events/s", [2064.73, 1]),
        ("sysbench/1.0-memory", "MiB/s", [840.34, 1]),
        ("sysbench/1.1-memory", "MiB/s", [500, 2]),
        # Three numbers a side in the row of averages, and then four.
        ("sevenzip/16.02", "MIPS", [839, 468, 1210, 1]),
        ("sevenzip/26.02", "MIPS", [712, 561, 863, 1]),
        ("cachegrind/3.19", "%", [157300 / 40876, 133300 / 40876, 240500 / (134227 + 40876)]),
        ("cachegrind/3.27", "%", [157000 / 39749, 133000 / 39749, 236900 / (130145 + 39749)]),
    ],
)
def test_old_and_new_versions_are_read(name, unit, values):
    samples = parse(name)
    assert (samples[0].unit, [one.values[0] for one in samples]) == (unit, values)
    assert parse(name, TEXTS[name].rstrip()) == samples
    assert parse(name, TEXTS[name].replace("\n", "\r\n")) == samples
    with pytest.raises(BadRun, match="several"):
        parse(name, TEXTS[name] * 2)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("sysbench/1.0-zero-events", "zero: 0 events"),
        ("sysbench/1.0-fatal", "Invalid value for memory-block-size"),
        ("sysbench/1.0-forced-shutdown", "forcing shutdown"),
        ("sysbench/1.0-interrupted", "did not finish"),
        ("sevenzip/26.01-interrupted", "interrupted"),
        ("sevenzip/26.01-no-codecs", "E_NOTIMPL.*use 7za"),
        ("cachegrind/3.27-no-simulation", "--cache-sim=yes"),
        ("cachegrind/3.19-interrupted", "SIGINT"),
    ],
)
def test_a_bad_run_is_refused_with_its_cause(name, cause):
    with pytest.raises(BadRun, match=cause):
        parse(name)


@pytest.mark.parametrize(
    ("name", "number"),
    [("sysbench/1.0-cpu", "2064.73"), ("sevenzip/26.02", " 863"), ("cachegrind/3.27", "39,749")],
)
def test_zero_and_nothing_are_no_results(name, number):
    with pytest.raises(BadRun, match="zero"):
        parse(name, TEXTS[name].replace(number, " 0"))
    with pytest.raises(BadRun, match="nothing"):
        parse(name, "\n")


def outcome(name, text):
    with suppress(BadRun):
        return parse(name, text)


@pytest.mark.parametrize("name", TEXTS)
def test_no_truncation_gives_another_number(name):
    text = TEXTS[name]
    whole = outcome(name, text)
    for end in range(len(text)):
        assert outcome(name, text[:end]) in (None, whole), text[:end]


@given(st.sampled_from(list(TEXTS)), st.data(), st.text("0123456789.,|: \nx-", max_size=30))
def test_damage_gives_numbers_or_a_refusal(name, data, noise):
    text = TEXTS[name]
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 80))
    for sample in outcome(name, text[:start] + noise + text[end:]) or []:
        assert sample.fact or sample.values[0] > 0

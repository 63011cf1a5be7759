"""The fixtures are what pgbench printed. The number in each name is its version."""

import re

import pytest

from support import TESTS
from teecost.errors import BadRun
from teecost.experiments.tools import pgbench

OUTPUTS = {path.stem: path.read_text() for path in (TESTS / "fixtures/pgbench").iterdir()}


@pytest.mark.parametrize(
    ("name", "rate", "failures", "retries", "scripts"),
    [
        ("12-mixed", 601.949251, 0, 0, [("read", 293, 0.538), ("update", 305, 5.911)]),
        ("13-mixed", 887.621598, 0, 0, [("read", 444, 0.217), ("update", 435, 4.279)]),
        ("14-mixed", 497.920926, 0, 0, [("read", 225, 0.338), ("update", 265, 7.108)]),
        ("15-mixed", 573.902107, 0, 0, [("read", 268, 0.312), ("update", 296, 6.322)]),
        ("18-mixed", 798.208420, 0, 0, [("read", 374, 0.204), ("update", 408, 4.608)]),
        ("18-retried", 831.587946, 78, 128, [("read", 208, 0.624), ("update", 114, 4.380)]),
        ("12-counted", 3835.414538, 0, 0, [("read", 100, 0.638)]),
        ("18-read", 10825.855541, 0, 0, [("read", 10782, 0.185)]),
    ],
)
def test_each_version_is_read_whole_and_never_in_part(name, rate, failures, retries, scripts):
    text = OUTPUTS[name]
    report = pgbench.read(text)
    assert (report.per_second, report.failures, report.retries) == (rate, failures, retries)
    assert report.scripts == [pgbench.Script(*one) for one in scripts]
    assert report.transactions == sum(count for _, count, _ in scripts)
    samples = pgbench.parse(text.replace("\n", "\r\n"))
    assert samples[0].values == [rate]
    assert all(one.fact or one.values[0] > 0 for one in samples)
    for end in range(len(text)):
        with pytest.raises(BadRun, match="cut short"):
            pgbench.parse(text[:end])


@pytest.mark.parametrize("name", ["12-aborted", "18-aborted"])
def test_an_aborted_run_is_refused_with_or_without_its_stderr(name):
    with pytest.raises(BadRun, match="expected one row, got 0"):
        pgbench.parse(OUTPUTS[name])
    stdout = re.sub(r"(?m)^(pgbench: |client |Run was).*\n", "", OUTPUTS[name])
    with pytest.raises(BadRun, match=r"ended early, after 0\.\d of 5 s"):
        pgbench.parse(stdout)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (OUTPUTS["12-counted"].replace("100/100", "99/100"), "after 99 of 100 transactions"),
        (OUTPUTS["18-read"].replace("10782", "0"), "no transaction"),
        (OUTPUTS["18-read"].replace("10825.855541", "0.000000"), "rate of zero"),
        (OUTPUTS["18-read"] * 2, "several runs"),
    ],
)
def test_other_bad_runs_are_named(text, cause):
    with pytest.raises(BadRun, match=cause):
        pgbench.parse(text)

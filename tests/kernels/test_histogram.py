import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.mitigation import KIND, state_of
from teecost.errors import BadRun
from teecost.experiments.kernels.histogram import Histogram, expected_checksum
from teecost.hosts import native

CASE = {"variant": "plain", "unroll": 1, "bins": 32, "rows": 100_000}


def kernel(*options):
    program = native.build() / "bin/teecost-kernel"
    return subprocess.run([program, "histogram", *options], capture_output=True, text=True)


@pytest.fixture(scope="module")
def output():
    return kernel("--rows=100000", "--repetitions=5").stdout


@settings(max_examples=40)
@given(st.integers(0, 5000), st.integers(0, 14), st.integers(1, 16))
def test_the_kernel_and_numpy_agree(rows, bits, unroll):
    options = [f"--rows={rows}", f"--bins={1 << bits}", f"--unroll={unroll}", "--repetitions=1"]
    line = json.loads(kernel("--variant=unrolled", *options).stdout)
    assert (line["counted"], line["checksum"]) == (rows, expected_checksum(rows, 1 << bits))


def test_the_command_prints_a_line_per_repetition():
    command = [f"{sys.prefix}/bin/teecost", "kernel", "histogram", "--rows", "1000"]
    command += ["--ssbd"] * (KIND == "ssbd")
    lines = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    assert [line["store_bypass"] for line in lines] == [state_of(KIND)] * 3
    assert all(line["seconds"] > 0 for line in lines)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bins 33", "power of two"),
        ("--rows -1", "whole number"),
        ("--variant fast", "plain, unrolled or simd"),
        ("--unroll 8", "needs --variant"),
        ("--variant unrolled --unroll 17", "from 1 to 16"),
        ("--bins 1024 --shift 23", "from 0 to 22"),
        ("--colour", "unknown option"),
    ],
)
def test_bad_options_are_explained(options, message):
    done = kernel(*options.split())
    assert done.returncode == 2 and message in done.stderr


def test_no_truncation_gives_a_number(output):
    assert len(Histogram().parse(output)[0].values) == 5
    for end in range(len(output) - 1):
        with pytest.raises(BadRun):
            Histogram().parse(output[:end])


def test_a_coarse_clock_fails_the_run(study, output):
    Histogram().check(study, CASE, output)
    lines = [json.loads(line) | {"clock_resolution": 0.004} for line in output.splitlines()]
    with pytest.raises(BadRun, match=r"steps of 0\.004 s"):
        Histogram().check(study, CASE, "\n".join(map(json.dumps, lines)))

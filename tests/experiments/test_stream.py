"""The experiment `stream`, its kernel and its parser."""

import re
import shutil
import subprocess
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teecost.errors import BadRun, Unavailable
from teecost.experiments import machine
from teecost.experiments.system.stream import Stream
from teecost.experiments.tools import stream
from teecost.hosts import native
from teecost.study import PROJECT

MIB = 1 << 20
STREAM = Stream()
VARIANT = (PROJECT / "tests/fixtures/stream/variant.txt").read_text()
# Constructed from the documented format.
ORIGINAL = """   (= 9000 clock ticks)
Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:           16000.0     0.011000     0.010000     0.012000
Scale:           8000.0     0.021000     0.020000     0.022000
Add:            12000.0     0.021000     0.020000     0.022000
Triad:           6000.0     0.041000     0.040000     0.042000
Solution Validates: avg error less than 1.000000e-13 on all three arrays
"""
# The end of a real run, from a public report.
REAL = """   (= 56318 clock ticks)
Increase the size of the arrays if this shows that
you are not getting at least 20 clock ticks per test.
-------------------------------------------------------------
WARNING -- The above is only a rough guideline.
For best results, please be sure you know the
precision of your system timer.
-------------------------------------------------------------
Function    Best Rate MB/s  Avg time     Min time     Max time
Copy:           28061.6     0.045808     0.045614     0.046849
Scale:          28122.0     0.045844     0.045516     0.049271
Add:            31367.5     0.061685     0.061210     0.062947
Triad:          31334.8     0.061489     0.061274     0.062979
-------------------------------------------------------------
Solution Validates: avg error less than 1.000000e-13 on all three arrays
-------------------------------------------------------------
"""
OLD = ORIGINAL.replace("Best Rate MB/s", "Rate (MB/s)").replace(".0 ", ".0000 ").split(": avg")[0]


def rates(text):
    return {one.labels["kernel"]: one.values[0] for one in stream.parse(text) if not one.fact}


@pytest.mark.parametrize("text", [ORIGINAL, OLD, ORIGINAL.replace("\n", "\r\n")])
def test_the_original_is_read(text):
    assert rates(text) == {"Copy": 16000, "Scale": 8000, "Add": 12000, "Triad": 6000}


def test_real_output_of_the_original_is_read():
    assert rates(REAL) == {"Copy": 28061.6, "Scale": 28122.0, "Add": 31367.5, "Triad": 31334.8}


def test_our_rate_is_the_counted_bytes_over_the_best_time():
    lines = stream.repetitions(VARIANT)
    for kernel, counted in {"Copy": 16, "Scale": 16, "Add": 24, "Triad": 24}.items():
        best = min(line["phases"][kernel] for line in lines)
        assert rates(VARIANT)[kernel] * best == pytest.approx(counted)  # of 10^6 elements


@pytest.mark.parametrize(
    ("cache", "rule"), [(2_000_000, "obeyed"), (2_000_001, "broken"), (0, "unknown")]
)
def test_each_rate_is_labelled(cache, rule):
    text = re.sub(r'(cache_bytes": )\d+', rf"\g<1>{cache}", VARIANT)
    assert stream.parse(text)[0].notes == {"code": "variant of STREAM", "cache_rule": rule}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (ORIGINAL.replace("Solution Validates", "Failed Validation on array b[]"), "array b"),
        (ORIGINAL.partition("Solution")[0], "before its validation"),
        (ORIGINAL.replace("8000.0", "inf"), "no rate for Scale"),
        (ORIGINAL.replace("9000", "19"), "19 clock ticks"),
        (ORIGINAL * 2, "several runs"),
        (VARIANT.partition("\n")[2], "all repetitions"),
        (VARIANT.replace('"yes"', '"not yet"'), "validation"),
        (re.sub(r'(resolution": )[^,]+', r"\g<1>4", VARIANT), "too coarse"),
        ("", "printed nothing"),
    ],
)
def test_a_bad_run_gives_no_number(text, cause):
    with pytest.raises(BadRun, match=cause):
        stream.parse(text)


@pytest.mark.parametrize("text", [REAL, OLD, VARIANT], ids=["5.10", "5.9", "variant"])
def test_no_truncation_gives_another_number(text):
    for end in range(len(text)):
        with suppress(BadRun):
            assert rates(text[:end]) == rates(text)


@given(st.sampled_from([ORIGINAL, VARIANT]), st.integers(0, 1400), st.text('0-e."{}\n', max_size=3))
def test_damage_raises_nothing_else(text, at, noise):
    with suppress(BadRun):
        assert min(rates(text[:at] + noise + text[at + 1 :]).values()) > 0


def test_a_real_run_validates_on_all_cpus(site, study):
    case = STREAM.cases("smoke")[0]
    stdout = site.execute(STREAM.prepare(site, case), None, 120).files["stdout"].decode()
    STREAM.check(study, case, stdout)
    facts = {one.metric: one.values[0] for one in STREAM.parse(stdout) if one.fact}
    assert (facts["threads"], facts["array size"]) == (len(machine.machine(site).cpus), 4 * MIB)
    with pytest.raises(BadRun, match="first_a is 451, not 450"):
        STREAM.check(study, case, stdout.replace('"first_a": 450', '"first_a": 451'))


@pytest.mark.skipif(not shutil.which("objdump"), reason="objdump is not installed")
def test_copy_is_a_loop_and_no_library_call():
    symbol = "_ZN7teecost10StreamCopyERKNS_12StreamArraysENS_5RangeE"
    command = ["objdump", f"--disassemble={symbol}", native.build() / "bin/teecost-kernel"]
    code = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert f"<{symbol}>:" in code and not re.search(r"mem(cpy|move)|\brep movs", code)


def test_each_last_level_cache_in_use_counts_once():
    listing = "\n".join(
        f"cpu{cpu}/cache/index{level}/{name}:{value}"
        for cpu in range(12)
        for level, size, shared in ((2, "512K", cpu), (3, "32768K", f"{cpu & ~3}-{cpu | 3}"))
        for name, value in (("level", level), ("size", size), ("shared_cpu_list", shared))
    )
    assert machine.cache_bytes(listing, list(range(12))) == 96 * MIB
    assert machine.cache_bytes(listing, [0, 1, 11]) == 64 * MIB
    assert machine.cache_bytes("", [0]) == 0


def test_the_size_follows_the_host(site, monkeypatch, capsys):
    site.once("machine", lambda: machine.parse("allowed 0-3\nmemory 8000000"))

    def elements(scale, index, cache):
        monkeypatch.setattr(
            "teecost.experiments.system.stream.last_level_cache", lambda _: cache * MIB
        )
        job = STREAM.prepare(site, STREAM.cases(scale)[index])
        assert f"--elements={job.tools['array elements']}" in job.command
        return int(job.tools["array elements"])

    assert elements("paper", 0, 256) == elements("paper", 0, 0) == 10_000_000
    assert elements("paper", 1, 256) * 8 == 1024 * MIB
    assert elements("quick", 1, 32) * 8 == 128 * MIB and "cache rule" not in str(
        capsys.readouterr()
    )
    assert elements("quick", 1, 64) * 8 == 128 * MIB and "asks for 256" in str(capsys.readouterr())
    for cache, cause in ((1024, "GiB of memory"), (0, "lists no caches")):
        with pytest.raises(Unavailable, match=cause):
            elements("paper", 1, cache)

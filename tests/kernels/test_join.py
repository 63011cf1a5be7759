"""The experiment `join`, and through it what all kernel experiments share."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.experiments import cases_on
from teecost.config.load import load_config
from teecost.config.model import SCALES
from teecost.errors import BadRun, Unavailable
from teecost.experiments.kernels import join
from teecost.experiments.kernels.histogram import scramble
from teecost.experiments.machine import Machine
from teecost.measure.plan import plan

JOIN = join.Join()
CASE = join.join_case("pht", "plain", (0.05, 0.17), 1)


def output(**changes):
    line = {"kernel": "join", **CASE, "seconds": 0.5, "clock_resolution": 1e-8}
    line |= {"phases": {"build": 0.2, "probe": 0.3}, "cache_misses": {}} | JOIN.answer(None, CASE)
    return f"{json.dumps(line | changes)}\n" * JOIN.repetitions


@given(st.integers(1, 300), st.integers(0, 1000))
def test_the_checksum_follows_the_definition_of_the_tables(build, probe):
    rows = np.arange(probe, dtype=np.uint32)
    expected = sum(map(int, scramble(rows % np.uint32(build)) ^ rows)) % 2**32
    assert join.expected_checksum(build, probe) == expected


def test_the_kernel_passes_the_check_within_its_footprint(study, site):
    # More build rows than one block of the checksum, and a last round that is not whole.
    cases = [join.join_case("rho", "plain", (2.1, 2.5), 1)]
    shown = [case for listed in join.figures("smoke").values() for case in listed]
    cases += [case for n, case in enumerate(shown) if case not in shown[:n]]
    for case in (one for one in cases if site.simd_targets or not JOIN.needs_highway(one)):
        job = JOIN.prepare(site, case)
        stdout = site.execute(job, None, 60).files["stdout"].decode()
        JOIN.check(study, case, stdout)
        line = JOIN.lines(stdout)[-1]
        assert line["peak_bytes"] + line["result_bytes"] < job.footprint.memory
        assert job.footprint.growing == ("enclave" in case)
        if case["algorithm"] == "rho" and case["variant"] != "tuned":
            assert {"histogram_1", "copy_1", "build", "probe"} <= line["phases"].keys()


def test_the_kernel_refuses_stray_words_and_counts_its_hash_table(site):
    def complaint(*words):
        command = [f"{site.programs}/teecost-kernel", "join", *words]
        done = subprocess.run(command, capture_output=True, text=True)
        assert (done.returncode, done.stdout) == (2, "")
        return done.stderr

    assert "options only" in complaint("--build-rows=1", "--probe-rows=1", "--", "--threads=2")
    # 32 GiB of rows, and the table. The bad option stops it on a machine that has so much.
    rows = ["--algorithm=pht", f"--build-rows={2**32 - 2}", "--probe-rows=2", "--threads=0"]
    said = complaint(*rows)
    assert "needs 180223 MiB" in said or "--threads is" in said


def test_no_truncation_gives_a_number():
    whole = output()
    assert [sample.values for sample in JOIN.parse(whole)] == [[0.5] * 2, [0.2] * 2, [0.3] * 2]
    for broken in [*(whole[:end] for end in range(len(whole))), whole * 2, "[]\n7\n"]:
        with pytest.raises(BadRun):
            JOIN.parse(broken)


@pytest.mark.parametrize("seconds", [float("nan"), float("inf"), -1, True, "1", None])
def test_a_time_has_to_be_a_number(seconds):
    for changes in ({"seconds": seconds}, {"phases": {"build": seconds}}):
        with pytest.raises(BadRun):
            JOIN.parse(output(**changes))


def test_only_what_was_counted_is_a_sample():
    counted = output(phases={"build": 0, "probe": 0.3}, cache_misses={"build": 0, "probe": 7})
    assert [(one.metric, one.labels["phase"], one.values[0]) for one in JOIN.parse(counted)] == [
        ("time", "total", 0.5),
        ("time", "probe", 0.3),
        ("cache misses", "total", 7),
    ]


@pytest.mark.parametrize(
    "change",
    [
        {"checksum": 1},
        {"matches": 1},
        {"threads": 2},
        {"variant": "tuned"},
        {"clock_resolution": 1},
    ],
)
def test_each_line_is_checked(study, change):
    JOIN.check(study, CASE, output())
    mixed = output().splitlines(keepends=True)[0] + output(**change).splitlines(keepends=True)[0]
    with pytest.raises(BadRun, match=next(iter(change)).partition("_")[0]):
        JOIN.check(study, CASE, mixed)


def test_what_a_host_cannot_run_is_refused_with_the_cause(site):
    site.once("machine", lambda: Machine([0, 1], 1 << 30, []))
    site.simd_targets = []
    for change, cause in [
        ({"threads": 3}, "3 threads need as many CPUs, and host local has 2"),
        ({"probe_rows": 10**8}, "0.9 GiB of memory"),
        ({"variant": "tuned"}, "Highway"),
        ({"algorithm": "mway"}, "Highway"),
    ]:
        with pytest.raises(Unavailable, match=cause):
            JOIN.prepare(site, CASE | change)


def test_a_growing_enclave_is_planned_for_sgx_alone():
    config = load_config([], ["only=join", "comparisons=[{target: ssbd, baseline: plain}]"])
    (ssbd,) = config.comparisons
    sgx = replace(ssbd, target=replace(ssbd.target, kind="sgx"))
    planned = plan(replace(config, comparisons=(ssbd, sgx)))
    assert [one.comparison for one in planned if "enclave" in one.case] == [sgx]


@pytest.mark.parametrize("scale", SCALES)
def test_every_figure_has_a_case_at_every_scale(scale):
    cases = cases_on(JOIN, scale, "ssbd")
    assert all(any(one in cases for one in shown) for shown in join.figures(scale).values())

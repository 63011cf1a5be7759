"""The experiments `cpu`, `memory` and `sevenzip`, with the real tools."""

import os
from contextlib import closing
from dataclasses import replace

import pytest

from teecost import hosts
from teecost.config.model import HostSpec
from teecost.errors import BadRun, Unavailable
from teecost.experiments.base import default_time_limit
from teecost.experiments.machine import machine
from teecost.experiments.registry import EXPERIMENTS
from teecost.experiments.system import miss_rates
from teecost.hosts import packages
from teecost.hosts.site import Site

pytestmark = pytest.mark.slow

CPU, MEMORY, SEVENZIP = (EXPERIMENTS[name] for name in ("cpu", "memory", "sevenzip"))
MIB = 1 << 20
SMALL, LARGE = MEMORY.cases("smoke")


def run(site, experiment, case):
    try:
        job = experiment.prepare(site, case)
    except Unavailable as error:
        pytest.skip(str(error))
    done = site.execute(job, None, default_time_limit(experiment.rough_seconds(case)))
    assert done.error is None
    stdout = done.files["stdout"].decode()
    experiment.check(site.study, case, stdout)
    return stdout


def values(experiment, stdout):
    return {one.metric: one.values[0] for one in experiment.parse(stdout)}


def refuses(experiment, case, stdout, **changes):
    for name, value in changes.items():
        with pytest.raises(BadRun, match=r"the case has|stopped after"):
            experiment.check(None, case | {name: value}, stdout)


def site_with(study, program, script):
    (study.root / program).write_text(f"#!/bin/sh\n{script}\n")
    (study.root / program).chmod(0o755)
    return closing(Site(hosts.connect(HostSpec("local", path=(str(study.root),)), study), study))


def test_the_papers_parameters(site):
    assert [tuple(case.values()) for case in CPU.cases("paper")] == [
        *((limit, "one", 300) for limit in (5000, 10_000, 20_000, 50_000)),
        (10_000, "all", 30),
    ]
    assert {tuple(case.values())[:3] for case in MEMORY.cases("paper")} == {
        (block, access, operation)
        for block in (MIB, 64 * MIB)
        for access in ("seq", "rnd")
        for operation in ("read", "write")
    }
    threads = len(os.sched_getaffinity(0))
    command = SEVENZIP.prepare(site, *SEVENZIP.cases("paper")).command
    assert command[1:] == ["b", f"-mmt{threads}", "-md25"]


def test_cpu_uses_all_threads_whatever_snakemake_sets(site, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    case = CPU.cases("smoke")[-1]
    stdout, threads = run(site, CPU, case), len(os.sched_getaffinity(0))
    assert values(CPU, stdout)["threads"] == threads
    refuses(CPU, case, stdout, prime_limit=5000, events=61, seconds=300)
    if threads > 1:
        refuses(CPU, case, stdout, cpus="one")


def test_a_run_by_time_lasts_that_long(site):
    run(site, CPU, {"prime_limit": 5000, "cpus": "one", "seconds": 1})


def test_sevenzip_uses_all_threads(site):
    case = SEVENZIP.cases("smoke")[0] | {"cpus": "all"}
    stdout = run(site, SEVENZIP, case)
    assert values(SEVENZIP, stdout)["threads"] == len(os.sched_getaffinity(0))
    directions = [one.labels["direction"] for one in SEVENZIP.parse(stdout) if not one.fact]
    assert directions == ["total", "compress", "decompress"]
    refuses(SEVENZIP, case, stdout, dictionary_bytes=32 * MIB)


def test_sevenzip_needs_room(site):
    small = replace(machine(site), cpus=[0, 1, 2, 3], memory=512 * MIB)
    site.once = type(site.once)()
    site.once("machine", lambda: small)
    with pytest.raises(Unavailable, match="896 MiB for 4 threads"):
        SEVENZIP.prepare(site, *SEVENZIP.cases("paper"))


def test_a_small_buffer_measures_the_cache_and_a_large_one_misses_once_a_line(site):
    small, large = (run(site, MEMORY, case) for case in (SMALL, LARGE))
    if missing := miss_rates.split(small)[1]:
        assert "lacks valgrind" in missing
        pytest.skip(missing)
    assert values(MEMORY, small)["LLd miss rate"] < 0.1 < 5 < values(MEMORY, small)["D1 miss rate"]
    # A line of 64 bytes holds eight words.
    for rate in ("D1 miss rate", "LLd miss rate"):
        assert values(MEMORY, large)[rate] == pytest.approx(12.5, abs=0.2)
    assert values(MEMORY, large)["LL misses"] == pytest.approx(1024 / 64, abs=0.2)
    refuses(MEMORY, SMALL, small, block_bytes=2 * MIB, operation="read", total_bytes=8 * MIB)
    whole = MEMORY.parse(small)
    for end in range(len(small)):
        try:
            assert MEMORY.parse(small[:end]) == whole
        except BadRun:
            continue


def test_without_valgrind_there_is_throughput_and_the_way_to_the_rates(site, monkeypatch):
    monkeypatch.setattr(
        miss_rates, "require", lambda on, need, _: packages.require(on, need, "no-such-valgrind")
    )
    (throughput,) = MEMORY.parse(run(site, MEMORY, SMALL))
    assert "install valgrind" in throughput.notes["no_miss_rates"]


def test_a_failing_valgrind_costs_only_the_rates(study):
    with site_with(study, "valgrind", "echo 'FATAL: no $(tool)' >&2; exit 1") as site:
        (throughput,) = MEMORY.parse(run(site, MEMORY, SMALL))
    assert "FATAL: no $(tool)" in throughput.notes["no_miss_rates"]


def test_an_old_sysbench_is_not_run(study):
    with (
        site_with(study, "sysbench", "echo sysbench 0.4.12") as site,
        pytest.raises(Unavailable, match=r"0\.4\.12\. Install 1\.0"),
    ):
        CPU.prepare(site, CPU.cases("smoke")[0])

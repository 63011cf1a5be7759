"""The numbers in pyperf's JSON, and what it says of the work."""

from statistics import median

import pyperf

from teecost.errors import TeecostError
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup
from teecost.store.importing.spreadsheet import plain
from teecost.store.imports import Number

UNITS = {"second": ("time", "s"), "byte": ("size", "B"), "integer": ("count", "count")}
NAMES = {"python_version": "version", "timeit_stmt": "statement"}
# This metadata is measured, says where and when it ran, or describes a kernel that a TEE needs.
NOT_SETUP = (
    *("name", "unit", "date", "duration", "uptime", "boot_time", "hostname", "platform", "timer"),
    *("load_avg_1min", "runnable_threads", "cpu_freq", "cpu_temp", "cpu_config", "loops"),
    *("mem_max_rss", "mem_peak_pagefile_usage", "command_max_rss", "python_executable"),
    *("calibrate_loops", "recalibrate_loops", "calibrate_warmups", "recalibrate_warmups"),
)
BUILD_FLAGS = ("python_cflags", "python_config_args")


def _setup(benchmark: pyperf.Benchmark) -> Setup:
    facts = setups.from_fields(benchmark.get_metadata(), NOT_SETUP)
    # One build of Python has other paths in its flags wherever it is installed.
    for name in facts.keys() & BUILD_FLAGS:
        facts[name] = " ".join(word for word in facts[name].split() if "/" not in word)
    return {NAMES.get(name, name): value for name, value in facts.items()}


def setup(text: str) -> dict[str, Setup]:
    """Give the set-up of each case."""
    suite = pyperf.BenchmarkSuite.loads(text)
    return {plain(benchmark.get_name()): _setup(benchmark) for benchmark in suite}


def read(text: str, side: str) -> list[Number]:
    """Give a number for each process, since the values within one are not independent."""
    numbers = []
    try:
        for benchmark in pyperf.BenchmarkSuite.loads(text):
            metric, unit = UNITS[benchmark.get_unit()]
            case = plain(benchmark.get_name())
            runs = (run for run in benchmark.get_runs() if run.values)
            numbers += [Number(side, case, metric, median(run.values), unit) for run in runs]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise TeecostError(f"it is no whole pyperf file ({error}). Copy it again") from None
    return numbers

"""Each server fits the enclave that SGX would give it. gramine-direct enforces no limit."""

import sys
from dataclasses import replace

import pytest

from support import gramine as standin
from support import peaks
from support.databases import against_plain, measured, planned, require_mariadb
from teecost.targets.gramine_manifest import Enclave
from teecost.targets.plain import Plain

pytestmark = pytest.mark.slow

MARGIN = 1.25


@pytest.mark.parametrize(
    ("experiment", "engine", "changes"),
    [
        ("tpch", "duckdb", {"scale_factor": 0.1}),
        ("tpch", "duckdb", {"scale_factor": 0.1, "threads": 8}),
        ("tpcc", "mariadb", {"terminals": 64, "seconds": 3}),
        ("redis", None, {"io_threads": 2}),
    ],
)
@pytest.mark.thorough
def test_the_peaks_fit_the_manifest_with_a_margin(study, monkeypatch, experiment, engine, changes):
    if engine == "mariadb":
        require_mariadb()
    wrap = Plain.wrap

    def watching(self, command, programs, evidence):
        watched = [sys.executable, "-I", peaks.__file__, f"{evidence}/peaks", *command]
        return wrap(self, watched, programs, evidence)

    monkeypatch.setattr(Plain, "wrap", watching)
    settings = {experiment: {"engines": [engine]} if engine else {}}
    series = planned(against_plain("plain"), **settings)[0]
    series = replace(series, case=series.case | changes)
    (run,) = measured(study, [series])
    space, threads = map(int, run.manifest["evidence"]["peaks"].split())
    enclave = Enclave(series.experiment.demands(series.case).footprint)
    print(f"{space >> 20} of {enclave.size >> 20} MiB, {threads} of {enclave.slots} threads")
    # More than one thread shows that it was the server that was watched.
    assert threads > 1 and MARGIN * threads + standin.OWN_THREADS <= enclave.slots
    # `used` is the size before it is rounded up to a power of two, which could hide a lack.
    assert MARGIN * space + standin.OWN_MEMORY <= enclave.used <= enclave.size

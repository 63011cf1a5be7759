"""A server that fails inside a target fails its run at once, and leaves nothing behind."""

import subprocess
import time
from dataclasses import replace

import pytest

from support import TESTS
from support.campaigns import eventually
from support.databases import against_plain, planned
from teecost.experiments.base import Experiment, Sample
from teecost.hosts import native
from teecost.hosts.job import CLIENT, SERVER, Footprint, Job, Server
from teecost.measure.campaign import measure
from teecost.store.runs import scan

pytestmark = pytest.mark.slow

PORT = 26555
ASK = f"echo {{}} | socat -t 5 - TCP:127.0.0.1:{PORT} | grep ready"
LAST_WORDS = {
    "dies": "a page is corrupt",
    "never listens": "did not answer within 2 s: still recovering",
    "runs out of memory": "cannot allocate a buffer",
}


class Faulty(Experiment):
    """Its client would wait for an hour. The baseline has no server."""

    name = "faulty"

    def __init__(self, program):
        self.program = program

    def cases(self, scale):
        return []

    def rough_seconds(self, case):
        return 3600

    def prepare_roles(self, hosts, case):
        if not hosts.target.is_enclave:
            return Job(["true"])

        def make(address, port):
            ready = ["/bin/sh", "-c", ASK.format("ping")]
            return Server([self.program, case["fault"], str(port)], ready, port, patience=2)

        return Job(
            ["/bin/sh", "-c", f"{ASK.format('work')}; sleep 3600"],
            role=CLIENT,
            services={SERVER: hosts.target.serve(hosts(SERVER), "127.0.0.1", PORT, make)},
            footprint=Footprint(1 << 20, pinned=False),
            programs=(self.program,),
        )

    def parse(self, stdout):
        return [Sample("time", "s", [1])]

    def check(self, study, case, stdout):
        pass


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    built = tmp_path_factory.mktemp("server") / "faulty_server"
    source = TESTS / "support/faulty_server.c"
    subprocess.run([native.compiler(), "-x", "c", "-w", "-O0", source, "-o", built], check=True)
    return str(built)


def processes(*marks):
    found = subprocess.run(["ps", "-ww", "-eo", "args"], capture_output=True, text=True).stdout
    return [line for line in found.splitlines() if any(mark in line for mark in marks)]


def fails(study, monkeypatch, settings, program, fault):
    monkeypatch.setattr("teecost.measure.campaign.FAILURES", 1)
    series = planned(settings, redis={})[0]
    began = time.monotonic()
    (notice,) = measure(study, [replace(series, experiment=Faulty(program), case={"fault": fault})])
    # Far below the time limit, and far above what it takes.
    assert time.monotonic() - began < 120
    assert notice.failed and LAST_WORDS[fault] in notice.reason
    (failed,) = (run for run in scan(study, "default")[0] if run.manifest["side"] == "target")
    assert failed.manifest["status"] == "failed"
    eventually(lambda: not processes(program, f":{PORT}"), 5)


@pytest.mark.parametrize("fault", ["dies", "never listens"])
def test_under_gramine(study, monkeypatch, either_gramine, program, fault):
    fails(study, monkeypatch, against_plain("gramine", [either_gramine]), program, fault)


@pytest.mark.usefixtures("needs_no_mitigation")
@pytest.mark.parametrize("fault", LAST_WORDS)
def test_under_sgx(study, monkeypatch, gramine_standin, program, fault):
    settings = against_plain("sgx", [gramine_standin], override="a test")
    fails(study, monkeypatch, settings, program, fault)


@pytest.mark.parametrize("fault", ["dies", "never listens"])
def test_under_nitro(study, monkeypatch, nitro_standin, program, fault):
    """Only a real Linux runs out of memory as an enclave does, so test_vsock_databases has that."""
    fails(study, monkeypatch, against_plain("nitro", [nitro_standin.bin]), program, fault)
    assert nitro_standin.calls("run-enclave") and nitro_standin.enclaves() == []

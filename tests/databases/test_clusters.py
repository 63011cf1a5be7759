"""TPC-C and YCSB on three PostgreSQL nodes and a client, each in a network namespace, over SSH."""

import os
import signal
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from support.campaigns import eventually
from support.network import Network, processes
from teecost.config.model import Comparison, TargetSpec
from teecost.engines.postgres.home import PORT
from teecost.experiments.registry import EXPERIMENTS
from teecost.measure import campaign, side
from teecost.measure.plan import Series
from teecost.store import runs

pytestmark = pytest.mark.slow

ROLES = ("server", "node2", "node3", "client")
WAITING = "select distinct client_addr from pg_stat_activity where wait_event = 'SyncRep'"


@pytest.fixture(scope="module")
def machines():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, Network(Path(folder)) as network:
        yield {role: network.add(f"{role}-host", impatient=False) for role in ROLES}


def measured(study, machines, name, meanwhile):
    """The runs until one succeeds. `meanwhile` gets a call that waits for the next client."""
    specs = {role: machine.spec() for role, machine in machines.items()}
    target = TargetSpec("cluster", "plain", specs.pop("server"), tuple(specs.items()))
    experiment = EXPERIMENTS[name]
    case = experiment.cases("smoke")[0] | {"cluster": "distributed", "seconds": 2}
    series = Series("default", "smoke", experiment, case, Comparison(target, target), 1, "a test")
    seen = set()

    def started():
        files = Path(specs["client"].workdir).glob("runs/*/output/settings.csv")
        return set(files) - seen

    def next_client():
        eventually(lambda: started() or ended, seconds=300)
        assert not ended, "no client started"
        seen.update(started())

    ended = False
    with ThreadPoolExecutor() as pool:
        watcher = pool.submit(meanwhile, next_client)
        try:
            assert campaign.measure(study, [series]) == []
        finally:
            ended = True
        watcher.result()
    eventually(lambda: not [one for host in machines.values() for one in host.leftovers()])
    return sorted(runs.scan(study, "default")[0], key=lambda run: run.manifest["started"])


def data_folder(machines, role):
    (running,) = Path(machines[role].spec().workdir).glob(f"*/{role}/postmaster.pid")
    return running.parent


def postmaster(machines, role):
    return int((data_folder(machines, role) / "postmaster.pid").read_text().split()[0])


def children(parent, word):
    found = []
    for pid in (pid for pid, (above, _) in processes().items() if above == parent):
        with suppress(OSError):
            found += [pid] * (word in Path(f"/proc/{pid}/cmdline").read_text())
    return found


def listeners(machine):
    tables = (Path(f"/proc/{machine.holder.pid}/net/{name}") for name in ("tcp", "tcp6"))
    rows = [line.split() for one in tables if one.exists() for line in one.read_text().splitlines()]
    found = (row[1].split(":") for row in rows if row[3] == "0A")
    return [
        (".".join(map(str, reversed(bytes.fromhex(address)))), int(port, 16))
        for address, port in found
        if int(port, 16) != machine.port
    ]


@pytest.mark.parametrize("name", [pytest.param("tpcc", marks=pytest.mark.thorough), "ycsb"])
def test_commits_wait_for_a_standby(study, machines, name):
    def waiting():
        psql = ["psql", "-XAt", "-h/proc/self/cwd", f"-p{PORT}", "-Uteecost", "postgres"]
        return subprocess.check_output([*psql, "-c", WAITING], cwd=data_folder(machines, "server"))

    def stop_both_standbys(next_client):
        next_client()
        (one,), (other,) = (children(postmaster(machines, r), "walreceiver") for r in ROLES[1:3])
        try:
            for pid in (one, other):
                os.kill(pid, signal.SIGSTOP)
            eventually(lambda: waiting().decode().strip() == machines["client"].data_address)
            assert [listeners(machines[role]) for role in ROLES] == [
                *([(machines["server"].data_address, PORT)], [], [], [])
            ]
        finally:
            for pid in (one, other):
                os.kill(pid, signal.SIGCONT)

    (run,) = measured(study, machines, name, stop_both_standbys)
    assert run.manifest["status"] == "ok"
    assert (run.folder / "replication-after.csv").read_text().count(",streaming,quorum,") == 2
    for prefix in ("", "node2/", "node3/"):
        assert run.manifest["evidence"][f"{prefix}store_bypass.backend"]


def test_a_killed_node_fails_the_run_by_name_and_the_next_starts_clean(
    study, machines, monkeypatch
):
    # Without both standbys a commit waits for ever, and the client with it.
    victims = [["server"], ["node3"], ["node2", "node3"]]
    monkeypatch.setattr(side, "WATCH", 0.5)
    monkeypatch.setattr(campaign, "FAILURES", len(victims) + 1)

    def kill(next_client):
        for roles in victims:
            next_client()
            for role in roles:
                os.kill(postmaster(machines, role), signal.SIGKILL)

    *failed, last = measured(study, machines, "ycsb", kill)
    errors = [run.manifest["error"] for run in failed]
    assert [
        [role for role in ROLES if f"the {role} on host {role}-host ended early" in error]
        for error in errors
    ] == victims
    assert failed[-1].manifest["usage"]["ended"] == "interrupted"
    assert last.manifest["status"] == "ok"
    assert "was interrupted" not in (last.folder / "server.log").read_text()

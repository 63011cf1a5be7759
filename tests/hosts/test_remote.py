"""Campaigns on real sshd's in network namespaces."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from threading import Timer

import pytest

from support import controller
from support.campaigns import alive, eventually, snapshot, stored_runs
from support.experiments import Echo, Sleep
from support.network import processes
from teecost.config.model import HostSpec
from teecost.hosts import lock
from teecost.hosts.job import Job, Server
from teecost.measure import journal, pair
from teecost.measure.campaign import measure
from teecost.study import PROJECT
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow

HERE = HostSpec("local")


def test_roles_span_hosts_and_data_goes_by_its_own_address(network, study):
    network.add("jump", jump=True)
    a, b, client = network.add("a"), network.add("b", behind="jump"), network.add("client")
    series = controller.series(Echo(study.root), a.spec(), b.spec(), 2, client.spec())
    assert measure(study, [series]) == []
    runs = stored_runs(study).unreadable
    answers = {run.manifest["target"]["host"]: run.stdout.split()[3] for run in runs}
    assert answers == {"a": a.data_address, "b": b.data_address} and len(runs) == 4
    assert all(run.manifest["evidence"]["store_bypass"] for run in runs)
    eventually(lambda: not [one for host in (a, b, client) for one in host.leftovers()])


def test_a_dead_host_does_not_stop_the_others(network, study):
    good, dead = network.add("good"), network.add("dead")
    dead.link(up=False)
    plan = [
        controller.series(Sleep(), one.spec(), one.spec(), 2, scale="smoke") for one in (dead, good)
    ]
    (notice,) = measure(study, plan)
    assert notice.failed and notice.series == plan[0].key and "host dead" in notice.reason
    assert len(stored_runs(study).unreadable) == 4


@pytest.mark.thorough
def test_a_short_fault_campaign_loses_nothing():
    if os.geteuid() != 0:
        pytest.skip("network namespaces need root")
    command = [sys.executable, PROJECT / "benchmarks/faults.py", "--faults", "6"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0 and "finished runs lost: 0" in done.stdout, (
        done.stdout + done.stderr
    )


def test_a_run_outlives_its_controller_and_is_collected(study, held):
    held.process.kill()
    held.process.wait()
    assert alive(held.group)
    (entry,) = journal.entries(study, "default")
    Timer(2, held.gate.touch).start()
    assert measure(study, held.plan) == []
    (collected,) = study.raw.glob(f"*/*/*/{entry.draft['pair']['id']}-{entry.draft['side']}")
    assert (collected / "stdout").read_text().endswith(" done\n")
    assert journal.entries(study, "default") == []


def test_ctrl_c_ends_the_run_and_does_not_count_it(study, held):
    held.process.send_signal(signal.SIGINT)
    assert held.process.wait(120) == 1 and not alive(held.group)
    assert [run.manifest["error"] for run in stored_runs(study).failed] == ["interrupted"]


def test_a_killed_supervisor_leaves_nothing_and_another_pair_is_tried(study, held):
    os.kill(processes()[held.group][0], signal.SIGKILL)
    eventually(lambda: not alive(held.group))
    held.gate.touch()
    assert held.process.wait(120) == 0
    (failed,) = stored_runs(study).failed
    assert "left no exit status" in failed.manifest["error"]


def test_a_run_that_starts_much_later_is_not_joined(study, monkeypatch):
    series = controller.series(Sleep(), HERE, HERE, 1, scale="smoke")
    perform, calls = pair.Side.perform, []

    def late_once(side, entry):
        calls.append(entry)
        # Only this run is held to a second, which a busy machine may take for any other.
        limit, delay = (1, 1.5) if len(calls) == 2 else (600, 0)
        monkeypatch.setattr(pair, "MAX_GAP_SECONDS", limit)
        time.sleep(delay)
        return perform(side, entry)

    monkeypatch.setattr(pair.Side, "perform", late_once)
    measure(study, [series])
    ids = [run.manifest["pair"]["id"] for run in stored_runs(study).unreadable]
    assert len(ids) == 4 and len(set(ids)) == 3


def test_two_campaigns_take_turns_even_if_one_dies(study, held):
    log = study.root / "log"
    with log.open("w") as file:
        plan = [controller.series(Sleep(), HERE, HERE, 1, scale="smoke", campaign="other")]
        second = controller.start(study, plan, file)
    eventually(lambda: "is in use by campaign 'default'" in log.read_text())
    assert not (study.raw / "other").exists()
    held.process.kill()
    eventually(lambda: "still has a run of another campaign" in log.read_text())
    assert alive(held.group) and not any(study.raw.glob("other/*/*/2*"))
    held.gate.touch()
    eventually(lambda: any(study.raw.glob("other/*/*/2*")))
    assert not alive(held.group)
    assert second.wait(120) == 0


def test_the_lock_of_a_silent_owner_runs_out(site, monkeypatch):
    monkeypatch.setattr(lock, "SILENCE", 1)
    monkeypatch.setattr(lock, "BEAT", 600)
    with closing(lock.HostLock(site.host, site.programs, "silent")) as silent:
        silent.ensure()
        site.lock.ensure()
        eventually(lambda: not silent._stream.is_open())


def test_a_busy_port_is_refused(site):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        server = Server(["sleep", "9"], ready=["true"], port=stranger.getsockname()[1])
        done = site.execute(Job(["true"], server), TARGETS["plain"], 20)
    assert f"port {server.port} is busy" in done.error


def test_an_agent_a_banner_and_a_home_with_spaces_and_no_secret_is_stored(
    sshd, study, monkeypatch, capfd
):
    server = sshd("box")
    folder = server.folder
    (folder / "banner").write_text("Authorised use only\n")
    server.stop()
    server.options = [f"Banner={folder}/banner"]
    server.start(new_keys=False)
    secret = (folder / "client").read_text().splitlines()[4]
    server.config.write_text(server.config.read_text().replace("IdentityAgent none\n", ""))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(folder / "agent"))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    agent = subprocess.Popen(["ssh-agent", "-D", "-a", folder / "agent"], stdout=subprocess.DEVNULL)
    try:
        eventually((folder / "agent").exists)
        subprocess.run(["ssh-add", "-q", folder / "client"], check=True)
        # The file now has a passphrase, so only the agent can log in.
        subprocess.run(
            ["ssh-keygen", "-qp", "-N", "open sesame", "-f", folder / "client"], check=True
        )
        spec = server.spec(workdir=None) if os.geteuid() == 0 else server.spec()
        assert measure(study, [controller.series(Sleep(), spec, spec, 1, scale="smoke")]) == []
    finally:
        agent.terminate()
        agent.wait()
    stored = b"".join(snapshot(study).values()).decode()
    assert "my home/.cache/teecost" in stored or os.geteuid() != 0
    assert secret not in stored + "".join(capfd.readouterr())


@pytest.mark.parametrize("name", ['it\'s "x"', "$(touch ran) `touch ran`", "-rf", "a/../b *"])
def test_a_path_stays_text(study, name, monkeypatch):
    monkeypatch.chdir(study.root)
    spec = HostSpec("local", workdir=name, path=(name,))
    assert measure(study, [controller.series(Sleep(), spec, spec, 1, scale="smoke")]) == []
    assert (study.root / name / "runs").is_dir() and not list(study.root.rglob("ran"))


def test_a_service_that_dies_without_a_trace_is_not_waited_for(study):
    class Traceless(Sleep):
        def prepare(self, site, case):
            # As on a full disk, it leaves no exit status. Its parent is its supervisor.
            server = Server(["sh", "-c", "sleep 0.3; kill -9 $PPID"], ready=["false"])
            return Job(["true"], role="client", services={"server": server})

    (notice,) = measure(study, [controller.series(Traceless(), HERE, HERE, 1)])
    assert "the server on host local ended early: it left no exit status" in notice.reason

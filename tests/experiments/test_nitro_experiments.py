"""The Nitro study's experiments, with the real tools, in network namespaces and without VSOCK."""

import os
import re
import shutil
import socket
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace
from shlex import quote

import pytest

import teecost
from support.campaigns import eventually, stored_runs
from teecost.analysis.campaign import Campaign
from teecost.commands.provision import needed
from teecost.config.load import load_config
from teecost.config.model import Comparison, HostSpec, Precision, TargetSpec
from teecost.errors import BadRun
from teecost.experiments.network import proxies
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import packages
from teecost.measure import precision
from teecost.measure.campaign import measure
from teecost.measure.plan import Series
from teecost.report import measurements
from teecost.store.pairs import whole_pairs
from teecost.targets import TARGETS
from teecost.targets.base import Door
from teecost.targets.plain import Plain

pytestmark = pytest.mark.slow

HERE = HostSpec("local")


class Boxed(Plain):
    """A network namespace of its own, which only a Unix socket leads into."""

    kind, isolated = "boxed", True

    def __init__(self, folder):
        self.folder = folder

    def doors(self, site, port, instances=1):
        return [Door(*[f"unix:{self.folder}/{port}"] * 2)] * instances

    def wrap(self, command, programs, evidence):
        box = ["unshare", "--net", "sh", "-c", 'ip link set lo up; exec "$@"', "sh"]
        return super().wrap([*box, *command], programs, evidence)


@pytest.fixture
def boxed(monkeypatch):
    # socat gives each of these characters a meaning.
    with tempfile.TemporaryDirectory(prefix="a, b:'c!!", dir="/tmp") as folder:
        monkeypatch.setitem(TARGETS, "boxed", Boxed(folder))
        yield "boxed"


def comparison(kind="plain", host=HERE, **roles):
    sides = (("b", kind), ("a", "plain"))
    return Comparison(*(TargetSpec(*side, host, tuple(roles.items())) for side in sides))


def series(name, both=None, pick=None, **changes):
    """A pair of each case at smoke scale that has the values of `pick`."""
    both = both or comparison()
    return [
        Series("default", "smoke", EXPERIMENTS[name], case | changes, both, 1)
        for case in EXPERIMENTS[name].grid("smoke", both)
        if (pick or {}).items() <= case.items()
    ]


def measured(study, planned):
    notices = measure(study, planned)
    if lacking := [one.reason for one in notices if " lacks " in one.reason]:
        pytest.skip(lacking[0])
    assert notices == [] and not stored_runs(study).failed
    return teecost.load("default", root=study.root)


def paths(table):
    return set(table[["experiment", "side", "setting", "path"]].itertuples(False, None))


def a_run(study, name):
    return next(run for run in stored_runs(study).counted if run.manifest["experiment"] == name)


def refused(run, stdout=None, **changes):
    experiment, case = EXPERIMENTS[run.manifest["experiment"]], run.manifest["parameters"]
    with pytest.raises(BadRun) as error:
        experiment.check(None, case | changes, stdout or run.stdout)
    return str(error.value)


def assert_no_cut_parses(run):
    stdout, parse = run.stdout, EXPERIMENTS[run.manifest["experiment"]].parse
    for end in range(len(stdout)):
        # The middle is Redis's long INFO.
        if min(end, len(stdout) - end) < 600 or end % 23 == 0:
            with pytest.raises(BadRun):
                parse(stdout[:end])


def stand_in(folder, program, script):
    """A host on which `program` is this script. $real is the program itself."""
    if not (real := shutil.which(program)):
        pytest.skip(f"{program} is not installed")
    (folder / program).write_text(f"#!/bin/sh\nreal={quote(real)}\n{script}\n")
    (folder / program).chmod(0o755)
    return replace(HERE, path=(str(folder),))


def test_each_route_on_one_host_has_its_label_and_its_path(study, network, boxed):
    both = comparison(boxed)
    planned = [one for name in ("roundtrip", "relayed") for one in series(name, both)]
    table = measured(study, planned)
    assert list(table.query("metric == 'failed'")["cause"]) == [""] * 4
    assert paths(table) == {
        ("roundtrip", "baseline", "LL", "client > tcp > server"),
        ("roundtrip", "baseline", "LLP", "client > tcp > socat > tcp > server"),
        ("roundtrip", "target", "LNE", "client > unix > server"),
        ("roundtrip", "target", "LPNE", "client > tcp > socat > unix > server"),
        ("relayed", "baseline", "LL", "client > tcp > server"),
        ("relayed", "baseline", "LLP", "client > tcp > socat > tcp > socat > tcp > server"),
        ("relayed", "target", "LNE", "client > tcp > socat > unix > socat > tcp > server"),
    }
    trips, load = a_run(study, "roundtrip"), a_run(study, "relayed")
    assert "and the case has" in refused(trips, steps="64 128")
    assert "with [10] clients" in refused(load, steps="20")
    assert "and 99000 were asked" in refused(load, requests=99_000)
    for run in (trips, load):
        assert_no_cut_parses(run)

    parse = EXPERIMENTS["relayed"].parse
    few = re.sub(r"(connections_received:)\d+", r"\g<1>5", load.stdout)
    assert [(one.metric, one.notes["cause"]) for one in parse(few)] == [
        ("failed", "not all clients reached the server")
    ]
    for wrong in (
        load.stdout.replace("status: 0", "Error from server: NOAUTH\nstatus: 1"),
        load.stdout.replace("status: 0", "status: 139"),
        load.stdout.replace("total_connections", "other"),
    ):
        with pytest.raises(BadRun):
            parse(wrong)


def test_the_network_and_the_loopback_side_by_side_over_ssh(study, network, boxed):
    own, other = (network.add(name, impatient=False) for name in ("own", "other"))
    both = comparison(boxed, own.spec(), client=other.spec())
    # The loopback's client would find no server on the other host.
    planned = series("roundtrip", both, {"hops": 0}) + series("relayed", both, {"link": "network"})
    assert paths(measured(study, planned)) == {
        ("roundtrip", "baseline", "LL", "client > tcp > server"),
        ("roundtrip", "baseline", "N", "client > network > server"),
        ("roundtrip", "target", "LNE", "client > unix > server"),
        ("roundtrip", "target", "NNE", "client > network > socat > unix > server"),
        ("relayed", "baseline", "N", "client > network > server"),
        ("relayed", "target", "NNE", "client > network > socat > unix > socat > tcp > server"),
    }
    for run in stored_runs(study).counted:
        far = run.manifest["parameters"]["link"] == "network"
        assert (run.manifest["role"] == "client") == far
        assert (own.data_address in run.manifest["command"]) == far
    eventually(lambda: not own.leftovers() + other.leftovers())


def test_the_sweeps_and_redis_beside_its_clients(study, network):
    planned = [
        *series("bandwidth", pick={"sweep": "streams"}),
        *series("wakeup", pick={"busy_poll": False}),
        *series("colocated"),
    ]
    table = measured(study, planned).query("side == 'target'")
    moved, paused = table.query("experiment == 'bandwidth'"), table.query("metric == 'pause'")
    assert list(moved[["streams", "direction"]].itertuples(False, None)) == [
        (streams, direction) for streams in (1, 4) for direction in ("in", "out")
    ]
    assert list(paused["pause_us"]) == [0, 2000] and (paused["value"] >= paused["pause_us"]).all()
    assert list(table["command"].dropna()) == ["PING", "SET", "GET", "LRANGE"]

    flood, beside = a_run(study, "bandwidth"), a_run(study, "colocated")
    assert "and the case has" in refused(flood, flood.stdout.replace('"out"', '"in"'))
    assert "and 9000000 were asked" in refused(beside, requests=9_000_000)
    assert "does not have 300" in refused(beside, beside.stdout.replace("300", "299", 1))
    missed = beside.stdout.replace("keyspace_misses:0", "keyspace_misses:7")
    assert "7 calls did not find" in refused(beside, missed)
    for number in ("null", "NaN", '"1"'):
        with pytest.raises(BadRun, match="lacks a number"):
            EXPERIMENTS["bandwidth"].parse(re.sub(r"[^ ]+}\n", f"{number}}}\n", flood.stdout))
    for name in ("bandwidth", "wakeup", "colocated"):
        assert_no_cut_parses(a_run(study, name))


def test_a_load_that_hangs_or_is_reset_is_a_result(study, network, tmp_path):
    """The first load hangs, and a server of the test's resets the second. The others work."""
    with socket.create_server(("127.0.0.1", 0)) as resetting:
        script = f"""cd {quote(str(tmp_path))}
case "$*" in *"-c 11 "*) exec "$real" -p {resetting.getsockname()[1]} -c 1 PING;; esac
case "$*" in *"-c 10 "*) mkdir hung 2>/dev/null && exec "$real" -I "$@";; esac
exec "$real" "$@"
"""
        both = comparison(host=stand_in(tmp_path, "redis-benchmark", script))
        (planned,) = series("proxies", both, {"proxy": proxies.OURS}, steps="10 11", deadline=3)
        threading.Thread(target=reset_all, args=[resetting], daemon=True).start()
        table = measured(study, [replace(planned, pairs=2)])
        resetting.shutdown(socket.SHUT_RDWR)
    failed = table.query("metric == 'failed'")
    assert failed["fact"].all() and (failed["value"] == (failed["cause"] != "")).all()
    assert sorted(failed.query("clients == 10")["cause"]) == ["", "", "", "timed out"]
    assert list(failed.query("clients == 11")["cause"].str.contains("reset")) == [True] * 4
    assert list(table.query("metric == 'throughput'")["clients"]) == [10] * 3

    (pairs,) = whole_pairs(stored_runs(study).counted).values()
    asked = replace(planned, precision=Precision(1, 60))
    # Copies of a pair have no spread, and only a whole pair has a ratio.
    assert not precision.reached(asked, pairs * 9) and precision.reached(asked, pairs * 10)
    config = load_config([], ["scale=smoke", "only=proxies"])
    (section,) = measurements.sections(Campaign(study, config))
    assert {one["metric"]: one["n"] for one in section.overheads}["throughput"] == 1
    assert [one["baseline"] + one["target"] for one in section.details] == [0.5, 2]


def reset_all(server):
    with suppress(OSError):
        while True:
            with server.accept()[0] as client:
                # To close with bytes unread is to reset.
                client.recv(1, socket.MSG_PEEK)


@pytest.mark.parametrize("hop", ["26420", "26421"])
def test_a_proxy_that_ends_fails_the_run_and_is_named(study, network, tmp_path, hop, monkeypatch):
    """The outer of two, and the inner. Nothing waits for the time limit."""
    monkeypatch.setattr("teecost.measure.campaign.FAILURES", 1)
    script = f'case $1 in *:{hop},*) echo "no such option" >&2; exit 3;; esac; exec "$real" "$@"'
    both = comparison(host=stand_in(tmp_path, "socat", script))
    (notice,) = measure(study, series("relayed", both, {"hops": 2}))
    assert notice.failed and "no such option" in notice.reason
    assert "a proxy ended with status 3" in notice.reason and "time limit" not in notice.reason


def test_haproxy_is_found_off_the_path_and_runs(study, network, monkeypatch):
    if not shutil.which("haproxy", path="/usr/sbin"):
        pytest.skip("HAProxy is not installed")
    usual = [folder for folder in os.get_exec_path() if not folder.endswith("sbin")]
    monkeypatch.setenv("PATH", os.pathsep.join(usual))
    table = measured(study, series("proxies", pick={"proxy": proxies.HAPROXY}))
    assert set(table["path"]) == {"client > tcp > haproxy > tcp > server"}
    assert len(table.query("metric == 'throughput'")) == 2


def test_without_haproxy_only_its_case_is_skipped(study, network, monkeypatch):
    real = packages.locate
    monkeypatch.setattr(packages, "locate", lambda at, name: real(at, name.replace("haproxy", "?")))
    planned = [one for one in series("proxies") if one.case["proxy"] != proxies.SOCAT]
    (notice,) = measure(study, planned)
    assert not notice.failed and "install haproxy" in notice.reason
    assert set(teecost.load("default")["proxy"]) == {proxies.OURS, proxies.TUNED_SOCAT}
    assert "haproxy" in EXPERIMENTS["proxies"].optional


@pytest.mark.parametrize(
    ("kind", "on_server"), [("plain", {"redis", "socat", "haproxy"}), ("nitro", {"redis", "socat"})]
)
def test_only_the_servers_host_needs_proxies(kind, on_server):
    config = load_config([], ["only=bandwidth,roundtrip,wakeup,relayed,colocated,proxies"])
    found = needed(
        replace(config, pairings=None, comparisons=(comparison(kind, client=HostSpec("far")),))
    )
    assert {place: set(needs) for place, needs in found.items()} == {
        (name, role): needs
        for name in "ab"
        for role, needs in (("server", on_server), ("client", {"redis"}))
    }

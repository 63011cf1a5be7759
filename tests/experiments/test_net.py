"""The experiments `netperf`, `iperf3` and `redis`, with the real tools."""

import socket
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest

import teecost
from support.campaigns import TWINS, eventually, stored_runs
from support.network import ip
from teecost.config.load import load_config
from teecost.config.model import Comparison, HostSpec, TargetSpec
from teecost.errors import BadRun, ConfigError, Unavailable
from teecost.experiments.network import iperf3, links, redis
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import packages
from teecost.hosts.secret import Secret
from teecost.measure.campaign import measure
from teecost.measure.plan import Series, plan

pytestmark = pytest.mark.slow

NAMES = ("netperf", "iperf3", "redis")
HERE = HostSpec("local")


def default_plan(*names):
    config = load_config([], ["scale=smoke", *TWINS, f"only={','.join(names)}"])
    return [replace(series, pairs=1) for series in plan(config)]


def comparison(kind="plain", host=HERE, **roles):
    return Comparison(
        TargetSpec("b", kind, host, tuple(roles.items())),
        TargetSpec("a", "plain", host, tuple(roles.items())),
    )


def measured(study, planned):
    notices = measure(study, planned)
    if lacking := [one.reason for one in notices if " lacks " in one.reason]:
        pytest.skip(lacking[0])
    assert notices == []
    found = stored_runs(study).counted
    assert len(found) == 2 * len(planned)
    return found


def refused(run, stdout=None, **changes):
    experiment, case = EXPERIMENTS[run.manifest["experiment"]], run.manifest["parameters"]
    with pytest.raises(BadRun) as error:
        experiment.check(None, case | changes, stdout or run.stdout)
    return str(error.value)


def one(found, **wanted):
    return next(run for run in found if wanted.items() <= run.manifest["parameters"].items())


def test_the_papers_parameters():
    grids = {name: EXPERIMENTS[name].cases("paper") for name in NAMES}
    assert [(case["test"], case["seconds"]) for case in grids["netperf"]] == [
        ("TCP_RR", 10),
        ("TCP_STREAM", 10),
    ]
    assert [case["protocol"] for case in grids["iperf3"]] == ["tcp", "udp"]
    keys = ("command", "requests", "value_bytes", "pipeline")
    assert [[case[key] for key in keys] for case in grids["redis"]] == [
        ["SET", 20_000_000, 8, 24],
        ["GET", 50_000_000, 8, 24],
    ]
    assert all(case["io_threads"] > 1 for case in grids["redis"])


@pytest.mark.parametrize("name", NAMES)
def test_an_enclave_has_cases_of_redis_alone(name):
    sizes = {
        kind: len(EXPERIMENTS[name].grid("quick", comparison(kind)))
        for kind in ("sgx", "nitro", "sev-snp")
    }
    inside = 2 if name == "redis" else 0
    assert sizes == {"sgx": inside, "nitro": inside, "sev-snp": 2}


def test_each_peer_is_a_link_whose_runs_go_by_time():
    peers = comparison(peer_same_zone=HostSpec("near"), peer_other_region=HostSpec("far"))
    for scale in ("smoke", "quick"):
        grid = EXPERIMENTS["netperf"].grid(scale, peers)
        assert [(case["link"], case["seconds"]) for case in grid] == [
            *[("other region", 1)] * 2,
            *[("same zone", 1)] * 2,
        ]


def test_netperf_over_the_loopback(study, network):
    found = measured(study, default_plan("netperf"))
    timed = one(found, test="TCP_RR")
    assert "500 of 501 round_trips" in refused(timed, round_trips=501)
    assert "of 10 seconds" in refused(timed, seconds=10)
    assert "no percentiles" in refused(timed, timed.stdout.partition("P99")[0])
    assert "of 40000000 bytes" in refused(one(found, test="TCP_STREAM"), bytes=40_000_000)
    for run in found:
        states = {v for k, v in run.manifest["evidence"].items() if k.endswith("store_bypass")}
        assert len(states) == 1 and "peer_loopback/store_bypass" in run.manifest["evidence"]


def test_with_only_127_0_0_1_netperf_is_skipped_and_the_others_run(study, network):
    ip("link delete bridge0", "addr delete 127.0.0.2/8 dev lo")
    (notice,) = measure(study, default_plan("netperf")[:1])
    assert not notice.failed
    assert "sudo ip address add 127.0.0.2/8" in notice.reason or " lacks " in notice.reason

    found = measured(study, default_plan("iperf3", "redis"))
    assert "tcp in place of udp" in refused(one(found, protocol="tcp"), protocol="udp")
    assert "of 900000000 bytes" in refused(one(found, protocol="tcp"), bytes=900_000_000)
    reads = one(found, command="GET")
    assert "and 1000000 were asked" in refused(reads, requests=1_000_000)
    assert "counted 1 calls of SET" in refused(reads, command="SET")
    assert "does not hold" in refused(reads, value_bytes=9)
    assert "found its key in 0" in refused(reads, reads.stdout.replace("keyspace_hits", "other"))
    for end in [*range(400), *range(len(reads.stdout) - 100, len(reads.stdout))]:
        with pytest.raises(BadRun):
            EXPERIMENTS["redis"].parse(reads.stdout[:end])


def test_all_three_between_two_hosts_over_ssh(study, network):
    own, other = (network.add(name, impatient=False) for name in ("own", "other"))
    both = comparison(host=own.spec(), client=other.spec(), peer_same_zone=other.spec())
    planned = [
        Series("default", "smoke", EXPERIMENTS[name], case, both, 1)
        for name in NAMES
        for case in EXPERIMENTS[name].grid("smoke", both)
        if case.get("command") != "SET" and case.get("test") != "TCP_STREAM"
    ]
    found = measured(study, planned)
    assert f"to {other.data_address} " in one(found, test="TCP_RR").stdout
    for protocol in ("tcp", "udp"):
        ends = one(found, protocol=protocol).stdout.split()
        assert {f'"{own.data_address}",', f'"{other.data_address}",'} <= set(ends)
    table = teecost.load("default", root=study.root)
    assert set(zip(table["experiment"], table["link"], table["metric"], strict=True)) == {
        ("netperf", "same zone", "transactions"),
        ("netperf", "same zone", "latency"),
        ("iperf3", "network", "throughput"),
        ("iperf3", "network", "loss"),
        ("redis", "network", "throughput"),
    }
    eventually(lambda: not own.leftovers() + other.leftovers())


def test_a_server_that_is_not_ours_is_not_measured(study, network):
    with socket.create_server(("127.0.0.1", iperf3.PORT)):
        (notice,) = measure(study, default_plan("iperf3")[:1])
    assert f"port {iperf3.PORT} is busy" in notice.reason or " lacks " in notice.reason


def test_redis_takes_only_the_benchmarks_commands_and_only_with_the_password(network, site):
    try:
        server = redis.server_tool(site).path
    except Unavailable as error:
        pytest.skip(str(error))
    at, cli = (
        redis.Endpoint("127.0.0.1", secret=Secret(), site=site),
        packages.locate(site.host, "redis-cli"),
    )

    def answer(endpoint, *words):
        command = redis.cli_command(cli, endpoint, *words)
        return subprocess.run(command, capture_output=True, text=True).stdout

    with subprocess.Popen(redis.server_command(server, at), stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: "PONG" in answer(at, "PING"), seconds=30)
            assert "NOPERM" in answer(at, "DBSIZE")
            assert "NOAUTH" in answer(replace(at, secret=Secret()), "PING")
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("name", "package"), [("netperf", "netperf"), ("iperf3", "iperf3"), ("redis", "redis-server")]
)
def test_a_missing_tool_is_skipped_with_its_install_command(name, package, study, monkeypatch):
    monkeypatch.setattr(packages, "locate", lambda host, program: "")
    monkeypatch.setitem(packages.catalogue(), "distributions", {})
    (notice,) = measure(study, [replace(default_plan(name)[0], comparison=comparison())])
    assert not notice.failed and f"sudo apt-get install {package}" in notice.reason


@pytest.mark.parametrize(
    ("address", "machine", "error", "cause"),
    [
        ("198.18.3.2", "caller", Unavailable, "needs two machines"),
        ("0.0.0.0", "other", ConfigError, "every interface"),
        ("::ffff:0:0", "other", ConfigError, "every interface"),
        ("::", "other", ConfigError, "every interface"),
        ("127.0.0.1", "other", Unavailable, "an `address:`"),
        ("10.0.2.15", "other", Unavailable, "user-mode network"),
    ],
)
def test_a_link_that_cannot_work_is_refused(address, machine, error, cause):
    host = SimpleNamespace(spec=HostSpec("a", ssh="a"), run=lambda _: "10.0.2.2 1 10.0.2.15 22")
    listener = SimpleNamespace(name="a", address=address, machine=machine, host=host)
    caller = SimpleNamespace(name="b", address="198.18.3.3", machine="caller", host=host)
    with pytest.raises(error, match=cause):
        links.address(links.NETWORK, "client", listener, caller)

"""CockroachDB's engine and drivers: on the real one if it is on the PATH, else on a stand-in."""

import ipaddress
import re
import shutil
import socket
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from shlex import join

import pytest

from support import cockroach as stand_in
from support.campaigns import eventually
from support.experiments import on_one_host
from support.mitigation import KIND, state_of
from teecost import hosts
from teecost.commands.provision import provision
from teecost.config.load import load_config
from teecost.config.model import Comparison, HostSpec, TargetSpec
from teecost.engines import ENGINES
from teecost.engines.base import DISTRIBUTED, LOCAL, SINGLE, State
from teecost.engines.cockroach import loading, nodes
from teecost.engines.cockroach.client import workload
from teecost.errors import BadRun, HostError, Unavailable
from teecost.experiments.base import Experiment, Sample, with_settings
from teecost.experiments.databases.tpch.session import Output
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.site import Site
from teecost.measure.campaign import measure
from teecost.measure.plan import Series
from teecost.store import runs
from teecost.study import Study
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow

REAL = shutil.which("cockroach")
ENGINE = ENGINES["cockroach"]
ONE_ROW = State("row", 1, lambda client: sql(client, "create table t as select 1 as n;"), 900)
GROW = "insert into t values (2);\nselect count(*) from t;"


def sql(client, text):
    return client.sql(client.file(f"{text}\n"))


class Counting(Experiment):
    name = "counting"

    def __init__(self, script):
        self.script = script

    def cases(self, scale):
        return []

    def rough_seconds(self, case):
        return 5

    def prepare_roles(self, site, case):
        cluster = ENGINE.cluster(site, case["cluster"], ONE_ROW, {})
        return cluster.job(self.script(cluster.client), {})

    def parse(self, stdout):
        return [Sample("rows", "rows", [int(stdout.split()[-1])])]

    def check(self, study, case, stdout):
        pass


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    return Path(REAL).parent if REAL else stand_in.install(tmp_path_factory.mktemp("bin"))


@pytest.fixture(scope="module")
def here(tmp_path_factory, binaries):
    """One study for all tests, so that each state is loaded once."""
    study = Study(tmp_path_factory.mktemp("cockroach") / "it's a $(study), $HOME")
    study.root.mkdir()
    with closing(
        Site(hosts.connect(HostSpec("local", path=(str(binaries),)), study), study)
    ) as site:
        yield site
    shutil.rmtree(study.root)


@pytest.fixture
def fault(binaries):
    if REAL:
        pytest.skip("only the stand-in fails on request")
    made = []
    yield lambda name: (made.append(binaries / name), made[-1].touch())
    for path in made:
        path.unlink()


def campaign(study, experiment, case, host, kind="plain", roles=()):
    """One pair: its notices, and the stored runs."""
    name = f"c{time.monotonic_ns()}"
    sides = (TargetSpec(side, one, host, roles) for side, one in (("b", kind), ("a", "plain")))
    series = Series(name, "smoke", experiment, case, Comparison(*sides), 1)
    return measure(study, [series]), runs.scan(study, name)[0]


def once(site, name, **changes):
    """One run on one node, as a campaign judges it: its stdout, and its samples."""
    experiment = with_settings(EXPERIMENTS[name], {"engines": ["cockroach"], "clusters": [SINGLE]})
    case = experiment.cases("smoke")[0] | changes
    job = experiment.prepare_roles(on_one_host(site), case)
    job.reset()
    alone = replace(job, server=job.server or job.services["server"])
    done = site.execute(alone, TARGETS["plain"], 900)
    assert done.error is None
    stdout = done.files["stdout"].decode()
    samples = experiment.parse(stdout)
    experiment.check(site.study, case, stdout)
    return stdout, samples


def facts(samples):
    return {(one.metric, *one.labels.values()): one.values[0] for one in samples}


def listening(table):
    rows = [line.split() for line in table.splitlines()]
    found = [row[1].split(":") for row in rows if row[3] == "0A"]
    return {
        (str(ipaddress.ip_address(bytes.fromhex(host)[::-1])), int(port, 16))
        for host, port in found
    }


def test_three_nodes_are_mitigated_restored_and_on_loopback(here):
    def script(client):
        return f"cat /proc/net/tcp /proc/net/tcp6 >output/sockets\n{sql(client, GROW)}"

    before = listening(Path("/proc/net/tcp").read_text() + Path("/proc/net/tcp6").read_text())
    notices, stored = campaign(
        here.study, Counting(script), {"cluster": LOCAL}, here.host.spec, KIND
    )
    assert notices == [] and [run.stdout.split()[-1] for run in stored] == ["2", "2"]
    for run in stored:
        state = state_of(run.manifest["target"]["kind"])
        assert run.manifest["evidence"] == {
            f"{node}store_bypass{process}": state
            for node in ("", "local-node2/", "local-node3/")
            for process in ("", ".node")
        }
        assert listening((run.folder / "sockets").read_text()) - before == {
            ("127.0.0.1", first + number)
            for first in (nodes.FIRST_PORT, nodes.FIRST_HTTP_PORT)
            for number in range(3)
        }
        assert "--cache=128MiB --max-sql-memory=1GiB" in run.manifest["tools"]["cockroach settings"]
        assert 0 <= int((run.folder / "cluster-age-seconds").read_text()) < 3600


def test_an_old_cluster_is_rebuilt_and_never_measured(here):
    def cluster():
        return ENGINE.cluster(lambda role: here, LOCAL, ONE_ROW, {})

    first = cluster()
    assert cluster().born == first.born
    assert first.job("true", {}).expires == first.born + loading.REBUILT_AFTER
    aged = replace(first, born=first.born - loading.REFUSED_AFTER)
    assert "throttled" in here.execute(replace(aged.job("true", {}), services={}), None, 60).error
    for node in first.nodes.sites:
        Path(first.nodes.folder(node), "born").write_text(f"{first.born - loading.REBUILT_AFTER}")
    assert cluster().born >= first.born


def test_three_hosts_use_their_own_addresses_and_a_dead_node_is_named(network, study, binaries):
    machines = {name: network.add(name) for name in ("a", "b", "c", "d")}
    first, *others = (one.spec(path=(str(binaries),)) for one in machines.values())
    roles = tuple(zip(("node2", "node3", "client"), others, strict=True))
    tables = [f"/proc/{one.holder.pid}/net/tcp" for one in machines.values()]

    def script(client):
        looks = [f"cat {table} {table}6 >output/{number}" for number, table in enumerate(tables)]
        # The second run kills a node of its own.
        pid = f"$(cat {join([others[1].workdir])}/cockroach-*/node3/pid)"
        mark = join([str(study.root / "once")])
        looks.append(f"if [ -e {mark} ]; then rm {mark}; kill -9 {pid}; else touch {mark}; fi")
        return "\n".join([*looks, sql(client, GROW)])

    experiment = Counting(script)
    _, stored = campaign(study, experiment, {"cluster": DISTRIBUTED}, first, roles=roles)
    good, killed, *later = sorted(stored, key=lambda run: run.manifest["started"])
    assert "the node3 on host c ended early" in killed.manifest["error"]
    assert [run.stdout.split()[-1] for run in (good, later[0])] == ["2", "2"]
    for number, machine in enumerate(machines.values()):
        own = {
            (machine.data_address, nodes.FIRST_PORT + number),
            ("127.0.0.1", nodes.FIRST_HTTP_PORT + number),
        }
        found = listening((good.folder / str(number)).read_text())
        assert {one for one in found if one[1] != machine.port} == (own if number < 3 else set())
    keys = {path.name for path in Path(others[2].workdir).rglob("*.key")}
    assert keys == {"client.root.key"} and not list(Path(first.workdir).rglob("ca.key"))
    eventually(lambda: not [one for host in machines.values() for one in host.leftovers()])


def test_a_busy_port_ends_loading_by_name(here):
    state = replace(ONE_ROW, name="busy")
    with (
        socket.create_server(("127.0.0.1", nodes.FIRST_PORT + 1)),
        pytest.raises(HostError, match=f"host local: port {nodes.FIRST_PORT + 1} is busy"),
    ):
        ENGINE.cluster(lambda role: here, LOCAL, state, {})


def test_a_node_that_does_not_start_ends_loading_by_name(here):
    with pytest.raises(HostError, match=r"server ended.*unknown flag"):
        ENGINE.cluster(lambda role: here, SINGLE, replace(ONE_ROW, name="flag"), {"cash": "1GiB"})


def test_ranges_that_lack_a_replica_are_not_ready(here, fault):
    fault("lagging")
    with pytest.raises(HostError, match="a range lacks a replica"):
        ENGINE.cluster(lambda role: here, LOCAL, replace(ONE_ROW, name="lagging", limit=1), {})


@pytest.mark.parametrize(("version", "said"), [("", "no CockroachDB"), ("v22.2.9", "v22.2.9")])
def test_a_host_without_a_usable_release_is_told_the_fix(study, tmp_path, version, said):
    spec = HostSpec("local", path=(str(stand_in.install(tmp_path / "bin", version)),))
    with (
        closing(Site(hosts.connect(spec, study), study)) as site,
        pytest.raises(Unavailable, match=f"{said}.*`path:`"),
    ):
        ENGINE.find(site)


def test_provision_says_where_it_comes_from(study, capsys):
    if REAL:
        pytest.skip("this machine has it")
    path = study.root / "config.yaml"
    path.write_text("experiments:\n  plans: {engines: [cockroach]}\n")
    assert provision(study, load_config([str(path)], ["only=plans"]), "local", False) == 1
    assert "lacks CockroachDB, which provision does not install" in capsys.readouterr().out


@pytest.mark.parametrize("waits", [False, True])
def test_tpcc(here, waits):
    seconds = 60 if REAL and waits else 5 if REAL else 0.2
    _, samples = once(here, "tpcc", waits=waits, terminals=10 if waits else 4, seconds=seconds)
    found = facts(samples)
    assert found["throughput",] > 0 and found["p90", "Payment"] > 0 == found["errors",]
    assert (("efficiency",) in found) == waits
    assert REAL or round(found["p90", "Stock-Level"], 1) == 96.5


def test_a_sweep_checks_all_conditions_once_and_the_cheap_ones_always(here, fault):
    def count_conditions(warehouses):
        stdout, _ = once(here, "tpcc", warehouses=warehouses, loaded=2, seconds=0.2)
        return len(stdout.partition("== consistency\n")[2].splitlines()) - 1

    assert [count_conditions(1), count_conditions(2)] == [12, 3]
    fault("corrupt")
    with pytest.raises(BadRun, match="condition 1 "):
        count_conditions(1)


@pytest.mark.parametrize(
    ("name", "cause"), [("audit", "audit of clause 9.2.2.5.1"), ("corrupt", "condition 1 ")]
)
def test_tpcc_fails_although_the_tool_exits_with_0(here, fault, name, cause):
    fault(name)
    with pytest.raises(BadRun, match=cause):
        once(here, "tpcc", seconds=0.2)


@pytest.mark.parametrize("mix", "AC")
def test_ycsb(here, mix):
    found = facts(once(here, "ycsb", workload=mix, seconds=5 if REAL else 0.2)[1])
    assert found["throughput", "all"] > 0 == found["errors", "all"]
    assert (("latency", "update") in found) == (mix == "A")


def test_errors_are_reported(here, fault):
    fault("errors")
    assert facts(once(here, "tpcc", seconds=0.2)[1])["errors",] == 3
    assert facts(once(here, "ycsb", seconds=0.2)[1])["errors", "all"] == 3


def test_tpch_gives_the_right_answers_and_no_cut_output_does(here):
    stdout, samples = once(here, "tpch")
    assert len(samples) == 22 and all(one.notes["plan"] for one in samples)
    assert REAL or (samples[0].values, samples[0].notes["operator_bytes"]) == (
        [pytest.approx(0.001234567)],
        35 << 20,
    )
    for name, read in (("plan Q14", Output.plan), ("Q14", Output.answer)):
        start = stdout.index(f"== {name}\n")
        for end in range(start, stdout.index("== session", start)):
            with pytest.raises(BadRun, match="no result for"):
                read(Output("== engine\ncockroach\n" + stdout[start:end]), "Q14")


def test_hints_force_each_join(here):
    ways = {(one.labels["join"], one.notes["joins"]) for one in once(here, "plans")[1]}
    assert {one for one in ways if one[0] != "planner"} == {("hash", "hash"), ("merge", "merge")}


@pytest.mark.parametrize(("name", "cause"), [("deaf", "wrong plan: hash"), ("spill", "2,097,152")])
def test_a_join_that_ran_otherwise_fails(here, fault, name, cause):
    fault(name)
    with pytest.raises(BadRun, match=cause):
        once(here, "plans", bounds="6")


def test_the_stand_in_refuses_what_would_go_wrong(here, fault):
    cluster = ENGINE.cluster(lambda role: here, SINGLE, ONE_ROW, {})
    client, start = cluster.client, cluster.nodes.server("server").command[-1].partition("exec ")[2]
    tpcc = join(workload(client, "run", "tpcc", ["--duration=1s"]))
    wrong = {
        f"{tpcc} --warehouse=1": "unknown flag",
        f"{tpcc} --wait false": "no URL: false",
        f"{tpcc} --workers=4": "requires --workers=10",
        tpcc.replace("--pprofport=-1", ""): "every interface",
        re.sub(r"--listen-addr=\S+", "", start): "listens everywhere",
        re.sub(r"--http-addr=\S+", "", start): "listens everywhere",
        f"{start} --insecure --listen-addr=192.0.2.1:1": "insecure off loopback",
        f"{start} --cache=.25": "depends on the host",
        sql(client, "select * from t merge join t u using (n);"): "read as an alias",
    }
    job = cluster.job("\n".join(f"! {command} 2>&1" for command in wrong), {})
    job.reset()
    done = here.execute(replace(job, server=job.services["server"]), None, 60)
    lines = done.files["stdout"].decode().splitlines()
    assert [
        cause for cause, line in zip(wrong.values(), lines, strict=True) if cause not in line
    ] == []

"""A real PostgreSQL on this machine. test_clusters.py has those on several hosts."""

import csv
import io
import json
import os
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from shlex import quote
from types import SimpleNamespace

import pytest

from support.campaigns import snapshot
from support.mitigation import KIND, state_of
from teecost import hosts
from teecost.config.load import load_config
from teecost.config.model import Comparison, HostSpec, TargetSpec
from teecost.engines import ENGINES
from teecost.engines.base import DISTRIBUTED, LOCAL, PRIVATE, SINGLE, State, place
from teecost.errors import ConfigError, HostError, Unavailable
from teecost.experiments.base import Sample
from teecost.experiments.databases.database import ClusterExperiment
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import transfer
from teecost.hosts.detached import Execution
from teecost.hosts.job import SERVER
from teecost.hosts.site import Site
from teecost.measure import pair
from teecost.measure.campaign import measure
from teecost.measure.plan import Series, plan
from teecost.store import runs
from teecost.study import Study
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow

HERE = HostSpec("local")
ONE_ROW = State("row", 1, lambda client: sql(client, "create table t as select 1;"), 120)
COUNT, INSERT = "select count(*) from t;", "insert into t values (2);"


def sql(client, text):
    return client.sql(client.file(text))


class Counting(ClusterExperiment):
    """Its value is the number of rows that the client's script prints last."""

    name = "counting"

    def __init__(self, script=lambda client: sql(client, COUNT), change=lambda site, job: job):
        self.script, self.change = script, change

    def refusal(self, case, kind):
        """Tests also give it the private layout, which no config can ask for."""

    def rough_seconds(self, case):
        return 1

    def prepare_roles(self, site, case):
        cluster = ENGINES["postgres"].cluster(site, case["cluster"], ONE_ROW, {})
        return self.change(site(SERVER), cluster.job(self.script(cluster.client), {}))

    def parse(self, stdout):
        return [Sample("rows", "rows", [int(stdout.split()[-1])])]

    def check(self, study, case, stdout):
        pass


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One study for all tests, so that the state is loaded once."""
    study = Study(tmp_path_factory.mktemp("engines") / 'it\'s a "$(study)"\\n')
    study.root.mkdir()
    with closing(Site(hosts.connect(HERE, study), study)) as site:
        yield site
    shutil.rmtree(study.root)


def one_pair(site, experiment, layout, campaign):
    """Give the notices and the stored runs, under the mitigation if this machine has it."""
    sides = Comparison(TargetSpec("target", KIND, HERE), TargetSpec("plain", "plain", HERE))
    series = Series(
        campaign, "smoke", experiment, {"engine": "postgres", "cluster": layout}, sides, 1
    )
    return measure(site.study, [series]), runs.scan(site.study, campaign)[0]


def test_three_nodes_are_mitigated_closed_to_strangers_and_restored(shared, capfd):
    def script(client):
        return f"""! PGPASSWORD=wrong {sql(client, COUNT)} 2>output/wrong
! PGPASSWORD= {sql(client, COUNT)} 2>output/none </dev/null
cat /proc/net/tcp /proc/net/tcp6 >output/sockets
cat /proc/[0-9]*/cmdline 2>/dev/null | grep -aF -f {quote(str(secret()))} >output/seen || true
{sql(client, INSERT + COUNT)}"""

    def secret():
        (path,) = shared.study.derived.glob("work/row-*/secret")
        return path

    notices, stored = one_pair(shared, Counting(script), LOCAL, "three")
    assert notices == [] and [run.stdout for run in stored] == ["count\n2\n"] * 2
    for run in stored:
        state = state_of(run.manifest["target"]["kind"])
        assert run.manifest["evidence"] == {
            f"{node}store_bypass{process}": state
            for node in ("", "local-node2/", "local-node3/")
            for process in ("", ".postmaster", ".backend")
        }
        files = {path.name: path.read_text() for path in run.folder.iterdir()}
        assert "password authentication failed" in files["wrong"]
        assert "no password supplied" in files["none"] and files["seen"] == ""
        rows = map(str.split, files["sockets"].splitlines())
        ours = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{25432:04X}")]
        assert [address.split(":")[0] for address in ours] == ["0100007F"]
        for name in ("replication-before.csv", "replication-after.csv"):
            assert [
                (row["sync_state"], row["synchronous_commit"], row["synchronous_standby_names"][:5])
                for row in csv.DictReader(io.StringIO(files[name]))
            ] == [("quorum", "on", "ANY 1")] * 2
        assert "fsync,on" in files["settings.csv"]
        assert "shared_buffers=128MB" in run.manifest["tools"]["postgres settings"]
    everything = b"".join(snapshot(shared.study).values()).decode() + "".join(capfd.readouterr())
    assert len(word := secret().read_text().strip()) == 64 and word not in everything
    assert not secret().stat().st_mode & 0o77 and not secret().parent.stat().st_mode & 0o77


def test_a_server_that_sheds_the_mitigation_fails_the_run(shared, needs_ssbd, monkeypatch):
    def shedding(site, job):
        off = [f"{site.programs}/teecost-launch", "--ssbd", "off", "--report", os.devnull, "--"]
        return replace(job, server=replace(job.server, command=[*off, *job.server.command]))

    monkeypatch.setattr("teecost.measure.campaign.FAILURES", 1)
    (notice,), stored = one_pair(shared, Counting(change=shedding), PRIVATE, "shed")
    assert "the server: the mitigation cannot be turned on" in notice.reason
    (failed,) = (run.manifest for run in stored if run.manifest["status"] == "failed")
    assert failed["evidence"]["store_bypass"] == "thread mitigated"


def test_no_client_starts_while_a_standby_is_outside_the_quorum(shared, monkeypatch):
    def misnamed(site, job):
        node = job.services["local-node3"]
        command = [word.replace("name=local-node3", "name=stranger") for word in node.command]
        return replace(job, services=job.services | {"local-node3": replace(node, command=command)})

    monkeypatch.setattr("teecost.measure.campaign.FAILURES", 1)
    monkeypatch.setattr("teecost.engines.postgres.cluster.JOIN_SECONDS", 0)
    (notice,), (run,) = one_pair(shared, Counting(change=misnamed), LOCAL, "outside")
    assert "local-node3 before the run" in notice.reason and run.stdout == ""


@pytest.mark.parametrize(
    ("state", "fault"),
    [
        ("thread vulnerable", None),
        ("thread mitigated", "the backend of the node2: the mitigation cannot be turned off"),
        ("", "the backend of the node2 was not seen"),
    ],
)
def test_each_process_of_a_baseline_is_judged(state, fault):
    draft = {"target": {"kind": "plain"}, "baseline_of": "ssbd", "parameters": {}}
    draft |= {"side": "baseline", "pair": {"sides": ["baseline"]}}
    entry = SimpleNamespace(draft=draft, role="client", services={"server": "", "node2": ""})
    evidence = dict.fromkeys(["store_bypass", "node2/store_bypass"], "thread vulnerable")
    evidence["node2/store_bypass.backend"] = state
    done = Execution({"stdout": b"1"}, evidence, {"ended": "exited", "exit_status": 0}, 0)
    found = pair._judge(None, Counting(), entry, done)
    assert str(found).startswith(fault) if fault else found is None


def test_only_a_copy_that_nothing_wrote_to_is_kept(shared):
    cluster = ENGINES["postgres"].cluster(lambda role: shared, PRIVATE, ONE_ROW, {})

    def run(text, writes):
        job = cluster.job(sql(cluster.client, text), {}, writes)
        return shared.execute(job, TARGETS["plain"], 120)

    assert run(INSERT + COUNT, writes=True).files["stdout"] == b"count\n2\n"
    done = run("show listen_addresses;" + COUNT, writes=False)
    assert done.error is None and done.files["stdout"] == b"listen_addresses\n\ncount\n1\n"
    (copy,) = shared.study.derived.glob("work/row-*/server")
    (copy / "same").mkdir()
    assert "read-only transaction" in run(INSERT, writes=False).error
    assert (copy / "same").exists()


def test_a_failed_load_names_the_cause_and_is_not_kept(shared):
    broken = replace(ONE_ROW, name="broken", load=lambda client: sql(client, "select nonsense;"))
    with pytest.raises(HostError, match=r"loading broken into PostgreSQL failed .*nonsense"):
        ENGINES["postgres"].cluster(lambda role: shared, SINGLE, broken, {})
    assert not list(shared.study.derived.glob("work/broken-*/loaded"))


def test_a_folder_travels_in_pieces(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(transfer, "PIECE", 7000)
    source, there = shared.study.root / "source", tmp_path / "it's there"
    source.mkdir()
    (source / "file").write_bytes(data := bytes(range(251)) * 99)
    Path(f"{there}.tar").write_bytes(b"left over" * 9999)
    transfer.copy(shared.host, str(source), shared.host, str(there), 60)
    assert (there / "file").read_bytes() == data and list(tmp_path.iterdir()) == [there]


def sites(**addresses):
    """By role. An address of None is this machine's, and is not configured."""
    made = {
        role: SimpleNamespace(
            name=role,
            machine=role,
            address=address or "127.0.0.1",
            host=SimpleNamespace(spec=HostSpec(role, address=address)),
        )
        for role, address in addresses.items()
    }
    return lambda role: made.get(role, made[SERVER])


def test_a_layout_keeps_to_loopback_unless_a_host_is_apart():
    nodes = {"server": "198.18.0.1", "node2": "198.18.0.2", "node3": "198.18.0.3"}
    assert place(sites(**nodes), LOCAL).address(SERVER) == "127.0.0.1"
    assert place(sites(**nodes), DISTRIBUTED).address("node3") == "198.18.0.3"
    assert place(sites(**nodes, client="x"), SINGLE).address(SERVER) == "198.18.0.1"
    assert place(sites(**nodes, client="x"), PRIVATE).client.name == SERVER
    with pytest.raises(Unavailable, match="needs three hosts"):
        place(sites(server="a", node2="b"), DISTRIBUTED)
    with pytest.raises(Unavailable, match="Give it an `address:`"):
        place(sites(server=None, client="x"), SINGLE)
    for wildcard in ("0.0.0.0", "::", "0", "0x0", "::ffff:0.0.0.0"):
        with pytest.raises(ConfigError, match="every interface"):
            place(sites(server=wildcard, client="x"), SINGLE)


def test_the_grid_goes_by_the_roles_unless_the_config_says(study, monkeypatch):
    monkeypatch.setitem(EXPERIMENTS, "counting", Counting())

    def layouts(roles, **settings):
        targets = {name: {"host": "a", "kind": "plain", "roles": roles} for name in "xy"}
        given = {"targets": targets, "experiments": {"counting": settings}}
        given |= {"hosts": {name: {} for name in "abc"}}
        given |= {"comparisons": [{"target": "x", "baseline": "y"}]}
        config = load_config([], [f"{key}={json.dumps(value)}" for key, value in given.items()])
        return [series.case["cluster"] for series in plan(config)]

    assert layouts({"node2": "b"}) == [SINGLE, LOCAL]
    assert layouts({"node2": "b", "node3": "c"}) == [SINGLE, LOCAL, DISTRIBUTED]
    assert layouts({}, clusters=[DISTRIBUTED]) == [DISTRIBUTED]
    with pytest.raises(ConfigError, match="postgres"):
        layouts({}, engines=["postgre"])
    with pytest.raises(ConfigError, match="without repeats"):
        layouts({}, clusters=[LOCAL, LOCAL])

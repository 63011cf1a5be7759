"""Experiments that test the harness. Their values are real times of sleeping."""

import sys
from dataclasses import replace
from shlex import quote

from teecost.config.model import Comparison, HostSpec, TargetSpec
from teecost.engines import ENGINES
from teecost.engines.base import NODE_ROLES, SINGLE, State
from teecost.errors import BadRun
from teecost.experiments.base import Experiment, Hosts, Sample
from teecost.hosts.job import CLIENT, SERVER, Job, Server
from teecost.targets import TARGETS

PORT = 7000
# Leaves a worker in a session of its own, as careless servers do.
LISTEN = f"""
import os, socket, subprocess, sys
subprocess.Popen(["sleep", "600"], start_new_session=True)
server = socket.create_server((sys.argv[1], {PORT}))
open(sys.argv[2], "w").write(str(os.getpid()))
while True:
    with server.accept()[0] as peer:
        peer.sendall(peer.getsockname()[0].encode() + b"\\n")
"""


def on_one_host(site, target=TARGETS["plain"], name="plain"):
    """The `hosts` of a side that has every role on this site."""
    return Hosts(lambda role: site, target, TargetSpec(name, target.kind, site.host.spec))


def cases_on(experiment, scale, kind):
    """The cases of a comparison of this kind with a plain target. Each has three hosts."""
    nodes = tuple((role, HostSpec(role)) for role in NODE_ROLES)
    sides = (TargetSpec(name, name, HostSpec("local"), nodes) for name in (kind, "plain"))
    return experiment.grid(scale, Comparison(*sides))


def timed(seconds):
    return f'a=$(date +%s%N); sleep {seconds}; line="slept $(($(date +%s%N) - a)) $a"'


class Sleep(Experiment):
    name = "sleep"

    def cases(self, scale):
        return [{"seconds": {"smoke": 0, "quick": 0.3, "paper": 5}[scale]}]

    def rough_seconds(self, case):
        return 0.1 + case["seconds"]

    def prepare(self, site, case):
        return Job(["sh", "-c", f'{timed(case["seconds"])}; echo "$line done"'])

    def parse(self, stdout):
        if not stdout.endswith(" done\n"):
            raise BadRun("its output is cut short")
        return [Sample("time", "s", [int(stdout.split()[1]) / 1e9])]

    def check(self, study, case, stdout):
        if self.parse(stdout)[0].values[0] < case["seconds"]:
            raise BadRun("it slept too little")


class Held(Sleep):
    """Runs until the file `gate` exists, so that a test need not race it."""

    def __init__(self, gate):
        self.gate = gate

    def prepare(self, site, case):
        wait = f"until [ -e {quote(str(self.gate))} ]; do sleep 0.1; done"
        return Job(["sh", "-c", f'{wait}; {timed(0)}; echo "$line done"'], time_limit=600)


class Echo(Sleep):
    """A client on one host asks a server on another for its address, before and after sleeping.

    Behind teecost's back, `folder` gets the server's id and a line for each finished client; and
    a file `hang` in it makes the next client hang.
    """

    def __init__(self, folder, limit=60):
        self.folder, self.limit = folder, limit

    def prepare_roles(self, site, case):
        address, folder = site(SERVER).address, quote(str(self.folder))
        ask = f"read -r answer </dev/tcp/{address}/{PORT}"
        client = f"""set -e; rm {folder}/hang 2>/dev/null && sleep 600
            {ask}; {timed(case["seconds"])}; {ask}
            echo "$line $answer done"; echo "$line" >>{folder}/ledger"""
        listen = [sys.executable, "-ISc", LISTEN, address, str(self.folder / "server")]
        service = Server(listen, ready=["bash", "-c", ask], port=PORT)
        return Job(
            ["bash", "-c", client], role=CLIENT, services={SERVER: service}, time_limit=self.limit
        )


class Counted(Echo):
    """As `Echo`, with PostgreSQL as the server. The client adds a row to a table that has one."""

    def prepare_roles(self, site, case):
        def ask(client, text):
            return client.sql(client.file(text))

        state = State("row", 1, lambda client: ask(client, "create table t as select 1;"), 120)
        cluster, folder = (
            ENGINES["postgres"].cluster(site, SINGLE, state, {}),
            quote(str(self.folder)),
        )
        script = f"""! rm {folder}/hang 2>/dev/null || sleep 600
            {ask(cluster.client, "insert into t values (2);")}; {timed(case["seconds"])}
            rows=$({ask(cluster.client, "select count(*) from t;")})
            echo "$line" $rows done; echo "$line" >>{folder}/ledger"""
        return replace(cluster.job(script, {}), time_limit=self.limit)

    def check(self, study, case, stdout):
        if not stdout.endswith(" count 2 done\n"):
            raise BadRun("the database was not restored")

"""Makes a cluster with its certificates, loads it, and keeps its stores for every run."""

import io
import time
from contextlib import ExitStack, suppress
from shlex import join, quote

from teecost.engines.base import State
from teecost.engines.cockroach.client import command
from teecost.engines.cockroach.nodes import Nodes
from teecost.errors import HostError, last_lines, say
from teecost.hosts.job import SERVER, Job, refusing_busy_port, service_script, unwrapped
from teecost.hosts.site import Site

DAY = 24 * 3600
# Seven days after its `init`, a cluster without a licence key is cut to five transactions at a
# time, and a restored copy is as old as its original. One node alone is exempt.
REBUILT_AFTER, REFUSED_AFTER = 4 * DAY, 13 * DAY // 2
# A probe may hang while a node is dead, so it has a limit of its own.
START_SECONDS, PROBE_SECONDS = 300, 30
SET_UP = (
    "set cluster setting diagnostics.reporting.enabled = false",
    "create database teecost",
)
CLIENT_FILES = ("certs/ca.crt", "certs/client.root.crt", "certs/client.root.key")


def age_check(nodes: Nodes, born: int) -> str:
    """The start of a run's script."""
    script = f"age=$(($(date +%s) - {born})); echo $age >output/cluster-age-seconds\n"
    if len(nodes.sites) == 1:
        return script
    return f"""{script}[ $age -lt {REFUSED_AFTER} ] || {{
    echo "this cluster is about to be throttled for its age; resume, and it is rebuilt" >&2; exit 1
}}
"""


def _copy_certificates(nodes: Nodes, files: tuple[str, ...], site: Site, folder: str) -> None:
    """By way of this process, so that no key is in a command line or on another disk."""
    first = nodes.sites[SERVER].host
    packed = first.execute(f"cd {quote(nodes.folder(SERVER))} && tar -c -f - {join(files)}")
    if packed.status != 0:
        raise HostError(f"host {first.spec.name}: {last_lines(packed.stderr)}")
    unpack = f"umask 077; mkdir -p {quote(folder)}; cd {quote(folder)}; tar -x -o -f -"
    site.host.run(unpack, stdin=io.BytesIO(packed.stdout))


def admit(nodes: Nodes, site: Site) -> None:
    """Gives a client's host its certificate."""
    _copy_certificates(nodes, CLIENT_FILES, site, nodes.client(site).folder)


def _certify(nodes: Nodes) -> None:
    addresses = sorted({one.host for one in nodes.endpoints.values()})
    steps = [
        join([nodes.program(SERVER), "cert", *words, "--certs-dir=certs", "--ca-key=ca.key"])
        for words in (["create-ca"], ["create-node", *addresses], ["create-client", "root"])
    ]
    script = "\n".join(["rm -rf certs ca.key; mkdir certs", *steps, "rm ca.key"])
    nodes.sites[SERVER].host.run(join(nodes.shell(SERVER, script)))
    for node in list(nodes.sites)[1:]:
        _copy_certificates(nodes, ("certs",), nodes.sites[node], nodes.folder(node))


def _check_alive(nodes: Nodes, running: dict[str, str]) -> None:
    for node, folder in running.items():
        site = nodes.sites[node]
        if not site.runs.is_running(folder):
            done = site.runs.collect(folder, 0, stop=True)
            cause = done.error if done else None
            raise HostError(f"host {site.name}: CockroachDB's {node} ended: {cause or 'no cause'}")


def _await(nodes: Nodes, running: dict[str, str]) -> None:
    deadline = time.monotonic() + START_SECONDS
    for node, site in nodes.sites.items():
        probe = f"timeout {PROBE_SECONDS} {join(nodes.server(node).ready)}"
        if node == SERVER and len(running) > 1:
            # A second `init` does no harm.
            probe = f"timeout {PROBE_SECONDS} {join(nodes.ask(node, 'init'))}; {probe}"
        while (answer := site.host.execute(probe, START_SECONDS)).status != 0:
            _check_alive(nodes, running)
            if time.monotonic() > deadline:
                raise HostError(
                    f"host {site.name}: CockroachDB's {node} does not answer: "
                    f"{last_lines(answer.stderr)}. Check that the nodes reach each other's ports."
                )
            time.sleep(0.2)


def _stop(site: Site, folder: str) -> None:
    with suppress(HostError), site.host.without_reconnect():
        site.runs.collect(folder, 0, stop=True)
    site.runs.release(folder)


def _fill(nodes: Nodes, state: State) -> None:
    first = nodes.sites[SERVER]
    client = nodes.client(first)
    admit(nodes, first)
    script = client.replicated(state.limit)
    script += "".join(f"{command(client, 'sql', f'--execute={one}')}\n" for one in SET_UP)
    if state.data:
        first.host.upload(state.data(), f"{nodes.folder(SERVER)}/input")
        script += f"ln -s {quote(nodes.folder(SERVER))}/input input\n"
    script += f"{state.load(client)}\n{client.replicated(state.limit)}"
    running: dict[str, str] = {}
    limit = state.limit + START_SECONDS
    with ExitStack() as stack:
        for node, site in nodes.sites.items():
            running[node] = folder = site.runs.new()
            stack.callback(_stop, site, folder)
            service = service_script(nodes.server(node), unwrapped, folder)
            site.runs.start(folder, service, limit + 2 * START_SECONDS)
        _await(nodes, running)
        try:
            first.set_up(Job(client.shell(script), cwd="."), "loading CockroachDB", limit)
        finally:
            _check_alive(nodes, running)


def _watch(nodes: Nodes) -> None:
    for node, site in nodes.sites.items():
        site.host.watched.add(f"{nodes.folder(node)}/loaded")


def ensure(nodes: Nodes, state: State) -> int:
    """When the cluster was made, which is now unless all its nodes have it and it is young."""
    now = int(nodes.sites[SERVER].host.run("date +%s"))
    marks = {
        site.host.execute(f"cat {quote(nodes.folder(node))}/born").stdout.strip()
        for node, site in nodes.sites.items()
    }
    if len(marks) == 1 and (mark := marks.pop()).isdigit():
        if len(nodes.sites) == 1 or now - int(mark) < REBUILT_AFTER:
            _watch(nodes)
            return int(mark)
        say(f"CockroachDB's {state.name} is {(now - int(mark)) // DAY} days old; loading it anew")
    for node, site in nodes.sites.items():
        # Before any node starts, or it would call on whoever listens there.
        site.host.run(refusing_busy_port(nodes.server(node)))
        root, folder = quote(nodes.root(site)), quote(nodes.folder(node))
        script = f"mkdir -p -m 700 {root}; rm -f {folder}/born; rm -rf {folder}; mkdir {folder}"
        site.host.run(script, state.limit)
        site.host.watched.forget(f"{nodes.folder(node)}/loaded")
    _certify(nodes)
    _fill(nodes, state)
    for node, site in nodes.sites.items():
        site.host.run(
            f"cd {quote(nodes.folder(node))}; [ -d loaded ] || mv store loaded\n"
            f"rm -rf input loaded/extern loaded/logs; sync -f .; echo {now} >born",
            state.limit,
        )
    _watch(nodes)
    return now

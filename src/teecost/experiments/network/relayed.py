"""Redis behind proxies: the Nitro paper's Figure 5, and several proxies compared.

A load that hangs or loses a connection is a result here, so it is stored as the fact `failed`
and the campaign goes on.

The paper ran LL and LLP in two containers on a Docker bridge, and we use the loopback. Its socat
had 31 listeners that shared the port. Ours has one with their whole backlog of 155, and on VSOCK,
whose ports we do not share, the default of 5.

A Redis load that misses its time limit, or of whose clients one loses its connection or never gets
through, is a result: its `failed` is 1, with a `cause`, and it has no throughput. The figures count
these; their CSV files add Clopper-Pearson intervals.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from shlex import join

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun
from teecost.experiments.base import Case, Hosts, Sample
from teecost.experiments.network import links, proxies, redis, routes
from teecost.experiments.network.netbench import steps
from teecost.experiments.tools import redis_benchmark
from teecost.hosts import accepting
from teecost.hosts.job import CLIENT, SERVER, Job
from teecost.hosts.packages import require
from teecost.hosts.secret import Secret
from teecost.study import Study

PORT, PIPELINE = 26420, 3
REQUESTS = {"smoke": 9000, "quick": 12_000, "paper": 100_000}
# Before its clock starts, redis-benchmark sleeps for 50 ms after each 65 connections.
CLIENTS = {"smoke": "10", "quick": "10 100 500", "paper": "10 20 50 100 200 500 1000"}
# A load that takes longer has failed. The paper's slowest setting needs 6 s for its requests.
DEADLINE = {"smoke": 20, "quick": 2, "paper": 120}
STEP = re.compile(r"^clients: (\d+)\n(.*?)^status: (\d+)\n(.*?)^end of step\n", re.M | re.S)
P50 = re.compile(r'^"test","rps","avg_[^"]*","min_[^"]*","p50_.*\n(?:"[^"]*",){4}"([\d.]+)"', re.M)
TIMED_OUT = (124, 137)
CALLS, CONNECTIONS = "cmdstat_set:calls=", "total_connections_received:"


@dataclass(frozen=True)
class Load:
    clients: int
    output: str
    status: int
    # What the server counted meanwhile.
    calls: int
    connections: int

    @property
    def failure(self) -> str:
        """Why the load failed, or empty. Raises `BadRun` if the route was not the cause."""
        error = redis_benchmark.error(self.output).strip()
        if self.status in TIMED_OUT:
            return "timed out"
        if error.startswith("Error from server") or (self.status and not error):
            last = self.output.strip()[-200:]
            raise BadRun(f"redis-benchmark ended with status {self.status}: {last}")
        # It succeeds once those that did connect have made all the requests.
        if not error and self.connections < self.clients:
            return "not all clients reached the server"
        return error


def _loads(stdout: str) -> list[Load]:
    matches = list(STEP.finditer(stdout))
    if not matches or not stdout.endswith(f"\nsteps: {len(matches)}\n"):
        raise BadRun("its output is cut short")
    loads, before = [], stdout[: matches[0].start()]
    for clients, output, status, after in (step.groups() for step in matches):
        if CONNECTIONS not in after and status == "0":
            raise BadRun(f"the server did not answer after the load of {clients} clients")
        counts = (
            redis.count(counter, after) - redis.count(counter, before)
            for counter in (CALLS, CONNECTIONS)
        )
        loads.append(Load(int(clients), output, int(status), *counts))
        before = after if CONNECTIONS in after else before
    return loads


class Relayed(routes.RoutedExperiment):
    name = "relayed"

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"proxy": proxies.SOCAT, "steps": "10", "requests": REQUESTS[scale]}
        hops = (0, 2) if link == links.LOOPBACK else (0,)
        return [{"link": link, "hops": n} | shared | {"deadline": DEADLINE["paper"]} for n in hops]

    def rough_seconds(self, case: Case) -> float:
        return float(0.2 + len(steps(case["steps"])) * case["requests"] / 1e5)

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"redis", *proxies.needs(case["proxy"])}, CLIENT: {"redis"}}

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        role, home = routes.client_role(case["link"]), hosts(SERVER)
        server, proxy = redis.server_tool(home), proxies.find(home, case["proxy"])
        benchmark = require(hosts(role), "redis", "redis-benchmark")
        near, far = (require(site, "redis", "redis-cli").path for site in (home, hosts(role)))
        route = routes.lay(hosts, case["link"], PORT, proxy, case["hops"], tcp_only=True)
        entry = redis.Endpoint(*routes.host_and_port(route.connect), Secret(), hosts(role))
        listener = redis.Endpoint(*routes.host_and_port(route.listen), entry.secret)
        words = ["SET", redis.KEY, "xxx"]
        script = [f"{route.header}; echo requests:{case['requests']}", redis.MORE_DESCRIPTORS]
        count = f"timeout 10 {join(redis.cli_command(far, entry, 'INFO', 'all'))}"
        script.append(count)
        for clients in steps(case["steps"]):
            load = redis.benchmark_command(
                benchmark.path, entry, words, case["requests"], PIPELINE, clients
            )
            script += [
                f"echo clients: {clients}",
                f"timeout -k 1 {case['deadline']} {join(load)} 2>&1; status=$?",
                f"printf '\\nstatus: %s\\n' $status; {count}",
                "printf '\\nend of step\\n'",
            ]
        script.append(f"echo steps: {len(steps(case['steps']))}")
        ping = redis.ping_command(near, replace(entry, site=home))
        serve = redis.server_command(server.path, listener)
        if route.door:
            serve = accepting.preload(home, serve, listener.port, route.door)
        return Job(
            ["/bin/sh", "-c", "\n".join(script)],
            tools=server.identity | benchmark.identity | proxy.tool.identity,
            role=role,
            services={SERVER: route.server(serve, ping, home.host.workdir)},
            programs=(server.path, proxy.tool.path),
            time_limit=int(120 + 2 * len(steps(case["steps"])) * (10 + case["deadline"])),
        )

    def parse(self, stdout: str) -> list[Sample]:
        route, samples, failures = routes.notes(stdout), [], []
        for load in _loads(stdout):
            labels, cause = {"clients": load.clients}, load.failure
            notes = route | {"cause": cause}
            failures.append(Sample("failed", "runs", [float(bool(cause))], labels, True, notes))
            if cause:
                continue
            (rate, *_) = redis_benchmark.parse(load.output, redis.count("requests:", stdout))
            samples.append(Sample(rate.metric, rate.unit, rate.values, labels, notes=route))
            if median := P50.search(load.output):  # from Redis 6.2
                samples.append(Sample("latency", "ms", [float(median[1])], labels, notes=route))
        return [*samples, *failures]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        loads = _loads(stdout)
        if (ran := [load.clients for load in loads]) != steps(case["steps"]):
            raise BadRun(f"it ran with {ran} clients, and the case has {case['steps']}")
        for load in loads:
            if not load.failure and load.calls < case["requests"]:
                raise BadRun(
                    f"with {load.clients} clients the server counted {load.calls} calls, and "
                    f"{case['requests']} were asked"
                )


class Proxies(Relayed):
    """One proxy before a plain server; into an enclave, one on each side of VSOCK."""

    name = "proxies"
    optional: Mapping[str, str] = {"socat": "socat", "haproxy": "HAProxy"}

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"steps": CLIENTS[scale], "requests": REQUESTS[scale], "deadline": DEADLINE[scale]}
        names = (*proxies.NAMES, proxies.WITH_LIBRARY)
        return [{"link": link, "hops": 1, "proxy": name} | shared for name in names]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        absent = proxies.HAPROXY if comparison.target.kind == "nitro" else proxies.WITH_LIBRARY
        return [case for case in super().grid(scale, comparison) if case["proxy"] != absent]

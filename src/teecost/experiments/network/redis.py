"""Redis under redis-benchmark: Yan and Gopalan, section III-E.

Redis 6 or later serves 50 clients one value of 8 bytes, with a pipeline of 24. Its random password
reaches redis-benchmark through a preloaded library, and so is in no command line. The server's own
counters have to confirm each run. redis-benchmark's latencies are left out, since they can miss a
stall that its rate shows.

The paper names no number of `io_threads`, and `paper` scale has 4. A server leaves one CPU without
a thread, and below 4 CPUs it has only one: benchmarks/redis_threads.py shows that more are slower
there.
"""

import re
from dataclasses import dataclass, replace
from hashlib import sha256
from shlex import join

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun, Unavailable
from teecost.experiments.base import Case, Demands, Hosts, Sample
from teecost.experiments.machine import machine
from teecost.experiments.network import links
from teecost.experiments.tools import redis_benchmark
from teecost.hosts import load_generator
from teecost.hosts.job import CLIENT, SERVER, Footprint, Job, Server
from teecost.hosts.packages import Tool, require
from teecost.hosts.secret import PLACEHOLDER, Secret
from teecost.hosts.site import Site
from teecost.study import Study

PORT = 26380
REQUESTS = {
    "smoke": {"SET": 60_000, "GET": 72_000},
    "quick": {"SET": 144_000, "GET": 192_000},
    "paper": {"SET": 20_000_000, "GET": 50_000_000},
}
# The paper turns the server's threads on, and names no number. Small machines lack the cores.
IO_THREADS = {"smoke": 1, "quick": 1, "paper": 4}
LEAST_THREADED_CPUS = 4
# redis-benchmark's own number of clients and its own single key.
CLIENTS, KEY = 50, "key:__rand_int__"
# All that the password allows. The last is what redis-benchmark asks first.
ALLOWED = ("+ping", "+get", "+set", "+lpush", "+lrange", "+info", "+config|get")
# The program with its clients' buffers; and its threads for files and for jemalloc.
SERVER_BYTES, HELPERS = 128 << 20, 8
# A shell command. A thousand clients need more than the usual 1024.
MORE_DESCRIPTORS = '[ "$(ulimit -n)" -ge 4096 ] || ulimit -S -n 4096 || true'


@dataclass(frozen=True)
class Endpoint:
    address: str
    port: int = PORT
    # None only on loopback, with the clients in the server's own script.
    secret: Secret | None = None
    # Where its client runs.
    site: Site | None = None

    def client(self, program: str, *words: str) -> list[str]:
        command = [program, "-h", self.address, "-p", str(self.port)]
        if self.secret and self.site:
            return self.secret.given(self.site, [*command, "-a", PLACEHOLDER, *words])
        return [*command, *words]


def server_tool(site: Site) -> Tool:
    tool = require(site, "redis", "redis-server")
    if re.search(r" v=[1-5]\.", version := tool.identity["redis-server"]):
        raise Unavailable(f"host {site.name} has {version}. Install Redis 6 or later there.")
    return tool


def server_command(program: str, at: Endpoint, io_threads: int = 1) -> list[str]:
    """Give the command that starts Redis in the foreground, with nothing saved to disk."""
    login = f"#{sha256(at.secret.value.encode()).hexdigest()}" if at.secret else "nopass"
    return [
        *(program, "--bind", at.address, "--port", str(at.port), "--daemonize", "no"),
        *("--save", "", "--appendonly", "no", "--io-threads", str(io_threads)),
        *("--user", "default", "on", login, "~*", "-@all", *ALLOWED),
    ]


def benchmark_command(
    program: str, at: Endpoint, words: list[str], requests: int, pipeline: int, clients: int
) -> list[str]:
    """`words` are a Redis command. With -t, the key and the value would depend on the version."""
    sizes = ["-n", str(requests), "-P", str(pipeline), "-c", str(clients)]
    return at.client(program, *sizes, "--csv", *words)


def cli_command(program: str, at: Endpoint, *words: str) -> list[str]:
    return at.client(program, "--no-auth-warning", "--raw", *words)


def ping_command(program: str, at: Endpoint) -> list[str]:
    """Give a command that succeeds if the server answers. redis-cli succeeds on some errors too."""
    return ["/bin/sh", "-c", f'[ "$({join(cli_command(program, at, "PING"))})" = PONG ]']


def fit_io_threads(asked: int, cpus: int) -> int:
    """Redis's I/O threads poll, so they need CPUs of their own (benchmarks/redis_threads.py)."""
    return 1 if cpus < LEAST_THREADED_CPUS else min(asked, cpus - 1)


def _value(case: Case) -> str:
    return "".join(chr(ord("a") + place % 26) for place in range(case["value_bytes"]))


def count(pattern: str, stdout: str) -> int:
    """Read a counter from Redis's INFO. It is 0 if absent, as for a command never called."""
    match = re.search(rf"^{pattern}(\d+)", stdout, re.M)
    return int(match[1]) if match else 0


class Redis(links.ClientExperiment):
    name = "redis"
    not_on = ()

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"value_bytes": 8, "pipeline": 24, "io_threads": IO_THREADS[scale]}
        return [
            {"command": command, "link": link, "requests": requests} | shared
            for command, requests in REQUESTS[scale].items()
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        cases = super().grid(scale, comparison)
        if guest := getattr(comparison.target.host, "guest", None):
            return [c | {"io_threads": fit_io_threads(c["io_threads"], guest.vcpus)} for c in cases]
        return cases

    def rough_seconds(self, case: Case) -> float:
        return float(0.05 + case["requests"] / 1e6)

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"redis"}, CLIENT: {"redis"}}

    def demands(self, case: Case) -> Demands:
        return Demands(Footprint(SERVER_BYTES, HELPERS + case["io_threads"], pinned=False))

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        reached = links.address(case["link"], CLIENT, hosts(SERVER), hosts(CLIENT))
        at = Endpoint(reached, PORT, Secret(), hosts(CLIENT))
        server = server_tool(hosts(SERVER))
        benchmark = require(hosts(CLIENT), "redis", "redis-benchmark")
        cli = require(hosts(CLIENT), "redis", "redis-cli").path
        store, fetch = ["SET", KEY, _value(case)], ["GET", KEY]
        reads = case["command"] == "GET"
        load = benchmark_command(
            benchmark.path,
            at,
            fetch if reads else store,
            case["requests"],
            case["pipeline"],
            CLIENTS,
        )
        script = f"""set -e
echo requests:{case["requests"]}
{join(cli_command(cli, at, *store)) if reads else ""}
{join(load_generator.watched(load, 1))}
{join(cli_command(cli, at, "INFO", "all"))}
stored=$({join(cli_command(cli, at, *fetch))})
echo "stored:$stored"
"""
        home = hosts(SERVER)
        ready = ping_command(require(home, "redis", "redis-cli").path, replace(at, site=home))

        threads = fit_io_threads(case["io_threads"], len(machine(home).cpus))

        def make(address: str, port: int) -> Server:
            listener = replace(at, address=address, port=port)
            command = server_command(server.path, listener, threads)
            return Server(command, ready, port, home.host.workdir, patience=home.patience())

        return Job(
            ["/bin/sh", "-c", script],
            tools=server.identity | benchmark.identity | {"Redis I/O threads": str(threads)},
            role=CLIENT,
            services={SERVER: hosts.target.serve(home, at.address, PORT, make)},
            footprint=self.demands(case).footprint,
            programs=(server.path,),
        )

    def parse(self, stdout: str) -> list[Sample]:
        (rate, *_) = redis_benchmark.parse(stdout, count("requests:", stdout))
        if not re.search(r"^stored:.*\n", stdout, re.M):
            raise BadRun("its output is cut short")
        return [Sample(rate.metric, rate.unit, rate.values)]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """Some versions of redis-benchmark count an error as a request, and all count a miss."""
        command, wanted = case["command"], case["requests"]
        calls = count(f"cmdstat_{command.lower()}:calls=", stdout)
        # Each client may have one more pipeline under way when the count is reached.
        if not wanted <= calls <= wanted + CLIENTS * case["pipeline"]:
            raise BadRun(f"the server counted {calls} calls of {command}, and {wanted} were asked")
        if command == "GET" and (hits := count("keyspace_hits:", stdout)) != calls:
            raise BadRun(f"GET found its key in {hits} of {calls} calls")
        if f"\nstored:{_value(case)}\n" not in stdout:
            raise BadRun(f"the server does not hold the value '{_value(case)}' that was set")

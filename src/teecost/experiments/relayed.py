"""Redis behind proxies: the Nitro paper's Figure 5, and several proxies compared.

A load that hangs or loses a connection is a result here, so it is stored as the fact `failed`
and the campaign goes on.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from shlex import join

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments import links, proxies, redis, routes
from teecost.experiments.base import Case, Sample
from teecost.experiments.netbench import steps
from teecost.hosts.job import SERVER, Job
from teecost.hosts.packages import require
from teecost.hosts.site import Site
from teecost.study import Study
from teecost.targets.base import Target
from teecost.tools import redis_benchmark

PORT, PIPELINE = 26420, 3
REQUESTS = {"smoke": 6000, "quick": 18_000, "paper": 100_000}
CLIENTS = {"smoke": "10", "quick": "10 200 1000", "paper": "10 20 50 100 200 500 1000"}
# A load that takes longer has failed. The paper's slowest setting needs 6 s for its requests.
DEADLINE = {"smoke": 20, "quick": 2, "paper": 120}
STEP = re.compile(r"^clients: (\d+)\n(.*?)^status: (\d+)\n(.*?)^end of step\n", re.M | re.S)
P50 = re.compile(r'^"test","rps","avg_[^"]*","min_[^"]*","p50_.*\n(?:"[^"]*",){4}"([\d.]+)"', re.M)
TIMED_OUT = (124, 137)


class Relayed(routes.RoutedExperiment):
    name = "relayed"
    needs: tuple[str, ...] = ("redis", "socat")

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"proxy": proxies.SOCAT, "steps": "10", "requests": REQUESTS[scale]}
        hops = (0, 2) if link == links.LOOPBACK else (0,)
        return [{"link": link, "hops": n} | shared | {"deadline": DEADLINE["paper"]} for n in hops]

    def rough_seconds(self, case: Case) -> float:
        return float(0.2 + len(steps(case["steps"])) * case["requests"] / 1e5)

    def time_limit(self, case: Case) -> int:
        return int(120 + 2 * len(steps(case["steps"])) * case["deadline"])

    def prepare_for(self, target: Target, site: Callable[[str], Site], case: Case) -> Job:
        role, home = routes.client_role(case["link"]), site(SERVER)
        server, proxy = redis.server_tool(home), proxies.find(home, case["proxy"])
        benchmark = require(site(role), "redis", "redis-benchmark")
        near, far = (require(one, "redis", "redis-cli").path for one in (home, site(role)))
        route = routes.lay(target, site, case["link"], PORT, proxy, case["hops"], tcp_only=True)
        entry = redis.Endpoint(*routes.host_and_port(route.connect))
        own = redis.Endpoint(*routes.host_and_port(route.listen), entry.password)
        words = ["SET", redis.KEY, "xxx"]
        script = [f"{route.header}; echo requests:{case['requests']}", redis.MORE_DESCRIPTORS]
        for clients in steps(case["steps"]):
            load = redis.benchmark_command(
                benchmark.path, entry, words, case["requests"], PIPELINE, clients
            )
            count = join(redis.cli_command(far, entry, "INFO", "commandstats"))
            script += [
                f"echo clients: {clients}",
                f"timeout -k 1 {case['deadline']} {join(load)} 2>&1; status=$?",
                f"printf '\\nstatus: %s\\n' $status; [ $status != 0 ] || timeout 60 {count}",
                "printf '\\nend of step\\n'",
            ]
        script.append(f"echo steps: {len(steps(case['steps']))}")
        # redis-cli succeeds on some errors.
        ping = ["/bin/sh", "-c", f'[ "$({join(redis.cli_command(near, entry, "PING"))})" = PONG ]']
        serve = redis.server_command(server.path, own)
        return Job(
            ["/bin/sh", "-c", "\n".join(script)],
            tools=server.identity | benchmark.identity | proxy.tool.identity,
            role=role,
            services={SERVER: route.server(serve, ping, home.host.workdir)},
            programs=(server.path, proxy.tool.path),
        )

    def _steps(self, stdout: str) -> list[tuple[int, str, int, str]]:
        """The clients of each, its load's output and status, and what the server had counted."""
        found = [(int(a), load, int(b), info) for a, load, b, info in STEP.findall(stdout)]
        if not found or not stdout.endswith(f"\nsteps: {len(found)}\n"):
            raise BadRun("its output is cut short")
        return found

    def parse(self, stdout: str) -> list[Sample]:
        route, samples, failures = routes.notes(stdout), [], []
        for clients, load, status, _ in self._steps(stdout):
            labels, error = {"clients": clients}, redis_benchmark.FAILED.search(load)
            cause = "timed out" if status in TIMED_OUT else error[0].strip() if error else ""
            if status and not cause:
                raise BadRun(f"redis-benchmark ended with status {status}: {load.strip()[-200:]}")
            failed = Sample("failed", "runs", [float(bool(cause))], labels, True, route)
            failures.append(replace(failed, notes=route | {"cause": cause}))
            if not cause:
                (rate, *_) = redis_benchmark.parse(load, redis.count("requests:", stdout))
                samples.append(Sample(rate.metric, rate.unit, rate.values, labels, notes=route))
            if not cause and (median := P50.search(load)):  # from Redis 6.2
                samples.append(Sample("latency", "ms", [float(median[1])], labels, notes=route))
        return [*samples, *failures]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        found = self._steps(stdout)
        if (ran := [clients for clients, *_ in found]) != steps(case["steps"]):
            raise BadRun(f"it ran with {ran} clients, and the case has {case['steps']}")
        before = 0
        for clients, _, status, info in found:
            if status == 0:
                calls = redis.count("cmdstat_set:calls=", info)
                if calls - before < case["requests"]:
                    raise BadRun(
                        f"with {clients} clients the server counted {calls - before} calls, and "
                        f"{case['requests']} were asked"
                    )
                before = calls


class Proxies(Relayed):
    """One proxy before a plain server; into an enclave, one on each side of VSOCK."""

    name = "proxies"
    needs = ("redis", "socat", "haproxy")

    def over(self, link: str, scale: Scale) -> list[Case]:
        shared = {"steps": CLIENTS[scale], "requests": REQUESTS[scale], "deadline": DEADLINE[scale]}
        return [{"link": link, "hops": 1, "proxy": name} | shared for name in proxies.NAMES]

    def suits(self, case: Case, kind: str) -> bool:
        return (kind, case["proxy"]) != ("nitro", proxies.HAPROXY) and super().suits(case, kind)

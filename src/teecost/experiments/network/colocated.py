"""Redis and its clients together on the target: the Nitro paper's Figure 3."""

import re
from shlex import join

from teecost.config.model import Scale
from teecost.errors import BadRun
from teecost.experiments.base import LIBRARY_OS, Case, Experiment, Sample
from teecost.experiments.network import redis
from teecost.experiments.tools import redis_benchmark
from teecost.hosts.job import SERVER, Job
from teecost.hosts.packages import locate, require
from teecost.hosts.site import Site
from teecost.study import Study

PORT, PIPELINE, LIST_LENGTH = 26440, 64, 300
COMMANDS = {
    "PING": ["PING"],
    "SET": ["SET", redis.KEY, "xxx"],
    "GET": ["GET", redis.KEY],
    "LRANGE": ["LRANGE", "list", "0", str(LIST_LENGTH - 1)],
}
CLIENTS = {"smoke": (10,), "quick": (50,), "paper": (50, 1000)}
# Of each command. LRANGE, whose reply is 300 times as long, has a 64th.
REQUESTS = {"smoke": 102_400, "quick": 204_800, "paper": 10_240_000}


def _requests(case: Case, command: str) -> int:
    return int(case["requests"] // (64 if command == "LRANGE" else 1))


class Colocated(Experiment):
    name = "colocated"
    not_on = LIBRARY_OS

    def cases(self, scale: Scale) -> list[Case]:
        return [{"clients": count, "requests": REQUESTS[scale]} for count in CLIENTS[scale]]

    def rough_seconds(self, case: Case) -> float:
        return float(0.2 + case["requests"] / 3e5)

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: {"redis"}}

    def prepare(self, site: Site, case: Case) -> Job:
        server, at = redis.server_tool(site), redis.Endpoint("127.0.0.1", PORT)
        benchmark = require(site, "redis", "redis-benchmark")
        cli, sleep = require(site, "redis", "redis-cli").path, locate(site.host, "sleep")
        loads = "\n".join(
            join(
                redis.benchmark_command(
                    benchmark.path, at, words, _requests(case, name), PIPELINE, case["clients"]
                )
            )
            for name, words in COMMANDS.items()
        )
        # If another Redis has the port, it shows another process id, and our server then ends.
        script = f"""set -e
{redis.MORE_DESCRIPTORS}
{join(redis.server_command(server.path, at))} >&2 &
server=$!
until case $({join(redis.cli_command(cli, at, "INFO", "server"))} 2>&1) in
    *process_id:$server[!0-9]*) ;; *) false ;;
esac; do
    kill -0 $server; {join([sleep, "0.02"])}
done
{join(redis.cli_command(cli, at, "LPUSH", "list"))} {" ".join(["xxx"] * LIST_LENGTH)}
{loads}
{join(redis.cli_command(cli, at, "INFO", "all"))}
kill $server; wait $server
echo finished
"""
        return Job(
            ["/bin/sh", "-c", script],
            cwd=site.host.workdir,
            tools=server.identity | benchmark.identity,
            programs=(server.path, benchmark.path, cli, sleep),
        )

    def parse(self, stdout: str) -> list[Sample]:
        rates = {
            sample.labels["command"].split()[0]: sample for sample in redis_benchmark.parse(stdout)
        }
        if rates.keys() != COMMANDS.keys() or not stdout.endswith("\nfinished\n"):
            raise BadRun("its output is cut short")
        return [
            Sample(rates[name].metric, rates[name].unit, rates[name].values, {"command": name})
            for name in COMMANDS
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        if not re.match(rf"{LIST_LENGTH}\n", stdout):
            raise BadRun(f"the list does not have {LIST_LENGTH} elements")
        for sample in self.parse(stdout):
            wanted = _requests(case, name := sample.labels["command"])
            if (calls := redis.count(f"cmdstat_{name.lower()}:calls=", stdout)) < wanted:
                raise BadRun(f"the server counted {calls} calls of {name}, and {wanted} were asked")
            if wanted / sample.values[0] < redis_benchmark.SHORTEST:
                raise BadRun(f"the run of {name} {redis_benchmark.SHORT}")
        if misses := redis.count("keyspace_misses:", stdout):
            raise BadRun(f"{misses} calls did not find their key")

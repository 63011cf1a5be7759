"""YCSB on CockroachDB, by `cockroach workload`. Its zipfian keys are hashed but not scrambled.

The tool's zipfian ranks are not scrambled as YCSB's are, and it prints a mean latency to 0.1 ms.
Compare targets by throughput, and within one engine.
"""

from shlex import join

from teecost.engines.base import Client, State
from teecost.engines.cockroach.client import workload
from teecost.engines.cockroach.nodes import memory
from teecost.engines.drivers.ycsb import Driver, Operation, Outcome
from teecost.errors import BadRun
from teecost.experiments.sample import Case
from teecost.experiments.tools import cockroach
from teecost.hosts.load_generator import watched

# Or the nodes would gather them during every run.
STATISTICS = "analyze usertable;\n"


def table(case: Case) -> list[str]:
    """Loading and running both need both: the workload decides the table's column families, and
    a run that is not told the size keeps to 10,000 records."""
    return [f"--workload={case['workload']}", f"--insert-count={case['records']}"]


class Workload(Driver):
    def state(self, case: Case) -> State:
        options = [*table(case), "--data-loader=IMPORT"]

        def load(client: Client) -> str:
            filling = join(workload(client, "init", "ycsb", options))
            return f"{filling}\n{client.sql(client.file(STATISTICS))}"

        name = f"ycsb-{case['workload']}-{case['records']}"
        return State(name, [options, STATISTICS], load, 900 + case["records"] // 1000)

    def settings(self, case: Case) -> dict[str, str]:
        return memory(large=case["records"] >= 10**6)

    def script(self, client: Client, case: Case) -> str:
        options = [*table(case), f"--concurrency={case['clients']}", "--display-every=10s"]
        warm_up = workload(client, "run", "ycsb", [*options, f"--max-ops={case['warm_up']}"])
        options += [f"--duration={case['seconds']}s", "--tolerate-errors"]
        # With another seed, so that it does not replay its warm-up.
        counted = workload(client, "run", "ycsb", options, seed=2)
        return f"{join(warm_up)} >output/warm-up.log\n{join(watched(counted, case['clients']))}"

    def read(self, stdout: str) -> Outcome:
        report = cockroach.read(stdout)
        if not (overall := report.overall):
            raise BadRun("cockroach workload printed no totals")
        operations = {
            name: Operation(total.count, total.latency["mean"])
            for name, total in report.operations.items()
        }
        return Outcome(overall.seconds, overall.per_second, operations, overall.errors, None)

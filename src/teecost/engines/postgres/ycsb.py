"""YCSB on PostgreSQL, by pgbench. Reads go to the primary too, since a standby's may be stale."""

from math import ceil
from shlex import join, quote

from teecost.engines.base import Client, State
from teecost.engines.drivers.ycsb import MIXES, Driver, Operation, Outcome
from teecost.engines.postgres import ycsb_scripts as scripts
from teecost.experiments.sample import Case
from teecost.experiments.tools import pgbench
from teecost.files import digest
from teecost.hosts import load_generator


def threads(case: Case) -> int:
    return min(int(case["clients"]), max(2, int(case["clients"]) // 4))


def options(case: Case) -> list[str]:
    """The scripts are files named for their operations, and pgbench's report repeats the names."""
    return [
        *("--no-vacuum", "--protocol=prepared", f"--define=records={case['records']}"),
        *(f"--client={case['clients']}", f"--jobs={threads(case)}"),
        *(f"--file={name}@{share}" for name, share in MIXES[case["workload"]].items()),
    ]


class Pgbench(Driver):
    needs = ("pgbench",)

    def state(self, case: Case) -> State:
        records = case["records"]
        table = scripts.table(records)
        limit = 600 + records // 1000
        return State(f"ycsb-{records}", table, lambda client: client.sql(client.file(table)), limit)

    def settings(self, case: Case) -> dict[str, str]:
        """A record takes 1.2 kB. A large table has buffers for a third, and few checkpoints."""
        return {
            "shared_buffers": f"{max(32, case['records'] // 2500)}MB",
            "max_wal_size": f"{max(1024, case['records'] // 625)}MB",
        }

    def script(self, client: Client, case: Case) -> str:
        command = [client.program("pgbench"), *options(case)]
        # With fixed seeds twins get the same requests, and the run does not replay its warm-up.
        warm_up = [f"--transactions={ceil(case['warm_up'] / case['clients'])}", "--random-seed=1"]
        counted = [*command, f"--time={case['seconds']}", "--random-seed=2"]
        lines = [
            f"cp {quote(client.file(text))} {name}" for name, text in scripts.operations().items()
        ]
        lines.append(f"{join([*command, *warm_up])} >output/warm-up.log")
        return "\n".join([*lines, join(load_generator.watched(counted, threads(case)))])

    def tools(self, client: Client) -> dict[str, str]:
        return {"pgbench": client.installation.version, "scripts": digest(scripts.operations())}

    def read(self, stdout: str) -> Outcome:
        report = pgbench.read(stdout)
        operations = {
            script.name: Operation(script.transactions, script.latency)
            for script in report.scripts
            if script.latency is not None
        }
        return Outcome(
            report.seconds, report.per_second, operations, report.failures, report.retries
        )

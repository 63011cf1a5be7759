"""`cockroach workload` against CockroachDB. It retries a transaction without counting that.

Terminals share at most 192 connections, and an uncounted ramp adds a tenth to `seconds`. The tool's
mix allows 12.6 New-Orders a minute for each warehouse, which is 98 % efficiency. It does not count
retries. An audit that says FAIL fails the run, although the tool exits with 0. Its bounds are
narrow, so a run with little more than 10,000 New-Orders can fail by chance. The consistency check
is the one that PostgreSQL gets.
"""

from pathlib import Path
from shlex import join, quote
from typing import cast

from teecost.engines.base import Client
from teecost.engines.cockroach.client import CockroachClient, workload
from teecost.engines.cockroach.nodes import memory
from teecost.engines.drivers.tpcc import Driver, count_loaded
from teecost.errors import BadRun
from teecost.experiments.sample import Case, Sample
from teecost.experiments.tools import cockroach, cockroach_histograms
from teecost.hosts.load_generator import watched

TRANSACTIONS = {
    "newOrder": "New-Order",
    "payment": "Payment",
    "orderStatus": "Order-Status",
    "delivery": "Delivery",
    "stockLevel": "Stock-Level",
}
# Consistency is checked after every run.
LOADING = ["--checks=false"]
# The paper's four for each of 48 vCPUs. Terminals share them.
CONNECTIONS = 192


class Workload(Driver):
    # Around the largest that passed in the paper: 2,400 on confidential VMs, 2,700 on regular ones.
    sweep = (1000, 2100, 2400, 2700, 3000)
    saturates_with_waits = sweeps_one_load = True
    warehouse_bytes = 80 << 20
    orders = '"order"'

    def tools(self, client: Client) -> dict[str, str]:
        return {}

    def recipe(self) -> object:
        return LOADING

    def load(self, client: Client, warehouses: int) -> str:
        options = [f"--warehouses={warehouses}", *LOADING]
        return join(workload(client, "fixtures import", "tpcc", options))

    def settings(self, case: Case) -> dict[str, str]:
        return memory(large=count_loaded(case) >= 100)

    def check(self, client: Client, case: Case) -> str:
        """All twelve conditions take longer than a run, so a sweep checks them until they pass."""
        whole = super().check(client, case)
        if "loaded" not in case:
            return whole
        cheap = Path(__file__).with_name("cheap_conditions.sql").read_text()
        passed = quote(f"{cast(CockroachClient, client).folder}/consistent")
        return f"""if [ -e {passed} ]; then
{client.sql(client.file(cheap))}
else
{whole} >conditions.csv
cat conditions.csv; grep -q ',[1-9]' conditions.csv || : >{passed}
fi"""

    def run(self, client: Client, case: Case) -> str:
        terminals, seconds = case["terminals"], case["seconds"]
        options = [
            f"--warehouses={count_loaded(case)}",
            *([f"--active-warehouses={case['warehouses']}"] if "loaded" in case else []),
            f"--wait={str(case['waits']).lower()}",
            *(f"--workers={terminals}", f"--conns={min(terminals, CONNECTIONS)}"),
            *(f"--ramp={seconds / 10:g}s", f"--duration={seconds:g}s", "--tolerate-errors"),
            *("--display-every=10s", "--histograms=histograms.json"),
        ]
        command = watched(workload(client, "run", "tpcc", options), terminals)
        # Only that file has a P90 for each type of transaction.
        return f"{join(command)}\ncat histograms.json\n"

    def parse(self, text: str, case: Case) -> list[Sample]:
        report = cockroach.read(text)
        if not (report.summary and report.overall):
            raise BadRun("cockroach workload printed no totals of TPC-C")
        counts = {name: total.count for name, total in report.operations.items()}
        p90 = cockroach_histograms.p90(text, counts)
        return [
            Sample("throughput", "New-Orders/min", [report.summary.per_minute]),
            *(
                Sample("p90", "ms", [p90[key]], {"transaction": name}, fact=True)
                for key, name in TRANSACTIONS.items()
                if key in p90
            ),
            Sample("transactions", "count", [report.overall.count], fact=True),
            Sample("errors", "count", [report.overall.errors], fact=True),
        ]

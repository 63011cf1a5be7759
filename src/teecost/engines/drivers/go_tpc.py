"""go-tpc as TPC-C's driver. It takes the secret from the environment, and opens no port.

It deviates from the specification as follows. A terminal has no home warehouse, and draws each
transaction from the 45/43/4/4/4 mix. Delivery runs at once, not from a queue. Remote order lines
take the home warehouse's stock. Isolation is read committed. A failed transaction is counted and
never retried. Runs are short, after a warm-up without waits of a tenth of their length (none below
10 s). `p90` comes in steps of 0.5 ms, or up to 6 % if that is more, and is at least 1 ms. It has no
ratio. Condition 11 allows for the orders delivered since loading.
"""

from shlex import join

from teecost.engines.base import Client
from teecost.engines.drivers.tpcc import Driver
from teecost.errors import BadRun
from teecost.experiments.sample import Case, Sample
from teecost.experiments.tools import go_tpc
from teecost.hosts import go, programs
from teecost.hosts.load_generator import watched

# Without waits, this many terminals load or warm up the database, or one for each warehouse.
FEWEST, MOST = 2, 32
# Runs a command until it is killed after $0 seconds.
UNTIL_KILLED = """timeout --foreground --signal=KILL "$0" "$@"
case $? in 124 | 137) ;; *) exit 1 ;; esac"""
# go-tpc's clock starts after its first connection.
START_SECONDS = 3
# Of a run without waits. The rest may pass in connecting, before the first New-Order.
LEAST_SHARE = 0.3


def _program(client: Client) -> str:
    site = client.site

    def send() -> str:
        bundle = go.build(site.record.get("architecture", ""))
        return f"{programs.send(site.host, bundle, 'go-tpc')}/go-tpc"

    return site.once("go-tpc", send)


class GoTpc(Driver):
    """A subclass gives the engine's `settings` too."""

    # go-tpc's name for the engine's protocol.
    protocol: str
    # SQL that follows the loading, with {0} for the warehouses. The loader hides a failed insert,
    # so this has to fail unless the items, the stock and the customers are complete. The
    # consistency conditions would not miss those rows.
    after_loading: str

    def _command(
        self, client: Client, action: str, warehouses: int, terminals: int | None
    ) -> list[str]:
        host, port = client.endpoints[0].host, client.endpoints[0].port
        return [
            *(_program(client), "tpcc", action, f"--driver={self.protocol}"),
            *(f"--host=[{host}]" if ":" in host else f"--host={host}", f"--port={port}"),
            *(f"--user={client.user}", f"--db={client.database}", f"--warehouses={warehouses}"),
            f"--threads={terminals or min(max(FEWEST, warehouses), MOST)}",
        ]

    def require_here(self, architecture: str) -> None:
        go.locate(architecture)

    def tools(self, client: Client) -> dict[str, str]:
        return {"go-tpc": f"{go.pin()['version']} {client.site.checksum(_program(client))}"}

    def recipe(self) -> object:
        return [go.pin(), self.after_loading]

    def load(self, client: Client, warehouses: int) -> str:
        prepare = [
            *self._command(client, "prepare", warehouses, None),
            "--no-check",
            "--retry-count=0",
        ]
        after = client.sql(client.file(self.after_loading.format(warehouses)))
        return f"{join(prepare)}\n{after}\n"

    def run(self, client: Client, case: Case) -> str:
        warehouses, terminals, seconds = case["warehouses"], case["terminals"], case["seconds"]
        # Else a deadlock would end its terminal. The server's log has each error's text.
        errors = ["--ignore-error", "--silence"]
        script = ""
        if warm_up := int(seconds // 10):
            command = [
                *self._command(client, "run", warehouses, None),
                *errors,
                f"--time={warm_up}s",
            ]
            script = f"{join(command)} >output/warm-up\n"
        # By default it reports any latency above 16 s as 16 s, which passes for Stock-Level.
        command = [*self._command(client, "run", warehouses, terminals), *errors]
        command += ["--max-measure-latency=10m"]
        if case["waits"]:
            limit = f"{seconds + START_SECONDS:g}"
            command += ["--wait", f"--interval={seconds:g}s"]
            command = ["/bin/sh", "-c", UNTIL_KILLED, limit, *command]
        else:
            command += [f"--time={seconds:g}s"]
        return f"{script}{join(watched(command, terminals))}\n"

    def parse(self, text: str, case: Case) -> list[Sample]:
        if case["waits"]:
            return go_tpc.parse_interval(text, case["seconds"])
        samples = go_tpc.parse(text)
        lasted = next(sample.values[0] for sample in samples if sample.metric == "duration")
        if lasted < LEAST_SHARE * case["seconds"]:
            raise BadRun(f"go-tpc counted New-Orders for only {lasted:g} of {case['seconds']:g} s")
        return samples

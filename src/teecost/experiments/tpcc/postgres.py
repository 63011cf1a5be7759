"""go-tpc against PostgreSQL. It takes the secret from PGPASSWORD, and opens no port unasked."""

from shlex import join

from teecost import go
from teecost.engines.base import Client
from teecost.errors import BadRun
from teecost.experiments.base import Case, Sample
from teecost.experiments.load_generator import watched
from teecost.experiments.tpcc.driver import Driver
from teecost.hosts import programs
from teecost.tools import go_tpc

# go-tpc's loader hides a failed insert. The consistency conditions would not miss these rows.
AFTER_LOADING = """do $$ begin
    assert (select count(*) from item) = 100000, 'go-tpc left out items';
    assert (select count(*) from stock) = 100000::bigint * {0}, 'go-tpc left out stock';
    assert (select count(*) from customer) = 30000::bigint * {0}, 'go-tpc left out customers';
end $$;
vacuum (freeze, analyze);
"""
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


def _command(client: Client, action: str, warehouses: int, terminals: int | None) -> list[str]:
    host, port = client.endpoints[0].host, client.endpoints[0].port
    return [
        *(_program(client), "tpcc", action, "--driver=postgres"),
        *(f"--host=[{host}]" if ":" in host else f"--host={host}", f"--port={port}"),
        *(f"--user={client.user}", f"--db={client.database}", f"--warehouses={warehouses}"),
        f"--threads={terminals or min(max(FEWEST, warehouses), MOST)}",
    ]


class GoTpc(Driver):
    # Each terminal keeps a connection, and so a process of PostgreSQL with 60 prepared statements.
    # That, and not the CPU, bounds the sweep.
    sweep = (50, 100, 200, 400)
    warehouse_bytes = 120 << 20
    terminal_bytes = 8 << 20

    def tools(self, client: Client) -> dict[str, str]:
        return {"go-tpc": f"{go.pin()['version']} {client.site.checksum(_program(client))}"}

    def recipe(self) -> object:
        return [go.pin(), AFTER_LOADING]

    def load(self, client: Client, warehouses: int) -> str:
        prepare = [*_command(client, "prepare", warehouses, None), "--no-check", "--retry-count=0"]
        return f"{join(prepare)}\n{client.sql(client.file(AFTER_LOADING.format(warehouses)))}\n"

    def settings(self, case: Case) -> dict[str, str]:
        return {
            "max_connections": str(case["terminals"] + MOST + 10),
            "shared_buffers": f"{min(128 * case['warehouses'], 8192)}MB",
            "max_wal_size": f"{min(1024 + 64 * case['warehouses'], 16384)}MB",
            "random_page_cost": "1.1",
            # These three serve the consistency check.
            "work_mem": "64MB",
            "jit": "off",
            "max_parallel_workers_per_gather": "0",
        }

    def run(self, client: Client, case: Case) -> str:
        warehouses, terminals, seconds = case["warehouses"], case["terminals"], case["seconds"]
        # Else a deadlock would end its terminal. The server's log has each error's text.
        errors = ["--ignore-error", "--silence"]
        script = ""
        if warm_up := int(seconds // 10):
            command = [*_command(client, "run", warehouses, None), *errors, f"--time={warm_up}s"]
            script = f"{join(command)} >output/warm-up\n"
        # By default it reports any latency above 16 s as 16 s, which passes for Stock-Level.
        command = [*_command(client, "run", warehouses, terminals), *errors]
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
        lasted = next(one.values[0] for one in samples if one.metric == "duration")
        if lasted < LEAST_SHARE * case["seconds"]:
            raise BadRun(f"go-tpc counted New-Orders for only {lasted:g} of {case['seconds']:g} s")
        return samples

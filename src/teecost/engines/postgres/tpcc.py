"""TPC-C on PostgreSQL, by go-tpc."""

from teecost.engines.base import Client
from teecost.engines.drivers.go_tpc import MOST, GoTpc
from teecost.experiments.sample import Case

AFTER_LOADING = """do $$ begin
    assert (select count(*) from item) = 100000, 'go-tpc left out items';
    assert (select count(*) from stock) = 100000::bigint * {0}, 'go-tpc left out stock';
    assert (select count(*) from customer) = 30000::bigint * {0}, 'go-tpc left out customers';
end $$;
vacuum (freeze, analyze);
"""


class Tpcc(GoTpc):
    protocol = "postgres"
    after_loading = AFTER_LOADING
    # Each terminal keeps a connection, and so a process of PostgreSQL with 60 prepared statements.
    # With waits, too few of them fit in memory to keep even two CPUs busy.
    sweep = (50, 100, 200, 400)
    warehouse_bytes = 120 << 20
    terminal_bytes = 8 << 20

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

    def check(self, client: Client, case: Case) -> str:
        # The primary keys give the large tables in order, whereas hash tables of them would spill.
        in_order = "set enable_hashagg = off; set enable_hashjoin = off;\n"
        return client.sql(client.file(in_order + self.conditions()))

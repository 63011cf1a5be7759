"""TPC-C on MariaDB, by go-tpc."""

from pathlib import Path

from teecost.engines.drivers.go_tpc import MOST, GoTpc
from teecost.experiments.sample import Case

AFTER_LOADING = """delimiter //
if (select count(*) from item) <> 100000 or (select count(*) from stock) <> 100000 * {0}
    or (select count(*) from customer) <> 30000 * {0}
then signal sqlstate '45000' set message_text = 'go-tpc left out items, stock or customers';
end if //
delimiter ;
analyze table warehouse, district, customer, history, new_order, orders, order_line, stock, item;
"""
# Each terminal prepares about 60.
STATEMENTS = 100


class Tpcc(GoTpc):
    protocol = "mysql"
    after_loading = AFTER_LOADING
    # Each terminal keeps a thread, and SGX sets a slot aside for each.
    sweep = (50, 100, 200)
    warehouse_bytes = 120 << 20
    terminal_bytes = 2 << 20

    def conditions(self) -> str:
        return Path(__file__).with_name("tpcc_conditions.sql").read_text()

    def settings(self, case: Case) -> dict[str, str]:
        connections = case["terminals"] + MOST + 10
        return {
            "max-connections": str(connections),
            "max-prepared-stmt-count": str(STATEMENTS * connections),
            "innodb-buffer-pool-size": f"{min(128 + 128 * case['warehouses'], 8192)}M",
            "innodb-log-file-size": f"{min(32 + 32 * case['warehouses'], 4096)}M",
            # As on PostgreSQL.
            "transaction-isolation": "READ-COMMITTED",
        }

"""Which cases an item draws, where it does not draw all of its experiment's."""

from teecost.experiments.system.fio.disks import PAPER_DISKS, POOLED
from teecost.measure.rehearsal import Draws

DRAWS: Draws = {
    "table1": lambda case, _: case["cpus"] == "one",
    "table2": lambda case, _: case["job"] != "mix" and case["paper_disk"] in ("", *POOLED),
    "table3": lambda case, _: (
        case["job"] != "mix" and case["paper_disk"] in ("", PAPER_DISKS["local-ssd"])
    ),
    "fig02": lambda case, _: case["test"] == "TCP_RR",
    "fig03": lambda case, _: case["test"] == "TCP_STREAM",
}

"""Which cases an item draws, where it does not draw all of its experiment's."""

from teecost.measure.rehearsal import Draws

DRAWS: Draws = {
    "fig06": lambda case, _: case["sweep"] == "streams",
    "fig07": lambda case, _: case["sweep"] == "bytes",
    "fig08": lambda case, _: case["sweep"] in ("enclaves", "streams"),
    "fig10": lambda case, _: case["sweep"] == "streams",
}

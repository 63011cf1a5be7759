"""Which cases an item draws, where it does not draw all of its experiment's."""

from teecost.measure.rehearsal import Draws

DRAWS: Draws = {
    "fig06": lambda case, _: "prime_limit" not in case or case["cpus"] == "all",
    "fig09": lambda case, _: case.get("job", "mix") == "mix",
}

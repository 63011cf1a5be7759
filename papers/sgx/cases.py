"""Which cases an item draws, where it does not draw all of its experiment's."""

from functools import partial

from teecost.config.model import Scale
from teecost.experiments.kernels import join, scan
from teecost.experiments.sample import Case
from teecost.measure.rehearsal import Draws


def _is_join_of(figure: str, case: Case, scale: Scale) -> bool:
    return {k: v for k, v in case.items() if k != "huge_pages"} in join.figures(scale)[figure]


DRAWS: Draws = {
    **{figure: partial(_is_join_of, figure) for figure in join.figures("paper")},
    "fig07": lambda case, _: (case["variant"], case["unroll"]) in (("plain", 1), ("unrolled", 9)),
    "fig08": lambda case, _: case["bins"] == 32,
    "fig10": lambda case, _: "algorithm" in case,
    "fig13": lambda case, _: case["output"] == "bits" and case["threads"] == 1,
    "fig14": lambda case, scale: (
        case["output"] == "bits" and case["bytes"] == scan.GRIDS[scale].columns[-1]
    ),
    "fig15": lambda case, _: case["output"] == "ids",
    "fig16": lambda case, _: "algorithm" not in case,
}

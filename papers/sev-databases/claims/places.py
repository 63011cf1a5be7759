"""The paper's series, and the computations that its sections share."""

from teecost.claims.claim import Computation, X
from teecost.papers.catalog import OVERHEAD

REGULAR = "Regular VM"
CONFIDENTIAL = "Confidential VM"


def overheads(item: str, *xs: X) -> Computation:
    """The item's overheads at `xs`."""
    return lambda data: [data.value(item, CONFIDENTIAL, x, OVERHEAD) for x in xs]


def both_sides(item: str, panel: str, x: X) -> Computation:
    """The regular and the confidential VM's values at one place."""
    return lambda data: [data.value(item, side, x, panel) for side in (REGULAR, CONFIDENTIAL)]

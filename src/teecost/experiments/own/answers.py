"""Whether two executions of the user's query gave the same answer."""

import math
import re

from teecost.engines.drivers.queries import Table
from teecost.errors import BadRun

FRACTION = re.compile(r"-?\d+(\.\d+(e[-+]?\d+)?|e[-+]?\d+)")
# A parallel sum of floats depends on the order of its terms.
TOLERANCE = 1e-9


def _same(ours: str, theirs: str) -> bool:
    if ours == theirs or not (FRACTION.fullmatch(ours) or FRACTION.fullmatch(theirs)):
        return ours == theirs
    try:
        return math.isclose(float(ours), float(theirs), rel_tol=TOLERANCE)
    except ValueError:
        return False


def _sorted(table: Table) -> Table:
    """SQL leaves the order open, at least among ties."""

    def rounded(row: list[str]) -> list[str]:
        return [f"{float(cell):.6g}" if FRACTION.fullmatch(cell) else cell for cell in row]

    return sorted(table, key=lambda row: (rounded(row), row))


def difference(ours: list[Table], theirs: list[Table]) -> str | None:
    """The first one between the results of a file's statements."""
    for one, other in zip(ours, theirs, strict=True):
        if one == other:
            continue
        if len(one) != len(other):
            return f"{len(one) - 1} rows against {len(other) - 1}"
        for row, twin in zip(_sorted(one), _sorted(other), strict=True):
            if len(row) != len(twin) or not all(map(_same, row, twin)):
                # The rows are the user's data, and this message goes onto pages that are passed on.
                column = [*map(_same, row, twin), False].index(False) + 1
                return f"in column {column}; the runs' output has both answers"
    return None


def require_agreement(query: str, answers: list[list[Table]], between: str) -> None:
    for other in answers[1:]:
        if found := difference(other, answers[0]):
            raise BadRun(
                f"the answer to '{query}' differs between {between}: {found}. "
                "If that is as it should be, list it under `varying:`"
            )

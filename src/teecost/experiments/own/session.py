"""What the sessions that time the user's queries share."""

import math
from dataclasses import dataclass, field
from typing import Any

from teecost.engines.drivers.queries import Table
from teecost.experiments.own.parameters import Values
from teecost.experiments.tools.explain import Plan

# Of a query that only reads, after one pass to warm up.
REPETITIONS = 3
# A shorter repetition is looped until it takes about so long, but at most so often.
LEAST_SECONDS, MOST_LOOPS = 0.02, 128
# By percentile, the executions that a run needs to give it.
PERCENTILES = {50: 3, 99: 100}


@dataclass(frozen=True)
class Query:
    name: str
    text: str
    # One pass executes it once with each of these.
    sets: list[Values]
    # Whether its answers have to agree.
    compared: bool
    # No result holds this word, as it may hold any other.
    mark: str
    # Whether it runs on the user's server, and has to be kept from writing.
    guarded: bool = False


@dataclass(frozen=True)
class Trial:
    """What the engine said when it ran the query in a read-only session."""

    # Whether it cannot be repeated, as a query that writes cannot.
    writes: bool
    # Of one execution.
    seconds: float = math.inf
    # As the engine sent them, with the first values.
    statements: list[str] = field(default_factory=list)

    def loops(self, query: Query) -> int:
        """Give the passes in one repetition. It is a power of two, so that twins mostly agree."""
        needed = LEAST_SECONDS / max(1e-6, self.seconds * len(query.sets))
        return (
            1 if self.writes or needed <= 1 else min(MOST_LOOPS, 1 << math.ceil(math.log2(needed)))
        )


@dataclass(frozen=True)
class Outcome:
    """What a session printed, but for the answers."""

    # The seconds of one execution, in each repetition that counts.
    times: list[float]
    warm: bool
    # All passes, with the warm-up.
    passes: int
    plans: list[Plan]
    # The seconds of every execution that counts, if the session gives them.
    executions: list[float] = field(default_factory=list)

    @property
    def notes(self) -> dict[str, Any]:
        found: dict[str, Any] = {"warm": self.warm}
        for percent, least in PERCENTILES.items():
            if len(self.executions) >= least:
                place = math.ceil(len(self.executions) * percent / 100) - 1
                found[f"p{percent}_ms"] = round(1000 * sorted(self.executions)[place], 6)
        if self.plans:
            found["plan"] = "; ".join(plan.shape for plan in self.plans)
        for name in ("buffers_hit", "buffers_read", "spilled_bytes"):
            if counts := [n for plan in self.plans if (n := getattr(plan, name)) is not None]:
                found[name] = sum(counts)
        return found


# For each pass whose answer was kept, the result of each statement.
Answers = list[list[Table]]

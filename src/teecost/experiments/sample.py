"""The two things that experiments, engines and parsers pass around: a case and a sample."""

from dataclasses import dataclass, field
from typing import Any

# One point of an experiment's grid. Each key becomes a column of the tidy table.
Case = dict[str, Any]


def is_rate(unit: str) -> bool:
    """Whether more is better."""
    return unit.endswith(("/s", "/min", "MIPS", "IOPS", "(higher is better)"))


def is_cost(unit: str) -> bool:
    """Whether less is better."""
    return unit in ("h", "min", "s", "ms", "us", "µs", "μs", "ns") or "(lower is better)" in unit


@dataclass(frozen=True)
class Sample:
    """One quantity that a run measured."""

    metric: str
    unit: str
    # The iterations inside the run. They are not independent, so their median counts as one value.
    values: list[float]
    # Tells the samples of one run apart, such as by query. Each key becomes a column.
    labels: dict[str, Any] = field(default_factory=dict)
    # A fact about the run, such as its errors or the bytes it spilled. It may be zero, and gets
    # no ratio.
    fact: bool = False
    # Further columns that describe it and may differ between runs, such as its query's plan.
    notes: dict[str, Any] = field(default_factory=dict)

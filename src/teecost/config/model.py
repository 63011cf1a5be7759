"""A config that has passed every check."""

from dataclasses import dataclass, field
from typing import Any, Literal

Scale = Literal["smoke", "quick", "paper"]
SCALES: tuple[Scale, ...] = ("smoke", "quick", "paper")


@dataclass(frozen=True)
class HostSpec:
    name: str
    ssh: str | None = None
    ssh_config: str | None = None
    workdir: str | None = None
    path: tuple[str, ...] = ()
    address: str | None = None
    # Seconds to keep trying after a connection is lost.
    patience: float = 600


@dataclass(frozen=True)
class TargetSpec:
    name: str
    kind: str
    host: HostSpec
    roles: tuple[tuple[str, HostSpec], ...] = ()
    # The user's reason to measure a host that does not show what its kind claims.
    override: str | None = None

    @property
    def hosts(self) -> dict[str, HostSpec]:
        """By role."""
        return {"server": self.host, **dict(self.roles)}


@dataclass(frozen=True)
class Comparison:
    target: TargetSpec
    baseline: TargetSpec

    @property
    def name(self) -> str:
        return f"{self.target.name}-vs-{self.baseline.name}"

    @property
    def hosts(self) -> set[HostSpec]:
        return {*self.target.hosts.values(), *self.baseline.hosts.values()}


@dataclass(frozen=True)
class Precision:
    """Add pairs until each ratio is known to ± `percent`, or runs have taken `budget` seconds."""

    percent: float
    budget: float


@dataclass(frozen=True)
class Config:
    campaign: str
    scale: Scale
    comparisons: tuple[Comparison, ...]
    # The experiments to run, each with the number of pairs for every case.
    experiments: dict[str, int]
    authors_data: str | None = None
    precision: dict[str, Precision] = field(default_factory=dict)
    # By experiment, the values of its own keys.
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)

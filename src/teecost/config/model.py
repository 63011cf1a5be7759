"""A config that has passed every check."""

from dataclasses import dataclass
from typing import Literal

Scale = Literal["smoke", "quick", "paper"]
SCALES: tuple[Scale, ...] = ("smoke", "quick", "paper")


@dataclass(frozen=True)
class HostSpec:
    name: str
    ssh: str | None = None
    ssh_config: str | None = None
    workdir: str | None = None
    path: tuple[str, ...] = ()


@dataclass(frozen=True)
class TargetSpec:
    name: str
    kind: str
    host: HostSpec


@dataclass(frozen=True)
class Comparison:
    target: TargetSpec
    baseline: TargetSpec

    @property
    def name(self) -> str:
        return f"{self.target.name}-vs-{self.baseline.name}"

    @property
    def hosts(self) -> set[HostSpec]:
        return {self.target.host, self.baseline.host}


@dataclass(frozen=True)
class Config:
    campaign: str
    scale: Scale
    comparisons: tuple[Comparison, ...]
    # The experiments to run, each with the number of pairs for every case.
    experiments: dict[str, int]
    authors_data: str | None = None

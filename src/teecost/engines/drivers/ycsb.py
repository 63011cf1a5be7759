"""What YCSB needs of each engine's load generator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from teecost.engines.base import Client, State
from teecost.experiments.sample import Case

# Each operation's share of a workload, in percent.
MIXES = {"A": {"read": 50, "update": 50}, "C": {"read": 100}}


@dataclass(frozen=True)
class Operation:
    count: int
    # The mean, in milliseconds.
    latency: float


@dataclass(frozen=True)
class Outcome:
    """Of the counted part of a run."""

    seconds: float
    per_second: float
    # By the names in MIXES. One that never succeeded is absent.
    operations: dict[str, Operation]
    errors: int
    # None where the load generator does not tell.
    retries: int | None


class Driver(ABC):
    """A case has `workload`, `records`, `clients`, `seconds`, and `warm_up` in operations."""

    # What the load generator needs on a host beside the engine, as `Engine.needs`.
    needs: tuple[str, ...] = ()

    @abstractmethod
    def state(self, case: Case) -> State: ...

    @abstractmethod
    def settings(self, case: Case) -> dict[str, str]:
        """The server's."""

    @abstractmethod
    def script(self, client: Client, case: Case) -> str:
        """Warms up in silence, then runs the load generator under `load_generator.watched`."""

    def tools(self, client: Client) -> dict[str, str]:
        """Versions and hashes of what it uses beyond the engine's own programs."""
        return {}

    @abstractmethod
    def read(self, stdout: str) -> Outcome:
        """Raises `BadRun` unless the output is complete."""

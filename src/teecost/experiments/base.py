"""What an experiment has to supply."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from teecost.config.model import Scale
from teecost.hosts.job import SERVER, Job
from teecost.hosts.site import Site
from teecost.study import Study

# One point of an experiment's grid. Each key becomes a column of the tidy table.
Case = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    """One quantity that a run measured."""

    metric: str
    unit: str
    # The iterations inside the run. They are not independent, so their median counts as one value.
    values: list[float]
    # Tells the samples of one run apart, such as by query. Each key becomes a column.
    labels: dict[str, Any] = field(default_factory=dict)


class Experiment(ABC):
    name: str
    # Raise this when the same case comes to measure something else, so that it is measured again.
    revision = 1

    @abstractmethod
    def cases(self, scale: Scale) -> list[Case]: ...

    @abstractmethod
    def rough_seconds(self, case: Case) -> float:
        """A guess at one run's length. It seeds the time remaining and sets the time limit."""

    def time_limit(self, case: Case) -> int:
        """Far beyond any working run, even on an emulated or swapping host."""
        return round(120 + 50 * self.rough_seconds(case))

    def prepare(self, site: Site, case: Case) -> Job:
        """Does all that is not measured. Raises `Unavailable` if the host lacks a part."""
        raise NotImplementedError(f"{self.name} needs `prepare` or `prepare_roles`")

    def prepare_roles(self, site: Callable[[str], Site], case: Case) -> Job:
        """In place of `prepare`, for an experiment on several hosts. `site` gives each role's."""
        return self.prepare(site(SERVER), case)

    @abstractmethod
    def parse(self, stdout: str) -> list[Sample]:
        """Raises `BadRun` unless the output is complete."""

    @abstractmethod
    def check(self, study: Study, case: Case, stdout: str) -> None:
        """Raises `BadRun` unless the answer is right."""

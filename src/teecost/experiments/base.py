"""The contract of an experiment: a workload, its grid of cases, and how to read its output.

A new experiment needs a `name` and five methods: `cases`, `rough_seconds`, `prepare`, `parse` and
`check`. All others have defaults. A case is a dictionary of parameters.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from teecost.config.model import Comparison, Scale, TargetSpec
from teecost.experiments.sample import Case, Sample, is_rate
from teecost.hosts.job import SERVER, Footprint, Job
from teecost.hosts.setup import Setup
from teecost.hosts.site import Site
from teecost.study import Study
from teecost.targets.base import Target
from teecost.targets.proxied import PROXIED

__all__ = ["ENCLAVES", "LIBRARY_OS", "Case", "Demands", "Experiment", "Find", "Hosts", "Sample"]

# A function that finds the file or folder that a path in the config means, or raises `ConfigError`.
Find = Callable[[str], Path]
# These kinds of target start a program through Gramine.
LIBRARY_OS = ("sgx", "gramine")
# These run one program, and have none of the host's disks and tools.
ENCLAVES = (*LIBRARY_OS, "nitro")
LEFT_OUT = "(left out)"


@dataclass(frozen=True)
class Hosts:
    """The hosts of one side of a comparison. `hosts(SERVER)` gives the one that has that role."""

    site_of: Callable[[str], Site]
    # How this side launches a program, and its entry in the config.
    target: Target
    spec: TargetSpec

    def __call__(self, role: str) -> Site:
        return self.site_of(role)


@dataclass(frozen=True)
class Demands:
    """What a case takes of a host, roughly. `teecost status` and `doctor` plan with this."""

    # The memory and threads of its program; for Nitro also its enclaves and the CPUs of each.
    footprint: Footprint | None = None
    instances: int = 1
    vcpus: int | None = None
    # The name of the data set that it reads. Cases that give the same name share one.
    dataset: str = ""
    loading_seconds: float = 0
    # The size of that data set, or else of the files that one run writes.
    disk_bytes: float = 0

    def as_job(self) -> Job:
        """Give a job of this size without a command, to ask a target whether it would fit."""
        return Job([], footprint=self.footprint, instances=self.instances, vcpus=self.vcpus)


def default_time_limit(rough_seconds: float) -> int:
    """Give the seconds after which a run is ended. Even an emulated host finishes sooner."""
    return round(120 + 50 * rough_seconds)


class Experiment(ABC):
    name: str
    # Raise this when the same case comes to measure something else, so that it is measured again.
    revision = 1
    # Whether it runs teecost-kernel. If no experiment of a campaign does, that is not compiled.
    needs_kernels = True
    # The tools that it can run without. Each maps to what its results then lack.
    optional: Mapping[str, str] = {}
    # The kinds of target on which it has no case.
    not_on: tuple[str, ...] = ()
    # Its own keys under `experiments: {NAME: ...}`, each with a schema as in config.schema.yaml,
    # and what the config gives for them. Numbers arrive as text. What changes the thing measured
    # has to go into the case, since `parse` and `check` see no settings.
    setting_schemas: Mapping[str, Any] = {}
    settings: Mapping[str, Any] = {}
    # The settings that the config has to give.
    required_settings: tuple[str, ...] = ()
    # The numeric parameters for which a config's `grid` may only choose among the existing values.
    choices: tuple[str, ...] = ()
    # Whether it runs the user's own text, which `export` leaves out. That holds for every plugin.
    is_own = False

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        """Turn the values that have passed the schemas into `settings`, or raise `ConfigError`."""
        return dict(given)

    def configured(self, settings: Mapping[str, Any]) -> Self:
        """Return a copy of the experiment with these settings from the config."""
        if not settings:
            return self
        own = copy.copy(self)
        own.settings = settings
        return own

    @abstractmethod
    def cases(self, scale: Scale) -> list[Case]:
        """List the cases at one scale. Each of their keys becomes a column of the tidy table."""

    def adjusted(self, case: Case, given: Collection[str]) -> Case:
        """Update a case after the config has changed its parameters `given`.

        Raise `ConfigError` if the case cannot run with them.
        """
        return case

    def count_work(self, case: Case, stdout: str) -> float:
        """Give how much work a run did, in any unit, so that its counters can be compared.

        In a run that lasts a set time, a slower target does less.
        """
        if case.keys().isdisjoint({"seconds", "milliseconds", "runtime_ms"}):
            return 1
        rates = (one for one in self.parse(stdout) if is_rate(one.unit) and not one.fact)
        return next((one.values[0] for one in rates), 1)

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """List the cases of one comparison. Override this if they depend on its hosts."""
        return [] if comparison.target.kind in (*self.not_on, PROXIED) else self.cases(scale)

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Give the cases of the scale `night`, from those that `grid` gives for `paper`.

        They keep the data sizes, and are fewer or shorter. What the config sets stays as it is.
        """
        return cases

    def needs(self, case: Case) -> dict[str, set[str]]:
        """List the tools that each role's host needs, as keys of `needs` in envs/packages.yaml."""
        return {}

    @abstractmethod
    def rough_seconds(self, case: Case) -> float:
        """Estimate the seconds of one run, for the time remaining and for the time limit."""

    def refusal(self, case: Case, kind: str) -> str | None:
        """Say why a case that the config asks for cannot run on this kind, and what does run.

        Unlike a case that `suits` leaves out, a refused one is reported.
        """
        return None

    def demands(self, case: Case) -> Demands:
        """Estimate what the case takes of a host, without asking one."""
        return Demands()

    def rehearse(self, site: Site, case: Case) -> None:  # noqa: B027
        """Raise `Unavailable` if the host has too few CPUs or too little memory. Load nothing."""

    def prepare(self, site: Site, case: Case) -> Job:
        """Do all the work that is not measured, and return the job that each run executes.

        Raise `Unavailable` if the host lacks something.
        """
        raise NotImplementedError(f"{self.name} needs `prepare` or `prepare_roles`")

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        """Override this in place of `prepare` to use several hosts. `site` finds a role's."""
        return self.prepare(hosts(SERVER), case)

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        """Give what the sides need to have in common, besides their hosts and `Job.tools`.

        `teecost doctor` calls this too, so it loads no data.
        """
        return {}

    def host_facts(self, stdout: str) -> dict[str, str]:
        """Return the facts of the host that differ for this run, such as its disk's interface."""
        return {}

    def has_plans(self, stdout: str) -> bool:
        """Say whether each sample has a query plan as its note `plan`, which the sides compare."""
        return False

    def omission(self, stdout: str) -> str:
        """Say what a successful run could not measure and why. Return "" if it lacks nothing."""
        return ""

    @abstractmethod
    def parse(self, stdout: str) -> list[Sample]:
        """Turn a run's output into samples. Raise `BadRun` if the output is incomplete.

        This also reads all stored runs, so it has to keep accepting their output.
        """

    @abstractmethod
    def check(self, study: Study, case: Case, stdout: str) -> None:
        """Raise `BadRun` if the run computed a wrong answer."""

    def compare(self, case: Case, stdout: str, twin: str) -> None:  # noqa: B027
        """Raise `BadRun` if the answer differs from that of the pair's other run."""

    def redact(self, stdout: str) -> str:
        """Give a good run's output without the user's own text.

        `export` takes it in place of the output, so `parse` has to give the same samples.
        """
        return stdout

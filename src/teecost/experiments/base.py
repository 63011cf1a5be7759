"""The contract of an experiment: a workload, its grid of cases, and how to read its output.

A new experiment needs a `name` and five methods: `cases`, `rough_seconds`, `prepare`, `parse` and
`check`. All others have defaults. A case is a dictionary of parameters.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    # ---- What every experiment has

    name: str

    @abstractmethod
    def cases(self, scale: Scale) -> list[Case]:
        """List the cases at one scale. Each of their keys becomes a column of the tidy table."""

    @abstractmethod
    def rough_seconds(self, case: Case) -> float:
        """Estimate the seconds of one run, for the time remaining and for the time limit."""

    def prepare(self, site: Site, case: Case) -> Job:
        """Do all the work that is not measured, and return the job that each run executes.

        Raise `Unavailable` if the host lacks something.
        """
        raise NotImplementedError(f"{self.name} needs `prepare` or `prepare_roles`")

    @abstractmethod
    def parse(self, stdout: str) -> list[Sample]:
        """Turn a run's output into samples. Raise `BadRun` if the output is incomplete.

        This also reads all stored runs, so it has to keep accepting their output.
        """

    @abstractmethod
    def check(self, study: Study, case: Case, stdout: str) -> None:
        """Raise `BadRun` if the run computed a wrong answer."""

    # ---- Which cases are measured

    # The kinds of target on which it has no case.
    not_on: tuple[str, ...] = ()
    # What to tell a user whose config gives it no case, if another kind of target would not help.
    how_to_get_cases = ""
    # Raise this when the same case comes to measure something else, so that it is measured again.
    revision = 1

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """List the cases of one comparison. Override this if they depend on its target or hosts.

        By default there are none behind proxies, since those need a server from `Target.serve`.
        """
        return [] if comparison.target.kind in (*self.not_on, PROXIED) else self.cases(scale)

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Give the cases of the scale `night`, from those that `grid` gives for `paper`.

        They keep the data sizes, and are fewer or shorter. What the config sets stays as it is.
        """
        return cases

    def is_rising(self, case: Case) -> bool:
        """Whether the case is a step of `clients: auto`, which is measured only if called for."""
        return False

    def refusal(self, case: Case, kind: str) -> str | None:
        """Say why a case that the config asks for cannot run on this kind of target, and the fix.

        The user is told of a refused case, and not of one that `grid` leaves out.
        """
        return None

    # ---- What a config can change

    # The keys that it takes under `experiments: {NAME: ...}`, each with its JSON schema.
    setting_schemas: Mapping[str, Any] = {}
    # The config's values for those keys. Numbers arrive as text. A setting that changes what is
    # measured has to go into the case, since `parse` and `check` see no settings.
    settings: Mapping[str, Any] = {}
    # The numeric parameters for which a config's `grid` may only choose among the existing values.
    choices: tuple[str, ...] = ()

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        """Turn the values that have passed the schemas into `settings`, or raise `ConfigError`."""
        return dict(given)

    def adjusted(self, case: Case, given: Collection[str]) -> Case:
        """Update a case after the config's `grid` has changed its parameters `given`.

        Raise `ConfigError` if the case cannot run with them.
        """
        return case

    # ---- What it asks of hosts. Of these, only `prepare_roles` may load data.

    # The tools in `needs` that it can run without, each with what its results then lack. If a run
    # lacks "miss rates", say, the note `no_miss_rates` of its first sample tells the user why.
    optional: Mapping[str, str] = {}

    def needs(self, case: Case) -> dict[str, set[str]]:
        """List the tools that each role's host needs, as keys of `needs` in envs/packages.yaml."""
        return {}

    def demands(self, case: Case) -> Demands:
        """Estimate the memory and the disk that the case takes."""
        return Demands()

    def rehearse(self, site: Site, case: Case) -> None:  # noqa: B027
        """Raise `Unavailable` if the host is too small for the case. `teecost doctor` asks this."""

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        """Look at one side before either is prepared, and in `teecost doctor`.

        Raise `TeecostError` if something is missing or wrong. Return what the two sides need to
        have in common, besides their hosts and `Job.tools`.
        """
        return {}

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        """Override this in place of `prepare` if the job needs several hosts, or the target."""
        return self.prepare(hosts(SERVER), case)

    # ---- What else is read from a run's output

    def explain(self, case: Case, reason: str) -> str:
        """Add to the reason of a failure what the user needs to mend it."""
        return reason

    def split(self, stdout: str) -> list[str]:
        """Give each case's part of the output of jobs that are `shared`, as far as they got."""
        raise NotImplementedError(f"{self.name} shares a run, and needs `split`")

    def compare(self, case: Case, stdout: str, twin: str) -> None:  # noqa: B027
        """Raise `BadRun` if the answer differs from that in `twin`, the pair's other output."""

    def count_work(self, case: Case, stdout: str) -> float:
        """Give how much work a run did, in any unit, so that its counters can be compared.

        In a run that lasts a set time, a slower target does less.
        """
        if case.keys().isdisjoint({"seconds", "milliseconds", "runtime_ms"}):
            return 1
        measured = (sample for sample in self.parse(stdout) if not sample.fact)
        return next((sample.values[0] for sample in measured if is_rate(sample.unit)), 1)

    def redact(self, stdout: str) -> str:
        """Give a good run's output without the user's own text.

        `export` takes it in place of the output, so `parse` has to give the same samples.
        """
        return stdout


def with_settings(experiment: Experiment, settings: Mapping[str, Any]) -> Experiment:
    """Give a copy of the experiment that has these settings from the config."""
    if not settings:
        return experiment
    configured = copy.copy(experiment)
    configured.settings = settings
    return configured

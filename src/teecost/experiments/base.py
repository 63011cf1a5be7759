"""What an experiment has to supply."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self

from teecost.config.model import Comparison, Scale, TargetSpec
from teecost.hosts.job import SERVER, Footprint, Job
from teecost.hosts.site import Site
from teecost.sample import Case, Sample, is_rate
from teecost.study import Study
from teecost.targets.base import Target
from teecost.targets.proxied import PROXIED

__all__ = ["ENCLAVES", "LIBRARY_OS", "Case", "Experiment", "Find", "Sample"]

# Gives the file or folder that a path in the config means, or raises `ConfigError`.
Find = Callable[[str], Path]
# The kinds of target that start a program through Gramine; and all those that are no whole machine
# with its disks and programs.
LIBRARY_OS = ("sgx", "gramine")
ENCLAVES = (*LIBRARY_OS, "nitro")
LEFT_OUT = "(left out)"


class Experiment(ABC):
    name: str
    # Raise this when the same case comes to measure something else, so that it is measured again.
    revision = 1
    # What it needs on a host, as keys of `needs` in envs/packages.yaml.
    needs: tuple[str, ...] = ()
    # Whether it runs teecost-kernel. If no experiment of a campaign does, that is not compiled.
    needs_kernels = True
    # Those of `needs` that it can run without, each with what its results then lack.
    optional: Mapping[str, str] = {}
    # The kinds of target on which it has no case.
    not_on: tuple[str, ...] = ()
    # Its own keys under `experiments: {NAME: ...}`, each with a schema as in config.schema.yaml,
    # and what the config gives for them. Numbers arrive as text. What changes the thing measured
    # has to go into the case, since `parse` and `check` see no settings.
    setting_schemas: Mapping[str, Any] = {}
    settings: Mapping[str, Any] = {}
    # Those of its keys without which it cannot run.
    required_settings: tuple[str, ...] = ()
    # Parameters that are numbers, and still take no other values than those in its own cases.
    choices: tuple[str, ...] = ()
    # Whether it runs the user's own text, which `export` leaves out. A plugin's always counts so.
    is_own = False
    # The kinds of target that `comparisons: auto` pairs it with, where "plain" is the control; and
    # those that it adds if the user asks for this experiment.
    mechanisms: tuple[str, ...] = ()
    further_mechanisms: tuple[str, ...] = ()
    # Whether it gets its server from `Target.serve`, so that proxies can stand before that.
    has_server = False

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        """Makes `settings` of what has passed the schemas. It may raise `ConfigError`."""
        return dict(given)

    def configured(self, settings: Mapping[str, Any]) -> Self:
        if not settings:
            return self
        own = copy.copy(self)
        own.settings = settings
        return own

    def on_target(self, target: TargetSpec) -> Self:
        """Give what prepares this target's job. It is a copy if the settings differ by target."""
        return self

    @abstractmethod
    def cases(self, scale: Scale) -> list[Case]: ...

    def adjusted(self, case: Case, given: Collection[str]) -> Case:
        """Give a case whose parameters `given` the config has changed, with what follows from that.

        Raises `ConfigError` if it cannot run with them.
        """
        return case

    def suits(self, case: Case, kind: str) -> bool:
        """Whether a comparison whose target is of this kind has the case, on both its sides."""
        return kind not in self.not_on and (self.has_server or kind != PROXIED)

    def count_work(self, case: Case, stdout: str) -> float:
        """Give how much work a run did, in any unit, so that its counters can be compared.

        In a run that lasts a set time, a slower target does less.
        """
        if case.keys().isdisjoint({"seconds", "milliseconds", "runtime_ms"}):
            return 1
        rates = (one for one in self.parse(stdout) if is_rate(one.unit) and not one.fact)
        return next((one.values[0] for one in rates), 1)

    def is_typical(self, case: Case, kind: str) -> bool:
        """Whether `comparisons: auto` measures the case on this kind without being asked."""
        return True

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """The cases of one comparison. Override it if they depend on the hosts that it has."""
        return [case for case in self.cases(scale) if self.suits(case, comparison.target.kind)]

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Give the cases of the scale `night`, from those that `grid` gives for `paper`.

        They keep the data sizes, and are fewer or shorter. What the config sets stays as it is.
        """
        return cases

    def needs_by_role(self, scale: Scale, comparison: Comparison) -> dict[str, set[str]]:
        """What `teecost doctor` and `provision` look for on the host of each role."""
        return {SERVER: set(self.needs)}

    def require_here(self, study: Study, architectures: set[str]) -> None:  # noqa: B027
        """For `teecost doctor`: raises what preparing would, for a part that this machine lacks.

        `architectures` are those of the hosts.
        """

    @abstractmethod
    def rough_seconds(self, case: Case) -> float:
        """A guess at one run's length. It seeds the time remaining and sets the time limit."""

    def rough_loading(self, case: Case) -> dict[str, float]:
        """For `teecost status`: by name, the seconds to make each data set that a host keeps."""
        return {}

    def rough_disk_bytes(self, case: Case) -> float:
        """A guess at the data that a case keeps on a host, for the artifact appendix."""
        return 0

    def time_limit(self, case: Case) -> int:
        """Far beyond any working run, even on an emulated or swapping host."""
        return round(120 + 50 * self.rough_seconds(case))

    def refusal(self, case: Case, kind: str) -> str | None:
        """Say why a case that the config asks for cannot run on this kind, and what does run.

        Unlike a case that `suits` leaves out, a refused one is reported.
        """
        return None

    def rough_footprint(self, case: Case) -> Footprint | None:
        """Estimate what the case takes, so that one too large is refused before data is loaded."""
        return None

    def rough_job(self, case: Case) -> Job:
        """Give a job without a command that takes as much of a target as the case will."""
        return Job([], footprint=self.rough_footprint(case))

    def rehearse(self, site: Site, case: Case) -> None:  # noqa: B027
        """Raise `Unavailable` if the host has too few CPUs or too little memory. Load nothing."""

    def substitute(self, case: Case, scale: Scale) -> Case | None:
        """Give the case to measure instead if preparing this one raises `NotInstalled`."""
        return None

    def prepare(self, site: Site, case: Case) -> Job:
        """Does all that is not measured. Raises `Unavailable` if the host lacks a part."""
        raise NotImplementedError(f"{self.name} needs `prepare` or `prepare_roles`")

    def prepare_roles(self, site: Callable[[str], Site], case: Case) -> Job:
        """In place of `prepare`, for an experiment on several hosts. `site` gives each role's."""
        return self.prepare(site(SERVER), case)

    def prepare_for(self, target: Target, site: Callable[[str], Site], case: Case) -> Job:
        """In place of `prepare_roles`, if the job depends on the target, as a server's does."""
        return self.prepare_roles(site, case)

    def host_facts(self, stdout: str) -> dict[str, str]:
        """Facts of the host's record that differ for this run, such as its disk's interface."""
        return {}

    def has_plans(self, stdout: str) -> bool:
        """Whether each sample has the note `plan`, in which twins should agree."""
        return False

    def omission(self, stdout: str) -> str:
        """What a good run lacks and why, for the summary. Usually nothing."""
        return ""

    @abstractmethod
    def parse(self, stdout: str) -> list[Sample]:
        """Raises `BadRun` unless the output is complete."""

    @abstractmethod
    def check(self, study: Study, case: Case, stdout: str) -> None:
        """Raises `BadRun` unless the answer is right."""

    def compare(self, case: Case, stdout: str, twin: str) -> None:  # noqa: B027
        """Raises `BadRun` unless the answer is that of the pair's other run."""

    def redact(self, stdout: str) -> str:
        """Give a good run's output without the user's own text.

        `export` takes it in place of the output, so `parse` has to give the same samples.
        """
        return stdout

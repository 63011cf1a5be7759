"""The plan: a series for each case of each experiment in each comparison of a config."""

import math
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from teecost.config import automatic
from teecost.config.model import (
    CampaignScale,
    Comparison,
    Config,
    GuestSpec,
    Precision,
    TargetSpec,
    sizes_of,
)
from teecost.experiments import grid
from teecost.experiments.base import Case, Experiment, with_settings
from teecost.experiments.databases.database import DatabaseExperiment
from teecost.experiments.registry import EXPERIMENTS, runs_kernels
from teecost.files import digest

NO_MECHANISM = "only the baseline is measured, because no mechanism here affects it."
# The settings of rented machines whose change means that they have to be measured again.
OF_A_RENTAL = ("cloud", "location", "type", "disk_gib")


def _guest(guest: GuestSpec) -> dict[str, Any]:
    """Give the settings of a guest whose change means that it has to be measured again."""
    always = ("size", "vcpus", "memory", "image", "emulated")
    if_set = ("kernel", "initrd", "append", "firmware", "firmware_variables", "qemu", "cpu")
    return {
        "host": guest.metal.name,
        **{key: getattr(guest, key) for key in always},
        **{key: value for key in if_set if (value := getattr(guest, key))},
        **({} if guest.huge_pages else {"huge_pages": False}),
    }


def identity(target: TargetSpec) -> dict[str, Any]:
    host = target.host
    always = {"name": target.name, "kind": target.kind, "host": host.name, "ssh": host.ssh}
    # Only where they are set, so that stored campaigns keep their keys.
    roles = {role: [on.name, on.ssh, on.address] for role, on in target.roles}
    more = {
        "roles": roles,
        "address": host.address if roles else None,
        "overridden": bool(target.override),
        "guest": host.guest and _guest(host.guest),
        "enclave": target.enclave and {k: v for k, v in asdict(target.enclave).items() if v},
        "replicate": target.replicate,
        "rented": host.rented and {key: getattr(host.rented, key) for key in OF_A_RENTAL},
    }
    return always | {key: value for key, value in more.items() if value}


@dataclass(frozen=True)
class Series:
    """The pairs of one case of one experiment in one comparison."""

    campaign: str
    scale: CampaignScale
    experiment: Experiment
    case: Case
    comparison: Comparison
    pairs: int
    # Why the baseline is measured without its target, if it is.
    alone: str | None = None
    precision: Precision | None = None
    # The parameters of the config's grid, if this case is none of the experiment's own.
    regridded: tuple[str, ...] = ()
    # With `clients: auto`, the p99 in ms beyond which the load rises no further.
    latency_limit: float = math.inf

    @property
    def sides(self) -> dict[str, TargetSpec]:
        sides = {"baseline": self.comparison.baseline, "target": self.comparison.target}
        return {"baseline": sides["baseline"]} if self.alone else sides

    @property
    def baseline_alone(self) -> "Series":
        """The same series without its target, whose key finds the runs of the baseline alone."""
        return replace(self, alone="?")

    @property
    def substitute(self) -> "Series | None":
        """What is measured instead on a host that lacks the case's engine."""
        if not isinstance(self.experiment, DatabaseExperiment):
            return None
        case = self.experiment.substitute(self.case, sizes_of(self.scale))
        return replace(self, case=case) if case else None

    @property
    def fallbacks(self) -> list["Series"]:
        """The series that may be measured in its place, if it cannot run as planned."""
        other = self.substitute
        return [self.baseline_alone, *([other, other.baseline_alone] if other else [])]

    @property
    def refusal(self) -> str | None:
        return self.experiment.refusal(self.case, self.comparison.target.kind)

    @cached_property
    def key(self) -> str:
        """Names what is measured. Stored campaigns resume by it, so it must never change."""
        experiment = [self.experiment.name, self.experiment.revision, self.scale, self.case]
        sides = {side: identity(target) for side, target in self.sides.items()}
        return digest([self.campaign, *experiment, self.comparison.name, sides])[:12]


def plan(config: Config) -> list[Series]:
    planned = []
    for name, pairs in config.experiments.items():
        experiment = with_settings(EXPERIMENTS[name], config.settings.get(name, {}))
        given, precision = config.grids.get(name, {}), config.precision.get(name)
        for comparison in config.comparisons_of(name):
            usual = experiment.grid(sizes_of(config.scale), comparison)
            usual = experiment.shorten(usual) if config.scale == "night" else usual
            cases = grid.changed(experiment, usual, given) if given else usual
            if comparison.control:
                cases = sorted(cases, key=experiment.rough_seconds)[len(cases) // 2 :][:1]
            elif config.pairings is not None and name not in config.asked:
                cases = automatic.usual_cases(name, comparison, cases)
            for case in cases:
                series = Series(config.campaign, config.scale, experiment, case, comparison, pairs)
                if comparison.is_alone:  # it gives no ratio, so half of the runs are enough
                    series = replace(series, alone=NO_MECHANISM, pairs=(pairs + 1) // 2)
                regridded = tuple(given) if given and case not in usual else ()
                series = replace(series, latency_limit=config.latency_limit)
                planned.append(replace(series, precision=precision, regridded=regridded))
    return planned


def needs_kernels(config: Config) -> bool:
    return any(runs_kernels(EXPERIMENTS[name]) for name in config.experiments)


def host_groups(config: Config) -> dict[str, list[Comparison]]:
    """Group the comparisons that share a machine. Each group is named after one of its hosts."""

    def machines(group: list[Comparison]) -> set[str | None]:
        return {host.ssh for comparison in group for host in comparison.hosts}

    groups: list[list[Comparison]] = []
    for comparison in config.comparisons:
        joined = [group for group in groups if machines(group) & machines([comparison])]
        groups = [group for group in groups if group not in joined]
        groups.append([*(member for group in joined for member in group), comparison])
    return {
        min(host.name for comparison in group for host in comparison.hosts): group
        for group in groups
    }

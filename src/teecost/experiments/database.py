"""What the experiments on database engines share: the keys `engines` and `clusters`."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from teecost.config.model import Comparison, Scale
from teecost.engines import ENGINES
from teecost.engines.base import DISTRIBUTED, LAYOUTS, LOCAL, NODE_ROLES
from teecost.errors import BadRun
from teecost.experiments.base import Case, Experiment
from teecost.hosts.job import CLIENT, SERVER

# Beyond this share of failed transactions, a rate is not that of the workload.
MOST_ERRORS = 0.05


def require_few_errors(errors: float, done: float) -> None:
    if errors > MOST_ERRORS * (errors + done):
        raise BadRun(f"{errors:,.0f} of {errors + done:,.0f} transactions failed")


def nodes_on_a_host(case: Case) -> int:
    return 1 + len(NODE_ROLES) if case["cluster"] == LOCAL else 1


def _some_of(names: list[str]) -> dict[str, Any]:
    return {
        "description": f"a list without repeats, such as `[{', '.join(names)}]`",
        "type": "array",
        "minItems": 1,
        "uniqueItems": True,
        "items": {"enum": names},
    }


class DatabaseExperiment(Experiment):
    """Each workload on each engine. A case begins with `engine`."""

    setting_schemas: Mapping[str, Any] = {"engines": _some_of(list(ENGINES))}
    # What its driver for an engine needs beside that engine, as `needs` has it.
    driver_needs: Mapping[str, tuple[str, ...]] = {}

    @property
    def engines(self) -> list[str]:
        return list(self.settings.get("engines", ["postgres"]))

    @abstractmethod
    def workloads(self, scale: Scale) -> list[Case]:
        """The experiment's own part of each case."""

    def cases(self, scale: Scale) -> list[Case]:
        return [{"engine": name} | one for name in self.engines for one in self.workloads(scale)]

    def needs_by_role(self, scale: Scale, comparison: Comparison) -> dict[str, set[str]]:
        found: dict[str, set[str]] = defaultdict(set)
        for case in self.grid(scale, comparison):
            engine, layout = ENGINES[case["engine"]], case.get("cluster")
            # The server's host runs the driver too, to load the data.
            for role in (SERVER, CLIENT) if layout else (SERVER,):
                found[role] |= {*self.needs, *self.driver_needs.get(engine.name, ())}
                found[role] |= {engine.name, *engine.needs}
            for role in NODE_ROLES if layout == DISTRIBUTED else ():
                found[role] |= {engine.name, *engine.needs}
        return found


class ClusterExperiment(DatabaseExperiment):
    """And in each layout. A case begins with `engine` and `cluster`."""

    setting_schemas: Mapping[str, Any] = {
        **DatabaseExperiment.setting_schemas,
        "clusters": _some_of(list(LAYOUTS)),
    }

    def default_clusters(self, scale: Scale) -> tuple[str, ...]:
        return LAYOUTS

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"engine": name, "cluster": layout} | one
            for name in self.engines
            for layout in self.settings.get("clusters", self.default_clusters(scale))
            for one in self.workloads(scale)
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """Where the config asks for what the hosts cannot give, preparing it says so."""
        sides = (comparison.target, comparison.baseline)
        spread = all(role in side.hosts for side in sides for role in NODE_ROLES)
        return [
            case
            for case in super().grid(scale, comparison)
            if case["cluster"] != DISTRIBUTED or spread or "clusters" in self.settings
        ]

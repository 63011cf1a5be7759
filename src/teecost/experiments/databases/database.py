"""What the experiments on database engines share: the keys `engines` and `clusters`."""

from collections.abc import Collection, Mapping
from typing import Any

from teecost.config.model import Comparison, Scale
from teecost.engines import DEFAULT, ENGINES
from teecost.engines.base import DISTRIBUTED, LAYOUTS, LOCAL, NODE_ROLES, SINGLE
from teecost.engines.engine import Engine
from teecost.engines.storage import Venue
from teecost.errors import BadRun, ConfigError
from teecost.experiments.base import ENCLAVES, Case, Experiment, Find
from teecost.experiments.schemas import list_of
from teecost.hosts.job import CLIENT, SERVER
from teecost.targets import TARGETS
from teecost.targets.base import Target
from teecost.targets.proxied import PROXIED

# Beyond this share of failed transactions, a rate is not that of the workload.
MOST_ERRORS = 0.05
TCP = "tcp"


def require_few_errors(errors: float, done: float) -> None:
    if errors > MOST_ERRORS * (errors + done):
        raise BadRun(f"{errors:,.0f} of {errors + done:,.0f} transactions failed")


def nodes_on_a_host(case: Case) -> int:
    return 1 + len(NODE_ROLES) if case["cluster"] == LOCAL else 1


def venue_of(target: Target, case: Case) -> Venue:
    return Venue(target, case.get("storage", ""), case.get("connection") == TCP)


class DatabaseExperiment(Experiment):
    """Each workload on each engine.

    A case begins with `engine`. In a comparison with an enclave it ends with `storage`, which
    says where the enclave has the database's files. In one with proxies, a workload that would
    use a socket file ends with `connection`, since both sides then take TCP.
    """

    setting_schemas: Mapping[str, Any] = {
        "engines": list_of({"enum": list(ENGINES)}, ", ".join(ENGINES))
    }
    # Whether its client is beside the server, and so needs no network.
    private = True
    # The names of the engines that have a driver for this experiment.
    drivers: Collection[str] = ENGINES

    def driver_needs(self, engine: Engine) -> tuple[str, ...]:
        """Give what that driver needs on a host beside the engine, as `needs` has it."""
        return ()

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        """Give the experiment's own part of each case."""
        return [{}]

    def able(self, kind: str = "plain") -> list[str]:
        """Give the engines that run this experiment on a kind of target."""
        return [name for name in self.drivers if kind not in ENGINES[name].not_on]

    @property
    def named(self) -> list[str]:
        """The engines that the config asks for, if it asks for any."""
        return list(self.settings.get("engines", ()))

    def engines(self, kind: str = "plain") -> list[Engine]:
        return [ENGINES[name] for name in self.named or self.able(kind)[:1] or [DEFAULT]]

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        for name in (name for name in given.get("engines", ()) if name not in self.able()):
            raise ConfigError(
                f"{self.name} does not run on {name}. Give it `engines` among "
                f"{', '.join(self.able())}."
            )
        return dict(given)

    def cases_of(self, engine: Engine, scale: Scale, kind: str = "plain") -> list[Case]:
        return [{"engine": engine.name} | workload for workload in self.workloads(engine, scale)]

    def cases(self, scale: Scale) -> list[Case]:
        return [case for engine in self.engines() for case in self.cases_of(engine, scale)]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        kind = comparison.target.kind
        storage = TARGETS[kind].configured(comparison.target).storage
        shared = {"storage": storage} if storage else {}
        shared |= {"connection": TCP} if kind == PROXIED and self.private else {}
        return [
            case | shared
            for engine in self.engines(kind)
            for case in self.cases_of(engine, scale, kind)
        ]

    def refusal(self, case: Case, kind: str) -> str | None:
        engine = ENGINES[case["engine"]]
        if kind not in engine.not_on:
            return None
        instead = f"No engine runs {self.name} there."
        if able := self.able(kind):
            instead = f"Give {self.name} `engines: [{', '.join(able)}]`."
        return f"{engine.title} does not run on {kind}: {engine.not_on[kind]}. {instead}"

    def substitute(self, case: Case, scale: Scale) -> Case | None:
        """Give the case to measure instead on a host that lacks this one's engine, if any."""
        name = ENGINES[case["engine"]].substitute
        if self.named or name not in self.able(PROXIED if "connection" in case else "plain"):
            return None
        if not (others := self.cases_of(ENGINES[name], scale)):
            return None
        same_query = (other for other in others if other.get("query") == case.get("query"))
        kept = {key: value for key, value in case.items() if key not in ("engine", "content")}
        return next(same_query, others[0]) | kept

    def needs(self, case: Case) -> dict[str, set[str]]:
        engine = ENGINES[case["engine"]]
        on_nodes = {engine.name, *engine.needs}
        # The server's host runs the driver too, to load the data.
        driving = (SERVER,) if self.private else (SERVER, CLIENT)
        needs = {role: {*on_nodes, *self.driver_needs(engine)} for role in driving}
        if case.get("cluster") == DISTRIBUTED:
            needs |= dict.fromkeys(NODE_ROLES, on_nodes)
        return needs


def _layouts(engine: Engine, kind: str) -> tuple[str, ...]:
    return (SINGLE,) if kind in (*ENCLAVES, PROXIED) else engine.layouts


class ClusterExperiment(DatabaseExperiment):
    """Each workload on each engine in each layout. A case begins with `engine` and `cluster`."""

    setting_schemas: Mapping[str, Any] = {
        **DatabaseExperiment.setting_schemas,
        "clusters": list_of({"enum": list(LAYOUTS)}, ", ".join(LAYOUTS)),
    }
    private = False

    def default_clusters(self, scale: Scale) -> tuple[str, ...]:
        return LAYOUTS

    def cases_of(self, engine: Engine, scale: Scale, kind: str = "plain") -> list[Case]:
        possible = _layouts(engine, kind)
        usual = [layout for layout in self.default_clusters(scale) if layout in possible]
        return [
            {"engine": engine.name, "cluster": layout} | workload
            for layout in self.settings.get("clusters", usual or possible[:1])
            for workload in self.workloads(engine, scale)
        ]

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        """Leave out a distributed cluster that has too few hosts, unless the config asks for it."""
        sides = (comparison.target, comparison.baseline)
        spread = all(role in side.hosts for side in sides for role in NODE_ROLES)
        return [
            case
            for case in super().grid(scale, comparison)
            if case["cluster"] != DISTRIBUTED or spread or "clusters" in self.settings
        ]

    def refusal(self, case: Case, kind: str) -> str | None:
        engine = ENGINES[case["engine"]]
        if reason := super().refusal(case, kind):
            return reason
        if case["cluster"] in (possible := _layouts(engine, kind)):
            return None
        return (
            f"{engine.title} has no {case['cluster']} cluster on {kind}. "
            f"Give {self.name} `clusters: [{', '.join(possible)}]`."
        )

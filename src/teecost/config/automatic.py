"""What `comparisons: auto` stands for: each mechanism with the experiments that it can affect."""

from collections.abc import Callable
from dataclasses import replace

from teecost.config.layers import Layers
from teecost.config.model import Comparison, Config, TargetSpec
from teecost.experiments.base import Case
from teecost.experiments.databases.database import DatabaseExperiment
from teecost.experiments.registry import EXPERIMENTS, is_own
from teecost.targets import TARGETS

AUTO = "auto"
# The names of two targets of kind plain.
BASELINE, CONTROL = "plain", "control"
# By kind of target, the experiments that show its effect. The kind plain is the control's.
AFFECTED = {
    "ssbd": ("histogram", "join", "patterns", "query", "random", "scan", "tpch"),
    "small-pages": ("join", "query", "random"),
    "proxied": ("redis", "service", "sql", "tpcc", "transactions", "ycsb"),
    "gramine": ("redis", "tpch"),
    "plain": ("command", "join", "query", "random", "redis", "service", "sql", "transactions"),
}
# These are added only if the user asks for the experiment.
ON_REQUEST = {"small-pages": ("histogram", "patterns", "scan"), "proxied": ("tpch",)}
# Unless the user asks for an experiment, it leaves out the cases that tell nothing new.
USUAL: dict[str, Callable[[Case], bool]] = {
    "histogram": lambda case: (
        case["unroll"] in (1, 2, 4, 9, 16) and case["bins"] not in (4, 256, 4096)
    ),
    # No mechanism bears on the task queue or the result, and one thread already tries small tables.
    "join": lambda case: (
        case.keys().isdisjoint({"queue", "result"})
        and (case["threads"] == 1 or 100 * case["build_rows"] > case["probe_rows"])
        and 8 * case["build_rows"] != case["probe_rows"]
    ),
    "random": lambda case: case["access"] != "chase",
}


def _tuned(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case["variant"] == "tuned"]


def _largest(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case["bytes"] == max(other["bytes"] for other in cases)]


# Of the usual cases, a mechanism with little effect takes only the few that would show one best.
FEW: dict[tuple[str, str], Callable[[list[Case]], list[Case]]] = {
    ("join", "small-pages"): _tuned,
    ("query", "small-pages"): _tuned,
    ("random", "ssbd"): _largest,
    ("scan", "ssbd"): _largest,
}


def _is_mechanism(kind: str) -> bool:
    return kind in TARGETS and bool(TARGETS[kind].part_of)


def comparisons(layers: Layers, targets: dict[str, TargetSpec]) -> list[Comparison]:
    """Compare each target that is a mechanism, and the control, with the target `plain`.

    The last comparison is `plain` alone, for the experiments that no mechanism here affects.
    """
    others = [target for target in targets.values() if _is_mechanism(target.kind)]
    plain = {name: target for name, target in targets.items() if target.kind == "plain"}
    if BASELINE not in plain or not others or "guests" in layers.values:
        layers.fail(
            ("targets" if "targets" in layers.values else "comparisons",),
            f"`comparisons: {AUTO}` needs a target named {BASELINE} of that kind and a mechanism "
            "such as ssbd, and takes no guests. "
            "Add `comparisons: [{target: NAME, baseline: NAME}]`.",
        )
    compared = [Comparison(target, plain[BASELINE]) for target in others]
    if CONTROL in plain:
        compared.append(Comparison(plain[CONTROL], plain[BASELINE], control=True))
    return [*compared, Comparison(plain[BASELINE], plain[BASELINE])]


def _has_engine(config: Config, name: str, kind: str) -> bool:
    """Whether a kind can run any of the engines that the config names, if it names some."""
    experiment, named = EXPERIMENTS[name], config.settings.get(name, {}).get("engines")
    if not named or not isinstance(experiment, DatabaseExperiment):
        return True
    return not set(named).isdisjoint(experiment.able(kind))


def paired(config: Config, all_asked: bool) -> Config:
    """Add the pairings. The mitigation slows any code, so it also takes whatever was asked for."""
    asked = frozenset(name for name in config.experiments if all_asked or is_own(name))
    pairings = {}
    for name in EXPERIMENTS:
        kinds = [kind for kind, names in AFFECTED.items() if name in names]
        if name in asked:
            kinds += ["ssbd", *(kind for kind, names in ON_REQUEST.items() if name in names)]
        pairings[name] = {
            kind: name in asked or (name, kind) not in FEW
            for kind in kinds
            if _has_engine(config, name, kind)
        }
    return replace(config, pairings=pairings, asked=asked)


def usual_cases(experiment: str, comparison: Comparison, cases: list[Case]) -> list[Case]:
    """Give those of the cases that are measured although the user has not asked for them."""
    cases = list(filter(USUAL.get(experiment), cases))
    return FEW.get((experiment, comparison.target.kind), list)(cases)

"""What `comparisons: auto` stands for: each mechanism with the experiments that it can affect."""

from dataclasses import replace

from teecost.config.layers import Layers
from teecost.config.model import Comparison, Config, TargetSpec
from teecost.experiments import EXPERIMENTS, is_own
from teecost.experiments.base import Case
from teecost.targets import TARGETS

AUTO = "auto"
# The names of two targets of kind plain.
BASELINE, CONTROL = "plain", "control"
# By kind of target, the experiments that show its effect. The kind plain is the control's.
AFFECTED = {
    "ssbd": ("histogram", "join", "patterns", "query", "random", "scan", "tpch"),
    "small-pages": ("join", "query", "random"),
    "proxied": ("redis", "sql", "tpcc", "transactions", "ycsb"),
    "gramine": ("redis", "tpch"),
    "plain": ("command", "join", "query", "random", "redis", "sql", "transactions"),
}
# These are added only if the user asks for the experiment.
ON_REQUEST = {"small-pages": ("histogram", "patterns", "scan"), "proxied": ("tpch",)}


def keep_named(layers: Layers) -> None:
    """Compare `ssbd` with `plain` on everything, if a file lists targets and no comparisons.

    This holds only if it has a target named `ssbd`, and no other mechanism.
    """
    targets = layers.values.get("targets", {})
    inherited = layers.source.get("targets") is not layers.source.get("comparisons")
    mechanisms = {name for name, target in targets.items() if _is_mechanism(target["kind"])}
    if (
        layers.values.get("comparisons") == AUTO
        and inherited
        and mechanisms <= {"ssbd"} <= {*targets}
    ):
        layers.values["comparisons"] = [{"target": "ssbd", "baseline": BASELINE}]


def _is_mechanism(kind: str) -> bool:
    return kind in TARGETS and bool(TARGETS[kind].part_of)


def comparisons(layers: Layers, targets: dict[str, TargetSpec]) -> list[Comparison]:
    """Compare each target that is a mechanism, and the control, with the target `plain`."""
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
    return compared


def paired(config: Config, all_asked: bool) -> Config:
    """Add the pairings. The mitigation slows any code, so it also takes whatever was asked for."""
    asked = frozenset(name for name in config.experiments if all_asked or is_own(name))
    pairings = {}
    for name in EXPERIMENTS:
        kinds = [kind for kind, names in AFFECTED.items() if name in names]
        if name in asked:
            kinds += ["ssbd", *(kind for kind, names in ON_REQUEST.items() if name in names)]
        pairings[name] = tuple(kinds)
    return replace(config, pairings=pairings, asked=asked)


def usual_cases(experiment: str, comparison: Comparison, cases: list[Case]) -> list[Case]:
    """Give those of the cases that are measured although the user has not asked for them."""
    if (experiment, comparison.target.kind) == ("join", "small-pages"):
        return [case for case in cases if case["variant"] == "tuned"]
    return cases

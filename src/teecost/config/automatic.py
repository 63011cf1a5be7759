"""What `comparisons: auto` stands for: each mechanism with the experiments that it can affect."""

from dataclasses import replace

from teecost.config import plugins
from teecost.config.layers import Layers
from teecost.config.model import Comparison, Config, TargetSpec
from teecost.experiments import EXPERIMENTS
from teecost.targets import TARGETS

AUTO = "auto"
# The names of two targets of kind plain.
BASELINE, CONTROL = "plain", "control"


def keep_named(layers: Layers) -> None:
    """A config that gives only targets, of which `ssbd` is the one to compare, has named that."""
    targets = layers.values.get("targets", {})
    inherited = layers.source.get("targets") is not layers.source.get("comparisons")
    mechanisms = {name for name, one in targets.items() if _is_mechanism(one["kind"])}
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
    others = [one for one in targets.values() if _is_mechanism(one.kind)]
    plain = {name: one for name, one in targets.items() if one.kind == "plain"}
    if BASELINE not in plain or not others or "guests" in layers.values:
        layers.fail(
            ("targets" if "targets" in layers.values else "comparisons",),
            f"`comparisons: {AUTO}` needs a target named {BASELINE} of that kind and a mechanism "
            "such as ssbd, and takes no guests. "
            "Add `comparisons: [{target: NAME, baseline: NAME}]`.",
        )
    found = [Comparison(one, plain[BASELINE]) for one in others]
    if CONTROL in plain:
        found.append(Comparison(plain[CONTROL], plain[BASELINE], control=True))
    return found


def paired(config: Config, all_asked: bool) -> Config:
    """Add the pairings. The mitigation slows any code, so it also takes whatever was asked for."""
    own = {name for name, one in EXPERIMENTS.items() if one.is_own or plugins.has_added(one)}
    asked = frozenset(name for name in config.experiments if all_asked or name in own)
    pairings = {}
    for name, experiment in EXPERIMENTS.items():
        usual = experiment.mechanisms
        pairings[name] = (
            (*usual, "ssbd", *experiment.further_mechanisms) if name in asked else usual
        )
    return replace(config, pairings=pairings, asked=asked)

"""What the config asks for and the store does not hold, and why."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from typing import Any

from teecost.config.model import ALONE, DEFAULT_PAIRS, Config, sizes_of
from teecost.errors import BadRun, Problem
from teecost.experiments.base import Experiment, with_settings
from teecost.experiments.registry import EXPERIMENTS, is_own
from teecost.measure import precision, rising
from teecost.measure.plan import Series, plan
from teecost.store.pairs import whole_pairs
from teecost.store.runs import Run
from teecost.targets import TARGETS

Pairs = list[list[Run]]


def plan_of(config: Config, name: str) -> list[Series]:
    """Give an experiment's plan, even if `only` leaves it out this time."""
    if name not in EXPERIMENTS:
        return []
    pairs = config.experiments.get(name, DEFAULT_PAIRS[config.scale])
    return plan(replace(config, experiments={name: pairs}))


def _without_cases(config: Config, name: str) -> Problem:
    experiment = with_settings(EXPERIMENTS[name], config.settings.get(name, {}))
    first, kinds = config.comparisons[0], []
    for kind in TARGETS:
        comparison = replace(first, target=replace(first.target, kind=kind))
        if experiment.grid(sizes_of(config.scale), comparison):
            kinds.append(kind)
    is_helpful = kinds and not any(compared.target.kind in kinds for compared in config.comparisons)
    fix = f"Compare a target of one of these kinds: {', '.join(kinds)}." if is_helpful else ""
    reason = "it has no case for the targets of this config."
    return Problem("no-case", reason, name, fix=fix or experiment.how_to_get_cases)


def _find_omission(experiment: Experiment, pairs: Pairs) -> Problem | None:
    """Say what the runs lack because a host had none of the experiment's `optional` tools."""
    for part, run in product(experiment.optional.values(), chain(*pairs)):
        with suppress(BadRun):  # such a run is reported as unreadable
            if reason := experiment.parse(run.stdout)[0].notes.get(f"no_{part.replace(' ', '_')}"):
                return Problem("omitted", f"only its {part} are left out: {reason}")
    return None


def _find_gap(series: Series, stored: dict[str, Pairs], notice: Problem | None) -> Problem | None:
    pairs = stored.get(series.key, [])
    if notice and notice.failed:
        return notice
    if len(pairs) >= series.pairs and precision.reached(series, pairs):
        return _find_omission(series.experiment, pairs)
    if series.refusal:
        return Problem("refused", series.refusal)
    if notice:
        return notice
    if len(pairs) >= series.pairs and series.precision:
        reason = f"not yet within ±{series.precision.percent:g} %."
        return Problem("imprecise", reason, fix="That takes more of a budget.")
    if not series.alone and (alone := stored.get(series.baseline_alone.key)):
        return Problem("unavailable", alone[-1][0].manifest["pair"]["alone"])
    reason = f"{'unfinished' if pairs else 'not measured'} at {series.scale} scale."
    return Problem("not-measured", reason, fix="The target `all` measures it.")


def find_gaps(
    config: Config, name: str, runs: list[Run], notices: dict[str, Problem]
) -> list[Problem]:
    """Find the planned cases of an experiment that lack runs, and give the reason for each."""
    planned, stored, is_listed = (
        plan_of(config, name),
        whole_pairs(runs),
        name in config.experiments,
    )
    if not planned and is_listed:
        return [_without_cases(config, name)]
    planned = rising.keep_due(planned, stored)
    cases = Counter(series.comparison.name for series in planned)
    lacking = Counter(
        replace(gap, experiment=name, comparison=series.comparison.name, series="")
        for series in planned
        if (gap := _find_gap(series, stored, notices.get(series.key)))
        and (is_listed or gap.kind not in ("not-measured", "refused"))
    )
    return [
        replace(
            gap,
            cases=f"{n} of {cases[gap.comparison]} cases" * (n < cases[gap.comparison]),
            comparison="" if gap.comparison.endswith(ALONE) else gap.comparison,
        )
        for gap, n in lacking.items()
    ]


def find_archived_gaps(name: str, runs: list[Run]) -> list[Problem]:
    """Find the gaps of a campaign from an archive. It has no plan here, so its runs decide."""
    stored = whole_pairs(runs)
    gaps = []
    for pairs in stored.values() if name in EXPERIMENTS else ():
        manifest = pairs[-1][0].manifest
        alone = not manifest["comparison"].endswith(ALONE) and manifest["pair"]["alone"]
        gaps += [alone and Problem("unavailable", alone), _find_omission(EXPERIMENTS[name], pairs)]
    return [replace(gap, experiment=name) for gap in dict.fromkeys(gaps) if gap]


def name_case(comparison: str, case: dict[str, Any]) -> str:
    return f"{comparison} {sorted(case.items())}"


def list_own_cases(config: Config) -> dict[str, list[str]]:
    """Name each case of the user's own workloads, with its comparison."""
    return {
        name: [
            name_case(series.comparison.name, series.case)
            for planned in plan_of(config, name)
            for series in (planned, *planned.fallbacks)
        ]
        for name in config.settings
        if is_own(name)
    }

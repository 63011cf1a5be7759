"""What the config asks for and the store does not hold, and why."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from textwrap import shorten

from teecost.config.model import MIN_PAIRS, Config, sizes_of
from teecost.experiments import EXPERIMENTS
from teecost.experiments.base import Experiment
from teecost.measure import choice, notices, precision
from teecost.measure.plan import plan
from teecost.store import archive, runs
from teecost.store.pairs import whole_pairs
from teecost.study import Study
from teecost.targets import TARGETS

# Of one experiment, in a figure's note.
MOST_GAPS = 3


@dataclass(frozen=True)
class Gap:
    text: str
    failed: bool

    @property
    def experiment(self) -> str:
        return re.split("[,:]", self.text)[0]


def by_cause(found: list[Gap]) -> list[Gap]:
    """Join the gaps that have one cause, so that each cause is said once."""
    places: dict[tuple[str, bool], list[str]] = {}
    for gap in found:
        place, _, cause = gap.text.partition(": ")
        places.setdefault((cause, gap.failed), []).append(place)
    joined = []
    for (cause, failed), own in places.items():
        parts = [re.sub(r" \(\d+ of \d+ cases\)$", "", one).partition(", ") for one in own]
        names = dict.fromkeys([*(one[0] for one in parts), *(one[2] for one in parts if one[2])])
        joined.append(Gap(f"{', '.join(names) if own[1:] else own[0]}: {cause}", failed))
    return joined


def refusals(study: Study, config: Config, experiments: Collection[str]) -> list[str]:
    """Why these did not run when they were last tried, such as a tool that a host lacks."""
    known = notices.read(study, config.campaign)
    wanted = {name: config.experiments.get(name, 1) for name in experiments}
    tried = plan(replace(config, experiments=wanted, pairings=None)) if known else []
    # One reason for each is enough for the foot of a figure. The report has them all.
    first = {one.experiment.name: known[one.key] for one in reversed(tried) if one.key in known}
    return [f"{name} did not run: {first[name].reason}" for name in wanted if name in first]


def shortfall(study: Study, config: Config, experiment: str) -> str:
    """Say what the campaign lacks of one experiment, and why, for the note of a figure."""
    pairs = config.experiments.get(experiment, MIN_PAIRS)
    found = gaps(study, replace(config, experiments={experiment: pairs}))
    texts = [f"Incomplete: {shorten(gap.text, 260)}" for gap in found[:MOST_GAPS]]
    if more := len(found[MOST_GAPS:]):
        texts.append(f"The report names {more} more gaps in {experiment}.")
    return " ".join(texts)


def _say_where_it_runs(config: Config, name: str) -> str:
    experiment = EXPERIMENTS[name].configured(config.settings.get(name, {}))
    cases = experiment.cases(sizes_of(config.scale))
    kinds = [kind for kind in TARGETS if any(experiment.suits(case, kind) for case in cases)]
    if not kinds or any(one.target.kind in kinds for one in config.comparisons):
        return ""
    return f" Compare a target of one of these kinds: {', '.join(kinds)}."


def unplanned(config: Config) -> list[Gap]:
    planned = {series.experiment.name for series in plan(config)}
    lead = "it has no case for the targets of this config."
    return [
        Gap(f"{name}: {lead}{_say_where_it_runs(config, name)}", False)
        for name in config.experiments
        if name not in planned and (config.pairings is None or name in config.asked)
    ]


def _unarchived(study: Study, config: Config) -> list[Gap]:
    found = []
    for name in config.experiments:
        stored = whole_pairs(runs.scan(study, config.campaign, name)[0])
        expected = config.pairings is None or name in config.asked
        reasons = (
            [] if stored or not expected else ["the imported campaign has no whole pair of it."]
        )
        for run in (run for pairs in stored.values() for run in pairs[-1]):
            reasons += [run.manifest["pair"]["alone"], EXPERIMENTS[name].omission(run.stdout)]
        found += [Gap(f"{name}: {reason}", False) for reason in dict.fromkeys(reasons) if reason]
    return found


def _find_omission(experiment: Experiment, pairs: list[list[runs.Run]]) -> str:
    # Most experiments never omit anything, and their output need not be read to learn that.
    if type(experiment).omission is Experiment.omission:
        return ""
    omitted = (experiment.omission(run.stdout) for pair in pairs for run in pair)
    return next(filter(None, omitted), "")


def gaps(study: Study, config: Config) -> list[Gap]:
    if archive.holds(study, config.campaign):
        return _unarchived(study, config)
    scans = (runs.scan(study, config.campaign, name)[0] for name in config.experiments)
    stored = whole_pairs(run for scan in scans for run in scan)
    known = notices.read(study, config.campaign)
    cases: Counter[str] = Counter()
    lacking: Counter[tuple[str, str, bool]] = Counter()
    for series in plan(choice.recall(study, config)):
        what = f"{series.experiment.name}, {series.comparison.name}"
        cases[what] += 1
        pairs = stored.get(series.key, [])
        if len(pairs) >= series.pairs and precision.reached(series, pairs):
            if reason := _find_omission(series.experiment, pairs):
                lacking[what, reason, False] += 1
            continue
        if series.refusal:
            lacking[what, series.refusal, False] += 1
        elif notice := known.get(series.key):
            lacking[what, notice.reason, notice.failed] += 1
        elif len(pairs) >= series.pairs and series.precision:
            reason = f"not yet within ±{series.precision.percent:g} %. That takes more of a budget."
            lacking[what, reason, False] += 1
        elif alone := stored.get(series.baseline_alone.key):
            lacking[what, alone[-1][0].manifest["pair"]["alone"], False] += 1
        else:
            state = "unfinished" if series.key in stored else "not measured"
            reason = f"{state} at {config.scale} scale. The target `all` measures it."
            lacking[what, reason, False] += 1
    return [
        Gap(f"{what}{f' ({n} of {cases[what]} cases)' if n < cases[what] else ''}: {why}", failed)
        for (what, why, failed), n in lacking.items()
    ]

"""An experiment's inventory: the runs that count, and what is wrong with them or the rest."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from teecost.analysis import cautions, limits, suites, usage
from teecost.config.model import CAMPAIGN_SCALES, Config
from teecost.errors import Problem
from teecost.experiments.registry import is_own
from teecost.measure import choice, gaps, notices
from teecost.measure.plan import identity
from teecost.store import archive, runs
from teecost.store.pairs import replicate_of
from teecost.store.runs import Run
from teecost.store.selection import SortedRuns, sort_runs
from teecost.study import Study

# What the pages and notebooks need of a manifest to describe one side of a comparison.
OF_A_SIDE = (
    *("experiment", "comparison", "side", "target", "host", "guest", "tee", "override", "control"),
    *("started", "tools", "data_bytes"),
)


@dataclass(frozen=True)
class Inventory:
    experiment: str
    problems: list[Problem] = field(default_factory=list)
    # The folders of the runs that results come from.
    runs: list[str] = field(default_factory=list)
    # How many run folders there were.
    stored: int = 0
    # How many good runs are half a pair, replaced, or of another scale or grid.
    unused: int = 0
    # Each failed run's `folder`, `target` and `error`.
    failed: list[dict[str, str]] = field(default_factory=list)
    # For each side of each comparison's replicates, those parts of its latest manifest.
    sides: list[dict[str, Any]] = field(default_factory=list)
    # What the servers of the user's services gave as their versions.
    versions: list[str] = field(default_factory=list)
    # What differs between the sides: the kernel's counters, and the plans of queries.
    counters: list[Any] = field(default_factory=list)
    plans: list[dict[str, str]] = field(default_factory=list)
    # The comparisons whose counters were compared.
    counted: list[str] = field(default_factory=list)
    # What limited each load on each side.
    limits: list[dict[str, Any]] = field(default_factory=list)
    # When the first and the last of `runs` began.
    period: list[str] = field(default_factory=list)
    # pyperf's checks of each timing.
    stability: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        return replace(cls(**saved), problems=[Problem(**one) for one in saved["problems"]])

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"problems": list(map(asdict, self.problems))}


def sort_stored(study: Study, config: Config, name: str) -> SortedRuns:
    """Sort an experiment's runs. Of the user's own workloads, only what the config names counts."""
    defined = {
        (comparison.name, side, comparison.target.replicate): identity(getattr(comparison, side))
        for comparison in config.comparisons
        for side in ("baseline", "target")
    }
    found, damaged = runs.scan(study, config.campaign, name)
    if (planned := (config.own_cases or gaps.list_own_cases(config)).get(name)) is None:
        return sort_runs(found, damaged, defined)
    named = set(planned)

    def is_named(run: Run) -> bool:
        return gaps.name_case(run.manifest["comparison"], run.manifest["parameters"]) in named

    return sort_runs(found, damaged, defined, is_named)


def _at_one_scale(counted: list[Run], scale: str) -> list[Run]:
    """Keep those at `scale` or, if there are none, those at the largest scale."""
    scales = {run.manifest["scale"] for run in counted}
    best = next((one for one in (scale, *reversed(CAMPAIGN_SCALES)) if one in scales), "")
    return [run for run in counted if run.manifest["scale"] == best]


def _of_one_grid(counted: list[Run], config: Config, name: str) -> list[Run]:
    """A campaign may hold several grids. Results are of the config's, or else of the usual one."""
    if not (given := config.grids.get(name)):
        return [run for run in counted if not run.manifest.get("grid")] or counted
    planned = gaps.plan_of(config, name)
    cases = {gaps.name_case("", series.case) for own in planned for series in (own, *own.fallbacks)}
    own = (run for run in counted if gaps.name_case("", run.manifest["parameters"]) in cases)
    return [replace(run, manifest=run.manifest | {"grid": list(given)}) for run in own]


def describe_runs(name: str, shown: list[Run]) -> Inventory:
    """Give the cautions and the sides of the runs that results come from."""
    latest = {
        (run.manifest["comparison"], run.manifest["side"], replicate_of(run.manifest)): run.manifest
        for run in sorted(shown, key=lambda run: run.manifest.get("started", ""))
    }
    sides = [{key: manifest.get(key) for key in OF_A_SIDE} for manifest in latest.values()]
    versions = {run.manifest.get("tools", {}).get("version") for run in shown} - {None}
    return Inventory(name, cautions.find_cautions(shown), sides=sides, versions=sorted(versions))


def find_gaps(study: Study, config: Config, name: str, stored: list[Run]) -> list[Problem]:
    if archive.holds(study, config.campaign):
        return gaps.find_archived_gaps(name, stored)
    noted = notices.read(study, config.campaign)
    return gaps.find_gaps(choice.recall(study, config), name, stored, noted)


def take(study: Study, config: Config, name: str) -> tuple[Inventory, list[Run]]:
    """Give an inventory and all whole pairs, beginning with those that results come from."""
    folder_count = len(runs.run_names(study.raw / config.campaign / name))
    stored = sort_stored(study, config, name)
    # The other side of an emulated guest's pair goes with it.
    targets = ((run.manifest["series"], run.manifest["target"]) for run in stored.counted)
    emulated = {series for series, target in targets if target.get("guest", {}).get("emulated")}
    real = [run for run in stored.counted if run.manifest["series"] not in emulated]
    shown = _of_one_grid(_at_one_scale(real, config.scale), config, name)
    folders, described = {run.folder for run in shown}, describe_runs(name, shown)
    everything = [*stored.counted, *stored.unused, *stored.unreadable, *stored.unlike]
    problems = [*find_gaps(study, config, name, everything), *stored.problems(study)]
    if count := len(stored.counted) - len(real):
        reason = f"{count} runs were on emulated guests, so their times are the emulator's."
        problems.append(Problem("emulated", reason, name))
    # They take time to write, and only the report speaks of them.
    has_suites = study.campaign and config.papers
    folder = study.derived / "pyperf" / config.campaign
    inventory = replace(
        described,
        problems=problems + described.problems,
        runs=[str(run.folder.relative_to(study.root)) for run in shown],
        stored=folder_count,
        unused=len(stored.unused) + len(real) - len(shown),
        failed=[
            {"folder": str(run.folder.relative_to(study.root))}
            | {"target": run.manifest["target"]["name"], "error": run.manifest["error"]}
            for run in stored.failed
        ],
        counters=usage.differences(shown).to_dict("records"),
        limits=limits.find_limits(shown) if is_own(name) else [],
        period=[min(times), max(times)]
        if (times := [r.manifest["started"] for r in shown])
        else [],
        counted=usage.list_counted(shown),
        plans=cautions.differing_plans(shown),
        stability=suites.write_suites(real, folder, name) if has_suites else [],
    )
    return inventory, shown + [run for run in stored.counted if run.folder not in folders]

"""Sorts stored runs into those that count and those that do not."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from teecost.errors import BadRun, Problem
from teecost.experiments.registry import EXPERIMENTS
from teecost.store.pairs import Slot, replicate_of, select_valid_runs
from teecost.store.rows import parse
from teecost.store.runs import Damage, Run
from teecost.study import Study

UNKNOWN = "no such experiment is known", "Name its file under `plugins`, or add its paper."
REFUSED = "its parser refuses their output", "Use the version that measured them."


def list_unreadable(counts: Counter[str]) -> list[Problem]:
    """`counts` has the number of such runs by experiment."""
    found = []
    for name, n in counts.items():
        cause, fix = REFUSED if name in EXPERIMENTS else UNKNOWN
        reason = f"{n} run{'s' * (n > 1)} cannot be read, and count in no result: {cause}."
        found.append(Problem("unreadable", reason, name, fix=fix))
    return found


@dataclass(frozen=True)
class SortedRuns:
    """Every run folder that was looked at, in exactly one list."""

    counted: list[Run]
    failed: list[Run]
    # Half a pair, or a case that has been changed or measured again since.
    unused: list[Run]
    damaged: list[Damage]
    # Those that no experiment here can read, as for a missing plugin.
    unreadable: list[Run]
    # Those of replicates that other programs or machines produced than the rest.
    unlike: list[Run] = field(default_factory=list)

    def problems(self, study: Study) -> list[Problem]:
        found = [damage.problem(study) for damage in self.damaged]
        found += list_unreadable(Counter(run.manifest["experiment"] for run in self.unreadable))
        for manifest in (run.manifest for run in self.unlike):
            reason = f"Replicate {replicate_of(manifest) + 1} ran other programs, or on another "
            reason += "kind of machine, than the rest, so its runs count in no result."
            where = manifest["experiment"], manifest["comparison"]
            fix = "Make the machines the same, and measure under a new campaign name."
            found.append(Problem("unlike-replicate", reason, *where, fix))
        return list(dict.fromkeys(found))


def _is_readable(run: Run) -> bool:
    try:
        return run.manifest["experiment"] in EXPERIMENTS and parse(run) is not None
    except BadRun:
        return False


def sort_runs(
    runs: Iterable[Run],
    damaged: list[Damage],
    defined: Mapping[Slot, object] = {},
    is_named: Callable[[Run], bool] = lambda run: True,
) -> SortedRuns:
    """`defined` is as for `select_valid_runs`. Only runs that the config still names can count."""
    failed, readable, unreadable = list[Run](), list[Run](), list[Run]()
    for run in runs:
        is_ok = run.manifest["status"] == "ok"
        (failed if not is_ok else readable if _is_readable(run) else unreadable).append(run)
    counted, unlike = select_valid_runs(filter(is_named, readable), defined)
    folders = {run.folder for run in counted + unlike}
    unused = [run for run in readable if run.folder not in folders]
    return SortedRuns(counted, failed, unused, damaged, unreadable, unlike)

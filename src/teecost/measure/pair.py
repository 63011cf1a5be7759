"""Measures one pair, and stores its runs."""

import random
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from teecost.errors import (
    BadRun,
    ConnectionLost,
    HostError,
    NoEffect,
    Unrepeatable,
    WrongAnswer,
    say,
)
from teecost.experiments.base import Experiment, default_time_limit
from teecost.hosts.detached import OUTPUT_LIMIT, Execution
from teecost.hosts.job import CLIENTS, PROCESS, SERVER
from teecost.hosts.tee import swiotlb
from teecost.measure.journal import Entry
from teecost.measure.lifeline import interrupting
from teecost.measure.plan import Series, identity
from teecost.measure.project import project_state
from teecost.measure.side import Side, Sites
from teecost.store import provenance, runs
from teecost.store.provenance import Provenance
from teecost.study import Study
from teecost.targets import TARGETS
from teecost.targets.base import Evidence, with_usage
from teecost.targets.confidential import unwatched

# A run that starts later than this after the other one ended is not back to back with it.
MAX_GAP_SECONDS = 60
# These notes of a run's first sample describe its host, and replace those of the host's record.
HOST_FACTS = ("disk_interface", "file_system")
# By the key of a series, the manifest of its run, or why that does not count.
Outcomes = dict[str, dict[str, Any] | BadRun]
CHECK_SECONDS = 600
SLOW_CHECK = "checking its output took 10 minutes. Let it print less, or simplify its pattern"


def objection(kind: str, baseline_of: str | None, evidence: Evidence) -> str | None:
    """If the evidence shows that a run was not of its kind, or no fair baseline, say why."""
    fault = TARGETS[kind].objection(evidence)
    return fault or (TARGETS[baseline_of].baseline_objection(evidence) if baseline_of else None)


def baseline_of(series: Series, side: str) -> str | None:
    return series.comparison.target.kind if side == "baseline" and not series.alone else None


def _stdout(done: Execution) -> str:
    return done.files["stdout"].decode(errors="replace")


def _host_facts(notes: dict[str, Any]) -> dict[str, str]:
    return {name: notes[name] for name in HOST_FACTS if name in notes}


def _require_same_facts(experiment: Experiment, draft: dict[str, Any], *outputs: str) -> None:
    """Refuse a difference that only the runs themselves show, such as that of fio's disks."""
    ours, theirs = (_host_facts(experiment.parse(output)[0].notes) for output in outputs)
    for fact in sorted(ours.keys() & theirs.keys() - set(draft.get("accepts", ()))):
        if ours[fact] != theirs[fact]:
            raise BadRun(
                f"the sides differ in {fact} ({ours[fact]} against {theirs[fact]}). Make them the "
                f"same, or accept it with `allow_unlike: [{fact}]` on the comparison"
            )


def _judge(study: Study, experiment: Experiment, entry: Entry, done: Execution) -> BadRun | None:
    """Return the reason why a finished run does not count, or None if it counts."""
    if done.usage["ended"] == OUTPUT_LIMIT:
        return WrongAnswer(done.error)
    # A full SWIOTLB comes first, since it is often why the command failed.
    draft, faults = entry.draft, [swiotlb.fault(done.usage, entry.role, entry.draft), done.error]
    for role in {entry.role, *entry.services} - set(CLIENTS):
        prefix = f"{role}/" if role != SERVER and role in entry.services else ""
        shown = {
            k.removeprefix(prefix): v for k, v in done.evidence.items() if k.startswith(prefix)
        }
        shown = with_usage(shown, done.usage.get("services", {}).get(role, done.usage))
        kinds = draft["target"]["kind"], draft["baseline_of"]
        other = TARGETS[kinds[1] or "plain"]
        if (
            other.depends_on_workload
            and not done.error
            and (idle := other.baseline_objection(shown))
        ):
            return NoEffect(idle)
        faults.append(objection(*kinds, shown))
        for name, state in shown.items():
            if name.startswith(PROCESS):
                reason = objection(*kinds, shown | {"store_bypass": state})
                whose = f"the {name.removeprefix(PROCESS)} of the {role}"
                faults.append(reason and f"{whose}: {reason}" if state else f"{whose} was not seen")
    if fault := next(filter(None, faults), None):
        return BadRun(fault)
    stdout = _stdout(done)
    try:
        if any(min(sample.values) <= 0 for sample in experiment.parse(stdout) if not sample.fact):
            return BadRun("the run measured a value of zero, which has no ratio")
    except BadRun as error:
        return error
    try:
        experiment.check(study, draft["parameters"], stdout)
        first = draft | {"side": draft["pair"]["sides"][0]}
        if first != draft and isinstance(twin := runs.read(runs.folder_of(study, first)), runs.Run):
            experiment.compare(draft["parameters"], stdout, twin.stdout)
            _require_same_facts(experiment, draft, stdout, twin.stdout)
    except BadRun as error:
        return error if isinstance(error, WrongAnswer) else WrongAnswer(str(error))
    return None


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _separate(
    experiment: Experiment, entry: Entry, done: Execution
) -> Iterator[tuple[Entry, Execution]]:
    """Give each case of a shared run as a run of its own. If it failed, give only the one that did.

    All have the whole run's `usage`. Its scripts and logs are kept with the first.
    """
    if not entry.members:
        yield entry, done
        return
    try:
        outputs = experiment.split(_stdout(done))
    except ValueError:  # it was cut short
        outputs = []
    count = len(entry.members)
    if done.error or len(outputs) != count:
        own = entry.members[min(max(0, len(outputs) - 1), count - 1)]
        yield replace(entry, draft=entry.draft | own), done
        return
    spent = round(entry.draft.get("spent_seconds", 0) / count, 3)
    for number, (own, stdout) in enumerate(zip(entry.members, outputs, strict=True)):
        draft = entry.draft | own | {"shared": count, "spent_seconds": spent}
        draft |= {"command": "", "services": {}} if number else {}
        files = ({} if number else done.files) | {"stdout": stdout.encode()}
        yield replace(entry, draft=draft), replace(done, files=files)


def store(
    study: Study, experiment: Experiment, entry: Entry, sites: Sites, done: Execution
) -> Outcomes:
    """Store the run of each case. Give its manifest, or why it cannot count for its pair."""
    outcomes: Outcomes = {}
    altered = sites.alteration(entry)
    for own, part in _separate(experiment, entry, done):
        try:
            outcomes[own.draft["series"]] = _store_one(study, experiment, own, sites, part, altered)
        except BadRun as error:
            outcomes[own.draft["series"]] = error
    entry.forget(study)
    sites.release(entry)
    return outcomes


def _store_one(
    study: Study,
    experiment: Experiment,
    entry: Entry,
    sites: Sites,
    done: Execution,
    altered: str | None,
) -> dict[str, Any]:
    if altered:
        fault: BadRun | None = BadRun(altered)
    else:
        with interrupting(CHECK_SECONDS, WrongAnswer(SLOW_CHECK)):
            fault = _judge(study, experiment, entry, done)
    if fault and done.error and (full := sites[entry.role].host.full_disk()):
        fault = BadRun(f"{full}{fault}")
    # A run begins with its services, however long an enclave takes to build and to fill.
    began = done.launched or done.started
    late = entry.follows is not None and began - entry.follows > MAX_GAP_SECONDS
    notes = {} if fault else experiment.parse(_stdout(done))[0].notes
    manifest: dict[str, Any] = entry.draft | {
        "pair": entry.draft["pair"] | ({"id": entry.draft["pair"]["id"] + "-late"} if late else {}),
        "host": entry.draft["host"] | _host_facts(notes),
        "status": "failed" if fault else "ok",
        "error": str(fault) if fault else None,
        "started": _moment(done.started),
        "finished": _moment(done.finished),
        "role": entry.role,
        "usage": done.usage,
        "evidence": done.evidence,
    }
    if isinstance(fault, Unrepeatable):
        manifest["unrepeatable"] = True
    if timed := notes.get("timed"):
        manifest["timed"] = timed
    folder = runs.folder_of(study, manifest)
    if not folder.exists():  # it does if the last controller died between these lines
        runs.write(study, manifest, done.files)
    for caution in unwatched([manifest]):
        sites[SERVER].once(caution, partial(say, caution))
    if fault:
        name, place = manifest["target"]["name"], folder.relative_to(study.root)
        raise (
            fault
            if isinstance(fault, NoEffect)
            else type(fault)(f"on {name}: {fault} (see {place})")
        )
    if late:
        raise BadRun(
            f"the second run of a pair began {began - (entry.follows or 0):.0f} s after the first "
            f"ended, and over {MAX_GAP_SECONDS} s is not back to back"
        )
    return manifest


def _entry(
    series: Series, name: str, side: Side, pair: dict[str, Any], follows: float | None
) -> Entry:
    """Describe a run before it starts, so that another invocation can collect it."""
    target, job, sites = series.sides[name], side.job, side.sites
    services = {role: sites[role].runs.new() for role in job.services}
    limit = job.time_limit or default_time_limit(series.experiment.rough_seconds(series.case))
    limit += side.target.launch_seconds
    entry = Entry({}, sites[job.role].runs.new(), job.role, services, limit, follows)
    command, scripts = side.scripts(entry)
    draft = {
        "campaign": series.campaign,
        "experiment": series.experiment.name,
        "revision": series.experiment.revision,
        "scale": series.scale,
        "parameters": series.case,
        **({"grid": list(series.regridded)} if series.regridded else {}),
        **({"control": True} if series.comparison.control else {}),
        "comparison": series.comparison.name,
        "series": series.key,
        "pair": pair,
        "side": name,
        "target": identity(target),
        "baseline_of": baseline_of(series, name),
        "command": command,
        "services": scripts,
        "tools": job.tools,
        **({"server": job.facts} if job.facts else {}),
        **({"data_bytes": job.data_bytes} if job.data_bytes else {}),
        "host": sites[SERVER].record,
        "tee": sites[SERVER].tee,
        "override": target.override,
        "roles": {
            role: {"host": site.record, "tee": site.tee}
            for role, site in sites.by_role.items()
            if role != SERVER
        },
        "teecost": project_state(),
        **side.recorded,
        "identifying": sorted(
            {name for site in sites.by_role.values() for name in site.identifying}
        ),
        **sites[SERVER].host.provenance(),
    }
    return replace(entry, draft=draft)


def foresee(series: Series, sides: dict[str, Side]) -> Provenance:
    """Give the provenance that a pair would have if it ran now, as far as it is known before."""
    drafts = [_entry(series, name, side, {}, None).draft for name, side in sides.items()]
    return {k: v for k, v in provenance.of_pair(drafts).items() if not k.endswith(" timed")}


@dataclass(frozen=True)
class Member:
    """A case that is to get its pair of this `number`."""

    series: Series
    sides: dict[str, Side]
    number: int


def _join(members: list[Member], name: str) -> Side:
    """Give the side that runs all members."""
    side = members[0].sides[name]
    if not side.job.shared:
        return side
    pieces = [shared.piece for member in members if (shared := member.sides[name].job.shared)]
    return replace(side, job=side.job.shared.join(pieces))


def measure_pair(
    study: Study, members: list[Member], lap: Callable[[], float]
) -> dict[str, Provenance | BadRun]:
    """Run both sides back to back in random order, for one case or for several that share a run.

    Give, by key, what produced a case's pair, or why it failed. A case has neither if another's
    failure cut its run short. `lap` gives the seconds spent since it was last called.
    """
    series, sides = members[0].series, members[0].sides
    order = random.SystemRandom().sample(list(sides), len(sides))
    pair_id = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(2)}"
    pair = {"id": pair_id, "number": members[0].number, "sides": order, "alone": series.alone}
    # Cases that share a run store it apart, and a stored run is known by its pair's id.
    own_pairs = {
        one.series.key: pair | {"id": f"{pair_id}.{place}", "number": one.number}
        for place, one in enumerate(members, 1)
    }
    follows, results = None, dict[str, Provenance | BadRun]()
    manifests: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for name in order:
        side = _join(members, name)
        # However long a large database takes to restore, that does not part a pair.
        resetting = side.reset()
        entry = _entry(members[0].series, name, side, pair, follows and follows + resetting)
        if side.job is not members[0].sides[name].job:
            own = [
                {"parameters": one.series.case, "series": one.series.key}
                | {"pair": own_pairs[one.series.key]}
                for one in members
            ]
            entry = replace(entry, members=own)
        # One look after the last run covers all that ran on the same hosts.
        if name == order[-1] or side.sites != sides[order[-1]].sites:
            entry = replace(entry, watched=side.sites.signatures())
        entry.save(study)
        try:
            done = side.perform(entry)
        except ConnectionLost:
            raise  # the run goes on there, and the next invocation collects it
        except (HostError, KeyboardInterrupt):
            _cancel(study, series.experiment, entry, side.sites)
            raise
        collected = time.monotonic()
        entry = replace(entry, draft=entry.draft | {"spent_seconds": round(lap(), 3)})
        for key, outcome in store(study, series.experiment, entry, side.sites, done).items():
            if isinstance(outcome, BadRun):
                results[key] = outcome
            else:
                manifests[key].append(outcome)
        if not (members := [member for member in members if member.series.key in manifests]):
            break
        # Nor does the time that we took to check the first run.
        follows = done.finished + time.monotonic() - collected
    whole = (key for key, both in manifests.items() if len(both) == len(order))
    return results | {key: provenance.of_pair(manifests[key]) for key in whole}


def _cancel(study: Study, experiment: Experiment, entry: Entry, sites: Sites) -> None:
    """End a run now, and store what there is of it."""
    try:
        with sites.without_reconnect():
            main = sites[entry.role].runs.collect(entry.folder, 0, stop=True)
            done = sites.finish(entry, main)
        if done:
            store(study, experiment, entry, sites, done)
    except HostError:
        return
    entry.forget(study)
    sites.release(entry)

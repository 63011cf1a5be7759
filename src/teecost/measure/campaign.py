"""The measuring loop. It measures the pairs that the plan has and the store lacks.

A campaign is measured in stages with more and more pairs. A stage has a batch for each set of
guests. In a batch, every case is prepared first, and then each experiment is measured in rounds of
one pair for each case. Only one run executes at a time.
"""

import math
import random
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from teecost.config.model import LONG_SCALES, MIN_PAIRS, Comparison, HostSpec
from teecost.engines import ENGINES
from teecost.errors import (
    BadRun,
    ConnectionLost,
    HostError,
    NoEffect,
    NotInstalled,
    Problem,
    TeecostError,
    Unavailable,
    WrongAnswer,
    describe_age,
    duration,
    say,
)
from teecost.experiments.base import Experiment
from teecost.experiments.databases.database import venue_of
from teecost.experiments.registry import EXPERIMENTS, runs_kernels
from teecost.files import digest
from teecost.hosts.guests.booting import awake
from teecost.hosts.job import CLIENTS, SERVER
from teecost.hosts.setup import Setup
from teecost.hosts.site import Site
from teecost.measure import journal, pair, precision, rising, twins
from teecost.measure.fleet import Fleet
from teecost.measure.plan import Series
from teecost.measure.progress import Progress
from teecost.measure.project import source_digest
from teecost.measure.side import Side
from teecost.store import archive, provenance, runs
from teecost.store.attestation.taking import attest
from teecost.store.pairs import all_pairs, like_the_last, whole_pairs
from teecost.store.provenance import Provenance
from teecost.study import Study
from teecost.targets import TARGETS
from teecost.targets.confidential import KINDS

# A night should survive a server that crashes once. More tries would keep the lucky runs only.
FAILURES = 3
# So many short cases share a run. That takes under a second, so the sides still alternate closely.
MOST_SHARING = 25
# The pairs of the early stages: enough for a figure's points, and then for its ratios.
STAGES = (2, MIN_PAIRS)
# By the key of each series that needs pairs, what produced those that it has.
Lacking = dict[str, list[Provenance]]


@dataclass
class _Work:
    """One case that is being measured. `series` differs from `planned` if it had to fall back."""

    planned: Series
    series: Series
    sides: dict[str, Side]
    # What produced each of its pairs, from the first on.
    made: list[Provenance]
    # The seconds that went into it, and that no run has recorded yet.
    unrecorded: float = 0
    failures: int = 0
    # How often its hosts had been renewed when `sides` were prepared.
    renewals: int = 0

    @property
    def done(self) -> int:
        """The number of its pairs that count."""
        return sum(provenance.agree(made, self.made[-1]) for made in self.made)

    @property
    def sites(self) -> list[Site]:
        return [site for side in self.sides.values() for site in side.sites.by_role.values()]

    @property
    def shares(self) -> bool:
        """Whether it can share its runs. After a failure it runs alone, and so harms no other."""
        return not self.failures and all(side.job.shared for side in self.sides.values())

    def count_renewals(self) -> int:
        return sum(site.renewals for site in self.sites)


def _in_random_order(work: list[_Work]) -> list[list[_Work]]:
    """Give one round: each case by itself, or together with others that share its runs."""
    groups: list[list[_Work]] = []
    filling: dict[tuple[Comparison, str | None], list[_Work]] = {}
    for item in random.SystemRandom().sample(work, len(work)):
        key = item.series.comparison, item.series.alone
        if item.shares and 0 < len(filling.get(key, ())) < MOST_SHARING:
            filling[key].append(item)
        else:
            groups.append([item])
            filling |= {key: groups[-1]} if item.shares else {}
    return groups


def _require_alike(series: Series, differences: list[twins.Difference]) -> dict[str, Any]:
    """Raise for a difference that is not accepted. Give the others as a key of the manifest."""
    judged = twins.judge(series.comparison, differences)
    if judged["refused"]:
        raise twins.refusal(series.comparison, judged["refused"])
    accepted = {why: list(map(asdict, listed)) for why, listed in judged.items() if listed}
    return {"unlike": accepted} if accepted else {}


def _summarise(setup: Setup) -> dict[str, Any]:
    """Give a setup as a key of the manifest: a hash of each aspect, without its rough amounts."""
    hashes = {}
    for aspect, parts in setup.items():
        exact = {part: value for part, value in parts.items() if isinstance(value, str)}
        hashes[aspect] = digest(exact)[:16]
    return {"setup": hashes} if hashes else {}


class _Campaign:
    def __init__(
        self, study: Study, plan: list[Series], fleet: Fleet, until: float = math.inf
    ) -> None:
        self.study, self.plan, self.fleet, self.until = study, plan, fleet, until
        self.name = plan[0].campaign
        self.notices: dict[str, Problem] = {}
        # By the key of a series, why it cannot be measured again.
        self.unrepeatable: dict[str, str] = {}
        # The seconds that each experiment has taken in each comparison.
        self.spent: dict[tuple[Experiment, Comparison], float] = defaultdict(float)
        self._lap = time.monotonic()

    def notice(self, planned: Series, reason: str, failed: bool) -> None:
        """Record why a case was not measured as planned, and print each reason once."""
        name = planned.experiment.name
        self.fleet.once(("said", reason), lambda: say(f"{name}: {reason}"))
        self.notices[planned.key] = Problem(
            "failed" if failed else "unavailable",
            reason,
            name,
            planned.comparison.name,
            series=planned.key,
        )

    def lap(self) -> float:
        """Give the seconds since the last call."""
        before, self._lap = self._lap, time.monotonic()
        return self._lap - before

    def require_time(self) -> None:
        if time.time() > self.until:
            raise ConnectionLost(
                "the rented machines have reached their `hours`. The same command goes on with "
                "new ones."
            )

    def find_lacking(self, plan: list[Series]) -> Lacking:
        """Find the series that need more pairs, or whose code is not that of their last pair."""
        stored_runs, _ = runs.scan(self.study, self.name, afresh=True)
        stored, lacking = all_pairs(stored_runs), {}
        for run in (run for run in stored_runs if run.manifest.get("unrepeatable")):
            self.unrepeatable[run.manifest["series"]] = run.manifest["error"]
        spent = {}
        for series in plan:
            every = stored.get(series.key, [])
            pairs, budget = like_the_last(every), (series.experiment, series.comparison)
            if series.precision and budget not in spent:
                spent[budget] = precision.spent(series, stored_runs)
            code = source_digest(series.experiment)
            if (
                len(pairs) < series.pairs
                or precision.wanted(series, pairs, spent.get(budget, 0))
                or pairs[-1][0].manifest.get("source", code) != code
            ):
                lacking[series.key] = [
                    provenance.of_pair([run.manifest for run in pair]) for pair in every
                ]
        self.spent |= spent
        return lacking

    def keep_due(self, plan: list[Series]) -> list[Series]:
        if not any(series.experiment.is_rising(series.case) for series in plan):
            return plan
        return rising.keep_due(plan, whole_pairs(runs.scan(self.study, self.name)[0]))

    def take_over(self) -> None:
        """Lock the hosts, and collect the runs that an earlier invocation left on them."""
        left = journal.entries_of(self.study, self.plan)
        # A guest ends with its controller, and so does the run in it.
        for entry, target in left:
            if target.host.guest:
                entry.forget(self.study)
        left = [(entry, target) for entry, target in left if not target.host.guest]
        lacking = self.find_lacking(self.keep_due(self.plan))
        unfinished = [series for series in self.plan if series.key in lacking]
        needed = [host for series in unfinished for host in series.comparison.hosts]
        self.fleet.hold({*needed, *(host for _, target in left for host in target.hosts.values())})
        experiments = EXPERIMENTS | {
            series.experiment.name: series.experiment for series in self.plan
        }
        uncollected = set()
        for entry, target in left:
            say(f"collecting the run that was left on {target.name}")
            try:
                sites = self.fleet.sites(target)
                if (name := entry.draft["experiment"]) not in experiments:
                    say(f"that run is of {name}, which is not known here; ending it")
                elif done := sites.recover(entry):
                    outcomes = pair.store(self.study, experiments[name], entry, sites, done)
                    for fault in (one for one in outcomes.values() if isinstance(one, BadRun)):
                        say(str(fault))
                entry.forget(self.study)
            except TeecostError as error:
                say(str(error))
                uncollected |= set(target.hosts.values())
        for site in self.fleet.held:
            with suppress(HostError):
                if site.host.spec not in uncollected:
                    site.runs.clear()
            with suppress(ConnectionLost):
                site.lock.await_idle()

    def make_feasible(self, planned: Series) -> Series:
        """Return the series as planned, or its baseline alone if the target cannot run here."""
        if reason := planned.refusal:
            raise Unavailable(reason)
        for side, target in planned.sides.items():
            self.fleet.admit(target, side)
        if obstacle := self.fleet.find_obstacle(planned.comparison):
            reason = f"only {planned.comparison.baseline.name} is measured, because {obstacle}."
            self.notice(planned, reason, failed=False)
            return replace(planned, alone=reason)
        return planned

    def prepare(self, series: Series) -> dict[str, Side]:
        """Prepare both sides' jobs, and refuse them if they are unlike."""
        name, setups = series.experiment.name, self.fleet.inspect(series)
        differences = []
        if not series.alone:
            differences = self.fleet.compare_hosts(series.comparison) + twins.compare(
                setups["baseline"], setups["target"]
            )
        _require_alike(series, differences)
        self.fleet.once(("preparing", name), lambda: say(f"{name}: preparing"))
        hosts = {side: self.fleet.hosts_of(target) for side, target in series.sides.items()}
        # Both sides are asked before either loads any data.
        demands = series.experiment.demands(series.case)
        if demands.dataset and demands.footprint:
            for side in series.sides:
                venue = venue_of(hosts[side].target, series.case)
                venue.require_room(hosts[side](SERVER), demands.footprint)
        # Counting takes time, so either both sides do it or neither.
        counting = all(hosts[side](SERVER).has_counters for side in series.sides)
        are_vms = any(hosts[side](SERVER).tee["kind"] in KINDS for side in series.sides)
        sides: dict[str, Side] = {}
        for side, target in series.sides.items():
            sites, kind = self.fleet.sites(target), hosts[side].target
            # Two sides on the same hosts share one job, unless the target needs another or each
            # has a server of the user's. Only a job on such a server has `facts`.
            first = sides.get("baseline")
            if first and first.sites == sites and not kind.needs_own_job and not first.job.facts:
                job = first.job
            else:
                job = series.experiment.prepare_roles(hosts[side], series.case)
            ready = kind.prepare(sites[SERVER if job.role in CLIENTS else job.role], job)
            sides[side] = Side(sites, ready, awake(sites[SERVER], job, are_vms), counting)
        confined = []
        if not series.alone:
            own = sides["target"]
            confined = own.target.confine(own.sites[SERVER], own.job)
            tools: list[Setup] = [{twins.PROGRAMS: dict(side.job.tools)} for side in sides.values()]
            differences += twins.compare(tools[0], tools[1])
        shared_keys: dict[str, Any] = {"source": source_digest(series.experiment)}
        shared_keys |= {"confined": " ".join(confined)} if confined else {}
        shared_keys |= _require_alike(series, differences)
        target = series.comparison.target
        if accepts := [*TARGETS[target.kind].forced, *series.comparison.allow_unlike]:
            shared_keys["accepts"] = accepts
        return {
            side: replace(
                prepared, confined=confined, recorded=shared_keys | _summarise(setups[side])
            )
            for side, prepared in sides.items()
        }

    def plan_stages(self) -> list[list[Series]]:
        """Split a long campaign into stages, so that every figure has some points early on."""
        early = STAGES if self.plan[0].scale in LONG_SCALES else ()
        stages = [
            [replace(series, pairs=min(series.pairs, most), precision=None) for series in self.plan]
            for most in early
            if any(series.pairs > most for series in self.plan)
        ]
        return [*stages, self.plan]

    def plan_batches(self, stage: list[Series]) -> list[list[Series]]:
        """Group the unfinished cases by their guests, and report those that cannot start."""
        failed = {key for key, notice in self.notices.items() if notice.failed}
        lacking = self.find_lacking([series for series in stage if series.key not in failed])
        parts: dict[tuple[HostSpec, ...], list[Series]] = {}
        for planned in (series for series in stage if series.key in lacking):
            try:
                self.fleet.check_guests(planned.comparison)
                parts.setdefault(tuple(planned.comparison.guests), []).append(planned)
            except TeecostError as error:
                self.notice(planned, str(error), failed=True)
        # Those with one baseline follow each other, so that it stays up.
        return [parts[key] for key in sorted(parts, key=lambda guests: [g.name for g in guests])]

    def begin(self, planned: Series, series: Series, lacking: Lacking) -> list[_Work]:
        """Prepare a series, or its substitute if its engine is missing. Skip a complete one."""
        if series.key not in lacking:
            return []
        if series.key in self.unrepeatable:
            raise TeecostError(self.unrepeatable[series.key])
        try:
            self.lap()
            item = _Work(planned, series, self.prepare(series), lacking[series.key], self.lap())
            item.renewals, now = item.count_renewals(), pair.foresee(series, item.sides)
            if item.made and not provenance.agree(item.made[-1], now):
                changed = {
                    n.partition(" ")[2] for n in now if item.made[-1].get(n, now[n]) != now[n]
                }
                text = f"{series.experiment.name}: {', '.join(sorted(changed))} changed since the "
                text += "last pair, so the earlier pairs no longer count"
                self.fleet.once(text, lambda: say(text))
                # The last pair decides which ones count, so it takes at least one more.
                item.made = [made for made in item.made if provenance.agree(made, now)][1:]
            return [item]
        except NotInstalled as error:
            if not (other := series.substitute):
                raise
            title = ENGINES[other.case["engine"]].title
            self.notice(planned, f"{error} Until then, {title} is measured.", failed=False)
            return self.begin(planned, other, lacking)

    def prepare_all(self, plan: list[Series]) -> list[_Work]:
        """Prepare every case before any is measured, so that a missing tool shows at once."""
        fallbacks = [fallback for series in plan for fallback in series.fallbacks]
        lacking = self.find_lacking(plan + fallbacks)
        work = []
        for planned in (series for series in plan if series.key in lacking):
            try:
                self.require_time()
                work += self.begin(planned, self.make_feasible(planned), lacking)
            except TeecostError as error:
                self.notice(planned, str(error), failed=not isinstance(error, Unavailable))
        return work

    def add_pair(self, items: list[_Work]) -> list[_Work]:
        """Measure one more pair of a case, or of several that share it. Give those that got one."""

        def lap() -> float:
            seconds = sum(item.unrecorded for item in items) + self.lap()
            for item in items:
                item.unrecorded = 0
            self.spent[items[0].series.experiment, items[0].series.comparison] += seconds
            return seconds

        results: dict[str, Provenance | TeecostError] = {}
        try:
            self.require_time()
            for item in items:
                expired = any(side.job.expires < time.time() for side in item.sides.values())
                if (renewals := item.count_renewals()) != item.renewals or expired:
                    item.sides, item.renewals = self.prepare(item.series), renewals
            if items[1:] and not all(item.shares for item in items):
                return []  # prepared anew, they are no longer all short
            members = [pair.Member(item.series, item.sides, item.done + 1) for item in items]
            results |= pair.measure_pair(self.study, members, lap)
        except TeecostError as error:
            results = {item.series.key: error for item in items}
        for item in items:
            if isinstance(result := results.get(item.series.key), TeecostError):
                self.count_failure(item, result)
            elif result:
                item.made.append(result)
        return [item for item in items if isinstance(results.get(item.series.key), dict)]

    def count_failure(self, item: _Work, error: TeecostError) -> None:
        # A changed file can make a run fail in any way, so another try has its chance.
        renewed = not isinstance(error, ConnectionLost) and self.renew(item)
        final = isinstance(error, WrongAnswer | ConnectionLost) and not renewed
        item.failures = FAILURES if final else item.failures + 1
        reason = item.series.experiment.explain(item.series.case, str(error))
        if item.failures < FAILURES:
            say(f"{item.series.experiment.name}: {reason}; trying another pair")
        else:
            self.notice(item.planned, reason, failed=not isinstance(error, NoEffect))

    def renew(self, item: _Work) -> bool:
        """Check the hosts for changed files. Return True if the case has to be prepared again."""
        before = item.count_renewals()
        for site in item.sites:
            with suppress(HostError):
                site.renew()
        return before != item.count_renewals()

    def measure(self, work: list[_Work], progress: Progress) -> None:
        """Measure rounds of one pair for each case in random order, so drift falls on all alike."""
        while work := [
            item for item in work if item.done < item.series.pairs and item.failures < FAILURES
        ]:
            for items in _in_random_order(work):
                progress.starting(items[0].series)
                start, added = time.monotonic(), self.add_pair(items)
                for item in added:
                    progress.finished(item.series, (time.monotonic() - start) / len(added))
                for item in (item for item in items if item.failures == FAILURES):
                    progress.abandon(item.series)

    def refine(self, work: list[_Work]) -> None:
        """Measure further rounds of the cases that are not yet as precise as the config asks."""
        said = -float("inf")
        while work := [item for item in work if item.series.precision and item.failures < FAILURES]:
            stored = whole_pairs(runs.scan(self.study, self.name)[0])
            work = [
                item for item in work if self.is_imprecise(item, stored.get(item.series.key, []))
            ]
            if work and (asked := work[0].series.precision) and time.monotonic() - said > 5:
                said = time.monotonic()
                say(
                    f"{work[0].series.experiment.name}: {len(work)} cases are not within "
                    f"±{asked.percent:g} % yet; the budget is {duration(asked.budget)}"
                )
            for items in _in_random_order(work):
                if self.is_imprecise(items[0], []):  # the budget may end within a round
                    self.add_pair(items)

    def is_imprecise(self, item: _Work, pairs: list[list[runs.Run]]) -> bool:
        spent = self.spent[item.series.experiment, item.series.comparison]
        return precision.wanted(item.series, pairs, spent)

    def attest(self, work: list[_Work]) -> None:
        sites = {
            item.series.comparison: item.sides["target"].sites[SERVER]
            for item in work
            if "target" in item.sides
        }
        for comparison, site in sites.items():
            attest(self.study, self.name, comparison, site)

    def measure_batch(self, plan: list[Series]) -> bool:
        """Measure the cases that need the same guests. Return False if none was left."""
        self.fleet.keep_guests(plan[0].comparison.guests)
        work = self.prepare_all(plan)
        progress = Progress([(item.series, max(0, item.series.pairs - item.done)) for item in work])
        experiments = dict.fromkeys(item.series.experiment for item in work)
        parts = [[item for item in work if item.series.experiment is each] for each in experiments]
        for part in parts:
            self.measure(part, progress)
            self.attest(part)
        for part in parts:
            if any(item.series.precision for item in part):
                self.refine(part)
                self.attest(part)
        return any(item.unrecorded == 0 for item in work)


def list_unfinished(study: Study, plan: list[Series]) -> set[str]:
    """Give the keys of the series that need pairs. No host is contacted."""
    campaign = _Campaign(study, plan, Fleet(study, plan[0].campaign, ""))
    return set(campaign.find_lacking(campaign.keep_due(plan)))


def measure(
    study: Study, plan: list[Series], group: str = "", until: float = math.inf
) -> list[Problem]:
    """Measure a plan, and return a notice for each case that is incomplete.

    No host is contacted if the store holds the whole plan. `group` names the hosts of the plan.
    No pair begins after the time `until`.
    """
    archive.refuse_new_runs(study, plan[0].campaign)
    kernels = any(runs_kernels(series.experiment) for series in plan)
    with Fleet(study, plan[0].campaign, group, kernels) as fleet:
        campaign = _Campaign(study, plan, fleet, until)
        campaign.take_over()
        measured = []
        for stage in (stages := campaign.plan_stages()):
            if len(stages) > 1 and campaign.find_lacking(stage):
                say(f"measuring up to pair {max(series.pairs for series in stage)} of every case")
            tried: set[str] = set()
            while due := [series for series in campaign.keep_due(stage) if series.key not in tried]:
                tried |= {series.key for series in due}
                measured += [campaign.measure_batch(batch) for batch in campaign.plan_batches(due)]
        fleet.dismiss_guests()
        if not any(measured) and not campaign.notices:
            say(f"nothing to measure in campaign '{campaign.name}'; a new name measures afresh")
            stored = runs.scan(study, campaign.name)[0]
            if times := [run.manifest["finished"] for run in stored]:
                say(describe_age(times))
        return list(campaign.notices.values())

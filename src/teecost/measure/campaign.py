"""Measures what the store lacks of a plan, one run at a time."""

import random
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace

from teecost import hosts
from teecost.config.model import HostSpec, TargetSpec
from teecost.errors import BadRun, HostError, TeecostError, Unavailable
from teecost.hosts.job import Job
from teecost.hosts.site import Memo, Site
from teecost.measure.notices import Notice
from teecost.measure.pair import Side, measure_pair, objection
from teecost.measure.plan import Series, stored_pairs
from teecost.measure.progress import Progress, say
from teecost.study import Study
from teecost.targets import TARGETS
from teecost.targets.base import Evidence


@dataclass
class _Work:
    planned: Series
    series: Series
    sides: dict[str, Side]
    done: int


class _Campaign:
    def __init__(self, study: Study, connections: ExitStack) -> None:
        self.study = study
        self.connections = connections
        self.once = Memo()
        self.notices: dict[str, Notice] = {}

    def notice(self, planned: Series, reason: str, failed: bool) -> None:
        name = planned.experiment.name
        self.once(("said", name, reason), lambda: say(f"{name}: {reason}"))
        self.notices[planned.key] = Notice(planned.key, reason, failed)

    def site(self, spec: HostSpec) -> Site:
        def open_site() -> Site:
            host = hosts.connect(spec, self.study)
            self.connections.callback(host.close)
            return Site(host, self.study)

        return self.once(spec, open_site)

    def probe(self, target: TargetSpec) -> Evidence:
        def launch() -> Evidence:
            done = self.site(target.host).execute(Job(["true"]), TARGETS[target.kind], 60)
            if done.error:
                raise HostError(f"target {target.name} cannot launch anything: {done.error}")
            return done.evidence

        return self.once(target, launch)

    def feasible(self, planned: Series) -> Series:
        """The series as planned, or its baseline alone where the target is not to be had."""
        for side, target in planned.sides.items():
            if found := objection(planned, side, self.probe(target)):
                reason = (
                    f"only {planned.comparison.baseline.name} is measured, because on host "
                    f"{target.host.name} {found}."
                )
                self.notice(planned, reason, failed=False)
                return replace(planned, alone=reason)
        return planned

    def prepare(self, series: Series) -> dict[str, Side]:
        name = series.experiment.name
        self.once(("preparing", name), lambda: say(f"{name}: preparing"))
        sites = {side: self.site(target.host) for side, target in series.sides.items()}
        jobs = {
            site: series.experiment.prepare(site, series.case)
            for site in dict.fromkeys(sites.values())
        }
        tools = [job.tools for job in jobs.values()]
        for tool in sorted(tools[0].keys() | tools[-1].keys()):
            if tools[0].get(tool) != tools[-1].get(tool):
                raise TeecostError(
                    f"the two sides differ in {tool} ({tools[0].get(tool)} against "
                    f"{tools[-1].get(tool)}), so a ratio would measure that. Make them the same."
                )
        return {side: Side(site, jobs[site]) for side, site in sites.items()}

    def gather(self, plan: list[Series]) -> list[_Work]:
        """Prepares everything first, so that what is missing shows at once and not at night."""
        stored = stored_pairs(self.study, plan[0].campaign)
        work = []
        for planned in plan:
            if stored.get(planned.key, 0) >= planned.pairs:
                continue
            try:
                series = self.feasible(planned)
                if (done := stored.get(series.key, 0)) < series.pairs:
                    work.append(_Work(planned, series, self.prepare(series), done))
            except TeecostError as error:
                self.notice(planned, str(error), failed=not isinstance(error, Unavailable))
        return work

    def measure(self, work: list[_Work], progress: Progress) -> None:
        """A pair of every case in random order, then again: drift falls on all cases alike."""
        while work := [item for item in work if item.done < item.series.pairs]:
            for item in random.SystemRandom().sample(work, len(work)):
                progress.starting(item.series)
                start = time.monotonic()
                try:
                    measure_pair(self.study, item.series, item.sides, item.done + 1)
                except (BadRun, HostError) as error:
                    # Trying until it works would keep the lucky runs only.
                    self.notice(item.planned, str(error), failed=True)
                    progress.abandon(item.series)
                    work.remove(item)
                else:
                    item.done += 1
                    progress.finished(item.series, time.monotonic() - start)


def measure(study: Study, plan: list[Series]) -> list[Notice]:
    """Touches no host if the store holds the whole plan."""
    with ExitStack() as connections:
        campaign = _Campaign(study, connections)
        work = campaign.gather(plan)
        progress = Progress([(item.series, item.series.pairs - item.done) for item in work])
        for experiment in dict.fromkeys(item.series.experiment for item in work):
            campaign.measure(
                [item for item in work if item.series.experiment is experiment], progress
            )
        if not work:
            say(f"nothing to measure in campaign '{plan[0].campaign}'; a new name measures afresh")
        return list(campaign.notices.values())

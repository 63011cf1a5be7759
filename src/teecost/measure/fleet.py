"""The hosts of one measuring job: connected once, checked, and kept from other campaigns."""

import socket
from collections.abc import Collection, Iterable
from contextlib import ExitStack, suppress

from teecost import hosts
from teecost.config.model import Comparison, HostSpec, TargetSpec
from teecost.errors import HostError, TeecostError
from teecost.experiments.base import Hosts
from teecost.hosts.guests.metal import Metal
from teecost.hosts.job import CLIENT, SERVER
from teecost.hosts.setup import Setup
from teecost.hosts.site import Memo, Site
from teecost.measure import twins
from teecost.measure.pair import objection
from teecost.measure.plan import Series
from teecost.measure.side import Sites
from teecost.study import Study, user_name
from teecost.targets import TARGETS
from teecost.targets.base import Evidence, with_usage
from teecost.targets.refusal import refusal


class Fleet(ExitStack):
    def __init__(self, study: Study, campaign: str, group: str, kernels: bool = True) -> None:
        super().__init__()
        self._kernels = kernels
        self.study = study
        self.once = Memo()
        self.held: list[Site] = []
        self._metals: list[Metal] = []
        # The next invocation has the same name, so it can take over a dead one's locks at once.
        who = f"{user_name()}@{socket.gethostname()}"
        self._owner = f"campaign '{campaign}' ({group}) of {who} in {study.root}"

    def site(self, spec: HostSpec) -> Site:
        def connect() -> Site:
            host = hosts.connect(spec, self.study)
            self.callback(host.close)
            site = Site(host, self.study, self._owner, self._kernels)
            self.callback(site.close)
            return site

        if spec.guest:
            return self.metal(spec.guest.metal).site_of(spec)
        return self.once(spec, connect)

    def metal(self, spec: HostSpec) -> Metal:
        """Give a host on which to launch guests. They are shut down before it is released."""

        def make() -> Metal:
            self._metals.append(self.enter_context(Metal(self.site(spec))))
            return self._metals[-1]

        return self.once(("metal", spec), make)

    def check_guests(self, comparison: Comparison) -> None:
        """Raise an error unless all of the comparison's guests can start. Start none."""
        for spec in reversed(comparison.guests):
            if spec.guest:
                self.metal(spec.guest.metal).guest(spec)

    def keep_guests(self, wanted: Collection[HostSpec]) -> None:
        """Shut down every guest but these, to free its memory."""
        for metal in self._metals:
            metal.keep(wanted)

    def dismiss_guests(self) -> None:
        """Discard the guests. An interrupt skips this, so that their data stays loaded."""
        for metal in self._metals:
            metal.dismiss()

    def sites(self, target: TargetSpec) -> Sites:
        return Sites({role: self.site(host) for role, host in target.hosts.items()})

    def hosts_of(self, target: TargetSpec) -> Hosts:
        """Give a target's hosts as an experiment gets them."""
        kind = TARGETS[target.kind].configured(target)
        return Hosts(self.sites(target).__getitem__, kind, target)

    def hold(self, specs: Iterable[HostSpec]) -> None:
        """Lock each machine that answers. Any other fails later, when a case needs it."""
        sites = []
        for spec in {host.guest.metal if host.guest else host for host in specs}:
            with suppress(TeecostError):
                sites.append(self.site(spec))
        # Every campaign locks in this order, so no two wait for each other.
        first: dict[str, Site] = {}
        for site in sorted(sites, key=lambda site: site.machine):
            site.lock = first.setdefault(site.machine, site).lock
            with suppress(HostError):
                site.lock.ensure()
                self.held.append(site)

    def admit(self, target: TargetSpec, side: str) -> None:
        """Raise an error if a host lacks the target's TEE, or a baseline's host has a TEE."""
        for role, site in self.sites(target).by_role.items():
            fault = None if role == CLIENT else refusal(target.kind, side == "baseline", site.tee)
            if fault and not target.override:
                raise TeecostError(
                    f"target {target.name} is refused: host {site.name} {fault}. To measure it "
                    "anyway, give the target an `override:` with your reason; figures will show it."
                )

    def probe(self, target: TargetSpec, baseline_of: str | None = None) -> Evidence:
        """Launch a trial on the target, and give the evidence that it leaves."""

        def launch() -> Evidence:
            site, kind = self.sites(target)[SERVER], TARGETS[target.kind].configured(target)
            trial = TARGETS[baseline_of].baseline_trial(site.programs) if baseline_of else None
            job = trial or kind.trial(site.programs)
            ready = kind.prepare(site, job)
            done = site.execute(job, ready, 60 + ready.launch_seconds)
            if done.error:
                raise HostError(f"target {target.name} cannot launch anything: {done.error}")
            return with_usage(done.evidence, done.usage)

        return self.once((target, baseline_of), launch)

    def compare_hosts(self, comparison: Comparison) -> list[twins.Difference]:
        sides = self.sites(comparison.baseline), self.sites(comparison.target)
        state = tuple((site, site.renewals) for side in sides for site in side.by_role.values())
        return self.once(("twins", state), lambda: twins.compare_hosts(comparison, *sides))

    def inspect(self, series: Series) -> dict[str, Setup]:
        """Let the experiment inspect each side, and give by side what has to be alike."""
        return {
            side: series.experiment.inspect(self.hosts_of(target), series.case)
            for side, target in series.sides.items()
        }

    def find_obstacle(self, comparison: Comparison) -> str | None:
        """Say why the hosts cannot make the two sides differ as the target's kind asks."""
        for side, other in (
            (comparison.baseline, comparison.target.kind),
            (comparison.target, None),
        ):
            if fault := objection(side.kind, other, self.probe(side, other)):
                return f"on host {side.host.name} {fault}"
        return None

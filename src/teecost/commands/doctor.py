"""`teecost doctor`: what a campaign would find on each target. Loads no data.

It takes no lock, but for that of a host on which it has to boot guests.
"""

from collections import Counter, defaultdict
from dataclasses import replace

from teecost.commands import allocator, rent
from teecost.commands.provision import lacking, needed, service_warning, upgrade_warning
from teecost.config.model import Comparison, Config, HostSpec, TargetSpec
from teecost.engines import ENGINES
from teecost.errors import NotInstalled, TeecostError, Unavailable
from teecost.experiments.databases.database import DatabaseExperiment
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts import packages, record
from teecost.hosts.job import CLIENT, SERVER
from teecost.hosts.site import Site
from teecost.measure import choice, pair, rehearsal, twins
from teecost.measure.fleet import Fleet
from teecost.measure.plan import needs_kernels, plan
from teecost.store.attestation import taking
from teecost.study import Study
from teecost.targets import TARGETS
from teecost.targets.refusal import refusal

OK, WARN, FAIL = "ok", "warn", "FAIL"
# Above these, other work is likely to show in a ratio.
LOAD_PER_CPU = 0.25
STEAL_PERCENT = 2
NOISE = "cat /proc/loadavg; head -n 1 /proc/stat; sleep 0.5; head -n 1 /proc/stat"


def noise(sample: str, facts: record.Record) -> list[tuple[str, str]]:
    """Findings from the output of `NOISE`."""
    loads, *times = sample.splitlines()
    # Up to steal, the eighth: the guest times that follow are counted in user time too.
    before, after = ([int(ticks) for ticks in line.split()[1:9]] for line in times)
    load = float(loads.split()[0])
    steal = 100 * (after[-1] - before[-1]) / max(1, sum(after) - sum(before))
    governor = facts.get("governor")
    checks = [
        (f"load {load:.2f}", load > LOAD_PER_CPU * int(facts.get("cpus", 1)), "End other work."),
        (f"steal {steal:.1f} %", steal > STEAL_PERCENT, "Use an instance with dedicated cores."),
        (
            f"governor {governor or 'not exposed'}",
            governor not in (None, "performance"),
            "Run: sudo cpupower frequency-set --governor performance",
        ),
    ]
    calm = ", ".join(fact for fact, bad, _ in checks if not bad)
    return [(OK, calm)] * bool(calm) + [
        (WARN, f"{fact}. {fix}") for fact, bad, fix in checks if bad
    ]


def _impatient(target: TargetSpec) -> TargetSpec:
    """Someone is waiting for the answer, so a dead host gets one try."""

    def once(host: HostSpec) -> HostSpec:
        if guest := host.guest:  # its sshd may be the last to start
            return replace(host, guest=replace(guest, metal=once(guest.metal)))
        return replace(host, patience=0)

    roles = tuple((role, once(host)) for role, host in target.roles)
    return replace(target, host=once(target.host), roles=roles)


def _hasty(comparison: Comparison) -> Comparison:
    sides = {side: _impatient(getattr(comparison, side)) for side in ("baseline", "target")}
    return replace(comparison, baseline=sides["baseline"], target=sides["target"])


class _Doctor:
    def __init__(self, fleet: Fleet, config: Config) -> None:
        self.fleet, self.config = fleet, config
        self.counts: Counter[str] = Counter()
        self.sites: dict[tuple[str, str], Site] = {}
        self.needs = needed(config)
        # By target and engine, then by role.
        self.versions: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
        self.launching: set[str] = set()
        self.plan = plan(config)
        # By the key of a series, why a host cannot hold it.
        self.left_out: dict[str, str] = {}
        # The experiments that no other engine can stand in for.
        self.insisting = {one.experiment.name for one in self.plan if not one.substitute}

    def say(self, level: str, topic: str, text: str) -> None:
        self.counts[level] += 1
        print(f"  {level:<5} {topic:<8} {text}", flush=True)

    def tee(self, target: TargetSpec, role: str, site: Site) -> None:
        evidence = " ".join(site.tee["evidence"]).rstrip(".") or "no evidence of a TEE"
        shown = f"{site.tee['kind']} ({site.tee['confidence']}): {evidence}"
        sides = {
            side
            for one in self.config.comparisons
            for side in ("baseline", "target")
            if getattr(one, side).name == target.name and role != CLIENT
        }
        faults = (refusal(target.kind, side == "baseline", site.tee) for side in sorted(sides))
        if not (fault := next(filter(None, faults), None)):
            self.say(OK, "TEE", shown)
        elif target.override:
            self.say(WARN, "TEE", f"{shown}. The host {fault}. Overridden: {target.override}")
        else:
            fix = "Correct the target's host or kind, or give it an `override:` with your reason."
            self.say(FAIL, "TEE", f"{shown}. Refused: the host {fault}. {fix}")

    def tools(self, target: TargetSpec, role: str, site: Site) -> None:
        needs, fix = set(self.needs[target.name, role]), f"teecost provision {site.name}"
        for engine in (one for one in ENGINES.values() if one.name in needs):
            title = engine.title or engine.name
            needs -= set(engine.needs)  # `find` says more about those
            try:
                version = engine.find(site).version
            except Unavailable as error:
                wanting = self.needs[target.name, role][engine.name]
                if isinstance(error, NotInstalled) and not wanting & self.insisting:
                    other = ENGINES[engine.substitute or ""].title
                    self.say(WARN, "tools", f"{error} Until then, {other} is measured. See: {fix}")
                else:
                    self.say(FAIL, "tools", f"{error} See: {fix}")
            else:
                self.versions[target.name, title][role] = version
                self.say(OK, "tools", f"{title} {version}")
        for name, need in lacking(site.host, needs).items():
            users = [EXPERIMENTS[one] for one in sorted(self.needs[target.name, role][name])]
            absent = f"host {site.name} has no {', '.join(need['programs'])}"
            if any(isinstance(one, DatabaseExperiment) for one in users):
                self.say(FAIL, "tools", f"{absent}. Run: {fix}")
                continue
            effects = " and ".join(
                f"{one.name} runs without {one.optional[name]}"
                if name in one.optional
                else f"{one.name} is skipped"
                for one in users
            )
            install = packages.how_to_install(name, packages.os_id(site.host))
            self.say(WARN, "tools", f"{absent}, so {effects}. {install}")

    def nodes(self, target: TargetSpec) -> None:
        for (name, title), by_role in self.versions.items():
            found = {role: version for role, version in by_role.items() if role != CLIENT}
            if name == target.name and len(set(found.values())) > 1:
                listed = ", ".join(f"{version} on the {role}" for role, version in found.items())
                self.say(FAIL, "tools", f"{title} differs: {listed}. Install one version.")

    def host(self, target: TargetSpec, role: str, spec: HostSpec) -> None:
        site = self.sites[target.name, role] = self.fleet.site(spec)
        self.say(OK, role, f"host {site.name} is reachable: {record.hardware(site.record)}")
        self.tee(target, role, site)
        self.say(OK, "tools", "the native programs match by hash, and start")
        self.tools(target, role, site)
        for level, text in noise(site.once("noise", lambda: site.host.run(NOISE)), site.record):
            self.say(level, "noise", text)
        for warning in filter(None, (service_warning(site.host), upgrade_warning(site.host))):
            self.say(WARN, "noise", warning)
        if site.tee["kind"] == "sev-snp" and role == SERVER:
            fault = taking.find_obstacle(site)
            self.say(WARN if fault else OK, "TEE", fault or "attestation reports can be taken")

    def launch(self, target: TargetSpec) -> None:
        site = self.sites[target.name, SERVER]
        findings = TARGETS[target.kind].configured(target).findings(site)
        if target.kind == "nitro":
            findings += allocator.findings(self.config, target, site)
        for one in findings:
            level = FAIL if one.fatal else WARN if one.fix else OK
            self.say(level, target.kind, f"{one.text}. {one.fix}" if one.fix else one.text)
        if any(one.fatal for one in findings):
            return
        if fault := pair.objection(target.kind, None, self.fleet.probe(target)):
            self.say(FAIL, "launch", f"{fault}. Use another host.")
        else:
            self.launching.add(target.name)
            self.say(OK, "launch", f"a command runs as {target.kind}")

    def rehearse(self, target: TargetSpec) -> None:
        if target.name not in self.launching:
            return
        site = self.sites[target.name, SERVER]
        found = rehearsal.left_out(self.plan, target, site)
        self.left_out |= found
        names = {one.key: one.experiment.name for one in self.plan}
        for (name, reason), count in Counter((names[k], text) for k, text in found.items()).items():
            self.say(WARN, name, f"{count} case{'s' * (count > 1)} would be left out: {reason}")
        if not found:
            self.say(OK, "room", f"every case at {self.config.scale} scale fits")
        kept = [one for one in self.plan if one.key not in self.left_out and not one.refusal]
        needed, free = rehearsal.workdir_bytes(kept, site.name), site.free_disk()
        text = (
            f"the campaign keeps about {needed / 1e9:,.1f} GB, and has room for {free / 1e9:,.1f}"
        )
        if needed > free:
            self.say(FAIL, "disk", f"{text}. Set the host's `workdir:` to a larger disk.")
        else:
            self.say(OK, "disk", text)

    def figures(self) -> None:
        if empty := rehearsal.stay_empty(self.config, self.plan, self.left_out):
            print("figures", flush=True)
            names = ", ".join(f"{item.paper} {rehearsal.name_item(item)}" for item in empty)
            self.say(WARN, "empty", f"these would get no run: {names}")

    def target(self, target: TargetSpec) -> None:
        print(f"target {target.name} ({target.kind})", flush=True)
        self.fleet.keep_guests([target.host])
        whole = True
        for role, spec in target.hosts.items():
            try:
                self.host(target, role, spec)
            except TeecostError as error:
                whole = False
                self.say(FAIL, role, str(error))
        self.nodes(target)
        if whole:
            try:
                self.launch(target)
                self.rehearse(target)
            except TeecostError as error:
                self.say(FAIL, "launch", str(error))

    def programs(self, target: str) -> dict[str, str]:
        """Give the hash of each tool that the experiments need and the target's host has."""
        site, catalogue = self.sites[target, SERVER], packages.catalogue()
        needs = catalogue["needs"] | catalogue["by_hand"]
        tools = (need for need in self.needs[target, SERVER] if need not in ENGINES)
        names = (name for need in tools for name in needs[need].get("programs", ()))
        paths = {name: packages.locate(site.host, name) for name in names}
        return {name: site.checksum(path)[:12] for name, path in paths.items() if path}

    def twins(self, comparison: Comparison) -> None:
        print(f"comparison {comparison.name}", flush=True)
        own = (one for one in self.plan if one.comparison == comparison and one.refusal)
        for name, reason in dict.fromkeys((one.experiment.name, one.refusal) for one in own):
            self.say(FAIL, name, str(reason))
        names = comparison.target.name, comparison.baseline.name
        if not all((name, SERVER) in self.sites for name in names):
            self.say(WARN, "twins", "not compared, since a host is not ready")
            return
        hasty = _hasty(comparison)
        self.fleet.keep_guests(hasty.guests)
        found, differences = [], list(self.fleet.compare_hosts(hasty))
        for series in (one for one in self.plan if one.comparison == comparison):
            try:
                if not series.refusal:
                    setups = self.fleet.inspect(replace(series, comparison=hasty))
                    differences += twins.compare(setups["baseline"], setups["target"])
            except TeecostError as error:
                is_database = isinstance(series.experiment, DatabaseExperiment)
                level = WARN if isinstance(error, Unavailable) and not is_database else FAIL
                found.append((level, series.experiment.name, str(error)))
        theirs, ours = map(self.programs, names)
        differences += [
            twins.Difference(twins.PROGRAMS, name, ours[name], theirs[name])
            for name in ours.keys() & theirs.keys()
            if ours[name] != theirs[name]
        ]
        for title in dict.fromkeys(title for _, title in self.versions):
            sides = [self.versions.get((name, title), {}) for name in names]
            for role in (SERVER, CLIENT):
                one, other = (side.get(role, side.get(SERVER)) for side in sides)
                if one and other and one != other:
                    differences.append(twins.Difference(twins.PROGRAMS, title, other, one))
                    break
        judged = twins.judge(comparison, differences)
        if judged["refused"]:
            found.append((FAIL, "twins", str(twins.refusal(comparison, judged["refused"]))))
        if judged["allowed"]:
            found.append(
                (WARN, "twins", f"accepted, and marked: {twins.name_all(judged['allowed'])}")
            )
        if judged["averaged"]:
            named = twins.name_all(judged["averaged"])
            found.append((OK, "twins", f"the interval over the replicates includes {named}"))
        if forced := dict.fromkeys(TARGETS[comparison.target.kind].forced.values()):
            self.say(OK, "twins", f"forced by {comparison.target.kind}: {'; '.join(forced)}")
        if comparison.baseline.name in self.launching:
            baseline = _impatient(comparison.baseline)
            evidence = self.fleet.probe(baseline, comparison.target.kind)
            if fault := pair.objection(baseline.kind, comparison.target.kind, evidence):
                found.append(
                    (FAIL, "twins", f"on host {baseline.host.name} {fault}. Use another host.")
                )
        for line in dict.fromkeys(found) or [(OK, "twins", "no difference found")]:
            self.say(*line)


def _choose_mechanisms(fleet: Fleet, config: Config) -> Config:
    """Leave out those that a campaign would, and say why. None of them is a fault."""
    hasty = tuple(map(_hasty, config.comparisons))
    try:
        unavailable = choice.try_out(fleet, replace(config, comparisons=hasty)).unavailable
    except TeecostError:
        return config  # the checks of its host give the cause
    for name, obstacle in unavailable.items():
        print(f"comparison {name} is left out: {obstacle}", flush=True)
    kept = tuple(one for one in config.comparisons if one.name not in unavailable)
    return replace(config, comparisons=kept)


def _check(fleet: Fleet, config: Config) -> Counter[str]:
    """Check one replicate, and count the lines of each level."""
    targets = {s.name: s for one in config.comparisons for s in (one.baseline, one.target)}
    checks = _Doctor(fleet, config)
    for target in targets.values():
        checks.target(_impatient(target))
    for comparison in (one for one in config.comparisons if not one.is_alone):
        checks.twins(comparison)
    checks.figures()
    return checks.counts


def doctor(study: Study, config: Config) -> int:
    if config.rent:
        print(rent.describe(config, config.rent), "Nothing was created.", sep="\n")
        return 0
    counts: Counter[str] = Counter()
    with Fleet(study, config.campaign, "teecost doctor", needs_kernels(config)) as fleet:
        if config.pairings is not None:
            config = _choose_mechanisms(fleet, config)
        for number in range(most := max(one.replicates for one in config.comparisons)):
            if most > 1:
                print(f"replicate {number + 1} of {most}", flush=True)
            own = tuple(one for one in config.comparisons if one.target.replicate == number)
            counts += _check(fleet, replace(config, comparisons=own))
    print(f"To fix: {counts[FAIL]}. Warnings: {counts[WARN]}.")
    return int(counts[FAIL] > 0)

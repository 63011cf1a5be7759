"""What a reader should know before trusting a campaign's ratios."""

import re
from collections import Counter, defaultdict
from typing import Any

from teecost.experiments import EXPERIMENTS
from teecost.hosts import load_generator
from teecost.hosts.job import CLIENT, SERVER, SETTINGS, UNVERIFIED
from teecost.hosts.setup import Setup, host_setup
from teecost.measure.twins import Difference, compare, name_all
from teecost.store.runs import Run
from teecost.targets import TARGETS
from teecost.targets.confidential import KINDS, unwatched

# Steal time is high above this share of a host's CPU time. The kernel counts it in ticks, so a
# small total says nothing.
STEAL_SHARE = 0.02
STEAL_SECONDS = 1.0
# Other work matters above this share. Our own waiting and the kernel's writing stay below it.
OTHER_SHARE = 0.2
# A command waits if it computes for less than this share of its time. Fewer bytes are our own SSH.
WAITING_SHARE, LEAST_NETWORK_BYTES = 0.6, 100_000
# File systems, as `df -T` names them, that may take direct I/O and still serve it from a cache.
CACHING = re.compile(r"zfs|nfs\d?|cifs|smb3|ceph|lustre|9p|virtiofs|fuse.*")
SHORTENED = "These runs are at `night` scale: not at the paper's durations, and with fewer points."


def cautions(runs: list[Run]) -> list[str]:
    by_comparison: dict[str, list[Run]] = defaultdict(list)
    for run in runs:
        by_comparison[run.manifest["comparison"]].append(run)
    archived = any("anonymised" in run.manifest for run in runs)
    return ["These runs came from an archive, without their hosts' names."] * archived + [
        f"{name}: {caution}"
        for name, group in by_comparison.items()
        for caution in (*stamps(group), *_between_sides(group))
    ]


def stamps(runs: list[Run]) -> list[str]:
    """What has to be said wherever a number from these runs is shown."""
    return [
        *overrides(runs),
        *unverified(runs),
        *unlike(runs),
        *_forced(runs),
        *_machines(runs),
        *_work_elsewhere(runs),
        *_grids(runs),
        *[SHORTENED] * any(run.manifest.get("scale") == "night" for run in runs),
        *_guests(runs),
        *_weak_evidence(runs),
        *_of_targets(runs),
        *unwatched(run.manifest for run in runs),
        *_steal(runs),
        *_other_load(runs),
        *_cached_disks(runs),
        *_load_generator(runs),
        *_plans(runs),
    ]


def overrides(runs: list[Run]) -> list[str]:
    found = []
    for manifest in (run.manifest for run in runs):
        if reason := manifest.get("override"):
            target, shown = manifest["target"], (manifest.get("tee") or {}).get("kind", "nothing")
            reason = " ".join(reason.split()).rstrip(".")
            found.append(
                f"OVERRIDE: the TEE check was waived for {target['name']}, which is declared "
                f"{target['kind']} and shows {shown}. Reason: {reason}."
            )
    return list(dict.fromkeys(found))


def unverified(runs: list[Run]) -> list[str]:
    targets = (
        run.manifest["target"] for run in runs if UNVERIFIED in run.manifest.get("server", ())
    )
    found = (
        f"UNVERIFIED: the server of {target['name']} was not found among the processes of host "
        f"{target['host']}, so that host's evidence says nothing of it."
        for target in targets
    )
    return list(dict.fromkeys(found))


def unlike(runs: list[Run]) -> list[str]:
    """Name the differences between the sides that the config accepts."""
    found = (Difference(**one) for run in runs for one in _accepted(run).get("allowed", ()))
    if not (differences := list(dict.fromkeys(found))):
        return []
    return [f"UNLIKE: the sides differ in {name_all(differences)}, which the ratio includes."]


def _accepted(run: Run) -> dict[str, list[dict[str, str]]]:
    return dict(run.manifest.get("unlike", {}))


def _forced(runs: list[Run]) -> list[str]:
    """Say what a TEE keeps from being the same on both sides."""
    found = []
    for run in runs:
        target = TARGETS.get(kind := run.manifest["target"]["kind"])
        seen = {one["aspect"] for one in _accepted(run).get("forced", ())}
        for aspect, how in target.forced.items() if target else ():
            if aspect in seen or (target and target.is_enclave):
                found.append(f"The ratio includes a difference that {kind} forces: {how}.")
    return list(dict.fromkeys(found))


def two_machines(runs: list[Run]) -> str:
    """If the sides of one comparison are two machines, give the clause that each finding needs."""
    sides = {run.manifest["side"]: run.manifest["target"] for run in runs}
    if len(sides) < 2 or sides["baseline"].get("ssh") == sides["target"].get("ssh"):
        return ""
    return (
        f"this compares the machines {sides['target']['host']} and {sides['baseline']['host']}, "
        "and cannot tell the TEE from the machine"
    )


def _machines(runs: list[Run]) -> list[str]:
    names = dict.fromkeys(run.manifest["comparison"] for run in runs)
    clauses = (two_machines([r for r in runs if r.manifest["comparison"] == n]) for n in names)
    return [f"{clause[0].upper()}{clause[1:]}." for clause in clauses if clause]


def _work_elsewhere(runs: list[Run]) -> list[str]:
    """Find commands that mostly wait, while the network or another process is at work."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for manifest in (run.manifest for run in runs if run.manifest["experiment"] == "command"):
        fields = ("wall_seconds", "cpu_seconds", "host_busy_seconds", "network_bytes")
        used = {name: manifest["usage"].get(name, 0) for name in fields}
        totals[manifest["parameters"]["command"]].update(used | {"runs": 1})
    return [
        f"The command '{name}' mostly waited for the network or for another process. Work that a "
        "process outside the target does is not measured under the target."
        for name, used in totals.items()
        if used["cpu_seconds"] < WAITING_SHARE * used["wall_seconds"]
        and (
            used["host_busy_seconds"] - used["cpu_seconds"]
            > (1 - WAITING_SHARE) * used["wall_seconds"]
            or used["network_bytes"] > LEAST_NETWORK_BYTES * used["runs"]
        )
    ]


def _grids(runs: list[Run]) -> list[str]:
    found = (
        f"The grid of {one['experiment']} is not the paper's: "
        f"the config set {', '.join(one['grid'])}."
        for one in (run.manifest for run in runs)
        if one.get("grid")
    )
    return list(dict.fromkeys(found))


def _guests(runs: list[Run]) -> list[str]:
    """Find what the host gives to launched guests that a ratio would take for the TEE's cost."""
    found, huge = [], defaultdict[str, dict[str, bool]](dict)
    for manifest in (
        run.manifest for run in runs if "huge_page_bytes" in run.manifest.get("guest", ())
    ):
        guest = manifest["guest"]
        huge[manifest["comparison"]][manifest["target"]["kind"]] = guest["huge_page_bytes"] > 0
        if guest["vhost"] is False and manifest["parameters"].get("link") == "network":
            found.append(
                "QEMU moved the guests' packets without vhost, which may limit both sides and hide "
                "an overhead. Give your user access to /dev/vhost-net."
            )
    # The few huge pages of QEMU's own heap say nothing of an SNP guest's private memory.
    if any(held.get("plain") and "sev-snp" in held for held in huge.values()):
        found.append(
            "The host gave the plain guest huge pages, which SEV-SNP's private memory lacks in "
            "Linux 6.11, so the ratio may include the page size. `guests: {huge_pages: false}` "
            "takes them from both."
        )
    return list(dict.fromkeys(found))


def _weak_evidence(runs: list[Run]) -> list[str]:
    found = []
    for manifest in (run.manifest for run in runs):
        target, roles = manifest["target"], manifest.get("roles") or {}
        if target["kind"] not in KINDS:
            continue
        for host in (manifest, *(one for role, one in roles.items() if role != CLIENT)):
            confidence = (host.get("tee") or {}).get("confidence", "unknown")
            if confidence != "verified":
                found.append(f"The TEE of {target['name']} is {confidence}, not verified.")
    return list(dict.fromkeys(found))


def _of_targets(runs: list[Run]) -> list[str]:
    found = []
    for manifest in (run.manifest for run in runs):
        if target := TARGETS.get(manifest["target"]["kind"]):
            texts = target.cautions(manifest.get("evidence") or {}, manifest["host"])
            found += [f"In {manifest['experiment']}, {text}" for text in texts]
    return list(dict.fromkeys(found))


def _steal(runs: list[Run]) -> list[str]:
    stolen: dict[tuple[str, str], float] = defaultdict(float)
    offered: dict[tuple[str, str], float] = defaultdict(float)
    for manifest in (run.manifest for run in runs):
        key, usage = (manifest["target"]["name"], manifest["experiment"]), manifest.get("usage", {})
        if "steal_seconds" in usage:
            stolen[key] += usage["steal_seconds"]
            offered[key] += usage["wall_seconds"] * int(manifest["host"].get("cpus", 1))
    return [
        f"Steal time was {100 * seconds / offered[key]:.0f} % of the CPU time of {key[0]} "
        f"during {key[1]}."
        for key, seconds in stolen.items()
        if seconds >= STEAL_SECONDS and seconds > STEAL_SHARE * offered[key] > 0
    ]


def _other_load(runs: list[Run]) -> list[str]:
    """Hold the CPU time of the whole host against that of the run's own processes on it."""
    others: dict[tuple[str, str], float] = defaultdict(float)
    walls: dict[tuple[str, str], float] = defaultdict(float)
    cpus = {}
    for manifest in (run.manifest for run in runs):
        usage, roles = manifest.get("usage", {}), manifest.get("roles") or {}
        parts = [(manifest.get("role", SERVER), usage), *usage.get("services", {}).items()]
        boot = manifest["host"].get("boot_id")
        here = [u for role, u in parts if roles.get(role, manifest)["host"].get("boot_id") == boot]
        if here := [one for one in here if "host_busy_seconds" in one]:
            widest = max(here, key=lambda one: one["wall_seconds"])
            own = sum(one["user_seconds"] + one["system_seconds"] for one in here)
            key = manifest["target"]["host"], manifest["experiment"]
            others[key] += widest["host_busy_seconds"] - own
            walls[key] += widest["wall_seconds"]
            cpus[key] = int(manifest["host"].get("cpus", 1))
    return [
        f"Other work kept {seconds / walls[key]:.1f} of the {cpus[key]} CPUs of host {key[0]} busy "
        f"during {key[1]}. End it, and measure under a new campaign name."
        for key, seconds in others.items()
        if seconds >= STEAL_SECONDS and seconds > OTHER_SHARE * cpus[key] * walls[key]
    ]


def _cached_disks(runs: list[Run]) -> list[str]:
    found = [
        f"The disk {manifest['parameters']['disk']} of {manifest['target']['name']} has the file "
        f"system {system}, which can cache direct I/O, so fio may have measured that cache."
        for manifest in (run.manifest for run in runs)
        if manifest["experiment"] == "fio"
        and CACHING.fullmatch(system := manifest["host"].get("file_system", ""))
    ]
    return list(dict.fromkeys(found))


def _beside_server(run: Run) -> bool:
    client = (run.manifest.get("roles") or {}).get(CLIENT)
    return client is None or client["host"].get("boot_id") == run.manifest["host"].get("boot_id")


def limited_by_generator(runs: list[Run]) -> bool:
    """Whether the load generator was the bottleneck in any of these runs."""
    uses = ((load_generator.use(run.stdout), run) for run in runs)
    return any(use and use.is_bottleneck(_beside_server(run)) for use, run in uses)


def _load_generator(runs: list[Run]) -> list[str]:
    watched: dict[str, list[tuple[load_generator.Use, bool]]] = defaultdict(list)
    for run in runs:
        if use := load_generator.use(run.stdout):
            watched[run.manifest["experiment"]].append((use, _beside_server(run)))
    found = []
    for experiment, uses in watched.items():
        if limited := [use for use, beside in uses if use.is_bottleneck(beside)]:
            worst = max(limited, key=lambda use: use.busy / use.usable)
            found.append(
                f"The load generator, not the server, was the bottleneck in {len(limited)} of "
                f"{len(uses)} runs of {experiment}: it kept up to {worst.busy:.1f} of its "
                f"{worst.usable:g} CPUs busy. Give the role `client` a larger host."
            )
        if shares := [use.busy / use.offered for use, beside in uses if beside]:
            found.append(
                f"The load generator of {experiment} shares the server's CPUs, and took up to "
                f"{100 * max(shares):.0f} % of them."
            )
    return found


def plans_of(run: Run) -> dict[str, str]:
    """Give each query's plan, if the run has plans."""
    if "plans" in run.manifest:  # a table's copy of the run has them in place of its output
        return dict(run.manifest["plans"])
    experiment = EXPERIMENTS.get(run.manifest["experiment"])
    samples = (
        experiment.parse(run.stdout) if experiment and experiment.has_plans(run.stdout) else []
    )
    query = run.manifest["parameters"].get("query", "") if samples else ""
    return {" ".join(map(str, one.labels.values())) or query: one.notes["plan"] for one in samples}


def differing_plans(runs: list[Run]) -> dict[tuple[str, str], dict[str, str]]:
    """Give each side's plan, by experiment with engine and query, where a pair's plans differ."""
    shapes: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for run in runs:
        manifest = run.manifest
        for name, plan in plans_of(run).items():
            place = f"{manifest['experiment']} on {manifest['parameters']['engine']}"
            shapes[place, name, manifest["pair"]["id"]][manifest["side"]] = plan
    return {key[:2]: sides for key, sides in shapes.items() if len(set(sides.values())) > 1}


def _plans(runs: list[Run]) -> list[str]:
    differing: dict[str, list[str]] = defaultdict(list)
    for place, name in differing_plans(runs):
        differing[place].append(name)
    return [
        f"The twins ran different plans in {place} ({', '.join(names)}), which those ratios "
        "include. The column `plan` has them."
        for place, names in differing.items()
    ]


def _between_sides(runs: list[Run]) -> list[str]:
    """Find differences that measuring did not refuse: those of fio's disks, and of earlier runs."""
    cases: dict[str, dict[str, Any]] = defaultdict(dict)
    for run in runs:
        cases[run.manifest.get("series", "")][run.manifest["side"]] = run.manifest
    found = []
    for sides in (sides for sides in cases.values() if len(sides) == 2):
        baseline, target = (_recorded_setup(sides[side]) for side in ("baseline", "target"))
        accepted = sides["target"].get("unlike", {}).values()
        known = {one["aspect"] for listed in accepted for one in listed}
        found += [one for one in compare(baseline, target) if one.aspect not in known]
    if not found:
        return []
    return [
        f"the sides differ in {name_all(list(dict.fromkeys(found)))}, which the ratio includes."
    ]


def _recorded_setup(manifest: dict[str, Any]) -> Setup:
    setup = host_setup(manifest["host"])
    setup["file_system"] = {"": manifest["host"].get("file_system", "")}
    if "setup" not in manifest:
        setup["settings"] = manifest.get("server", {}).get(SETTINGS, {})
    return setup


def proviso(runs: list[Run]) -> str:
    """Give the end of the sentence that states a finding from these runs of one comparison."""
    aspects = dict.fromkeys(one["aspect"] for r in runs for one in _accepted(r).get("allowed", ()))
    clauses = [two_machines(runs), aspects and f"the sides are unlike in {', '.join(aspects)}"]
    if _work_elsewhere(runs):
        clauses.append(
            "a command mostly waited for another process, which may be outside the target"
        )
    return "".join(f"; {clause}" for clause in clauses if clause)

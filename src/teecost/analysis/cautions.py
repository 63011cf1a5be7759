"""What a reader should know before trusting a campaign's ratios."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from teecost.config.model import MIN_REPLICATES
from teecost.errors import Problem
from teecost.hosts import load_generator
from teecost.hosts.job import CLIENT, SERVER, SETTINGS, UNVERIFIED
from teecost.hosts.setup import Setup, host_setup
from teecost.measure.twins import Difference, compare, name_all
from teecost.store.pairs import replicate_of
from teecost.store.rows import parse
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


def find_cautions(runs: list[Run]) -> list[Problem]:
    places: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        places[run.manifest["experiment"], run.manifest["comparison"]].append(run)
    return [
        replace(problem, experiment=experiment, comparison=comparison)
        for (experiment, comparison), own in places.items()
        for find in FINDERS
        for problem in dict.fromkeys(find(own))
    ]


def _overrides(runs: list[Run]) -> Iterator[Problem]:
    for manifest in (run.manifest for run in runs if run.manifest.get("override")):
        target, shown = manifest["target"], (manifest.get("tee") or {}).get("kind", "nothing")
        yield Problem(
            "override",
            f"OVERRIDE: the TEE check was waived for {target['name']}, which is declared "
            f"{target['kind']} and shows {shown}. "
            f"Reason: {' '.join(manifest['override'].split()).rstrip('.')}.",
            proviso="the check of its TEE was waived (OVERRIDE)",
        )


def _unverified(runs: list[Run]) -> Iterator[Problem]:
    for manifest in (run.manifest for run in runs if UNVERIFIED in run.manifest.get("server", ())):
        name, host = manifest["target"]["name"], manifest["target"]["host"]
        yield Problem(
            "unverified",
            f"UNVERIFIED: the server of {name} was not found among the processes of host {host}, "
            "so that host's evidence says nothing of it.",
            proviso=f"the server of {name} is unverified",
        )


def _recorded_setup(manifest: dict[str, Any]) -> Setup:
    setup = host_setup(manifest["host"])
    setup["file_system"] = {"": manifest["host"].get("file_system", "")}
    if "setup" not in manifest:
        setup["settings"] = manifest.get("server", {}).get(SETTINGS, {})
    return setup


def _unlike(runs: list[Run]) -> Iterator[Problem]:
    """Name the differences that the config accepts, and any that only the manifests show."""
    cases: dict[str, dict[str, Any]] = defaultdict(dict)
    for run in runs:
        cases[run.manifest.get("series", "")][run.manifest["side"]] = run.manifest
    found = []
    for sides in (sides for sides in cases.values() if len(sides) == 2):
        baseline, target = sides["baseline"], sides["target"]
        accepted = target.get("unlike", {})
        found += [Difference(**one) for one in accepted.get("allowed", ())]
        known = {one["aspect"] for listed in accepted.values() for one in listed}
        known |= {"memory"} if "guest" in target["target"] else set()
        shown = compare(_recorded_setup(baseline), _recorded_setup(target))
        found += [difference for difference in shown if difference.aspect not in known]
    if found := list(dict.fromkeys(found)):
        aspects = ", ".join(dict.fromkeys(difference.aspect for difference in found))
        reason = f"UNLIKE: the sides differ in {name_all(found)}, which the ratio includes."
        yield Problem("unlike", reason, proviso=f"the sides are unlike in {aspects}")


def _two_machines(runs: list[Run]) -> Iterator[Problem]:
    cases: dict[str, set[int]] = defaultdict(set)
    hosts: dict[str, dict[str, str | None]] = defaultdict(dict)
    for manifest in (run.manifest for run in runs):
        cases[str(manifest.get("parameters"))].add(replicate_of(manifest))
        hosts[manifest["side"]][manifest["target"].get("host")] = manifest["target"].get("ssh")
    if len(hosts) < 2 or set(hosts["baseline"].values()) == set(hosts["target"].values()):
        return
    if len(set.intersection(*cases.values())) < MIN_REPLICATES:
        *others, last = (*hosts["target"], *hosts["baseline"])
        clause = (
            f"compares the machines {', '.join(others)} and {last}, "
            "and cannot tell the TEE from the machine"
        )
        yield Problem("two-machines", f"This {clause}.", proviso=f"this {clause}")


def _speeds(runs: list[Run]) -> Iterator[Problem]:
    for manifest in (run.manifest for run in runs if "unlike" in run.manifest):
        for found in manifest["unlike"].get("averaged", ()):
            where = f"The machines of replicate {replicate_of(manifest) + 1}"
            yield Problem("speed", f"{where} differ in {Difference(**found)}.")


def _of_kinds(runs: list[Run]) -> Iterator[Problem]:
    """Give what the target's kind has to say, and the differences that it forces."""
    for manifest in (run.manifest for run in runs if run.manifest["target"]["kind"] in TARGETS):
        target = TARGETS[manifest["target"]["kind"]]
        for text in target.cautions(manifest.get("evidence") or {}, manifest["host"]):
            yield Problem("setup", text[0].upper() + text[1:])
        seen = {one["aspect"] for one in manifest.get("unlike", {}).get("forced", ())}
        for aspect, how in target.forced.items():
            if aspect in seen or target.is_enclave:
                reason = f"The ratio includes a difference that {target.kind} forces: {how}."
                yield Problem("forced", reason)
    yield from (Problem("setup", text) for text in unwatched(run.manifest for run in runs))


def _work_elsewhere(runs: list[Run]) -> Iterator[Problem]:
    """Find commands that mostly wait, while the network or another process is at work."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for manifest in (run.manifest for run in runs if run.manifest["experiment"] == "command"):
        fields = ("wall_seconds", "cpu_seconds", "host_busy_seconds", "network_bytes")
        usage = {name: manifest["usage"].get(name, 0) for name in fields}
        totals[manifest["parameters"]["command"]].update(usage | {"runs": 1})
    for name, used in totals.items():
        elsewhere = used["host_busy_seconds"] - used["cpu_seconds"]
        if used["cpu_seconds"] < WAITING_SHARE * used["wall_seconds"] and (
            elsewhere > (1 - WAITING_SHARE) * used["wall_seconds"]
            or used["network_bytes"] > LEAST_NETWORK_BYTES * used["runs"]
        ):
            yield Problem(
                "outside-work",
                f"The command '{name}' mostly waited for the network or for another process. Work "
                "that a process outside the target does is not measured under the target.",
                proviso="a command mostly waited for a process that may be outside the target",
            )


def _of_manifests(runs: list[Run]) -> Iterator[Problem]:
    for manifest in (run.manifest for run in runs):
        if grid := manifest.get("grid"):
            yield Problem("grid", f"The grid is not the paper's: the config set {', '.join(grid)}.")
        if manifest.get("scale") == "night":
            yield Problem("shortened", SHORTENED)
        if "anonymised" in manifest:
            yield Problem("archived", "These runs came from an archive, without hosts' names.")
        if manifest.get("tools", {}).get("buffers") == "cold":
            query = manifest["parameters"]["query"]
            yield Problem("cold", f"'{query}' writes, so it is timed once, with cold buffers.")
        if CACHING.fullmatch(system := manifest["host"].get("file_system", "")):
            yield Problem(
                "setup",
                f"The disk {manifest['parameters']['disk']} of {manifest['target']['name']} has "
                f"the file system {system}, which can cache direct I/O, so fio may have measured "
                "that cache.",
            )


def _guests(runs: list[Run]) -> Iterator[Problem]:
    """Find what the host gives to launched guests that a ratio would take for the TEE's cost."""
    has_huge_pages = {}
    for manifest in (r.manifest for r in runs if "huge_page_bytes" in r.manifest.get("guest", ())):
        guest = manifest["guest"]
        has_huge_pages[manifest["target"]["kind"]] = guest["huge_page_bytes"] > 0
        if guest["vhost"] is False and manifest["parameters"].get("link") == "network":
            yield Problem(
                "setup",
                "QEMU moved the guests' packets without vhost, which may limit both sides and hide "
                "an overhead.",
                fix="Give your user access to /dev/vhost-net.",
            )
    # The few huge pages of QEMU's own heap say nothing of an SNP guest's private memory.
    if has_huge_pages.get("plain") and "sev-snp" in has_huge_pages:
        yield Problem(
            "setup",
            "The host gave the plain guest huge pages, which SEV-SNP's private memory lacks in "
            "Linux 6.11, so the ratio may include the page size.",
            fix="`guests: {huge_pages: false}` takes them from both.",
        )


def _weak_evidence(runs: list[Run]) -> Iterator[Problem]:
    for manifest in (run.manifest for run in runs if run.manifest["target"]["kind"] in KINDS):
        name, roles = manifest["target"]["name"], manifest.get("roles") or {}
        for host in (manifest, *(one for role, one in roles.items() if role != CLIENT)):
            if (confidence := (host.get("tee") or {}).get("confidence", "unknown")) != "verified":
                yield Problem("weak-evidence", f"The TEE of {name} is {confidence}, not verified.")


def _noise(runs: list[Run]) -> Iterator[Problem]:
    """Find stolen time, and CPU time of the whole host that is not that of the run's processes."""
    totals: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    # The cases that shared a run all have its usage, and only the first has its command.
    counted = (run for run in runs if run.manifest.get("command") != "" and "usage" in run.manifest)
    for manifest in (run.manifest for run in counted):
        usage, roles, host = manifest["usage"], manifest.get("roles") or {}, manifest["host"]
        total = totals[manifest["target"].get("host", ""), int(host.get("cpus", 1))]
        total.update(stolen=usage.get("steal_seconds", 0), wall=usage.get("wall_seconds", 0))
        parts = [(manifest.get("role", SERVER), usage), *usage.get("services", {}).items()]
        if here := [
            part
            for role, part in parts
            if roles.get(role, manifest)["host"].get("boot_id") == host.get("boot_id")
            and "host_busy_seconds" in part
        ]:
            widest = max(here, key=lambda part: part["wall_seconds"])
            ours = sum(part["user_seconds"] + part["system_seconds"] for part in here)
            total.update(other=widest["host_busy_seconds"] - ours, watched=widest["wall_seconds"])
    for (name, cpus), total in totals.items():
        if total["stolen"] >= max(STEAL_SECONDS, STEAL_SHARE * cpus * total["wall"]):
            share = 100 * total["stolen"] / (cpus * total["wall"])
            yield Problem("noise", f"Steal time was {share:.0f} % of the CPU time of host {name}.")
        if total["other"] >= max(STEAL_SECONDS, OTHER_SHARE * cpus * total["watched"]):
            busy = min(cpus, total["other"] / total["watched"])
            reason = f"Other work kept {busy:.1f} of the {cpus} CPUs of host {name} busy."
            yield Problem("noise", reason, fix="End it, and measure under a new campaign name.")


def is_beside_server(run: Run) -> bool:
    client = (run.manifest.get("roles") or {}).get(CLIENT)
    return client is None or client["host"].get("boot_id") == run.manifest["host"].get("boot_id")


def _load_generator(runs: list[Run]) -> Iterator[Problem]:
    uses = [(use, is_beside_server(r)) for r in runs if (use := load_generator.use(r.stdout))]
    if limited := [use for use, is_beside in uses if use.is_bottleneck(is_beside)]:
        worst = max(limited, key=lambda use: use.busy / use.usable)
        yield Problem(
            "load-generator",
            f"The load generator, not the server, was the bottleneck in {len(limited)} of "
            f"{len(uses)} runs: it kept up to {min(worst.busy, worst.usable):.1f} of its "
            f"{worst.usable:g} CPUs busy.",
            fix="Give the role `client` a larger host.",
        )
    if shares := [min(100, 100 * use.busy / use.offered) for use, is_beside in uses if is_beside]:
        yield Problem(
            "shared-cpus",
            f"The load generator shares the server's CPUs, and took up to {max(shares):.0f} % of "
            "them.",
        )


def differing_plans(runs: list[Run]) -> list[dict[str, str]]:
    """Give the `comparison`, the `query` and each side's plan wherever a pair's plans differ."""
    shapes: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
    for run in (run for run in runs if "engine" in run.manifest.get("parameters", ())):
        manifest = run.manifest
        for sample in (sample for sample in parse(run) if "plan" in sample.notes):
            name = " ".join(map(str, sample.labels.values())) or manifest["parameters"]["query"]
            query = f"{name} on {manifest['parameters']['engine']}"
            pair = shapes[manifest["comparison"], query, manifest["pair"]["id"]]
            pair[manifest["side"]] = sample.notes["plan"]
    found = {key[:2]: sides for key, sides in shapes.items() if len(set(sides.values())) > 1}
    return [{"comparison": key[0], "query": key[1]} | sides for key, sides in found.items()]


def _plans(runs: list[Run]) -> Iterator[Problem]:
    if queries := ", ".join(found["query"] for found in differing_plans(runs)):
        reason = f"The sides ran different plans for {queries}, which those ratios include."
        yield Problem("plans", reason, fix="The column `plan` has them.")


FINDERS = (
    *(_overrides, _unverified, _unlike, _two_machines, _of_kinds, _work_elsewhere, _of_manifests),
    *(_guests, _weak_evidence, _noise, _load_generator, _plans, _speeds),
)

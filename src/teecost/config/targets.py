"""The config's targets, and the comparisons between them."""

from typing import Any

from teecost.config import automatic, guests, syntax
from teecost.config.layers import Layers
from teecost.config.model import Comparison, EnclaveSpec, HostSpec, TargetSpec
from teecost.config.syntax import KeyPath
from teecost.errors import suggest
from teecost.targets import TARGETS


def read_enclave(layers: Layers, path: KeyPath, target: dict[str, Any]) -> EnclaveSpec | None:
    if not (given := target.get("enclave")):
        return None
    kind = target["kind"]
    for key in (key for key in given if key not in TARGETS[kind].enclave_keys):
        kinds = " or ".join(name for name, other in TARGETS.items() if key in other.enclave_keys)
        layers.fail(
            (*path, "enclave", key),
            f"only the kind {kinds} takes `{key}:`, and this target is {kind}. Remove it.",
        )
    return EnclaveSpec(
        given.get("vcpus"),
        syntax.byte_count(given["memory"]) if "memory" in given else None,
        given.get("debug") == "true",
        given.get("blobs"),
        given.get("files") == "encrypted",
        given.get("inner_hop") == "library",
    )


def _replicates(layers: Layers, name: str, hosts: dict[str, HostSpec]) -> list[TargetSpec]:
    """Give a target once for each host that it lists. A role with one host serves all of them."""
    path, target = ("targets", name), layers.values["targets"][name]

    def find(given: str | list[str], *keys: str) -> list[HostSpec]:
        listed = [given] if isinstance(given, str) else given
        return [hosts[layers.refer((*path, *keys), "host", host, hosts)] for host in listed]

    kind = layers.refer((*path, "kind"), "target kind", target["kind"], TARGETS)
    servers, roles = find(target["host"], "host"), {}
    if len({host.ssh for host in servers}) < len(servers):
        layers.fail(
            (*path, "host"),
            f"two hosts of {name} have the same `ssh:`. Each replicate needs a machine of its own.",
        )
    for role, given in sorted(target.get("roles", {}).items()):
        own = find(given, "roles", role)
        for guest in (host for host in own if host.guest):
            layers.fail(
                (*path, "roles", role), f"the guest {guest.name} cannot have a role. Name a host."
            )
        roles[role] = own * len(servers) if len(own) == 1 else own
        if len(roles[role]) != len(servers):
            layers.fail(
                (*path, "roles", role),
                f"the role {role} lists {len(own)} hosts, and {name} {len(servers)}. List one for "
                "each of them, or one for all.",
            )
    return [
        TargetSpec(
            name,
            kind,
            server,
            tuple((role, own[number]) for role, own in roles.items()),
            target.get("override"),
            read_enclave(layers, path, target),
            number,
        )
        for number, server in enumerate(servers)
    ]


def _listed(
    layers: Layers, index: int, entry: dict[str, Any], targets: dict[str, list[TargetSpec]]
) -> list[Comparison]:
    """Give one entry of `comparisons` once for each replicate."""
    path: KeyPath = ("comparisons", index)
    plain = [name for name, (target, *_) in targets.items() if target.kind == "plain"]
    target = layers.refer((*path, "target"), "target", entry["target"], targets)
    if (baseline := entry["baseline"]) not in plain:
        fault = "is not of kind plain" if baseline in targets else "is not among the targets"
        fix = suggest(baseline, plain) if plain else "Add a target with `kind: plain`."
        layers.fail((*path, "baseline"), f"the baseline '{baseline}' {fault}. {fix}")
    if target == baseline:
        layers.fail(
            path,
            f"'{target}' is its own baseline. To compare a machine with itself, "
            "add a second target of kind plain.",
        )
    if (count := len(targets[target])) != len(targets[baseline]):
        layers.fail(
            path,
            f"{target} lists {count} host{'s' * (count > 1)}, and {baseline} "
            f"{len(targets[baseline])}. Give each replicate a baseline of its own.",
        )
    allowed = tuple(syntax.names(entry.get("allow_unlike", [])))
    found = [
        Comparison(*sides, allow_unlike=allowed, replicates=count)
        for sides in zip(targets[target], targets[baseline], strict=True)
    ]
    machines = [ssh for own in found for ssh in {own.target.host.ssh, own.baseline.host.ssh}]
    if len(set(machines)) < len(machines):
        layers.fail(
            path,
            f"one machine is in two replicates of {found[0].name}. List the hosts of {target} "
            f"and {baseline} in the same order.",
        )
    if len({host.guest.size for host in found[0].guests if host.guest}) > 1:
        layers.fail(path, f"the guests of {found[0].name} differ in size. Take one size.")
    return found


def comparisons(layers: Layers, machines: dict[str, HostSpec]) -> tuple[Comparison, ...]:
    found = guests.comparisons(layers, machines)
    targets = {side.name: [side] for pair in found for side in (pair.baseline, pair.target)}
    hosts = machines | {name: target.host for name, (target,) in targets.items()}
    targets |= {name: _replicates(layers, name, hosts) for name in layers.values.get("targets", {})}
    if (listed := layers.values.get("comparisons", [])) == automatic.AUTO:
        for name in (name for name, own in targets.items() if len(own) > 1):
            layers.fail(
                ("targets", name, "host"),
                f"`comparisons: auto` takes one host for each target, and {name} has several. "
                "List the comparisons.",
            )
        single = {name: target for name, (target,) in targets.items()}
        return (*found, *automatic.comparisons(layers, single))
    for index, entry in enumerate(listed):
        own = _listed(layers, index, entry, targets)
        if any(comparison.name == own[0].name for comparison in found):
            layers.fail(("comparisons", index), f"{own[0].name} is listed twice. Remove one.")
        found += own
    return tuple(found)

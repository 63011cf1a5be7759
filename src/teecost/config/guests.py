"""The hosts, targets and comparisons that `guests:` stands for."""

from collections.abc import Collection
from dataclasses import replace
from ipaddress import IPv4Interface
from typing import Any

from teecost.config.layers import Layers
from teecost.config.model import Comparison, GuestSpec, HostSpec, TargetSpec
from teecost.config.syntax import KeyPath, byte_count
from teecost.errors import suggest
from teecost.experiments.registry import EXPERIMENTS
from teecost.targets.bounce import BOUNCE, KERNEL_OPTION

# Table II of Yan and Gopalan.
SIZES: dict[str, dict[str, Any]] = {
    "small": {"vcpus": 2, "memory": "4GiB"},
    "medium": {"vcpus": 8, "memory": "14GiB"},
    "large": {"vcpus": 112, "memory": "120GiB"},
}
GENERATIONS = ("sev", "sev-es", "sev-snp")
# Each begins the name of a guest, and its place is the guest's number. `twin` is a plain target.
PREFIXES = ("plain", *GENERATIONS, "twin", BOUNCE)
# The addresses that guests take on a bridge. `bounce` takes one more.
ADDRESSES = 5
AS_GIVEN = ("image", "kernel", "initrd", "append", "firmware", "firmware_variables", "qemu", "cpu")
WORKDIR = "/var/lib/teecost"


def _sizes(layers: Layers) -> dict[str, dict[str, Any]]:
    listed, sizes = layers.values["guests"].get("sizes", list(SIZES)), {}
    for index, name in enumerate(listed):
        key, own = (name, listed[name] or {}) if isinstance(listed, dict) else (index, {})
        sizes[name] = SIZES.get(name, {}) | own
        if not sizes[name].keys() >= {"vcpus", "memory"}:
            layers.fail(
                ("guests", "sizes", key),
                f"a size of your own needs both, as in `{name}: {{vcpus: 4, memory: 8GiB}}`. "
                f"Or take one of the paper's. {suggest(name, SIZES)}",
            )
    return sizes


def _bridge(layers: Layers, number: int) -> tuple[str, str] | None:
    if not (bridge := layers.values["guests"].get("bridge")):
        return None
    path = ("guests", "bridge", "address")
    try:
        first = IPv4Interface(bridge["address"])
    except ValueError:
        layers.fail(path, f"'{bridge['address']}' is no address such as 192.168.77.10/24.")
    net, count = first.network, max(ADDRESSES, number + 1)
    if not int(net.network_address) < int(first.ip) <= int(net.broadcast_address) - count:
        layers.fail(
            path,
            f"the guests take {count} addresses from {first.ip} on, and those are not all "
            f"for hosts of {net}. Choose another.",
        )
    return bridge["name"], f"{first.ip + number}/{net.prefixlen}"


def _target(
    layers: Layers, hosts: dict[str, HostSpec], prefix: str, size: str, own: dict[str, Any]
) -> TargetSpec:
    given, name, number = layers.values["guests"], f"{prefix}-{size}", PREFIXES.index(prefix)
    for key in ("hosts", "targets"):
        if name in layers.values.get(key, {}):
            layers.fail((key, name), f"'{name}' is the name of one of the guests. Rename it.")
    metal = hosts[layers.refer(("guests", "host"), "host", given["host"], hosts)]
    guest = GuestSpec(
        metal,
        prefix if prefix in GENERATIONS else "plain",
        size,
        own["vcpus"],
        byte_count(own["memory"]),
        number=number,
        disk=byte_count(given["disk"]) if "disk" in given else GuestSpec.disk,
        emulated=given.get("accelerator") == "tcg",
        bridge=_bridge(layers, number),
        huge_pages=given.get("huge_pages") != "false",
        **{key: given[key] for key in AS_GIVEN if key in given},
    )
    if prefix == BOUNCE:
        if not guest.kernel:
            layers.fail(
                ("guests", "kinds"),
                f"the kind {BOUNCE} adds {KERNEL_OPTION} to the kernel's command line, which an "
                "image's boot loader would not pass on. Give `kernel:`, `initrd:` and `append:`.",
            )
        guest = replace(guest, append=f"{guest.append or ''} {KERNEL_OPTION}".strip())
    path: KeyPath = ("guests", "sizes", size, "roles") if "roles" in own else ("guests", "roles")
    roles = tuple(
        (role, hosts[layers.refer((*path, role), "host", on, hosts)])
        for role, on in sorted(own.get("roles", given.get("roles", {})).items())
    )
    if guest.kind != "plain" and (twinned := [role for role, _ in roles if role != "client"]):
        layers.fail(
            (*path, twinned[0]),
            f"the role {twinned[0]} needs a host of each guest's own kind, and one guest runs at a "
            "time. Remove it: guests take only a `client`.",
        )
    if roles and not guest.bridge:
        layers.fail(
            path,
            "other hosts reach a guest only through a bridge. "
            "Add `bridge: {name: br0, address: 192.168.77.10/24}` to guests.",
        )
    address = guest.bridge[1].partition("/")[0] if guest.bridge else None
    host = HostSpec(
        name, metal.ssh, workdir=WORKDIR, address=address, patience=metal.patience, guest=guest
    )
    return TargetSpec(name, BOUNCE if prefix == BOUNCE else guest.kind, host, roles)


def comparisons(layers: Layers, hosts: dict[str, HostSpec]) -> list[Comparison]:
    """Each kind against the one plain guest of its size."""
    if not (given := layers.values.get("guests")):
        return []
    kinds = given.get("kinds", GENERATIONS)
    if given.get("accelerator") == "tcg" and set(kinds) & set(GENERATIONS):
        layers.fail(
            ("guests", "accelerator"),
            "tcg emulates no SEV. Remove `accelerator:`, or for a trial set `kinds: [plain]`.",
        )
    found = [
        Comparison(
            _target(layers, hosts, kind.replace("plain", "twin"), size, own),
            _target(layers, hosts, "plain", size, own),
        )
        for size, own in _sizes(layers).items()
        for kind in kinds
    ]
    names = [one.target.name for one in found]
    if twice := next((name for name in names if names.count(name) > 1), None):
        layers.fail(("guests", "sizes"), f"two guests would be named {twice}. Rename a size.")
    return found


def experiments(layers: Layers, default: Collection[str]) -> dict[str, list[str]]:
    """By size."""
    return {
        size: [
            layers.refer(("guests", "sizes", size, "experiments", n), "experiment", x, EXPERIMENTS)
            for n, x in enumerate(own.get("experiments", default))
        ]
        for size, own in (_sizes(layers) if "guests" in layers.values else {}).items()
    }


def frozen(
    by_size: dict[str, list[str]], everywhere: Collection[str] = ()
) -> dict[str, frozenset[str]]:
    return {size: frozenset([*names, *everywhere]) for size, names in by_size.items()}

"""Checks `rent:`, and gives the hosts and comparisons that it stands for."""

import re
from ipaddress import IPv4Network
from typing import Any

from teecost.config import syntax
from teecost.config.clouds import clouds
from teecost.config.layers import Layers
from teecost.config.model import MIN_REPLICATES, Comparison, HostSpec, RentSpec, TargetSpec
from teecost.config.targets import read_enclave
from teecost.errors import suggest
from teecost.targets import TARGETS

# A wider range than this is not one person's or one office's.
SHORTEST_PREFIX = 16
# A machine that stays silent for so many seconds is gone, and its twin costs money meanwhile.
PATIENCE = 180


def _address_range(layers: Layers, text: str) -> str:
    path = ("rent", "ssh_from")
    try:
        network = IPv4Network(text, strict=False)
    except ValueError:
        layers.fail(path, f"ssh_from is '{text}'. It must be your IPv4 address, or ADDRESS/BITS.")
    if network.prefixlen < SHORTEST_PREFIX:
        layers.fail(
            path,
            f"ssh_from is '{text}', which would open SSH to {network.num_addresses:,} addresses. "
            f"Give your own address, or a range of /{SHORTEST_PREFIX} or narrower.",
        )
    if not network.is_global:
        layers.fail(
            path,
            f"ssh_from is '{text}', from which no connection reaches a cloud. Give the public "
            "address that this machine has on the internet.",
        )
    return str(network)


def read(layers: Layers) -> RentSpec | None:
    """Check all that is given. Only renting needs the account, the range and the hours."""
    given: dict[str, Any] = layers.values.get("rent", {})
    if not given:
        return None
    for other in sorted(layers.values.keys() & {"hosts", "targets", "comparisons", "guests"}):
        layers.fail(
            (other,), f"`rent:` makes the hosts and the comparison. Remove it, or `{other}:`."
        )
    cloud = clouds()[layers.refer(("rent", "cloud"), "cloud", given["cloud"], clouds())]
    if (kind := given["kind"]) not in cloud.types:
        others = [name for name, other in clouds().items() if kind in other.types]
        fix = f"Use `cloud: {others[0]}`." if others else suggest(kind, cloud.types)
        layers.fail(("rent", "kind"), f"teecost rents no {kind} from {cloud.title}. {fix}")
    forms = {"account": cloud.account, "location": cloud.location, "type": cloud.types[kind]}
    for key, form in forms.items():
        if key in given and not re.fullmatch(form["pattern"], given[key], re.ASCII):
            layers.fail(("rent", key), f"{key} is '{given[key]}'. It must be {form['wanted']}.")
    if "hours" in given and not 1 <= float(given["hours"]) <= cloud.most_hours:
        layers.fail(
            ("rent", "hours"),
            f"hours is {given['hours']}. On {cloud.title} it must be from 1 to {cloud.most_hours}.",
        )
    return RentSpec(
        given["cloud"],
        kind,
        given["type"],
        given["location"],
        given.get("account", ""),
        _address_range(layers, given["ssh_from"]) if "ssh_from" in given else "",
        float(given.get("hours", 0)),
        float(given.get("price", 0)),
        given.get("replicates", MIN_REPLICATES),
        syntax.byte_count(given.get("disk", "100GiB")) >> 30,
    )


def comparisons(layers: Layers, spec: RentSpec) -> tuple[Comparison, ...]:
    """Give one for each replicate. An enclave has its baseline on the same machine."""
    given, name = layers.values["rent"], spec.kind.replace("plain", "twin")

    def host(prefix: str, number: int) -> HostSpec:
        label = f"{prefix}-{number + 1}"
        return HostSpec(
            label, label, patience=PATIENCE, price=spec.price, attest_with_sudo=True, rented=spec
        )

    found = []
    for number in range(spec.replicates):
        own = host(name, number)
        plain = own if TARGETS[spec.kind].is_enclave else host("plain", number)
        roles = (("client", host("client", number)),) if given.get("client") == "true" else ()
        enclave = read_enclave(layers, ("rent",), given)
        found.append(
            Comparison(
                TargetSpec(name, spec.kind, own, roles, enclave=enclave, replicate=number),
                TargetSpec("plain", "plain", plain, roles, replicate=number),
                allow_unlike=tuple(syntax.names(given.get("allow_unlike", []))),
                replicates=spec.replicates,
            )
        )
    return tuple(found)

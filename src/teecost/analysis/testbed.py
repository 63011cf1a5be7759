"""A campaign's machines and the guests on them, from the manifests of its runs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from teecost.hosts.cpu_list import ranges
from teecost.hosts.guests.topology import Topology, parse
from teecost.hosts.record import Record

Manifest = dict[str, Any]


def size_name(size: str) -> str:
    """As the paper spells its own."""
    return size.capitalize() if size in ("small", "medium", "large") else size


@dataclass
class Size:
    vcpus: int
    memory: int
    # The cache domains of the guests of each side.
    domains: dict[str, set[int]] = field(default_factory=dict)

    @property
    def places(self) -> dict[str, set[int]]:
        """Under "" those of the targets, and under "baseline" its own, if it has others."""
        own = self.domains.get("target") or self.domains["baseline"]
        other = self.domains.get("baseline", own)
        return {"": own} | ({"baseline": other} if other != own else {})

    @property
    def facts(self) -> dict[str, str]:
        """Under the headings of the paper's Table II."""
        places = (
            f"{'General VM: domain' if side else 'Domain'} {ranges(domains).replace('-', '–')}"
            for side, domains in self.places.items()
        )
        return {
            "Hardware threads": f"{self.vcpus} vCPU{'s' * (self.vcpus > 1)}",
            "Memory": f"{self.memory / 2**30:.4g} GiB",
            "Pinned to": "; ".join(places),
        }


@dataclass
class Machine:
    """A host of the config. A guest that teecost launched counts towards the host under it."""

    name: str
    record: Record = field(default_factory=dict)
    overridden: bool = False
    # What launched its guests, under the headings of the paper's Table I.
    software: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, Size] = field(default_factory=dict)

    @property
    def topology(self) -> Topology:
        """Without domains for runs whose record has none."""
        return parse(self.record)

    @property
    def further_facts(self) -> dict[str, str]:
        """Those that only Yan and Gopalan list, under their headings."""
        counts = sorted({sum(len(d.cores) for d in own) for own in self.topology.sockets})
        found = {
            "Cores per socket": " or ".join(map(str, counts)),
            "Host BIOS": self.record.get("bios", ""),
        }
        return {heading: text for heading, text in found.items() if text} | self.software


def _software(manifest: Manifest) -> dict[str, str]:
    guest = manifest["guest"]
    sev, command = guest["query_sev"], guest["command"]
    found = {
        "Guest kernel": manifest["host"].get("kernel", ""),
        "QEMU": guest["qemu"].removeprefix("QEMU emulator version "),
    }
    if sev.get("enabled"):
        found["SEV firmware"] = f"{sev['api-major']}.{sev['api-minor']} build {sev['build-id']}"
    if "-bios" in command:
        found["OVMF"] = command[command.index("-bios") + 1]
    elif firmware := manifest["target"]["guest"].get("firmware"):
        found["OVMF"] = firmware
    return found


def started(manifest: Manifest) -> str:
    return str(manifest["started"])


def machines(manifests: Iterable[Manifest]) -> list[Machine]:
    """By name, each as its latest run found it, with its sizes from the smallest."""
    found: dict[str, Machine] = {}
    for manifest in sorted(manifests, key=started):
        target = manifest["target"]
        guest = target.get("guest")
        name = (guest or target)["host"]
        machine = found.setdefault(name, Machine(name))
        machine.record = manifest["guest"]["host"] if guest else manifest["host"]
        machine.overridden |= bool(manifest.get("override"))
        if guest:
            machine.software |= _software(manifest)
            size = Size(guest["vcpus"], guest["memory"])
            size.domains = machine.sizes.get(label := size_name(guest["size"]), size).domains
            size.domains[manifest["side"]] = set(manifest["guest"]["pinning"]["domains"])
            machine.sizes[label] = size
    for machine in found.values():
        ordered = sorted(machine.sizes.items(), key=lambda one: (one[1].vcpus, one[1].memory))
        machine.sizes = dict(ordered)
    return [found[name] for name in sorted(found)]

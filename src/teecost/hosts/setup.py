"""How one side of a comparison is set up: all that has to be the same on the other side."""

from dataclasses import dataclass
from pathlib import Path

from teecost.hosts.cpu_list import numbers
from teecost.hosts.record import Record, size_text

# Defines the shell function `limits PID`, which prints facts for `process_setup`.
LIMITS = Path(__file__).with_name("limits.sh").read_text()
# Firmware and bounce buffers take a little of a machine's memory, and more of a confidential one's.
MEMORY_TOLERANCE = 0.12


@dataclass(frozen=True)
class Amount:
    """A number that two sides need to have only roughly in common."""

    value: float
    text: str
    # How far the other may be from it.
    tolerance: float

    def __str__(self) -> str:
        return self.text


# By an aspect, which `allow_unlike` can name, the value of each of its parts. If an aspect has only
# one part, that part's name is empty.
Setup = dict[str, dict[str, str | Amount]]


def are_alike(one: str | Amount | None, other: str | Amount | None) -> bool:
    if isinstance(one, Amount) and isinstance(other, Amount):
        return abs(one.value - other.value) <= max(one.tolerance, other.tolerance)
    return one == other


def _memory(kib: int) -> Amount:
    return Amount(kib, size_text(str(kib)), MEMORY_TOLERANCE * kib)


def process_setup(facts: Record) -> Setup:
    """Give what `limits` printed about a process."""
    allowed = len(numbers(facts.get("cpus_allowed", "")))
    quota, memory = facts.get("cpu_quota"), facts.get("memory_limit_kib")
    return {
        "affinity": {"": f"{allowed} CPU{'s' * (allowed != 1)}"},
        "cpus": {"quota": quota} if quota else {},
        "memory": {"limit": _memory(int(memory))} if memory else {},
    }


def host_setup(record: Record) -> Setup:
    def part(**names: str) -> dict[str, str | Amount]:
        return {name.strip("_"): record[fact] for name, fact in names.items() if fact in record}

    limits = process_setup(record)
    reserved = int(record.get("huge_pages_reserved", 0)) * int(record.get("huge_page_kib", 0))
    memory = int(record.get("memory_kib", 0)) + int(record.get("swiotlb_kib", 0))
    return {
        "processor": part(architecture="architecture", family="cpu_family", model="cpu_model"),
        "processor_name": part(_="cpu"),
        "cpus": part(_="cpus", SMT="smt", nodes="numa_nodes") | limits["cpus"],
        "affinity": limits["affinity"],
        "memory": {"": _memory(memory)} | limits["memory"],
        "huge_pages": part(_="huge_pages") | {"reserved": _memory(reserved)},
        "kernel": part(_="kernel"),
        "governor": part(_="governor"),
        "disk_interface": part(_="disk_interface"),
    }

"""What a host shows of its TEE, before any conclusion."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from teecost.hosts.base import Host


class Registers(NamedTuple):
    eax: int = 0
    ebx: int = 0
    ecx: int = 0
    edx: int = 0


@dataclass
class Readings:
    cpuid: dict[tuple[int, int], Registers] = field(default_factory=dict)
    # SEV's status register. A failed read is None, and not a zero.
    msr: int | None = None
    exists: set[str] = field(default_factory=set)
    usable: set[str] = field(default_factory=set)
    files: dict[str, str] = field(default_factory=dict)
    log: list[str] = field(default_factory=list)

    def leaf(self, number: int, subleaf: int = 0) -> Registers:
        """Zeros if the leaf is above the highest of its range, where it means nothing."""
        highest = self.cpuid.get((number & 0xC0000000, 0), Registers()).eax
        return self.cpuid.get((number, subleaf), Registers()) if number <= highest else Registers()


def parse(output: str) -> Readings:
    """Passes over any line that is no reading."""
    found = Readings()
    for line in output.splitlines():
        with suppress(ValueError):
            match line.split():
                case ["cpuid", *words]:
                    leaf, subleaf, eax, ebx, ecx, edx = (int(word, 16) for word in words)
                    found.cpuid[leaf, subleaf] = Registers(eax, ebx, ecx, edx)
                case ["msr", value]:
                    found.msr = int(value, 16)
                case ["exists", path]:
                    found.exists.add(path)
                case ["usable", path]:
                    found.usable.add(path)
                case ["file", path, *words]:
                    found.files[path] = " ".join(words)
                case ["log", *words]:
                    found.log.append(" ".join(words))
    return found


def gather(host: Host, programs: str) -> Readings:
    script = Path(__file__).with_suffix(".sh").read_text()
    done = host.execute(f"set -- {quote(programs)}/teecost-probe\n{script}")
    return parse(done.stdout.decode(errors="replace"))

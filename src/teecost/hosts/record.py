"""The facts about a host that go into each manifest."""

from pathlib import Path

from teecost.hosts.base import Host

Record = dict[str, str]


def parse(output: bytes) -> Record:
    facts = (line.partition("=") for line in output.decode(errors="replace").splitlines())
    return {name: " ".join(value.split()) for name, _, value in facts if value.strip()}


def collect(host: Host) -> Record:
    names = ("disk_interface.sh", "limits.sh", "record.sh")
    return parse(
        host.execute("".join(Path(__file__).with_name(n).read_text() for n in names)).stdout
    )


def hardware(record: Record) -> str:
    """The few words that name a machine on a figure."""
    cpu = record.get("cpu") or record.get("architecture", "unknown CPU")
    machine = f"{cpu}, {record.get('cpus', '?')} CPUs"
    return f"{record['instance_type']}, {machine}" if "instance_type" in record else machine


def size_text(kib: str) -> str:
    power = min(2, max(0, int(kib).bit_length() - 1) // 10)
    return f"{int(kib) / 1024**power:.4g} {('KiB', 'MiB', 'GiB')[power]}"


def describe(record: Record) -> dict[str, str]:
    """The facts that the hardware tables show, under their headings there."""
    headings = {
        "instance_type": "Instance type",
        "cpu": "Processor",
        "sockets": "Sockets",
        "numa_nodes": "NUMA nodes",
        "cpus": "Hardware threads",
        "smt": "SMT",
        "l1_kib": "L1d cache",
        "l2_kib": "L2 cache",
        "l3_kib": "L3 cache",
        "microcode": "Microcode",
        "memory_kib": "Memory",
        "huge_pages": "Transparent huge pages",
        "swiotlb_kib": "SWIOTLB",
        "disk_interface": "Disk interface",
        "governor": "Frequency governor",
        "os": "Operating system",
        "kernel": "Kernel",
        "glibc": "glibc",
    }
    return {
        heading: size_text(record[name]) if name.endswith("_kib") else record[name]
        for name, heading in headings.items()
        if name in record
    }

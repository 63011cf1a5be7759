"""The facts about a host that go into each manifest."""

from pathlib import Path

from teecost.hosts.base import Host

Record = dict[str, str]

# Twins that differ in one of these are compared with a warning.
TWIN_FACTS = ("cpu", "cpu_model", "cpus", "kernel")


def collect(host: Host) -> Record:
    output = host.execute(Path(__file__).with_name("record.sh").read_text()).stdout
    facts = (line.partition("=") for line in output.decode(errors="replace").splitlines())
    return {name: " ".join(value.split()) for name, _, value in facts if value.strip()}


def hardware(record: Record) -> str:
    """The few words that name a machine on a figure."""
    cpu = record.get("cpu") or record.get("architecture", "unknown CPU")
    return f"{cpu}, {record.get('cpus', '?')} CPUs"

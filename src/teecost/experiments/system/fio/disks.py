"""The disks of a config, and the scripts that use one on a host.

In a `folder`, each run has new files in `teecost-fio.HOSTNAME/`, first filled with random data
except for `write_throughput`. They are removed when it ends; after a crash, when fio is next
prepared there.

A folder is skipped if it lacks the space, is in memory or rejects direct I/O. ZFS, FUSE and network
file systems can still cache, and get a caution. A hypervisor's cache is not detected.

A `device` loses its data, on the baseline's host too. `destroy_data_on` has to repeat its path.
Before every run it is refused if it, its partitions or its parent disk are mounted, swap or held
(LVM, RAID, dm-crypt, a loop device). Where the host has Perl, so is one that is claimed
exclusively, as by a ZFS pool. One that a program merely has open is not detected. Prefer names in
`/dev/disk/by-id`, which survive a reboot.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any

from teecost import hosts
from teecost.errors import ConfigError, Unavailable
from teecost.hosts.base import quote_path
from teecost.hosts.site import Site

# The disks of Qiu et al., Tables 2 and 3, with their headings there.
PAPER_DISKS = {"pd-ssd-500": "500 GB", "pd-ssd-2500": "2500 GB", "local-ssd": "24 × 375 GB"}
# Google adds up the sizes of a VM's disks of one type, and gives each the limits of that sum.
POOLED = (PAPER_DISKS["pd-ssd-500"], PAPER_DISKS["pd-ssd-2500"])
ABSOLUTE = {"description": "a path that starts with /", "type": "string"} | {
    "pattern": r"^/[^\x00-\x1f]*$(?!\n)"
}
SCHEMA = {
    "description": "names with their settings, as in `fast: {folder: /mnt/fast}`",
    "type": "object",
    "minProperties": 1,
    "propertyNames": {"$ref": "#/$defs/name"},
    "additionalProperties": {
        "description": "`{}` for the host's workdir, or settings such as `{folder: /mnt/fast}`",
        "type": ["object", "null"],
        "additionalProperties": False,
        "properties": {
            "folder": {
                "description": "a path that starts with / or ~/",
                "type": "string",
                "pattern": r"^~?/[^\x00-\x1f]*$(?!\n)",
            },
            "device": ABSOLUTE,
            "destroy_data_on": ABSOLUTE | {"description": "the same path as `device:`"},
            "beside": {"enum": list(PAPER_DISKS)},
        },
    },
}
FUNCTIONS = (Path(hosts.__file__).with_name("disk_interface.sh"), Path(__file__).parent / "disk.sh")


@dataclass(frozen=True)
class Disk:
    # Empty for the host's workdir.
    path: str = ""
    raw: bool = False
    paper_disk: str = ""

    def command(self, workdir: str, streams: int, mib: int, call: str) -> list[str]:
        """`call` is a line of shell that uses the functions of disk.sh."""
        place = quote_path(self.path) if self.path else quote(workdir)
        kind = "device" if self.raw else "folder"
        values = f"kind={kind} place={place} streams={streams} mib={mib}"
        lines = (line.strip() for file in FUNCTIONS for line in file.read_text().splitlines())
        # Each manifest holds this command.
        code = [line for line in lines if line and not line.startswith("#")]
        return ["/bin/sh", "-c", "\n".join([values, *code, call])]


def _disk(name: str, given: Mapping[str, str]) -> Disk:
    device, confirmed = given.get("device"), given.get("destroy_data_on")
    if device and "folder" in given:
        raise ConfigError(f"fio's disk {name} has both a folder and a device. Remove one.")
    if confirmed and not device:
        raise ConfigError(f"fio's disk {name} has destroy_data_on and no device. Remove it.")
    if device != confirmed:
        raise ConfigError(
            f"fio's disk {name} is the raw device {device}, whose data fio destroys on the host of "
            f"every target. If you mean that, add `destroy_data_on: {device}`; if not, give the "
            "disk a `folder:` instead."
        )
    paper_disk = PAPER_DISKS.get(given.get("beside", ""), "")
    return Disk(device or given.get("folder", ""), bool(device), paper_disk)


def require_alone(site: Site, name: str, disks: Mapping[str, Disk]) -> None:
    """Refuse one of the paper's persistent disks while the other is attached too."""
    pooled = {key: one for key, one in disks.items() if one.paper_disk in POOLED and one.path}
    if name not in pooled or len(pooled) < 2:
        return
    attached = [
        key
        for key, one in pooled.items()
        if site.host.execute(
            f"{'test -b' if one.raw else 'mountpoint -q'} {quote_path(one.path)}"
        ).status
        == 0
    ]
    if len(attached) > 1:
        raise Unavailable(
            f"host {site.name} has both {' and '.join(attached)}, and Google gives each the limits "
            "of their sum. Attach one at a time, and measure again after the swap."
        )
    if attached and name not in attached:
        raise Unavailable(
            f"disk {name} is not attached to host {site.name}. Swap {attached[0]} for it, and "
            "measure again."
        )


def configured(settings: Mapping[str, Any]) -> dict[str, Disk]:
    listed = settings.get("disks", {"scratch": {}})
    disks = {name: _disk(name, given or {}) for name, given in listed.items()}
    taken = [disk.paper_disk for disk in disks.values() if disk.paper_disk]
    if twice := [name for name, disk in disks.items() if taken.count(disk.paper_disk) > 1]:
        raise ConfigError(
            f"fio's disks {' and '.join(twice)} stand beside the same disk of the paper, whose "
            "table has one place for it. Remove a `beside:`."
        )
    return disks

"""A run during which the bounce buffer was full measured the buffer's size, and is invalid.

Each host's supervisor watches the kernel log and the buffer's high-water mark while its part runs
(native/launch/kernel_log.h and swiotlb_use.h).

This reads `/dev/kmsg`. Where a confidential VM does not allow that, runs count and get a caution.

The NVMe driver suppresses that message. So each run also resets and reads
`/sys/kernel/debug/swiotlb/io_tlb_used_hiwater` (Linux 6.4), and fails at 90 % of the buffer. Where
a confidential VM with an NVMe disk does not allow that, its runs on the disk get a caution.
"""

import re
from typing import Any

from teecost.hosts.job import SERVER

SLAB_BYTES = 2048
# 1 GiB, which Yan and Gopalan gave their Medium guests. Linux takes up to that by itself.
AMPLE_SLABS = 524288
# A request takes up to 128 slabs in a row, so some wait before the last slab is in use.
FULL_SHARE = 0.9
# Those whose runs wait for a disk.
ON_DISK = ("fio", "tpcc", "ycsb", "tpch", "plans", "sql", "transactions")
BLIND = {
    "unreadable": "could not be read. Run `sudo sysctl kernel.dmesg_restrict=0` there, and see "
    "that /dev/kmsg is readable",
    "overrun": "lost messages. Boot it with a larger `log_buf_len=`",
}


def _watched(usage: dict[str, Any], role: str) -> list[tuple[str, dict[str, Any]]]:
    """By role. A run of an earlier release, or one that was lost, has nothing."""
    parts = [(role, usage), *usage.get("services", {}).items()]
    return [
        (name, part["swiotlb"] | {"peak": part.get("swiotlb_peak")})
        for name, part in parts
        if "swiotlb" in part
    ]


def fault(usage: dict[str, Any], role: str, manifest: dict[str, Any]) -> str | None:
    """`role` is that of the run's main command. The manifest has the records of its hosts."""
    for name, seen in _watched(usage, role):
        if seen["full"] or (seen["peak"] or 0) >= FULL_SHARE:
            sign = f"the kernel logged '{seen['message']}'"
            sign = sign if seen["full"] else f"{seen['peak']:.0%} of it was in use"
            total = re.search(r"total (\d+)", seen["message"])
            host = (manifest.get("roles") or {}).get(name, manifest).get("host", {})
            recorded = 1024 * int(host.get("swiotlb_kib", 0)) // SLAB_BYTES
            present = int(total[1]) if total else recorded
            slabs = max(AMPLE_SLABS, 2 * (present or AMPLE_SLABS))
            return (
                f"the SWIOTLB of the {name}'s host was full, which invalidates the run ({sign}). "
                f"Boot both twins with a larger one, such as "
                f"`swiotlb={slabs}` ({slabs * SLAB_BYTES >> 20} MiB) on the kernel's command line"
            )
    return None


def blind_spots(manifest: dict[str, Any], declared: bool) -> list[str]:
    """A caution for each confidential host on which a full SWIOTLB would have gone unseen.

    `declared` says that the target is a confidential VM, whatever its host shows.
    """
    found = []
    for role, seen in _watched(manifest.get("usage", {}), manifest.get("role", SERVER)):
        host = (manifest.get("roles") or {}).get(role, manifest)
        shown = (host.get("tee") or {}).get("kind", "plain")
        if shown == "plain" and not (declared and host is manifest):
            continue
        whose = "" if host is manifest else f"the {role} of "
        start = f"A full SWIOTLB would have gone unnoticed on {whose}{manifest['target']['name']}"
        if seen["log"] in BLIND:
            found.append(f"{start}, whose kernel log {BLIND[seen['log']]}.")
        nvme = host.get("host", {}).get("disk_interface", "").lower() == "nvme"
        if seen["peak"] is None and nvme and manifest.get("experiment") in ON_DISK:
            found.append(
                f"{start}, whose NVMe driver does not log one. Let your user read and write the "
                "files in /sys/kernel/debug/swiotlb there."
            )
    return list(dict.fromkeys(found))

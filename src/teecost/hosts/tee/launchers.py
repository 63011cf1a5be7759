"""Which enclaves a host can launch. That does not make the host a TEE."""

import re
from itertools import count, takewhile
from typing import Any

from teecost.hosts.tee.readings import Readings


def _epc_bytes(seen: Readings) -> int:
    leaves = (seen.leaf(0x12, subleaf) for subleaf in count(2))
    sections = takewhile(lambda leaf: leaf.eax & 0xF == 1, leaves)
    by_cpuid = sum((one.ecx & 0xFFFFF000) + ((one.edx & 0xFFFFF) << 32) for one in sections)
    nodes = (text for path, text in seen.files.items() if path.endswith("/sgx_total_bytes"))
    return by_cpuid or sum(int(text) for text in nodes if text.isdecimal())


def sgx_host(seen: Readings) -> dict[str, Any] | None:
    if not seen.leaf(7).ebx & 4 and "/dev/sgx_enclave" not in seen.exists:
        return None
    sgx2 = bool(seen.leaf(0x12).eax & 2)
    major = re.match(r"\d+", seen.files.get("/proc/sys/kernel/osrelease", ""))
    return {
        "epc_bytes": _epc_bytes(seen),
        "sgx2": sgx2,
        "edmm": sgx2 and major is not None and int(major[0]) >= 6,
        "launch_control": bool(seen.leaf(7).ecx >> 30 & 1),
        "device_usable": "/dev/sgx_enclave" in seen.usable,
        "disabled_in_firmware": any("SGX disabled" in line for line in seen.log),
    }


def nitro_parent(seen: Readings) -> dict[str, Any] | None:
    if "/dev/nitro_enclaves" not in seen.exists:
        return None
    return {
        "device_usable": "/dev/nitro_enclaves" in seen.usable,
        "cpu_pool": seen.files.get("/sys/module/nitro_enclaves/parameters/ne_cpus") or None,
    }

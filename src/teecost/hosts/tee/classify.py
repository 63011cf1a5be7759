"""From readings to a verdict.

The first check that applies decides. The flags in /proc/cpuinfo, /dev/sev and a SWIOTLB are
ignored, since plain hosts show them too. So is systemd-detect-virt, which without root calls an SEV
guest plain.
"""

import re
import struct
from dataclasses import dataclass

from teecost.hosts.tee.readings import Readings

# Lower bits stay set at higher levels, so the highest level comes first.
SEV_LEVELS = ("sev-snp", "sev-es", "sev")
MSR_BITS, CPUID_BITS = (2, 1, 0), (4, 3, 1)
HYPER_V_ISOLATION = {2: "sev-snp", 3: "tdx"}
PROVIDERS = {"sev_guest": "sev-snp", "tdx_guest": "tdx"}
GUEST_FILES = {
    "/dev/sev-guest": "sev-snp",
    "/sys/devices/system/cpu/sev": "sev-snp",
    "/dev/tdx_guest": "tdx",
}


@dataclass(frozen=True)
class Verdict:
    kind: str
    confidence: str
    evidence: list[str]


def _verified(kind: str, evidence: str) -> Verdict:
    return Verdict(kind, "verified", [evidence])


def _spelt(*registers: int) -> bytes:
    return struct.pack("<3I", *registers)


def _sev_level(value: int, bits: tuple[int, ...]) -> str:
    levels = (level for level, bit in zip(SEV_LEVELS, bits, strict=True) if value >> bit & 1)
    return next(levels, "plain")


def _enclave(seen: Readings) -> Verdict | None:
    if "/dev/attestation/attestation_type" in seen.files:
        return _verified("sgx-enclave", "Gramine's /dev/attestation/attestation_type is readable.")
    if "/dev/nsm" in seen.exists:
        return _verified("nitro-enclave", "/dev/nsm exists.")
    return None


def _bare_metal(seen: Readings) -> Verdict | None:
    if (1, 0) in seen.cpuid and not seen.leaf(1).ecx >> 31:
        return _verified("plain", "CPUID shows no hypervisor, so this is no guest.")
    return None


def _tdx(seen: Readings) -> Verdict | None:
    leaf = seen.leaf(0x21)
    if _spelt(leaf.ebx, leaf.edx, leaf.ecx) == b"IntelTDX    ":
        return _verified("tdx", "CPUID leaf 0x21 spells IntelTDX.")
    return None


def _hyper_v(seen: Readings) -> Verdict | None:
    """Azure hides the SEV bit, and its SNP guests log plain SEV."""
    privileges = seen.leaf(0x40000003).ebx
    isolated = privileges >> 22 & 1 and not privileges >> 12 & 1
    if _spelt(*seen.leaf(0x40000000)[1:]) == b"Microsoft Hv" and isolated:
        isolation = seen.leaf(0x4000000C).ebx & 0xF
        if kind := HYPER_V_ISOLATION.get(isolation):
            return _verified(kind, f"Hyper-V's CPUID leaves show isolation type {isolation}.")
    for line in seen.log:
        found = re.search(r"Hyper-V: Isolation Config: .*Group B 0x([0-9a-fA-F]+)", line)
        if found and (kind := HYPER_V_ISOLATION.get(int(found[1], 16) & 0xF)):
            return _verified(kind, f"The kernel logged '{found[0]}'.")
    return None


def _msr(seen: Readings) -> Verdict | None:
    if seen.msr is None:
        return None
    return _verified(_sev_level(seen.msr, MSR_BITS), f"MSR 0xC0010131 reads {seen.msr:#x}.")


def _guest_file(seen: Readings) -> Verdict | None:
    for path, kind in GUEST_FILES.items():
        if path in seen.exists:
            return _verified(kind, f"{path} exists.")
    # Only a report folder that someone else has made: making one would change the host.
    for path, provider in seen.files.items():
        if path.startswith("/sys/kernel/config/tsm/report/") and provider in PROVIDERS:
            return _verified(PROVIDERS[provider], f"{path} reads {provider}.")
    return None


def _logged_kind(line: str) -> str | None:
    """By whole words, since a host that can launch guests also logs much about SEV."""
    if "tdx: Guest detected" in line:
        return "tdx"
    if "SEV: SNP running at VMPL" in line or "SEV: SNP guest platform device" in line:
        return "sev-snp"
    if "AMD Secure Encrypted Virtualization (SEV) active" in line:
        return "sev"
    words = line.partition("Memory Encryption Features active:")[2].lower().split()
    return next((kind for kind in ("tdx", *SEV_LEVELS) if kind in words), None)


def _kernel_log(seen: Readings) -> Verdict | None:
    for line in seen.log:
        if kind := _logged_kind(line):
            return _verified(kind, f"The kernel logged '{line.rpartition('] ')[2]}'.")
    return None


def _cpuid_alone(seen: Readings) -> Verdict:
    if not {(1, 0), (0x80000000, 0)} <= seen.cpuid.keys():
        return Verdict("plain", "unknown", ["CPUID could not be read, and no file shows a TEE."])
    features = seen.leaf(0x8000001F).eax
    if not features & 2:
        return _verified("plain", "CPUID shows a guest without SEV, TDX or Hyper-V's SNP.")
    evidence = [
        f"CPUID leaf 0x8000001F reads {features:#x}, which only says what is supported.",
        "MSR 0xC0010131 would decide; reading it needs root and the msr module.",
    ]
    return Verdict(_sev_level(features, CPUID_BITS), "likely", evidence)


def classify(seen: Readings) -> Verdict:
    checks = (_enclave, _bare_metal, _tdx, _hyper_v, _msr, _guest_file, _kernel_log)
    return next(filter(None, (check(seen) for check in checks)), None) or _cpuid_alone(seen)

"""Whether a host can launch a guest. All is read from files and QEMU's help: no VM starts."""

import re
from collections.abc import Mapping
from shlex import quote

from teecost.config.model import GuestSpec
from teecost.errors import HostError
from teecost.hosts import packages
from teecost.hosts.base import quote_path
from teecost.hosts.guests.qemu import CPU_MODELS, OBJECTS, Platform
from teecost.hosts.site import Site
from teecost.hosts.tee import readings

FACTS = r"""exec 2>/dev/null
for name in sev sev_es sev_snp; do echo "$name=$(cat /sys/module/kvm_amd/parameters/$name)"; done
for name in kvm sev vhost-net; do
    [ -e /dev/$name ] && echo "/dev/$name=denied"
    [ -r /dev/$name ] && [ -w /dev/$name ] && echo "/dev/$name=usable"
done
echo "user=$(id -u)"; echo "memlock_kib=$(ulimit -H -l)"
"""
# Whole images, as -bios takes them: Debian's and Ubuntu's, then Fedora's. OVMF.amdsev.fd is none
# of them, since it loads nothing from a disk, and no kernel whose hashes QEMU has not given it.
FIRMWARE = ("/usr/share/ovmf/OVMF.fd", "/usr/share/edk2/ovmf/OVMF.stateless.fd")
OVMF_VERSION = "dpkg-query -Wf '${Version}' ovmf || rpm -q --qf '%{VERSION}' edk2-ovmf"
# From this year and month on, OVMF accepts its memory before it writes its variables there.
SNP_OVMF = ("2025", "02")
BRIDGE_HELPERS = ("/usr/lib/qemu/qemu-bridge-helper", "/usr/libexec/qemu-bridge-helper")
ENABLING = {
    "sev": "Enable SMEE in the BIOS of a bare-metal AMD EPYC, and load kvm_amd with sev=1.",
    "sev-es": "In the BIOS, set the SEV-ES ASID limit above 1, and load kvm_amd with sev_es=1.",
    "sev-snp": (
        "It takes an EPYC 7003 or later with SNP and the IOMMU enabled in the BIOS, SEV firmware "
        "1.51 or later, and Linux 6.11 or later."
    ),
}


def obstacle(guest: GuestSpec, facts: Mapping[str, str]) -> str | None:
    """Completes "the host cannot launch it: ...". `facts` are those of `FACTS`."""
    if guest.emulated:
        return None
    generations = list(ENABLING)
    # Each generation builds on those before it.
    for kind in generations[: generations.index(guest.kind) + 1] if guest.kind in ENABLING else ():
        name = kind.replace("-", "_")
        if (value := facts.get(name)) not in ("Y", "1"):
            state = f"reads {value}" if value else "does not exist"
            return f"/sys/module/kvm_amd/parameters/{name} {state}. {ENABLING[kind]}"
    devices = {"/dev/kvm": "Enable SVM in the BIOS, and load kvm_amd."}
    devices |= {"/dev/sev": "Load the module ccp."} if guest.kind != "plain" else {}
    for device, fix in devices.items():
        if device not in facts:
            return f"it has no {device}. {fix}"
        if facts[device] != "usable":
            return (
                f"your user may not open {device}. Log in as root, or run there: "
                f"sudo setfacl -m u:$USER:rw {device}"
            )
    # KVM counts the pinned memory of these two against the limit. SNP's is not mapped.
    limit, pinned = facts.get("memlock_kib", ""), guest.kind in ("sev", "sev-es")
    if pinned and facts.get("user") != "0" and limit.isdigit() and int(limit) << 10 <= guest.memory:
        return (
            f"your user may lock {int(limit) >> 10} MiB, and the guest locks all its memory. Add "
            "`YOUR_USER - memlock unlimited` to /etc/security/limits.conf there."
        )
    return None


def file(metal: Site, key: str, path: str) -> str:
    """The absolute path of a file that the config names."""
    word = quote_path(path)
    found = metal.host.execute(f"[ -f {word} ] && [ -r {word} ] && readlink -f {word}")
    if found.status != 0:
        raise HostError(
            f"it has no readable file {path}. Set `{key}:` to a path on host {metal.name}."
        )
    return found.stdout.decode(errors="replace").removesuffix("\n")


def _firmware(metal: Site, guest: GuestSpec) -> str:
    if guest.firmware:
        return file(metal, "firmware", guest.firmware)
    if not (found := next(filter(metal.host.exists, FIRMWARE), None)):
        raise HostError(f"it has no {FIRMWARE[0]}. Install ovmf there, or set `firmware:`.")
    if guest.kind == "sev-snp":
        version = metal.host.execute(OVMF_VERSION).stdout.decode(errors="replace")
        if (month := re.match(r"(20\d\d)\.?(\d\d)", version)) and month.groups() < SNP_OVMF:
            raise HostError(
                f"its OVMF is {version}, and before {'.'.join(SNP_OVMF)} a build with Secure Boot "
                "dies under SEV-SNP. Name a later one, or one without Secure Boot, in `firmware:`."
            )
    return found


def _cpu_model(metal: Site, qemu: str) -> str:
    known = metal.once(("cpus", qemu), lambda: metal.host.run(f"{quote(qemu)} -cpu help").split())
    return next((model for model in CPU_MODELS if model in known), CPU_MODELS[0])


def platform(metal: Site, guest: GuestSpec) -> Platform:
    """Raises with the reason and the fix, unless the host has all that the guest takes."""
    host = metal.host
    if (architecture := metal.record.get("architecture")) != "x86_64":
        raise HostError(f"it is {architecture}. Use an x86-64 host.")
    lines = metal.once("kvm", lambda: host.execute(FACTS).stdout.decode(errors="replace"))
    facts = dict(line.partition("=")[::2] for line in lines.splitlines())
    if found := obstacle(guest, facts):
        raise HostError(found)
    if guest.bridge and not host.exists(f"/sys/class/net/{guest.bridge[0]}/bridge"):
        raise HostError(f"it has no bridge {guest.bridge[0]}. Make it as docs/sev-hosts.md says.")
    if guest.qemu:
        qemu = file(metal, "qemu", guest.qemu)
    else:
        qemu = packages.require(metal, "qemu", "qemu-system-x86_64").path
    cbitpos, properties = None, ""
    if needed := OBJECTS.get(guest.kind):
        # AMD's forks have SNP at low version numbers, so a version says nothing.
        if needed not in host.run(f"{quote(qemu)} -object help").split():
            raise HostError(
                f"{qemu} has no object {needed}. Set `qemu:` to one that has: QEMU 9.1 or later "
                "has all."
            )
        properties = host.run(f"{quote(qemu)} -object {needed},help")
        cbitpos = readings.gather(host, metal.programs).leaf(0x8000001F).ebx & 0x3F
        if not cbitpos:
            raise HostError("CPUID 0x8000001F names no C-bit. Use a bare-metal AMD EPYC.")
    vhost = guest.bridge and not guest.emulated and facts.get("/dev/vhost-net") == "usable"
    return Platform(
        qemu,
        _firmware(metal, guest),
        guest.kernel and file(metal, "kernel", guest.kernel),
        guest.initrd and file(metal, "initrd", guest.initrd),
        cbitpos,
        "legacy-vm-type" in properties,
        _cpu_model(metal, qemu),
        next(filter(host.exists, BRIDGE_HELPERS), None) if vhost else None,
    )

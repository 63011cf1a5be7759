"""QEMU's command line for a guest, and the causes behind its messages."""

import re
from dataclasses import dataclass

from teecost.config.model import GuestSpec
from teecost.errors import last_lines
from teecost.hosts.cpu_list import ranges

# No debugging; for SEV-ES, encrypted registers too; for SNP, SMT allowed and a bit that must be 1.
POLICIES = {"sev": 0x1, "sev-es": 0x5, "sev-snp": 0x30000}
OBJECTS = {"sev": "sev-guest", "sev-es": "sev-guest", "sev-snp": "sev-snp-guest"}
# QEMU sets these by itself for a confidential guest. With them the plain one has the same devices.
VIRTIO = "disable-legacy=on,iommu_platform=true"
# Likewise: SNP turns off SMM, and every generation the merging of pages.
MACHINE = "q35,vmport=off,smm=off,mem-merge=off,memory-backend=ram1"
# The first that QEMU knows. Version 4 came with QEMU 8.1.
CPU_MODELS = ("EPYC-v4", "EPYC-v3")
# The first match counts.
FIXES = {
    "cbitpos check failed": "QEMU and CPUID disagree on the C-bit. Use a bare-metal host.",
    "/dev/sev": "Log in as root, or give your user read and write access to /dev/sev.",
    "KVM_SEV_INIT2|host kernel does not support|vm-type .* not supported": (
        "The host's kernel is too old for this QEMU. Use Linux 6.11 or later."
    ),
    "failed to register region|annot allocate memory": (
        "Free the host's memory, and raise your user's memlock limit in /etc/security/limits.conf."
    ),
    "SEV-ES support unavailable|failed to initialize ret=": (
        "The host may have no ASID free for this kind. In its BIOS, raise the SEV-ES ASID limit."
    ),
    "pflash (?!rom)": "Remove `firmware_variables:`, and name a whole OVMF.fd in `firmware:`.",
    "OVMF|SEV information block|SNP metadata|reset (vector|address)": (
        "Name an OVMF with support for this kind, and without SMM, in `firmware:`."
    ),
    "bridge": "Make the bridge, and allow it in /etc/qemu/bridge.conf.",
    "Failed to get .* lock": "Another QEMU has this guest's disk or the image open. End it.",
    "unable to find CPU model": "Name one from `qemu-system-x86_64 -cpu help` in `cpu:`.",
    "network backend 'user'|'vvfat'": "Build QEMU with --enable-slirp and --enable-vvfat.",
    "UDP port": "End what listens on that port of the host's loopback.",
    # QEMU adds the second line to every failure of SEV's set-up.
    "Could not access KVM|failed to initialize kvm": "Load kvm_amd, and join the group kvm.",
}


@dataclass(frozen=True)
class Platform:
    """What was found on the bare-metal host. Paths are absolute."""

    qemu: str
    firmware: str
    kernel: str | None = None
    initrd: str | None = None
    cbitpos: int | None = None
    # Whether `sev-guest` has this property, without which a new QEMU refuses an old kernel.
    legacy_vm_type: bool = False
    cpu: str = CPU_MODELS[0]
    # QEMU's bridge helper, if the host's kernel may move the guest's packets in QEMU's place.
    vhost_helper: str | None = None


def mac(guest: GuestSpec, interface: int) -> str:
    return f"52:54:00:7e:{interface:02x}:{guest.number:02x}"


def _memory(guest: GuestSpec, nodes: list[int]) -> str:
    backend = f"memory-backend-ram,id=ram1,size={guest.memory >> 20}M"
    if guest.kind == "sev-snp":
        backend = backend.replace("-ram", "-memfd") + ",share=true,prealloc=false"
    bound = "".join(f",host-nodes={part}" for part in ranges(nodes).split(","))
    return f"{backend}{bound},policy=bind" if nodes else backend


def _encryption(guest: GuestSpec, platform: Platform) -> list[str]:
    if guest.kind == "plain":
        return []
    settings = f"cbitpos={platform.cbitpos},reduced-phys-bits=1,policy={POLICIES[guest.kind]:#x}"
    if platform.legacy_vm_type and guest.kind != "sev-snp":
        settings += ",legacy-vm-type=auto"
    return [
        *("-machine", "confidential-guest-support=sev0"),
        *("-object", f"{OBJECTS[guest.kind]},id=sev0,{settings}"),
    ]


def has_flash(guest: GuestSpec) -> bool:
    """Under SEV-ES, OVMF takes its variables for flash without a look. SEV-SNP cannot have any."""
    return guest.kind == "sev-es" or (bool(guest.firmware_variables) and guest.kind != "sev-snp")


def _firmware(guest: GuestSpec, platform: Platform) -> list[str]:
    """`disk.furnish` joins or splits the firmware, where a kind needs it in the other form."""
    if not has_flash(guest):
        return ["-bios", "whole.fd" if guest.firmware_variables else platform.firmware]
    code = platform.firmware.replace(",", ",,") if guest.firmware_variables else "code.fd"
    return [
        *("-drive", f"if=pflash,format=raw,unit=0,file={code},readonly=on"),
        *("-drive", "if=pflash,format=raw,unit=1,file=variables.fd"),
    ]


def _network(guest: GuestSpec, platform: Platform) -> list[str]:
    # With port 0 the host chooses a free one, and QMP tells which.
    backends = ["user,id=net0,hostfwd=tcp:127.0.0.1:0-:22"]
    if guest.bridge and platform.vhost_helper:
        backends.append(f"tap,id=net1,br={guest.bridge[0]},helper={platform.vhost_helper},vhost=on")
    elif guest.bridge:
        backends.append(f"bridge,id=net1,br={guest.bridge[0]}")
    words = []
    for number, backend in enumerate(backends):
        device = f"virtio-net-pci,netdev=net{number},{VIRTIO},romfile=,mac={mac(guest, number)}"
        words += ["-netdev", backend, "-device", device]
    return words


def command(guest: GuestSpec, platform: Platform, nodes: list[int]) -> list[str]:
    """To be run in the guest's folder. `nodes` supply its memory, or any if there are none."""
    direct = {"-kernel": platform.kernel, "-initrd": platform.initrd, "-append": guest.append}
    return [
        platform.qemu,
        *(("-accel", "tcg") if guest.emulated else ("-enable-kvm",)),
        *("-cpu", guest.cpu or ("max" if guest.emulated else platform.cpu)),
        *("-smp", str(guest.vcpus), "-m", f"{guest.memory >> 20}M"),
        *("-machine", MACHINE, "-object", _memory(guest, nodes)),
        *_encryption(guest, platform),
        *("-no-reboot", "-nodefaults", "-no-user-config", "-display", "none"),
        *("-serial", "file:console.log", "-qmp", "unix:qmp,server=on,wait=off"),
        *_firmware(guest, platform),
        *(word for flag, value in direct.items() if value for word in (flag, value)),
        *("-device", f"virtio-scsi-pci,id=scsi0,{VIRTIO}"),
        # By default a full disk on the host would freeze the guest without a word.
        *("-drive", "file=disk.qcow2,if=none,id=disk0,format=qcow2,werror=report"),
        *("-device", "scsi-hd,drive=disk0,bootindex=1"),
        *("-drive", "driver=vvfat,dir=seed,label=CIDATA,if=none,id=seed,readonly=on"),
        *("-device", "scsi-hd,drive=seed"),
        *_network(guest, platform),
    ]


def cause(stderr: bytes) -> str:
    """What QEMU said last, and the fix if one is known."""
    said = last_lines(b"\n".join(one for one in stderr.splitlines() if b"warning:" not in one))
    fix = next((fix for sign, fix in FIXES.items() if re.search(sign, said)), "")
    return f"{said.rstrip('.')}. {fix}".strip()

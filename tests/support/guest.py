"""A tiny real guest for the launcher: a disk that OVMF boots, with sshd and a NoCloud reader."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

from support import initramfs
from teecost.files import tree_digest
from teecost.hosts import native

MODULES = ("virtio_pci", "virtio_scsi", "sd_mod", "virtio_net", "vfat", "nls_cp437", "nls_ascii")
# What teecost needs of a host, where busybox has none or one that behaves otherwise.
PROGRAMS = ("bash", "date", "getconf", "timeout")
# QEMU's vvfat always makes a disk of 504 MiB. The partition that lasts between boots follows it.
BOOT_MIB, DATA_MIB = 504, 256
INIT = """
until set -- /dev/sd?1 && [ $# -ge 2 ]; do sleep 0.05; done
mkdir -p /var/lib/teecost /var/empty /run/sshd
mount -t ext4 "$(findfs LABEL=data)" /var/lib/teecost
ip link set lo up; ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0; ip route add default via 10.0.2.2
. /etc/cloud_init.sh
# It returns once it listens.
{sshd} -f /etc/sshd_config -E /dev/console
for script in /var/lib/cloud/scripts/per-boot/*; do [ ! -e "$script" ] || "$script"; done
# busybox's poweroff sends this signal.
trap 'sync; poweroff -f' USR2
while :; do sleep 1000 & wait || :; done
"""
SSHD = """HostKey /etc/ssh/host_key
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
"""


def _run(*command):
    subprocess.run(command, check=True, env=os.environ | {"PATH": f"{os.environ['PATH']}:/sbin"})


def _system(folder):
    system = initramfs.Initramfs(folder / "root")
    for module in MODULES:
        system.module(module)
    for program in PROGRAMS:
        system.program(program)
    # Our native programs may link to any part of glibc.
    for library in ("libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"):
        system.copy(f"/lib/x86_64-linux-gnu/{library}")
    (system.root / "bin/bash").symlink_to("/usr/bin/bash")
    sshd = system.program("sshd")
    # Newer versions are several programs.
    for place in ("libexec", "lib/openssh"):
        for helper in (sshd.parents[1] / place).glob("sshd-*"):
            system.program(helper)
    system.write("/etc/sshd_config", SSHD)
    system.write("/etc/passwd", "root:*:0:0::/root:/bin/sh\nsshd:*:99:99::/:/bin/false\n")
    system.write("/etc/group", "root:x:0:\n")
    system.copy(Path(__file__).with_name("cloud_init.sh"), "/etc/cloud_init.sh")
    return system, INIT.format(sshd=sshd)


def build(folder, add=lambda system: None):
    """The keys of `guests:` for an image in `folder`. `add` may put more into its `Initramfs`.

    It needs 256 MiB. Only /var/lib/teecost lasts between boots.
    """
    initramfs.require("qemu-system-x86_64", "qemu-img")
    boot, raw, image = folder / "boot", folder / "disk.raw", folder / "guest.qcow2"
    system, init = _system(folder)
    add(system)
    for name in ("EFI/BOOT", "loader/entries"):
        (boot / name).mkdir(parents=True)
    (boot / "EFI/BOOT/BOOTX64.EFI").symlink_to(initramfs.FETCHED / "systemd-bootx64.efi")
    (boot / "vmlinuz").symlink_to(initramfs.KERNEL)
    system.pack(boot / "initrd", init)
    (boot / "loader/entries/guest.conf").write_text(
        f"linux /vmlinuz\ninitrd /initrd\noptions {initramfs.COMMAND_LINE}\n"
    )
    # The files lie at the start, and the rest would take a while to read.
    used = 2 + sum(path.stat().st_size for path in boot.rglob("*")) // 2**20
    _run("qemu-img", "dd", "-f", "vvfat", "bs=1M", f"count={used}", f"if=fat:{boot}", f"of={raw}")
    with raw.open("r+b") as disk:
        disk.truncate(BOOT_MIB + DATA_MIB << 20)
        # The MBR's second entry: its type (Linux), first sector and length.
        disk.seek(462)
        disk.write(struct.pack("<4xB3xII", 0x83, BOOT_MIB << 11, DATA_MIB << 11))
    # Where teecost looks for its programs, since sending them takes longer than a boot.
    bundle = native.build()
    shutil.copytree(bundle, folder / "data" / f"native-{tree_digest(bundle)[:12]}")
    options = ("-qt", "ext4", "-O", "^has_journal", "-b4096", "-Ldata", "-d", folder / "data")
    _run("mke2fs", *options, "-E", f"offset={BOOT_MIB << 20}", raw, f"{DATA_MIB}M")
    _run("qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, image)
    return {"image": str(image)}

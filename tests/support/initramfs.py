"""A real Linux for QEMU: Debian's kernel, and a root file system in memory around busybox."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from teecost.study import PROJECT

FETCHED = PROJECT / "build" / "guest-kernel"
KERNEL = FETCHED / "vmlinuz"
# All but the console's options save time under emulation. A panic ends QEMU, given -no-reboot.
COMMAND_LINE = (
    "console=ttyS0 quiet panic=-1 nokaslr mitigations=off cryptomgr.notests no_timer_check "
    "init_on_alloc=0 audit=0 lsm=capability initcall_blacklist=init_blk_tracer,slab_sysfs_init,"
    "crypto_kdf108_init,tracer_init_tracefs,trace_eval_init,load_system_certificate_list,"
    "init_kprobe_trace,perf_event_sysfs_init"
)
# The kernel panics when this ends, so a failure shows at once.
INIT = """#!/bin/ash -e
export PATH=/usr/bin:/bin
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
for module in /modules/*; do [ ! -e "$module" ] || insmod "$module"; done
"""


def _output(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, **more).stdout


def require(*programs):
    """Skips the test unless the kernel and these programs are here."""
    if not KERNEL.exists():
        pytest.skip("the guest's kernel is absent. Run: scripts/fetch-guest-kernel")
    if missing := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"a guest needs {', '.join(missing)}; .ci/run lists the packages")


class Initramfs:
    """Collects a guest's files in the new folder `root`."""

    def __init__(self, root):
        require("busybox", "objcopy")
        self.root, self._modules = root, []
        for folder in ("bin", "dev", "etc", "modules", "proc", "root", "run", "sys", "tmp"):
            (root / folder).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        busybox = self._with_libraries(shutil.which("busybox"))
        for applet in _output(busybox, "--list", text=True).split():
            if applet != "sh":
                (root / "bin" / applet).symlink_to(busybox)
        (root / "bin/sh").symlink_to(self.program("dash"))

    def _place(self, path):
        inside = self.root / os.path.normpath(path).lstrip("/")
        inside.parent.mkdir(parents=True, exist_ok=True)
        return inside

    def write(self, path, text, mode=0o644):
        self._place(path).write_text(text)
        self._place(path).chmod(mode)

    def copy(self, source, path=None):
        """A file of this machine, to the same path unless one is given."""
        if not (inside := self._place(path or source)).exists():
            shutil.copy(source, inside)

    def _with_libraries(self, program):
        program = os.path.realpath(program)
        # It fails on a static program, which needs none.
        listed = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
        for file in (program, *re.findall(r"(?:=> |\t)(/.*) \(0x", listed)):
            self.copy(file)
        return program

    def program(self, name):
        """A program of this machine, by name or path, with its libraries."""
        found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        if not found:
            pytest.skip(f"the guest needs {name}, which is not installed")
        # ash runs busybox's applet of a name, whatever PATH has. dash runs this one.
        real = self._with_libraries(found)
        link = self._place(f"/usr/bin/{Path(found).name}")
        if not os.path.lexists(link):
            link.symlink_to(real)
        return Path(real)

    def module(self, name):
        """It is loaded before the init script runs, after those that it depends on."""
        if name in self._modules:
            return
        (file,) = (FETCHED / "modules").rglob(re.sub("[-_]", "[-_]", name) + ".ko")
        depends = re.search(rb"\0depends=([^\0]*)", file.read_bytes())[1].decode()
        for other in filter(None, depends.split(",")):
            self.module(other)
        self._modules.append(name)
        # Without its signature and its type information, which take long to check.
        inside = self._place(f"/modules/{len(self._modules):02}-{name}.ko")
        _output("objcopy", "--remove-section=.BTF", file, inside)

    def pack(self, archive, init):
        """For -initrd, with KERNEL and COMMAND_LINE. `init` is a script for `ash -e`."""
        self.write("/init", INIT + init, 0o755)
        names = "".join(f"{path.relative_to(self.root)}\n" for path in sorted(self.root.rglob("*")))
        cpio = ("busybox", "cpio", "-o", "-H", "newc", "-R", "0:0")
        archive.write_bytes(_output(*cpio, cwd=self.root, input=names.encode()))
        return archive

"""PostgreSQL from an enclave's image, over real VSOCK, within one emulated guest.

The guest has the host's `workdir` and plays the parent. The enclave is the image's files alone,
with a network of its own. No timing is looked at.
"""

import json
import shutil
import subprocess
import tarfile
from contextlib import closing
from pathlib import Path
from shlex import join, quote

import pytest

from support import initramfs
from support.databases import against_plain, planned
from support.experiments import on_one_host
from teecost import hosts
from teecost.config.model import EnclaveSpec
from teecost.engines import ENGINES
from teecost.engines.drivers import go_tpc
from teecost.hosts import job as jobs
from teecost.hosts.job import SERVER
from teecost.hosts.site import Site
from teecost.study import Study
from teecost.targets import TARGETS, nitro_cli

pytestmark = pytest.mark.slow

NITRO, VSOCK = TARGETS["nitro"], nitro_cli.address
# TPC-C's many connections reach the server through the library, and TPC-H's through a second proxy.
WAYS_IN = {"tpcc": type(NITRO)(EnclaveSpec(library=True)), "tpch": NITRO}
# Within the guest, this CID is its own loopback.
CID = 1
INIT = """ip link set lo up
cd /image; mkdir -p proc sys dev; mount -t proc none proc; mount -t sysfs none sys
mkdir dev/shm; : >dev/nsm; cp -a /dev/null /dev/urandom dev
mount -t cgroup2 none /sys/fs/cgroup; cd /sys/fs/cgroup
echo +memory >cgroup.subtree_control; mkdir enclave
sh -c 'echo $$ >enclave/cgroup.procs; exec unshare -n chroot /image {agent}' &
/bin/sh /parent.sh >/out/log 2>&1 || true
tar -c -C /out . >/dev/vda; sync
reboot -f
"""
RUN = """mkdir -p {folder}/evidence {folder}/output; cd {folder}
setsid sh -c {server} >server.log 2>&1 &
until {ready} >/dev/null 2>&1; do kill -0 $! || exit; sleep 1; done
sh -c {client} >stdout
kill -TERM -$!; wait $!; sleep 1
"""
HOG = ["/bin/sh", "-c", 'echo growing >&2; text=a; while :; do text="$text$text"; done']


def inside_parent(site, job, folder):
    """Gives the script of one run. The guest has started the enclave, so nitro-cli is left out."""
    ready = NITRO.prepare(site, job)

    def call(command, evidence):
        words = ready.wrap(command, site.programs, evidence)
        return words[words.index(f"{site.programs}/teecost-agent") :]

    server = job.services[SERVER]
    return RUN.format(
        folder=folder,
        server=quote(jobs.service_script(server, call, folder)),
        ready=join(server.ready),
        client=quote(jobs.script(job, jobs.unwrapped, folder)),
    )


def boot(folder, system):
    """Gives the files that the guest left in /out, by name."""
    for module in ("vsock_loopback", "virtio_pci", "virtio_blk"):
        system.module(module)
    agent = f"/teecost-agent serve {VSOCK(None, nitro_cli.AGENT_PORT)}"
    system.pack(folder / "initrd", INIT.format(agent=agent))
    (folder / "disk").write_bytes(bytes(16 << 20))
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1536", "-no-reboot"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-serial", "file:console"),
        *("-drive", "file=disk,format=raw,if=virtio", "-kernel", initramfs.KERNEL),
        *("-initrd", "initrd", "-append", initramfs.COMMAND_LINE),
    ]
    subprocess.run(["timeout", "600", *command], cwd=folder, stdin=subprocess.DEVNULL)
    with tarfile.open(folder / "disk") as left:
        files = {
            one.name[2:]: left.extractfile(one).read().decode() for one in left if one.isfile()
        }
    assert "starved" in files, (files, (folder / "console").read_text(errors="replace"))
    return files


@pytest.mark.thorough
def test_postgresql_is_streamed_in_and_serves_tpcc_and_tpch(nitro_standin, tmp_path, monkeypatch):
    initramfs.require("qemu-system-x86_64")
    study, system = Study(tmp_path / "study"), initramfs.Initramfs(tmp_path / "root")
    series = planned(against_plain("nitro", [nitro_standin.bin]), tpch={}, tpcc={"seconds": 8})
    with closing(Site(hosts.connect(series[0].comparison.target.host, study), study)) as site:

        def prepare(one):
            return one.experiment.prepare_roles(
                on_one_host(site, WAYS_IN[one.experiment.name]), one.case
            )

        (launch,) = {NITRO.prepare(site, prepare(one)).wrap([], "", "")[1] for one in series}
        # From here on the scripts name VSOCK, and only the guest runs them.
        monkeypatch.setattr(nitro_cli, "address", lambda cid, port: VSOCK(cid and CID, port))
        scripts = [
            inside_parent(site, prepare(one), f"/out/{one.experiment.name}") for one in series
        ]
        assert sum("TEECOST_ACCEPT" in script for script in scripts) == 1
        for program in (f"{ENGINES['postgres'].find(site).bin}/psql", "env", "date"):
            system.program(program)
    for name in ("agent", "proxy"):
        system.program(f"{site.programs}/teecost-{name}")
    workdir, skipped = site.host.workdir, shutil.ignore_patterns("eif-*", "native-*")
    shutil.copytree(workdir, system.root / workdir[1:], ignore=skipped, dirs_exist_ok=True)
    with Path(launch).with_name("teecost.eif").open() as file:
        shutil.copytree(json.loads(file.readline())[0], system.root / "image", symlinks=True)
    call = [f"{site.programs}/teecost-agent", "call", VSOCK(CID, nitro_cli.AGENT_PORT), "--", *HOG]
    scripts.append("echo 64M >/sys/fs/cgroup/enclave/memory.max; cd /")
    scripts.append(f"{join(call)} 2>/out/starved; echo $? >>/out/starved")
    system.write("/parent.sh", "\n".join(scripts))
    system.write("/out/log", "")
    files = boot(tmp_path, system)

    # On a busy machine, the emulated load may spend most of its time on its first transactions.
    monkeypatch.setattr(go_tpc, "LEAST_SHARE", 0)
    for one in series:
        name = one.experiment.name
        one.experiment.check(study, one.case, files[f"{name}/stdout"])
        assert one.experiment.parse(files[f"{name}/stdout"])[0].values[0] > 0
        assert int(files[f"{name}/evidence/streamed_bytes"]) > 20 << 20
    assert files["starved"].splitlines() == [
        "growing",
        "teecost-agent: the enclave ran out of memory. Raise its `memory:`",
        "137",
    ]

"""Raw devices here are loop devices over a file of the test's own, or constructed readings."""

import json
import os
import signal
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from support.campaigns import TWINS, cautions, editable, eventually, stored_runs
from teecost import hosts
from teecost.analysis.table import tabulate
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import ConfigError, HostError, Unavailable
from teecost.experiments.base import with_settings
from teecost.experiments.system.fio import MIB, Fio, options
from teecost.experiments.system.fio.disks import Disk
from teecost.hosts import job as jobs
from teecost.hosts.site import Site
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.study import Study


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("fio"))
    with closing(Site(hosts.connect(HostSpec("local"), study), study)) as ready:
        yield ready


@pytest.fixture
def folder(tmp_path):
    made = tmp_path / "a:b, it's $(touch x) $jobnum ${HOME}\\n"
    made.mkdir()
    return made


def prepared(site, disk, job="mix", **settings):
    fio = with_settings(Fio(), {"disks": {"d": disk}, "jobs": [job], **settings})
    return fio.prepare(site, fio.cases("smoke")[0])


def planned(settings):
    return plan(load_config([], ["scale=smoke", *TWINS, f"experiments={{fio: {settings}}}"]))


def test_paper_scale_has_the_papers_jobs():
    cases = {case["job"]: case for case in Fio().cases("paper")}
    google = "size=10737418240 runtime=300000ms ramp_time=2s"
    streams = f"bs=1048576 iodepth=64 iodepth_batch_submit=64 numjobs=16 {google}"
    random = f"bs=4096 iodepth=256 iodepth_batch_complete_max=256 numjobs=1 {google}"
    expected = {
        "write_throughput": f"rw=write {streams}",
        "read_throughput": f"rw=read {streams}",
        "write_iops": f"rw=randwrite {random}",
        "read_iops": f"rw=randread {random}",
        "mix": "rw=randrw rwmixread=75 bs=4096 iodepth=128 runtime=30000ms",
    }
    assert cases.keys() == expected.keys()
    for name, flags in expected.items():
        assert {f"--{one}" for one in f"{flags} direct=1".split()} <= set(options(cases[name]))


@pytest.mark.parametrize(
    ("disks", "message"),
    [
        ("a: {device: /dev/none}", "destroys .* add `destroy_data_on: /dev/none`"),
        ("a: {device: /dev/none, destroy_data_on: /dev/other}", "add `destroy_data_on: /dev/none`"),
        ("a: {device: /dev/none, destroy_data_on: yes}", "the same path as `device:`"),
        ("a: {folder: /a, destroy_data_on: /a}", "no device"),
        ("a: {folder: /a, device: /b, destroy_data_on: /b}", "both a folder and a device"),
        ("a: {folder: mnt}", "starts with / or ~/"),
        ("a: {beside: localssd}", "Did you mean 'local-ssd'"),
        ("a: {beside: local-ssd}, b: {beside: local-ssd}", "a and b stand beside the same"),
    ],
)
def test_a_wrong_disk_is_refused_before_any_host_is_touched(disks, message):
    with pytest.raises(ConfigError, match=message):
        planned(f"{{disks: {{{disks}}}}}")


def test_a_pair_records_its_own_disk_and_leaves_nothing(study, folder, monkeypatch):
    (folder / "stream.0").write_text("the user's")
    disk = json.dumps({"folder": str(folder), "beside": "local-ssd"})
    (series,) = planned(f"{{disks: {{fast: {disk}}}, jobs: [write_throughput]}}")
    # As if the home folder were on another disk.
    collect = hosts.record.collect
    monkeypatch.setattr(hosts.record, "collect", lambda on: collect(on) | {"disk_interface": "?"})
    assert measure(study, [replace(series, pairs=1)]) == []
    assert [path.read_text() for path in folder.iterdir()] == ["the user's"]
    runs = editable(stored_runs(study).counted)
    table = tabulate(study, runs)
    assert len(table) == 4 and set(table["direction"]) == {"write"}
    assert set(table["disk"] + ": " + table["paper_disk"]) == {"fast: 24 × 375 GB"}
    (interface,) = set(table["disk_interface"])
    assert {run.manifest["host"]["disk_interface"] for run in runs} == {interface} != {"?"}
    runs[1].manifest["host"]["disk_interface"] = "xen"
    assert any(f"disk_interface ({interface} against xen)" in one for one in cautions(runs))


def test_reads_get_files_that_are_written_throughout(site, folder):
    job = prepared(site, {"folder": str(folder)}, "read_throughput")
    assert not any(folder.iterdir())
    job.reset()
    files = sorted(folder.glob("*/*"))
    assert [(one.name, one.stat().st_size) for one in files] == [
        (f"stream.{number}", 2 * MIB) for number in (0, 1)
    ]
    assert not any(bytes(512) in one.read_bytes() for one in files)
    done = site.execute(replace(job, reset=lambda: None), None, 120)
    assert done.error is None and not any(folder.iterdir())
    assert Fio().parse(done.files["stdout"].decode())[0].labels == {"direction": "read"}
    assert b"stream.$jobnum" in done.files["stdout"]


@pytest.mark.parametrize("end", ["failure", "stop", "kill"])
def test_the_files_go_however_a_run_ends(site, folder, tmp_path, end):
    disk, began = {"folder": str(folder)}, tmp_path / "began"
    prepared(site, disk).reset()
    work = "false" if end == "failure" else f"sh -c 'echo $PPID $$ >{began}; exec sleep 600'"
    command = Disk(str(folder)).command("", 1, 2, f"measure {work}")
    run = site.runs.new()
    site.runs.start(run, jobs.script(jobs.Job(command), jobs.unwrapped, run), 120)
    if end != "failure":
        eventually(lambda: began.exists() and began.read_text())
    if end == "kill":
        os.kill(int(began.read_text().split()[0]), signal.SIGKILL)
    assert site.runs.collect(run, 120, stop=end == "stop").error
    if end == "kill":
        assert any(folder.glob("*/stream.0"))
        prepared(site, disk)
    assert not any(folder.iterdir())


def test_a_folder_that_will_not_do_is_refused(site, folder):
    def refused(path, message, **settings):
        with pytest.raises(Unavailable, match=message):
            prepared(site, {"folder": str(path)}, "read_throughput", **settings)

    refused(folder, "MiB free, and fio needs 20400061 MiB", file_mib="9999999")
    refused(folder / "absent", "is not a folder")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as in_memory:
        refused(in_memory, "is in memory")
    assert not any(folder.iterdir())
    (folder / "theirs").mkdir()
    (folder / "theirs/stream.0").touch()
    (folder / f"teecost-fio.{os.uname().nodename}").symlink_to("theirs")
    refused(folder, "with no .*teecost-fio.* in it")
    assert (folder / "theirs/stream.0").exists()


def test_a_file_system_that_rejects_direct_io_is_refused(folder):
    command = Disk(str(folder)).command("", 1, 2, "dd() { return 1; }; inspect")
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and "takes no direct I/O" in done.stderr and not any(folder.iterdir())


MOUNT = "30 1 {} / /mnt/a\\040b rw shared:1 - ext4 {} rw\n"


@pytest.mark.parametrize(
    ("asked", "path", "text", "use"),
    [
        ("zz", "proc/self/mountinfo", MOUNT.format("250:10", "/dev/zz10"), ""),
        ("zz", "proc/self/mountinfo", MOUNT.format("250:0", "/dev/root"), "zz is mounted"),
        ("zz", "proc/self/mountinfo", MOUNT.format("0:33", "/dev/zz1"), "zz1 is mounted"),
        ("zz/zz2", "proc/self/mountinfo", MOUNT.format("250:1", "/dev/zz1"), ""),
        ("zz", "sys/fs/btrfs/an-id/devices/zz2", "", "zz2 is mounted"),
        ("zz", "zz/zz1/holders/dm-0", "", "zz1 is held by dm-0"),
        ("zz/zz1", "zz/holders/md0", "", "zz is held by md0"),
        ("zz", "proc/swaps", "Filename Type\n/dev/zz2 partition\n", "zz2 is swap"),
        ("zz", "sys/block/loop3/loop/backing_file", "/dev/zz\n", "zz is held by a loop device"),
    ],
)
def test_each_use_of_a_device_is_seen(tmp_path, asked, path, text, use):
    files = {"zz/dev": "250:0", "proc/self/mountinfo": "", "proc/swaps": "Filename Type\n"}
    for number in (1, 2):
        files |= {f"zz/zz{number}/dev": f"250:{number}", f"zz/zz{number}/partition": ""}
    for name, content in (files | {path: text}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    command = Disk("/none").command("", 1, 1, f"uses_of {tmp_path}/{asked} {tmp_path}")
    assert subprocess.run(command, capture_output=True, text=True).stdout.strip() == use


@pytest.fixture
def loop(folder):
    """A name with a colon for a loop device over 8 MiB of zeros."""
    (folder / "image").write_bytes(bytes(8 * MIB))
    attach = ["sh", "-c", 'losetup --find --show "$0"', folder / "image"]
    if (made := subprocess.run(attach, capture_output=True, text=True)).returncode:
        pytest.skip(f"no loop device is to be had: {made.stderr.strip()}")
    (folder / "pci-0000:00").symlink_to(made.stdout.strip())
    yield str(folder / "pci-0000:00")
    subprocess.run(["losetup", "--detach", made.stdout.strip()], check=True)


def test_a_confirmed_device_is_measured_until_it_is_in_use(site, folder, loop):
    def raw(path):
        return {"device": path, "destroy_data_on": path}

    for disk, settings, message in [
        ({"folder": loop}, {}, "is not a folder"),
        (raw(str(folder / "image")), {}, "is not a block device"),
        (raw(loop), {"file_mib": "9"}, "has 8 MiB, and fio needs 9 MiB"),
    ]:
        with pytest.raises(Unavailable, match=message):
            prepared(site, disk, **settings)
    job = prepared(site, raw(loop), "read_throughput")
    assert Path(loop).read_bytes() == bytes(8 * MIB)
    done = site.execute(job, None, 120)
    assert done.error is None
    assert Fio().parse(done.files["stdout"].decode())[0].notes["file_system"] == "none"
    content = Path(loop).read_bytes()
    assert bytes(512) not in content[: 4 * MIB] and content[4 * MIB :] == bytes(4 * MIB)

    with (
        os.fdopen(os.open(loop, os.O_RDONLY | os.O_EXCL)),
        pytest.raises(HostError, match="a ZFS pool or a program has claimed it"),
    ):
        job.reset()
    assert Path(loop).read_bytes() == content

    # In a namespace of its own, where our list of mounts does not show it.
    mounting = 'mkfs.ext4 -qF "$0" && mount -r "$0" "$1" && echo mounted && read -r _'
    command = ["unshare", "--mount", "sh", "-c", mounting, os.path.realpath(loop), folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if b"mounted\n" not in iter(holder.stdout.readline, b""):
            pytest.skip("a file system cannot be made and mounted here")
        before = Path(loop).read_bytes()
        with pytest.raises(HostError, match=r"in use, and was not touched: loop.* is mounted"):
            job.reset()
        assert "is mounted" in site.execute(replace(job, reset=lambda: None), None, 120).error
        assert Path(loop).read_bytes() == before

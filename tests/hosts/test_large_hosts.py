"""Faults that only large or long-lived hosts would show."""

import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from support.campaigns import twin_case
from support.experiments import Sleep
from teecost.analysis import cautions
from teecost.commands.provision import upgrade_warning
from teecost.config.load import load_config
from teecost.config.model import GuestSpec, HostSpec
from teecost.errors import Unavailable
from teecost.experiments import machine
from teecost.experiments.network.redis import fit_io_threads
from teecost.experiments.system.fio import disks
from teecost.hosts import record
from teecost.hosts import site as sites
from teecost.hosts.guests import checks, qemu
from teecost.hosts.job import Job
from teecost.hosts.site import Memo
from teecost.hosts.tee import swiotlb
from teecost.measure import rehearsal
from teecost.measure.campaign import measure
from teecost.measure.plan import identity, plan
from teecost.notebook import overheads
from teecost.store import runs
from teecost.study import PROJECT

GIB = 1 << 30


def planned(example, *settings):
    return plan(load_config([PROJECT / f"config/{example}.yaml"], settings))


def test_huge_pages_that_are_set_aside_are_no_free_memory(tmp_path):
    node = tmp_path / "node/node0"
    for kib, count in ((1048576, 3), (2048, 512)):
        (node / f"hugepages/hugepages-{kib}kB").mkdir(parents=True)
        (node / f"hugepages/hugepages-{kib}kB/nr_hugepages").write_text(f"{count}\n")
    (node / "meminfo").write_text(f"Node 0 MemTotal: {10 << 20} kB\n")
    (node / "cpulist").write_text("0-4095\n")
    (tmp_path / "meminfo").write_text(f"MemTotal: {10 << 20} kB\n")
    script = machine.SCRIPT.replace("/sys/devices/system", ".").replace("/proc/meminfo", "meminfo")
    script = script.replace("/sys/fs/cgroup", "absent")
    found = machine.parse(subprocess.getoutput(f"cd {tmp_path}; {script}"))
    assert found.memory == found.nodes[0].memory == 6 * GIB


def test_no_firmware_is_chosen_that_cannot_boot_a_disk():
    host = SimpleNamespace(exists=lambda path: "/usr/share/ovmf/" in path)
    spec = SimpleNamespace(firmware=None, kind="sev")
    assert checks._firmware(SimpleNamespace(host=host), spec) == "/usr/share/ovmf/OVMF.fd"


def test_redis_has_no_more_threads_than_its_server_has_cpus_to_spare():
    assert [fit_io_threads(4, cpus) for cpus in (1, 2, 3, 4, 16)] == [1, 1, 1, 3, 4]
    assert {one.case["io_threads"] for one in planned("sev-guests", "only=redis")} == {1}
    assert {one.case["io_threads"] for one in planned("sev", "only=redis")} == {4}


def test_a_persistent_disk_is_measured_only_while_it_is_alone(site, tmp_path):
    def listed(second):
        given = {"a": {"folder": "/", "beside": "pd-ssd-500"}}
        return disks.configured(
            {"disks": given | {"b": {"folder": second, "beside": "pd-ssd-2500"}}}
        )

    with pytest.raises(Unavailable, match="has both a and b"):
        disks.require_alone(site, "a", listed("/proc"))
    disks.require_alone(site, "a", listed(str(tmp_path)))
    with pytest.raises(Unavailable, match="disk b is not attached"):
        disks.require_alone(site, "b", listed(str(tmp_path)))


def test_a_swiotlb_that_fills_without_a_log_line_fails_the_run(site, tmp_path, monkeypatch):
    monkeypatch.setenv("TEECOST_SWIOTLB", str(tmp_path))
    (tmp_path / "io_tlb_nslabs").write_text("32768\n")

    def usage(script):
        return site.execute(Job(["sh", "-c", script], cwd=str(tmp_path)), None, 60).usage

    blind = usage(":")
    assert blind["swiotlb_peak"] is None
    (tmp_path / "io_tlb_used_hiwater").write_text("32768\n")
    quiet = usage(":")
    assert swiotlb.fault(quiet, "server", {}) is None
    assert "100% of it was in use" in swiotlb.fault(
        usage("echo 32700 >io_tlb_used_hiwater"), "server", {}
    )
    manifest = {"experiment": "fio", "target": {"name": "cvm"}, "host": {"disk_interface": "nvme"}}
    for used, expected in ((blind, 1), (quiet, 0)):
        found = swiotlb.blind_spots(manifest | {"usage": used}, declared=True)
        assert sum("NVMe" in text for text in found) == expected


def test_cockroachs_sweep_loads_once_and_fits_the_documented_disk():
    own = planned(
        "sev", "only=tpcc", "experiments={tpcc: {engines: [cockroach], clusters: [single]}}"
    )
    assert [one.case["warehouses"] for one in own] == [1000, 2100, 2400, 2700, 3000]
    assert len({one.experiment.demands(one.case).dataset for one in own} - {""}) == 1
    assert all(one.case["waits"] for one in own)
    assert rehearsal.disk_bytes(own) < 650e9


def test_a_job_that_has_expired_is_prepared_again(study):
    class Ageing(Sleep):
        prepared = 0

        def prepare(self, site, case):
            self.prepared += 1
            return replace(
                super().prepare(site, case), expires=time.time() + 600 * (self.prepared - 1)
            )

    assert (
        measure(study, twin_case(experiment=(one := Ageing()), case={"seconds": 0}, pairs=2)) == []
    )
    assert one.prepared == 2


@pytest.mark.parametrize("example", ["sev", "sgx", "nitro"])
def test_tpcc_offers_more_load_than_its_server_takes(example):
    assert {one.case["waits"] for one in planned(example, "only=tpcc")} == {False}


@pytest.mark.parametrize(
    ("capped", "has_ratio"), [(["baseline"], True), (["baseline", "target"], False)]
)
def test_no_ratio_is_given_where_both_sides_are_at_the_cap(capped, has_ratio):
    rows = pd.DataFrame(
        {"comparison": "c", "case": "a", "pair": pair, "side": side, "unit": "New-Orders/min"}
        | {"value": 5100 + pair, "cpus_busy": 1, "at_cap": side in capped}
        for pair in range(6)
        for side in ("baseline", "target")
    )
    (found,) = overheads(rows, ["case"]).to_dict("records")
    assert pd.notna(found["overhead"]) == has_ratio == ("keep up" not in found["reading"])


def test_stream_takes_a_guests_cache_from_the_cpus_that_it_is_pinned_to():
    def caches(kib, each):
        return "".join(
            f"cpu{cpu}/cache/index3/{name}:{value}\n"
            for cpu in range(16)
            for name, value in {
                "level": 3,
                "size": f"{kib}K",
                "shared_cpu_list": cpu // each,
            }.items()
        )

    metal = SimpleNamespace(host=SimpleNamespace(run=lambda _: caches(32768, 8)))
    guest = SimpleNamespace(metal=metal, placement=SimpleNamespace(vcpus=list(range(4, 12))))
    host = SimpleNamespace(guest=guest, run=lambda _: caches(8192, 16))
    assert machine.last_level_cache(SimpleNamespace(host=host, once=Memo())) == 64 << 20


def guest_runs(huge=0, vhost=True):
    return [
        SimpleNamespace(
            manifest={
                "comparison": "c",
                "target": {"kind": kind},
                "parameters": {"link": "network"},
            }
            | {"guest": {"huge_page_bytes": held, "vhost": vhost}}
        )
        for kind, held in (("plain", huge), ("sev-snp", 0))
    ]


def test_huge_pages_of_the_plain_guest_are_named_and_can_be_taken_away():
    assert not list(cautions._guests(guest_runs()))
    (said,) = cautions._guests(guest_runs(huge=GIB))
    assert "huge_pages: false" in said.fix
    given = "guests={host: epyc, image: /i, sizes: [small], huge_pages: %s}"
    usual, small = (planned("sev-guests", given % one)[0].comparison for one in ("true", "false"))
    assert "huge_pages" not in identity(usual.baseline)["guest"]
    assert identity(small.baseline)["guest"]["huge_pages"] is False


def test_a_bridge_has_vhost_where_it_is_allowed_and_else_a_caution():
    spec = GuestSpec(HostSpec("h"), "plain", "small", 2, GIB, "/i", bridge=("br0", "10.0.0.2/24"))
    without = qemu.Platform("qemu", "/fw")
    assert "bridge,id=net1,br=br0" in qemu.command(spec, without, [])
    with_vhost = qemu.command(spec, replace(without, vhost_helper="/helper"), [])
    assert "tap,id=net1,br=br0,helper=/helper,vhost=on" in with_vhost
    (said,) = set(cautions._guests(guest_runs(vhost=False)))
    assert "/dev/vhost-net" in said.fix


def test_an_upgrade_voids_its_pair_and_later_runs_name_the_new_version(
    study, tmp_path, monkeypatch
):
    (packages := tmp_path / "status").write_text("1")
    monkeypatch.setattr(sites, "PACKAGE_LISTS", (str(packages),))
    collect = record.collect
    monkeypatch.setattr(
        record, "collect", lambda host: collect(host) | {"glibc": packages.read_text()}
    )

    class Upgraded(Sleep):
        def check(self, study, case, stdout):
            if packages.read_text() == "1":
                packages.write_text("2")

    assert measure(study, twin_case(experiment=Upgraded(), case={"seconds": 0}, pairs=1)) == []
    found = [(run.manifest["status"], run.manifest["host"]["glibc"]) for run in runs.scan(study)[0]]
    assert sorted(found) == [("failed", "1"), ("ok", "1"), ("ok", "2"), ("ok", "2")]


def test_a_host_that_restarted_is_described_anew(site):
    site.lock.ensure()
    site.record = old = site.record | {"boot_id": "earlier", "kernel": "older"}
    site.notice_restart()
    assert site.record is old
    site.lock._stream.close()
    site.lock._stream = None
    site.lock.ensure()
    site.notice_restart()
    assert site.record["kernel"] == os.uname().release


def test_doctor_warns_of_a_timer_that_upgrades(site, tmp_path, monkeypatch):
    program = Path(tmp_path, "systemctl")
    program.write_text('#!/bin/sh\necho "apt-daily-upgrade.timer loaded active waiting"\n')
    program.chmod(0o755)
    monkeypatch.setattr(site.host, "spec", replace(site.host.spec, path=(str(tmp_path),)))
    assert upgrade_warning(site.host).endswith("disable --now apt-daily-upgrade.timer")
    program.write_text("#!/bin/sh\n")
    assert upgrade_warning(site.host) is None

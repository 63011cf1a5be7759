"""The supervisor reads a constructed log here. Nothing is written to the kernel's."""

import os
from dataclasses import replace
from shlex import quote

import pytest

from support.campaigns import twin_case
from support.experiments import Sleep
from teecost.hosts.job import Job
from teecost.hosts.tee import swiotlb
from teecost.measure.campaign import measure
from teecost.store import runs
from teecost.targets.confidential import unwatched

MESSAGE = "virtio-pci 0000:00:04.0: swiotlb buffer is full (sz: 65536 bytes), total 32768 (slots)"
FULL = f"4,901,5200000,-;{MESSAGE}\n SUBSYSTEM=pci\n"


@pytest.fixture
def log(tmp_path, monkeypatch):
    path = tmp_path / "kmsg"
    path.write_text(FULL)
    monkeypatch.setenv("TEECOST_KERNEL_LOG", str(path))
    return path


def test_only_the_kernels_messages_from_the_runs_own_time_count(log, site, monkeypatch):
    def seen(records=""):
        job = Job(["sh", "-c", 'printf %s "$0" >>"$1"', records, str(log)])
        return site.execute(job, None, 60).usage["swiotlb"]

    assert seen(FULL * 2) == {"log": "read", "full": 2, "message": MESSAGE}
    harmless = "6,1,1,-;PCI-DMA: Using software bounce buffering for IO (SWIOTLB)\n"
    assert seen(f"{harmless}12,2,2,-;{MESSAGE}\n") == {"log": "read", "full": 0, "message": ""}
    old = seen('3,3,3,-;"a\\x5c": DMA: Out of SW-IOMMU space for 4096 bytes\n')
    assert old["message"] == "?a?x5c?: DMA: Out of SW-IOMMU space for 4096 bytes"
    for path in (f"{log}-absent", os.devnull):
        monkeypatch.setenv("TEECOST_KERNEL_LOG", path)
        assert seen()["log"] == "unreadable"
    monkeypatch.delenv("TEECOST_KERNEL_LOG")
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY))
    except OSError:
        assert seen()["log"] == "unreadable"
    else:
        assert seen()["log"] == "read"


@pytest.mark.parametrize("side", ["plain", "twin"])
def test_a_full_swiotlb_on_either_side_invalidates_the_run(study, log, side):
    class Filling(Sleep):
        def prepare(self, site, case):
            fill = f"printf %s {quote(FULL)} >>{quote(str(log))}" if site.name == side else ":"
            return Job(["sh", "-c", f"{fill}; echo slept 1 done"])

    apart = [
        "hosts={plain: {}, twin: {}}",
        "targets={plain: {host: plain, kind: plain}, twin: {host: twin, kind: plain}}",
    ]
    (notice,) = measure(study, twin_case(*apart, experiment=Filling(), case={"seconds": 0}))
    assert notice.failed and notice.reason.startswith(f"on {side}: the SWIOTLB")
    assert MESSAGE in notice.reason and "`swiotlb=524288` (1024 MiB)" in notice.reason
    for run in runs.scan(study)[0]:
        assert (run.manifest["status"] == "failed") == (run.manifest["target"]["name"] == side)


def watch(log="read", message=""):
    return {"swiotlb": {"log": log, "full": len(message[:1]), "message": message}}


def test_any_host_of_a_run_counts_and_the_size_offered_is_larger():
    usage = watch() | {"services": {"node2": watch(message=MESSAGE.replace("32768", "524288"))}}
    found = swiotlb.fault(usage, "client", {})
    assert "of the node2's host" in found and "`swiotlb=1048576` (2048 MiB)" in found
    assert swiotlb.fault(watch("unreadable"), "server", {}) is None


@pytest.mark.parametrize(("kib", "offered"), [(1 << 20, 2048), (2 << 20, 4096), (0, 2048)])
def test_a_buffer_that_fills_in_silence_gets_an_offer_of_twice_its_size(kib, offered):
    manifest = {"host": {"swiotlb_kib": str(kib)} if kib else {}}
    assert f"({offered} MiB)" in swiotlb.fault(watch() | {"swiotlb_peak": 1}, "server", manifest)


def test_an_unread_log_is_a_caution_on_confidential_hosts_alone():
    def cautions(kind, usage, client="plain"):
        roles = {"client": {"tee": {"kind": client}}}
        target = {"name": "vm", "kind": kind}
        return unwatched([{"target": target, "usage": usage, "role": "client", "roles": roles}] * 2)

    blind_server = watch() | {"services": {"server": watch("overrun")}}
    blind_client = watch("unreadable") | {"services": {"server": watch()}}
    (found,) = cautions("sev", blind_server)
    assert "unnoticed on vm, whose kernel log lost messages" in found
    (found,) = cautions("sev", blind_client, client="sev-snp")
    assert "on the client of vm" in found and "dmesg_restrict=0" in found
    assert cautions("plain", blind_server) == cautions("sev", blind_client) == []
    assert cautions("sev", {}) == []


def test_measuring_says_once_that_the_log_is_unread(study, log, capfd):
    log.unlink()
    (series,) = twin_case(experiment=Sleep(), case={"seconds": 0}, pairs=2)
    target = replace(series.comparison.target, kind="sev", override="a rehearsal")
    series = replace(series, comparison=replace(series.comparison, target=target))
    assert measure(study, [series]) == []
    assert "".join(capfd.readouterr()).count("A full SWIOTLB would have gone unnoticed") == 1

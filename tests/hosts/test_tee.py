"""The readings here are constructed from the documented layouts, not captured from a TEE."""

import json
import os
import platform
import struct
from contextlib import closing
from pathlib import Path

import pytest

from support.campaigns import cautions, stored_runs
from teecost import hosts
from teecost.analysis.points import Results
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.hosts import record, tee
from teecost.hosts.tee.readings import parse
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.papers import catalog
from teecost.report.drawing.output import facts_of
from teecost.store.runs import Run
from teecost.targets.refusal import refusal


def leaf(number, eax=0, ebx=0, ecx=0, edx=0, subleaf=0):
    return "cpuid " + " ".join(f"{n:x}" for n in (number, subleaf, eax, ebx, ecx, edx)) + "\n"


def sev(eax):
    return leaf(0x8000001F, eax, ebx=0x73)


def hyper_v(isolation, privileges=1 << 22, name=b"Microsoft Hv", highest=0x4000000C):
    signature = leaf(0x40000000, highest, *struct.unpack("<3I", name))
    return signature + leaf(0x40000003, ebx=privileges) + leaf(0x4000000C, 1, isolation)


def summary(output):
    return tee.summarise(parse(output))


METAL = leaf(0, 0x21) + leaf(1) + leaf(0x80000000, 0x8000001F)
GUEST = METAL + leaf(1, ecx=1 << 31)
AMD = GUEST + sev(0x1A)
TDX = leaf(
    0x21, **dict(zip(("ebx", "edx", "ecx"), struct.unpack("<3I", b"IntelTDX    "), strict=True))
)
ACTIVE = "log [ 0.1] Memory Encryption Features active: "
SGX = METAL + leaf(7, ebx=4, ecx=1 << 30)

ROWS = {
    "gramine": (METAL + "file /dev/attestation/attestation_type dcap", "sgx-enclave verified"),
    "nitro enclave": (GUEST + "exists /dev/nsm", "nitro-enclave verified"),
    "nitro parent": (GUEST + "exists /dev/nitro_enclaves", "plain verified"),
    "sgx host": (SGX + "exists /dev/sgx_enclave", "plain verified"),
    "sev-capable host": (METAL + sev(0x1B), "plain verified"),
    "plain guest": (GUEST + sev(0), "plain verified"),
    "sme only": (GUEST + sev(1), "plain verified"),
    "qemu sev": (GUEST + sev(0x2), "sev likely"),
    "qemu sev-es": (GUEST + sev(0xA), "sev-es likely"),
    "qemu snp, and a failed msr read is no zero": (AMD, "sev-snp likely"),
    "svsm": (GUEST + sev(0x1A | 1 << 28), "sev-snp likely"),
    "sev leaf out of range": (AMD + leaf(0x80000000, 0x80000008), "plain verified"),
    "tdx": (GUEST + TDX, "tdx verified"),
    "tdx leaf out of range": (GUEST + TDX + leaf(0, 0x20), "plain verified"),
    "leaf passed through to a plain guest": (AMD + "msr 0", "plain verified"),
    "msr sev": (AMD + "msr 1", "sev verified"),
    "msr sev-es": (AMD + "msr 3", "sev-es verified"),
    "msr snp": (AMD + "msr 7", "sev-snp verified"),
    "msr with vtom and secure tsc": (AMD + "msr 80f", "sev-snp verified"),
    "msr over the log": (AMD + "msr 3\n" + ACTIVE + "AMD SEV", "sev-es verified"),
    "azure snp logs sev": (GUEST + hyper_v(0x22) + ACTIVE + "AMD SEV", "sev-snp verified"),
    "azure tdx": (GUEST + hyper_v(3), "tdx verified"),
    "azure by log": (
        ACTIVE + "AMD SEV\nlog Hyper-V: Isolation Config: Group A 0x1, Group B 0xba2",
        "sev-snp verified",
    ),
    "hyper-v, no isolation": (GUEST + hyper_v(0), "plain verified"),
    "hyper-v vbs": (GUEST + hyper_v(1), "plain verified"),
    "hyper-v, isolation bit clear": (GUEST + hyper_v(2, 0), "plain verified"),
    "hyper-v root partition": (GUEST + hyper_v(2, 1 << 22 | 1 << 12), "plain verified"),
    "hyper-v leaf out of range": (GUEST + hyper_v(2, highest=0x40000005), "plain verified"),
    "other hypervisor": (GUEST + hyper_v(2, name=b"KVMKVMKVM\0\0\0"), "plain verified"),
    "sev-guest": (AMD + "exists /dev/sev-guest", "sev-snp verified"),
    "vmpl": (AMD + "exists /sys/devices/system/cpu/sev", "sev-snp verified"),
    "tdx_guest": ("exists /dev/tdx_guest", "tdx verified"),
    "old log": (AMD + "log AMD Secure Encrypted Virtualization (SEV) active", "sev verified"),
    "middle log": (
        AMD + "log AMD Memory Encryption Features active: SEV SEV-ES",
        "sev-es verified",
    ),
    "log sev": (AMD + ACTIVE + "AMD SEV", "sev verified"),
    "log snp": (AMD + ACTIVE + "AMD SEV SEV-ES SEV-SNP", "sev-snp verified"),
    "log tdx": (ACTIVE + "Intel TDX", "tdx verified"),
    "log tdx guest": ("log tdx: Guest detected", "tdx verified"),
    "log vmpl": (AMD + "log SEV: SNP running at VMPL0.", "sev-snp verified"),
    "log device": (AMD + "log SEV: SNP guest platform device initialized.", "sev-snp verified"),
    "tsm snp": (
        AMD + "file /sys/kernel/config/tsm/report/a/provider sev_guest",
        "sev-snp verified",
    ),
    "tsm tdx": ("file /sys/kernel/config/tsm/report/a/provider tdx_guest", "tdx verified"),
    "nothing readable": ("", "plain unknown"),
    "cut short": (leaf(0, 0x21) + leaf(1, ecx=1 << 31), "plain unknown"),
    "garbage": ("Welcome\ncpuid 1 zz\nmsr\nmsr unreadable", "plain unknown"),
}


@pytest.mark.parametrize("name", ROWS)
def test_readings_are_classified(name):
    output, expected = ROWS[name]
    found = json.loads(json.dumps(summary(output)))
    assert f"{found['kind']} {found['confidence']}" == expected and found["evidence"]


@pytest.mark.parametrize(
    "reading",
    [
        "file /proc/cpuinfo flags: hypervisor sme sev sev_es sev_snp tdx_host_platform",
        "exists /dev/sev",
        "exists /sys/kernel/config/tsm",
        "file /sys/module/kvm_amd/parameters/sev_snp Y",
        ACTIVE + "AMD SME",
        "log SEV enabled (ASIDs 1 - 9)",
        "log SEV-ES enabled (ASIDs 1 - 9)",
        "log SEV-SNP enabled (ASIDs 1 - 9)",
        "log SEV-SNP API:1.51 build:1",
        "log SEV-SNP: RMP table physical address 0x0",
        "log software IO TLB: mapped [mem 0x0-0x4000000] (64MB)",
        "exists /dev/sgx_provision",
        "exists /dev/sgx_vepc",
        "log PCI-DMA: Using software bounce buffering for IO (SWIOTLB)",
    ],
)
def test_false_positives_prove_nothing(reading):
    assert summary(GUEST + reading)["kind"] == summary(reading)["kind"] == "plain"


@pytest.mark.parametrize(
    ("eax", "kernel", "edmm"), [(3, "6.0", True), (3, "5.15", False), (1, "6.8", False)]
)
def test_edmm_needs_sgx2_and_linux_6(eax, kernel, edmm):
    output = SGX + leaf(0x12, eax) + f"file /proc/sys/kernel/osrelease {kernel}"
    assert summary(output)["sgx_host"]["edmm"] is edmm


def test_epc_sections_are_added_up_to_the_first_invalid_one():
    sections = leaf(0x12, 1, 0, 0x5001, 2, subleaf=2) + leaf(0x12, 1, 0, 0x1001, subleaf=3)
    beyond = leaf(0x12, subleaf=4) + leaf(0x12, 1, 0, 0x1001, subleaf=5)
    found = summary(SGX + sections + beyond + "usable /dev/sgx_enclave")["sgx_host"]
    assert found["epc_bytes"] == (2 << 32) + 0x6000
    assert found["device_usable"] and found["launch_control"]
    nodes = "".join(
        f"file /sys/devices/system/node/node{n}/x86/sgx_total_bytes 4096\n" for n in "01"
    )
    assert summary(SGX + nodes)["sgx_host"]["epc_bytes"] == 8192


def test_what_a_host_cannot_launch():
    assert summary(GUEST)["sgx_host"] is summary(GUEST)["nitro_parent"] is None
    off = summary(SGX + "log SGX disabled or unsupported by BIOS.")["sgx_host"]
    assert off["disabled_in_firmware"] and not off["device_usable"]
    parent = "exists /dev/nitro_enclaves\nfile /sys/module/nitro_enclaves/parameters/ne_cpus 1,3"
    assert summary(parent)["nitro_parent"] == {"device_usable": False, "cpu_pool": "1,3"}


@pytest.mark.parametrize(
    ("kind", "baseline", "output", "words"),
    [
        ("sev", False, GUEST, "is declared sev but shows no TEE (verified: CPUID"),
        ("tdx", False, "", "shows no TEE (unknown"),
        ("sev", False, AMD + "msr 7", "shows sev-snp"),
        ("plain", True, AMD, "is itself confidential"),
        ("sev-snp", False, AMD, None),
        ("plain", True, "", None),
        ("ssbd", False, SGX, None),
    ],
)
def test_refusal(kind, baseline, output, words):
    found = refusal(kind, baseline, summary(output))
    assert words in found if words else found is None


def test_the_scripts_read_the_kernel_log(study):
    dmesg = study.root / "dmesg"
    dmesg.write_text(
        "#!/bin/sh\necho '[ 0.1] software IO TLB: mapped [mem 0x0-0x4000000] (64MB)'\n"
        "echo '[ 0.2] Memory Encryption Features active: AMD SEV SEV-ES'\n"
    )
    dmesg.chmod(0o755)
    with closing(hosts.connect(HostSpec("local", path=(str(study.root),)), study)) as host:
        assert tee.probe(host, str(study.root))["kind"] == "sev-es"
        facts = record.collect(host)
    assert {"glibc", "load_average", "steal_seconds_since_boot"} <= facts.keys()
    if not os.access("/sys/kernel/debug/swiotlb/io_tlb_nslabs", os.R_OK):
        assert record.describe(facts)["SWIOTLB"] == "64 MiB"


@pytest.mark.parametrize(
    ("said", "readings", "kind"), [("none", AMD, "sev-snp"), ("sev", GUEST, "plain")]
)
def test_systemd_is_not_asked_since_without_root_it_calls_a_guest_plain(
    study, said, readings, kind
):
    programs = {
        "systemd-detect-virt": said,
        "virt-what-cvm": said,
        "teecost-probe": readings,
        "dmesg": "",
    }
    for name, output in programs.items():
        (study.root / name).write_text(f"#!/bin/sh\necho '{output}'\n")
        (study.root / name).chmod(0o755)
    with closing(hosts.connect(HostSpec("local", path=(str(study.root),)), study)) as host:
        assert tee.probe(host, str(study.root))["kind"] == kind


@pytest.fixture
def declare_sev(site, study, monkeypatch):
    if site.tee["kind"] != "plain":
        pytest.skip("this machine is in a TEE")

    def declare(**more):
        targets = {
            "plain": {"host": "local", "kind": "plain"},
            "cvm": {"host": "local", "kind": "sev", **more},
        }
        comparisons = [{"target": "cvm", "baseline": "plain"}]
        path = study.root / "sev.yaml"
        path.write_text(json.dumps({"targets": targets, "comparisons": comparisons}))
        settings = ["scale=smoke", "only=histogram"]
        resolved.write(study, load_config([path], settings))
        return plan(load_config([path], settings))[:1]

    return declare


def test_this_machine_is_refused_when_declared_sev(study, site, declare_sev):
    assert site.tee["confidence"] == ("verified" if platform.machine() == "x86_64" else "unknown")
    (notice,) = measure(study, declare_sev())
    assert notice.failed and "host local is declared sev but shows no TEE" in notice.reason
    assert not stored_runs(study).counted


def test_an_override_is_measured_and_stamped(study, declare_sev):
    assert measure(study, declare_sev(override="a rehearsal")) == []
    stamp = "declared sev and shows plain. Reason: a rehearsal."
    assert any(stamp in caution for caution in cautions(stored_runs(study).counted))
    results = Results()
    name = "sgx/fig07"
    points = results.points(name)
    measured = points.query("origin == 'measured'")
    assert len(measured) and measured["source"].str.endswith("[OVERRIDE]").all()
    assert all(stamp in text for text in measured["text"])
    assert stamp in facts_of(catalog.item(name), points).missing
    assert set(results.runs("histogram")["override"]) == {"", "a rehearsal"}
    assert results.hosts()["series"].str.endswith("[OVERRIDE]").all()


def run(side="target", kind="sev", **more):
    target = {"name": "vm", "kind": kind, "ssh": None}
    manifest = {"comparison": "c", "experiment": "e", "side": side, "target": target, "tools": {}}
    return Run(Path(), manifest | {"host": {"cpus": "2"}, "parameters": {}} | more, "")


def test_weak_evidence_steal_and_unlike_disks_are_cautions():
    assert cautions([run(tee=summary(AMD))]) == ["The TEE of vm is likely, not verified."]
    assert cautions([run(tee=summary(AMD + "msr 1")), run(kind="plain")]) == []
    for steal, wall, expected in [(2, 10, 1), (2, 1000, 0), (0.01, 0.02, 0)]:
        usage = {"steal_seconds": steal, "wall_seconds": wall}
        assert len(cautions([run(kind="plain", usage=usage)])) == expected
    disks = {"baseline": "nvme", "target": "scsi"}
    (found,) = cautions([run(s, "plain", host={"disk_interface": d}) for s, d in disks.items()])
    assert "differ in disk_interface (nvme against scsi)" in found

"""What teecost says of microbenchmarks that a host or a target cannot run, or runs doubtfully."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from support.campaigns import cautions
from teecost.analysis.campaign import Campaign
from teecost.cli import main
from teecost.commands import provision
from teecost.config.load import load_config
from teecost.hosts import packages
from teecost.measure import notices
from teecost.measure.campaign import measure
from teecost.measure.gaps import find_gaps
from teecost.measure.plan import plan
from teecost.store.runs import Run

MICRO = ["cpu", "memory", "sevenzip", "stream", "fio", "npb", "netperf", "iperf3", "redis"]
TWINS = [
    "targets={a: {host: local, kind: plain}, b: {host: local, kind: plain}}",
    "comparisons=[{target: b, baseline: a}]",
    "scale=smoke",
]


@pytest.fixture
def hide(monkeypatch):
    def hiding(*programs, locate=packages.locate):
        def without(host, program):
            return "" if program in programs else locate(host, program)

        for module in (packages, provision):
            monkeypatch.setattr(module, "locate", without)
        monkeypatch.setattr(packages, "os_id", lambda host: "debian")

    return hiding


def test_doctor_warns_of_what_a_missing_tool_costs(study, hide, capsys):
    hide("sysbench", "valgrind")
    assert main(["doctor", "--config", *TWINS, "only=cpu,memory"]) == 0
    install = "Install it there with: sudo apt-get install"
    assert set(re.findall(r"warn +tools +host local has no (.*)", capsys.readouterr().out)) == {
        f"sysbench, so cpu is skipped and memory is skipped. {install} sysbench",
        f"valgrind, so memory runs without miss rates. {install} valgrind",
    }


def test_the_summary_has_the_install_commands(study, hide):
    hide("7za", "valgrind")
    config = load_config([], [*TWINS, "only=sevenzip,memory"])
    config = replace(config, experiments=dict.fromkeys(config.experiments, 1))
    notices.update(study, plan(config), measure(study, plan(config)))
    found = {
        gap.experiment: gap
        for gap in Campaign(study, config).problems
        if gap.heading == "Did not run"
    }
    assert found["sevenzip"].text.endswith("sudo apt-get install p7zip-full")
    if "lacks sysbench" in found["memory"].text:
        pytest.skip("sysbench is not installed")
    assert re.search(r"only its miss rates .* apt-get install valgrind$", found["memory"].text)


def test_an_enclave_gets_no_microbenchmark_and_needs_no_tool():
    def config(kind):
        targets = f"targets={{a: {{host: local, kind: plain}}, b: {{host: local, kind: {kind}}}}}"
        return load_config([], [targets, *TWINS[1:], f"only={','.join(MICRO)}"])

    assert {series.experiment.name for series in plan(config("sev"))} == set(MICRO)
    assert provision.needed(config("sev"))["b", "server"]["sysbench"] == {"cpu", "memory"}
    assert {series.experiment.name for series in plan(config("sgx"))} == {"redis"}
    assert set(provision.needed(config("sgx"))["b", "server"]) == {"redis"}
    found = [gap for name in MICRO for gap in find_gaps(config("sgx"), name, [], {})]
    found = [gap for gap in found if gap.kind == "no-case"]
    assert {gap.experiment for gap in found} == set(MICRO) - {"redis"}
    assert all("sev-snp" in gap.fix and "sgx" not in gap.fix for gap in found)


def run(side, experiment="fio", kind="plain", usage=None, **host):
    manifest = {"comparison": "c", "experiment": experiment, "series": experiment, "side": side}
    manifest |= {"target": {"name": side, "kind": kind, "ssh": None}, "host": host, "tools": {}}
    manifest |= {"parameters": {"disk": "big"}, "usage": usage or {}}
    return Run(Path(), manifest, "")


@pytest.mark.parametrize("system", ["zfs", "nfs4", "fuse.sshfs", "virtiofs", "ext4", "none"])
def test_a_file_system_that_may_cache_is_stamped(system):
    found = cautions([run("target", file_system=system)] * 2)
    assert len(found) == (system not in ("ext4", "none"))
    assert all(f"disk big of target has the file system {system}," in one for one in found)


def test_a_later_experiment_does_not_hide_that_the_disks_differ():
    disks = [
        run("baseline", disk_interface="nvme", file_system="xfs"),
        run("target", disk_interface="scsi", file_system="ext4"),
    ]
    later = [run(side, "stream", disk_interface="nvme") for side in ("baseline", "target")]
    (caution,) = cautions(disks + later)
    assert "(nvme against scsi)" in caution and "file_system (xfs against ext4)" in caution


def test_an_unwatched_swiotlb_reaches_the_figures():
    usage = {"swiotlb": {"log": "unreadable", "full": 0, "message": ""}}
    assert "would have gone unnoticed" in " ".join(cautions([run("target", "fio", "sev", usage)]))
    assert cautions([run("target", "fio", "plain", usage)]) == []

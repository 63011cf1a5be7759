"""The launcher, with real guests under emulation. Boots are dear, so tests share them."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

import teecost
from support import controller, guest, initramfs
from support.campaigns import alive, eventually
from teecost.analysis.points import Results
from teecost.cli import main
from teecost.config import resolved
from teecost.config.load import load_config
from teecost.errors import HostError
from teecost.files import digest
from teecost.hosts.guests import guest as launcher
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store import runs
from teecost.study import Study

pytestmark = pytest.mark.slow

MEMORY = 256 << 20
# What it installs lies on the only part of the guest's disk that lasts.
APT_GET = """#!/bin/sh
case "$*" in
    *" update") ;;
    *" install --yes --no-install-recommends sysbench")
        cp /usr/bin/date /var/lib/teecost/sysbench ;;
    *) exit 64 ;;
esac
"""


def _with_apt(system):
    system.write("/etc/os-release", "ID=debian\n")
    system.write("/usr/bin/apt-get", APT_GET, 0o755)
    (system.root / "usr/bin/sysbench").symlink_to("/var/lib/teecost/sysbench")


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    """No test may change it."""
    path = Path(guest.build(tmp_path_factory.mktemp("image"), _with_apt)["image"])
    path = path.rename(path.with_name("it's a, $(guest).qcow2"))
    before = digest(path.read_bytes())
    yield path
    assert digest(path.read_bytes()) == before


def settings(image, only="boot", **more):
    sizes = {"tiny": {"vcpus": 1, "memory": f"{MEMORY >> 20}MiB"}}
    given = {"host": "local", "image": str(image), "sizes": sizes}
    given |= more if "kinds" in more else {"kinds": ["plain"], "accelerator": "tcg", **more}
    return [f"guests={json.dumps(given)}", "scale=smoke", f"only={only}"]


def one_pair(given):
    """Of the first case of each experiment."""
    first = {one.experiment.name: one for one in reversed(plan(load_config([], given)))}
    return [replace(one, pairs=1) for one in first.values()]


def processes(study):
    """The ids of what runs in the study's folders, by name: QEMU, its keeper, its supervisor."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cwd").readlink().is_relative_to(study.root):
                found.setdefault((process / "comm").read_text()[:-1], []).append(int(process.name))
    return found


def qemus(study):
    return processes(study).get("qemu-system-x86", [])


def overlays(study):
    return list(study.root.rglob("disk.qcow2"))


@pytest.fixture(scope="module")
def measured(image, tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("it's a, $(study)"))
    given = settings(image, "boot,histogram", huge_pages="false")
    series = [
        replace(one, alone="it saves a boot") if one.experiment.name == "boot" else one
        for one in one_pair(given)
    ]
    assert measure(study, series) == []
    found, damaged = runs.scan(study, "default")
    assert not damaged
    return SimpleNamespace(
        study=study, given=given, series=series, manifests=[run.manifest for run in found]
    )


@pytest.mark.thorough
def test_a_bounce_guest_shows_buffers_in_use_and_its_baseline_none(image, study):
    boot = {"kernel": str(initramfs.KERNEL), "initrd": str(image.parent / "boot/initrd")}
    boot |= {"append": initramfs.COMMAND_LINE, "accelerator": "tcg"}
    assert measure(study, one_pair(settings(image, "histogram", kinds=["bounce"], **boot))) == []
    sides = {run.manifest["side"]: run.manifest for run in runs.scan(study)[0]}
    assert int(sides["target"]["evidence"]["bounce_buffers"]) > 0
    assert sides["baseline"]["baseline_of"] == "bounce"
    assert "swiotlb=force" not in " ".join(sides["baseline"]["guest"]["command"])


def test_a_campaign_boots_both_guests_and_measures_in_them(measured, image):
    assert sorted((m["experiment"], m["target"]["name"]) for m in measured.manifests) == [
        ("boot", "plain-tiny"),
        ("histogram", "plain-tiny"),
        ("histogram", "twin-tiny"),
    ]
    here = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    assert len({m["host"]["boot_id"] for m in measured.manifests} - {here}) == 2
    for manifest in measured.manifests:
        outside, inside = manifest["guest"], manifest["host"]
        assert outside["host"]["boot_id"] == here
        assert outside["huge_page_bytes"] == 0 and "--small-pages" in outside["command"]
        assert outside["command"][outside["command"].index("-bios") + 1].endswith("/OVMF.fd")
        assert "-kernel" not in outside["command"]
        assert outside["query_sev"]["enabled"] is False
        assert outside["image_sha256"] == digest(image.read_bytes())
        assert (manifest["tee"]["kind"], manifest["tee"]["confidence"]) == ("plain", "verified")
        assert inside["cpu"].startswith("QEMU") and inside["cpus"] == "1"
        assert MEMORY / 2 < int(inside["memory_kib"]) << 10 < MEMORY


def test_the_boot_is_timed_and_the_resident_size_stored(measured):
    table = teecost.load("default", experiment="boot", root=measured.study.root)
    assert sorted(table["metric"]) == ["boot time", "resident memory"]
    values = table.set_index("metric")["value"]
    assert 0.5 < values["boot time"] < launcher.BOOT_SECONDS
    # The keeper's own size would be far less, and QEMU's virtual size far more.
    assert MEMORY / 4 < values["resident memory"] < 4 * MEMORY


def test_nothing_is_left_of_the_guests(measured):
    assert not processes(measured.study)
    assert not overlays(measured.study)


def test_emulated_runs_are_marked_and_are_no_results(measured, monkeypatch):
    monkeypatch.setenv("TEECOST_STUDY", str(measured.study.root))
    resolved.write(measured.study, load_config([], measured.given))
    table = teecost.load("default", origin="measured")
    assert set(table["experiment"]) == {"boot", "histogram"} and table["emulated"].all()
    assert Results().runs("boot").empty and Results().runs("histogram").empty
    assert Results().overheads().empty
    emulated = [problem for problem in Results().data.problems if problem.kind == "emulated"]
    assert sum(int(problem.reason.split()[0]) for problem in emulated) == 3


def test_status_and_a_finished_campaign_boot_nothing(measured, monkeypatch, capsys):
    monkeypatch.setenv("TEECOST_STUDY", str(measured.study.root))
    assert main(["status", "--config", *measured.given]) == 0
    assert measure(measured.study, measured.series) == []
    out, err = capsys.readouterr()
    assert "histogram twin-tiny-vs-plain-tiny 2 0 " in " ".join(out.split())
    assert "booting" not in out + err


@pytest.mark.thorough
def test_provisioning_one_guest_serves_all_as_doctor_shows(study, image, sshd, capsys, monkeypatch):
    """On a host over SSH, through which the guests are reached too."""
    spec = sshd("epyc").spec()
    metal = {"ssh": spec.ssh, "ssh_config": spec.ssh_config, "workdir": str(study.root / "epyc")}
    given = [f"hosts={json.dumps({'epyc': metal})}", *settings(image, "cpu", host="epyc")]
    assert main(["provision", "epyc", "--config", *given]) == 0
    assert "Host epyc has all that it needs" in capsys.readouterr().out
    assert main(["provision", "twin-tiny", "--yes", "--config", *given]) == 0
    assert "Plan for host twin-tiny (sysbench)" in capsys.readouterr().out
    assert not processes(study) and not overlays(study)

    boot, beside = launcher.Guest.boot, []

    def boot_the_first(self):
        beside.append(qemus(study))
        if len(beside) > 1:
            raise HostError("it saves a boot")
        boot(self)

    monkeypatch.setattr(launcher.Guest, "boot", boot_the_first)
    main(["doctor", "--config", *given])
    out = capsys.readouterr().out
    assert re.findall("FAIL +(.*)", out) == ["server   it saves a boot"]
    assert "host plain-tiny is reachable: QEMU" in out and "a command runs as plain" in out
    assert "has no sysbench" not in out
    # Twelve guests of the paper's sizes would not fit into a host together.
    assert beside == [[], []]
    assert not processes(study)


def test_an_sev_guest_is_refused_with_the_reason_before_qemu_runs(study, tmp_path, capsys):
    parameter = Path("/sys/module/kvm_amd/parameters/sev")
    if parameter.exists() and parameter.read_text().strip() in ("Y", "1"):
        pytest.skip("this machine has SEV")
    qemu = tmp_path / "qemu"
    qemu.write_text('#!/bin/sh\n: >"$0.ran"\n')
    qemu.chmod(0o755)
    given = settings(tmp_path / "no image", kinds=["sev-snp"], qemu=str(qemu))
    (notice,) = measure(study, one_pair(given))
    assert notice.failed
    assert f"host local cannot launch the guest sev-snp-tiny: {parameter} " in notice.reason
    assert "bare-metal AMD EPYC" in notice.reason and "sev=1" in notice.reason
    assert not qemu.with_suffix(".ran").exists() and not runs.scan(study, "default")[0]
    capsys.readouterr()
    assert main(["doctor", "--config", *given]) == 1
    assert notice.reason in capsys.readouterr().out


@pytest.fixture
def blank(tmp_path, image):
    """A disk on which the firmware finds nothing."""
    (path := tmp_path / "blank.img").write_bytes(bytes(1 << 20))
    return path


def test_a_guest_that_never_boots_is_ended_and_its_console_quoted(study, blank, monkeypatch):
    launch = launcher.Guest._launch

    def launch_until_it_prints(self):
        run, log = launch(self), Path(self.folder) / "console.log"
        eventually(lambda: log.exists() and b"startup.nsh" in log.read_bytes())
        return run

    monkeypatch.setattr(launcher.Guest, "_launch", launch_until_it_prints)
    monkeypatch.setattr(launcher, "BOOT_SECONDS", 1)
    (notice,) = measure(study, one_pair(settings(blank)))
    assert notice.failed and "plain-tiny on host local: it did not finish booting" in notice.reason
    assert "startup.nsh" in notice.reason.partition("console.log) ends: ")[2]
    assert not re.search(r"\x1b|\[[\d;]+[mH]", notice.reason)
    assert not processes(study) and not overlays(study)


@pytest.mark.parametrize("command", [["doctor"], ["provision", "twin-tiny", "--yes"]])
def test_commands_go_to_the_guest_and_quote_what_qemu_refuses(study, blank, capsys, command):
    assert main([*command, "--config", *settings(blank, cpu="Abacus")]) == 1
    said = "".join(capsys.readouterr())
    assert re.search("guest twin-tiny on host local: QEMU failed: .*Abacus.*-cpu help", said)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_qemu_outlives_its_controller_and_no_other_is_touched(study, blank, number):
    stopped = ["-accel", "tcg", "-machine", "none", "-display", "none", "-nodefaults", "-S"]
    stranger = subprocess.Popen(["qemu-system-x86_64", *stopped])
    process = controller.start(study, one_pair(settings(blank)))
    try:
        eventually(lambda: list(study.root.rglob("qmp")) or process.poll() is not None)
        (qemu,) = qemus(study)
        os.kill(process.pid, number)
        process.wait()
        assert number == signal.SIGKILL or not alive(qemu)
        eventually(lambda: not processes(study))
        assert stranger.poll() is None
        # With whatever was loaded into it, for the invocation that goes on.
        assert len(overlays(study)) == 1
    finally:
        for one in (process, stranger):
            one.kill()
            one.wait()

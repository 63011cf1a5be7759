"""The sgx target with the real kernel, against a stand-in for Gramine. Nothing here is SGX."""

import json
import os
import shutil
import subprocess
import tomllib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import gramine as standin
from support.campaigns import cautions, one_case, stored_runs
from support.mitigation import STATE
from teecost import hosts
from teecost.cli import main
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import HostError, Unavailable
from teecost.hosts import record, tee
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Memo, Site
from teecost.measure import pair
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store import runs
from teecost.study import PROJECT, Study
from teecost.targets import TARGETS, sgx
from teecost.targets import gramine_manifest as gramine
from teecost.targets.refusal import refusal

pytestmark = pytest.mark.slow

SGX, MIB, GIB = TARGETS["sgx"], 1 << 20, 1 << 30
READY = {
    "epc_bytes": 64 * GIB,
    "edmm": True,
    "launch_control": True,
    "device_usable": True,
    "disabled_in_firmware": False,
}
JOIN = ["join", "--build-rows=1000", "--probe-rows=4000", "--repetitions=1"]


@pytest.fixture(scope="session")
def installed(gramine_standin):
    return gramine_standin


@pytest.fixture
def path(installed):
    """A folder for a test's own programs, and then the stand-in's."""
    (installed.parent / "calls").write_text("")
    (own := installed.parent / "own").mkdir()
    yield own, installed
    shutil.rmtree(own)


def calls(path, command):
    return (path[1].parent / "calls").read_text().split().count(command)


def program(path, name, text):
    (path[0] / name).write_text(f"#!/bin/sh\n{text}\n")
    (path[0] / name).chmod(0o755)


@pytest.fixture
def shows(monkeypatch):
    """Sets what hosts show of SGX, whatever this machine has."""

    def show(found):
        verdict = {"kind": "plain", "confidence": "verified", "evidence": [], "sgx_host": found}
        monkeypatch.setattr(tee, "probe", lambda host, programs: verdict)

    show(None)
    return show


@pytest.fixture(scope="module")
def shared_site(installed, tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("study"))
    workdir = study.root / 'it\'s "a", {{ b }} {c} $(d) =e\\ é🙂'
    spec = HostSpec("local", workdir=str(workdir), path=(f"{installed.parent}/own", str(installed)))
    with closing(Site(hosts.connect(spec, study), study)) as site:
        yield site


@pytest.fixture
def host(shared_site, path):
    """As new, without the cost of sending the programs again."""
    for folder in Path(shared_site.host.workdir).glob("enclave-*"):
        shutil.rmtree(folder)
    shared_site.once, shared_site.tee["sgx_host"] = Memo(), None
    shared_site.record["numa_nodes"] = "1"
    return shared_site


def settings(path, **more):
    targets = {"plain": {"host": "h", "kind": "plain"}, "sgx": {"host": "h", "kind": "sgx", **more}}
    return [
        f"hosts={json.dumps({'h': {'path': list(map(str, path))}})}",
        f"targets={json.dumps(targets)}",
        "comparisons=[{target: sgx, baseline: plain}]",
    ]


def rehearsal(path, experiment="histogram"):
    config = load_config(
        [], ["scale=smoke", f"only={experiment}", *settings(path, override="test")]
    )
    return [replace(series, pairs=1) for series in plan(config)]


def kernel(site, *words, **footprint):
    command = [f"{site.programs}/teecost-kernel", *words]
    return Job(command, footprint=Footprint(**{"memory": 16 * MIB} | footprint))


def run(site, job):
    return site.execute(job, SGX.prepare(site, job), 60)


def manifest_of(evidence):
    return tomllib.loads(evidence["enclave_manifest"])


@pytest.fixture
def edit_template(tmp_path, monkeypatch):
    def edit(old, new):
        text = gramine.TEMPLATE.read_text()
        assert old in text
        (tmp_path / "template").write_text(text.replace(old, new))
        monkeypatch.setattr(gramine, "TEMPLATE", tmp_path / "template")

    return edit


@pytest.mark.usefixtures("needs_no_mitigation", "shows")
@pytest.mark.parametrize(("experiment", "is_confined"), [("tpch", True), ("histogram", False)])
def test_on_two_sockets_both_sides_of_a_database_stay_on_one(
    study, path, monkeypatch, experiment, is_confined
):
    if subprocess.run("numactl --membind=0 true", shell=True).returncode:
        pytest.skip("numactl is not installed, or may not bind here")
    collect = record.collect
    monkeypatch.setattr(record, "collect", lambda host: collect(host) | {"numa_nodes": "2"})
    assert measure(study, rehearsal(path, experiment)[:1]) == []
    commands = [run.manifest["command"] for run in stored_runs(study).counted]
    assert ["numactl --cpunodebind=0 --membind=0" in text for text in commands] == [is_confined] * 2


@pytest.mark.usefixtures("needs_no_mitigation", "shows")
def test_a_campaign_shares_one_enclave_and_is_stamped(study, path):
    planned = rehearsal(path)
    assert measure(study, planned[:2]) == measure(study, planned[:3]) == []
    assert calls(path, "sgx-sign") == 2, "one for the trial launch, and one for all cases"
    counted = stored_runs(study).counted
    assert any("OVERRIDE" in one and "declared sgx" in one for one in cautions(counted))
    assert len(counted) == 6 and len({json.dumps(one.manifest["tools"]) for one in counted}) == 1
    for one in counted:
        evidence, inside = one.manifest["evidence"], json.loads(one.stdout.splitlines()[0])
        if one.manifest["side"] == "baseline":
            assert evidence == {"store_bypass": STATE}
            continue
        assert inside["store_bypass"] == "unknown"
        assert evidence["gramine"] == standin.VERSION
        assert evidence["enclave_bytes"] == str(256 * MIB)
        assert len(bytes.fromhex(evidence["measurement"])) == 32
        manifest = manifest_of(evidence)["sgx"]
        assert manifest["preheat_enclave"] and not manifest["edmm_enable"] and not manifest["debug"]
        trusted = {file["sha256"] for file in manifest["trusted_files"]}
        assert one.manifest["tools"]["teecost-kernel"] in trusted


@pytest.mark.usefixtures("needs_no_mitigation", "shows")
def test_the_studys_growing_join_and_scan_of_data_outside(study, path):
    join = next(one for one in rehearsal(path, "join") if one.case.get("enclave") == "growing")
    scan = next(one for one in rehearsal(path, "scan") if one.case["data"] == "outside")
    notices = measure(study, [join, scan])
    if any("Highway" in one.reason for one in notices):
        pytest.skip("the scan needs Highway")
    assert notices == []
    manifests = {
        one.manifest["experiment"]: manifest_of(one.manifest["evidence"])["sgx"]
        for one in stored_runs(study).counted
        if one.manifest["side"] == "target"
    }
    assert manifests["join"]["edmm_enable"] and not manifests["scan"]["edmm_enable"]
    assert "dev:/dev/shm/" in manifests["scan"]["allowed_files"]


@pytest.mark.usefixtures("needs_no_mitigation", "shows")
def test_a_query_reads_its_tables_from_inside_the_enclave(study, path):
    notices = measure(study, rehearsal(path, "query")[:1])
    if any("Highway" in one.reason for one in notices):
        pytest.skip("the queries need Highway")
    assert notices == []
    sides = {one.manifest["side"]: one for one in stored_runs(study).counted}
    assert [json.loads(one.stdout.splitlines()[0])["matches"] for one in sides.values()] == [
        356
    ] * 2
    allowed = manifest_of(sides["target"].manifest["evidence"])["sgx"]["allowed_files"]
    assert any("/query-sf0.01-" in one for one in allowed)


@pytest.mark.usefixtures("shows")
def test_without_an_override_a_host_without_sgx_is_refused_stand_in_or_not(study, path):
    (notice,) = measure(study, one_case(*settings(path)))
    assert notice.failed and "is declared sgx but shows no SGX" in notice.reason
    assert not stored_runs(study).counted and calls(path, "sgx") == 0
    assert refusal("sgx", False, {"kind": "plain", "sgx_host": READY}) is None


@pytest.mark.usefixtures("needs_no_mitigation", "shows")
@pytest.mark.parametrize(
    ("instead", "words"),
    [
        ('exec gramine-direct "$@"', "this is not an SGX enclave"),
        ('shift; exec "$@"', "did not confirm that it ran in an SGX enclave"),
    ],
)
def test_a_run_outside_an_enclave_fails(study, path, monkeypatch, instead, words):
    monkeypatch.setattr("teecost.measure.campaign.FAILURES", 1)
    # The trial launch is right, so it is the run's own evidence that has to show it.
    script = f"""[ "$3" = histogram ] || exec {path[1]}/gramine-sgx "$@"
{instead}"""
    program(path, "gramine-sgx", script)
    (notice,) = measure(study, rehearsal(path)[:1])
    assert notice.failed and words in notice.reason
    assert not stored_runs(study).counted
    stored = [one.manifest for one in runs.scan(study, "default")[0]]
    assert [one["status"] for one in stored if one["side"] == "target"] == ["failed"]


def test_the_evidence_is_judged():
    good = {"measurement": "ab", "signed_measurement": "ab", "store_bypass": "thread vulnerable"}
    good["library_os"] = "sgx"
    assert SGX.objection(good) is None
    assert "not the one that was signed" in SGX.objection(good | {"measurement": "cd"})
    assert "did not confirm" in SGX.objection(good | {"measurement": "", "signed_measurement": ""})
    for state in ("thread vulnerable", "not vulnerable"):
        assert pair.objection("plain", "sgx", {"store_bypass": state}) is None
    for state in ("thread mitigated", "thread force mitigated", "globally mitigated", "unknown"):
        assert "cannot be turned off" in pair.objection("plain", "sgx", {"store_bypass": state})


@pytest.mark.usefixtures("needs_no_mitigation")
def test_a_case_that_is_skipped_hides_no_other(study, path, shows, monkeypatch):
    shows(READY | {"epc_bytes": 300 * MIB})
    monkeypatch.setattr(sgx, "_epc_per_node", lambda site: site.tee["sgx_host"]["epc_bytes"])
    small = rehearsal(path)[0]
    large = replace(small, case=small.case | {"rows": 5 << 20})
    (notice,) = measure(study, [large, small])
    assert (notice.series, notice.failed) == (large.key, False)
    assert "needs 512 MiB" in notice.reason and "PRM size" in notice.reason
    assert len(stored_runs(study).counted) == 2


@pytest.mark.parametrize(
    ("changes", "footprint", "words"),
    [
        ({}, None, "declares none"),
        ({"epc_bytes": 4 * GIB}, Footprint(2 * GIB), "needs 4 GiB, which does not fit"),
        ({"epc_bytes": GIB}, Footprint(GIB, growing=True), "1 GiB of EPC"),
        ({"edmm": False}, Footprint(0, growing=True), "no EDMM.*Linux 6.0"),
        ({}, Footprint(0, outside=1 << 50), "of /dev/shm.*remount"),
        ({}, Footprint(0, growing=True, memory_node=0), "Use a static one"),
        ({}, Footprint(0, memory_node=63), "numactl"),
        ({"device_usable": False}, Footprint(0), "there is no .*Linux 5.11"),
        ({"device_usable": False, "disabled_in_firmware": True}, Footprint(0), "the firmware.$"),
        ({"device_usable": False, "launch_control": False}, Footprint(0), "launch control"),
    ],
)
def test_what_cannot_run_is_left_out_up_front(host, path, monkeypatch, changes, footprint, words):
    monkeypatch.setattr(sgx, "DEVICE", str(path[0] / "device"))
    host.tee["sgx_host"] = READY | changes
    with pytest.raises(Unavailable, match=words):
        SGX.prepare(host, Job(["postgres"], footprint=footprint))
    assert calls(path, "manifest") == 0


def test_the_epc_is_that_of_one_node(host):
    host.tee["sgx_host"], host.record["numa_nodes"] = READY, "2"
    with pytest.raises(Unavailable, match="node's 32 GiB"):
        SGX.prepare(host, kernel(host, memory=20 * GIB))


def test_a_host_without_gramine_is_told_where_to_look(site):
    if shutil.which("gramine-sgx"):
        pytest.skip("this machine has Gramine")
    site.tee["sgx_host"] = None
    with pytest.raises(Unavailable, match=r"no Gramine.*teecost provision local"):
        SGX.prepare(site, SGX.trial(site.programs))
    assert SGX.findings(site)[0].fatal


def test_threads_growth_and_inputs_in_a_workdir_with_any_name(host):
    (folder := Path(host.host.workdir, 'data, "x"')).mkdir()
    job = kernel(host, *JOIN, "--threads=3", threads=3, growing=True, inputs=(str(folder),))
    done = run(host, job)
    assert done.error is None and SGX.objection(done.evidence) is None
    assert json.loads(done.files["stdout"])["matches"] == 4000
    manifest = manifest_of(done.evidence)
    assert manifest["sgx"]["edmm_enable"] and not manifest["sgx"]["preheat_enclave"]
    assert {"path": str(folder), "uri": f"file:{folder}"} in manifest["fs"]["mounts"]
    assert f"file:{folder}/" in manifest["sgx"]["allowed_files"]
    assert not list(Path(host.host.workdir).rglob("*.pem"))


def test_data_outside_has_to_be_in_the_untrusted_window(host, edit_template):
    job = kernel(host, *JOIN, "--data=outside", outside=MIB)
    assert run(host, job).error is None
    assert "cannot create /dev/shm" in run(host, kernel(host, *JOIN, "--data=outside")).error
    edit_template('type = "untrusted_shm", ', "")
    edit_template("dev:/dev/shm", "file:/dev/shm")
    assert "not in Gramine's untrusted memory" in run(host, job).error


def test_the_kernel_does_not_take_the_enclave_for_the_machine(host):
    # The check of memory counts these 104 MiB twice, which is more than the enclave's heap.
    rows = ["--algorithm=pht", "--build-rows=1", f"--probe-rows={13 << 20}", "--data=outside"]
    job = kernel(host, "join", *rows, "--warmups=0", "--repetitions=1", outside=104 * MIB)
    if shutil.disk_usage("/dev/shm").free < 128 * MIB:
        pytest.skip("/dev/shm is too small")
    assert run(host, job).error is None


@pytest.mark.parametrize("node", [None, 0])
def test_the_enclave_is_built_on_its_node_and_then_has_the_baselines_cpus(host, path, node):
    if node is not None and host.host.execute("numactl --membind=0 true").status:
        pytest.skip("numactl is not installed, or may not bind here")
    allowed = sorted(os.sched_getaffinity(0))
    script = f"""[ "$1" = --version ] && exec {path[1]}/gramine-sgx "$@"
grep Cpus_allowed_list /proc/self/status >evidence/cpus
head -n 1 /proc/self/numa_maps >evidence/policy
exec {path[1]}/gramine-sgx "$@" """
    program(path, "gramine-sgx", script)
    words = [*JOIN, "--cpus=none", *["--memory-node=0"] * (node == 0)]
    done = run(host, kernel(host, *words, memory_node=node))
    assert done.error is None
    assert done.evidence["cpus_at_the_end"] == str(len(allowed))
    if node is None:
        assert done.evidence["cpus"].split()[1] == str(allowed[0])
    else:
        assert "bind:0" in done.evidence["policy"]


@pytest.mark.parametrize(
    ("old", "new", "words", "complaint"),
    [
        ("{{ size }}", "300M", [], "not a power of two"),
        ("{{ threads }}", "4", ["--threads=2"], "no available TCS"),
        ("""  "file:{{ file.split("=")[1] }}",\n""", "", [], "not trusted or allowed"),
        ("/gramine/lib:/teecost/lib", "/lib", [], "init_elf_objects: No such file"),
        ("{{ size }}", "128M", [], "out of memory"),
        ("disable_aslr = true", "disable_aslr = false", [], "out of memory"),
        ('"file:evidence/",', "", [], "cannot write"),
        ("loader.env.TEECOST_GRAMINE", "loader.env.OTHER", [], "does not set TEECOST_GRAMINE"),
    ],
)
def test_the_stand_in_is_strict_at_launch(
    host, edit_template, monkeypatch, old, new, words, complaint
):
    monkeypatch.setenv("TEECOST_GRAMINE", "sgx")
    edit_template(old, new)
    command = ["histogram", "--rows=30000000"] if "memory" in complaint else [*JOIN, *words]
    done = run(host, kernel(host, *command))
    assert complaint in (done.error or SGX.objection(done.evidence))


def test_a_failed_signing_leaves_nothing(host, edit_template):
    edit_template("sgx.debug", "sgx.debgu")
    with pytest.raises(HostError, match=r"could not sign.*extra keys not allowed @ sgx.debgu"):
        SGX.prepare(host, kernel(host))
    assert not list(Path(host.host.workdir).glob("enclave-*"))


def test_a_changed_or_unsigned_enclave_does_not_start(host):
    job = kernel(host, *JOIN)
    ready = SGX.prepare(host, job)
    (folder,) = Path(host.host.workdir).glob("enclave-*")
    before = (binary := Path(host.programs, "teecost-kernel")).read_bytes()
    binary.write_bytes(before + b"\0")
    done = host.execute(job, ready, 60)
    binary.write_bytes(before)
    assert "wrong hash" in done.error
    with (folder / "job.manifest.sgx").open("a") as file:
        file.write("\n")
    assert "bad signature" in host.execute(job, ready, 60).error
    (folder / "job.sig").unlink()
    assert "not signed" in host.execute(job, ready, 60).error


def test_signing_that_was_cut_short_is_done_again_and_so_is_that_of_another_gramine(host, path):
    program(path, "gramine-sgx-sign", 'rm "$0"; echo half >job.sig; kill -KILL $PPID')
    job = kernel(host, *JOIN)
    with pytest.raises(HostError):
        SGX.prepare(host, job)
    for signed in (1, 2):
        host.once = Memo()
        assert run(host, job).error is None and calls(path, "sgx-sign") == signed
        os.utime(path[1] / "gramine-sgx", (0, 0))


@given(st.integers(0, 1 << 40), st.integers(1, 1024), st.booleans())
def test_an_enclave_has_room_and_little_more(memory, threads, growing):
    enclave = gramine.Enclave(Footprint(memory, threads, growing=growing))
    least = memory + standin.OWN_MEMORY + threads * (8 + 64) * MIB
    assert enclave.size.bit_count() == 1 and least < enclave.epc <= enclave.size < 4 * least
    assert enclave.slots >= threads + 4


@given(st.text("a/ \"'\\,{}=#\t\n\x7f\u2028é🙂"))
def test_any_path_stays_one_toml_string(text):
    escaped = gramine._escaped(text)
    assert tomllib.loads(f'a = "{escaped}"')["a"] == text and len(escaped.split()) <= 1


def test_doctor(study, path, shows, monkeypatch, capsys):
    def report(**changes):
        shows(READY | changes)
        status = main(["doctor", "--config", "only=histogram", *settings(path)])
        return status, " ".join(capsys.readouterr().out.split())

    _, out = report(edmm=False, epc_bytes=4 * GIB)
    assert f"ok sgx Gramine {standin.VERSION}" in out and "a command runs as sgx" in out
    assert "of EPC a NUMA node. Raise" in out and "warn sgx no EDMM" in out
    monkeypatch.setattr(sgx, "DEVICE", str(path[0]))
    status, out = report(device_usable=False)
    assert status == 1 and "FAIL sgx this user may not open" in out and "usermod" in out
    assert "ok sgx EDMM" in out and "runs as sgx" not in out


def test_provision_only_prints_the_steps_for_gramine(study, path, capsys):
    if shutil.which("gramine-sgx"):
        pytest.skip("this machine has Gramine")
    for name in ("apt-get", "dnf", "sudo", "curl"):
        program(path, name, f"touch {path[0]}/changed; exit 64")
    for name in ("tar", "setpriv", "numactl", "postgres", "initdb", "psql", "pgbench"):
        program(path, name, "")
    assert main(["provision", "h", "--yes", "--config", *settings(path[:1])]) == 1
    assert "apt-get install gramine" in capsys.readouterr().out
    assert main(["provision", "h", "--yes", "--config", *settings(path)]) == 0
    assert "Nothing to do" in capsys.readouterr().out
    assert not (path[0] / "changed").exists()


@pytest.mark.parametrize("file", sorted(PROJECT.glob("config/*.yaml")), ids=lambda file: file.name)
def test_every_shipped_config_gives_a_plan(file):
    assert plan(load_config([file]))

"""The nitro target against a stand-in for nitro-cli. Nothing here is Nitro, or opens VSOCK."""

import json
import os
import signal
import subprocess
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import databases
from support import nitro as standin
from support.campaigns import eventually
from teecost import hosts
from teecost.cli import main
from teecost.commands import allocator
from teecost.config.load import load_config
from teecost.config.model import EnclaveSpec, HostSpec
from teecost.errors import ConfigError, HostError, Unavailable
from teecost.hosts import job as jobs
from teecost.hosts import linking, record
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Memo, Site
from teecost.measure.campaign import measure
from teecost.measure.plan import identity, plan
from teecost.store import runs
from teecost.study import PROJECT, Study
from teecost.targets import TARGETS, nitro_cli, nitro_pool
from teecost.targets.nitro import Nitro
from teecost.targets.nitro_pool import MIB, Parent, Room
from teecost.targets.refusal import refusal

pytestmark = pytest.mark.slow

NITRO, VSOCK = TARGETS["nitro"], nitro_cli.address
FOREVER = Job(["/bin/sh", "-c", "echo began; kill -STOP $$"], programs=())


@pytest.fixture(scope="module")
def installed(nitro_standin):
    return nitro_standin


@pytest.fixture
def parent(installed):
    yield installed
    installed.reset()


@pytest.fixture(scope="module")
def shared_site(installed, tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("study"))
    workdir = study.root / 'it\'s "a", {b} $(c) => d\\ é'
    spec = HostSpec("h", workdir=str(workdir), path=(str(installed.bin),))
    with closing(Site(hosts.connect(spec, study), study)) as site:
        yield site


@pytest.fixture
def host(shared_site, parent):
    """As new, but for its programs and images."""
    shared_site.once = Memo()
    return shared_site


def settings(host, **enclave):
    nitro = {"host": "h", "kind": "nitro"} | ({"enclave": enclave} if enclave else {})
    own = {"path": host.host.spec.path, "workdir": host.host.workdir}
    return [
        "scale=smoke",
        f"hosts={json.dumps({'h': own}, ensure_ascii=False)}",
        f"targets={json.dumps({'plain': {'host': 'h', 'kind': 'plain'}, 'nitro': nitro})}",
        "comparisons=[{target: nitro, baseline: plain}]",
    ]


def one_pair(study, host, experiment, wanted, **enclave):
    """The enclave's run of the first case that has `wanted`, or else of the first with that set."""
    planned = plan(load_config([], [*settings(host, vcpus=4, **enclave), f"only={experiment}"]))
    series = next((one for one in planned if wanted.items() <= one.case.items()), planned[0])
    assert measure(study, [replace(series, case=series.case | wanted, pairs=1)]) == []
    found, _ = runs.scan(study, series.campaign)
    good = {one.manifest["side"]: one for one in found if one.manifest["status"] == "ok"}
    assert good["target"].manifest["tools"] == good["baseline"].manifest["tools"]
    return good["target"].manifest, (good["target"].folder / "stdout").read_text()


def shell(text, **more):
    return Job(["/bin/sh", "-c", text], programs=(), **more)


def run(host, job, target=NITRO):
    return host.execute(job, target.prepare(host, job), 60)


def start(host, parent):
    """A run that does not end by itself."""
    folder = host.runs.new()
    host.runs.start(
        folder, jobs.script(FOREVER, host.wrap(NITRO.prepare(host, FOREVER)), folder), 60
    )
    eventually(lambda: Path(folder, "output/stdout").read_text() == "began\n", 30)
    return folder, parent.enclaves()[-1]


def ledger(host):
    return list(Path(host.host.workdir).glob("enclaves/*"))


def stranger(host, parent, *words):
    image = NITRO.prepare(host, shell(":")).wrap([], "", "")[1].replace("/launch", "/teecost.eif")
    options = ["--eif-path", image, "--memory", "512", "--cpu-count", "2", *words]
    return subprocess.run([parent.bin / "nitro-cli", "run-enclave", *options], capture_output=True)


def test_a_kernel_runs_inside_and_is_stamped(study, host, parent):
    manifest, _ = one_pair(study, host, "histogram", {}, debug="true", memory="2GiB")
    evidence = manifest["evidence"]
    assert [len(evidence[f"pcr{n}"]) for n in range(3)] == [96] * 3
    assert (evidence["debug_mode"], evidence["nitro_cli"]) == ("on", standin.VERSION)
    assert evidence["enclave_kernel"] == os.uname().release
    assert json.loads(evidence["enclaves"])["MemoryMiB"] == 2048
    assert manifest["target"]["enclave"] == {"vcpus": 4, "memory": 2 << 30, "debug": True}
    assert all("--debug-mode" in words for words in parent.calls("run-enclave"))
    assert len(parent.calls("build-enclave")) <= 1
    assert parent.enclaves() == ledger(host) == []


@pytest.mark.parametrize(
    ("experiment", "case", "shown", "enclaves"),
    [
        ("join", {"threads": 2}, '"threads": 2', 1),
        ("colocated", {}, "\nfinished\n", 1),
        ("proxies", {"proxy": "teecost"}, "tcp > teecost > unix > teecost > tcp > server", 1),
        ("proxies", {"proxy": "teecost and library"}, "and library > unix > server", 1),
        ("relayed", {"hops": 0}, "LNE: client > tcp > socat > unix > socat > tcp > server", 1),
        ("roundtrip", {"hops": 0}, "LNE: client > unix > server", 1),
        ("bandwidth", {"enclaves": 2}, "LNE: client > unix > server", 2),
    ],
)
def test_an_experiment_runs_through_a_campaign(
    study, host, parent, experiment, case, shown, enclaves
):
    manifest, stdout = one_pair(study, host, experiment, case)
    assert shown in stdout
    assert manifest["evidence"]["enclaves"].count("EnclaveID") == enclaves
    assert len(parent.calls("terminate-enclave")) == len(parent.calls("run-enclave")) > enclaves
    assert parent.enclaves() == ledger(host) == []


def test_output_status_and_words_arrive_as_they_are_and_the_host_is_hidden(host, parent):
    word = 'it\'s "a"\n$(word) \\ é'
    text = 'i=0; while [ $i -lt 30000 ]; do echo $i; i=$((i+1)); done; printf %s "$0" >&2; '
    job = Job(["/bin/sh", "-c", f"{text}[ -e /etc/os-release ] || exit 7", word], programs=())
    done = run(host, job)
    assert done.files["stdout"].decode().split() == list(map(str, range(30000)))
    assert (done.files["stderr"].decode(), done.usage["exit_status"]) == (word, 7)
    assert parent.enclaves() == ledger(host) == []


def test_a_kernel_gets_its_inputs_and_the_cpus_of_the_enclave(host, tmp_path):
    (tmp_path / "column").write_text("42\n")
    words = [
        "/bin/sh",
        "-c",
        'read -r n <"$0/column"; echo $n "$@"',
        str(tmp_path),
        "--cpus=900,901",
    ]
    done = run(host, Job(words, footprint=Footprint(MIB, 2, inputs=(str(tmp_path),))))
    assert done.files["stdout"].decode() == f"42 --cpus={done.evidence['enclave_cpus']}\n"
    assert set(map(int, done.evidence["enclave_cpus"].split(","))) == os.sched_getaffinity(0)
    (tmp_path / "column").write_text("43\n")
    host.once = Memo()
    done = run(host, Job(words, footprint=Footprint(MIB, inputs=(str(tmp_path),))))
    assert done.files["stdout"] == b"43\n"


def test_another_kernel_makes_another_image(host, tmp_path):
    for name in standin.BLOBS:
        (tmp_path / name).write_text("a newer one")
    newer = run(host, shell(":"), Nitro(EnclaveSpec(blobs=str(tmp_path))))
    assert newer.evidence["pcr1"] != run(host, shell(":")).evidence["pcr1"]
    with pytest.raises(Unavailable, match="correct the target's `blobs:`"):
        Nitro(EnclaveSpec(blobs="/nowhere")).prepare(host, shell(":"))


@pytest.mark.parametrize(
    ("codes", "said"),
    [
        ([0], "(E00 status 0): It said: [ E00 ] An error of the stand-in."),
        ([36, 39, 11], "(E36 E39 E11 status 11): the enclave did not boot. Raise its memory"),
        ([31, 39], "in too many pieces. Restart the instance"),
        ([27, 39], "too little free memory. End other enclaves, or run teecost provision."),
    ],
)
def test_an_error_of_a_launch_becomes_its_cause(host, parent, codes, said):
    parent.fail("run-enclave", *codes)
    done = run(host, shell(":"))
    assert said in done.error and "An action of the stand-in" in done.error
    assert NITRO.objection(done.evidence)
    assert ledger(host) == []


@pytest.mark.parametrize(("code", "said"), [(0, "E00 status 0"), (49, "usermod -aG docker")])
def test_a_failed_build_leaves_no_image(host, parent, code, said):
    before = set(Path(host.host.workdir).glob("eif-*"))
    parent.fail("build-enclave", code)
    with pytest.raises(HostError, match=said):
        NITRO.prepare(host, replace(shell(":"), programs=("/bin/true",)))
    assert set(Path(host.host.workdir).glob("eif-*")) == before


def test_a_stranger_with_our_name_and_cid_survives(host, parent):
    theirs = json.loads(stranger(host, parent, "--enclave-cid", str(nitro_cli.FIRST_CID)).stdout)
    host.once = Memo()
    done = run(host, shell(":"))
    ours = json.loads(done.evidence["enclaves"])
    assert (done.error, ours["EnclaveName"]) == (None, f"{theirs['EnclaveName']}_1")
    assert parent.calls("terminate-enclave") == [["--enclave-id", ours["EnclaveID"]]]
    assert [one["EnclaveID"] for one in parent.enclaves()] == [theirs["EnclaveID"]]


def test_if_one_of_several_cannot_start_the_others_end(host, parent):
    parent.allocate(16, 16384)
    for _ in range(3):
        assert stranger(host, parent).returncode == 0
    before = parent.enclaves()
    assert "at most four enclaves" in run(host, shell(":", instances=2, vcpus=2)).error
    assert len(parent.calls("terminate-enclave")) == 1
    assert parent.enclaves() == before


def test_the_next_launch_ends_what_a_killed_run_left_and_spares_a_living_one(host, parent):
    folder, left = start(host, parent)
    launcher = int(Path(folder, "group").read_text())
    supervisor = int(Path(f"/proc/{launcher}/stat").read_text().split()[3])
    assert b"teecost-supervise" in Path(f"/proc/{supervisor}/cmdline").read_bytes()
    host.once = Memo()
    assert run(host, shell(":")).error is None
    assert parent.enclaves() == [left]

    os.kill(supervisor, signal.SIGKILL)
    os.killpg(launcher, signal.SIGKILL)
    assert host.runs.collect(folder, 10).usage["ended"] == "lost"
    parent.fail("terminate-enclave", 0)
    warned = run(host, shell(":")).files["stderr"].decode()
    assert f"terminate-enclave --enclave-id {left['EnclaveID']}" in warned
    assert parent.enclaves() == [left]
    parent.fail(None)
    assert run(host, shell(":")).error is None
    assert parent.enclaves() == ledger(host) == []


def test_a_stopped_run_terminates_its_enclave(host, parent):
    folder, enclave = start(host, parent)
    assert host.runs.collect(folder, 10, stop=True).error == "interrupted"
    assert parent.calls("terminate-enclave") == [["--enclave-id", enclave["EnclaveID"]]]
    assert parent.enclaves() == ledger(host) == []


def test_an_enclave_that_dies_fails_its_run(host, parent):
    folder, enclave = start(host, parent)
    standin.terminate(parent.home, enclave)
    assert "the enclave ended before its command did" in host.runs.collect(folder, 10).error


@pytest.mark.parametrize(
    ("job", "spec", "reason"),
    [
        (Job(["postgres"]), {}, "neither the host's files nor its network"),
        (Job([], footprint=Footprint(MIB, memory_node=1)), {}, "one NUMA node"),
        (Job([], footprint=Footprint(8 << 30)), {}, "sets aside 8 CPUs and 8192 MiB"),
        (Job([], footprint=Footprint(MIB, 4)), {"vcpus": 2}, "Raise its `vcpus:`"),
        (shell(":"), {"memory": 128 * MIB}, "Raise its `memory:`"),
        (shell(":", instances=5), {}, "at most 4 enclaves"),
    ],
)
def test_what_cannot_run_is_left_out_with_the_reason(host, job, spec, reason):
    with pytest.raises(Unavailable, match=reason):
        Nitro(EnclaveSpec(**spec)).prepare(host, job)


def test_the_stand_in_is_strict_and_refuses_vsock(host, parent, monkeypatch):
    wrong = {"--cpus=2": 2, "--enclave-cid=3": 3, "--memory=32": 39, "--cpu-count=3": 39}
    assert {word: stranger(host, parent, word).returncode for word in wrong} == wrong
    monkeypatch.setattr(nitro_cli, "address", VSOCK)
    host.once = Memo()
    with pytest.raises(HostError, match="refuses an image that would open VSOCK"):
        NITRO.prepare(host, shell(":"))


def test_doctor_says_what_is_short_and_only_provision_changes_it(study, host, parent, capsys):
    parent.allocate(2, 512)
    shipped, words = parent.allocator.read_text(), ["--config", *settings(host), "only=roundtrip"]
    parent.program("systemctl", f'echo "$@" >>{parent.home}/systemctl')
    assert main(["doctor", *words]) == 1
    assert "sets aside 2 CPUs and 512 MiB, and the experiments need" in capsys.readouterr().out
    assert main(["provision", "h", *words]) == 0
    assert parent.allocator.read_text() == shipped
    assert main(["provision", "h", "--yes", *words]) == 0
    assert "restart nitro-enclaves-allocator.service" in (parent.home / "systemctl").read_text()
    assert Path(f"{parent.allocator}.before-teecost").read_text() == shipped
    assert nitro_pool.reserved(host.host).mib == 2048
    assert main(["doctor", *words]) == 0
    assert "a command runs as nitro" in capsys.readouterr().out

    assert stranger(host, parent).returncode == 0
    parent.allocator.write_text(shipped)
    assert main(["provision", "h", "--yes", *words]) != 0
    assert parent.allocator.read_text() == shipped


@given(
    st.integers(0, 1 << 36), st.integers(1, 64), st.integers(0, 1 << 33), st.sampled_from([1, 2])
)
def test_an_enclave_has_whole_cores_and_room_for_its_image_and_work(
    memory, threads, files, siblings
):
    job = Job([], footprint=Footprint(memory, threads))
    room = nitro_pool.room(
        EnclaveSpec(), Parent(Room(8, 1 << 14), siblings, 0, Room(14, 1 << 15)), job, files
    )
    assert room.cpus % siblings == room.mib % 1024 == 0
    assert threads <= room.cpus // siblings <= threads + 1
    assert room.mib * MIB > 4 * files + memory / 0.9


def test_every_enclave_of_a_pool_that_was_sized_for_them_gets_its_pages():
    instance = Parent(Room(8, 1 << 14), 2, 0, Room(14, 1 << 15))
    each, taken = nitro_pool.room(EnclaveSpec(), instance, Job([]), 16 * MIB).mib, []
    for _ in range(4):
        taken.append(standin.grant(4 * each, taken, each))
    assert all(taken)
    assert standin.grant(4 * 1344, [2048, 2048], 1344) == 0


@pytest.mark.parametrize("pages", [0, 3072])
def test_a_pool_of_small_pages_is_named_with_a_restart(host, tmp_path, monkeypatch, pages):
    (tmp_path / "hugepages-2048kB").mkdir()
    (tmp_path / "hugepages-2048kB/nr_hugepages").write_text(f"{pages}\n")
    monkeypatch.setattr(nitro_pool, "HUGE_PAGES", str(tmp_path))
    found = [one.text for one in NITRO.findings(host) if "Restart the instance" in one.fix]
    assert found == ["6,144 MiB of the pool are pages of 2 MiB"] * bool(pages)


def test_a_stopped_docker_and_missing_blobs_are_named(host, parent, tmp_path):
    parent.program("docker", "echo Cannot connect to the Docker daemon >&2; exit 1")
    found = Nitro(EnclaveSpec(blobs=str(tmp_path))).findings(host)
    assert [one.text for one in found if one.fatal] == [
        "Docker does not answer: Cannot connect to the Docker daemon",
        "the blobs lack cmdline, init, nsm.ko, linuxkit, the kernel",
    ]
    with pytest.raises(HostError, match=r"E48.*enable --now docker.*DockerError"):
        NITRO.prepare(host, replace(shell(":"), programs=("/bin/false",)))


def test_the_pool_fits_one_node_and_a_failed_allocator_gets_its_file_back(host, parent, capsys):
    parent.pool.write_text("(null)\n")
    facts = {"cpus": "128", "memory_kib": str(256 << 20), "topology_cores": "0,64"}
    sizes = [nitro_pool.parent(host.host, facts | {"numa_nodes": n}).half for n in "124"]
    assert sizes == [Room(64, 128 << 10), Room(64, 112 << 10), Room(32, 56 << 10)]

    parent.allocator.write_text(before := "---\nmemory_mib: 9999999\ncpu_count: 2\n")
    parent.program("systemctl", '[ "$1" != restart ]')
    parent.program("journalctl", "echo Starting; echo Error: Failed to find suitable CPUs")
    words = ["provision", "h", "--yes", "--config", *settings(host), "only=roundtrip"]
    assert main(words) == 1
    assert "Its journal says: Error: Failed to find suitable CPUs" in capsys.readouterr().err
    assert parent.allocator.read_text() == before
    parent.program("systemctl", ":")
    assert main(words) == 0
    assert nitro_pool.reserved(host.host).mib < 9999999


def test_libraries_are_taken_by_the_path_that_the_program_asks_for():
    listed = (
        "\tlinux-vdso.so.1 (0x00007ffd)\n\tlibz.so.1 => /a b/bin/../lib/libz.so.1 (0x00007f01)\n"
        "\tlibx.so => /a => /b/libx.so (0x00007f02)\n"
        "\t/lib64/ld-linux-x86-64.so.2 => /usr/lib64/ld-linux-x86-64.so.2 (0x00007f03)\n"
        "\t/lib/ld-linux-aarch64.so.1 (0x0000ffff)\n"
    )
    assert linking.libraries(listed) == [
        *("/a b/bin/../lib/libz.so.1", "/a => /b/libx.so"),
        *("/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1"),
    ]


def test_a_run_needs_the_evidence_of_each_enclave():
    two = {"enclaves": '{"EnclaveID": "a"}{"EnclaveID": "b"}', "nsm": "present"}
    assert NITRO.objection(two | {"nsm.2": "present"}) is None
    assert all(map(NITRO.objection, [{}, two, two | {"nsm.2": "absent"}]))
    assert "enclaves enabled" in refusal("nitro", False, {"kind": "plain", "nitro_parent": None})


def test_the_example_loads_and_only_a_choice_changes_the_identity():
    def target(*words):
        return load_config([PROJECT / "config/nitro.yaml"], words).comparisons[0].target

    def chosen(enclave, kind="nitro"):
        plain = "plain: {host: parent, kind: plain}"
        return target(
            f"targets={{{plain}, nitro: {{host: parent, kind: {kind}, enclave: {enclave}}}}}"
        )

    assert identity(target()).keys() == {"name", "kind", "host", "ssh"}
    assert identity(chosen("{debug: false}")) == identity(target())
    assert identity(chosen("{blobs: ~/new}"))["enclave"] == {"blobs": "~/new"}
    with pytest.raises(ConfigError, match="only the kind nitro"):
        chosen("{vcpus: 2}", "sgx")
    assert (VSOCK(None, 7), VSOCK(16, 7)) == ("vsock:any:7", "vsock:16:7")


@pytest.mark.parametrize("cpus", [8, 64])
def test_the_example_gets_half_of_an_instance_and_names_what_is_beyond(cpus):
    config = load_config([PROJECT / "config/nitro.yaml"])
    instance = Parent(Room(cpus // 2, cpus * 1000), 2, 0, Room(cpus - 2, cpus * 1750))
    pool, beyond = allocator._wanted(config, [config.comparisons[0].target], instance)
    assert pool.cpus == cpus // 2 and instance.half.holds(pool)
    assert (Room(2, 2048) * 4 in beyond) == (cpus == 8)


def test_hardware_tells_instance_types_apart():
    facts = {"cpu": "Xeon", "cpus": "4"}
    assert record.hardware(facts | {"instance_type": "c6i.2xlarge"}) == "c6i.2xlarge, Xeon, 4 CPUs"


def test_a_service_runs_inside_with_its_files(study, host, parent):
    (study.root / "own.conf").write_text("maxclients 4321\n")
    service = (
        load_config([PROJECT / "examples/redis/config.yaml"]).documents[1].values["experiments"]
    )
    redis = service["service"]["services"]["redis"]
    redis["server"] = redis["server"].replace("redis-server", "redis-server $PWD/own.conf")
    redis["warm_up"] = 'redis-cli -p "$PORT" config get maxclients | grep 4321'
    service["service"]["files"] = "own.conf"
    (run,) = databases.measured(study, databases.planned(settings(host), **service))
    assert run.manifest["evidence"]["enclaves"].count("EnclaveID") == 1

"""The launcher's config, command lines, QMP replies and placement. No guest boots here.

The SEV forms are those of QEMU's amd-memory-encryption.rst and QAPI schema, and of AMD's AMDSEV.
"""

import json
import re
import shlex
import shutil
import subprocess
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import sysfs
from teecost.config.load import load_config
from teecost.config.model import GuestSpec, HostSpec
from teecost.errors import ConfigError, HostError
from teecost.hosts.cpu_list import ranges
from teecost.hosts.guests import checks, disk, qemu, qmp
from teecost.hosts.guests.placement import place
from teecost.hosts.guests.topology import parse
from teecost.measure.plan import host_groups, plan
from teecost.study import PROJECT

GIB = 1 << 30
KINDS = ("plain", "sev", "sev-es", "sev-snp")
PLATFORM = qemu.Platform("/usr/bin/qemu-system-x86_64", "/fw/OVMF.fd", cbitpos=51)
AWKWARD = """a,b,,c=d 'e' "f" $g"""
QEMU = shutil.which("qemu-system-x86_64")
needs_qemu = pytest.mark.skipif(not QEMU, reason="QEMU is not installed")


def guest(kind="plain", vcpus=8, gib=14, **more):
    number = KINDS.index(kind)
    return GuestSpec(HostSpec("epyc"), kind, "medium", vcpus, gib * GIB, "/i", number, **more)


def values(words, flag):
    return [words[at + 1] for at, word in enumerate(words) if word == flag]


FIRMWARE = re.compile(r" -bios \S+| -drive if=pflash\S+")
RAM = "memory-backend-ram,id=ram1,size=14336M"
MEMFD = "memory-backend-memfd,id=ram1,size=14336M,share=true,prealloc=false"
DOCUMENTED = {
    "plain": [RAM],
    "sev": [RAM, "sev-guest,id=sev0,cbitpos=51,reduced-phys-bits=1,policy=0x1"],
    "sev-es": [RAM, "sev-guest,id=sev0,cbitpos=51,reduced-phys-bits=1,policy=0x5"],
    "sev-snp": [MEMFD, "sev-snp-guest,id=sev0,cbitpos=51,reduced-phys-bits=1,policy=0x30000"],
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_command_has_the_documented_form(kind):
    words = qemu.command(guest(kind), PLATFORM, [])
    assert values(words, "-object") == DOCUMENTED[kind]
    machine = ",".join(values(words, "-machine")).split(",")
    assert machine[0] == "q35"
    assert {"memory-backend=ram1", "vmport=off", "smm=off", "mem-merge=off"} < set(machine)
    assert ("confidential-guest-support=sev0" in machine) == (kind != "plain")
    assert {"-enable-kvm", "-no-reboot"} < set(words)
    found = [values(words, flag) for flag in ("-cpu", "-smp", "-m", "-bios")]
    assert found == [["EPYC-v4"], ["8"], ["14336M"], ["/fw/OVMF.fd"] * (kind != "sev-es")]


@pytest.mark.parametrize("more", [{}, {"cpu": "EPYC-Milan,+invtsc", "bridge": ("br0", "")}])
def test_the_kinds_differ_only_in_encryption_mac_address_and_the_form_of_firmware(more):
    def rest(kind):
        line = " ".join(qemu.command(guest(kind, **more), PLATFORM, [8]))
        return re.sub(
            r" -object \S+| -machine confidential\S+|,mac=\S+", "", FIRMWARE.sub("", line)
        )

    (line,) = set(map(rest, KINDS))
    assert f"-cpu {more.get('cpu', 'EPYC-v4')} " in line
    virtio = re.findall(r"virtio-\S+", line)
    assert len(virtio) == 2 + bool(more)
    assert all("disable-legacy=on,iommu_platform=true" in device for device in virtio)
    assert re.findall(r"hostfwd=tcp:([^:]*):", line) == ["127.0.0.1"]
    assert len({qemu.mac(guest(kind), link) for kind in KINDS for link in (0, 1)}) == 8


@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_one_firmware_reaches_each_kind_in_the_form_that_boots_it(site, tmp_path, kind, is_split):
    code, variables = (Path(f"/usr/share/OVMF/OVMF_{part}_4M.fd") for part in ("CODE", "VARS"))
    if not code.exists():
        pytest.skip("Debian's OVMF is not installed")
    (whole := tmp_path / "OVMF.fd").write_bytes(variables.read_bytes() + code.read_bytes())
    spec = guest(kind, firmware_variables=str(variables) if is_split else None)
    firmware = str(code if is_split else whole)
    site.host.run(f"cd {tmp_path}\n{disk.firmware_script(site, spec, firmware)}")
    words = qemu.command(spec, replace(PLATFORM, firmware=firmware), [])
    flash = re.findall(r"if=pflash\S*?file=([^, ]+)", " ".join(words))
    given = [(tmp_path / name).read_bytes() for name in flash or values(words, "-bios")]
    has_flash = kind == "sev-es" or (is_split and kind != "sev-snp")
    assert given == [file.read_bytes() for file in ([code, variables] if has_flash else [whole])]
    with pytest.raises(HostError, match="has no variables"):
        site.host.run(f"cd {tmp_path}\n{disk.firmware_script(site, guest('sev-es'), str(code))}")


@pytest.mark.parametrize(
    ("version", "boots"),
    [("2024.02-2ubuntu0.3", False), ("20240524", False), ("2025.02-8", True), ("", True)],
)
def test_an_ovmf_that_dies_under_snp_is_named(version, boots):
    said = SimpleNamespace(stdout=version.encode())
    metal = SimpleNamespace(host=SimpleNamespace(exists=bool, execute=lambda script: said))
    assert checks._firmware(metal, guest("sev-es")) == checks.FIRMWARE[0]
    with nullcontext() if boots else pytest.raises(HostError, match=rf"{version}.* 2025\.02"):
        checks._firmware(metal, guest("sev-snp"))


def test_only_sev_guest_is_told_to_accept_an_old_kernel():
    new = replace(PLATFORM, legacy_vm_type=True)
    told = [k for k in KINDS if "legacy-vm-type=auto" in " ".join(qemu.command(guest(k), new, []))]
    assert told == ["sev", "sev-es"]


@pytest.mark.parametrize("kind", KINDS)
def test_memory_is_bound_to_each_range_of_nodes(kind):
    backend = values(qemu.command(guest(kind), PLATFORM, [0, 8, 9, 10]), "-object")[0]
    assert backend == f"{DOCUMENTED[kind][0]},host-nodes=0,host-nodes=8-10,policy=bind"


@needs_qemu
@pytest.mark.parametrize("flash", [False, True])
def test_a_real_qemu_takes_awkward_paths_and_reports_no_sev(tmp_path, flash):
    """With -S its CPUs never start."""
    (tmp_path / "seed").mkdir()
    firmware, kernel, initrd = (tmp_path / f"{AWKWARD}.{end}" for end in ("fd", "kernel", "rd"))
    for file in (firmware, initrd, tmp_path / "variables.fd"):
        file.write_bytes(bytes(1 << 16))
    # The magic word and the version of Linux's boot protocol, and "loaded high".
    kernel.write_bytes((bytes(0x202) + b"HdrS\x02\x02" + bytes(9) + b"\x01").ljust(1 << 16, b"\0"))
    create = ["qemu-img", "create", "-q", "-f", "qcow2", "disk.qcow2", "1M"]
    subprocess.run(create, cwd=tmp_path, check=True)
    spec = guest(vcpus=1, gib=1, emulated=True, append=AWKWARD, firmware_variables=flash and "v")
    words = qemu.command(spec, qemu.Platform(QEMU, str(firmware), str(kernel), str(initrd)), [])
    append = {"execute": "qom-get", "arguments": {"path": "/machine", "property": "append"}}
    requests = [{"execute": "qmp_capabilities"}, {"execute": "query-sev"}, qmp.NETWORK, append]
    with subprocess.Popen(
        [*words, "-S", "-qmp", "stdio"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            print(*map(json.dumps, requests), file=process.stdin, flush=True)
            output = "".join(process.stdout.readline() for _ in range(1 + len(requests)))
        finally:
            process.kill()
    _, sev, network, line = (one.get("return", one) for one in qmp.replies(output))
    assert line == AWKWARD
    assert qmp.ssh_port(network) > 1023
    assert qmp.objection("plain", sev) is None
    assert qmp.objection("sev", sev)


@pytest.mark.parametrize(
    ("said", "fix"),
    [
        ("sev_kvm_init: cbitpos check failed, host '51' requested '47'", "C-bit"),
        ("sev_kvm_init: Failed to open /dev/sev 'Permission denied'", "access to /dev/sev"),
        ("sev_kvm_init: failed to initialize ret=-16 fw_error=0 ''", "ASID"),
        ("guest policy requires SEV-ES, but host SEV-ES support unavailable", "ASID"),
        ("host kernel does not support the requested SEV configuration.", "Linux 6.11"),
        ("SEV information block/Firmware GUID Table block not found in pflash rom", "an OVMF"),
        ("pflash with kvm requires KVM readonly memory support", "Remove `firmware_variables:`"),
        ("Could not access KVM kernel module: No such file or directory", "Load kvm_amd"),
    ],
)
def test_a_failure_gets_the_fix_of_its_cause_and_not_of_qemus_last_line(said, fix):
    stderr = f"qemu: warning: no bridge\nqemu: {said}\nqemu: failed to initialize kvm: EPERM\n"
    quoted, _, advice = qemu.cause(stderr.encode()).partition("EPERM")
    assert said in quoted and "warning" not in quoted and fix in advice


COMMON = {"enabled": True, "api-major": 1, "api-minor": 55, "build-id": 21, "state": "running"}
OLD_SEV = COMMON | {"policy": 1, "handle": 1}
GOOD = {
    "plain": COMMON | {"enabled": False, "state": "uninit", "policy": 0, "handle": 0},
    "sev": OLD_SEV | {"sev-type": "sev"},
    "sev-es": OLD_SEV | {"sev-type": "sev", "policy": 5},
    "sev-snp": COMMON | {"sev-type": "sev-snp", "snp-policy": 196608},
}
REFUSAL = {"error": {"class": "GenericError", "desc": "SEV is not available in this QEMU"}}
GREETING = '{"QMP": {"version": {}, "capabilities": ["oob"]}}\r\n{"return": {}}\r\n'


@pytest.mark.parametrize("asked", KINDS)
def test_a_reply_confirms_only_its_own_kind(asked):
    for shown, reply in GOOD.items():
        wrong = f"QEMU reports a {shown} guest in place of a {asked} one"
        assert qmp.objection(asked, reply) == (None if shown == asked else wrong)


@pytest.mark.parametrize(
    ("kind", "reply", "expected"),
    [
        ("sev", OLD_SEV, None),
        ("sev-es", OLD_SEV | {"policy": 5}, None),
        ("plain", REFUSAL, None),
        ("sev", REFUSAL, "refuses query-sev: SEV is not available in this QEMU"),
        ("sev-snp", GOOD["sev-snp"] | {"enabled": False}, "a plain guest"),
        # These three allow debugging.
        ("sev", OLD_SEV | {"policy": 0}, "the policy 0x0 in place of 0x1"),
        ("sev-es", OLD_SEV | {"policy": 4}, "the policy 0x4 in place of 0x5"),
        ("sev-snp", GOOD["sev-snp"] | {"snp-policy": 0xB0000}, "0xb0000 in place of 0x30000"),
        ("sev-snp", COMMON | {"sev-type": "sev-snp"}, "no policy"),
        ("sev", OLD_SEV | {"state": "launch-secret"}, "state as launch-secret"),
    ],
)
def test_policy_state_and_errors(kind, reply, expected):
    found = qmp.objection(kind, reply)
    assert expected in found if expected else found is None


def ask(output, *requests):
    metal = SimpleNamespace(programs="/p", host=SimpleNamespace(run=lambda script: output))
    return qmp.ask(metal, "/folder", *requests)


def test_answers_are_told_from_events_and_errors():
    event = '{"timestamp": {"seconds": 1, "microseconds": 2}, "event": "STOP"}\r\n'
    assert ask(f'{GREETING}{event}{{"return": 7}}', "stop") == [7]
    assert ask(GREETING + json.dumps(REFUSAL), "query-sev") == [REFUSAL]
    with pytest.raises(HostError, match="QEMU refuses cont: SEV is not"):
        ask(GREETING + json.dumps(REFUSAL), "cont")
    with pytest.raises(HostError, match="forwards no port"):
        qmp.ssh_port("Hub -1 (net0):\r\n")


def test_no_truncated_answer_is_accepted():
    whole = GREETING + json.dumps({"return": GOOD["sev-snp"]})
    assert ask(whole, "query-sev") == [GOOD["sev-snp"]]
    for length in range(len(whole)):
        with pytest.raises(HostError, match=r"cut short|answered \d of 2"):
            ask(whole[:length], "query-sev")


READY = dict.fromkeys(["sev", "sev_es", "sev_snp"], "Y") | {
    "/dev/kvm": "usable",
    "/dev/sev": "usable",
    "user": "1000",
    "memlock_kib": "unlimited",
}


@pytest.mark.parametrize(
    ("change", "stopped", "reason"),
    [
        ({}, [], ""),
        ({"sev": "1", "user": "0", "memlock_kib": "64"}, [], ""),
        ({"sev": ""}, KINDS[1:], "parameters/sev does not exist"),
        ({"sev_es": "N"}, KINDS[2:], "parameters/sev_es reads N"),
        ({"sev_snp": "N"}, KINDS[3:], "Linux 6.11"),
        ({"/dev/kvm": None}, KINDS, "it has no /dev/kvm"),
        ({"/dev/sev": "denied"}, KINDS[1:], "may not open /dev/sev"),
        ({"memlock_kib": "8192"}, KINDS[1:3], "may lock 8 MiB"),
    ],
)
def test_what_a_host_lacks_stops_just_the_kinds_that_need_it(change, stopped, reason):
    facts = {key: value for key, value in (READY | change).items() if value is not None}
    found = {kind: why for kind in KINDS if (why := checks.obstacle(guest(kind), facts))}
    assert list(found) == list(stopped)
    assert all(reason in why for why in found.values())


@needs_qemu
def test_the_platform_has_paths_as_typed_and_a_cpu_model_that_qemu_knows(site, tmp_path):
    (path := tmp_path / AWKWARD).touch()
    spec = guest(emulated=True, firmware=str(path), kernel=str(path), qemu=QEMU)
    found = checks.platform(site, spec)
    assert (found.firmware, found.kernel) == (str(path), str(path))
    assert found.cpu in site.host.run(f"{shlex.quote(QEMU)} -cpu help").split()
    assert values(qemu.command(guest("sev"), found, []), "-cpu") == [found.cpu]
    with pytest.raises(HostError, match=r"no readable file /absent\. Set `initrd:`"):
        checks.platform(site, replace(spec, initrd="/absent"))


@pytest.mark.parametrize(
    ("vcpus", "gib", "cpus", "target", "baseline"),
    [
        (2, 4, "64-65", "8", "8"),
        # Two of these do not fit one node, or one socket.
        (8, 14, "64-71", "8", "9"),
        (112, 120, "64-119,192-247", "8-14", "0-6"),
    ],
)
def test_the_papers_sizes_on_the_papers_host(vcpus, gib, cpus, target, baseline):
    host = parse(sysfs.EPYC_7763)
    plain, *others = (place(host, guest(kind, vcpus, gib), 250 * GIB) for kind in KINDS)
    assert {(ranges(one.domains), ranges(one.vcpus)) for one in others} == {(target, cpus)}
    assert (ranges(plain.domains), plain.shared) == (baseline, baseline == target)
    with pytest.raises(HostError, match=f"take {2 * gib} GiB, and {gib} GiB are available"):
        place(host, guest("sev", vcpus, gib), gib * GIB)


@given(st.tuples(*(st.integers(1, most) for most in (2, 4, 3, 2, 4))), st.data())
def test_twins_get_like_places_with_room_for_both(shape, data):
    host = parse(sysfs.machine(*shape))
    total = sum(host.memory.values())
    vcpus = data.draw(st.integers(1, sum(len(domain.cpus) for domain in host.domains)))
    gib = data.draw(st.integers(1, total // GIB // 2))
    one, other = (place(host, guest(kind, vcpus, gib), total) for kind in KINDS[:2])
    assert (len(one.cpus), len(one.nodes)) == (len(other.cpus), len(other.nodes))
    assert sum(host.memory[node] for node in {*one.nodes, *other.nodes}) >= 2 * gib * GIB
    for found in (one, other):
        cores = [core for number in found.domains for core in host.domains[number].cores]
        assert len(set(found.vcpus)) == vcpus and set(found.vcpus) <= set(found.cpus)
        assert sum(not set(core).isdisjoint(found.vcpus) for core in cores) == min(
            vcpus, len(cores)
        )


@pytest.fixture
def load(tmp_path):
    def from_keys(keys="", more="", needed="host: epyc, image: /i.img"):
        text = f"hosts: {{epyc: {{}}}}\nguests: {{{needed}, {keys}}}\n{more}"
        (tmp_path / "c.yaml").write_text(text)
        return load_config([tmp_path / "c.yaml"])

    return from_keys


def test_by_default_one_baseline_of_each_size_of_table_2_serves_all_generations(load):
    config = load()
    assert [one.name for one in config.comparisons] == [
        f"{kind}-{size}-vs-plain-{size}"
        for size in ("small", "medium", "large")
        for kind in KINDS[1:]
    ]
    baselines = {one.baseline.host.guest for one in config.comparisons}
    sizes = sorted((one.vcpus, one.memory / GIB) for one in baselines)
    assert sizes == [(2, 4), (8, 14), (112, 120)]
    for one in config.comparisons:
        assert one.target.host.guest.kind == one.target.kind
        assert replace(one.target.host.guest, kind="plain", number=0) == one.baseline.host.guest
    assert len(host_groups(config)) == 1


def test_settings_reach_each_guest_as_typed(load):
    text = json.dumps(AWKWARD)
    config = load(
        f"sizes: {{small: {{memory: 512 MiB}}}}, kernel: {text}, append: {text}, disk: 1TiB, "
        "bridge: {name: br0, address: 192.168.77.250/24}"
    )
    hosts = [config.comparisons[0].baseline.host, *(one.target.host for one in config.comparisons)]
    assert [host.address for host in hosts] == [f"192.168.77.{n}" for n in range(250, 254)]
    found = {(g.vcpus, g.memory, g.disk, g.kernel, g.append) for g in (h.guest for h in hosts)}
    assert found == {(2, 512 << 20, 1 << 40, AWKWARD, AWKWARD)}


BRIDGE = "bridge: {name: br0, address: 10.0.0.1/24}"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"needed": "host: epyc"}, "guests has no image. Add `image:`"),
        ({"needed": "host: epic, image: /i"}, "no host 'epic'. Did you mean 'epyc'?"),
        ({"keys": "size: [small]"}, "Did you mean 'sizes'?"),
        ({"keys": "kinds: [sev_snp]"}, "Did you mean 'sev-snp'?"),
        ({"keys": "sizes: [Small]"}, "Did you mean 'small'?"),
        ({"keys": "sizes: {huge: {vcpus: 4}}"}, "a size of your own needs both"),
        ({"keys": "sizes: {small: {memory: 4GB}}"}, "such as 14GiB"),
        ({"keys": "sizes: {small: {vcpus: 0}}"}, "from 1 to 255"),
        ({"keys": "sizes: {small: {experiments: [bot]}}"}, "Did you mean 'boot'?"),
        ({"keys": "sizes: {small: {}, es-small: {vcpus: 1, memory: 1GiB}}"}, "named sev-es-small"),
        ({"keys": "append: quiet"}, "has append but no kernel"),
        ({"keys": "accelerator: tcg"}, "tcg emulates no SEV"),
        ({"keys": "roles: {client: epyc}"}, "only through a bridge"),
        ({"keys": f"roles: {{peer_near: epyc}}, {BRIDGE}"}, "guests take only a `client`"),
        ({"keys": "bridge: {name: br0, address: 10.0.0.251/24}"}, "5 addresses from 10.0.0.251"),
        ({"keys": "bridge: {name: br0, address: 10.0.0.300/24}"}, "is no address"),
        ({"more": "targets: {sev-small: {host: epyc, kind: plain}}"}, "one of the guests"),
        ({"more": "comparisons: [{target: sev-small, baseline: plain-large}]"}, "differ in size"),
    ],
)
def test_a_bad_config_names_its_line_and_the_fix(load, given, message):
    line = 3 if "more" in given else 2
    with pytest.raises(ConfigError, match=f"c.yaml, line {line}: .*{re.escape(message)}"):
        load(**given)


def test_the_examples_plan_every_link_and_every_boot():
    cloud, metal = (
        plan(load_config([PROJECT / f"config/{n}.yaml"])) for n in ("sev", "sev-guests")
    )
    links = {(one.experiment.name, one.case.get("link")) for one in cloud}
    assert links >= {("netperf", "same zone"), ("netperf", "other region"), ("redis", "network")}
    assert sum(one.experiment.name == "boot" for one in metal) == 9

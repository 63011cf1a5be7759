"""doctor, provision, status, and the programs on a host."""

import json
import os
import platform
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.campaigns import one_case
from teecost import hosts
from teecost.cli import main
from teecost.commands import doctor
from teecost.config.model import HostSpec
from teecost.errors import HostError, Unavailable
from teecost.files import tree_digest
from teecost.hosts import native, programs
from teecost.hosts.lock import HostLock
from teecost.measure import journal
from teecost.measure.campaign import measure
from teecost.store import runs

pytestmark = pytest.mark.slow

TWINS = [
    "targets={a: {host: one, kind: plain}, b: {host: two, kind: plain}}",
    "comparisons=[{target: b, baseline: a}]",
    "only=histogram",
    "scale=smoke",
]
LOCAL = ["hosts={one: {}, two: {}}", *TWINS]
INSTALL = """
case " $* " in *" netperf "*) echo "E: netperf has no candidate"; exit 100; esac
for package; do
    echo "install $package" >>"$S/log"; : >"$S/has-$package"
    case $package in
        postgresql) [ -e "$S/no-cluster" ] || : >"$S/running"; new='postgres initdb psql' ;;
        postgresql15-server) new='postgres initdb psql' ;;
        g++ | gcc-c++) new=c++ ;;
        cmake | make | tar | sysbench) new=$package ;;
        redis-server) [ -e "$S/masked-$package.service" ] || : >"$S/running"
            new='redis-server redis-cli redis-benchmark' ;;
        redis6) new='redis6-server redis6-cli redis6-benchmark' ;;
        postgresql-common | postgresql15 | libstdc++-static) new= ;;
        *) exit 64 ;;
    esac
    for name in $new; do ln -s "$S/bin/true" "$S/bin/$name"; done
done"""
ROOT = '[ "$UID_HERE" = 0 ] || exit 77\n'
# Each refuses what the real one would, and any call that is not expected.
STAND_INS = {
    "apt-get": ROOT
    + """[ "$1 $2 $DEBIAN_FRONTEND" = '-o DPkg::Lock::Timeout=300 noninteractive' ] || exit 64
shift 2; [ "$*" != update ] || { echo update >>"$S/log"; exit; }
[ ! -e "$S/broken" ] || { echo 'E: Unable to fetch some archives'; exit 100; }
[ "$1 $2 $3" = 'install --yes --no-install-recommends' ] || exit 64; shift 3"""
    + INSTALL,
    "dnf": ROOT + """[ "$1 $2" = 'install --assumeyes' ] || exit 64; shift 2""" + INSTALL,
    "dpkg-query": '[ "$1 $#" = "--show 3" ] && [ -e "$S/has-$3" ] && printf installed',
    "rpm": '[ "$1 $2 $#" = "--query --quiet 3" ] && [ -e "$S/has-$3" ]',
    "sudo": '[ "$1" = -n ] && [ ! -e "$S/no-sudo" ] || exit 1; shift; UID_HERE=0 exec "$@"',
    "pg_conftool": ROOT
    + """[ "$2 $3 $4" = 'set create_main_cluster false' ] &&
[ -e "$S/has-postgresql-common" ] && : >"$S/no-cluster" """,
    "systemctl": """[ "$1" != mask ] || { shift; for unit; do : >"$S/masked-$unit"; done; exit; }
[ "$1" = list-units ] && [ -e "$S/running" ] && echo postgresql@15-main.service""",
    "id": 'echo "$UID_HERE"',
    "uname": 'echo "$ARCHITECTURE"',
    "cat": '[ "$1" = /etc/os-release ] && printf "%s\\n" "$RELEASE"',
    "true": "",
    "setpriv": "exit 64",
}


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


@pytest.fixture
def system(study, tmp_path, monkeypatch):
    """A host of stand-ins. The real package managers are on no PATH, so none can run."""
    state, harmless = tmp_path / "system", tmp_path / "harmless"
    (state / "bin").mkdir(parents=True)
    harmless.mkdir()
    for name, text in STAND_INS.items():
        script(state / "bin" / name, text)
    for name in ("env", "grep", "tr", "sort", "sed", "head", "ln", "sh", "mkdir"):
        (harmless / name).symlink_to(shutil.which(name))
    values = {"S": state, "PATH": harmless, "UID_HERE": 0, "RELEASE": "ID=debian"}
    for name, value in (values | {"ARCHITECTURE": platform.machine()}).items():
        monkeypatch.setenv(name, str(value))
    return state


def provision(system, *options, host="one", more=("only=tpch",)):
    listed = json.dumps({"one": {"path": [str(system / "bin")]}, "two": {}})
    return main(["provision", host, *options, "--config", f"hosts={listed}", *TWINS, *more])


def installed(system):
    return {path.name.removeprefix("has-") for path in system.glob("has-*")}


APT, DNF = {"postgresql-common", "postgresql"}, {"postgresql15", "postgresql15-server"}


@pytest.mark.parametrize(
    ("release", "user", "foreign", "packages"),
    [
        ("ID=debian", "0", False, APT),
        ("ID=ubuntu\nID_LIKE=debian", "1000", True, APT | {"g++", "cmake", "make"}),
        ('ID="amzn"\nVERSION_ID="2023"', "1000", False, DNF),
        ('ID="amzn"', "0", True, DNF | {"gcc-c++", "libstdc++-static", "cmake", "make"}),
    ],
)
def test_provision_installs_once(system, monkeypatch, capsys, release, user, foreign, packages):
    monkeypatch.setenv("RELEASE", release)
    monkeypatch.setenv("UID_HERE", user)
    if foreign:
        monkeypatch.setenv("ARCHITECTURE", "other64")
    assert provision(system, "--yes") == 0
    assert capsys.readouterr().out.startswith("Plan")
    assert installed(system) == packages | {"tar"}
    assert not (system / "running").exists()
    log = (system / "log").read_text()
    assert provision(system, "--yes") == 0
    assert "Nothing to do" in capsys.readouterr().out
    assert (system / "log").read_text() == log


@pytest.mark.parametrize("answer", [None, "", "no", "yes"])
def test_provision_acts_only_after_a_yes(system, monkeypatch, capsys, answer):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: answer is not None)
    monkeypatch.setattr("builtins.input", lambda prompt: answer)
    assert provision(system) == 0
    assert "tar postgresql" in capsys.readouterr().out
    assert (system / "log").exists() == (answer == "yes")


def test_provision_without_sudo_prints_the_commands(system, monkeypatch, capsys):
    monkeypatch.setenv("UID_HERE", "1000")
    (system / "no-sudo").touch()
    (system / "running").touch()
    assert provision(system, "--yes") == 1
    out = capsys.readouterr().out
    assert "administrator" in out and "apt-get" in out and "stop postgresql@15-main" in out
    assert not (system / "log").exists()


def test_provision_starts_no_server_and_installs_the_rest_without_non_free(system, capsys):
    assert provision(system, "--yes", more=["only=cpu,netperf,redis"]) == 1
    assert "Debian has it in non-free" in capsys.readouterr().err
    assert installed(system) == {"tar", "sysbench", "redis-server"}
    assert not (system / "running").exists()


def test_provision_knows_what_amazon_linux_lacks_and_renames(system, monkeypatch, capsys):
    monkeypatch.setenv("RELEASE", 'ID="amzn"')
    assert provision(system, "--yes", more=["only=cpu,redis"]) == 1
    assert "lacks sysbench, of which dnf has no package" in capsys.readouterr().err
    assert installed(system) == {"tar", "redis6"}


def test_provision_names_each_obstacle(system, monkeypatch, capsys):
    assert provision(system, host="onee") == 1
    assert "Did you mean 'one'" in capsys.readouterr().err
    (system / "broken").touch()
    assert provision(system, "--yes") == 1
    assert "Unable to fetch" in capsys.readouterr().err
    for release in ("ID=arch", 'ID="amzn"\nVERSION_ID="2"', ""):
        monkeypatch.setenv("RELEASE", release)
        assert provision(system, "--yes") == 1
        assert "by hand: tar, postgres" in capsys.readouterr().err
    assert not installed(system)


def test_doctor_takes_no_lock_and_stores_nothing(study, monkeypatch, capsys):
    monkeypatch.setattr(HostLock, "ensure", lambda self: pytest.fail("it took the lock"))
    assert main(["doctor", "--config", *LOCAL]) == 0
    out = capsys.readouterr().out
    assert all(word in out for word in ("reachable", "TEE", "steal", "no difference"))
    assert not study.raw.exists()


def test_doctor_goes_on_past_a_dead_host_and_refuses(study, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "refusal", lambda kind, baseline, tee: "shows no TEE")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = tmp_path / "ssh_config"
        config.write_text(f"Host dead\nHostName 127.0.0.1\nPort {closed.getsockname()[1]}\n")
        listed = json.dumps({"one": {"ssh": "dead", "ssh_config": str(config)}, "two": {}})
        assert main(["doctor", "--config", f"hosts={listed}", *TWINS]) == 1
    out = capsys.readouterr().out
    assert re.search("FAIL +server", out) and re.search("FAIL +TEE .*override", out)
    assert "host two is reachable" in out and "not compared" in out


def test_doctor_compares_twins(study, tmp_path, capsys):
    script(tmp_path / "uname", f'[ "$1" = -r ] && echo 1.0-odd || echo {platform.machine()}')
    listed = json.dumps({"one": {}, "two": {"path": [str(tmp_path)]}})
    main(["doctor", "--config", f"hosts={listed}", *TWINS])
    assert "against 1.0-odd)" in capsys.readouterr().out


def test_each_role_gets_what_the_experiments_need_there(system, monkeypatch, capsys):
    monkeypatch.setenv("RELEASE", "ID=amzn")
    roles = "targets={a: {host: two, kind: plain}, b: {host: two, kind: plain, roles: {%s: one}}}"

    def packages(role, experiment):
        assert provision(system, more=[roles % role, f"only={experiment}"]) == 0
        return set(re.findall(r"postgresql[\w-]*", capsys.readouterr().out))

    assert packages("client", "histogram,tpch") == packages("node2", "ycsb") == set()
    assert packages("client", "ycsb") == DNF | {"postgresql15-contrib"}


def test_doctor_misses_a_driver_only_where_it_is_needed(study, tmp_path, capsys):
    for name in ("postgres", "initdb", "psql"):
        script(tmp_path / name, "echo 'postgres (PostgreSQL) 12.0'")
    listed = f"hosts={json.dumps({'one': {}, 'two': {'path': [str(tmp_path)]}})}"
    assert main(["doctor", "--config", listed, *TWINS, "only=ycsb"]) == 1
    out = capsys.readouterr().out
    assert re.findall(r"FAIL +tools +(.*)", out) == [
        "host two has no pgbench. Run: teecost provision two"
    ]
    assert "programs (PostgreSQL: " in out
    assert main(["doctor", "--config", listed, *TWINS]) == 0


def test_noise():
    sample = "3.00 0 0 1/9 7\ncpu 0 0 0 0 0 0 0 5 0 0\ncpu 40 0 0 50 0 0 0 15 40 0"
    found = doctor.noise(sample, {"cpus": "4", "governor": "powersave"})
    assert [level for level, _ in found] == [doctor.WARN] * 3
    assert found[1][1].startswith("steal 10.0 %")


def test_status_counts_runs_and_touches_no_host(study, monkeypatch, capsys):
    def counts():
        assert main(["status", "--config", *LOCAL]) == 0
        out = capsys.readouterr().out
        return [int(word) for word in out.splitlines()[2].split()[2:5]], out

    (done, failed, total), _ = counts()
    assert (done, failed) == (0, 0) and total > 0
    assert measure(study, one_case(*LOCAL, pairs=1)) == []
    manifest = json.loads(next(study.raw.rglob("manifest.json")).read_text())
    del manifest["manifest_checksum"]
    manifest |= {"status": "failed", "pair": manifest["pair"] | {"id": "other", "number": 2}}
    runs.write(study, manifest, {"stdout": b""})
    journal.Entry(manifest, "folder", "server", {}, 1, None).save(study)
    monkeypatch.setattr(hosts, "connect", lambda *_: pytest.fail("it touched a host"))
    found, out = counts()
    assert found == [2, 1, total - 2]
    assert "not yet collected: histogram, b-vs-a, pair 2" in out


def test_changed_programs_are_sent_again(study, monkeypatch):
    host, record = hosts.connect(HostSpec("local"), study), {"architecture": platform.machine()}
    folder = Path(programs.install(host, record))
    (folder / "teecost-lock").write_bytes(b"changed")
    assert tree_digest(Path(programs.install(host, record)).parent) == tree_digest(native.build())
    (folder / "teecost-lock").unlink()
    monkeypatch.setattr(host, "upload", lambda *_: None)
    with pytest.raises(HostError, match="differs from what was just sent"):
        programs.install(host, record)


def test_another_architecture_needs_a_compiler(system, study, monkeypatch):
    monkeypatch.setattr(programs, "BUILDS", system / "build")
    with pytest.raises(Unavailable, match=r"no cmake .* teecost provision arm"):
        programs.install(hosts.connect(HostSpec("arm"), study), {"architecture": "other64"})


def test_another_architecture_builds_for_its_twin_too(study, tmp_path, monkeypatch):
    # A project of one line: the real one takes as long to compile as all other tests here.
    sources = tmp_path / "native"
    sources.mkdir()
    (sources / "main.cc").write_text("int main() {}\n")
    (sources / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(small CXX)\n"
        "add_executable(teecost-kernel main.cc)\ninstall(TARGETS teecost-kernel DESTINATION bin)\n"
    )
    monkeypatch.setattr(native, "SOURCES", sources)
    monkeypatch.setattr(programs, "BUILDS", tmp_path / "build")
    script(tmp_path / "cmake", "exit 64")
    twin = HostSpec("twin", workdir=str(tmp_path / "twin"), path=(str(tmp_path),))
    first, second = (
        Path(programs.install(hosts.connect(spec, study), {"architecture": "other64"})).parent
        for spec in (HostSpec("first"), twin)
    )
    bundle = tmp_path / "build" / f"native-other64-{tree_digest(sources)[:12]}"
    assert first != second
    assert tree_digest(first) == tree_digest(second) == tree_digest(bundle)


def test_the_bundle_needs_no_glibc_above_2_31():
    conda = Path(sys.prefix, "conda-meta").is_dir()
    if not conda or not native.compiler().startswith(sys.prefix + os.sep):
        pytest.skip("only the conda environment's compiler links against an old glibc")
    readelf = shutil.which("readelf") or next(Path(sys.prefix, "bin").glob("*-readelf"))
    files = [path for path in native.build().rglob("*") if path.is_file()]
    assert files
    for path in files:
        text = subprocess.check_output([readelf, "--version-info", "--wide", path], text=True)
        needed = re.findall(r"Name: GLIBC_(\S+)", text)
        static = b"NEEDED" not in subprocess.check_output([readelf, "--dynamic", path])
        assert needed or static or path.parent.name == "lib", path
        for version in needed:
            assert re.fullmatch(r"[\d.]+", version), (path, version)
            assert tuple(map(int, version.split("."))) <= (2, 31), (path, version)

"""When scripts/run builds. `.ci/run` lets it build for real, both ways."""

import os
import shutil
import subprocess

import pytest

from teecost.study import PROJECT

# Takes `create` with the documented options only, and makes a Python that does nothing.
INSTALLER = """#!/bin/sh
[ "$1 $2 $3" = "create --yes --prefix" ] || exit 9
[ "$5 $6 $7" = "--override-channels --channel conda-forge" ] || exit 9
[ -z "$BROKEN" ] || { echo "nothing provides python"; exit 1; }
mkdir -p "$4/bin" "$HOME/.conda"; echo "$4" >>"$HOME/.conda/environments.txt"
ln -s /bin/true "$4/bin/python"
{ echo "$@"; cat "$HOME"/.conda/tos/*; } >"$4/asked" 2>/dev/null || true
"""


@pytest.fixture
def run(tmp_path):
    for name in ("scripts/run", "environment.yml", "envs/constraints.txt"):
        (tmp_path / "a clone" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROJECT / name, tmp_path / "a clone" / name)
    for name in ("bin", "home"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/micromamba").write_text(INSTALLER)
    (tmp_path / "bin/micromamba").chmod(0o755)
    environment = {"PATH": f"{tmp_path}/bin:{os.defpath}", "HOME": str(tmp_path / "home")}
    return lambda *command, **more: subprocess.run(
        [tmp_path / "a clone/scripts/run", *command],
        env=environment | more,
        capture_output=True,
        text=True,
    )


def test_it_builds_once_and_again_only_for_a_new_pin(run, tmp_path):
    first = run("printf", "%s|", "a b", "$c")
    assert "creating the environment" in first.stderr and first.stdout == "a b|$c|"
    assert list((tmp_path / "home").iterdir()) == []
    pins = tmp_path / "a clone/environment.yml"
    pins.write_text("# reworded\n" + pins.read_text())
    second = run("sh", "-c", "exit 7")
    assert (second.returncode, second.stderr) == (7, "")
    pins.write_text(pins.read_text().replace("numpy==", "numpy==1"))
    assert "creating the environment" in run("true").stderr


def test_a_failed_build_shows_why_and_is_not_taken_for_done(run):
    failed = run("echo", "ran", BROKEN="1")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "nothing provides python" in failed.stderr
    assert "creating the environment" in run("true").stderr


def test_it_deletes_no_folder_that_it_did_not_make(run, tmp_path):
    (tmp_path / "mine/prefix").mkdir(parents=True)
    assert "was not made by this script" in run("true", TEECOST_ENV=str(tmp_path / "mine")).stderr
    assert (tmp_path / "mine/prefix").is_dir()


def pretend(tmp_path, system, machine):
    uname = tmp_path / "bin/uname"
    uname.write_text(f'#!/bin/sh\n[ "$1" = -s ] && echo {system} || echo {machine}\n')
    uname.chmod(0o755)


@pytest.mark.parametrize(("machine", "root"), [("x86_64", "64"), ("aarch64", "aarch64")])
def test_it_asks_for_what_the_machine_can_have_and_shows_accepted_terms(
    run, tmp_path, machine, root
):
    pretend(tmp_path, "Linux", machine)
    (tmp_path / "home/.conda/tos").mkdir(parents=True)
    (tmp_path / "home/.conda/tos/terms").write_text("accepted")
    assert run("true").returncode == 0
    asked = (tmp_path / "a clone/.environment/prefix/asked").read_text().split()
    names = {word.partition("=")[0] for word in asked}
    assert {"python", "shellcheck", f"sysroot_linux-{root}", "accepted"} <= names
    assert ("fio" in names) == (machine == "x86_64") and "numpy" not in names


def test_another_system_is_refused_in_one_sentence(run, tmp_path):
    pretend(tmp_path, "Darwin", "arm64")
    done = run("true")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and "needs Linux" in done.stderr

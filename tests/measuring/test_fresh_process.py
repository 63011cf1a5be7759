"""Each command in a process of its own, where no earlier import can hide a fault."""

import json
import subprocess
import sys

import pytest

from support import TESTS
from teecost.experiments.tools.reading import TOOLS

ONE_CASE = ["--config", "scale=smoke", "only=histogram"]


def run(*words, status=0):
    command = [sys.executable, "-c", "import teecost.cli as c; exit(c.main())", *map(str, words)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize("tool", TOOLS)
def test_parse_loads_each_parser(tool, tmp_path):
    (tmp_path / "output").write_text("nothing of use\n")
    assert f"holds no result of {tool}" in run("parse", tool, tmp_path / "output", status=1)


def test_the_commands_on_stored_data(study, tmp_path):
    for name in ("a", "b"):
        run("import", TESTS / "fixtures/archive-1.tar.gz", "--campaign", name)
    assert "histogram" in run("compare", "a", "b")
    assert "Exported" in run("export", tmp_path / "out.tar.gz", "--config", "campaign=a")
    assert "runs left" in run("status", *ONE_CASE)
    assert "Files written" in run("init", tmp_path / "new", "--paper", "mine")


def test_the_commands_on_this_machine(study):
    assert "To fix:" in run("doctor", *ONE_CASE, status=(0, 1))
    assert "local" in run("provision", "local", *ONE_CASE)
    assert json.loads(run("kernel", "histogram", "--rows=4096").splitlines()[-1])["rows"] == 4096
    assert "LISTEN" in run("proxy", "--help")


@pytest.mark.parametrize("package", ["engines.engine", "targets.base", "experiments.base"])
def test_what_a_newcomer_extends_can_be_imported_first(package):
    subprocess.run([sys.executable, "-c", f"import teecost.{package}"], check=True)

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from support.sshd import Sshd
from teecost import hosts
from teecost.config.model import HostSpec
from teecost.hosts.site import Site
from teecost.study import PROJECT, Study

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def study(tmp_path, monkeypatch):
    # Every path that a test uses carries what a shell or SQL would trip over.
    root = tmp_path / "it's a $(study)\\n"
    root.mkdir()
    monkeypatch.setenv("TEECOST_STUDY", str(root))
    return Study(root)


@pytest.fixture
def site(study):
    return Site(hosts.connect(HostSpec("local"), study), study)


@pytest.fixture
def needs_ssbd():
    if "thread vulnerable" not in Path("/proc/self/status").read_text():
        pytest.skip("this kernel cannot switch speculative store bypass for a process")


@pytest.fixture
def sshd():
    servers = []
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def start(name):
            servers.append(Sshd(Path(folder), name))
            return servers[-1]

        yield start
        for server in servers:
            server.stop()


class Checkout:
    """A copy of the project that a test may edit, run by the Python of these tests."""

    def __init__(self, root):
        self.root = root
        for name in ("src", "native", "notebooks", "workflow", "config", "data/published"):
            if (PROJECT / name).exists():
                shutil.copytree(PROJECT / name, root / name)
        shutil.copy(PROJECT / "Snakefile", root)
        for bundle in (PROJECT / "build").glob("native-*"):
            shutil.copytree(bundle, root / "build" / bundle.name, symlinks=True)

    def run(self, *command, prefix=(), **environment):
        return subprocess.run(
            [*prefix, sys.executable, "-m", *command],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": str(self.root / "src")} | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )

    def snakemake(self, *arguments, **options):
        return self.run("snakemake", "--cores", "4", *arguments, **options)

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", "--cores", "4", *arguments],
            cwd=self.root,
            env=os.environ | {"PYTHONPATH": str(self.root / "src")},
            stderr=subprocess.DEVNULL,
        )

    def raw(self):
        files = (path for path in (self.root / "data/raw").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    def manifests(self):
        return [json.loads(data) for path, data in self.raw().items() if path.suffix == ".json"]


@pytest.fixture(scope="session")
def new_checkout(tmp_path_factory):
    return lambda: Checkout(tmp_path_factory.mktemp("a checkout"))

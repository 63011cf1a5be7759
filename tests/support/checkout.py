"""A copy of the project, for tests that go through Snakemake."""

import json
import os
import shutil
import subprocess
import sys

from teecost.hosts import native
from teecost.study import PROJECT


class Checkout:
    """A copy of the project that a test may edit, run by the Python of these tests."""

    def __init__(self, root):
        self.root = root
        for name in (
            "src",
            "native",
            "notebooks",
            "papers",
            "workflow",
            "config",
            "envs",
            "data/published",
        ):
            if (PROJECT / name).exists():
                shutil.copytree(PROJECT / name, root / name)
        for name in ("Snakefile", "environment.yml", "README.md"):
            shutil.copy(PROJECT / name, root)
        # A working tree also keeps the programs of earlier sources.
        current = PROJECT.glob(f"build/{native.build().name}*")
        for bundle in (*current, *PROJECT.glob("build/go-tpc-*")):
            (root / "build").mkdir(exist_ok=True)
            subprocess.run(["cp", "-a", bundle, root / "build"], check=True)

    @property
    def environment(self):
        return os.environ | {"PYTHONPATH": str(self.root / "src")}

    def run(self, *command, prefix=(), **environment):
        return subprocess.run(
            [*prefix, sys.executable, "-m", *command],
            cwd=self.root,
            env=self.environment | environment,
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
            env=self.environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def raw(self):
        files = (path for path in (self.root / "data/raw").rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files}

    def manifests(self):
        return [json.loads(data) for path, data in self.raw().items() if path.suffix == ".json"]

    def add_test_experiments(self):
        """As a new experiment is added: one file, and one line elsewhere."""
        package = self.root / "src/teecost/experiments"
        shutil.copy(PROJECT / "tests/support/experiments.py", package / "extra.py")
        with (package / "registry.py").open("a") as file:
            file.write(
                "from teecost.experiments.extra import Sleep; EXPERIMENTS['sleep'] = Sleep()\n"
            )

"""A checkout that rents from the test cloud, in a network that has no way out."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from support import TESTS
from support.campaigns import eventually
from teecost.hosts.rented import tofu

PACKAGES = ["opentofu=1.11.5"]
RENT = {"cloud": "namespaces", "kind": "plain", "type": "namespace-2", "location": "here"}
RENT |= {"account": "secret-account", "ssh_from": "11.22.33.44", "hours": 1, "price": 0.5}


class Tenant:
    def __init__(self, checkout, cloud):
        self.checkout, self.root, self.cloud = checkout, checkout.root, cloud
        cloud.chmod(0o755)  # PostgreSQL runs as nobody
        shutil.copytree(TESTS / "support/cloud", self.root / "envs/clouds/namespaces")
        subprocess.run(
            ["cp", "-a", *tofu.BUILDS.glob(f"{tofu.locate(PACKAGES).name}*"), self.root / "build"],
            check=True,
        )
        checkout.add_test_experiments()
        self.variables = {"TEST_CLOUD": str(cloud), "TEST_CLOUD_PYTHON": sys.executable}
        self.variables["TEST_CLOUD_PROGRAM"] = str(TESTS / "support/cloud/machines.py")

    def configure(self, experiments, **rent):
        config = {"scale": "smoke", "papers": "none", "experiments": experiments}
        (self.root / "config/config.yaml").write_text(json.dumps(config | {"rent": RENT | rent}))

    def snakemake(self, *arguments):
        return self.checkout.snakemake(*arguments, **self.variables)

    def teecost(self, *arguments):
        return subprocess.run(
            [f"{sys.prefix}/bin/teecost", *arguments],
            cwd=self.root,
            env=self.checkout.environment | self.variables,
            capture_output=True,
            text=True,
        )

    def start(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", "--cores", "4", *arguments],
            cwd=self.root,
            env=self.checkout.environment | self.variables,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def created(self):
        """Each machine that has ever been made: its group, its name and its login's key."""
        file = self.cloud / "created"
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []

    def _working_in(self, folder):
        """The ids of the processes there. The folder is this test's, so it has started them."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                found += [int(process.name)] * (process / "cwd").readlink().is_relative_to(folder)
        return found

    def kill_all(self, folder):
        """End them as a power cut would: all stop before any can notice another's end."""
        while doomed := self._working_in(folder):
            for number in (signal.SIGSTOP, signal.SIGKILL):
                for pid in doomed:
                    with suppress(ProcessLookupError):
                        os.kill(pid, number)

    def await_new(self, pattern, process):
        before = set(self.root.glob(pattern))
        eventually(lambda: set(self.root.glob(pattern)) - before or process.poll() is not None, 300)

    def await_quiet(self):
        eventually(lambda: not self._working_in(self.root))

    def leftovers(self):
        folders = [*self.cloud.glob("teecost-*"), *self.root.glob("data/rented/[0-9]*/rental.json")]
        return [*folders, *self._working_in(self.cloud)]

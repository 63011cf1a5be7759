"""Injects seeded faults into a campaign on three hosts, resumes it, and checks what it stored.

    sudo scripts/run python benchmarks/faults.py [--database]

The campaign runs through Snakemake. The hosts are real sshd's in network namespaces, one behind
a jump host. The disks are small tmpfs.
"""

import argparse
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

TESTS = str(Path(__file__).resolve().parents[1] / "tests")
sys.path.insert(0, TESTS)

from support.campaigns import eventually
from support.network import Network, processes
from teecost.commands.init import SNAKEFILE
from teecost.measure import journal
from teecost.measure.pair import MAX_GAP_SECONDS
from teecost.store import runs
from teecost.store.pairs import whole_pairs
from teecost.study import Study

# Stands in front of tar on the hosts. While the flag exists, it cuts the next archive short.
TAR = """#!/bin/sh
if [ "$1" = -c ] && rm {flag} 2>/dev/null; then {tar} "$@" | head -c 3000; else exec {tar} "$@"; fi
"""
PLUGIN = """
from pathlib import Path
from support.experiments import {base}

class Faulty({base}):
    name = "faulty"

    def __init__(self):
        super().__init__(Path("{folder}"), limit={limit})
"""
DAMAGED = ("native-*/bin/*", "scripts/*", "*/template/global/*")


@contextmanager
def small_disk(path: Path) -> Iterator[None]:
    path.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=192m", "none", path], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


class Trial(ExitStack):
    def __init__(self, folder: Path, seed: int, log: Path, database: bool) -> None:
        super().__init__()
        self.folder, self.random, self.study = folder, random.Random(seed), Study(folder / "study")
        self.log = self.enter_context(log.open("w"))
        folder.chmod(0o755)  # PostgreSQL runs as another user
        for disk in ("study", "a work", "b work", "client work"):
            self.enter_context(small_disk(folder / disk))
        (folder / "bin").mkdir()
        (folder / "bin/tar").write_text(TAR.format(flag=folder / "cut", tar=shutil.which("tar")))
        (folder / "bin/tar").chmod(0o755)
        network = self.enter_context(Network(folder))
        network.add("jump", jump=True)
        self.hosts = [network.add("a"), network.add("b", behind="jump"), network.add("client")]
        self.machines = list(network.machines.values())
        self.is_damaged = False
        self.lay_out(database)
        self.process = self.start()
        self.callback(lambda: self.process.kill())
        self.seen: dict[Path, bytes] = {}
        self.changed: set[Path] = set()
        # Runs that had just finished on a host when its workdir was deleted.
        self.deleted: set[str] = set()

    def lay_out(self, database: bool) -> None:
        base, limit = ("Counted", 5) if database else ("Echo", 2)
        shared = {"path": [str(self.folder / "bin"), f"{sys.prefix}/bin"], "patience": "4s"}
        keys, specs = ("ssh", "ssh_config", "workdir", "address"), [h.spec() for h in self.hosts]
        target = {"kind": "plain", "roles": {"client": "client"}}
        config = {
            **{"papers": "none", "plugins": "faulty.py", "experiments": ["faulty"]},
            "hosts": {s.name: shared | {key: getattr(s, key) for key in keys} for s in specs},
            "targets": {name: target | {"host": name} for name in "ab"},
            "comparisons": [{"target": "b", "baseline": "a"}],
        }
        (self.study.root / "config").mkdir()
        for name, text in {
            "Snakefile": SNAKEFILE,
            "config/config.yaml": json.dumps(config),
            "faulty.py": PLUGIN.format(base=base, folder=self.folder, limit=limit),
        }.items():
            (self.study.root / name).write_text(text)

    def start(self, pairs: int = 10_000) -> subprocess.Popen[bytes]:
        """Damage to what is derived needs --forceall, as teecost then says."""
        command = [sys.executable, "-m", "snakemake", "--cores", "4", "measure"]
        return subprocess.Popen(
            [*command, *["--forceall"] * self.is_damaged, "--config", f"pairs={pairs}"],
            cwd=self.study.root,
            env=os.environ | {"PYTHONPATH": TESTS},
            stdout=self.log,
            stderr=self.log,
            start_new_session=True,
        )

    def pairs(self) -> list[list[runs.Run]]:
        return [pair for own in whole_pairs(runs.scan(self.study)[0]).values() for pair in own]

    def go_on(self) -> None:
        """Resumes as often as it takes until another pair is whole."""
        # Reading all runs again and again would take the CPU from those that are measured.
        old = set(self.study.raw.glob("*/*/*/2*"))

        def progressed() -> bool:
            if self.process.poll() is not None:
                self.process, self.is_damaged = self.start(), False
            time.sleep(0.1)
            new = map(runs.read, set(self.study.raw.glob("*/*/*/2*")) - old)
            return bool(whole_pairs(run for run in new if isinstance(run, runs.Run)))

        eventually(progressed, seconds=600)
        self.look()

    def look(self) -> None:
        now = {path: path.read_bytes() for path in self.study.raw.glob("*/*/*/2*/*")}
        self.changed |= {path for path, data in self.seen.items() if now.get(path) != data}
        self.seen = now

    def fill(self, disk: Path) -> None:
        with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
            # Again and again, since deleting old runs frees a little.
            end = time.monotonic() + 1.5
            while time.monotonic() < end:
                with suppress(OSError):
                    filler.write(bytes(1 << 20))
                    continue
                time.sleep(0.005)
        (disk / "filler").unlink()

    def raise_flag(self, name: str) -> None:
        (self.folder / name).touch()
        eventually(lambda: not (self.folder / name).exists() or self.process.poll() is not None)

    def fault_snakemake_killed(self) -> None:
        self.process.kill()
        self.process.wait()

    def signal_all(self, number: int) -> None:
        """As a terminal does, to Snakemake and its jobs."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
        self.process.wait(60)

    def fault_controller_killed(self) -> None:
        self.signal_all(signal.SIGKILL)

    def fault_ctrl_c(self) -> None:
        self.signal_all(signal.SIGINT)

    def fault_hang_up(self) -> None:
        self.signal_all(signal.SIGHUP)

    def damage(self, files: list[Path]) -> None:
        """Cut a file in half. It is replaced, since a running program cannot be written."""
        if files := sorted(file for file in files if file.is_file()):
            with suppress(OSError):
                data, mode = (file := self.random.choice(files)).read_bytes(), file.stat().st_mode
                file.unlink()
                file.write_bytes(data[: len(data) // 2])
                file.chmod(mode)

    def workdir(self) -> Path:
        return self.folder / f"{self.random.choice(self.hosts).name} work"

    def fault_derived_deleted(self) -> None:
        shutil.rmtree(self.study.derived, ignore_errors=True)

    def fault_derived_damaged(self) -> None:
        self.damage(list(self.study.derived.rglob("*.json")))
        self.is_damaged = True

    def fault_workdir_deleted(self) -> None:
        subprocess.run(["find", self.workdir(), "-mindepth", "1", "-delete"], capture_output=True)
        time.sleep(1.2)  # until its supervisor has noticed
        self.deleted |= set((self.folder / "ledger").read_text().splitlines()[-2:])

    def fault_workdir_damaged(self) -> None:
        kinds = (list(self.workdir().glob(one)) for one in DAMAGED)
        self.damage(self.random.choice([files for files in kinds if files] or [[]]))

    def fault_link_cut(self) -> None:
        machine = self.random.choice(self.machines)
        machine.link(up=False)
        time.sleep(self.random.choice([0.5, 4, 10]))  # unnoticed, outlasted, given up on
        machine.link(up=True)

    def fault_sshd_killed(self) -> None:
        machine = self.random.choice(self.machines)
        machine.kill_sshd()
        time.sleep(self.random.uniform(0, 1))
        machine.start(new_keys=False)

    def fault_server_killed(self) -> None:
        namespaces = {host.namespace for host in self.hosts}

        def killed() -> bool:
            for file in (self.folder / "server", *self.folder.glob("* work/*/*/postmaster.pid")):
                with suppress(OSError, ValueError):
                    pid = int(file.read_text().partition("\n")[0])
                    if processes().get(pid, (0, ""))[1] in namespaces:
                        os.kill(pid, signal.SIGKILL)
                        return True
            return self.process.poll() is not None

        eventually(killed)

    def fault_tool_hangs(self) -> None:
        self.raise_flag("hang")

    def fault_transfer_truncated(self) -> None:
        self.raise_flag("cut")

    def fault_controller_disk_full(self) -> None:
        self.fill(self.study.root)

    def fault_host_disk_full(self) -> None:
        self.fill(self.workdir())

    def audit(self) -> dict[str, list[str]]:
        """Kills the controller once more, lets the next one finish, and lists what is wrong."""
        self.fault_controller_killed()
        status = self.start(len(self.pairs()) + 2).wait(120)
        self.look()
        stored, damaged = runs.scan(self.study)
        finished = set((self.folder / "ledger").read_text().splitlines())

        def line(run: runs.Run) -> str:
            return " ".join(run.stdout.split()[:3])

        def gap(pair: list[runs.Run]) -> float:
            first, second = sorted((run.manifest for run in pair), key=lambda one: one["started"])
            moments = map(datetime.fromisoformat, (first["finished"], second["started"]))
            return -next(moments).timestamp() + next(moments).timestamp()

        # What served a cut connection ends when the host notices.
        with suppress(AssertionError):
            eventually(lambda: not any(host.leftovers() for host in self.hosts), seconds=75)
        counted = [run for pair in self.pairs() for run in pair]
        failed = sum(run.manifest["status"] != "ok" for run in stored)
        gone = self.deleted - set(map(line, stored))
        print(f"{len(gone)} finished runs were deleted with a workdir before they were collected")
        print(
            f"{len(stored)} runs stored: {len(counted)} count, {failed} failed, the rest unpaired"
        )
        files = [*self.study.raw.rglob(".partial*"), *self.folder.glob("* work/runs/*")]
        return {
            "the last resume failed": [f"exit status {status}"] if status else [],
            "finished runs lost": sorted(finished - set(map(line, stored)) - self.deleted),
            "runs changed or damaged": [*map(str, self.changed), *map(str, damaged)],
            "runs stored twice": [k for k, n in Counter(map(line, counted)).items() if n > 1],
            "partial runs counted": [
                str(run.folder) for run in counted if line(run) not in finished
            ],
            "pairs not back to back": [
                str(p[0].folder) for p in self.pairs() if gap(p) > MAX_GAP_SECONDS
            ],
            "processes or ports left": [one for host in self.hosts for one in host.leftovers()],
            "tracebacks": re.findall(
                r"Traceback.*(?:\n .*)*\n(.*)", Path(self.log.name).read_text()
            ),
            "files left": list(map(str, [*files, *journal.entries(self.study, "default")])),
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--faults", type=int, default=140)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--log", type=Path, help="keeps what teecost printed")
    parser.add_argument("--database", action="store_true", help="with PostgreSQL as the server")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        sys.exit("This needs root, for network namespaces and tmpfs.")
    if not arguments.inside:
        os.execvp("unshare", ["unshare", "--mount", sys.executable, *sys.argv, "--inside"])

    kinds = [name for name in dir(Trial) if name.startswith("fault_")]
    faults = [kinds[number % len(kinds)] for number in range(arguments.faults)]
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        Trial(
            Path(folder), arguments.seed, arguments.log or Path(folder, "log"), arguments.database
        ) as trial,
    ):
        trial.random.shuffle(faults)
        for fault in faults:
            trial.go_on()
            time.sleep(trial.random.uniform(0, 1.2))  # anywhere in the next pair
            print(f"== {fault}", file=trial.log, flush=True)
            getattr(trial, fault)()
        trial.go_on()
        print(
            ", ".join(
                f"{n} × {k[6:].replace('_', ' ')}" for k, n in sorted(Counter(faults).items())
            )
        )
        findings = trial.audit()
    for name, found in findings.items():
        print(f"{name}: {len(found)}", *found[:5], sep="\n    ")
    return int(any(findings.values()))


if __name__ == "__main__":
    sys.exit(main())

"""A script that runs on a host by itself, under the supervisor, until someone collects it."""

import io
import json
import secrets
import tarfile
import time
from dataclasses import dataclass
from shlex import join, quote
from typing import Any

from teecost.errors import ConnectionLost, HostError, last_lines
from teecost.files import digest
from teecost.hosts.base import Host

ABSENT = 66
TIMED_OUT = 124
TRANSFERS = 3
# As in native/launch/supervise.cc.
OUTPUT_LIMIT, MOST_OUTPUT = "output limit", 64 << 20
# The host's time, the checksums, an empty line, the files. Nothing is written, so a full disk
# does not stop it.
DUMP = """date +%s.%N
set -- output evidence; [ ! -e usage ] || set -- usage "$@"
find "$@" -type f -exec sha256sum {} +; echo
tar -c -f - "$@"
"""
LOST = {"ended": "lost", "exit_status": None, "wall_seconds": 0.0, "cpu_seconds": 0.0}


@dataclass(frozen=True)
class Execution:
    files: dict[str, bytes]
    evidence: dict[str, str]
    # What native/launch/supervise.cc reports.
    usage: dict[str, Any]
    # By this machine's clock, so that two hosts' clocks need not agree.
    started: float
    # What went wrong on another host of the same run.
    elsewhere: str | None = None
    # When its first service started, if it has one.
    launched: float | None = None

    @property
    def finished(self) -> float:
        return self.started + float(self.usage["wall_seconds"])

    @property
    def ending(self) -> str | None:
        """Say how it ended, unless it exited with status 0."""
        if self.usage["ended"] == "time limit":
            return f"stopped at its time limit of {self.usage['wall_seconds']:.0f} s"
        if self.usage["ended"] == OUTPUT_LIMIT:
            return (
                f"it printed over {MOST_OUTPUT >> 20} MiB, which is the limit for a run. Let a "
                "command print less, and let a query return fewer rows, as with count(*) or a sum"
            )
        if self.usage["ended"] == "lost":
            return "it left no exit status: its disk is full, it was killed, or the host restarted"
        if self.usage["ended"] != "exited":
            return "interrupted"
        return f"exit status {status}" if (status := self.usage["exit_status"]) else None

    @property
    def error(self) -> str | None:
        if self.elsewhere or not self.usage["exit_status"]:
            return self.elsewhere or self.ending
        return f"{self.ending}: {last_lines(self.files['stderr'])}"


def _unpack(dump: bytes) -> Execution | None:
    """None if it did not arrive whole."""
    received = time.time()
    header, _, archive = dump.partition(b"\n\n")
    try:
        now, *sums = header.decode().splitlines()
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:") as tar:
            members = [(member.name, tar.extractfile(member)) for member in tar if member.isfile()]
            files = {name: file.read() for name, file in members if file}
    except (ValueError, tarfile.TarError):
        return None
    if {f"{digest(data)}  {name}" for name, data in files.items()} != set(sums):
        return None

    def below(folder: str) -> dict[str, bytes]:
        parts = ((path.split("/"), data) for path, data in files.items())
        return {path[1]: data for path, data in parts if len(path) == 2 and path[0] == folder}

    usage: dict[str, Any]
    usage = json.loads(files["usage"]) if files.get("usage") else LOST | {"began": float(now)}
    return Execution(
        {"stdout": b"", "stderr": b""} | below("output"),
        {name: data.decode(errors="replace").strip() for name, data in below("evidence").items()},
        usage,
        started=received - (float(now) - usage.pop("began")),
    )


class Runs:
    """The run folders of one owner on one host. Each call may be repeated after a lost link."""

    def __init__(self, host: Host, programs: str, owner: str) -> None:
        self.host = host
        self._program = f"{programs}/teecost-supervise"
        self._supervise = quote(self._program)
        self._prefix = f"{host.workdir}/runs/{owner}-"
        self._spent: list[str] = []
        # The next invocation of this owner deletes it.
        self.secrets = f"{host.workdir}/secrets/{owner}"

    def new(self) -> str:
        return self._prefix + secrets.token_hex(6)

    def _starting(self, folder: str, script: str, limit: int, counting: bool) -> str:
        spent, self._spent = self._spent, []

        return f"""rm -rf -- {join(spent)}
if [ ! -e {quote(folder)}/alive ]; then
    mkdir -p -m 700 {quote(folder)}; cd {quote(folder)}; mkdir -p output evidence
    printf %s {quote(script)} >script
    {self._supervise} start --limit {limit} {"--counters" * counting} -- /bin/sh script
fi
"""

    def running(self, folder: str) -> str:
        """A shell test. The absence of `usage` would not do: a full disk leaves none."""
        return f"(cd {quote(folder)} && {self._supervise} running)"

    def start(self, folder: str, script: str, limit: int, counting: bool = False) -> None:
        self.host.run(self._starting(folder, script, limit, counting))

    def any_ends(self, folders: list[str], seconds: float) -> bool:
        """Wait until one of these runs has ended. Return False if `seconds` passed first."""
        watching = f"timeout {seconds} {self._supervise} watch {join(folders)}"
        return self.host.execute(watching, seconds + 60).status != TIMED_OUT

    def is_running(self, folder: str) -> bool:
        return self.host.execute(self.running(folder)).status == 0

    def run(self, folder: str, script: str, limit: int, counting: bool = False) -> Execution:
        """Starts and collects in one call to the host, since each costs a round trip."""
        done = self.collect(folder, limit, first=self._starting(folder, script, limit, counting))
        if done is None:
            raise HostError(f"host {self.host.spec.name}: {folder} was deleted while it ran.")
        return done

    def collect(
        self, folder: str, limit: int, stop: bool = False, first: str = ""
    ) -> Execution | None:
        """Waits for the run's end, or brings it about. None if it never started."""
        for _ in range(TRANSFERS):
            result = self.host.execute(
                f"set -e\n{first}[ -e {quote(folder)}/alive ] || exit {ABSENT}\n"
                f"cd {quote(folder)}; {self._supervise} {'stop' if stop else 'wait'}\n{DUMP}",
                timeout=limit + 600,
            )
            if result.status == ABSENT:
                return None
            if result.status == 0 and (done := _unpack(result.stdout)):
                return done
        cause = f"host {self.host.spec.name}: {self.host.full_disk()}{last_lines(result.stderr)}"
        if self.host.exists(f"{folder}/alive") and self.host.exists(self._program):
            raise ConnectionLost(f"{cause}; a run's files did not arrive whole, and stay there.")
        raise HostError(cause)

    def release(self, folder: str) -> None:
        """Its content is safe elsewhere. The next call deletes it."""
        self._spent.append(folder)

    def flush(self) -> None:
        if self._spent:
            self.host.run(f"rm -rf -- {join(self._spent)}")
            self._spent = []

    def clear(self) -> None:
        """Ends and deletes all that this owner has on the host."""
        self.host.run(
            f"for run in {quote(self._prefix)}*; do\n"
            f'    if [ -d "$run" ]; then (cd "$run"; {self._supervise} stop); rm -rf "$run"; fi\n'
            f"done; rm -rf {quote(self.secrets)}"
        )

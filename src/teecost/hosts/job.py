"""Runs one job on a host under the supervisor, and brings back all that it wrote."""

import io
import json
import secrets
import tarfile
from collections.abc import Callable
from dataclasses import dataclass, field
from shlex import join, quote
from typing import Any

from teecost.errors import HostError, last_lines
from teecost.hosts.base import Host

# Gets a command and the folder for evidence, and gives the command to run in its place.
Wrap = Callable[[list[str], str], list[str]]


@dataclass(frozen=True)
class Server:
    command: list[str]
    # Succeeds once the server takes requests.
    ready: list[str]


@dataclass(frozen=True)
class Job:
    """What one run executes.

    The target wraps `command`. If there is a `server`, it wraps that instead: the server is
    started for this run alone, and `command` is its client.
    """

    command: list[str]
    server: Server | None = None
    cwd: str = "/"
    # Versions and hashes of all that decides the speed. Twins must agree on them.
    tools: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Execution:
    script: str
    files: dict[str, bytes]
    evidence: dict[str, str]
    # ended, exit_status, wall_seconds, cpu_seconds and load_average
    usage: dict[str, Any]

    @property
    def error(self) -> str | None:
        if self.usage["ended"] == "time limit":
            return f"stopped at its time limit of {self.usage['wall_seconds']:.0f} s"
        if self.usage["ended"] != "exited":
            return "interrupted"
        if status := self.usage["exit_status"]:
            return f"exit status {status}: {last_lines(self.files['stderr'])}"
        return None


def _script(job: Job, wrap: Wrap, folder: str) -> str:
    start = f"cd {quote(job.cwd)} || exit\n"
    if job.server is None:
        return f"{start}exec {join(wrap(job.command, f'{folder}/evidence'))}\n"
    log = quote(f"{folder}/output/server.log")
    return f"""{start}{join(wrap(job.server.command, f"{folder}/evidence"))} >{log} 2>&1 &
server=$!
until {join(job.server.ready)} >/dev/null 2>&1; do
    kill -0 $server 2>/dev/null ||
        {{ echo "the server did not start:"; tail -n 2 {log}; exit 1; }} >&2
    sleep 0.05
done
{join(job.command)} || exit
kill $server && wait $server
"""


def execute(host: Host, programs: str, job: Job, wrap: Wrap, limit: int) -> Execution:
    """One call to the host, since each costs a round trip. Nothing outlives it there."""
    folder = f"{host.workdir}/runs/{secrets.token_hex(6)}"
    script = _script(job, wrap, folder)
    supervise = [f"{programs}/teecost-supervise", "--limit", str(limit), "--report", "usage"]
    result = host.execute(
        f"""set -e; run={quote(folder)}
trap 'cd /; rm -rf "$run"' EXIT
mkdir -p "$run/output" "$run/evidence"; cd "$run"
cat /proc/loadavg >load
{join([*supervise, "--", "/bin/sh", "-c", script])} >output/stdout 2>output/stderr ||
    {{ cat output/stderr >&2; exit 1; }}
tar -c -f - usage load output evidence""",
        timeout=limit + 60,
    )
    if result.status != 0:
        raise HostError(f"host {host.spec.name}: {last_lines(result.stderr)}")
    with tarfile.open(fileobj=io.BytesIO(result.stdout), mode="r:") as tar:
        files = {
            member.name: file.read()
            for member in tar
            if member.isfile() and (file := tar.extractfile(member))
        }

    def below(name: str) -> dict[str, bytes]:
        parts = ((path.split("/"), data) for path, data in files.items())
        return {path[1]: data for path, data in parts if len(path) == 2 and path[0] == name}

    return Execution(
        script,
        below("output"),
        {name: data.decode(errors="replace").strip() for name, data in below("evidence").items()},
        json.loads(files["usage"]) | {"load_average": float(files["load"].split()[0])},
    )

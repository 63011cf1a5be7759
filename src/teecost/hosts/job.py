"""What one run executes, and the scripts that do it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from shlex import join, quote

# The role of a target's own host. `client` is the one role that the target does not wrap.
SERVER, CLIENT = "server", "client"

# Gets a command and the folder for evidence, and gives the command to run in its place.
Wrap = Callable[[list[str], str], list[str]]


@dataclass(frozen=True)
class Server:
    command: list[str]
    # Succeeds once the server takes requests.
    ready: list[str]
    # Its TCP port. If that is taken, the run fails, or it would measure whoever listens there.
    port: int | None = None
    cwd: str = "/"


@dataclass(frozen=True)
class Job:
    """The target wraps `command`, unless that is a client: of `server`, which is started beside it
    for this run alone, or because its `role` is CLIENT.

    `services` are servers by role, which start on their hosts before `command` and end after it.
    """

    command: list[str]
    server: Server | None = None
    cwd: str = "/"
    # Versions and hashes of all that decides the speed. Twins must agree on them.
    tools: dict[str, str] = field(default_factory=dict)
    role: str = SERVER
    services: dict[str, Server] = field(default_factory=dict)


def unwrapped(command: list[str], evidence: str) -> list[str]:
    return command


def refusing_busy_port(server: Server) -> str:
    if server.port is None:
        return ""
    listening = f":{server.port:04X} [0-9A-F]*:0000 0A"
    return f"""if cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q '{listening}'; then
    echo "port {server.port} is busy; end what listens there" >&2; exit 1
fi
"""


def service_script(server: Server, wrap: Wrap, folder: str) -> str:
    command = join(wrap(server.command, f"{folder}/evidence"))
    return f"cd {quote(server.cwd)} || exit\n{refusing_busy_port(server)}exec {command}\n"


def script(job: Job, wrap: Wrap, folder: str) -> str:
    start = f"cd {quote(job.cwd)} || exit\n"
    if job.server is None:
        return f"{start}exec {join(wrap(job.command, f'{folder}/evidence'))}\n"
    log, server = (
        quote(f"{folder}/output/server.log"),
        wrap(job.server.command, f"{folder}/evidence"),
    )
    return f"""{start}{refusing_busy_port(job.server)}{join(server)} >{log} 2>&1 &
server=$!
until {join(job.server.ready)} >/dev/null 2>&1; do
    kill -0 $server 2>/dev/null ||
        {{ echo "the server did not start:"; tail -n 2 {log}; exit 1; }} >&2
    sleep 0.05
done
{join(job.command)} || exit
kill $server 2>/dev/null || {{ echo "the server died:"; tail -n 2 {log}; exit 1; }} >&2
# A server that does not handle the signal ends with 128 + 15.
wait $server || [ $? -eq 143 ] || {{ echo "the server failed:"; tail -n 2 {log}; exit 1; }} >&2
"""

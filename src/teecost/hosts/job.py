"""What one run executes, and the scripts that do it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from shlex import join, quote

# The role of a target's own host, and that of its load generator.
SERVER, CLIENT = "server", "client"
# A client on the target's own host, even if the config has a host for CLIENT.
LOCAL_CLIENT = "local_client"
# The roles that the target does not wrap.
CLIENTS = (CLIENT, LOCAL_CLIENT)
# Begins the name of the evidence of one of a server's `processes`.
PROCESS = "store_bypass."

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
    # By a name for one of its own processes, a shell command that prints that /proc/PID/status.
    # Each runs once the server is ready, and is judged as the launch is.
    processes: dict[str, str] = field(default_factory=dict)
    # Those that it opens later, which have to be free as well.
    more_ports: tuple[int, ...] = ()
    # Commands that run on a service's host as long as it does, outside the target: proxies.
    outside: tuple[list[str], ...] = ()


@dataclass(frozen=True)
class Footprint:
    """What one of our kernels takes, for a target that has to set it aside beforehand."""

    # The most bytes that it maps at one time, without `outside`.
    memory: int
    threads: int = 1
    # Bytes of input in shared memory, which an enclave does not protect.
    outside: int = 0
    # Whether an enclave is to start small and get its pages as they are used.
    growing: bool = False
    memory_node: int | None = None
    # Folders on the host whose files it reads.
    inputs: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """The target wraps `command`, unless that is a client: of `server`, which is started beside it
    for this run alone, or because its `role` is one of CLIENTS.

    `services` are servers by role, which start on their hosts before `command` and end after it.
    """

    command: list[str]
    server: Server | None = None
    cwd: str = "/"
    # Versions and hashes of all that decides the speed. Twins must agree on them.
    tools: dict[str, str] = field(default_factory=dict)
    role: str = SERVER
    services: dict[str, Server] = field(default_factory=dict)
    # Only where `command` is teecost-kernel.
    footprint: Footprint | None = None
    # For an isolated target: the host's programs that the wrapped command runs, by their full
    # paths, and in how many enclaves it runs at once. Our own programs are always there.
    programs: tuple[str, ...] | None = None
    instances: int = 1
    # The CPUs of each, if they are a part of the experiment and not the target's choice.
    vcpus: int | None = None
    # Called before each run, and no part of its time or CPU use: it restores a database, say.
    reset: Callable[[], None] = field(default=lambda: None, compare=False)


def unwrapped(command: list[str], evidence: str) -> list[str]:
    return command


def _listens(port: int) -> str:
    return f"cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q ':{port:04X} [0-9A-F]*:0000 0A'"


def listening(port: int) -> list[str]:
    """A `ready` that does not connect, for a server that would take that for a client."""
    return ["/bin/sh", "-c", _listens(port)]


def refusing_busy_port(server: Server) -> str:
    return "".join(
        f"""if {_listens(port)}; then
    echo "port {port} is busy; end what listens there" >&2; exit 1
fi
"""
        for port in (server.port, *server.more_ports)
        if port is not None
    )


def witnessing(server: Server, folder: str) -> str:
    """The file is left empty if a command shows no process."""
    state = "sed -n 's/^Name:.*/unknown/p; s/^Speculation_Store_Bypass:[[:space:]]*//p' | tail -n 1"
    return "".join(
        f"({command}) | {state} >{quote(f'{folder}/evidence/{PROCESS}{name}')}\n"
        for name, command in server.processes.items()
    )


def beside(helpers: Iterable[list[str]], command: list[str]) -> str:
    """A script that becomes `command`. The helpers end with the run, as all its processes do.

    One that ends earlier ends `command`, or a client would wait for it until the time limit.
    """
    ending = 'echo "a proxy ended with status $?" >&2; kill $$'
    started = "".join(f"{{ {join(helper)}; {ending}; }} &\n" for helper in helpers)
    return f"{started}exec {join(command)}"


def service_script(server: Server, wrap: Wrap, folder: str) -> str:
    command = beside(server.outside, wrap(server.command, f"{folder}/evidence"))
    return f"cd {quote(server.cwd)} || exit\n{refusing_busy_port(server)}{command}\n"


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
{witnessing(job.server, folder)}{join(job.command)} || exit
kill $server 2>/dev/null || {{ echo "the server died:"; tail -n 2 {log}; exit 1; }} >&2
# A server that does not handle the signal ends with 128 + 15.
wait $server || [ $? -eq 143 ] || {{ echo "the server failed:"; tail -n 2 {log}; exit 1; }} >&2
"""

"""A job describes what one run executes. This module also turns it into shell scripts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from shlex import join, quote
from typing import Any, Protocol

# The role of a target's own host, and that of its load generator.
SERVER, CLIENT = "server", "client"
# A client on the target's own host, even if the config has a host for CLIENT.
LOCAL_CLIENT = "local_client"
# The roles that the target does not wrap.
CLIENTS = (CLIENT, LOCAL_CLIENT)
# The evidence of each of a server's `processes` has a name that begins with this.
PROCESS = "store_bypass."

# A shell command that starts a job's `embedded` program, with its input and any further words.
RUN_EMBEDDED = '/bin/sh "$TEECOST_EMBEDDED"'
# A command that begins with these words inherits no environment.
CLEAN = ["/usr/bin/env", "-i"]
# Keys of `Job.facts`: the server's settings, and that it was not found on the target's host.
SETTINGS, UNVERIFIED = "settings", "unverified"
# The status of `awaiting` if the server is alive and still not ready.
SILENT = 3
# A function from a command and the folder for evidence to the command that runs in its place.
Wrap = Callable[[list[str], str], list[str]]
# The file of evidence that the plain launcher writes as it starts a command.
BEGAN = "store_bypass"


class Launcher(Protocol):
    """The part of a target that a host needs. `targets.base.Target` explains both members."""

    began: str

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]: ...


@dataclass(frozen=True)
class Server:
    """A program that has to be ready before the measured command starts, and ends after it."""

    command: list[str]
    # A command that succeeds once the server takes requests.
    ready: list[str]
    # Its TCP port. If that is taken, the run fails, or it would measure whoever listens there.
    port: int | None = None
    cwd: str = "/"
    # By a name for one of its own processes, a shell command that prints that /proc/PID/status.
    # Each runs once the server is ready, and is judged as the launch is.
    processes: dict[str, str] = field(default_factory=dict)
    # The ports that it opens later, which have to be free as well.
    more_ports: tuple[int, ...] = ()
    # Commands that run on a service's host as long as it does, outside the target: proxies.
    outside: tuple[list[str], ...] = ()
    # Seconds from its start until it has to be ready. Without them, it has the run's time limit.
    patience: int | None = None
    # What to tell the user if it runs, and does not become ready.
    if_silent: str = ""


@dataclass(frozen=True)
class Data:
    """A folder that a program reads and writes, such as a database's. The program starts in it."""

    folder: str
    # The most bytes that it comes to hold.
    size: int = 0
    # For an isolated target: the host's folder whose files are streamed into `folder`.
    source: str | None = None
    encrypted: bool = False


@dataclass(frozen=True)
class Footprint:
    """The memory and threads of a program, which an enclave has to set aside beforehand."""

    # The most bytes that it uses at one time, without `outside` and `data`.
    memory: int
    threads: int = 1
    # Bytes of input in shared memory, which an enclave does not protect.
    outside: int = 0
    # Whether an enclave is to start small and get its pages as they are used.
    growing: bool = False
    memory_node: int | None = None
    # Folders on the host whose files it reads.
    inputs: tuple[str, ...] = ()
    # Whether each thread needs a core of its own, as a kernel's does. A server's mostly wait.
    pinned: bool = True
    # Bytes that it maps and hardly touches. By default, a stack and a malloc arena for each thread.
    reserved: int | None = None
    data: Data | None = None


@dataclass(frozen=True)
class Shared:
    """A case's part of a job that can measure several cases of one experiment and comparison."""

    piece: str
    # Gives the job that runs these pieces, one after another.
    join: Callable[[list[str]], "Job"]


@dataclass(frozen=True)
class Job:
    """What one run executes: a `command`, whose output is parsed, and any servers that it needs.

    The target launches one of three things. If the job has a `server`, it launches that, and
    `command` is a client outside it. If the job has an `embedded` program, it launches that, and
    `command` is a script that starts it by RUN_EMBEDDED. Otherwise it launches `command`, unless
    its `role` is one of CLIENTS.

    `services` are servers by role. They start on their hosts before `command`, and end after it.
    """

    command: list[str]
    server: Server | None = None
    cwd: str = "/"
    # Versions and hashes of all that decides the speed. Twins must agree on them.
    tools: dict[str, str] = field(default_factory=dict)
    role: str = SERVER
    services: dict[str, Server] = field(default_factory=dict)
    embedded: list[str] | None = None
    # The footprint of what the target launches. An enclave cannot be sized without it.
    footprint: Footprint | None = None
    # For an enclave: the host's programs that the wrapped command runs, by their full paths, and
    # in how many enclaves it runs at once. A command may begin with CLEAN and NAME=VALUE words.
    programs: tuple[str, ...] | None = None
    instances: int = 1
    # The CPUs of each enclave, if they are a part of the experiment and not the target's choice.
    vcpus: int | None = None
    # For the manifest: what is known of a server that teecost did not start.
    facts: dict[str, Any] = field(default_factory=dict)
    # The id of such a server's main process on the target's host, whose counters are the run's.
    existing: int | None = None
    # For the manifest: the size of the user's database.
    data_bytes: int | None = None
    # The seconds after which a run is ended. By default they follow from `rough_seconds`.
    time_limit: int | None = None
    # The time, in seconds since 1970, from which it has to be prepared again.
    expires: float = float("inf")
    shared: Shared | None = field(default=None, compare=False)
    # Called before each run, and no part of its time or CPU use: it restores a database, say.
    reset: Callable[[], None] = field(default=lambda: None, compare=False)
    # Whether that boots the host afresh.
    reboots: bool = False


def unwrapped(command: list[str], evidence: str) -> list[str]:
    return command


def _listens(port: int) -> str:
    return f"cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | grep -q ':{port:04X} [0-9A-F]*:0000 0A'"


def listening(port: int) -> list[str]:
    """Return a `ready` command that does not connect, for a server that would count a client."""
    return ["/bin/sh", "-c", _listens(port)]


def refusing_busy_port(server: Server) -> str:
    """Return a script that fails if one of the server's ports is taken."""
    return "".join(
        f"""if {_listens(port)}; then
    echo "port {port} is busy; end what listens there" >&2; exit 1
fi
"""
        for port in (server.port, *server.more_ports)
        if port is not None
    )


def witnessing(server: Server, folder: str) -> str:
    """Return a script that records the mitigation's state in each of the server's `processes`.

    A file of evidence stays empty if its command shows no process.
    """
    state = "sed -n 's/^Name:.*/unknown/p; s/^Speculation_Store_Bypass:[[:space:]]*//p' | tail -n 1"
    return "".join(
        f"({command}) | {state} >{quote(f'{folder}/evidence/{PROCESS}{name}')}\n"
        for name, command in server.processes.items()
    )


def beside(helpers: Iterable[list[str]], command: list[str]) -> str:
    """Return a script that starts the helpers in the background and then executes `command`.

    If a helper ends early, it ends `command`, or a client would wait until the time limit.
    """
    ending = 'echo "a proxy ended with status $?" >&2; kill $$'
    started = "".join(f"{{ {join(helper)}; {ending}; }} &\n" for helper in helpers)
    return f"{started}exec {join(command)}"


def service_script(server: Server, wrap: Wrap, folder: str) -> str:
    """Return the script that runs a service in `folder`."""
    command = beside(server.outside, wrap(server.command, f"{folder}/evidence"))
    return f"cd {quote(server.cwd)} || exit\n{refusing_busy_port(server)}{command}\n"


def awaiting(server: Server, alive: str, began: str, ours: str = "true") -> str:
    """Give a script that waits for a server. It fails if that ends, or with SILENT if it is late.

    `alive` and `ours` are shell tests: the server runs, and whoever answers is that server. Its
    `patience` counts from when the file `began` appears, so building an enclave is no part of it.
    """
    ready, late = join(server.ready), ""
    if server.patience:
        ready = f"timeout {server.patience} {ready}"
        late = f"""    [ -z "$deadline" ] || [ "$(date +%s)" -le "$deadline" ] || exit {SILENT}
"""
        ours = f"""{{ [ -n "$deadline" ] || [ ! -e {quote(began)} ] ||
    deadline=$(($(date +%s) + {server.patience})); }} && {ours}"""
    # Most servers are ready within a few looks. One that takes long is not disturbed as often.
    return f"""deadline= looks=0
until {ours} && {ready} >/dev/null 2>&1; do
    {alive} || exit 1
{late}    if [ $((looks += 1)) -le 20 ]; then sleep 0.01; else sleep 0.05; fi
done
"""


def script(job: Job, wrap: Wrap, folder: str, began: str = BEGAN) -> str:
    """Give the script of a run in `folder`. `began` is as `Target.began`."""
    start, evidence = f"cd {quote(job.cwd)} || exit\n", f"{folder}/evidence"
    if job.embedded:
        inner = quote(f'exec {join(wrap(job.embedded, evidence))} "$@"\n')
        return f"""export TEECOST_EMBEDDED={quote(f"{folder}/embedded")}
printf %s {inner} >"$TEECOST_EMBEDDED" || exit
{start}exec {join(job.command)}
"""
    if job.server is None:
        return f"{start}exec {join(wrap(job.command, evidence))}\n"
    log, server = quote(f"{folder}/output/server.log"), wrap(job.server.command, evidence)
    return f"""{start}{refusing_busy_port(job.server)}fail() {{ {{ echo "$1:"; tail -n 2 {log}; }} >&2; exit 1; }}
(cd {quote(job.server.cwd)} && exec {join(server)}) >{log} 2>&1 &
server=$!
({awaiting(job.server, "kill -0 $server 2>/dev/null", f"{evidence}/{began}")})
case $? in
    0) ;;
    {SILENT}) fail "the server did not answer within {job.server.patience} s" ;;
    *) fail "the server did not start" ;;
esac
{witnessing(job.server, folder)}{join(job.command)} ||
    {{ status=$?; kill -0 $server 2>/dev/null || fail "the server died"; exit $status; }}
kill $server 2>/dev/null || fail "the server died"
# A server that does not handle the signal ends with 128 + 15.
wait $server || [ $? -eq 143 ] || fail "the server failed"
"""  # noqa: E501

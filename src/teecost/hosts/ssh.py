"""A host over SSH, through fabric."""

import logging
import select
import time
from shlex import quote
from typing import IO, Any

import fabric
import paramiko

from teecost.config.model import HostSpec
from teecost.errors import HostError, last_lines
from teecost.hosts.base import Host, Result
from teecost.hosts.host_keys import KnownKeys
from teecost.hosts.ssh_config import resolve

# paramiko logs a traceback for each error that it then raises anyway.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

# Login scripts may print. Our output starts after this line.
START = "teecost-output-starts"
MAX_HOPS = 8
CHUNK = 1 << 20
LOST = (paramiko.SSHException, OSError, EOFError)


class SshHost(Host):
    def __init__(self, spec: HostSpec, default_workdir: str) -> None:
        super().__init__(spec, default_workdir)
        self._hops: list[Any] = []
        try:
            self._connection = self._open(str(spec.ssh), [], MAX_HOPS)
        except HostError as error:
            self.close()
            raise HostError(f"host {spec.name}: {error}") from None

    def _open(self, destination: str, jumps: list[str], hops_left: int) -> Any:
        """Connects to jump hosts ourselves, so that their keys are checked too."""
        if hops_left == 0:
            raise HostError("ProxyJump goes in a circle. Give the jump host `ProxyJump none`.")
        route = resolve(destination, self.spec.ssh_config)
        keys = KnownKeys(route)
        options = {
            "key_filename": [str(path) for path in route.identity_files],
            "allow_agent": route.use_agent,
            "look_for_keys": False,
            "transport_factory": keys.transport,
        }
        gateway = None
        if jumps := jumps or route.jumps:
            gateway = self._open(jumps[-1], jumps[:-1], hops_left - 1)
        elif route.proxy_command:
            options["sock"] = paramiko.ProxyCommand(f"/bin/sh -c {quote(route.proxy_command)}")
        connection = fabric.Connection(
            route.hostname,
            route.user,
            route.port,
            config=fabric.Config(ssh_config=paramiko.SSHConfig(), lazy=True),
            gateway=gateway,
            connect_timeout=route.timeout,
            connect_kwargs=options,
        )
        connection.client.set_missing_host_key_policy(keys)
        self._hops.append(connection)
        try:
            connection.open()
        except (*LOST, ValueError) as error:
            reached = (transport := connection.client.get_transport()) and transport.is_active()
            cause = (
                f"no key was accepted for {route.user}; a key with a passphrase must be in the "
                "agent (ssh-add)"
                if reached
                else str(error) or "the connection closed"
            )
            raise HostError(
                f"cannot log in to {route.hostname} port {route.port}: {cause}. "
                f"Check that `ssh {destination}` works without a prompt."
            ) from None
        connection.transport.set_keepalive(15)
        return connection

    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        try:
            with self._connection.transport.open_session(timeout=30) as channel:
                channel.settimeout(timeout)
                channel.exec_command(f"echo {START}; exec /bin/sh -c {quote(script)}")
                if stdin:
                    _send(channel, stdin)
                result = _collect(channel, time.monotonic() + timeout)
        except LOST as error:
            cause = (
                f"no answer within {timeout:.0f} s" if isinstance(error, TimeoutError) else error
            )
            raise HostError(f"host {self.spec.name}: the connection was lost ({cause}).") from None
        _, started, stdout = result.stdout.partition(f"{START}\n".encode())
        if not started:
            raise HostError(
                f"host {self.spec.name} runs no commands for this user: "
                f"{last_lines(result.stdout + result.stderr)}"
            )
        return Result(result.status, stdout, result.stderr)

    def close(self) -> None:
        while self._hops:
            self._hops.pop().client.close()


def _send(channel: Any, stdin: IO[bytes]) -> None:
    try:
        while chunk := stdin.read(CHUNK):
            channel.sendall(chunk)
        channel.shutdown_write()
    except OSError:
        # If the command has ended, as on a full disk, its own message says more.
        if not channel.exit_status_ready():
            raise


def _collect(channel: Any, deadline: float) -> Result:
    stdout, stderr = bytearray(), bytearray()
    while True:
        ended = channel.eof_received or channel.closed
        if channel.recv_ready():
            stdout += channel.recv(CHUNK)
        elif channel.recv_stderr_ready():
            stderr += channel.recv_stderr(CHUNK)
        elif ended:
            break
        elif time.monotonic() > deadline:
            raise TimeoutError
        else:
            select.select([channel], [], [], 1)
    if not channel.status_event.wait(max(deadline - time.monotonic(), 1)):
        raise TimeoutError
    if not channel.get_transport().is_active():
        raise EOFError("the other side closed it")
    return Result(channel.recv_exit_status(), bytes(stdout), bytes(stderr))

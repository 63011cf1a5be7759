"""A host over SSH, through fabric."""

import logging
import socket
from contextlib import closing, suppress
from shlex import quote
from typing import IO, Any

import fabric
import paramiko

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError, last_lines
from teecost.hosts.base import Host, Result
from teecost.hosts.host_keys import KnownKeys
from teecost.hosts.ssh_channel import LOST, START, Channel
from teecost.hosts.ssh_config import resolve

# paramiko logs a traceback for each error that it then raises anyway.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

MAX_HOPS = 8


class SshHost(Host):
    def __init__(self, spec: HostSpec, default_workdir: str) -> None:
        super().__init__(spec, default_workdir)
        self._hops: list[Any] = []
        self._reconnect()

    def _reconnect(self) -> None:
        self.close()
        try:
            self._transport = self._open(str(self.spec.ssh), [], MAX_HOPS).transport
        except HostError as error:
            self.close()
            raise type(error)(f"host {self.spec.name}: {error}") from None

    def tunnel(self, port: int) -> Any:
        """A connection to a port of the host's loopback."""
        try:
            address = ("127.0.0.1", port)
            return self._transport.open_channel("direct-tcpip", address, ("", 0), timeout=60)
        except paramiko.ChannelException as error:
            raise HostError(
                f"host {self.spec.name} does not forward to its port {port} ({error.text}). "
                "Set `AllowTcpForwarding local` in its sshd_config."
            ) from None
        except LOST as error:
            raise self._lose(error) from None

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
        if gateway:
            # fabric would wait an hour for a jump host that has gone silent.
            address = (route.hostname, route.port)
            try:
                options["sock"] = gateway.transport.open_channel(
                    "direct-tcpip", address, ("", 0), timeout=route.timeout
                )
            except LOST as error:
                raise ConnectionLost(
                    f"{jumps[-1]} cannot reach {route.hostname} port {route.port}: {error}."
                ) from None
        connection = fabric.Connection(
            route.hostname,
            route.user,
            route.port,
            config=fabric.Config(ssh_config=paramiko.SSHConfig(), lazy=True),
            connect_timeout=route.timeout,
            connect_kwargs=options,
        )
        connection.client.set_missing_host_key_policy(keys)
        self._hops.append(connection)
        try:
            connection.open()
        except (*LOST, ValueError) as error:
            transport = connection.client.get_transport()
            reached = transport and transport.is_active() and transport.initial_kex_done
            cause = (
                f"no key was accepted for {route.user}; a key with a passphrase must be in the "
                "agent (ssh-add)"
                if reached
                else str(error) or "the connection closed"
            )
            raise (HostError if reached else ConnectionLost)(
                f"cannot log in to {route.hostname} port {route.port}: {cause}. "
                f"Check that `ssh {destination}` works without a prompt."
            ) from None
        connection.transport.set_keepalive(route.alive_interval)
        if isinstance(link := connection.transport.sock, socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # Or a send into a cut link blocks for a quarter of an hour.
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, route.silence * 1000)
        self._route = route
        return connection

    def _lose(self, error: BaseException) -> ConnectionLost:
        cause = str(error).rstrip(".") or "no answer"
        return ConnectionLost(f"host {self.spec.name}: the connection was lost ({cause}).")

    def open(self, script: str) -> Channel:
        try:
            return Channel(self._transport, self._route, script)
        except LOST as error:
            raise self._lose(error) from None

    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        try:
            with closing(self.open(script)) as channel:
                channel.send(stdin)
                result = channel.finish(timeout)
        except LOST as error:
            raise self._lose(error) from None
        if result is None:
            raise HostError(f"host {self.spec.name}: no answer within {timeout:.0f} s.")
        _, started, stdout = result.stdout.partition(START)
        if not started:
            raise HostError(
                f"host {self.spec.name} runs no commands for this user: "
                f"{last_lines(result.stdout + result.stderr)}"
            )
        return Result(result.status, stdout, result.stderr)

    def close(self) -> None:
        while self._hops:
            with suppress(*LOST):
                self._hops.pop().client.close()

"""A host over SSH, through fabric.

Forwardings, `RemoteCommand`, `RequestTTY`, `SendEnv` and `SetEnv` are not used. Scripts reach `sh`
as input, so the login shell may be any. Login scripts may print, but may neither read their input
to its end nor keep a process in the background with their output for over 30 s. A silent link is
noticed after `ServerAliveInterval` (15 s if unset) and then that many seconds times
`ServerAliveCountMax`.
"""

import logging
import time
from contextlib import closing
from typing import IO, Any

import paramiko

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError
from teecost.hosts.base import Host, Result
from teecost.hosts.ssh_channel import LOST, Channel
from teecost.hosts.ssh_config import resolve
from teecost.hosts.ssh_login import Login

# paramiko logs a traceback for each error that it then raises anyway.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

# A server may allow as little as one session in each. The machine's lock keeps one open.
MOST_LOGINS = 4


class SshHost(Host):
    # The seconds for which the host may be silent.
    _silence: int

    def __init__(self, spec: HostSpec, default_workdir: str) -> None:
        super().__init__(spec, default_workdir)
        self._logins: list[Login] = []
        self._reconnect()

    def _reconnect(self) -> None:
        self.close()
        self._add_login()

    def _add_login(self) -> None:
        try:
            route = resolve(str(self.spec.ssh), self.spec.ssh_config)
            self._logins.append(Login(route))
        except HostError as error:
            raise type(error)(f"host {self.spec.name}: {error}") from None
        except LOST as error:
            raise self._lose(error) from None
        self._silence = route.silence

    def tunnel(self, port: int) -> Any:
        """A connection to a port of the host's loopback."""
        try:
            transport, address = self._logins[0].connection.transport, ("127.0.0.1", port)
            return transport.open_channel("direct-tcpip", address, ("", 0), timeout=60)
        except paramiko.ChannelException as error:
            raise HostError(
                f"host {self.spec.name} does not forward to its port {port} ({error.text}). "
                "Set `AllowTcpForwarding local` in its sshd_config."
            ) from None
        except (*LOST, IndexError) as error:
            raise self._lose(error) from None

    def _lose(self, error: BaseException) -> ConnectionLost:
        cause = str(error).rstrip(".") or "no answer"
        return ConnectionLost(f"host {self.spec.name}: the connection was lost ({cause}).")

    def _open_session(self) -> Any:
        """Give a session in any login that has room for one."""
        while True:
            # The server frees a session a moment after it has closed.
            for pause in (0, 0.02, 0.1):
                time.sleep(pause)
                for login in reversed(self._logins):
                    try:
                        return login.connection.transport.open_session(timeout=self._silence)
                    except paramiko.ChannelException:
                        continue
            if len(self._logins) == MOST_LOGINS:
                raise HostError(
                    f"host {self.spec.name} opens no session. Raise sshd's `MaxSessions` there."
                )
            self._add_login()

    def open(self, script: str) -> Channel:
        try:
            return Channel(self._open_session(), self._silence, script, self.spec.name)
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
        return result

    def close(self) -> None:
        while self._logins:
            self._logins.pop().close()

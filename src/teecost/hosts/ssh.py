"""A host over SSH. Its commands, and its files as their input and output, go through fabric."""

import io
import itertools
import re
import threading
from collections.abc import Callable
from queue import SimpleQueue
from shlex import quote
from typing import IO, Any

from invoke.exceptions import CommandTimedOut
from invoke.runners import Promise

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError
from teecost.hosts.base import Host, Result, Stream
from teecost.hosts.ssh_config import Route, resolve
from teecost.hosts.ssh_connection import OpenSshConnection
from teecost.hosts.ssh_runner import LOST, SessionRefused

# A server may allow as little as one session in each. The machine's lock keeps one open.
MOST_CONNECTIONS = 4
# Follows a script's output. The status of `ssh` would not show that all of that has arrived, and
# its 255 could be the script's own.
STATUS = "teecost-exit-status="


class _RemoteScript(Stream):
    """Also the `out_stream` that fabric writes the script's output to."""

    def __init__(self, run: Callable[..., Promise], script: str) -> None:
        self._output: SimpleQueue[str | None] = SimpleQueue()
        self._promise = run(script, asynchronous=True, out_stream=self, encoding="utf-8")
        self._characters = itertools.chain.from_iterable(iter(self._output.get, None))
        self._waiter = threading.Thread(target=self._await_end, daemon=True)
        self._waiter.start()

    def _await_end(self) -> None:
        try:
            self._promise.join()
        finally:
            self._output.put(None)

    def write(self, text: str) -> None:
        self._output.put(text)

    def flush(self) -> None:
        """Nothing is held back."""

    def read_line(self) -> str | None:
        line = ""
        for character in self._characters:
            if character == "\n":
                return line
            line += character
        return None

    def beat(self) -> None:
        self._promise.runner.write_proc_stdin("\n")

    def is_open(self) -> bool:
        return self._waiter.is_alive()

    def close(self) -> None:
        self._promise.runner.kill()
        self._waiter.join()


class SshHost(Host):
    def __init__(self, spec: HostSpec, default_workdir: str) -> None:
        super().__init__(spec, default_workdir)
        self.connections: list[OpenSshConnection] = []

    def _find_route(self) -> Route:
        return resolve(str(self.spec.ssh), self.spec.ssh_config)

    def _named(self, error: HostError) -> HostError:
        return type(error)(f"host {self.spec.name}: {error}")

    def log_in(self) -> None:
        """Add a connection."""
        try:
            connection = OpenSshConnection(self._find_route())
            connection.open()
        except HostError as error:
            raise self._named(error) from None
        self.connections.append(connection)

    def _reconnect(self) -> None:
        self.close()
        self.log_in()

    def tunnel_command(self, address: str) -> list[str]:
        """Give a command that connects its input and output to HOST:PORT, as seen from the host."""
        if not self.connections:
            raise ConnectionLost(LOST)
        return self.connections[0].ssh_command("-W", address)

    def _run(self, script: str, **options: Any) -> Any:
        """Call fabric's `run` on any connection that has room for another session."""
        while True:
            for connection in reversed(self.connections):
                try:
                    return connection.run(script, **options)
                except SessionRefused:
                    continue
                except HostError as error:
                    raise self._named(error) from None
            if len(self.connections) == MOST_CONNECTIONS:
                raise self._named(HostError("it opens no session. Raise its sshd's `MaxSessions`."))
            self.log_in()

    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        script = f"(eval {quote(script)}); echo {STATUS}$?"
        try:
            done = self._run(script, timeout=timeout, in_stream=stdin or io.BytesIO())
        except CommandTimedOut:
            raise self._named(HostError(f"no answer within {timeout:.0f} s.")) from None
        if not (whole := re.match(rf"(.*){STATUS}(\d+)\n(.*)", done.stdout, re.DOTALL)):
            raise self._named(ConnectionLost(LOST))
        stdout, status = whole[1] + whole[3], int(whole[2])
        return Result(status, stdout.encode("latin-1"), done.stderr.encode("latin-1"))

    def open(self, script: str) -> Stream:
        return _RemoteScript(self._run, script)

    def close(self) -> None:
        while self.connections:
            self.connections.pop().close()

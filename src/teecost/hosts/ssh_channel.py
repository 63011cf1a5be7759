"""One command's channel in an SSH connection, which notices a peer that has gone silent."""

import select
import time
from contextlib import suppress
from shlex import quote
from typing import IO, Any

import paramiko

from teecost.hosts.base import Result, Stream
from teecost.hosts.ssh_config import Route

# Login scripts may print. Our output starts after this line.
START = b"teecost-output-starts\n"
CHUNK = 1 << 20
LOST = (paramiko.SSHException, OSError, EOFError)


class Channel(Stream):
    """Raises one of LOST if the connection is gone."""

    def __init__(self, transport: Any, route: Route, script: str) -> None:
        self._transport, self._route = transport, route
        self._stdout, self._stderr = bytearray(), bytearray()
        self._channel = transport.open_session(timeout=route.silence)
        self._channel.settimeout(route.silence)
        self._channel.exec_command(
            f"echo {START.decode().strip()}; exec /bin/sh -c {quote(script)}"
        )
        self._started = False

    def _receive(self, deadline: float) -> bool:
        """Waits for more output. False at its end."""
        channel, heard = self._channel, time.monotonic()
        while True:
            ended = channel.eof_received or channel.closed
            if channel.recv_ready():
                self._stdout += channel.recv(CHUNK)
                return True
            if channel.recv_stderr_ready():
                self._stderr += channel.recv_stderr(CHUNK)
                return True
            if ended or time.monotonic() > deadline:
                return False
            if time.monotonic() - heard > self._route.alive_interval:
                # paramiko's keepalives expect no answer. This does, and starts no process.
                self._transport.open_session(timeout=self._route.silence).close()
                heard = time.monotonic()
            select.select([channel], [], [], 0.5)

    def send(self, file: IO[bytes] | None) -> None:
        try:
            while file and (chunk := file.read(CHUNK)):
                self._channel.sendall(chunk)
            self._channel.shutdown_write()
        except OSError:
            # If the command has ended, as on a full disk, its own message says more.
            if not self._channel.exit_status_ready():
                raise

    def finish(self, timeout: float) -> Result | None:
        """All output, with that of the login. None if the command takes longer."""
        deadline, channel = time.monotonic() + timeout, self._channel
        while self._receive(deadline):
            pass
        if not (channel.eof_received or channel.closed):
            return None
        if not channel.status_event.wait(self._route.silence) or not self._transport.is_active():
            raise EOFError("the other side closed it")
        return Result(channel.recv_exit_status(), bytes(self._stdout), bytes(self._stderr))

    def read_line(self) -> str | None:
        with suppress(*LOST):
            while True:
                head, found, rest = self._stdout.partition(b"\n" if self._started else START)
                if not found:
                    if not self._receive(float("inf")):
                        break
                    continue
                self._stdout = rest
                if self._started:
                    return head.decode(errors="replace")
                self._started = True
        return None

    def beat(self) -> None:
        with suppress(*LOST):
            self._channel.send(b"\n")

    def is_open(self) -> bool:
        return not (self._channel.closed or self._channel.eof_received)

    def close(self) -> None:
        with suppress(*LOST):
            self._channel.close()

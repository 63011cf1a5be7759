"""This machine."""

import io
import os
import signal
import subprocess
from contextlib import suppress
from typing import IO

from teecost.errors import HostError
from teecost.hosts.base import Host, Result, Stream


def _start(script: str, stdin: IO[bytes] | int) -> "subprocess.Popen[bytes]":
    # In a session of its own, so that Ctrl-C reaches only us, and we decide what ends.
    return subprocess.Popen(
        ["/bin/sh", "-c", script],
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()


class _Pipes(Stream):
    def __init__(self, script: str) -> None:
        self._process = _start(script, subprocess.PIPE)

    def read_line(self) -> str | None:
        line = self._process.stdout.readline() if self._process.stdout else b""
        return line.decode(errors="replace").rstrip("\n") if line else None

    def beat(self) -> None:
        with suppress(OSError, ValueError):
            if self._process.stdin:
                self._process.stdin.write(b"\n")

    def is_open(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        if self._process.stdin and not self._process.stdin.closed:
            _end(self._process)


class LocalHost(Host):
    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        given = stdin.read() if isinstance(stdin, io.BytesIO) else None
        process = _start(
            script, subprocess.PIPE if given is not None else stdin or subprocess.DEVNULL
        )
        try:
            stdout, stderr = process.communicate(given, timeout)
        except subprocess.TimeoutExpired:
            raise HostError(f"host {self.spec.name}: no answer within {timeout:.0f} s.") from None
        finally:
            if process.returncode is None:
                _end(process)
        return Result(process.returncode, stdout, stderr)

    def open(self, script: str) -> Stream:
        return _Pipes(script)

    def _reconnect(self) -> None:
        """There is no connection."""

    def close(self) -> None:
        """There is no connection."""

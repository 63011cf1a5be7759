"""This machine."""

import os
import signal
import subprocess
from contextlib import suppress
from typing import IO

from teecost.errors import HostError
from teecost.hosts.base import Host, Result


class LocalHost(Host):
    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        read_end, lifeline = os.pipe()
        # In a session of its own, Ctrl-C cannot cut a tool short and leave plausible output.
        process = subprocess.Popen(
            ["/bin/sh", "-c", script],
            stdin=stdin or read_end,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        os.close(read_end)
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise HostError(f"host {self.spec.name}: no answer within {timeout:.0f} s.") from None
        finally:
            os.close(lifeline)
            if process.poll() is None:
                _end(process)
        return Result(process.returncode, stdout, stderr)

    def close(self) -> None:
        """There is no connection."""


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Gives a supervisor, which has just lost its input, the time to clean up."""
    try:
        process.communicate(timeout=8)
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

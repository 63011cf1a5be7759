"""Keeps a machine for one campaign at a time. native/launch/lock.cc is the host's half."""

import threading
from shlex import join

from teecost.console import say
from teecost.errors import ConnectionLost
from teecost.hosts.base import Host, Stream

BEAT = 5
# After this many seconds without a beat, the host takes the owner for dead.
SILENCE = 60
# Runs show as sockets, whoever owns them and wherever their folders are.
BUSY = "grep -q @teecost-run- /proc/net/unix"


class HostLock:
    def __init__(self, host: Host, programs: str, owner: str) -> None:
        self._host = host
        self._command = [f"{programs}/teecost-lock", f"--owner={owner}", f"--silence={SILENCE}"]
        self._stream: Stream | None = None
        self._closed = threading.Event()
        threading.Thread(target=self._beat, daemon=True).start()

    def _beat(self) -> None:
        while not self._closed.wait(BEAT):
            if self._stream:
                self._stream.beat()

    def _take(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = self._host.open(f"exec {join(self._command)}")
        while (line := self._stream.read_line()) != "held":
            if line is None:
                raise ConnectionLost(f"host {self._host.spec.name}: its lock did not answer.")
            say(f"host {self._host.spec.name} is in use by {line.removeprefix('busy ')}; waiting")

    def ensure(self) -> None:
        """Waits for the lock, unless it is still ours."""
        if not (self._stream and self._stream.is_open()):
            self._host.persist(self._take)

    def await_idle(self) -> None:
        """A dead owner's run goes on to its end, or to its time limit."""
        if self._host.execute(BUSY).status == 0:
            say(f"host {self._host.spec.name} still has a run of another campaign; waiting")
            self._host.execute(f"while {BUSY}; do sleep 1; done", timeout=14 * 86400)

    def close(self) -> None:
        self._closed.set()
        if self._stream:
            self._stream.close()

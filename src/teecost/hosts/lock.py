"""Keeps a machine for one campaign at a time. native/launch/lock.cc is the host's half."""

import threading
from shlex import join

from teecost.errors import ConnectionLost, HostError, duration, say
from teecost.hosts.base import Host, Stream

BEAT = 5
# After this many seconds without a beat, the host takes the owner for dead.
SILENCE = 60
# How long we wait for another campaign, and for a run that a dead one has left.
PATIENCE = 24 * 3600
# Runs show as sockets, whoever owns them and wherever their folders are.
BUSY = "grep -q @teecost-run- /proc/net/unix"
FOLDERS = """for id in $(sed -n 's/.*@teecost-run-//p' /proc/net/unix); do
    echo "process $id in $(readlink /proc/$id/cwd || echo "another user's folder")"
done"""


class HostLock:
    def __init__(self, host: Host, programs: str, owner: str) -> None:
        self._host = host
        self._command = [f"{programs}/teecost-lock", f"--owner={owner}", f"--silence={SILENCE}"]
        self._command.append(f"--patience={PATIENCE}")
        self._stream: Stream | None = None
        # A restart of the host ends the lock, so it has to be taken once more.
        self.times_taken = 0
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
            if line == "late":
                raise self._give_up("another campaign")
            self._announce(f"is in use by {line.removeprefix('busy ')}")

    def _announce(self, state: str) -> None:
        say(f"host {self._host.spec.name} {state}; waiting for up to {duration(PATIENCE)}")

    def _give_up(self, what: str) -> HostError:
        return HostError(
            f"host {self._host.spec.name} is still in use by {what} after {duration(PATIENCE)}. "
            "End that, and start again."
        )

    def ensure(self) -> None:
        """Waits for the lock, unless it is still ours."""
        if not (self._stream and self._stream.is_open()):
            self._host.persist(self._take)
            self.times_taken += 1

    def await_idle(self) -> None:
        """A dead owner's run goes on to its end, or to its time limit."""
        if left := ", ".join(self._host.run(FOLDERS).splitlines()):
            self._announce(f"still has a run of another campaign ({left})")
            wait = (
                f"left={PATIENCE}; while {BUSY}; do [ $((left -= 1)) -gt 0 ] || exit; sleep 1; done"
            )
            if self._host.execute(wait, 2 * PATIENCE + 60).status:
                raise self._give_up(left)

    def close(self) -> None:
        self._closed.set()
        if self._stream:
            self._stream.close()

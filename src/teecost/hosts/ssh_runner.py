"""fabric's `runners.remote`: runs one script through `ssh`, whatever the login shell is or does."""

import select
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from typing import IO, Any

from invoke.runners import Runner

from teecost.errors import ConnectionLost, HostError, last_lines
from teecost.hosts.base import READER, as_line

# Login scripts may print and read. sh prints the first when they have ended, and the second before
# our output.
READY, START = "teecost-is-ready", "teecost-output-starts"
# Every shell reads this alike, and the script follows as input.
COMMAND = f"exec /bin/sh -c 'echo {READY}; {READER}'"
LOGIN_SECONDS = 60
# Waits for what login scripts left in the background with our output, since that could print into
# it. The session would not end before them anyway. Our own ancestors hold it too.
QUIET = f"""stray() {{
    for file in /proc/[0-9]*/fd/1; do
        [ "$file" -ef /proc/$$/fd/1 ] || continue
        other=${{file%/fd/1}} own=$$
        while [ "/proc/$own" != "$other" ]; do
            read -r own 2>/dev/null <"/proc/$own/stat" || return 0
            set -- ${{own##*) }}; own=$2
        done
    done
    return 1
}}
left={LOGIN_SECONDS // 2 * 10}
while stray; do
    [ $((left -= 1)) -gt 0 ] || {{
        echo "a login script keeps $(cat "$other/comm") in the background; redirect its output" >&2
        exit 1
    }}
    sleep 0.1
done
echo {START}
"""
LOST = "the connection was lost."


class SessionRefused(Exception):
    """The server allows no further session in this connection."""


class OpenSshRunner(Runner):
    read_chunk_size = 1 << 18

    def __init__(self, context: Any, inline_env: bool) -> None:
        """Start `ssh`, for the one command that fabric makes a runner for."""
        super().__init__(context)
        self._connection, self._was_killed = context, False
        # The master gets these too, and keeps them as long as the script runs. Unlike pipes,
        # sockets can be shut down all the same.
        ours, theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self._sockets: tuple[socket.socket, ...] = ours
        self._stdin, self._stdout, self._stderr = self._sockets
        with theirs[0] as stdin, theirs[1] as stdout, theirs[2] as stderr:
            # In a session of its own, so that Ctrl-C reaches only us, and we decide what ends.
            self._ssh = subprocess.Popen(
                [*context.ssh_command(), COMMAND],
                stdin=stdin.fileno(),
                stdout=stdout.fileno(),
                stderr=stderr.fileno(),
                start_new_session=True,
            )
        self._pid_file = context.folder / f"{self._ssh.pid}.pid"
        with suppress(OSError):  # a full disk must not stop the command
            self._pid_file.write_text(f"{self._ssh.pid}\n")

    def start(self, command: str, shell: str, env: dict[str, Any]) -> None:
        try:
            self._skip_to(READY)
            with suppress(OSError):
                self._stdin.sendall(as_line(QUIET + command))
            self._skip_to(START)
        except BaseException:
            self.stop()
            raise

    def _skip_to(self, mark: str) -> None:
        deadline = time.monotonic() + LOGIN_SECONDS + self._connection.route.silence
        printed = bytearray()
        while not printed.endswith(f"{mark}\n".encode()):
            if time.monotonic() > deadline:
                # The user's own master may not notice a lost link, as ours would have by now.
                raise (ConnectionLost if self._connection.is_borrowed else HostError)(
                    "its login scripts do not end. They may read their input to its end; let them "
                    "do that only in an interactive shell."
                )
            if select.select([self._stdout], [], [], 0.4)[0]:
                if not (byte := self._stdout.recv(1)):
                    raise self._explain_end(bytes(printed))
                printed += byte
            elif mark == READY:
                # An empty line satisfies a login script that reads one, and READER passes over it.
                self.write_proc_stdin("\n")

    def _explain_end(self, printed: bytes) -> Exception:
        with self._stderr.makefile("rb") as stderr:
            printed += stderr.read()
        if b"Session open refused" in printed:
            return SessionRefused()
        if not self._connection.is_connected:
            return ConnectionLost(LOST)
        return HostError(f"it runs no commands for this user: {last_lines(printed)}")

    def read_proc_stdout(self, num_bytes: int) -> bytes:
        return self._stdout.recv(num_bytes)

    def read_proc_stderr(self, num_bytes: int) -> bytes:
        return self._stderr.recv(num_bytes)

    def write_proc_stdin(self, data: str) -> None:
        with suppress(OSError):
            self._stdin.sendall(data.encode())

    def handle_stdin(self, input_: IO[bytes], output: IO[str], echo: bool = False) -> None:
        """Send a whole file. invoke's own method is for a keyboard: it sends a byte at a time."""
        # If the script has ended, as on a full disk, its own message says more.
        with suppress(OSError), self._stdin.makefile("wb") as stdin:
            shutil.copyfileobj(input_, stdin)
        with suppress(OSError):
            self._stdin.shutdown(socket.SHUT_WR)

    def respond(self, buffer_: list[str]) -> None:
        """Answer no prompts. To look for them, invoke would copy all output after each chunk."""

    def wait(self) -> None:
        try:
            self._ssh.wait()
        except BaseException:
            self.kill()
            raise
        self._pid_file.unlink(missing_ok=True)

    def send_interrupt(self, interrupt: KeyboardInterrupt) -> None:
        raise interrupt

    def returncode(self) -> int | None:
        return self._ssh.returncode

    @property
    def timed_out(self) -> bool:
        return self._was_killed

    def kill(self) -> None:
        self._was_killed = True
        self._ssh.kill()
        for end in self._sockets:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def stop(self) -> None:
        super().stop()
        self.kill()
        self.wait()
        for end in self._sockets:
            end.close()

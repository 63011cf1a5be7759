"""The contract of a host. A subclass supplies a shell, and everything else is built on that."""

import re
import tarfile
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import IO, Any, TypeVar

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError, duration, last_lines, say
from teecost.hosts.watching import Watched

T = TypeVar("T")
RECONNECTIONS = 50
END = ".end-of-upload"
# Makes sh run the first line of its input that is not empty. So a script is in no command line,
# where other users could read it and where its length is limited. Half a line never runs.
READER = 'line=; until [ -n "$line" ]; do read -r line || exit; done; eval "$line"'


@dataclass(frozen=True)
class Result:
    status: int
    stdout: bytes
    stderr: bytes


def quote_path(path: str) -> str:
    """Quote a path as one shell word, in which only a leading ~/ is expanded."""
    if path == "~" or path.startswith("~/"):
        return '"$HOME"' + quote(path[1:])
    return quote(path if path.startswith("/") else f"./{path}")


def as_line(script: str) -> bytes:
    """Give a script as the one line that READER takes. The last byte of sh's IFS is a newline."""
    word = quote(f"unset line\n{script}").replace("\n", "'\"$line\"'")
    return f"line=${{IFS#??}}; eval {word}\n".encode(errors="surrogateescape")


class Stream(ABC):
    """A script that keeps running while we talk to it."""

    @abstractmethod
    def read_line(self) -> str | None:
        """Return the next line, or None once the script or the connection has ended."""

    @abstractmethod
    def beat(self) -> None:
        """Send an empty line as a heartbeat, if the connection is still open."""

    @abstractmethod
    def is_open(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...


class Host(ABC):
    def __init__(self, spec: HostSpec, default_workdir: str) -> None:
        self.spec = spec
        self._workdir = spec.workdir or default_workdir
        self._patience = spec.patience
        self._lost: ConnectionLost | None = None
        self.watched = Watched(self.execute)

    @abstractmethod
    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        """Run `script` with sh. Raise `ConnectionLost` if another try may succeed."""

    @abstractmethod
    def open(self, script: str) -> Stream: ...

    @abstractmethod
    def _reconnect(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def provenance(self) -> dict[str, Any]:
        """Return further keys for a run's manifest, such as how a guest was launched."""
        return {}

    @contextmanager
    def without_reconnect(self) -> Iterator[None]:
        """Do not reconnect inside this block. After Ctrl-C, nobody wants to wait for a host."""
        before, self._patience = self._patience, 0
        try:
            yield
        finally:
            self._patience = before

    def _await_connection(self, cause: ConnectionLost) -> None:
        deadline, pause = time.monotonic() + self._patience, 0.2
        if self._patience:
            say(f"{cause} Trying again for up to {duration(self._patience)}.")
        while time.monotonic() < deadline:
            try:
                return self._reconnect()
            except ConnectionLost:
                time.sleep(pause)
                pause = min(2 * pause, 15)
        self._lost = cause
        raise cause

    def persist(self, attempt: Callable[[], T]) -> T:
        """Call `attempt`, and call it again over a new connection whenever one is lost."""
        for _ in range(RECONNECTIONS):
            if self._lost:
                raise self._lost
            try:
                return attempt()
            except ConnectionLost as error:
                self._await_connection(error)
        return attempt()

    def execute(self, script: str, timeout: float = 60, stdin: IO[bytes] | None = None) -> Result:
        """Run a shell script. It has to be safe to repeat, since a lost connection repeats it."""
        path = "".join(f"{quote_path(folder)}:" for folder in self.spec.path)

        def attempt() -> Result:
            if stdin:
                stdin.seek(0)
            return self._shell(f'export LC_ALL=C PATH={path}"$PATH"\n{script}', timeout, stdin)

        return self.persist(attempt)

    def run(self, script: str, timeout: float = 60, stdin: IO[bytes] | None = None) -> str:
        """Run a shell script and return its output. Raise `HostError` if it fails."""
        result = self.execute(f"set -e\n{script}", timeout, stdin)
        if result.status != 0:
            raise HostError(f"host {self.spec.name}: {self.full_disk()}{last_lines(result.stderr)}")
        return result.stdout.decode(errors="replace").removesuffix("\n")

    def count_free_bytes(self) -> int:
        """Give the room that is left on the workdir's disk."""
        blocks, size = self.run(f"stat -f -c '%a %S' {quote(self.workdir)}").split()
        return int(blocks) * int(size)

    def full_disk(self) -> str:
        """If the workdir's disk is full, return the start of a message that says so."""
        with suppress(HostError), self.without_reconnect():
            workdir = vars(self).get("workdir")
            listed = self.execute(f"df -Pk {quote(workdir)}").stdout if workdir else b""
            if re.search(rb" \d{1,3} +\d+% /", listed):
                return f"the disk of {workdir} is full, so make room there: "
        return ""

    def exists(self, path: str) -> bool:
        return self.execute(f"test -e {quote(path)}").status == 0

    @cached_property
    def workdir(self) -> str:
        """The absolute path of the only folder that teecost writes to."""
        folder = quote_path(self._workdir)
        try:
            return self.run(f"mkdir -p {folder}; CDPATH= cd {folder}; pwd -P")
        except HostError as error:
            raise HostError(f"{error}. Set `workdir:` to a folder that you can write.") from None

    def upload(self, folder: Path, destination: str) -> None:
        """Copy `folder` to the host unless `destination` exists. It appears whole or not at all."""
        if self.exists(destination):
            return
        with tempfile.TemporaryFile(dir=folder.parent) as archive:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                tar.add(folder, arcname=".")
                tar.addfile(tarfile.TarInfo(END))
            size = archive.tell()
            final = quote(destination)
            # The mark at the end of the archive shows that a cut transfer is not taken for whole.
            self.run(
                f'partial={final}.partial-$$; mkdir -p "$partial"\n'
                "trap 'rm -rf \"$partial\"' EXIT\n"
                f'(cd "$partial" && tar -x -o -f - && rm {END})\n'
                f'mv -T "$partial" {final} 2>/dev/null || [ -d {final} ]',
                timeout=120 + size / 1e5,
                stdin=archive,
            )

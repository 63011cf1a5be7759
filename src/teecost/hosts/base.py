"""The one interface to a host. A transport supplies `_shell`; all else is built on that."""

import tarfile
import tempfile
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import IO

from teecost.config.model import HostSpec
from teecost.errors import HostError, last_lines


@dataclass(frozen=True)
class Result:
    status: int
    stdout: bytes
    stderr: bytes


def quote_path(path: str) -> str:
    """`path` as one shell word in which only a leading ~/ means anything."""
    if path == "~" or path.startswith("~/"):
        return '"$HOME"' + quote(path[1:])
    return quote(path if path.startswith("/") else f"./{path}")


class Host(ABC):
    def __init__(self, spec: HostSpec, default_workdir: str) -> None:
        self.spec = spec
        self._workdir = spec.workdir or default_workdir

    @abstractmethod
    def _shell(self, script: str, timeout: float, stdin: IO[bytes] | None) -> Result:
        """Runs `script` with sh.

        Without `stdin`, standard input stays open until the call ends for whatever reason, so a
        supervisor on the host can tell when to stop.
        """

    @abstractmethod
    def close(self) -> None: ...

    def execute(self, script: str, timeout: float = 60, stdin: IO[bytes] | None = None) -> Result:
        path = "".join(f"{quote_path(folder)}:" for folder in self.spec.path)
        return self._shell(f'export LC_ALL=C PATH={path}"$PATH"\n{script}', timeout, stdin)

    def run(self, script: str, timeout: float = 60, stdin: IO[bytes] | None = None) -> str:
        """The output of a script that has to succeed."""
        result = self.execute(f"set -e\n{script}", timeout, stdin)
        if result.status != 0:
            raise HostError(f"host {self.spec.name}: {last_lines(result.stderr)}")
        return result.stdout.decode(errors="replace").removesuffix("\n")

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
        """Copies `folder`, which appears whole or not at all, unless `destination` exists."""
        if self.exists(destination):
            return
        with tempfile.TemporaryFile(dir=folder.parent) as archive:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                tar.add(folder, arcname=".")
            size = archive.tell()
            archive.seek(0)
            final, partial = quote(destination), quote(f"{destination}.partial")
            self.run(
                f"rm -rf {partial}; mkdir -p {partial}\n"
                f"(cd {partial} && tar -x -o -f -); mv -T {partial} {final}",
                timeout=120 + size / 1e5,
                stdin=archive,
            )

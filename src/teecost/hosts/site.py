"""A host that is ready to measure: connected, described, and with our programs on it."""

import platform
from collections.abc import Callable, Hashable
from shlex import quote
from typing import Any, TypeVar, cast

from teecost import native
from teecost.errors import HostError, TeecostError, Unavailable, last_lines
from teecost.files import tree_digest
from teecost.hosts import job, record
from teecost.hosts.base import Host
from teecost.study import Study
from teecost.targets.base import Target

T = TypeVar("T")


class Memo:
    """Does each thing once. A failure is remembered too, and raised again."""

    def __init__(self) -> None:
        self._done: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._done:
            try:
                self._done[key] = make()
            except TeecostError as error:
                self._done[key] = error
        if isinstance(self._done[key], TeecostError):
            raise self._done[key]
        return cast(T, self._done[key])


class Site:
    def __init__(self, host: Host, study: Study) -> None:
        self.host = host
        self.name = host.spec.name
        self.study = study
        self.once = Memo()
        self.record = record.collect(host)
        if self.record.get("architecture") != platform.machine():
            raise Unavailable(
                f"host {self.name} is {self.record.get('architecture')}, and the programs are "
                f"built for {platform.machine()}. Start teecost on a machine like the host."
            )
        bundle = native.build()
        destination = f"{host.workdir}/native-{tree_digest(bundle)[:12]}"
        host.upload(bundle, destination)
        self.programs = f"{destination}/bin"
        started = host.execute(f"{quote(self.programs)}/teecost-kernel --simd-targets")
        if started.status != 0:
            raise HostError(
                f"host {self.name} cannot start our programs: {last_lines(started.stderr)}. "
                "They need glibc 2.28 or later and a workdir that allows execution."
            )
        self.simd_targets = started.stdout.decode().split()

    def checksum(self, path: str) -> str:
        """SHA-256 of a file as it is on the host."""
        return self.once(("sha256", path), lambda: self.host.run(f"sha256sum <{quote(path)}")[:64])

    def execute(self, what: job.Job, target: Target, limit: int) -> job.Execution:
        def wrap(command: list[str], evidence: str) -> list[str]:
            return target.wrap(command, self.programs, evidence)

        return job.execute(self.host, self.programs, what, wrap, limit)

    def set_up(self, what: job.Job, purpose: str, limit: int) -> None:
        """Runs a job that is not measured, and has to succeed."""
        done = job.execute(self.host, self.programs, what, lambda command, _: command, limit)
        if done.error:
            raise HostError(f"host {self.name}: {purpose} failed with {done.error}")

"""A host that is ready to measure: connected, described, and with our programs on it."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from shlex import join, quote
from typing import Any, TypeVar, cast

from teecost.errors import HostError, TeecostError, say
from teecost.files import digest
from teecost.hosts import job, programs, record, tee
from teecost.hosts.base import Host
from teecost.hosts.detached import Execution, Runs
from teecost.hosts.lock import HostLock
from teecost.study import Study

T = TypeVar("T")
# Several times what our servers take to start on a busy machine.
START_SECONDS, SECONDS_PER_GIB = 15, 5
# An upgrade of any package changes one of these. So they stand for the libraries that runs load.
PACKAGE_LISTS = ("/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite")


class Memo:
    """Remembers the result of each call by a key. A failure is remembered too, and raised again."""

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
    """What an experiment gets to prepare a job: the `host`, its `record`, and our `programs`."""

    def __init__(
        self, host: Host, study: Study, owner: str = "a test or a check", kernels: bool = True
    ) -> None:
        """Without `kernels`, its `programs` need not include teecost-kernel."""
        self.has_kernels = kernels
        self.host = host
        self.name = host.spec.name
        self.study = study
        self.owner = owner
        self.once = Memo()
        self.renewals = 0
        # Shell commands for the end of the next run, which a job's `reset` may leave.
        self.after_run: list[str] = []
        self.record = record.collect(host)
        self.programs = programs.install(host, self.record, kernels)
        self.tee = tee.probe(host, self.programs)
        self.runs = Runs(host, self.programs, digest([owner, self.name])[:8])
        self.lock = HostLock(host, self.programs, owner)
        self._times_locked = 1
        self._watch_packages()
        boot, network, reached_at, *self.simd_targets = host.run(
            "cat /proc/sys/kernel/random/boot_id; readlink /proc/self/ns/net\n"
            'set -- ${SSH_CONNECTION:-}; echo "${3:-127.0.0.1}"\n'
            + f"{quote(self.programs)}/teecost-kernel --simd-targets"
            * kernels
        ).split()
        # What an export has to leave out, each with its kind.
        names = host.execute('id -un; uname -n; printf %s "${HOME:-}"').stdout.decode(
            errors="replace"
        )
        user, machine, home = [*names.split("\n", 2), "", ""][:3]
        folders = (host.workdir, home, str(study.root), *host.spec.path)
        self.identifying = [("user", user), ("host", machine), *(("folder", f) for f in folders)]
        # Two hosts of a config may be one machine.
        self.machine = f"{boot} {network}"
        # Where other hosts reach this one's servers.
        self.address = host.spec.address or (reached_at if host.spec.ssh else "127.0.0.1")

    def _watch_packages(self) -> None:
        for path in self.host.run(f"ls {join(PACKAGE_LISTS)} 2>/dev/null || true").splitlines():
            self.host.watched.add(path)

    def notice_restart(self) -> None:
        """Describe the host anew if it has restarted, since it may run another kernel now."""
        taken, self._times_locked = self._times_locked, self.lock.times_taken
        if taken == self.lock.times_taken or self.host.spec.guest:
            return
        if self.host.run("cat /proc/sys/kernel/random/boot_id") != self.record.get("boot_id"):
            self.record, self.tee = record.collect(self.host), tee.probe(self.host, self.programs)

    def close(self) -> None:
        with suppress(HostError), self.host.without_reconnect():
            self.runs.flush()
        self.lock.close()

    def checksum(self, path: str) -> str:
        """Give the SHA-256 of a file on the host, which is watched from now on."""

        def read() -> str:
            self.host.watched.add(path)
            return self.host.run(f"sha256sum <{quote(path)}")[:64]

        return self.once(("sha256", path), read)

    def renew(self) -> None:
        """If a file that runs use has changed, forget all that was prepared here."""
        watched = self.host.watched
        if not (changed := watched.changed(watched.signatures)):
            return
        say(f"host {self.name}: {changed[0]} has changed; preparing again")
        ours = [path for path in changed if path.startswith(f"{self.host.workdir}/")]
        self.host.run(f"mkdir -p {quote(self.host.workdir)}; rm -rf -- {join(ours)} || true", 3600)
        watched.signatures.clear()
        self.once = Memo()
        self.renewals += 1
        self.record = record.collect(self.host)
        self._watch_packages()
        programs.install(self.host, self.record, self.has_kernels)
        self.runs.clear()

    def conclude_run(self) -> None:
        commands, self.after_run = self.after_run, []
        if commands:
            self.host.execute("\n".join(commands))

    def patience(self, memory: int = 0) -> int:
        """Give the seconds in which a server with this much memory has to answer here."""
        emulated = self.host.spec.guest and self.host.spec.guest.emulated
        return (START_SECONDS + SECONDS_PER_GIB * (memory >> 30)) * (20 if emulated else 1)

    @property
    def has_counters(self) -> bool:
        """Whether a run can read the CPU's counters here."""
        ask = f"{quote(self.programs)}/teecost-supervise counters"
        return self.once(ask, lambda: self.host.execute(ask).status == 0)

    def shared_memory(self) -> int:
        """Give the free bytes of /dev/shm. Its size may be more than the memory that is left."""
        script = "df -Pk /dev/shm | tail -n 1 | { read -r _ _ _ free _; echo ${free:-0}; }\n"
        script += r"sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo"
        return self.once("/dev/shm", lambda: min(map(int, self.host.run(script).split())) << 10)

    def free_disk(self) -> int:
        """Give the bytes that the workdir may grow to, with those that it holds already."""
        held = f"du -sk {quote(self.host.workdir)} 2>/dev/null | cut -f 1"
        return self.once(
            "disk", lambda: self.host.count_free_bytes() + (int(self.host.run(held, 600)) << 10)
        )

    def wrap(self, target: job.Launcher) -> job.Wrap:
        return lambda command, evidence: target.wrap(command, self.programs, evidence)

    def execute(self, what: job.Job, target: job.Launcher | None, limit: int) -> Execution:
        """Run a job on this host alone, without storing it or leaving it to be collected later."""
        what.reset()
        folder = self.runs.new()
        wrap = self.wrap(target) if target else job.unwrapped
        script = job.script(what, wrap, folder, target.began if target else job.BEGAN)
        try:
            done = self.runs.run(folder, script, limit)
            self.conclude_run()
            return done
        except KeyboardInterrupt:
            with suppress(HostError), self.host.without_reconnect():
                self.runs.collect(folder, 0, stop=True)
            raise
        finally:
            self.runs.release(folder)

    def set_up(self, what: job.Job, purpose: str, limit: int) -> None:
        """Run a job that is not measured. Raise `HostError` if it fails."""
        if error := self.execute(what, None, limit).error:
            raise HostError(
                f"host {self.name}: {self.host.full_disk()}{purpose} failed with {error}"
            )


def set_up_together(scripts: list[tuple[Site, str]], purpose: str, limit: int) -> None:
    """Run shell scripts on several hosts at once, as `Site.set_up` runs one job."""
    left = [(site, site.runs.new(), script) for site, script in scripts]
    try:
        for site, folder, script in left:
            site.runs.start(folder, f"set -e\n{script}", limit)
        while left:
            site, folder, _ = left[0]
            done = site.runs.collect(folder, limit)
            if error := done.error if done else "its folder deleted":
                raise HostError(
                    f"host {site.name}: {site.host.full_disk()}{purpose} failed with {error}"
                )
            site.runs.release(folder)
            del left[0]
    finally:
        for site, folder, _ in left:
            with suppress(HostError), site.host.without_reconnect():
                site.runs.collect(folder, 0, stop=True)
            site.runs.release(folder)

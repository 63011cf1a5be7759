"""One side of a comparison at work: a job, on the hosts of its roles."""

import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from shlex import quote
from typing import Any

from teecost.errors import HostError, last_lines
from teecost.hosts import job as jobs
from teecost.hosts import process_tree
from teecost.hosts.detached import Execution
from teecost.hosts.job import CLIENTS, SERVER, Job, Server
from teecost.hosts.site import Site
from teecost.measure.journal import Entry
from teecost.targets.base import Target

# A service outlives its client by no more than this, even if nobody comes to stop it.
MARGIN = 60
# Seconds between looks at the services on other hosts than the client's. Each look starts a few
# processes there.
WATCH = 5.0
# What our proxies say of a server that is gone. In its log, they would hide its own last words.
PROXY_LINES = re.compile(rb"^(listening on \w+:|teecost-proxy: cannot connect to ).*", re.MULTILINE)


def _last_words(log: bytes) -> str:
    return last_lines(PROXY_LINES.sub(b"", log))


@dataclass(frozen=True)
class Sites:
    """A target's hosts. A role without a host of its own is on the target's."""

    by_role: dict[str, Site]

    def __getitem__(self, role: str) -> Site:
        return self.by_role.get(role, self.by_role[SERVER])

    @contextmanager
    def without_reconnect(self) -> Iterator[None]:
        with ExitStack() as stack:
            for site in self.by_role.values():
                stack.enter_context(site.host.without_reconnect())
            yield

    def signatures(self) -> dict[str, dict[str, str]]:
        return {role: dict(site.host.watched.signatures) for role, site in self.by_role.items()}

    def alteration(self, entry: Entry) -> str | None:
        """Name a file that runs use, if it has changed since it was checked."""
        for role, signatures in entry.watched.items():
            for path in self[role].host.watched.changed(signatures):
                return f"{path} on host {self[role].name} changed during the campaign"
        return None

    def release(self, entry: Entry) -> None:
        for role, folder in [(entry.role, entry.folder), *entry.services.items()]:
            self[role].runs.release(folder)

    def finish(
        self, entry: Entry, main: Execution | None, silent: dict[str, int] | None = None
    ) -> Execution | None:
        """Stop the services, and add their logs and evidence to the main command's.

        `silent` gives, by role, the seconds in which a service that still ran did not answer.
        """
        services = {
            role: done
            for role, folder in entry.services.items()
            if (done := self[role].runs.collect(folder, entry.limit, stop=True))
        }
        if not services:
            return main
        ended = {
            role: f"ended early: {one.ending or 'exit status 0'}"
            for role, one in services.items()
            if one.usage["ended"] != "interrupted"
        }
        ended |= {role: f"did not answer within {n} s" for role, n in (silent or {}).items()}
        if main is None and not ended:
            return None
        main = main or replace(services[next(iter(ended))], files={"stdout": b"", "stderr": b""})
        logs = {
            f"{role}.log": one.files["stdout"] + one.files["stderr"]
            for role, one in services.items()
        }
        faults = [
            f"the {role} on host {self[role].name} {how}: {_last_words(logs[f'{role}.log'])}"
            for role, how in ended.items()
        ]
        evidence = dict(main.evidence)
        for role, one in services.items():
            prefix = "" if role == SERVER else f"{role}/"
            evidence |= {prefix + name: text for name, text in one.evidence.items()}
        # The target's cost is in its server, so that is whose CPU use the table shows.
        usage = main.usage | {"services": {role: one.usage for role, one in services.items()}}
        if server := services.get(SERVER):
            usage["cpu_seconds"] = server.usage["cpu_seconds"]
        return replace(
            main,
            files=main.files | logs,
            evidence=evidence,
            usage=usage,
            launched=min(one.started for one in services.values()),
            elsewhere="; ".join(faults) or None,
        )

    def recover(self, entry: Entry) -> Execution | None:
        """What became of a run that someone else started. None if it never began."""
        return self.finish(entry, self[entry.role].runs.collect(entry.folder, entry.limit))


@dataclass(frozen=True)
class Side:
    sites: Sites
    target: Target
    job: Job
    # Whether its runs read the CPU's counters.
    counting: bool = False
    # Further keys of its runs' manifests.
    recorded: dict[str, Any] = field(default_factory=dict)
    # The words before each launch, as `Target.confine` gives them.
    confined: list[str] = field(default_factory=list)

    def _wrap(self, role: str) -> jobs.Wrap:
        if role in CLIENTS:
            return jobs.unwrapped
        launch = self.sites[role].wrap(self.target)
        return lambda command, evidence: [*self.confined, *launch(command, evidence)]

    def scripts(self, entry: Entry) -> tuple[str, dict[str, str]]:
        """That of the main command, and those of the services."""
        return jobs.script(self.job, self._wrap(entry.role), entry.folder, self.target.began), {
            role: jobs.service_script(self.job.services[role], self._wrap(role), folder)
            for role, folder in entry.services.items()
        }

    def _await(self, role: str, server: Server, folder: str, limit: int) -> int:
        """Wait for a service, and give the status of `jobs.awaiting`."""
        # The evidence shows that it got past the check of its port, so it is ours that answers.
        ours = "true" if role in CLIENTS else f'[ -n "$(ls {quote(folder)}/evidence)" ]'
        alive, began = self.sites[role].runs.running(folder), self.target.began
        waiting = jobs.awaiting(server, alive, f"{folder}/evidence/{began}", ours)
        script = f"cd {quote(server.cwd)}\n{waiting}{jobs.witnessing(server, folder)}"
        return self.sites[role].host.execute(script, limit + 2 * MARGIN).status

    def _attend(self, entry: Entry, script: str) -> Execution | None:
        """Runs the main command. It may wait for ever for a dead service, so then it is ended."""
        site = self.sites[entry.role]
        if not entry.services:
            return site.runs.run(entry.folder, script, entry.limit, self.counting)
        site.runs.start(entry.folder, script, entry.limit, self.counting)
        near = [folder for role, folder in entry.services.items() if self.sites[role] is site]
        far = {role: folder for role, folder in entry.services.items() if folder not in near}
        while not site.runs.any_ends([entry.folder, *near], WATCH if far else entry.limit) and all(
            self.sites[role].runs.is_running(folder) for role, folder in far.items()
        ):
            continue
        # Stopping a command that has ended changes nothing.
        return site.runs.collect(entry.folder, entry.limit, stop=True)

    def _attend_counting(self, entry: Entry, script: str) -> Execution | None:
        """As `_attend`. Of a server that already runs, also count its processes meanwhile."""
        if not (pid := self.job.existing):
            return self._attend(entry, script)
        host = self.sites[SERVER].host
        before = process_tree.read(host, pid)
        if not (done := self._attend(entry, script)):
            return None
        used = process_tree.usage_since(host, pid, before)
        usage = done.usage | {"services": {SERVER: used}, "cpu_seconds": used["cpu_seconds"]}
        return replace(done, usage=usage)

    def reset(self) -> float:
        """Readies the hosts for a run, and gives the seconds that it took."""
        for site in self.sites.by_role.values():
            site.lock.ensure()
            site.notice_restart()
        start = time.monotonic()
        self.job.reset()
        return time.monotonic() - start

    def perform(self, entry: Entry) -> Execution:
        main, services = self.scripts(entry)
        for site in self.sites.by_role.values():
            site.lock.ensure()
        for role, folder in entry.services.items():
            self.sites[role].runs.start(folder, services[role], entry.limit + MARGIN, self.counting)
        for role, folder in entry.services.items():
            server = self.job.services[role]
            if status := self._await(role, server, folder, entry.limit):
                silent = {role: server.patience or 0} if status == jobs.SILENT else {}
                done = self.sites.finish(entry, None, silent)
                if done and silent and server.if_silent:
                    done = replace(done, elsewhere=f"{done.elsewhere}. {server.if_silent}")
                break
        else:
            done = self.sites.finish(entry, self._attend_counting(entry, main))
        if done is None:
            raise HostError(f"host {self.sites[SERVER].name}: a service never became ready.")
        for site in self.sites.by_role.values():
            site.conclude_run()
        return done

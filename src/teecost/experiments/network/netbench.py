"""What the experiments on teecost-net share: its server behind a route, and its lines."""

import json
import math
import re
from abc import abstractmethod
from dataclasses import replace
from shlex import join
from typing import Any

from teecost.errors import BadRun
from teecost.experiments.base import Case, Demands, Hosts, Sample
from teecost.experiments.network import proxies, routes
from teecost.hosts.job import CLIENT, SERVER, Job
from teecost.study import Study

PORT = 26400
NIGHT_MILLISECONDS = 3000
Line = dict[str, Any]


def steps(listed: str) -> list[int]:
    """A case holds a sweep as "1 2 4", so that it fits in a column."""
    return [int(word) for word in listed.split()]


def enclave_cpus(case: Case) -> int | None:
    """Where enclaves are counted, each has the paper's two CPUs, also if it is alone."""
    return 2 if case.get("sweep") == "enclaves" else None


class NetExperiment(routes.RoutedExperiment):
    """One run is a sweep, since an enclave takes longer to start than most steps last.

    A case has a `link`, and `hops` of a `proxy`.
    """

    benchmark: str
    # Options that the program repeats in its line.
    echoed: tuple[str, ...]

    @abstractmethod
    def sweep(self, case: Case) -> list[Case]:
        """The options of each call, with _ for -."""

    @abstractmethod
    def samples(self, line: Line) -> list[Sample]: ...

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Keep every step of a sweep, for at most `NIGHT_MILLISECONDS`."""
        return [
            case | {"milliseconds": min(case["milliseconds"], NIGHT_MILLISECONDS)}
            if "milliseconds" in case
            else case
            for case in cases
        ]

    def needs(self, case: Case) -> dict[str, set[str]]:
        return {SERVER: proxies.needs(case["proxy"])}

    def demands(self, case: Case) -> Demands:
        return Demands(instances=case.get("enclaves", 1), vcpus=enclave_cpus(case))

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        role, server = routes.client_role(case["link"]), hosts(SERVER)
        relayed = case["hops"] or role == CLIENT
        polling = 1_000_000 if case.get("busy_poll") else 0
        proxy = proxies.find(server, case["proxy"] if relayed else proxies.OURS, polling)
        route = routes.lay(hosts, case["link"], PORT, proxy, case["hops"], tcp_only=False)
        instances = case.get("enclaves", 1)
        addresses = [route.connect] * instances
        if hosts.target.isolated and instances > 1:
            addresses = [door.connect for door in hosts.target.doors(server, PORT, instances)]
        ours, theirs = (f"{site.programs}/teecost-net" for site in (server, hosts(role)))
        calls = [
            join([theirs, self.benchmark, *addresses, *_words(options)])
            for options in self.sweep(case)
        ]
        script = "\n".join(["set -e", route.header, *calls, f"echo steps: {len(calls)}"])
        serve, ping = [ours, "serve", route.listen], [ours, "ping", *addresses]
        return Job(
            ["/bin/sh", "-c", script],
            tools={"teecost-net": server.checksum(ours)} | (proxy.tool.identity if relayed else {}),
            role=role,
            services={SERVER: route.server(serve, ping, server.host.workdir)},
            programs=(),
            instances=instances,
            vcpus=enclave_cpus(case),
        )

    def lines(self, stdout: str) -> list[Line]:
        try:
            lines = [json.loads(line) for line in stdout.splitlines() if line.startswith("{")]
        except ValueError:
            lines = []
        if not lines or not re.search(rf"^steps: {len(lines)}\n", stdout, re.M):
            raise BadRun("teecost-net did not print a whole line for each step")
        return lines

    def parse(self, stdout: str) -> list[Sample]:
        route = routes.notes(stdout)
        try:
            samples = [sample for line in self.lines(stdout) for sample in self.samples(line)]
            whole = all(math.isfinite(value) for sample in samples for value in sample.values)
        except (KeyError, TypeError):
            whole = False
        if not whole:
            raise BadRun("a line of teecost-net lacks a number")
        return [replace(sample, notes=sample.notes | route) for sample in samples]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """The program has compared the bytes, and fails if they differ."""
        lines, sweep = self.lines(stdout), self.sweep(case)
        asked, ran = (
            [{k: step[k] for k in self.echoed} for step in part] for part in (sweep, lines)
        )
        if asked != ran:
            raise BadRun(f"teecost-net ran {ran}, and the case has {asked}")


def _words(options: Case) -> list[str]:
    flags = {f"--{name.replace('_', '-')}": value for name, value in options.items()}
    return [
        flag if value is True else f"{flag}={value}"
        for flag, value in flags.items()
        if value is not False
    ]

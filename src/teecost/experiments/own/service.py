"""Any server in the target, under any client outside it. The config gives both commands.

Each run starts the server in a fresh copy of `files`, waits until it is ready, runs the client on
the role `client`, and ends the server. All commands see $HOST and $PORT. For the server and its
`setup` they say where to listen, and for the others where to connect; a target may put proxies
between the two.
"""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from shlex import join, quote
from string import Template
from typing import Any

from teecost.config.model import Scale
from teecost.config.syntax import amount
from teecost.errors import ConfigError, TeecostError, last_lines
from teecost.experiments.base import Case, Demands, Find, Hosts, Sample
from teecost.experiments.network import links
from teecost.experiments.own import called, inputs, loads, pattern, program, service_output
from teecost.experiments.own.command import SHELL
from teecost.experiments.schemas import BOOLEAN
from teecost.files import digest
from teecost.hosts import load_generator, programs
from teecost.hosts.job import CLIENT, SERVER, Data, Footprint, Job, Server, listening
from teecost.hosts.setup import Setup
from teecost.hosts.site import Site
from teecost.study import Study
from teecost.targets import TARGETS

# A service takes the first block of ports from here on in which none is taken.
FIRST_PORT, BLOCK = 26500, 3
STARTUP = "10s"
# Servers are often in a folder that only root has on its PATH.
WITH_SBIN = 'export PATH="$PATH:/usr/local/sbin:/usr/sbin:/sbin"\n'
SILENT = "It has to listen on $HOST and $PORT, here {}:{}. If it is slow to start, raise `startup`"
DETACHED = "its command ended with status 0. Keep the server in the foreground"
SERVICE = {
    "description": "settings such as `{server: CMD, client: CMD, format: wrk}`",
    "type": "object",
    "additionalProperties": False,
    "required": ["server", "client"],
    "dependentRequired": program.REQUIRED,
    "properties": {
        **dict.fromkeys(("server", "client", "setup", "ready", "warm_up", "version"), SHELL),
        "format": {"enum": list(service_output.FORMATS)},
        "metrics": {
            "description": "names with their patterns, as in `{p99: {pattern: ..., unit: ms}}`",
            "type": "object",
            "minProperties": 1,
            "propertyNames": inputs.text_schema("a name such as throughput"),
            "additionalProperties": {
                "description": "a pattern and its unit",
                "type": "object",
                "additionalProperties": False,
                "required": ["pattern", "unit"],
                "properties": pattern.SCHEMAS,
            },
        },
        "fail_if": pattern.SCHEMAS["pattern"],
        "allow_errors": BOOLEAN,
        "startup": inputs.TIME,
        "clients": loads.SCHEMA,
        **program.SCHEMAS,
    },
}


def _mentions(variable: str, command: str, files: inputs.Files) -> bool:
    """Whether a command has a variable, or names one of the user's files that may read it."""
    named = (Path(path) for name, path in files.items() if name in command)
    return variable in command or any(variable.encode() in path.read_bytes() for path in named)


def _read_service(name: str, given: Mapping[str, Any], files: inputs.Files) -> dict[str, Any]:
    if not given.keys() & {"format", "metrics"}:
        raise ConfigError(
            f"the service '{name}' does not say how to read its client. Add `metrics`, or a "
            f"`format`: {', '.join(service_output.FORMATS)}."
        )
    for variable in ("PORT", *["CLIENTS"] * ("clients" in given)):
        if not _mentions(variable, given["client"], files):
            raise ConfigError(f"the client of '{name}' does not use ${variable}. Pass that to it.")
    if "CLIENTS" in given["client"] and "clients" not in given:
        raise ConfigError(f"the client of '{name}' uses $CLIENTS. Give the service `clients`.")
    if "fail_if" in given:
        pattern.count_groups(name, given["fail_if"])
    declared = program.read(name, {**given, "run": given["server"]})
    if declared and re.search(r"[<>]|\$(?!\{?(HOST|PORT|PWD)\b)", given["server"]):
        raise ConfigError(
            f"'{name}' declares its program, so no shell runs its server. Remove redirections, and "
            "any variable but $HOST, $PORT and $PWD."
        )
    metrics = {key: pattern.read(key, own) for key, own in given.get("metrics", {}).items()}
    allowed = given.get("allow_errors") == "true"
    return {**given, **declared, "name": name, "metrics": metrics, "allow_errors": allowed}


def _with_variables(command: str, host: str, port: int, case: Case) -> str:
    clients = f" CLIENTS={case['clients']}" if "clients" in case else ""
    return f"{WITH_SBIN}export HOST={quote(host)} PORT={port}{clients}\n{command}"


def _pick_port(site: Site) -> int:
    def pick() -> int:
        table = site.host.run("cat /proc/net/tcp /proc/net/tcp6 2>/dev/null || true")
        taken = {int(port, 16) for port in re.findall(r":(\w{4}) \w+:0000 0A", table)}
        return next(n for n in count(FIRST_PORT, BLOCK) if taken.isdisjoint(range(n, n + BLOCK)))

    return site.once("the port of services", pick)


class Service(links.ClientExperiment):
    name = "service"
    not_on = ()
    setting_schemas: Mapping[str, Any] = {
        "services": {
            "description": "names with a server and a client each",
            "type": "object",
            "minProperties": 1,
            "propertyNames": inputs.text_schema("up to 200 characters on one line"),
            "additionalProperties": SERVICE,
        },
        "files": inputs.FILES,
        "time_limit": inputs.TIME,
    }

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        files = inputs.list_files(given.get("files", []), find)
        services = {key: _read_service(key, own, files) for key, own in given["services"].items()}
        return {**given, "services": services, "files": files, "content": inputs.content(files)}

    def over(self, link: str, scale: Scale) -> list[Case]:
        cases = []
        for name, service in self.settings.get("services", {}).items():
            work = {key: own for key, own in service.items() if key not in ("clients", "startup")}
            content = digest([work, self.settings["content"]])[:8]
            counts = loads.counts(service["clients"]) if "clients" in service else []
            cases += [
                {"service": name, **load, "link": link, "content": content}
                for load in [{"clients": count} for count in counts] or [{}]
            ]
        return cases

    def _service(self, case: Case) -> dict[str, Any]:
        return dict(self.settings["services"][case["service"]])

    def is_rising(self, case: Case) -> bool:
        return self._service(case).get("clients") == loads.AUTO

    def rough_seconds(self, case: Case) -> float:
        return 3

    def refusal(self, case: Case, kind: str) -> str | None:
        service, target = self._service(case), TARGETS[kind]
        if target.is_enclave and "program" not in service:
            return (
                f"'{case['service']}' does not say what {kind} has to load. Give it `program`, "
                "`memory` and `threads`, as in `program: redis-server`, `memory: 1GiB`."
            )
        if target.isolated and "ready" not in service:
            return (
                f"the host cannot see whether a server listens inside {kind}. Give "
                f"'{case['service']}' a command `ready` that asks it at $HOST and $PORT."
            )
        return None

    def demands(self, case: Case) -> Demands:
        service = self._service(case)
        return Demands(program.footprint(service) if "program" in service else None)

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        service, found = self._service(case), dict[str, str]()
        for role, keys in ((SERVER, ("setup", "server")), (CLIENT, ("warm_up", "client"))):
            text = "\n".join(service.get(key, "") for key in keys)
            hashes = called.programs(hosts(role), text, self.settings["files"], WITH_SBIN)
            found |= {f"{name} ({role})": checksum for name, checksum in hashes.items()}
        return {"programs": {**found}}

    def _provide(self, site: Site) -> str:
        content = self.settings["content"]
        kept = f"{site.host.workdir}/service-{content}"
        programs.provide(
            site.host, inputs.staged(site.study, self.settings["files"], content), kept
        )
        return kept

    def _run(self, site: Site, case: Case, key: str, script: str) -> str:
        """Run one of the service's commands that is not measured."""
        limit = inputs.time_limit(self.settings)
        done = site.execute(Job(["/bin/sh", "-ec", f"exec 2>&1\n{script}"]), None, limit)
        if done.ending:
            words = last_lines(done.files["stdout"])
            raise TeecostError(
                f"the `{key}` of '{case['service']}' failed ({done.ending}): {words}"
            )
        return done.files["stdout"].decode(errors="replace")

    def _set_up(self, site: Site, case: Case, work: str, setup: str) -> str:
        """Give the folder that each run gets a copy of. `setup` runs where the server will."""
        files = self._provide(site)
        if "setup" not in self._service(case):
            return files
        kept = f"{site.host.workdir}/service-set-up-{digest([case['content'], setup])[:12]}"

        def make() -> None:
            site.host.run(inputs.fresh_copy(files, work), 3600)
            self._run(site, case, "setup", f"cd {quote(work)}\n{setup}")
            site.host.run(inputs.fresh_copy(work, kept), 3600)

        site.once(kept, make)
        return kept

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        service, home, outside = self._service(case), hosts(SERVER), hosts(CLIENT)
        reached, port = links.address(case["link"], CLIENT, home, outside), _pick_port(home)
        work, beside = f"{home.host.workdir}/service-work", f"{outside.host.workdir}/service-client"
        # An isolated target has its own file system, into which the folder is streamed.
        folder = "/service" if hosts.target.isolated else work
        path = program.locate(home, service, self._provide(home)) if "program" in service else ""
        setups = []

        def make(address: str, own_port: int) -> Server:
            setups.append(_with_variables(service.get("setup", ""), address, own_port, {}))
            line = f"/bin/sh -ec {quote(service['server'])} || exit\necho {quote(DETACHED)}"
            command = ["/bin/sh", "-c", _with_variables(line, address, own_port, {})]
            if path:
                values = {"HOST": address, "PORT": own_port, "PWD": folder}
                _, *words = shlex.split(service["server"].replace("\\\n", ""))
                command = [path, *(Template(word).safe_substitute(values) for word in words)]
            listen = " && ".join(join(listening(each)) for each in range(port, own_port + 1))
            ready = _with_variables(service.get("ready", listen), reached, port, {})
            patience = max(1, round(amount(service.get("startup", STARTUP))))
            server = Server(command, ["/bin/sh", "-ec", ready], own_port, work, patience=patience)
            return replace(server, if_silent=SILENT.format(address, own_port))

        server = hosts.target.serve(home, reached, port, make)
        kept, for_client = self._set_up(home, case, work, setups[0]), self._provide(outside)

        def reset() -> None:
            home.host.run(inputs.fresh_copy(kept, work), 3600)
            outside.host.run(inputs.fresh_copy(for_client, beside), 3600)

        tools = {}
        if asking := service.get("version"):
            version = home.once(
                asking, lambda: self._run(home, case, "version", WITH_SBIN + asking)
            )
            tools["version"] = version.strip().partition("\n")[0][:200]
        script = _with_variables(_client_script(service), reached, port, case)
        return Job(
            ["/bin/sh", "-c", script],
            cwd=beside,
            tools=tools,
            role=CLIENT,
            services={SERVER: server},
            footprint=_footprint(hosts, service, kept, folder) if path else None,
            programs=(path,) if path else None,
            time_limit=inputs.time_limit(self.settings),
            reset=reset,
        )

    def parse(self, stdout: str) -> list[Sample]:
        return service_output.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        service_output.check(stdout)

    def explain(self, case: Case, reason: str) -> str:
        return f"'{case['service']}' {reason}"

    def count_work(self, case: Case, stdout: str) -> float:
        """A client may stop after a time or after a count, so go by its rate and its duration."""
        rates = [sample for sample in self.parse(stdout) if sample.metric == "throughput"]
        use = load_generator.use(stdout)
        if not rates or not use:
            return 1
        return use.seconds * len(rates) / sum(1 / sample.values[0] for sample in rates)

    def redact(self, stdout: str) -> str:
        return service_output.redact(stdout)


def _footprint(hosts: Hosts, service: dict[str, Any], kept: str, folder: str) -> Footprint:
    if not hosts.target.isolated:
        return program.footprint(service, folder)
    size = int(hosts(SERVER).host.run(f"du -sb {quote(kept)}").split()[0])
    return replace(program.footprint(service), data=Data(folder, size, kept))


def _client_script(service: dict[str, Any]) -> str:
    """The output goes through a file, since a process in the background would keep a pipe open."""
    header = {key: service[key] for key in service_output.HEADER if key in service}
    threads = service_output.count_threads(service)
    steps = {"warm_up": ["/bin/sh", "-ec", service.get("warm_up", ":")]}
    steps["client"] = load_generator.watched(["/bin/sh", "-ec", service["client"]], threads)
    script = "printed=$(readlink /proc/$$/fd/2).client\n"
    for key, command in steps.items():
        script += f"""{join(command)} </dev/null >"$printed" 2>&1 || {{
    status=$?; echo "its {key} failed:"
    tr '\\r' '\\n' <"$printed" | grep . | tail -n 2; exit $status
}} >&2
"""
    script += f"printf '%s\\n' {quote(json.dumps(header))}\n"
    return script + f'cat "$printed"; rm "$printed"; printf %s {quote(service_output.END)}'

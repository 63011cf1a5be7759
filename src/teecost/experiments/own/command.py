"""The user's shell commands, timed or with a number taken from their output.

A command with a `pattern` runs once in each run. One without is timed by the method of `pyperf
command`: the loops double until a value takes 100 ms, which also warms up, and three values follow.
If it changes its folder, it is timed once. Hosts need no Python, since a shell script takes the
times. They include the start of a shell for each loop, and of `date` for each value. pyperf judges
their stability, and they are saved as its suites.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from shlex import quote
from typing import Any

from teecost.config.model import Scale
from teecost.errors import BadRun, ConfigError, Unrepeatable
from teecost.experiments.base import (
    LEFT_OUT,
    LIBRARY_OS,
    Case,
    Demands,
    Experiment,
    Find,
    Hosts,
    Sample,
)
from teecost.experiments.own import called, inputs, pattern, program
from teecost.experiments.schemas import BOOLEAN
from teecost.files import digest
from teecost.hosts import programs
from teecost.hosts.job import SERVER, Job
from teecost.hosts.setup import Setup
from teecost.hosts.site import Site
from teecost.study import Study

TIMER = (Path(__file__).parent / "timer.sh").read_text()
VALUES = 3
# Many tools report on stderr. The output goes through a file, since a process in the background
# would keep a pipe open. The supervisor ends a run whose files grow too large.
ONCE = """(printed=$(readlink /proc/$$/fd/2).command
/bin/sh -ec "$1" </dev/null >"$printed" 2>&1; status=$?
[ $status -eq 0 ] || tail -n 2 "$printed" >&2
exec <"$printed"; rm "$printed"; cat; exit $status)"""
# A first execution that is slower than the next by this factor and these seconds did more work,
# unless it had to read these bytes from the disk.
MORE_WORK, MORE_SECONDS, COLD_BYTES = 10, 0.25, 1 << 20
# Linux takes no argument of over 128 KiB.
MOST_BYTES = 120_000
END = "\nend of output\n"
SHELL = {"description": "a shell command", "type": "string", "pattern": r"^[^\x00]*[^\s\x00]\s*$"}
COMMAND = SHELL | {
    "description": "a shell command, or settings such as `{run: ./bench, pattern: ..., unit: ms}`",
    "type": ["string", "object"],
    "additionalProperties": False,
    "required": ["run"],
    "dependentRequired": {"pattern": ["unit"]}
    | {key: ["pattern"] for key in ("unit", "metric", "better")}
    | program.REQUIRED,
    "properties": {
        "run": SHELL,
        "metric": inputs.text_schema("a name such as throughput"),
        **pattern.SCHEMAS,
        **program.SCHEMAS,
    },
}


def _reading(name: str, given: Mapping[str, str]) -> dict[str, str]:
    """How to take a command's number from its output. Nothing, if the command is timed."""
    if "pattern" not in given:
        return {}
    reading = pattern.read(name, given)
    return {"pattern": reading["pattern"], "metric": given.get("metric", "result")} | reading


def _read_command(name: str, entry: str | Mapping[str, str]) -> dict[str, Any]:
    """Turn one entry of the config's `commands` into the command's settings."""
    given = {"run": entry} if isinstance(entry, str) else entry
    command = {"run": given["run"]} | _reading(name, given) | program.read(name, given)
    if len(json.dumps(command)) > MOST_BYTES:
        raise ConfigError(
            f"the command '{name}' is over {MOST_BYTES // 1000} kB long. Put it into a script, "
            "and name that under `files`."
        )
    return command


def _split(stdout: str) -> tuple[dict[str, Any], str]:
    """Give the command's settings, with which a run's output begins, and the rest."""
    header, _, output = stdout.partition("\n")
    if not output.endswith(END):
        raise BadRun("the command's output was cut short")
    return json.loads(header), re.sub(r"\r\n?", "\n", output.removesuffix(END).rstrip("\n"))


class Command(Experiment):
    name = "command"
    not_on = ("nitro",)
    setting_schemas: Mapping[str, Any] = {
        "commands": {
            "description": "names with their commands, as in `{sort: sort words.txt}`",
            "type": "object",
            "minProperties": 1,
            "propertyNames": inputs.text_schema("up to 200 characters on one line"),
            "additionalProperties": COMMAND,
        },
        "files": inputs.FILES,
        "time_limit": inputs.TIME,
        "ignore_roles": BOOLEAN,
    }

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        files = inputs.list_files(given.get("files", []), find)
        commands = {name: _read_command(name, entry) for name, entry in given["commands"].items()}
        return {**given, "commands": commands, "files": files, "content": inputs.content(files)}

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"command": name, "content": digest([command, self.settings["content"]])[:8]}
            for name, command in self.settings.get("commands", {}).items()
        ]

    def rough_seconds(self, case: Case) -> float:
        return 1

    def refusal(self, case: Case, kind: str) -> str | None:
        if kind not in LIBRARY_OS or self.demands(case).footprint:
            return None
        return (
            f"'{case['command']}' does not say what {kind} has to load. Give it `program`, "
            "`memory` and `threads`, as in `{run: ./bench 10, program: ./bench, memory: 1GiB}`."
        )

    def demands(self, case: Case) -> Demands:
        command = self.settings["commands"][case["command"]]
        return Demands(program.footprint(command) if "program" in command else None)

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        if hosts.spec.roles and self.settings.get("ignore_roles") != "true":
            role, host = hosts.spec.roles[0]
            raise ConfigError(
                f"a command runs on the host of {hosts.spec.name}, and nothing of it on the {role} "
                f"{host.name}. Remove the target's `roles`. If they are for other experiments, "
                "give `command` the key `ignore_roles: true`."
            )
        command = self.settings["commands"][case["command"]]["run"]
        return {"programs": {**called.programs(hosts(SERVER), command, self.settings["files"])}}

    def prepare(self, site: Site, case: Case) -> Job:
        command, content = self.settings["commands"][case["command"]], self.settings["content"]
        kept, work = (f"{site.host.workdir}/command-{suffix}" for suffix in (content, "work"))
        programs.provide(
            site.host, inputs.staged(site.study, self.settings["files"], content), kept
        )
        # `parse` sees no settings, so the output begins with them.
        steps = ['printf "%s\\n" "$2"', ONCE if "pattern" in command else f"(\n{TIMER})"]
        failed = (
            """|| { status=$?; printf "\\nthe command '%s' failed\\n" "$3" >&2; exit $status; }"""
        )
        script = "\n".join(steps) + f" {failed}\nprintf %s {quote(END)}"

        def reset() -> None:
            site.host.run(inputs.fresh_copy(kept, work), 3600)

        line = program.embed(command) if "program" in command else command["run"]
        words = ["/bin/sh", "-c", script, "sh", line, json.dumps(command), case["command"]]
        job = Job(words, cwd=work, time_limit=inputs.time_limit(self.settings), reset=reset)
        if "program" not in command:
            return job
        path = program.locate(site, command, kept)
        return replace(
            job, embedded=[path], programs=(path,), footprint=program.footprint(command, work)
        )

    def parse(self, stdout: str) -> list[Sample]:
        command, output = _split(stdout)
        if "pattern" in command:
            value = pattern.number(command["pattern"], output)
            return [Sample(command["metric"], command["unit"], [value])]
        if once := re.search(r"^once (\d+)$", output, re.MULTILINE):
            return [Sample("time", "s", [int(once[1]) / 1e9], notes={"timed": "once"})]
        values = re.findall(r"^(\d+) (\d+)$", output, re.MULTILINE)
        if len(values) != VALUES:
            raise BadRun(f"there are {len(values)} of {VALUES} times")
        return [Sample("time", "s", [int(took) / int(loops) / 1e9 for loops, took in values])]

    def count_work(self, case: Case, stdout: str) -> float:
        """The timer doubles its loops from 1, and then takes its values with as many."""
        header, _, output = stdout.partition("\n")
        loops = "pattern" not in json.loads(header) and re.search(r"^(\d+) \d+$", output, re.M)
        return (2 + VALUES) * int(loops[1]) - 1 if loops else 1

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """The command's answer is unknown, so check only that each execution had work to do."""
        command, output = _split(stdout)
        if "pattern" in command:
            return pattern.require_whole(command["pattern"], output, command["unit"])
        if "\nnothing to build\n" in stdout:
            raise BadRun(
                f"the command '{case['command']}' has nothing left to build. Remove the results of "
                "an earlier build from its files, or let it clean first"
            )
        if first := re.search(r"^first (\d+) read (\d+)$", stdout, re.MULTILINE):
            seconds, later = int(first[1]) / 1e9, max(self.parse(stdout)[0].values)
            if seconds > MORE_WORK * later + MORE_SECONDS and int(first[2]) < COLD_BYTES:
                raise Unrepeatable(
                    f"the command '{case['command']}' took {seconds:.2g} s once and then "
                    f"{later:.2g} s, so it keeps its work outside its folder. Let it work in its "
                    "folder, which is fresh for each run, or let it clean up first"
                )

    def redact(self, stdout: str) -> str:
        header, _, output = stdout.partition("\n")
        if "pattern" not in json.loads(header):
            times = "".join(re.findall(r"^(?:\d+|once) \d+\n", output, re.MULTILINE))
            return f"{json.dumps({'run': LEFT_OUT})}\n{times}{END}"
        (sample,) = self.parse(stdout)
        command = {"run": LEFT_OUT, "pattern": "(.+)", "metric": sample.metric, "unit": sample.unit}
        return f"{json.dumps(command)}\n{sample.values[0]!r}{END}"

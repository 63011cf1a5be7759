"""The user's shell commands, timed or with a number taken from their output.

A command with a `pattern` runs once in each run. One without is timed by the method of `pyperf
command`: the loops double until a value takes 100 ms, which also warms up, and three values follow.
So it has to bear repeating in one folder. Hosts need no Python, since a shell script takes the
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
from teecost.config.syntax import amount
from teecost.errors import BadRun, ConfigError, last_lines
from teecost.experiments.base import LEFT_OUT, LIBRARY_OS, Case, Experiment, Find, Sample
from teecost.experiments.own import inputs, program
from teecost.files import digest
from teecost.hosts import programs
from teecost.hosts.detached import MOST_OUTPUT
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import Study

TIMER = (Path(__file__).parent / "timer.sh").read_text()
VALUES = 3
# Many tools report on stderr.
# Through a pipe, which ends a command once it has printed more than a run may.
ONCE = f"""exec 4>&1
status=$({{ {{ /bin/sh -ec "$1" </dev/null 2>&1 3>&- 4>&-; echo $? >&3; }} | head -c {MOST_OUTPUT} >&4; }} 3>&1)
[ "$status" -eq 0 ] || tail -n +2 /proc/$$/fd/4 | tail -n 2 >&2
(exit "$status")"""  # noqa: E501
# Linux takes no argument of over 128 KiB.
MOST_BYTES = 120_000
END = "\nend of output\n"
NUMBER = re.compile(r"\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)
# Ends with a digit, a separator, a minus sign, an exponent, or hours or minutes as in 1m30.5s.
PART_BEFORE = re.compile(
    r"(\d[,']?|\.|(?<!\w)[-\u2212]|\de[-+]?|(?<![\w.])0*[1-9]\d*( ?(d|h|m|min) ?|:)(0+[m:] ?)?)\Z"
)
# Such as `.*` right before the number's group, which may take the number's start.
WILDCARD = re.compile(r"((?<!\\)\.|\\[DSW]|\[\^[^]]*\])[*+]\??\((?!\?)")
# For these it is plain whether more is better.
KNOWN_UNIT = re.compile(r".*/(s|min)|[mµμun]?s")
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
        "pattern": {"description": "a regular expression in single quotes", "type": "string"},
        "metric": inputs.text_schema("a name such as throughput"),
        "unit": inputs.text_schema("a unit such as ms or MB/s"),
        "better": {"enum": ["higher", "lower"]},
        **program.SCHEMAS,
    },
}


def _reading(name: str, given: Mapping[str, str]) -> dict[str, str]:
    """How to take a command's number from its output. Nothing, if the command is timed."""
    if "pattern" not in given:
        return {}
    try:
        groups = re.compile(given["pattern"]).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ConfigError(f"the pattern of '{name}' is no regular expression: {error}.") from None
    if groups != 1:
        raise ConfigError(
            f"the pattern of '{name}' has {groups} groups. Put just the number in brackets, "
            r"as in 'took ([\d.]+) ms', and write other groups as (?:...)."
        )
    unit = given["unit"]
    if "better" in given:
        unit += f" ({given['better']} is better)"
    elif not KNOWN_UNIT.fullmatch(unit):
        raise ConfigError(f"'{name}' counts in {unit}. Add `better: higher` or `better: lower`.")
    return {"pattern": given["pattern"], "metric": given.get("metric", "result"), "unit": unit}


def number(pattern: str, output: str) -> float:
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        raise BadRun(f"the pattern '{pattern}' is not in the output: {last_lines(output.encode())}")
    if len(matches) > 1:
        raise BadRun(f"the pattern '{pattern}' matches {len(matches)} times. Make it match once")
    (found,) = matches
    start, end = found.span(1)
    # Where the pattern says nothing of a number's surroundings, it may have caught just a part.
    loose = start == found.start() or WILDCARD.search(pattern)
    before = loose and PART_BEFORE.search(output[max(0, start - 40) : start])
    after = end == found.end() and re.match(r"[.,']?\d|[eE][-+]?\d", output[end : end + 40])
    after = after or re.match(r"(h|m|min) ?\d+(\.\d+)? ?(s|m|min)\b", output[end : end + 40])
    if before or after or not NUMBER.fullmatch((found[1] or "").strip()):
        around = output[max(0, found.start() - 20) : found.end() + 20].strip()
        raise BadRun(
            f"the pattern '{pattern}' takes {found[1]!r} from {around!r}. It has to take all of a "
            "positive number such as 1234.5, which has no commas"
        )
    return float(found[1])


class Command(Experiment):
    name = "command"
    needs_kernels = False
    is_own = True
    mechanisms = ("plain",)
    not_on = ("nitro",)
    required_settings = ("commands",)
    setting_schemas: Mapping[str, Any] = {
        "commands": {
            "description": "names with their commands, as in `{sort: sort words.txt}`",
            "type": "object",
            "minProperties": 1,
            "propertyNames": inputs.text_schema("up to 200 characters on one line"),
            "additionalProperties": COMMAND,
        },
        "files": {
            "description": "a file or folder, or a list of them",
            "type": ["string", "array"],
            "minLength": 1,
            "items": inputs.PATH,
        },
        "time_limit": inputs.TIME,
    }

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        named, files = given.get("files", []), dict[str, str]()
        paths = [find(one) for one in ([named] if isinstance(named, str) else named)]
        for path in paths:
            if twin := next((one for one in paths if one.name == path.name and one != path), None):
                raise ConfigError(f"{path} and {twin} would have one name on a host. Rename one.")
            files |= inputs.listing(path, path.name)
        commands = {
            name: {"run": one}
            if isinstance(one, str)
            else {"run": one["run"]} | _reading(name, one) | program.read(name, one)
            for name, one in given["commands"].items()
        }
        for name in (name for name, one in commands.items() if len(json.dumps(one)) > MOST_BYTES):
            raise ConfigError(
                f"the command '{name}' is over {MOST_BYTES // 1000} kB long. Put it into a script, "
                "and name that under `files`."
            )
        return {**given, "commands": commands, "files": files, "content": inputs.content(files)}

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"command": name, "content": digest([one, self.settings["content"]])[:8]}
            for name, one in self.settings.get("commands", {}).items()
        ]

    def rough_seconds(self, case: Case) -> float:
        return 1

    def refusal(self, case: Case, kind: str) -> str | None:
        if kind not in LIBRARY_OS or self.rough_footprint(case):
            return None
        return (
            f"'{case['command']}' does not say what {kind} has to load. Give it `program`, "
            "`memory` and `threads`, as in `{run: ./bench 10, program: ./bench, memory: 1GiB}`."
        )

    def rough_footprint(self, case: Case) -> Footprint | None:
        own = self.settings["commands"][case["command"]]
        return program.footprint(own) if "program" in own else None

    def time_limit(self, case: Case) -> int:
        return max(1, round(amount(self.settings.get("time_limit", inputs.DEFAULT_LIMIT))))

    def prepare(self, site: Site, case: Case) -> Job:
        own, content = self.settings["commands"][case["command"]], self.settings["content"]
        kept, work = (f"{site.host.workdir}/command-{one}" for one in (content, "work"))
        programs.provide(
            site.host, inputs.staged(site.study, self.settings["files"], content), kept
        )
        # Written back now, or the kernel would do it while the run is timed.
        fresh = f"""[ ! -e {quote(work)} ] || chmod -R u+w {quote(work)}; rm -rf {quote(work)}
cp -a --reflink=auto {quote(kept)} {quote(work)}; find {quote(work)} -type f -exec sync {{}} +"""
        # `parse` sees no settings, so the output begins with them.
        steps = ['printf "%s\\n" "$2"']
        if "pattern" in own:
            steps.append(ONCE)
        else:
            steps.append(f"(\n{TIMER})")
        failed = (
            """|| { status=$?; printf "\\nthe command '%s' failed\\n" "$3" >&2; exit $status; }"""
        )
        script = "\n".join(steps) + f" {failed}\nprintf %s {quote(END)}"

        def reset() -> None:
            site.host.run(fresh, 3600)

        words = [program.embed(own) if "program" in own else own["run"], json.dumps(own)]
        job = Job(["/bin/sh", "-c", script, "sh", *words, case["command"]], cwd=work, reset=reset)
        if "program" not in own:
            return job
        path = program.locate(site, own, kept)
        return replace(
            job, embedded=[path], programs=(path,), footprint=program.footprint(own, work)
        )

    def parse(self, stdout: str) -> list[Sample]:
        header, _, output = stdout.partition("\n")
        if not output.endswith(END):
            raise BadRun("the command's output was cut short")
        own, output = json.loads(header), output.removesuffix(END)
        if "pattern" in own:
            value = number(own["pattern"], re.sub(r"\r\n?", "\n", output.rstrip("\n")))
            return [Sample(own["metric"], own["unit"], [value])]
        values = re.findall(r"^(\d+) (\d+)$", output, re.MULTILINE)
        if len(values) != VALUES:
            raise BadRun(f"there are {len(values)} of {VALUES} times")
        return [Sample("time", "s", [int(took) / int(loops) / 1e9 for loops, took in values])]

    def count_work(self, case: Case, stdout: str) -> float:
        """The timer doubles its loops from 1, and then takes its values with as many."""
        header, _, output = stdout.partition("\n")
        return 1 if "pattern" in json.loads(header) else (2 + VALUES) * int(output.split()[0]) - 1

    def check(self, study: Study, case: Case, stdout: str) -> None:
        """Only the command knows its answer, and says so by its exit status."""

    def redact(self, stdout: str) -> str:
        header, _, output = stdout.partition("\n")
        if "pattern" not in json.loads(header):
            times = "".join(re.findall(r"^\d+ \d+\n", output, re.MULTILINE))
            return f"{json.dumps({'run': LEFT_OUT})}\n{times}{END}"
        (sample,) = self.parse(stdout)
        own = {"run": LEFT_OUT, "pattern": "(.+)", "metric": sample.metric, "unit": sample.unit}
        return f"{json.dumps(own)}\n{sample.values[0]!r}{END}"

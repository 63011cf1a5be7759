"""The user's schema and queries, on one node of an engine."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from shlex import quote
from typing import Any

from teecost.config.model import Scale
from teecost.config.syntax import amount
from teecost.engines import ENGINES
from teecost.engines.base import PRIVATE, Client, Roles, State
from teecost.engines.drivers.queries import Statement, Table
from teecost.engines.engine import Engine
from teecost.errors import BadRun, ConfigError, suggest
from teecost.experiments.base import Case, Find, Sample
from teecost.experiments.databases.database import DatabaseExperiment, venue_of
from teecost.experiments.databases.tpch.session import DRIVERS
from teecost.experiments.own import answers, inputs, sql_files
from teecost.files import digest
from teecost.hosts.job import SERVER, Job
from teecost.study import Study
from teecost.targets.base import Target

# Of a file that only reads. The first warms up.
REPETITIONS = 4
HEADER = re.compile(rf"({'|'.join(DRIVERS)}) (\w+) (\d+) (\d+) (compared|varying)\n")
SETTINGS = {
    "description": "the engine's settings, as in `{shared_buffers: 4GB}`",
    "type": "object",
    "propertyNames": {"description": "a setting's name", "pattern": r"^[A-Za-z][\w.]*$"},
    "additionalProperties": inputs.text_schema("a setting's value"),
}
NAMES = {
    "description": "a list of queries, each by its file's name without .sql",
    "type": "array",
    "items": {"description": "a query's name", "type": "string"},
}


def _statements(path: Path) -> list[str]:
    text = sql_files.read(path)
    try:
        found = sql_files.statements(text)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None
    if not found:
        raise ConfigError(f"{path} holds no statement. Write one, or remove the file.")
    return found


def _queries(folder: Path, schema: Path) -> dict[str, list[str]]:
    found = {}
    for name, file in inputs.listing(folder, "" if folder.is_dir() else folder.name).items():
        hidden = any(part.startswith(".") for part in Path(name).parts)
        if name.lower().endswith(".sql") and not hidden and not schema.samefile(file):
            if name[:-4] in found or not name.isprintable():
                raise ConfigError(f"{file!r} needs a printable name of its own. Rename it.")
            found[name[:-4]] = _statements(Path(file))
    if not found:
        raise ConfigError(f"{folder} holds no query. Put each in a file whose name ends in .sql.")
    return found


def _naming(client: Client, text: str, what: str) -> str:
    """Runs SQL. A failure ends in one line with `what` and the engine's error."""
    log = "output/sql.log"
    cause = f"{{ grep -E -m 1 -o 'ERROR:.*|^[A-Za-z ]+ Error:.*' {log} || tail -n 2 {log}; }}"
    failed = f"{{ printf '%s failed: ' {quote(what)}; {cause}; exit 1; }} >&2"
    return f"{client.sql(client.file(text))} 2>{log} || {failed}\n"


def _executions(stdout: str) -> tuple[list[list[tuple[float, Table]]], bool]:
    """For each repetition, each statement's time and result; and whether those have to agree."""
    if not (header := HEADER.match(stdout)):
        raise BadRun("the session did not begin")
    engine, mark, repetitions, each, rule = header.groups()
    sections, count = re.split(rf"(?m)^== {mark}\n", stdout)[1:], int(each)
    if len(sections) != int(repetitions) * count:
        raise BadRun(f"there are {len(sections)} of {int(repetitions) * count} results")
    csv.field_size_limit(max(csv.field_size_limit(), len(stdout)))
    found = [DRIVERS[engine].answer(re.sub(r"(== session\n)+\Z", "", one)) for one in sections]
    return [found[n : n + count] for n in range(0, len(found), count)], rule == "compared"


def _answers(stdout: str) -> list[list[Table]]:
    """Give each repetition's results, unless they may vary."""
    repetitions, compared = _executions(stdout)
    return [[table for _, table in one] for one in repetitions] if compared else []


class Sql(DatabaseExperiment):
    name = "sql"
    is_own = True
    mechanisms = ("proxied", "plain")
    required_settings = ("schema", "queries")
    setting_schemas: Mapping[str, Any] = {
        **DatabaseExperiment.setting_schemas,
        "schema": inputs.PATH | {"description": "the file of SQL that makes and fills the tables"},
        "queries": inputs.PATH | {"description": "the folder of .sql files"},
        "data": inputs.PATH,
        "varying": NAMES,
        "writing": NAMES,
        **{name: SETTINGS for name, driver in DRIVERS.items() if driver.takes_settings},
        "time_limit": inputs.TIME,
    }

    def runs_on(self, engine: Engine) -> bool:
        return engine.name in DRIVERS

    @property
    def named(self) -> list[str]:
        """Whoever gives an engine's settings has asked for that engine."""
        return super().named or [name for name in DRIVERS if name in self.settings]

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        given, path = super().read_settings(given, find), find(given["schema"])
        text = sql_files.read(path)
        # Splitting a schema can fail, so that is left to the engines that need it and are named.
        schema = dict.fromkeys(DRIVERS, text) | {
            name: DRIVERS[name].own_schema(text, lambda: _statements(path))
            for name in given.get("engines", ())
        }
        queries = _queries(find(given["queries"]), path)
        for key in ("varying", "writing"):
            for name in (one for one in given.get(key, ()) if one not in queries):
                raise ConfigError(f"`{key}` names no query '{name}'. {suggest(name, queries)}")
        data: dict[str, str] = {}
        if "data" in given:
            folder = find(given["data"])
            data = inputs.listing(folder, "" if folder.is_dir() else folder.name)
        read = {"schema": schema, "queries": queries, "data": data, "content": inputs.content(data)}
        return {**given, **read}

    def workloads_on(self, engine: Engine, scale: Scale) -> list[Case]:
        def content(name: str) -> str:
            marked = [name in self.settings.get(key, ()) for key in ("varying", "writing")]
            query = self.settings["queries"][name]
            return digest([self._recipe(engine.name), self._server(engine.name), query, marked])[:8]

        return [{"query": one, "content": content(one)} for one in self.settings.get("queries", ())]

    def _recipe(self, engine: str) -> list[str]:
        return [self.settings["schema"][engine], self.settings["content"]]

    def _server(self, engine: str) -> dict[str, str]:
        return DRIVERS[engine].own_settings() | dict(self.settings.get(engine, {}))

    def rough_seconds(self, case: Case) -> float:
        return 1

    def time_limit(self, case: Case) -> int:
        return max(1, round(amount(self.settings.get("time_limit", inputs.DEFAULT_LIMIT))))

    def _state(self, study: Study, case: Case) -> State:
        engine, data = case["engine"], self.settings["data"]

        def load(client: Client) -> str:
            driver = DRIVERS[engine]
            schema = _naming(client, self.settings["schema"][engine], "the schema")
            return (
                driver.before_loading(client, list(data)) + schema + driver.after_own_schema(client)
            )

        def folder() -> Path:
            return inputs.staged(study, data, self.settings["content"])

        limit = max(self.time_limit(case), 3600)
        return State("sql", self._recipe(engine), load, limit, folder if data else None)

    def prepare_for(self, target: Target, site: Roles, case: Case) -> Job:
        engine, name = case["engine"], case["query"]
        state = self._state(site(SERVER).study, case)
        nodes = ENGINES[engine].cluster(
            site, PRIVATE, state, self._server(engine), venue_of(target, case)
        )
        parts = self.settings["queries"][name]
        writes = name in self.settings.get("writing", ()) or any(map(sql_files.writes, parts))
        # No result holds this line, as it may hold any other.
        mark, repetitions = digest(case)[:24], 1 if writes else REPETITIONS
        text = "".join(DRIVERS[engine].timed(mark, Statement(one)) for one in parts)
        rule = "varying" if name in self.settings.get("varying", ()) else "compared"
        # `parse` and `check` see no settings, so the output begins with them.
        script = f"echo {engine} {mark} {repetitions} {len(parts)} {rule}\n"
        script += _naming(nodes.client, text * repetitions, f"the query '{name}'")
        return nodes.job(script, {}, writes)

    def parse(self, stdout: str) -> list[Sample]:
        times = [sum(seconds for seconds, _ in one) for one in _executions(stdout)[0]]
        return [Sample("time", "s", times[1:] or times)]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        answers.require_agreement(case["query"], _answers(stdout), "repetitions")

    def compare(self, case: Case, stdout: str, twin: str) -> None:
        both = _answers(twin)[:1] + _answers(stdout)[:1]
        answers.require_agreement(case["query"], both, "the two sides")

    def redact(self, stdout: str) -> str:
        """Keep of each result only its last line, which has the time."""
        mark = stdout.split(maxsplit=2)[1]
        header, *sections = re.split(rf"(?m)^== {mark}\n", stdout)
        times = (re.sub(r"(== session\n)+\Z", "", one)[:-1].rpartition("\n")[2] for one in sections)
        return header.partition("\n")[0] + "\n" + "".join(f"== {mark}\n{one}\n" for one in times)

"""The user's queries, on one node of an engine or on servers that already run.

Each run starts one node, with the client beside it. On PostgreSQL, short queries share theirs. The
engine first says, in a read-only session, whether a file writes. One that only reads runs once to
warm up, and then three times, of which the median counts; a short one is looped each time. One that
writes runs once, with cold buffers, on a fresh copy of the database. The column `warm` says which.
Times are the client's, and include the transfer of the rows. After the timing, PostgreSQL and
DuckDB give the `plan` for the first values, and PostgreSQL `buffers_hit` and `buffers_read`. The
summary shows plans that differ between the sides.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from teecost.config.model import Scale
from teecost.engines import ENGINES
from teecost.engines.base import PRIVATE
from teecost.engines.engine import Engine
from teecost.errors import ConfigError, TeecostError, suggest
from teecost.experiments.base import Case, Find, Hosts, Sample
from teecost.experiments.databases.database import DatabaseExperiment, venue_of
from teecost.experiments.databases.tpch.session import DRIVERS
from teecost.experiments.own import (
    answers,
    database,
    inputs,
    parameters,
    psql_session,
    read_only,
    shared_session,
    sql_files,
    statement_session,
)
from teecost.experiments.own.database import POSTGRES
from teecost.experiments.own.session import Query, Trial
from teecost.files import digest
from teecost.hosts.job import Job, Shared
from teecost.study import Study

NAMES = {
    "description": "a list of queries, each by its file's name without .sql",
    "type": "array",
    "items": {"description": "a query's name", "type": "string"},
}


def _queries(folder: Path, besides: list[Path]) -> dict[str, str]:
    """Give each query's text by its name. The files `besides` may lie among them."""
    queries = {}
    for name, file in inputs.listing(folder, "" if folder.is_dir() else folder.name).items():
        hidden = any(part.startswith(".") for part in Path(name).parts)
        if (
            name.lower().endswith(".sql")
            and not hidden
            and not any(b.samefile(file) for b in besides)
        ):
            if name[:-4] in queries or not name.isprintable():
                raise ConfigError(f"{file!r} needs a printable name of its own. Rename it.")
            text = sql_files.read(Path(file))
            try:
                queries[name[:-4]] = psql_session.without_display_commands(text)
            except ConfigError as error:
                raise ConfigError(f"{file}: {error}") from None
            if not sql_files.gist(queries[name[:-4]]):
                raise ConfigError(f"{file} holds no statement. Write one, or remove the file.")
    if not queries:
        raise ConfigError(f"{folder} holds no query. Put each in a file whose name ends in .sql.")
    return queries


def _reader(stdout: str) -> ModuleType:
    return psql_session if stdout.startswith("{") else statement_session


class Sql(database.OwnDatabase):
    name = "sql"
    drivers = DRIVERS
    setting_schemas: Mapping[str, Any] = {
        **DatabaseExperiment.setting_schemas,
        **database.SCHEMAS,
        "queries": inputs.PATH | {"description": "the folder of .sql files"},
        "parameters": parameters.SCHEMA,
        "weights": {
            "description": "by query, how often it runs, as in `{by-id: 900, report: 2}`",
            "type": "object",
            "additionalProperties": {
                "description": "a number above zero",
                "type": ["string", "integer"],
                "pattern": r"^(?=[0-9.]*[1-9])[0-9]{1,18}(\.[0-9]{1,9})?$(?!\n)",
            },
        },
        "varying": NAMES,
        "writing": NAMES,
        **{name: database.SETTINGS for name, driver in DRIVERS.items() if driver.takes_settings},
    }

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        given = super().read_settings(given, find)
        loading = given["schema"].files.values() if "schema" in given else ()
        queries = _queries(find(given["queries"]), list(map(Path, loading)))
        for key in ("varying", "writing", "parameters", "weights"):
            for name in (name for name in given.get(key, ()) if name not in queries):
                raise ConfigError(f"`{key}` names no query '{name}'. {suggest(name, queries)}")
        for name in sorted(queries.keys() - given.get("weights", queries).keys()):
            raise ConfigError(f"`weights` lacks the query '{name}'. Give each query its weight.")
        queries = {name: parameters.with_names(text) for name, text in queries.items()}
        sets = {
            name: parameters.read(name, queries[name], values, find)
            for name, values in given.get("parameters", {}).items()
        }
        for name, text in queries.items():
            parameters.require_numbered(name, text, sets.get(name, [{}]))
        for name, text in queries.items() if database.is_guarded(given) else ():
            if write := read_only.find_write(text):
                raise ConfigError(f"the query '{name}' may write by {write}. {database.READ_ONLY}")
        identity = digest([queries, sets, given["recipes"], given.get("writing")])
        return given | {"queries": queries, "parameters": sets, "identity": identity}

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        if not (settings := self.settings):
            return []
        # The hash is `digest` of one list. Its long start is the same for all, and is hashed once.
        shared = [settings["recipes"][engine.name], self._server(engine.name)]
        start = hashlib.sha256(json.dumps(shared, sort_keys=True)[:-1].encode())
        cases = []
        for name, text in settings["queries"].items():
            marked = [name in settings.get(key, ()) for key in ("varying", "writing")]
            further = filter(None, [settings["parameters"].get(name), settings.get("search_path")])
            query, whole = [sql_files.gist(text), marked, *further], start.copy()
            whole.update(f", {json.dumps(query, sort_keys=True)[1:]}".encode())
            cases.append({"query": name, "content": whole.hexdigest()[:8]})
        return cases

    def _server(self, engine: str) -> dict[str, str]:
        return DRIVERS[engine].own_settings() | dict(self.settings.get(engine, {}))

    def refusal(self, case: Case, kind: str) -> str | None:
        if self.settings["parameters"].get(case["query"]) == []:
            return f"'{case['query']}' has no values yet. Add rows to its file under `parameters`."
        return super().refusal(case, kind)

    def rough_seconds(self, case: Case) -> float:
        return 1

    def _query(self, case: Case) -> Query:
        name = case["query"]
        sets = self.settings["parameters"].get(name, [{}])
        text = parameters.with_plain_names(self.settings["queries"][name], sets[0])
        compared = name not in self.settings.get("varying", ())
        return Query(
            name, text, sets, compared, digest([name, case["content"]])[:24], self.is_guarded
        )

    def _try(self, hosts: Hosts, case: Case, query: Query) -> Trial:
        """Let the engine say whether the query writes. A wrong one fails here, before any pair."""
        engine = case["engine"]
        nodes = self.cluster(hosts, case, PRIVATE, self._server(engine))
        client = nodes.client
        if self.is_running:
            # Nothing restores the user's server, so the trial is guarded even with `allow_writes`.
            if read_only.find_write(query.text):
                return Trial(writes=True)
            query = replace(query, guarded=True)

        def execute() -> Trial:
            if engine == POSTGRES:
                script = self.session_settings + psql_session.trial_script(client, query)
            else:
                script = statement_session.trial_script(client, engine, query)
            done = client.site.execute(nodes.job(script, {}, False), None, self.time_limit)
            if done.error:
                raise TeecostError(f"the query '{query.name}' failed: {done.error}")
            files = {name: data.decode(errors="replace") for name, data in done.files.items()}
            if engine != POSTGRES:
                return statement_session.read_trial(query, files)
            trial = psql_session.read_trial(query, files, is_alone=not self.is_running)
            if trial.writes:
                nodes.job("", {}).reset()  # it may have found a way to write to this copy
            return trial

        return client.site.once(("trial", engine, query.mark, client.database), execute)

    def _try_short_ones(self, hosts: Hosts, case: Case) -> dict[str, Trial]:
        """Try all queries that may share a session at once. Give the trials of those that do."""
        nodes = self.cluster(hosts, case, PRIVATE, self._server(POSTGRES))
        client = nodes.client

        def execute() -> dict[str, Trial]:
            cases = self.workloads(ENGINES[POSTGRES], "quick")
            queries = [
                replace(query, guarded=self.is_running)
                for own in cases
                if self.settings["parameters"].get(own["query"]) != []
                and own["query"] not in self.settings.get("writing", ())
                and shared_session.may_share(query := self._query(own))
            ]
            if len(queries) < 2:
                return {}
            script = self.session_settings + shared_session.trials_script(client, queries)
            done = client.site.execute(nodes.job(script, {}, False), None, 60 + len(queries))
            trials = shared_session.read_trials(
                queries, done.files["stdout"].decode(errors="replace")
            )
            return {
                query.name: trial
                for query in queries
                if (trial := trials.get(query.name)) and shared_session.is_short(query, trial)
            }

        return client.site.once(("short ones", self.settings["identity"], client.database), execute)

    def _short(self, hosts: Hosts, case: Case, query: Query, trial: Trial) -> Job:
        """Give the job of a short query by itself, which can be joined with those of others."""
        venue = venue_of(hosts.target, case)
        nodes = self.cluster(hosts, case, PRIVATE, self._server(POSTGRES), venue)

        def join(pieces: list[str]) -> Job:
            script = self.session_settings + shared_session.run_script(nodes.client, pieces)
            job = replace(nodes.job(script, {"buffers": "warm"}, False), time_limit=self.time_limit)
            return self.completed(job, hosts, case, needs_rows=True)

        piece = shared_session.piece(nodes.client, query, trial)
        return replace(join([piece]), shared=Shared(piece, join))

    def split(self, stdout: str) -> list[str]:
        return shared_session.split(stdout)

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        engine, query = case["engine"], self._query(case)
        if engine == POSTGRES and (short := self._try_short_ones(hosts, case).get(query.name)):
            return self._short(hosts, case, query, short)
        trial = self._try(hosts, case, query)
        if query.name in self.settings.get("writing", ()):
            trial = Trial(True, statements=trial.statements)
        if trial.writes and self.is_guarded:
            raise TeecostError(f"the query '{query.name}' writes. {database.READ_ONLY}")
        nodes = self.cluster(
            hosts, case, PRIVATE, self._server(engine), venue_of(hosts.target, case)
        )
        if engine == POSTGRES:
            script = self.session_settings + psql_session.run_script(nodes.client, query, trial)
        else:
            script = statement_session.run_script(nodes.client, engine, query, trial)
        tools = {"buffers": "cold" if trial.writes else "warm"}
        job = replace(nodes.job(script, tools, trial.writes), time_limit=self.time_limit)
        return self.completed(job, hosts, case, needs_rows=not trial.writes)

    def parse(self, stdout: str) -> list[Sample]:
        outcome = _reader(stdout).outcome(stdout)
        return [Sample("time", "s", outcome.times, notes=outcome.notes)]

    def count_work(self, case: Case, stdout: str) -> float:
        return float(_reader(stdout).outcome(stdout).passes)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        answers.require_agreement(case["query"], _reader(stdout).answers(stdout), "repetitions")

    def compare(self, case: Case, stdout: str, twin: str) -> None:
        both = [answer for text in (twin, stdout) for answer in _reader(text).answers(text)[:1]]
        answers.require_agreement(case["query"], both, "the two sides")

    def redact(self, stdout: str) -> str:
        return str(_reader(stdout).redact(stdout))

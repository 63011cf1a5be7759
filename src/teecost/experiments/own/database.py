"""What `sql` and `transactions` share: a database that teecost loads, or running servers."""

import csv
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from shlex import quote
from textwrap import shorten
from typing import Any

from teecost.config.model import Comparison, Scale
from teecost.engines import ENGINES
from teecost.engines.base import PRIVATE, Client, Cluster, State
from teecost.engines.postgres import running
from teecost.engines.postgres.home import USER
from teecost.engines.storage import ORDINARY, Venue
from teecost.errors import ConfigError, TeecostError
from teecost.experiments.base import Case, Find, Hosts
from teecost.experiments.databases.database import DatabaseExperiment
from teecost.experiments.databases.tpch.session import DRIVERS
from teecost.experiments.own import inputs, schema
from teecost.experiments.schemas import BOOLEAN
from teecost.files import digest
from teecost.hosts.job import CLIENT, SERVER, Job
from teecost.hosts.setup import Setup
from teecost.study import Study
from teecost.targets.confidential import KINDS

POSTGRES = "postgres"
SETTINGS = {
    "description": "the engine's settings, as in `{shared_buffers: 4GB}`",
    "type": "object",
    "propertyNames": {"description": "a setting's name", "pattern": r"^[A-Za-z][\w.]*$"},
    "additionalProperties": inputs.text_schema("a setting's value"),
}
SCHEMAS = {
    "schema": inputs.PATH | {"description": "a file of SQL, or a dump of pg_dump"},
    "data": inputs.PATH,
    "database": inputs.text_schema("the name of one of the dump's databases"),
    "role": inputs.text_schema("the role as which the SQL runs"),
    "locale": inputs.text_schema("a locale that the hosts have, such as en_US.UTF-8"),
    "search_path": inputs.text_schema("schemas with commas between them, as in `shop, public`"),
    "connections": {
        "description": "by target, what psql takes as a database, as in `{plain: service=shop}`",
        "type": "object",
        "minProperties": 1,
        "additionalProperties": {"description": "a connection string", "type": "string"},
    },
    "allow_writes": BOOLEAN,
    "time_limit": inputs.TIME,
    POSTGRES: SETTINGS,
}
READ_ONLY = (
    "teecost keeps a server that already runs read-only. If it may change that database, add "
    "`allow_writes: true`."
)
# The locale of a database for which neither the config nor the dump names one.
LOCALE = "C.UTF-8"
# Its locale; whether it has a row; the tables and roles that row-level security is about; its size.
DESCRIBE = """select (select datcollate from pg_database where datname = current_database()),
    coalesce(sum(pg_relation_size(oid)), 0) > 0,
    string_agg(relname::text, ', ') filter (where relrowsecurity),
    (select string_agg(rolname::text, ', ' order by rolname) from pg_roles where oid >= 16384),
    coalesce(sum(pg_total_relation_size(oid)), 0)
from pg_class where relkind in ('r', 'p', 'm') and oid >= 16384;
"""
# With :'name', PostgreSQL says in which schemas it has a table, a function or a type.
SCHEMAS_WITH = """select string_agg(distinct nspname, ', ') from pg_namespace where oid in (
    select relnamespace from pg_class where relname = :'name'
    union select pronamespace from pg_proc where proname = :'name'
    union select typnamespace from pg_type where typname = :'name'
) and nspname <> all (current_schemas(true)) and nspname <> 'information_schema';
"""


def is_guarded(settings: Mapping[str, Any]) -> bool:
    """Whether the servers are the user's, and must not be written to."""
    return "connections" in settings and settings.get("allow_writes") != "true"


def advising(client: Client, log: str) -> str:
    """Give a script that prints the fix if the first error in `log` is one of the search path."""
    missing = r's/.*\(relation\|function\|type\) "\{0,1\}\([^"(]*\).* does not exist.*/\2/p'
    ask = f'{client.sql(client.file(SCHEMAS_WITH))} --no-align --tuples-only --set=name="$name"'
    return f"""name=$(sed -n {quote(missing)} {log} | head -n 1)
if [ -n "$name" ] && found=$({ask}) && [ -n "$found" ]; then
    printf 'It is outside the search path. Add `search_path: %s, public`\\n' "$found"
fi
"""


class OwnDatabase(DatabaseExperiment):
    @property
    def is_running(self) -> bool:
        """Whether the servers are the user's."""
        return "connections" in self.settings

    @property
    def is_guarded(self) -> bool:
        return is_guarded(self.settings)

    @property
    def named(self) -> list[str]:
        """The user's SQL is written for an engine, so no other ever runs it in that one's place."""
        return super().named or [name for name in DRIVERS if name in self.settings] or [POSTGRES]

    def read_settings(self, given: Mapping[str, Any], find: Find) -> dict[str, Any]:
        given = super().read_settings(given, find)
        if ("schema" in given) == ("connections" in given):
            raise ConfigError(
                f"{self.name} needs either `schema:`, with a file of SQL or a dump, or "
                "`connections:`, with servers that already run."
            )
        if "schema" not in given:
            return self._read_connections(given)
        loaded, data = schema.read(find(given["schema"])), dict[str, str]()
        if "data" in given:
            folder = find(given["data"])
            data = inputs.listing(folder, "" if folder.is_dir() else folder.name)
        texts = dict.fromkeys(DRIVERS, loaded.text or inputs.content(loaded.files))
        # Splitting a schema can fail, so that is left to the engines that need it and are named.
        for name in {*given.get("engines", ()), *(DRIVERS.keys() & given.keys())} - {POSTGRES}:
            texts[name] = schema.as_text(loaded, name, DRIVERS[name])
        chosen = [given["database"]] if "database" in given else []
        chosen += [{key: given[key]} for key in ("role", "locale") if key in given]
        for key in given.keys() & {"database", "role", "locale", "search_path"}:
            if set(given.get("engines") or DRIVERS.keys() & given.keys()) - {POSTGRES}:
                raise ConfigError(
                    f"only PostgreSQL takes `{key}`. Remove it, or the other engines."
                )
        recipes = {name: [text, inputs.content(data), *chosen] for name, text in texts.items()}
        return {**given, "schema": loaded, "data": data, "recipes": recipes}

    def _read_connections(self, given: dict[str, Any]) -> dict[str, Any]:
        for target, connection in given["connections"].items():
            running.require_no_password(target, connection)
        for key in given.keys() & {"data", "database", "role", "locale", *DRIVERS}:
            raise ConfigError(f"`{key}` is for a database that teecost loads. Remove it.")
        if given.get("engines", [POSTGRES]) != [POSTGRES]:
            raise ConfigError("`connections` lead to PostgreSQL. Remove `engines`.")
        return given | {"recipes": {POSTGRES: [given.get("allow_writes") == "true"]}}

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        cases = super().grid(scale, comparison)
        if not self.is_running:
            return cases
        both = [
            self.settings["connections"].get(s.name)
            for s in (comparison.target, comparison.baseline)
        ]
        return [case | {"servers": digest(both)[:8] if all(both) else ""} for case in cases]

    def refusal(self, case: Case, kind: str) -> str | None:
        if self.is_running and kind not in ("plain", *KINDS):
            return (
                f"a server that already runs cannot be launched under {kind}. Compare it on a "
                "confidential VM, or give a `schema` in place of `connections`."
            )
        if case.get("servers") == "":
            known = ", ".join(self.settings["connections"])
            return f"`connections` has {known}, and needs both targets of this comparison by name."
        return super().refusal(case, kind)

    def needs(self, case: Case) -> dict[str, set[str]]:
        if self.is_running:
            return {CLIENT: {"psql", *self.driver_needs(ENGINES[POSTGRES])}}
        return super().needs(case)

    @property
    def time_limit(self) -> int:
        return inputs.time_limit(self.settings)

    @property
    def session_settings(self) -> str:
        """The first lines of a script whose client is PostgreSQL's."""
        lines = "export PGCLIENTENCODING=UTF8\n"
        if role := self.settings.get("role"):
            lines += f"export PGUSER={quote(role)}\n"
        if path := self.settings.get("search_path"):
            escaped = path.replace("\\", "\\\\").replace(" ", "\\ ")
            lines += f'export PGOPTIONS="${{PGOPTIONS:-}}"{quote(f" -c search_path={escaped}")}\n'
        return lines

    def _state(self, study: Study, case: Case) -> State:
        engine, loaded, data = case["engine"], self.settings["schema"], self.settings["data"]
        driver, recipe = DRIVERS[engine], self.settings["recipes"][engine]
        files = data | (loaded.files if engine == POSTGRES else {})

        def load(client: Client) -> str:
            if engine == POSTGRES:
                script = f"(\n{schema.into_postgres(client, loaded, self.settings)})\n"
            else:
                script = schema.naming(client, client.file(recipe[0]), quote("the schema"))
            before = driver.before_loading(client, list(data))
            return before + script + driver.after_own_schema(client)

        def folder() -> Path:
            return schema.staged(study, loaded, files, self.settings.get("database", ""))

        limit, locale = max(self.time_limit, 3600), self.settings.get("locale", LOCALE)
        return State("sql", [*recipe, locale], load, limit, folder if files else None, locale)

    def inspect(self, hosts: Hosts, case: Case) -> Setup:
        if self.is_running:
            return self._running(hosts).setup
        site = hosts(SERVER)
        # Staging a dump reads it to its end, which shows whether it is whole.
        if case["engine"] == POSTGRES and (stage := self._state(site.study, case).data):
            site.once(("staged", self.name), stage)
        return {}

    def _running(self, hosts: Hosts) -> running.RunningServer:
        name, connection = hosts.spec.name, self.settings["connections"][hosts.spec.name]
        return hosts(SERVER).once(
            (name, connection, self.is_guarded),
            lambda: running.connect(hosts, name, connection, not self.is_guarded),
        )

    def completed(self, job: Job, hosts: Hosts, case: Case, needs_rows: bool) -> Job:
        """Add the database's locale to a job. Refuse one that cannot be what the user meant."""
        if self.is_running or case["engine"] != POSTGRES:
            return job
        nodes = self.cluster(hosts, case, PRIVATE, {})
        client = nodes.client

        def describe() -> list[str]:
            asking = nodes.job(client.sql(client.file(DESCRIBE)), {}, writes=False)
            if (done := client.site.execute(asking, None, self.time_limit)).error:
                raise TeecostError(f"the loaded database does not answer: {done.error}")
            return list(csv.reader(done.files["stdout"].decode(errors="replace").splitlines()))[1]

        key = ("described", digest(self.settings["recipes"][POSTGRES]))
        locale, has_rows, secured, roles, size = client.site.once(key, describe)
        if secured and "role" not in self.settings:
            raise TeecostError(
                f"row-level security decides who sees which rows of {shorten(secured, 100)}. Add "
                f"`role:` with your application's role ({shorten(roles, 200) or 'none is known'}), "
                f"or `role: {USER}` for a superuser, who sees all."
            )
        if needs_rows and has_rows != "t" and self.settings["schema"].source.is_dump:
            raise TeecostError(
                f"{self.settings['schema'].path.name} has no rows. Dump the database with its "
                "data, or write a schema that includes the dump by \\ir and then adds rows."
            )
        # Runs from before a locale was recorded had C, and go on with those that still have it.
        settings = job.tools["postgres settings"] + f" locale={locale}" * (locale != "C")
        tools = job.tools | {"postgres settings": settings, "locale": locale}
        return replace(job, tools=tools, data_bytes=int(size))

    def cluster(
        self,
        hosts: Hosts,
        case: Case,
        layout: str,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        if self.is_running:
            return self._running(hosts)
        state = self._state(hosts(SERVER).study, case)
        return ENGINES[case["engine"]].cluster(hosts, layout, state, settings, venue)

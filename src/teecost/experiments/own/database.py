"""What `sql` and `transactions` share: a database that teecost loads, or running servers."""

import copy
from collections.abc import Mapping
from pathlib import Path
from shlex import quote
from typing import Any, Self

from teecost.config.model import Comparison, Scale, TargetSpec
from teecost.config.syntax import amount
from teecost.engines import ENGINES
from teecost.engines.base import Client, Cluster, Roles, State
from teecost.engines.postgres import running
from teecost.engines.storage import ORDINARY, Venue
from teecost.errors import ConfigError
from teecost.experiments.base import Case, Find
from teecost.experiments.databases.database import DatabaseExperiment
from teecost.experiments.databases.tpch.session import DRIVERS
from teecost.experiments.own import inputs, schema
from teecost.files import digest
from teecost.hosts.job import CLIENT, SERVER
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
    "search_path": inputs.text_schema("schemas with commas between them, as in `shop, public`"),
    "connections": {
        "description": "by target, what psql takes as a database, as in `{plain: service=shop}`",
        "type": "object",
        "minProperties": 1,
        "additionalProperties": {"description": "a connection string", "type": "string"},
    },
    "allow_writes": {"description": "true or false", "enum": ["true", "false"]},
    "time_limit": inputs.TIME,
    POSTGRES: SETTINGS,
}
READ_ONLY = (
    "teecost keeps a server that already runs read-only. If it may change that database, add "
    "`allow_writes: true`"
)
# With :'name', PostgreSQL says in which schemas it has a table, a function or a type.
SCHEMAS_WITH = """select string_agg(distinct nspname, ', ') from pg_namespace where oid in (
    select relnamespace from pg_class where relname = :'name'
    union select pronamespace from pg_proc where proname = :'name'
    union select typnamespace from pg_type where typname = :'name'
) and nspname <> all (current_schemas(true)) and nspname <> 'information_schema';
"""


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
    is_own = True
    mechanisms = ("proxied", "plain")
    # Set by `on_target`: whose connection to take.
    _target = ""

    @property
    def is_running(self) -> bool:
        """Whether the servers are the user's."""
        return "connections" in self.settings

    @property
    def allows_writes(self) -> bool:
        return not self.is_running or self.settings.get("allow_writes") == "true"

    @property
    def named(self) -> list[str]:
        """Whoever gives an engine's settings, or what only PostgreSQL takes, has asked for it."""
        if named := super().named or [name for name in DRIVERS if name in self.settings]:
            return named
        loaded = self.settings.get("schema")
        return [POSTGRES] if self.is_running or (loaded and loaded.text is None) else []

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
        recipes = {name: [text, inputs.content(data), *chosen] for name, text in texts.items()}
        return {**given, "schema": loaded, "data": data, "recipes": recipes}

    def _read_connections(self, given: dict[str, Any]) -> dict[str, Any]:
        for target, connection in given["connections"].items():
            running.require_no_password(target, connection)
        for key in given.keys() & {"data", "database", *DRIVERS}:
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

    def needs_by_role(self, scale: Scale, comparison: Comparison) -> dict[str, set[str]]:
        if self.is_running:
            return {CLIENT: {"psql", *self.driver_needs(ENGINES[POSTGRES])}}
        return super().needs_by_role(scale, comparison)

    def on_target(self, target: TargetSpec) -> Self:
        if not self.is_running:
            return self
        own = copy.copy(self)
        own._target = target.name
        return own

    def time_limit(self, case: Case) -> int:
        return max(1, round(amount(self.settings.get("time_limit", inputs.DEFAULT_LIMIT))))

    @property
    def session_settings(self) -> str:
        """The first lines of a script whose client is PostgreSQL's."""
        lines = "export PGCLIENTENCODING=UTF8\n"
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
                script = schema.naming(client, client.file(recipe[0]), "the schema")
            before = driver.before_loading(client, list(data))
            return before + script + driver.after_own_schema(client)

        def folder() -> Path:
            return inputs.staged(study, files, inputs.content(files))

        limit = max(self.time_limit(case), 3600)
        return State("sql", recipe, load, limit, folder if files else None)

    def cluster(
        self,
        site: Roles,
        case: Case,
        layout: str,
        settings: dict[str, str],
        venue: Venue = ORDINARY,
    ) -> Cluster:
        if self.is_running:
            name, connection = self._target, self.settings["connections"][self._target]
            return site(SERVER).once(
                (name, connection, self.allows_writes),
                lambda: running.connect(site, name, connection, self.allows_writes),
            )
        state = self._state(site(SERVER).study, case)
        return ENGINES[case["engine"]].cluster(site, layout, state, settings, venue)

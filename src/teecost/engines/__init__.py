"""Database servers that a run starts and stops."""

from teecost.engines.base import Engine
from teecost.engines.cockroach import Cockroach
from teecost.engines.postgres import Postgres

ENGINES: dict[str, Engine] = {engine.name: engine for engine in (Postgres(), Cockroach())}

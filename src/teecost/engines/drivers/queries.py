"""What the experiments that time queries need of an engine: tpch, plans and sql."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from teecost.engines.base import Client
from teecost.experiments.sample import Case
from teecost.experiments.tools.explain import Plan

HASH, MERGE, PLANNER = JOINS = ("hash", "merge", "planner")
# A header, then the rows. Every value is text, and NULL is empty.
Table = list[list[str]]


@dataclass(frozen=True)
class Statement:
    # One query, up to its semicolon and line break.
    query: str
    # Statements that print nothing: they change the session for this query, and change it back.
    before: str = ""
    after: str = ""
    # Of one of the user's: whether the engine has said that EXPLAIN takes it.
    has_plan: bool = False


@dataclass(frozen=True)
class Tables:
    """TPC-H's tables. A loading script finds each as input/NAME.csv, with a header."""

    names: tuple[str, ...]
    # SQL that creates them, and SQL that adds their keys and indexes, as PostgreSQL takes it.
    schema: str
    indexes: str


class Driver(ABC):
    """Its scripts are for `Client.sql`. They follow one another in one session, in any order.

    Each prints the line "== NAME", and below it the text that `answer` or `plan` gets.
    """

    # Bytes that TPC-H takes once it is loaded at scale factor 1.
    tpch_bytes: int
    # Whether the experiment sql hands it the settings that a config gives under its name.
    takes_settings = True
    # SQL that makes the session refuse writes, if a job without `writes` does not already.
    read_only = ""

    def parameters(self, scale: str) -> Case:
        """Give what the engine adds to a case of TPC-H, such as its threads."""
        return {}

    @abstractmethod
    def settings(self, case: Case) -> dict[str, str]:
        """Give the engine's settings for TPC-H. The case has `scale_factor`."""

    @abstractmethod
    def load_script(self, tables: Tables) -> str:
        """Give the SQL that creates and fills TPC-H's tables."""

    def own_settings(self) -> dict[str, str]:
        """Give the settings for the user's SQL, which the config may add to."""
        return {}

    def own_schema(self, text: str, statements: Callable[[], list[str]]) -> str:
        """Give the SQL that loads the user's schema. `statements` splits that text."""
        return text

    def split(self, text: str, statements: Callable[[], list[str]]) -> list[Statement]:
        """Give the statements of the user's query. `statements` splits it if the engine cannot."""
        return list(map(Statement, statements()))

    def before_loading(self, client: Client, files: list[str]) -> str:
        """Give a script that lets the engine read these files of input/."""
        return ""

    def after_own_schema(self, client: Client) -> str:
        """Give a script that readies the user's tables, as by gathering statistics."""
        return ""

    def preloading(self) -> str:
        """Give a silent script that reads all tables and indexes into the buffers, if any does."""
        return ""

    @abstractmethod
    def timed(self, name: str, statement: Statement) -> str: ...

    @abstractmethod
    def explained(self, name: str, statement: Statement) -> str:
        """Executes it under EXPLAIN ANALYZE."""

    @abstractmethod
    def answer(self, text: str) -> tuple[float, Table]:
        """Seconds, and the rows below their header. Raises `BadRun` unless `text` is whole."""

    @abstractmethod
    def plan(self, text: str) -> Plan:
        """Raises `BadRun` unless `text` is whole."""


class JoinForcing(Driver):
    """The driver of an engine that can be told which join to use, as the experiment plans needs."""

    @abstractmethod
    def join(self, way: str, template: str) -> Statement:
        """Forces one of JOINS, with memory enough not to spill. `template` has "{join}" between
        its two tables, where JOIN or a hint belongs."""

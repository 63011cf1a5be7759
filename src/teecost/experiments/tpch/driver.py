"""What tpch and plans need of an engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from teecost.engines.base import State
from teecost.experiments.tpch.answers import Table
from teecost.study import Study
from teecost.tools.explain import Plan

HASH, MERGE, PLANNER = JOINS = ("hash", "merge", "planner")


@dataclass(frozen=True)
class Statement:
    # One query, up to its semicolon and line break.
    query: str
    # Statements that print nothing: they change the session for this query, and change it back.
    before: str = ""
    after: str = ""


class Driver(ABC):
    """Its scripts are for `Client.sql`. They follow one another in one session, in any order.

    Each prints the line "== NAME", and below it the text that `answer` or `plan` gets.
    """

    @abstractmethod
    def settings(self, scale_factor: float) -> dict[str, str]: ...

    @abstractmethod
    def state(self, study: Study, scale_factor: float) -> State:
        """The tables of `dataset`."""

    @abstractmethod
    def join(self, way: str, template: str) -> Statement:
        """Forces one of JOINS, with memory enough not to spill. `template` has "{join}" between
        its two tables, where JOIN or a hint belongs."""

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

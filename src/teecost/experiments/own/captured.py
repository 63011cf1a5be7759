"""Groups the calls in a log into queries: each with its count, and a sample of its values.

Calls are of one query if they differ only in their values, be those bound or written out. A value
that is the same in the whole sample stays in the query's text.
"""

import random
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from teecost.experiments.tools.postgres_log import MOST_CHARACTERS, Call

# Of each query, the values of so many calls are kept. Every call has the same chance.
SAMPLE = 100
# Beyond this many characters of queries and values, no further query is taken up.
MOST_KEPT = 100 << 20
# What each kept text takes beside its characters.
BESIDE_EACH = 60
# A string, a number, a parameter, a comment, or something quoted in another way.
PIECE = re.compile(
    r"""((?<![\w&])'[^']*(?:''[^']*)*' | \$\d+
    | (?:(?<![\w$.]) | (?<=[=<>(,])- | (?<=[=<>(,][ ])-) \d+(?:\.\d*)?(?:[eE][-+]?\d+)?(?![\w.])
    | --[^\n]* | /\*.*?\*/ | "[^"]*" | (?<!\w)[eE]'(?:[^'\\]|\\.|'')*' | '[^']*'
    | \$\$.*?\$\$)""",
    re.VERBOSE | re.DOTALL,
)
QUERY = re.compile(
    r"(?:^|;)[\s(]*(select|insert|update|delete|merge|with|values|table|call|execute)\b", re.I
)
# After these, a number is part of the query's form, and no value.
BEFORE_A_POSITION = re.compile(
    r"\b(by|(var)?(char|bit)|varying|numeric|decimal|timestamp\w*|time)\s*\(?\s*\Z", re.I
)
BETWEEN_POSITIONS = re.compile(r"[\w\s.]*,\s*")
IN_A_LIST = re.compile(
    r"\b(?:order|group) by\b(?:(?!\b(?:limit|offset|fetch|having|for)\b)[^()])*,\s*\Z", re.I
)
VOLATILE = re.compile(
    r"\b(returning|current_time\w*|localtime\w*|(now|random|\w+_timestamp|\w*uuid\w*|pg_\w+)\s*\()",
    re.I,
)
STRING, NUMBER = "\0s", "\0n"
# pg_stat_statements keeps one element of a list, and writes this for the others.
CUT_LIST = "/*, ... */"
Values = list[str | None]


@dataclass
class Query:
    # Its text, with STRING or NUMBER or $1 in each odd place that holds a value.
    pieces: tuple[str, ...]
    # The values of its first call. Those that the log lacks are empty.
    first: list[str]
    calls: int = 0
    # Of the calls that had all of their values: how many, and a sample. Each is an SQL literal.
    complete: int = 0
    sample: list[list[str]] = field(default_factory=list)

    @property
    def varies(self) -> bool:
        """Whether its answer may differ from run to run."""
        return bool(VOLATILE.search(" ".join(self.pieces[::2])))

    @property
    def can_run(self) -> bool:
        """EXECUTE needs the session that has prepared its statement."""
        return not self.pieces[0].lower().startswith("execute")

    def written(self) -> tuple[str, int, list[Values]]:
        """Give its text with $1, $2 and so on, their count, and their values in the sample."""
        pieces, columns = list(self.pieces), dict[str, Values]()
        slots = [place for place in range(1, len(pieces), 2) if _holds_a_value(pieces[place])]
        for number, place in enumerate(slots):
            piece, literals = pieces[place], [call[number] for call in self.sample or [self.first]]
            if piece in (STRING, NUMBER) and len(set(literals)) == 1:
                pieces[place] = literals[0]
                continue
            key = piece if piece[0] == "$" else str(place)
            columns[key] = list(map(_unquoted, literals)) if self.sample else []
            pieces[place] = f"${list(columns).index(key) + 1}"
            if piece == NUMBER:  # a value is given as a string, so it has to be told its type
                pieces[place] = f"({pieces[place]}::{_type(literals)})"
        text = "".join(pieces).strip().removesuffix(";") + ";\n"
        return text, len(columns), list(map(list, zip(*columns.values(), strict=True)))


def _mark(before: str, text: str) -> str:
    """Give what stands for a piece in its query's form. `before` is the text before it."""
    if text[0] == "'":
        return text if before[-1:].isalpha() else STRING
    if text[:2] in ("--", "/*"):
        return text if text == CUT_LIST else " "
    return NUMBER if text[0] in "-0123456789" else text


def _holds_a_value(mark: str) -> bool:
    return mark[0] == "\0" or (mark[0] == "$" and mark[1] != "$")


def _unquoted(literal: str) -> str | None:
    return (
        None
        if literal == "NULL"
        else literal[1:-1].replace("''", "'")
        if literal[0] == "'"
        else literal
    )


def _type(numbers: list[str]) -> str:
    numbers = [number.removeprefix("-") for number in numbers]
    if not all(number.isdigit() and len(number) < 19 for number in numbers):
        return "numeric"
    return "int" if max(map(int, numbers), default=0) < 1 << 31 else "bigint"


def _positions(texts: tuple[str, ...], marks: list[str]) -> frozenset[int]:
    """Find the numbers that are no values, as in `order by 2` or `numeric(10, 2)`."""
    found: set[int] = set()
    for place in (place for place, mark in enumerate(marks) if mark == NUMBER):
        before = texts[place][-200:]
        follows = place - 1 in found and BETWEEN_POSITIONS.fullmatch(before)
        if follows or BEFORE_A_POSITION.search(before) or IN_A_LIST.search(before):
            found.add(place)
    return frozenset(found)


@dataclass
class Workload:
    queries: dict[tuple[str, ...], Query] = field(default_factory=dict)
    # The calls of queries, and those of other commands, such as BEGIN and SET.
    calls: int = 0
    others: int = 0
    databases: Counter[str] = field(default_factory=Counter)
    _kept: int = 0
    # By a statement's form, the places of its numbers that are no values; None if it is no query.
    _forms: dict[tuple[str, ...], frozenset[int] | None] = field(default_factory=dict)
    _random: random.Random = field(default_factory=lambda: random.Random(1))

    def _has_room(self, texts: Iterable[str]) -> bool:
        if self._kept < MOST_KEPT:
            self._kept += sum(len(text) + BESIDE_EACH for text in texts)
        return self._kept < MOST_KEPT

    def _find_positions(self, texts: tuple[str, ...], marks: list[str]) -> frozenset[int] | None:
        if (form := (*texts, *marks)) in self._forms:
            return self._forms[form]
        found = _positions(texts, marks) if QUERY.search(" ".join(texts)) else None
        if self._has_room(form):
            self._forms[form] = found
        return found

    def add(self, call: Call) -> None:
        is_too_long = len(call.sql) > MOST_CHARACTERS or "\0" in call.sql
        pieces = PIECE.split(call.sql[:99] if is_too_long else call.sql.strip())
        literals = pieces[1::2]
        marks = list(map(_mark, pieces[::2], literals))
        if (positions := self._find_positions(tuple(pieces[::2]), marks)) is None:
            self.others += max(0, call.times)
            return
        self.calls += call.times
        self.databases[call.database] += call.times
        for place in positions:
            marks[place] = literals[place]
        pieces[1::2] = marks
        values = [
            text if mark[0] == "\0" else call.values.get(text[1:], "")
            for mark, text in zip(marks, literals, strict=True)
            if _holds_a_value(mark)
        ]
        if not (query := self.queries.get(key := tuple(pieces))):
            if is_too_long or not self._has_room([*key, *values]):
                return
            query = self.queries[key] = Query(key, values)
        query.calls += call.times
        if call.times > 0 and all(values):
            self._sample(query, values)

    def _sample(self, query: Query, values: list[str]) -> None:
        query.complete += 1
        if len(query.sample) < SAMPLE:
            if self._has_room(values) or not query.sample:
                query.sample.append(values)
        elif (place := self._random.randrange(query.complete)) < SAMPLE:
            query.sample[place] = values

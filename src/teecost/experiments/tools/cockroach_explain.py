"""CockroachDB's EXPLAIN ANALYZE: lines of `key: value`, then a tree of operators with more."""

import re
from dataclasses import dataclass, field

from teecost.errors import BadRun
from teecost.experiments.tools.explain import Plan

UNITS = ("B", "KiB", "MiB", "GiB", "TiB")
SIZE = re.compile(rf"([\d,]+(?:\.\d+)?) ({'|'.join(UNITS)})")
# As Go prints one, such as 604µs or 1m2.5s.
DURATION = re.compile(r"(\d+(?:\.\d+)?)(h|ms|m|s|µs|ns)")
SECONDS = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
JOIN = re.compile(r"(\w+) join\b")
TREE = " │├└─"
MEMORY, DISK = "estimated max memory allocated", "max sql temp disk usage"


def size(text: str) -> int:
    if not (found := SIZE.fullmatch(text)):
        raise BadRun(f"a plan has '{text}' for a size")
    return round(float(found[1].replace(",", "")) * 1024.0 ** UNITS.index(found[2]))


def seconds(text: str) -> float:
    if not text or DURATION.sub("", text):
        raise BadRun(f"cockroach printed '{text}' for a time")
    return sum(float(number) * SECONDS[unit] for number, unit in DURATION.findall(text))


@dataclass
class Operator:
    name: str
    # Its column in the drawing, which grows with its depth.
    indent: int
    fields: dict[str, str] = field(default_factory=dict)
    inputs: list["Operator"] = field(default_factory=list)

    def size(self, key: str) -> int:
        return size(self.fields.get(key, "0 B"))

    @property
    def shape(self) -> str:
        source = [self.fields["table"]] if "table" in self.fields else []
        return f"{self.name}({', '.join([*source, *(one.shape for one in self.inputs)])})"


def parse(lines: list[str]) -> Plan:
    """Reads the rows of its one column. A plan has no last line to know it by, so the caller has
    to see that the client finished."""
    statement = Operator("", -1)
    operators, path = [], [statement]
    for line in lines:
        text = line.lstrip(TREE)
        if text.startswith("• "):
            operators.append(new := Operator(text[2:].rstrip(), len(line) - len(text)))
            path = [one for one in path if one.indent < new.indent]
            path[-1].inputs.append(new)
            path.append(new)
        else:
            key, _, value = text.rstrip().partition(": ")
            path[-1].fields[key] = value
    if "execution time" not in statement.fields or len(statement.inputs) != 1:
        raise BadRun("this is no plan from EXPLAIN ANALYZE")
    largest = max(operators, key=lambda one: one.size(MEMORY))
    return Plan(
        statement.inputs[0].shape,
        tuple(found[1] for one in operators if (found := JOIN.match(one.name))),
        largest.name if largest.size(MEMORY) else "",
        largest.size(MEMORY),
        max(statement.size(DISK), *(one.size(f"estimated {DISK}") for one in operators)),
    )

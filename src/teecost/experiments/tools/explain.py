"""What EXPLAIN ANALYZE tells of a plan, and how PostgreSQL 12 to 18 says it.

`operator_bytes` is a lower bound, since PostgreSQL does not report all memory. Hash joins and sorts
that fit always count; hashed aggregates and incremental sorts from version 13, Memoize from 14, and
Materialize, CTE scans and window functions from 18. Bitmaps, hashed subplans and a sort that went
to disk never do. Spills count in every version. The tests have run on versions 12, 15 and 18.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from teecost.errors import BadRun

# Without TIMING, which reads the clock for each row. BUFFERS counts the spills of all operators.
PREFIX = "explain (analyze, timing off, costs off, buffers, format json)"
BLOCK = 8192
JOINS = {"Hash Join": "hash", "Merge Join": "merge", "Nested Loop": "nested-loop"}

Node = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    # Operators, tables and indexes without any count, so equal plans have equal shapes.
    shape: str
    # Each join's algorithm, such as "hash" or "merge", from the root down.
    joins: tuple[str, ...]
    # The operator that reports the most memory; empty and 0 if none reports any, and None if the
    # engine never does.
    operator: str
    operator_bytes: int | None
    # Written to temporary files by the whole statement.
    spilled_bytes: int
    # The pages that it found in the engine's buffers, and that it read into them.
    buffers_hit: int | None = None
    buffers_read: int | None = None


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    for child in node.get("Plans", ()):
        yield from _nodes(child)


def _name(node: Node) -> str:
    words = [node.get("Strategy", "Plain"), node["Node Type"], node.get("Join Type", "Inner")]
    return " ".join(word for word in words if word not in ("Plain", "Inner"))


def _shape(node: Node) -> str:
    source = node.get("Index Name") or node.get("Relation Name")
    inputs = [*([source] if source else []), *map(_shape, node.get("Plans", ()))]
    return f"{_name(node)}({', '.join(inputs)})"


def _kib(node: Node) -> int:
    # Hash; since 13 a hashed aggregate; since 14 Memoize.
    sizes = [node.get("Peak Memory Usage", 0)]
    if node.get("Sort Space Type") == "Memory":
        sizes.append(node["Sort Space Used"])
    # Since 18: Materialize, CTE Scan and WindowAgg.
    if node.get("Storage") == "Memory":
        sizes.append(node["Maximum Storage"])
    # Since 13: Incremental Sort.
    for groups in ("Full-sort Groups", "Pre-sorted Groups"):
        space = node.get(groups, {}).get("Sort Space Memory", {})
        sizes.append(space.get("Peak Sort Space Used", 0))
    return int(max(sizes))


def parse(text: str) -> Plan:
    """Reads the JSON that a statement gives after PREFIX."""
    try:
        (statement,) = json.loads(text)
        root = statement["Plan"]
        nodes = list(_nodes(root))
        largest = max(nodes, key=_kib)
        return Plan(
            _shape(root),
            tuple(JOINS[node["Node Type"]] for node in nodes if node["Node Type"] in JOINS),
            _name(largest) if _kib(largest) else "",
            _kib(largest) << 10,
            int(root["Temp Written Blocks"]) * BLOCK,
            *(root.get(f"{kind} Blocks") for kind in ("Shared Hit", "Shared Read")),
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BadRun(f"this is no whole plan from EXPLAIN ANALYZE: {error!r}") from None

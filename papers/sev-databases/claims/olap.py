"""Section 6.2: TPC-H and a single join on one node."""

from teecost.claims.claim import Claim, Computation, Data, gain
from teecost.claims.stated import at_least, at_most, exactly, in_words, spans, up_to
from teecost.papers.catalog import OVERHEAD

from .places import CONFIDENTIAL, REGULAR, both_sides, overheads

QUERIES = [f"Q{number}" for number in range(1, 23)]
COSTLY = ["Q5", "Q6", "Q7", "Q9", "Q10", "Q12", "Q14", "Q15", "Q20"]
CHEAP = [query for query in QUERIES if query not in COSTLY]
ENGINE = "The paper ran CockroachDB. By default teecost runs PostgreSQL, which plans differently."
PLAN_MEMORY = "Each operator's estimated peak memory in CockroachDB's EXPLAIN ANALYZE."
HASH, MERGE = "Hash join", "Merge join"


def _total_seconds(data: Data) -> list[float]:
    return [
        sum(data.value("fig06", side, query, "time") for query in QUERIES) / 1000
        for side in (REGULAR, CONFIDENTIAL)
    ]


def _largest_printed(data: Data) -> float:
    """Over the exact overheads, and the bounds from below."""
    exact, bounds = (data.values("fig06", panel=OVERHEAD, stat=one) for one in ("mean", "low"))
    return float(exact.fillna(bounds).max())


def _time(data: Data, side: str, join: str) -> float:
    return data.value("fig07", side, join, "time")


def _time_added(join: str) -> Computation:
    return lambda data: gain(_time(data, CONFIDENTIAL, join), _time(data, REGULAR, join))


def _leads(data: Data) -> list[float]:
    return [
        gain(_time(data, REGULAR, MERGE), _time(data, REGULAR, HASH)),
        gain(_time(data, CONFIDENTIAL, HASH), _time(data, CONFIDENTIAL, MERGE)),
    ]


CLAIMS = [
    Claim(
        "tpch-total",
        "6.2",
        "The 22 TPC-H queries take 112 s on a regular VM and 121 s under SEV.",
        spans("112", "121", "s"),
        "fig06",
        "The sum of the queries' times on each VM.",
        compute=_total_seconds,
        note=ENGINE,
    ),
    Claim(
        "tpch-costly",
        "6.2",
        "SEV slows each of Q5, Q6, Q7, Q9, Q10, Q12, Q14, Q15 and Q20 by more than 6 %.",
        at_least("6", "%"),
        "fig06",
        "The smallest overhead of these nine queries.",
        compute=overheads("fig06", *COSTLY),
        note=ENGINE,
    ),
    Claim(
        "tpch-cheap",
        "6.2",
        "SEV slows each of Q1 to Q4, Q8, Q11, Q13, Q16 to Q19, Q21 and Q22 by under 3 %.",
        at_most("3", "%"),
        "fig06",
        "The largest overhead of these thirteen queries.",
        compute=overheads("fig06", *CHEAP),
        note=ENGINE,
    ),
    Claim(
        "tpch-q9",
        "6.2",
        "SEV slows Q9 by 13.1 %.",
        exactly("13.1", "%"),
        "fig06",
        "The overhead of Q9.",
        compute=overheads("fig06", "Q9"),
        note=ENGINE,
    ),
    Claim(
        "tpch-worst",
        "Abstract",
        "SEV costs TPC-H on a single node up to 13 %.",
        up_to("13", "%"),
        "fig06",
        "The largest overhead of a single query.",
        compute=overheads("fig06", *QUERIES),
        arithmetic=_largest_printed,
        note=f"This is one query's overhead; that of the total time is smaller. {ENGINE}",
    ),
    Claim(
        "tpch-costly-memory",
        "6.2",
        "Every query with more than 6 % overhead has a join that needs at least 35 MB.",
        at_least("35", "MB"),
        "fig06",
        PLAN_MEMORY,
        note="This is about the plans. The SQL of Q6, one of these queries, reads a single table.",
    ),
    Claim(
        "tpch-cheap-memory",
        "6.2",
        "No operator of Q3, Q4, Q8, Q11, Q16 to Q19, Q21 or Q22 needs more than 16 MB.",
        at_most("16", "MB"),
        "fig06",
        PLAN_MEMORY,
    ),
    Claim(
        "tpch-spilling-memory",
        "6.2",
        "Q1, Q2 and Q13 each have a hash aggregation that needs at least 35 MB and spills to disk.",
        at_least("35", "MB"),
        "fig06",
        PLAN_MEMORY,
    ),
    Claim(
        "hash-join-times",
        "6.2",
        "The hash join takes 275 ms on a regular VM and 309 ms under SEV.",
        spans("275", "309", "ms"),
        "fig07",
        "The hash join's time on each VM.",
        compute=both_sides("fig07", "time", HASH),
        note=ENGINE,
    ),
    Claim(
        "merge-join-times",
        "6.2",
        "The merge join takes 283 ms on a regular VM and 286 ms under SEV.",
        spans("283", "286", "ms"),
        "fig07",
        "The merge join's time on each VM.",
        compute=both_sides("fig07", "time", MERGE),
        note=ENGINE,
    ),
    Claim(
        "hash-join-overhead",
        "6.2",
        "SEV slows the hash join by 12 %.",
        exactly("12", "%"),
        "fig07",
        "The time added under SEV, as a share of the regular VM's.",
        compute=overheads("fig07", HASH),
        arithmetic=_time_added(HASH),
        note=ENGINE,
    ),
    Claim(
        "merge-join-overhead",
        "6.2",
        "SEV slows the merge join by 1.1 %.",
        exactly("1.1", "%"),
        "fig07",
        "The time added under SEV, as a share of the regular VM's.",
        compute=overheads("fig07", MERGE),
        arithmetic=_time_added(MERGE),
        note=ENGINE,
    ),
    Claim(
        "best-join-changes",
        "Abstract, 6.2, 8",
        "The hash join is the faster on a regular VM, and the merge join under SEV.",
        in_words("the efficiency reverses", at_least("0.0", "%")),
        "fig07",
        "How much longer the other join takes than the one said to be faster, on the VM where "
        "that lead is smaller.",
        compute=_leads,
        arithmetic=_leads,
        note=f"The paper states an order and no margin, so any lead bears it out. {ENGINE}",
    ),
]

"""Each phase's access pattern and working set, from the algorithms' descriptions alone.

No number here comes from a timing. Whoever changes one after seeing the model's errors has to say
so in docs/method.md, since those cases then no longer test it.
"""

from collections.abc import Iterable
from itertools import chain
from math import ceil, log2

from teecost.experiments.kernels.join import TUPLE_BYTES

from .model import BIN_BYTES, Access, Pattern, Phases

# Bytes for each build row: a 32-byte bucket for two rows, a 64-byte one for three, and in a
# partition a head and a link. A probe of the last also reads the row.
PHT_BYTES, TUNED_BYTES, CHAIN_BYTES = 16, 64 / 2.5, 8
MWAY_FANOUT = 128

# Rows at scale factor 1, and the days over which orders are spread: TPC-H, clause 4.2.
CUSTOMERS, ORDERS, ITEMS, PARTS, NATIONS, DAYS = 150e3, 1.5e6, 6e6, 200e3, 25, 2406


def _bits(partitions: float) -> int:
    return ceil(log2(max(partitions, 1)))


def _stores(variant: str) -> Pattern:
    return Pattern.DEPENDENT if variant == "plain" else Pattern.REORDERED


def _flat(parts: Iterable[Phases]) -> list[Access]:
    return [access for phases in parts for access in chain(*phases.values())]


def _in_cache(variant: str, build: float, probe: float, bits: int) -> Phases:
    rows = build / 2**bits
    return {
        "build": [Access(_stores(variant), CHAIN_BYTES * rows, build)],
        "probe": [Access(Pattern.READ, (CHAIN_BYTES + TUPLE_BYTES) * rows, probe)],
    }


def _rho(variant: str, build: float, probe: float, bits: int) -> Phases:
    """A copy advances a cursor for each row, as a histogram does a count."""
    passes = {
        f"{step}_{number}": [Access(_stores(variant), BIN_BYTES * 2**own, build + probe)]
        for number, own in ((1, bits // 2), (2, bits - bits // 2))
        for step in ("histogram", "copy")
    }
    return {**passes, **_in_cache(variant, build, probe, bits)}


def _pht(variant: str, build: float, probe: float, threads: int) -> Phases:
    table = build * (TUNED_BYTES if variant == "tuned" else PHT_BYTES)
    # A latch or an atomic add waits for earlier stores on the baseline too.
    atomic = threads > 1 or variant == "tuned"
    clear = (
        {"clear": [Access(Pattern.LINEAR, table, build, TUNED_BYTES)]} if variant == "tuned" else {}
    )
    return clear | {
        "build": [Access(Pattern.WRITE if atomic else _stores(variant), table, build)],
        "probe": [Access(Pattern.READ, table, probe)],
    }


def _tuned_rho(build: float, probe: float, threads: int, l2: int) -> Phases:
    table = TUNED_BYTES * build
    if table <= 8 * l2:
        return {"join": _flat([_pht("tuned", build, probe, threads)])}
    partitions = 2 ** min(12, _bits(max(table / (l2 * 11 / 16), 8 * threads)))
    return {
        "partition": [
            Access(Pattern.REORDERED, BIN_BYTES * partitions, build + probe),
            Access(Pattern.LINEAR, TUPLE_BYTES * (build + probe), build + probe),
        ],
        "join": [
            Access(Pattern.REORDERED, table / partitions, build),
            Access(Pattern.READ, table / partitions, probe),
        ],
    }


def join(
    algorithm: str,
    variant: str,
    build: float,
    probe: float,
    threads: int,
    l2: int,
    bits: int | None = None,
) -> Phases:
    """`build` and `probe` are rows, `l2` is a cache's bytes; `bits` overrides the radix bits."""
    rows, size = build + probe, TUPLE_BYTES * (build + probe)
    if bits is None:
        part = l2 / 4 if algorithm == "rho" else l2
        bits = _bits(max(TUPLE_BYTES * build / part, threads))
    match algorithm:
        case "pht":
            return _pht(variant, build, probe, threads)
        case "rho" if variant == "tuned":
            return _tuned_rho(build, probe, threads, l2)
        case "rho":
            return _rho(variant, build, probe, bits)
        case "mway":
            return {
                "partition": [Access(Pattern.DEPENDENT, BIN_BYTES * MWAY_FANOUT, rows)],
                "sort": [Access(Pattern.LINEAR, size, rows)],
                "merge": [Access(Pattern.LINEAR, size, rows)],
            }
        case "inl":
            return {"probe": [Access(Pattern.READ, TUPLE_BYTES * probe, build)]}
        case "crk":
            # For each bit, two cursors meet in the middle.
            return {
                "partition": [Access(Pattern.LINEAR, size, rows * max(bits, 1))],
                "join": _flat([_in_cache(variant, build, probe, bits)]),
            }
    raise ValueError(f"the cost model has no description of the join '{algorithm}'")


# A plan: the rows and bytes a row of each selection; the build and probe rows of each join; and
# for each copy its rows and those of the column in which it looks up their keys.
Plan = tuple[list[tuple[float, float]], list[tuple[float, float]], list[tuple[float, float]]]


def _plan(name: str, factor: float) -> Plan:
    customers, orders, items, parts = (factor * n for n in (CUSTOMERS, ORDERS, ITEMS, PARTS))
    match name:
        case "Q3":
            # One segment of five. An item ships 61 days after its order on average.
            early, late = orders * 1169 / DAYS, items * (DAYS - 1169 + 61) / DAYS
            joins = [(customers / 5, early), (early / 5, late)]
            return [(customers, 9), (orders, 16), (items, 16)], joins, [(early / 5, orders)]
        case "Q10":
            # Half of the items arrive before the current date, and half of those are returned.
            quarter = orders * 92 / DAYS
            joins = [(customers, quarter), (NATIONS, quarter), (quarter, items / 4)]
            return [(orders, 16), (items, 9)], joins, [(quarter, customers), (quarter, orders)]
        case "Q12":
            # Two modes of seven, one year, and the one item in eight with its dates in that order.
            return [(items, 33)], [(orders, items * 2 / 7 * 365 / DAYS / 8)], []
        case "Q19":
            kept = parts * 3 / 25 * 15 / 50 * 12 / 40, items / 7 / 4 * 30 / 50
            return [(parts, 11), (items, 14)], [kept], []
    raise ValueError(f"the cost model has no description of the query '{name}'")


def query(name: str, variant: str, factor: float, threads: int, l2: int) -> Phases:
    """By the kind of phase, since the authors' files give no more for copies."""
    selections, joins, copies = _plan(name, factor)
    if variant == "tuned":
        joins = [(min(sides), max(sides)) for sides in joins]
    phases = {
        "selection": [
            Access(Pattern.LINEAR, rows * width, rows, width) for rows, width in selections
        ],
        "join": _flat(join("rho", variant, build, probe, threads, l2) for build, probe in joins),
        "copy": [Access(Pattern.READ, TUPLE_BYTES * column, rows) for rows, column in copies],
    }
    return {kind: accesses for kind, accesses in phases.items() if accesses}

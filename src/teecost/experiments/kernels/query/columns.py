"""The tables as the kernel reads them (native/queries/columns.h), and the answers on them.

A key is its 32 bits and then the 32-bit number of its row. A date is 64-bit seconds since 1970, a
quantity a 32-bit float, and a category, brand or size one byte, coded as in
native/queries/encoding.h.
"""

import json
import shutil
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from teecost.errors import TeecostError, Unavailable
from teecost.experiments.databases.tpch import dataset
from teecost.experiments.kernels.query import reference
from teecost.files import digest, make_once, write_json
from teecost.study import Study

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

# The files at scale factor 1, rounded up.
BYTES = 325e6
# What the generator's own files take: see reference.LARGEST_PART.
GENERATED_BYTES = 1.2e9
BATCH_ROWS = 1 << 21
# DuckDB's, so that a small controller can prepare a large host's tables.
LIMITS = {"memory_limit": "4GiB", "threads": "8"}


def _category(names: Iterable[str]) -> tuple[str, str]:
    listed = ", ".join(f"'{name}'" for name in names)
    return f"enum_code({{}}::enum({listed}))", "u1"


# SQL that encodes the column {}, and the type in the file. See native/queries/encoding.h.
KEY = "{}::ubigint + (rowid::ubigint << 32)", "<u8"
DATE = "epoch({})::bigint", "<i8"
ENCODINGS = {
    **dict.fromkeys(("nationkey", "custkey", "partkey", "orderkey"), KEY),
    **dict.fromkeys(("orderdate", "shipdate", "commitdate", "receiptdate"), DATE),
    "quantity": ("{}::float", "<f4"),
    "size": ("{}::utinyint", "u1"),
    "brand": ("replace({}, 'Brand#', '')::utinyint", "u1"),
    "returnflag": ("ascii({})::utinyint", "u1"),
    "mktsegment": _category(("AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY")),
    "shipmode": _category(("AIR", "AIR REG", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK")),
    "shipinstruct": _category(("COLLECT COD", "DELIVER IN PERSON", "NONE", "TAKE BACK RETURN")),
    "container": _category(
        f"{size} {kind}"
        for size in ("SM", "MED", "LG", "JUMBO", "WRAP")
        for kind in ("CASE", "BOX", "BAG", "JAR", "PKG", "PACK", "CAN", "DRUM")
    ),
}


def name(scale_factor: float) -> str:
    """The name of the folder, which changes with all that decides its contents."""
    texts = [reference.sql(one) for one in ("schema", *reference.QUERIES)]
    key = digest([dataset.generator(), ENCODINGS, reference.PARTNERS, texts])[:12]
    return f"query-sf{scale_factor:g}-{key}"


def require_disk(scale_factor: float, needed: float, free: int, where: str) -> None:
    if needed > free:
        raise Unavailable(
            f"the tables of scale factor {scale_factor:g} need {needed / 2**30:.1f} GiB of disk in "
            f"{where}. Make room there, or use a smaller scale."
        )


def _export(database: "DuckDBPyConnection", table: str, target: Path) -> None:
    [(rows,)] = database.execute(f"select count(*) from {table}").fetchall()
    (target / f"{table}.rows").write_text(f"{rows}\n")
    short = {column: column.split("_")[1] for column in database.table(table).columns}
    encoded = ", ".join(f"{ENCODINGS[to][0].format(of)} as {to}" for of, to in short.items())
    for first in range(0, rows, BATCH_ROWS):
        where = f"rowid >= {first} and rowid < {first + BATCH_ROWS}"
        batch = database.execute(f"select {encoded} from {table} where {where} order by rowid")
        for column, values in batch.fetchnumpy().items():
            with (target / f"{table}.{column}").open("ab") as file:
                file.write(values.astype(ENCODINGS[column][1]).data)


def _write(study: Study, scale_factor: float, target: Path) -> None:
    import duckdb  # slow to import

    try:
        with reference.connect(study, scale_factor, **LIMITS) as database:
            for table in reference.TABLES:
                _export(database, table, target)
            found = {query: reference.answer(database, query) for query in reference.QUERIES}
    except duckdb.Error as error:
        fix = f"If files in {target.parent} are damaged, delete that folder."
        if str(target.parent).replace("\\", "/") in str(error) and "\\" in str(target):
            fix = "It takes a backslash for a slash: move the study to a path without one."
        raise TeecostError(
            f"DuckDB failed at scale factor {scale_factor:g}: {error}. {fix}"
        ) from None
    write_json(target / "answers.json", found)


def folder(study: Study, scale_factor: float) -> Path:
    """What `teecost kernel query --tables` takes. It is made on first use."""

    def fill(target: Path) -> None:
        # The files; first what DuckDB spills and then an upload's archive; a local host's copy.
        needed = 3 * BYTES * scale_factor + GENERATED_BYTES * min(scale_factor, 1)
        free = shutil.disk_usage(target.parent).free
        require_disk(scale_factor, needed, free, f"{target.parent} on this machine")
        _write(study, scale_factor, target)

    return make_once(study.derived / "datasets" / name(scale_factor), fill)


@cache
def answers(study: Study, scale_factor: float) -> dict[str, dict[str, int]]:
    """DuckDB's, by query. They come from the original values, so they check the encoding too."""
    path = folder(study, scale_factor) / "answers.json"
    found: dict[str, dict[str, int]] = json.loads(path.read_bytes())
    return found

"""The four queries as SQL, and DuckDB with the tables for them."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from teecost.errors import TeecostError, last_lines
from teecost.experiments.databases.tpch import dataset
from teecost.hosts.native import tool
from teecost.study import Study

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

TABLES = ("nation", "customer", "part", "orders", "lineitem")
# The checksum of a query is of the row numbers of lineitem and of this table.
PARTNERS = {"Q3": "orders", "Q10": "orders", "Q12": "orders", "Q19": "part"}
QUERIES = tuple(PARTNERS)
# Up to this scale factor the CSV files are shared with the experiment tpch. Beyond, tables come in
# parts of at most this scale factor, each of which is deleted once it is read.
LARGEST_PART = 1.0


def sql(name: str) -> str:
    """A query such as "Q3", which gives its count; or "schema"."""
    stem = f"q{name[1:]:0>2}" if name in QUERIES else name
    return (Path(__file__).parent / f"{stem}.sql").read_text()


def _files(study: Study, scale_factor: float) -> Iterator[tuple[str, Path]]:
    """The tables' files, in the order of their rows."""
    if scale_factor <= LARGEST_PART:
        folder = dataset.generate(study, scale_factor)
        yield from ((table, folder / f"{table}.csv") for table in TABLES)
        return
    parts = math.ceil(scale_factor / LARGEST_PART)
    study.derived.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=study.derived) as scratch:
        folder = Path(scratch, "part")
        for part in range(1, parts + 1):
            options = [f"--scale-factor={scale_factor}", f"--parts={parts}", f"--part={part}"]
            options += [f"--tables={','.join(TABLES)}", f"--output-dir={folder}"]
            done = subprocess.run([tool("tpchgen-cli"), "parquet", *options], capture_output=True)
            if done.returncode != 0:
                raise TeecostError(f"tpchgen-cli failed: {last_lines(done.stderr)}")
            yield from ((file.parent.name, file) for file in folder.glob("*/*.parquet"))
            shutil.rmtree(folder)


def connect(study: Study, scale_factor: float, **settings: str) -> "DuckDBPyConnection":
    """DuckDB with the tables loaded. What exceeds its `memory_limit` goes to disk."""
    import duckdb  # slow to import, and needed once for each scale factor

    spill = study.derived / "datasets" / "query-spill"
    database = duckdb.connect(config={"temp_directory": str(spill), **settings})
    database.execute("set enable_progress_bar = false")
    database.execute(sql("schema"))
    for table, path in _files(study, scale_factor):
        names = ", ".join(database.table(table).columns)
        reader = f"read_{path.suffix[1:]}(?, hive_partitioning = false)"
        database.execute(f"insert into {table} select {names} from {reader}", [str(path)])
    return database


def answer(database: "DuckDBPyConnection", query: str) -> dict[str, int]:
    """What the kernel has to print."""
    checksum = f"coalesce(sum(xor({PARTNERS[query]}.rowid, lineitem.rowid)), 0)"
    text = sql(query).replace("count(*)", f"count(*), {checksum}")
    [(matches, total)] = database.execute(text).fetchall()
    return {"matches": matches, "checksum": total % 2**32}

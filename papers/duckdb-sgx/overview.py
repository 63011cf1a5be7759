"""The points of this paper that stand for a kind of work in the overview."""

from teecost.papers.kinds_of_work import OVERHEADS, Benchmark

from .names import JEMALLOC, MALLOC

BENCHMARKS = {
    "OLAP": [
        Benchmark(
            f"duckdb-{key}",
            "TPC-H on DuckDB",
            "queries",
            f"""{OVERHEADS} and x == 'All' and series == "{series}" """,
            scope=f"with {series.removeprefix('SGX, ')}",
        )
        for key, series in (("malloc", MALLOC), ("jemalloc", JEMALLOC))
    ]
}

"""The points of this paper that stand for each kind of work in the overview."""

from teecost.papers.kinds_of_work import RATE, Benchmark

from .setup import CACHES, INSIDE, PLAIN

ENCLAVE = ((INSIDE, PLAIN),)
BEYOND_CACHE = f"x.astype('float') > {CACHES['L3']}"
WHOLE_QUERY = r"key.str.startswith('described') and x.str.fullmatch('Q[0-9]+')"
QUERY_TIME = "metric == 'time' and phase == 'total'"

# fmt: off
BENCHMARKS = {
    "Sequential memory": (
        Benchmark("scan", "scan", "fig13",
                  f"key == 'relative' and series == '{INSIDE}' and {BEYOND_CACHE}",
                  "scan", f"{RATE} and output == 'bits' and threads == 1 and data == 'inside' "
                  "and bytes > @llc"),
    ),
    "Random memory": (
        Benchmark("random", "reads, writes", "fig05", BEYOND_CACHE,
                  "random", "metric == 'time' and access != 'chase' and bytes > @llc"),
    ),
    "Dependent writes": (
        Benchmark("histogram", "histogram", "fig07", "key == 'plain-loop'",
                  "histogram", "metric == 'time' and variant == 'plain'", ENCLAVE),
        Benchmark("hash-build", "hash build", "fig04", "x == 'Build'",
                  "join", "metric == 'time' and algorithm == 'pht' and variant == 'plain' and "
                  "threads == 1 and phase == 'build' and 16 * build_rows > @llc", ENCLAVE),
    ),
    "OLAP": (
        Benchmark("queries", "queries", "fig17", WHOLE_QUERY,
                  "query", f"{QUERY_TIME} and variant == 'plain'", ENCLAVE),
        Benchmark("queries-optimised", "optimised queries", "fig17", WHOLE_QUERY,
                  "query", f"{QUERY_TIME} and variant == 'unrolled'",
                  ((f"{INSIDE} O", f"{PLAIN} O"),)),
    ),
}
# fmt: on

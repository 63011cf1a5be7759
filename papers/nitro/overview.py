"""The points of this paper that stand for each kind of work in the overview."""

from teecost.papers.kinds_of_work import LINKED, RATE, Benchmark

ROUTES = (("LNE: local, enclave", "LL: local"), ("NNE: network, enclave", "N: network"))

# fmt: off
BENCHMARKS = {
    "Network": (
        Benchmark("round-trip", "round trips", "fig09", "key == 'median'",
                  "roundtrip", f"statistic == 'p50' and hops == 0 and {LINKED}", ROUTES),
    ),
    "OLTP": (
        Benchmark("redis-inside", "Redis, clients inside", "fig03", "",
                  "colocated", RATE),
        Benchmark("redis-outside", "Redis, clients outside", "fig05", "key == 'throughput'",
                  "relayed", f"{RATE} and {LINKED}", ROUTES),
    ),
}
# fmt: on

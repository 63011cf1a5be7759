"""Redis with I/O threads beside Redis with one thread, on two CPUs, as the small guest has.

    scripts/run python benchmarks/redis_threads.py [ROUNDS]

Each round measures every server once, in random order. With more than two CPUs, the client has the
others to itself.
"""

import os
import random
import sys
from functools import partial

import teecost
from proxy import HOST, output, redis_server, serving, tool

CPUS = sorted(os.sched_getaffinity(0))
THREADS = (1, 2, 4)


def pin(cpus: list[int]) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cpus))]


def start_server(threads: int, port: int) -> list[str]:
    return [*pin(CPUS[:2]), *redis_server(port), "--io-threads", str(threads)]


def time_sets(threads: int) -> float:
    """Give SETs a second, under the load of the experiment `redis`."""
    with serving(partial(start_server, threads)) as port:
        load = ("-h", HOST, "-p", port, "-t", "set", "-P", 24, "-n", 240_000, "--csv")
        printed = output(*pin(CPUS[2:] or CPUS), tool("redis-benchmark"), *load)
    return float(printed.splitlines()[-1].split(",")[1].strip('"'))


def main() -> None:
    rates: dict[int, list[float]] = {threads: [] for threads in THREADS}
    for _ in range(int(sys.argv[1]) if sys.argv[1:] else 6):
        for threads in random.sample(THREADS, len(THREADS)):
            rates[threads].append(time_sets(threads))
    for threads in THREADS[1:]:
        found = teecost.overhead(rates[1], rates[threads])
        print(f"{threads} threads: {found.ratio:.2f} × one ({found.low:.2f} to {found.high:.2f})")


if __name__ == "__main__":
    main()

"""Sections 1 to 4.1: the joins side by side, and random access to memory."""

import pandas as pd

from teecost.claims.claim import Claim, Data, Reading, gain, loss, share
from teecost.claims.stated import about, at_least, at_most, exactly, in_words

from ..setup import CACHES, INSIDE, INSIDE_O, MIB, PLAIN, PLAIN_O

ACCESSES = ("reads", "writes")
HASH_JOINS = ["PHT", "RHO"]
# Our test of "no overhead". The paper's Table 2 calls an overhead of 3 % "None".
NO_OVERHEAD = at_most("3", "%")


def _five(data: Data, series: str) -> pd.Series:
    return data.values("fig03", series)[[*HASH_JOINS, "MWAY", "INL", "CrkJoin"]]


def _losses(data: Data) -> pd.Series:
    return loss(_five(data, INSIDE), _five(data, PLAIN))


def access_times(data: Data, cached: bool) -> pd.Series:
    """Enclave over plain, for the arrays that fit the last-level cache or for the others."""
    ratios = 1 / pd.concat([data.values("fig05", INSIDE, access) for access in ACCESSES])
    return ratios[(ratios.index <= data.llc(CACHES["L3"])) == cached]


def _well_within_cache(data: Data) -> pd.Series:
    ratios = access_times(data, cached=True)
    return gain(ratios[ratios.index <= data.llc(CACHES["L3"]) / 2], 1)


def _writes_to_reads(data: Data) -> float:
    reads, writes = (data.values("fig05", INSIDE, access) for access in ACCESSES)
    return 100 * float((writes / reads)[reads.index > data.llc(CACHES["L3"])].mean())


def build_time(data: Data) -> float:
    """Enclave over plain."""
    return data.value("fig04", INSIDE, "Build") / data.value("fig04", PLAIN, "Build")


def _hash_join(size: int, percent: str) -> Claim:
    return Claim(
        f"hash-join-{size}-mb",
        "4.1",
        f"With a {size} MB build table, a one-thread hash join keeps {percent} % of its plain "
        "throughput in the enclave.",
        exactly(percent, "%"),
        "fig04",
        "Mean enclave throughput over mean plain throughput.",
        lambda data: 100 * data.value("fig04", INSIDE, size, "relative"),
    )


def _misses(size: int, count: str, bound: bool = False) -> Claim:
    def misses(data: Data) -> float:
        return data.value("claims", INSIDE, size, "misses")

    stated = (at_most if bound else exactly)(count, "misses/row")
    return Claim(
        f"hash-join-misses-{size}-mb",
        "4.1",
        f"With a {size} MB build table, the hash join misses the last-level cache "
        f"{'under ' if bound else ''}{count} times per row.",
        stated,
        "fig04",
        "The enclave's misses in both phases over the rows of both tables.",
        misses,
        note="The paper does not say in which setting it counted. The plain runs miss less often.",
        other_reading=Reading(
            "Rounded to the nearest 0.05, as the sentence's 1.75 and 1.9 may be.",
            stated,
            lambda data: round(20 * misses(data)) / 20,
        ),
    )


def _random_access(name: str, size: int, label: str, factor: str) -> Claim:
    return Claim(
        f"random-access-{name}",
        "4.1",
        f"A random access within {label} takes about {factor} times as long in the enclave.",
        about(factor, "×"),
        "fig05",
        "Mean enclave time over mean plain time, for reads and for writes.",
        lambda data: [1 / data.value("fig05", INSIDE, size, access) for access in ACCESSES],
    )


CLAIMS = [
    Claim(
        "optimised-join-near-plain",
        "Abstract, 1",
        "In the enclave, the optimised radix join comes close to its plain throughput.",
        in_words("almost native performance", about("100", "%")),
        "fig01",
        "The optimised join's enclave bar over its plain bar.",
        lambda data: share(data.value("fig01", INSIDE_O), data.value("fig01", PLAIN_O)),
    ),
    Claim(
        "ten-repetitions",
        "3",
        "Each experiment ran ten times.",
        exactly("10", "runs"),
        how="The fewest and the most runs of one setting in the files behind the figures.",
        compute=lambda data: data.values("claims", panel="repetitions"),
        note="Figures 6 to 8 have 3 runs per setting, and the reads of Figure 5 have 13.",
    ),
    Claim(
        "all-joins-slower",
        "4",
        "None of the five joins reaches its plain throughput in the enclave.",
        in_words("lower", at_most("100", "%")),
        "fig03",
        "Enclave throughput over plain throughput, for each join.",
        lambda data: 100 - _losses(data),
    ),
    Claim(
        "hash-joins-lose-most",
        "4",
        "PHT and RHO lose a larger share of their throughput than MWAY, INL and CrkJoin.",
        in_words("a much higher performance overhead", at_least("0", "points")),
        "fig03",
        "The smaller loss of the two hash joins less the largest of the others, each in percent.",
        lambda data: _losses(data)[HASH_JOINS].min() - _losses(data).drop(HASH_JOINS).max(),
    ),
    Claim(
        "crkjoin-throughput",
        "4",
        "CrkJoin reaches 60 million rows a second.",
        exactly("60", "M rows/s"),
        "fig03",
        "Its mean throughput, plain and in the enclave.",
        lambda data: [data.value("fig03", series, "CrkJoin") for series in (PLAIN, INSIDE)],
    ),
    Claim(
        "crkjoin-slowest",
        "1, 4, 9",
        "In the enclave, each other join is faster than CrkJoin, which was designed for SGXv1.",
        in_words("the slowest join", at_least("100", "%")),
        "fig03",
        "Each other join's enclave throughput over CrkJoin's.",
        lambda data: share(
            _five(data, INSIDE).drop("CrkJoin"), data.value("fig03", INSIDE, "CrkJoin")
        ),
    ),
    _hash_join(1, "95"),
    _hash_join(50, "62"),
    _hash_join(100, "51"),
    _misses(1, "0.1", bound=True),
    _misses(50, "1.75"),
    _misses(100, "1.9"),
    Claim(
        "hash-join-build",
        "4.1",
        "Building the hash table of a 100 MB input takes 9 times as long in the enclave.",
        exactly("9", "×"),
        "fig04",
        "Mean enclave time over mean plain time of the build phase.",
        build_time,
    ),
    Claim(
        "random-access-cached",
        "4.1, 4.2, 7",
        "Random reads and writes cost nothing extra in the enclave if the data fit the caches.",
        in_words("no performance penalty", NO_OVERHEAD),
        "fig05",
        "The enclave's extra time, for reads and writes at each size up to the 24 MiB of L3.",
        lambda data: gain(access_times(data, cached=True), 1),
        note="The largest value is that of reads at 16 MiB. Table 2 gives this case as 0 %, and "
        "also counts 3 % as no overhead.",
        other_reading=Reading(
            "For the arrays that stay in the cache with room to spare: up to half of L3.",
            NO_OVERHEAD,
            _well_within_cache,
        ),
    ),
    Claim(
        "random-writes-like-reads",
        "4.1",
        "Beyond the caches, random writes keep a similar share of their speed as random reads.",
        in_words("to similar degrees", about("100", "%")),
        "fig05",
        "Relative throughput of writes over that of reads, averaged over the sizes above 24 MiB.",
        _writes_to_reads,
    ),
    _random_access("256-mb", 256 * MIB, "256 MB", "2"),
    _random_access("8-gb", 8192 * MIB, "8 GB", "3"),
    Claim(
        "encryption-latency",
        "4.1",
        "Memory encryption adds 11 ns to a miss of the last-level cache.",
        exactly("11", "ns"),
        how="None: no file times a single miss.",
        note="The paper cites this from Intel.",
    ),
]

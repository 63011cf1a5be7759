"""The claims of the abstract. Where it gives a direction and no number, our test is a bound."""

from teecost.claims.claim import Claim, Computation, Data
from teecost.claims.stated import at_least, at_most, in_words, up_to

from .names import JEMALLOC, LARGE, MALLOC, NUMA, UNCOMPRESSED, USUAL

ITEM = "configurations"
READING = "The abstract gives no number, and which file is which configuration is our reading."


def _best(data: Data) -> float:
    names = data.names(ITEM, "series", panel="slowdown", x=USUAL)
    return min((data.value(ITEM, name, USUAL, "slowdown") for name in names), default=float("nan"))


def _over(above: tuple[str, str], below: tuple[str, str]) -> Computation:
    return lambda data: data.value(ITEM, *above, "time") / data.value(ITEM, *below, "time")


CLAIMS = [
    Claim(
        "under-twice",
        "Abstract",
        "Tuned, TPC-H on encrypted files in an enclave takes under twice its time without either.",
        at_most("2", "×"),
        ITEM,
        "The total time with the better allocator, over that on clear files without an enclave.",
        _best,
        note="The files' other configurations of an enclave take from 2.1 to 5.7 times as long.",
    ),
    Claim(
        "compression-helps",
        "Abstract",
        "Compression and encryption go well together: compressed files are no slower.",
        in_words("", at_most("1.0", "×")),
        ITEM,
        "The total time in the enclave on compressed, over that on uncompressed encrypted files.",
        _over((JEMALLOC, USUAL), (JEMALLOC, UNCOMPRESSED)),
        note=f"{READING} Without an enclave, the same ratio is 1.10.",
    ),
    Claim(
        "cache-misses",
        "Abstract",
        "A cache miss can cost five times as much inside the enclave.",
        up_to("5", "×"),
        note="The result files hold only the times of queries.",
    ),
    Claim(
        "numa-costs",
        "Abstract",
        "An enclave pays for memory on another socket.",
        in_words("", at_least("1.0", "×")),
        ITEM,
        "The total time on two sockets over that on one, both with glibc's malloc.",
        _over((MALLOC, NUMA), (MALLOC, USUAL)),
        note=READING,
    ),
    Claim(
        "paging-costs",
        "Abstract",
        "Swapping pages into and out of the enclave is costly.",
        in_words("", at_least("1.0", "×")),
        ITEM,
        "The total time in the enclave of 128 GB over that in the usual one, both with jemalloc.",
        _over((JEMALLOC, LARGE), (JEMALLOC, USUAL)),
        note=READING,
    ),
    Claim(
        "allocator-costs",
        "Abstract",
        "An allocator that knows nothing of SGX slows the enclave down.",
        in_words("", at_least("1.0", "×")),
        ITEM,
        "The total time in the enclave with jemalloc over that with glibc's malloc.",
        _over((JEMALLOC, USUAL), (MALLOC, USUAL)),
        note=f"{READING} The files do not show that the cause is paging.",
    ),
]

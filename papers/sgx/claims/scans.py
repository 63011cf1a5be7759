"""Section 5: column scans."""

import pandas as pd

from teecost.claims.claim import Claim, Data, gain, share
from teecost.claims.stated import about, at_most, exactly, in_words, up_to

from ..setup import CACHES, INSIDE, INSIDE_REMOTE, PLAIN, PLAIN_REMOTE
from .joins import NO_OVERHEAD

GB_PER_GIB = 2**30 / 1e9


def _one_thread(data: Data) -> pd.Series:
    return data.values("fig13", INSIDE, "relative").sort_index()


def _kept(data: Data, item: str) -> pd.Series:
    return 100 * (data.values(item, INSIDE) / data.values(item, PLAIN)).sort_index()


def _against_first(kept: pd.Series) -> pd.Series:
    return 100 * kept.iloc[1:] / kept.iloc[0]


def _remote(threads: int, label: str, percent: str) -> Claim:
    return Claim(
        f"remote-scan-{threads}",
        "5.4",
        f"On {label}, a scan of the other socket's memory keeps {percent} % of its throughput in "
        "the enclave.",
        exactly(percent, "%"),
        "fig16",
        "Remote enclave throughput over remote plain throughput.",
        lambda data: share(
            *(data.value("fig16", s, threads) for s in (INSIDE_REMOTE, PLAIN_REMOTE))
        ),
    )


CLAIMS = [
    Claim(
        "scans-near-plain",
        "1",
        "Without any change, a vectorised scan is nearly as fast in the enclave as outside.",
        in_words("nearly equal performance", about("100", "%")),
        "fig14",
        "Enclave throughput over plain throughput, at each number of threads.",
        lambda data: _kept(data, "fig14"),
    ),
    Claim(
        "scan-cached",
        "5.1, 7",
        "A scan costs nothing extra in the enclave if its column fits the caches.",
        in_words("no SGX-inherent overhead", NO_OVERHEAD),
        "fig13",
        "The enclave's extra time at each size up to the 24 MiB of L3.",
        lambda data: gain(1, _one_thread(data).loc[: data.llc(CACHES["L3"])]),
        note="The median over these sizes is under 0.5 %, and at some the enclave is faster.",
    ),
    Claim(
        "scan-from-memory",
        "4.2, 5.1, 7",
        "A one-thread scan of a column beyond the caches is 3 % slower in the enclave.",
        exactly("3", "%"),
        "fig13",
        "One less the relative throughput at the largest size, where caches matter least.",
        lambda data: 100 * (1 - _one_thread(data).loc[data.llc(CACHES["L3"]) + 1 :].iloc[-1]),
        note="The gap opens gradually: from 32 to 128 MiB the enclave is faster.",
    ),
    Claim(
        "scan-sgxv1",
        "5.1",
        "In the first generation of SGX, scans lost up to 75 % of their speed.",
        up_to("75", "%"),
        how="None: the files are all of the second generation.",
        note="The paper cites this from Maliszewski et al. (2023).",
    ),
    Claim(
        "scan-scaling",
        "5.2",
        "A scan gains as much from further threads in the enclave as outside.",
        in_words("equal", about("100", "%")),
        "fig14",
        "The enclave's speed-up over one thread as a share of the plain speed-up, at 2 to 16.",
        lambda data: _against_first(_kept(data, "fig14")),
    ),
    Claim(
        "scan-write-rate",
        "5.3",
        "Writing more slows a scan to the same degree in the enclave as outside.",
        in_words("to the same degree", about("100", "%")),
        "fig15",
        "The share of its throughput at the lowest write rate that the enclave keeps, over the "
        "plain share, at each higher rate.",
        lambda data: _against_first(_kept(data, "fig15")),
    ),
    Claim(
        "socket-link-limit",
        "5.4",
        "The links between the sockets limit a remote scan to 67.2 GB/s.",
        at_most("67.2", "GB/s"),
        "fig16",
        "The throughput of each remote scan, in 10^9 bytes a second.",
        lambda data: [
            GB_PER_GIB * data.values("fig16", one).max() for one in (PLAIN_REMOTE, INSIDE_REMOTE)
        ],
    ),
    _remote(1, "one thread", "77"),
    _remote(16, "16 threads", "96"),
]

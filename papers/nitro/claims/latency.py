"""Sections 4.2 and 4.3: the latency of a round trip."""

import numpy as np
import pandas as pd

from teecost.claims.claim import Claim, Data, Reading, gain
from teecost.claims.stated import about, at_least, between, exactly, in_words

from ..names import LL, LLP, LNE, NNE, N
from .wording import AN_ORDER, HIGHER, THE_SAME

# The paper does not say which messages are small.
SMALL_BYTES = 1024
SMALL = "in mean median latency at each size up to 1 KiB"


def _small(data: Data, setting: str) -> pd.Series:
    medians = data.values("fig09", setting, "median")
    return medians[medians.index <= SMALL_BYTES]


def _ratio(data: Data, above: str, below: str) -> pd.Series:
    return _small(data, above) / _small(data, below)


def _tail_gains(data: Data) -> list[float]:
    tails = pd.DataFrame({one: data.values("fig09", one, "tail") for one in (LNE, LL, LLP, N)})
    return [gain(row[LNE], row.drop(LNE).max()) for _, row in tails.dropna().iterrows()]


CLAIMS = [
    Claim(
        "round-trip",
        "4.2, 4.3",
        "A small message's round trip over VSOCK takes about 80 µs.",
        about("80", "µs"),
        "fig09",
        how=f"LNE, {SMALL}.",
        compute=lambda data: _small(data, LNE),
    ),
    Claim(
        "round-trip-against-loopback",
        "4.2",
        "A small round trip over VSOCK is 3 times higher than one over loopback.",
        exactly("3", "×"),
        "fig09",
        how=f"LNE over LL, {SMALL}.",
        compute=lambda data: _ratio(data, LNE, LL),
        other_reading=Reading(
            "“3 times higher” as the latency added, which is about 300 % of that of loopback.",
            about("300", "%"),
            lambda data: gain(_small(data, LNE), _small(data, LL)),
        ),
    ),
    Claim(
        "round-trip-against-network",
        "4.2",
        "A small round trip takes about 50 % longer over VSOCK than within an availability zone.",
        about("50", "%"),
        "fig09",
        how=f"The gain of LNE over N, {SMALL}.",
        compute=lambda data: gain(_small(data, LNE), _small(data, N)),
        other_reading=Reading(
            "“Approximately 50 % higher” as about 1.5 times as long.",
            about("1.5", "×"),
            lambda data: _ratio(data, LNE, N),
        ),
    ),
    Claim(
        "proxied-against-baselines",
        "4.2",
        "A round trip through network, proxy and VSOCK takes over 10 times as long as one through "
        "the network or a TCP proxy alone.",
        at_least("10", "×"),
        "fig09",
        how=f"NNE over N and over LLP, {SMALL}.",
        compute=lambda data: [*_ratio(data, NNE, N), *_ratio(data, NNE, LLP)],
        note="The figure's caption says this of small messages. At 1 MiB both ratios are about 5.",
    ),
    Claim(
        "proxy-order",
        "4.2",
        "A proxy in front of VSOCK raises the latency of small messages by an order of magnitude.",
        in_words("an order of magnitude", AN_ORDER),
        "fig09",
        how=f"The decimal logarithm of NNE over LNE, {SMALL}.",
        compute=lambda data: np.log10(_ratio(data, NNE, LNE)),
    ),
    Claim(
        "tail-latency",
        "4.2",
        "VSOCK has a higher 99.9th percentile than any setting without an enclave.",
        in_words("significantly higher", HIGHER),
        "fig09",
        how="The gain of LNE over the highest of LL, LLP and N, at each size that all four have.",
        compute=_tail_gains,
    ),
    Claim(
        "summary-similar-to-network",
        "4.3",
        "A round trip over VSOCK takes about as long as one within an availability zone.",
        in_words("similar", THE_SAME),
        "fig09",
        how=f"LNE as a share of N, {SMALL}.",
        compute=lambda data: 100 * _ratio(data, LNE, N),
        note="Section 4.2 puts VSOCK about 50 % higher.",
        other_reading=Reading(
            "“Similar” as of the same order of magnitude: within a factor of three.",
            between("0.3", "3", "×"),
            lambda data: _ratio(data, LNE, N),
        ),
    ),
    Claim(
        "summary-proxy-tenfold",
        "4.3",
        "Joining TCP to VSOCK with socat multiplies the latency by 10.",
        exactly("10", "×"),
        "fig09",
        how=f"NNE over LNE, {SMALL}.",
        compute=lambda data: _ratio(data, NNE, LNE),
        note="NNE also crosses the network. Against the sum of LNE and N, the ratio is about 8.",
        other_reading=Reading(
            "“10x” as the order of magnitude that Figure 9's caption gives: 3 to 30 times.",
            between("3", "30", "×"),
            lambda data: _ratio(data, NNE, LNE),
        ),
    ),
]

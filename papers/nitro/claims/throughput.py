"""Section 4.2: the throughput of one enclave by instance type, streams and direction."""

import numpy as np
import pandas as pd

from teecost.claims.claim import Claim, Data, Reading, gain
from teecost.claims.stated import between, in_words, up_to

from ..names import SIZES
from .wording import AN_ORDER, FASTEST_NETWORK, HIGHER, NO_HIGHER

SMALL, MEDIUM, LARGE, LARGE_NETWORK = SIZES
AVERAGE = "a type's average over both directions and all plotted stream counts"
ACHIEVABLE = "each type's highest mean into the enclave, averaged over the four types"


def _means(data: Data, direction: str) -> pd.DataFrame:
    """A row for each number of streams, and a column for each of the paper's types that ran."""
    sizes = data.names("fig06", "series", panel=direction)
    return pd.DataFrame({size: data.values("fig06", size, direction) for size in sizes})


def _gains(data: Data, *pairs: tuple[str, str]) -> list[float]:
    average = pd.concat([_means(data, "in"), _means(data, "out")]).mean()
    return [gain(average[new], average[old]) for new, old in pairs]


def _asymmetry(data: Data) -> pd.Series:
    return (_means(data, "in") / _means(data, "out")).stack()


def _achievable(data: Data) -> float:
    return float(_means(data, "in").max().mean())


CLAIMS = [
    Claim(
        "best-streams",
        "4.2",
        "VSOCK throughput generally peaks at 4 to 8 streams, whatever the instance's size.",
        between("4", "8", "streams"),
        "fig06",
        how="The plotted stream count with the highest mean, for each type and direction.",
        compute=lambda data: [*_means(data, "in").idxmax(), *_means(data, "out").idxmax()],
    ),
    Claim(
        "size-no-gain",
        "4.2",
        "A larger instance has no more VSOCK throughput than a smaller one.",
        in_words("does not increase", NO_HIGHER),
        "fig06",
        how=f"The gain from c6i.2xlarge to 4xlarge and on to 8xlarge, in {AVERAGE}.",
        compute=lambda data: _gains(data, (MEDIUM, SMALL), (LARGE, MEDIUM)),
    ),
    Claim(
        "smallest-fastest",
        "4.2",
        "VSOCK is fastest on the 2xlarge instance and slowest on the 8xlarge instances.",
        in_words("the fastest … the lowest", HIGHER),
        "fig06",
        how=f"The gain of 2xlarge over 4xlarge, and of that over each 8xlarge, in {AVERAGE}.",
        compute=lambda data: _gains(
            data, (SMALL, MEDIUM), (MEDIUM, LARGE), (MEDIUM, LARGE_NETWORK)
        ),
    ),
    Claim(
        "ingress-faster",
        "4.2",
        "VSOCK carries more into an enclave than out of it.",
        in_words("ingress is faster than egress", HIGHER),
        "fig06",
        how="The gain of the mean into the enclave over that out of it, by type and stream count.",
        compute=lambda data: 100 * (_asymmetry(data) - 1),
    ),
    Claim(
        "ingress-twice-egress",
        "4.2",
        "Throughput into an enclave is up to 2 times that out of it.",
        up_to("2", "×"),
        "fig06",
        how="The largest ratio of the two directions' means, by type and stream count.",
        compute=_asymmetry,
        note="The largest is c6i.2xlarge with one stream. From 6 streams on, no ratio exceeds 2.",
        other_reading=Reading(
            "Each type's highest throughput into the enclave over its highest out of it.",
            up_to("2", "×"),
            lambda data: _means(data, "in").max() / _means(data, "out").max(),
        ),
    ),
    Claim(
        "faster-network-no-gain",
        "4.2",
        "The faster network interface of c6in.8xlarge brings no VSOCK throughput over c6i.8xlarge.",
        in_words("slightly decreased", NO_HIGHER),
        "fig06",
        how=f"The gain of c6in.8xlarge over c6i.8xlarge, in {AVERAGE}.",
        compute=lambda data: _gains(data, (LARGE_NETWORK, LARGE)),
    ),
    Claim(
        "achievable-throughput",
        "4.2",
        "On average, the tested instances achieve 10 to 15 Gbit/s over VSOCK.",
        between("10", "15", "Gbit/s"),
        "fig06",
        how=f"{ACHIEVABLE.capitalize()}.",
        compute=_achievable,
        note="The types alone reach 11.8 to 16.2 Gbit/s into the enclave, and under 9 out of it.",
    ),
    Claim(
        "order-below-network",
        "4.2",
        "VSOCK achieves an order of magnitude less than a network of 200 Gbit/s.",
        in_words("an order of magnitude", AN_ORDER),
        "fig06",
        how=f"The decimal logarithm of 200 Gbit/s over {ACHIEVABLE}.",
        compute=lambda data: np.log10(FASTEST_NETWORK / _achievable(data)),
    ),
]

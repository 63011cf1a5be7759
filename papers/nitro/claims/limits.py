"""Sections 4.2 and 4.3: processors, and the limits of VSOCK throughput."""

from itertools import pairwise

import numpy as np

from teecost.claims.claim import Claim, Data, Reading, gain
from teecost.claims.stated import about, exactly, in_words, spans

from ..names import AMD, GRAVITON, INTEL
from .wording import AN_ORDER, FASTEST_NETWORK, HIGHER, NO_HIGHER

BITS_PER_BYTE = 8
ANY_SETTING = "mean of one enclave, by instance type, direction and streams"


def _steps(data: Data, panel: str, *order: str) -> list[float]:
    means = data.values("fig10", panel=panel)
    return [gain(means[new], means[old]) for old, new in pairwise(order)]


def _orders_above_graviton(data: Data) -> list[float]:
    means = data.values("fig10", panel="makers")
    return [np.log10(means[maker] / means[GRAVITON]) for maker in (INTEL, AMD)]


def _extreme(data: Data, which: str) -> float:
    return data.value("claims", "VSOCK", which)


def _slowest_processor(data: Data) -> float:
    return float(data.values("fig10", panel="makers").min())


CLAIMS = [
    Claim(
        "makers-order",
        "4.2",
        "VSOCK is fastest on AMD, then on Intel, then on Graviton.",
        in_words("the fastest VSOCK, followed by", HIGHER),
        "fig10",
        how="The gain in mean throughput of Intel over Graviton, and of AMD over Intel.",
        compute=lambda data: _steps(data, "makers", GRAVITON, INTEL, AMD),
    ),
    Claim(
        "graviton-order",
        "4.2",
        "VSOCK on Graviton is nearly an order of magnitude slower than on x86-64.",
        in_words("nearly an order of magnitude", AN_ORDER),
        "fig10",
        how="The decimal logarithm of the mean throughput of Intel, and of AMD, over Graviton's.",
        compute=_orders_above_graviton,
        note="As ratios, these are 5.6 and 8.4.",
    ),
    Claim(
        "newer-intel-slower",
        "4.2",
        "VSOCK throughput falls with each newer generation of Intel instances.",
        in_words("decreases", NO_HIGHER),
        "fig10",
        how="The gain in mean throughput from c5 to c6i, and from c6i to c7i.",
        compute=lambda data: _steps(data, "generations", "c5", "c6i", "c7i"),
        note="The runs of the three generations overlap widely.",
    ),
    Claim(
        "amd-limit",
        "4.2",
        "Even on AMD, one enclave gets no more than about 25 Gbit/s.",
        about("25", "Gbit/s"),
        "fig10",
        how="The highest mean of c6a.2xlarge, by direction and streams.",
        compute=lambda data: _extreme(data, "Fastest on AMD"),
        note="It takes more streams than the four of Figure 10.",
    ),
    Claim(
        "amd-against-network",
        "4.2",
        "The fastest network of AWS has eight times the throughput of VSOCK on AMD.",
        about("8", "×"),
        "fig10",
        how="200 Gbit/s over the highest mean of c6a.2xlarge, by direction and streams.",
        compute=lambda data: FASTEST_NETWORK / _extreme(data, "Fastest on AMD"),
    ),
    Claim(
        "summary-range",
        "4.3",
        "Depending on streams, processor and direction, VSOCK carries from 3 to 25 GB/s.",
        spans("3", "25", "GB/s"),
        how=f"The lowest and the highest {ANY_SETTING}, at 8 bits to the byte.",
        compute=lambda data: [
            _extreme(data, end) / BITS_PER_BYTE for end in ("Slowest", "Fastest")
        ],
        note="The authors' files and section 4.2 give throughput in Gbit/s. "
        "The next two claims read the range in that unit.",
        other_reading=Reading(
            "In Gbit/s, the unit of section 4.2, from the slowest processor of Figure 10 to the "
            "fastest setting.",
            spans("3", "25", "Gbit/s"),
            lambda data: [_slowest_processor(data), _extreme(data, "Fastest")],
        ),
    ),
    Claim(
        "summary-top-as-gbit",
        "4.3",
        "With the summary's GB/s read as Gbit/s, the throughput of VSOCK ends at 25.",
        exactly("25", "Gbit/s"),
        how=f"The highest {ANY_SETTING}.",
        compute=lambda data: _extreme(data, "Fastest"),
    ),
    Claim(
        "summary-bottom-as-gbit",
        "4.3",
        "With the summary's GB/s read as Gbit/s, the throughput of VSOCK starts at 3.",
        exactly("3", "Gbit/s"),
        how=f"The lowest {ANY_SETTING}.",
        compute=lambda data: _extreme(data, "Slowest"),
        note="The lowest is out of an enclave on Graviton.",
        other_reading=Reading(
            "The slowest processor of Figure 10, with four streams into the enclave.",
            exactly("3", "Gbit/s"),
            _slowest_processor,
        ),
    ),
]

"""Section 4.2: throughput by message size and by the number of enclaves."""

import pandas as pd

from teecost.claims.claim import Claim, Data, gain, share
from teecost.claims.stated import ROUGH, about, in_words

from ..names import EGRESS, INGRESS
from .wording import HIGHER, NO_HIGHER, THE_SAME

SATURATES = "whose mean is within a tenth of the highest"


def _saturation(means: pd.Series) -> float:
    return float(means[means >= (1 - ROUGH) * means.max()].index.min())


def _panels(data: Data) -> list[str]:
    """A campaign has only the described setting."""
    there = data.names("fig07", "panel")
    return [panel for panel in ("published", "described") if panel in there] or ["described"]


def _curve(data: Data, series: str = "VSOCK", panel: str = "") -> pd.Series:
    return data.values("fig07", series, panel or _panels(data)[0])


def _plateau(data: Data) -> float:
    means = _curve(data)
    return share(means[means.index > 32 * 1024], means.max())


def _plotted_over_described(data: Data, series: str) -> float:
    return share(_curve(data, series, "published").max(), _curve(data, series, "described").max())


def _asymmetry_gain(data: Data) -> float:
    ratios = data.values("fig08", INGRESS) / data.values("fig08", EGRESS)
    return gain(ratios.drop(1), ratios[1])


CLAIMS = [
    Claim(
        "message-size-vsock-setup",
        "4.2",
        "The VSOCK curve by message size is that of a c6in.8xlarge with four streams.",
        in_words("a c6in.8xlarge instance", THE_SAME),
        "fig07",
        how="The peak of the plotted curve as a share of the peak of the described setting.",
        compute=lambda data: _plotted_over_described(data, "VSOCK"),
        note="The plotted runs are from a c6i.2xlarge. The files hold one run on a c6in.8xlarge.",
    ),
    Claim(
        "message-size-tcp-setup",
        "4.2",
        "The TCP/IP curve by message size is that of four streams.",
        in_words("four communication threads", THE_SAME),
        "fig07",
        how="The peak of the plotted curve as a share of the peak of the described setting.",
        compute=lambda data: _plotted_over_described(data, "TCP/IP"),
        note="The plotted runs have eight streams.",
    ),
    Claim(
        "best-message-size",
        "4.2",
        "VSOCK throughput grows with the message size up to about 32 kB.",
        about("32", "kB"),
        "fig07",
        how=f"The smallest size {SATURATES}, as published.",
        compute=lambda data: _saturation(_curve(data)) / 1000,
        note="The one run of the described setting peaks at 16 KiB.",
    ),
    Claim(
        "large-messages-plateau",
        "4.2",
        "Messages above 32 kB get the full throughput of VSOCK.",
        in_words("optimal throughput", THE_SAME),
        "fig07",
        how="The mean at each size above 32 KiB as a share of the highest, as published.",
        compute=_plateau,
        note="The published curve omits 3 of 8 runs at 512 KiB and at 1 MiB. With them, "
        "those sizes get under two thirds of the highest mean.",
    ),
    Claim(
        "network-above-vsock",
        "4.2",
        "TCP/IP between two instances has more throughput than VSOCK.",
        in_words("higher via the network", HIGHER),
        "fig07",
        how="The gain of TCP/IP over VSOCK at each size, as published and as described.",
        compute=lambda data: pd.concat(
            gain(_curve(data, "TCP/IP", panel), _curve(data, "VSOCK", panel))
            for panel in _panels(data)
        ),
    ),
    Claim(
        "enclaves-ingress",
        "4.2",
        "The total throughput into the enclaves of one instance grows up to three enclaves.",
        about("3", "enclaves"),
        "fig08",
        how=f"The smallest number of enclaves {SATURATES}.",
        compute=lambda data: _saturation(data.values("fig08", INGRESS)),
    ),
    Claim(
        "enclaves-egress",
        "4.2",
        "The total throughput out of the enclaves of one instance grows up to two enclaves.",
        about("2", "enclaves"),
        "fig08",
        how=f"The smallest number of enclaves {SATURATES}.",
        compute=lambda data: _saturation(data.values("fig08", EGRESS)),
    ),
    Claim(
        "enclaves-asymmetry",
        "4.2",
        "The two directions are further apart with several enclaves than with one.",
        in_words("increases the asymmetry", HIGHER),
        "fig08",
        how="The gain in the ratio of ingress to egress, from one enclave to two, three and four.",
        compute=_asymmetry_gain,
    ),
    Claim(
        "servers-no-gain",
        "4.2",
        "Several iperf3 servers in one enclave have no more throughput than one.",
        in_words("did not increase throughput", NO_HIGHER),
        how="The gain in summed throughput of several servers over one.",
        note="The authors' files hold no run of this setting.",
    ),
]

"""Sections 4 and 4.1: the method, and Redis in an enclave."""

from teecost.claims.claim import Claim, Data, Reading, gain, loss, share
from teecost.claims.stated import at_least, in_words, up_to

from .wording import HIGHER, THE_SAME

# Each setting with an enclave, and each baseline that has its clients in the same place.
PAIRS = (("LNE", "LL"), ("LNE", "LLP"), ("NNE", "N"))
EACH_PAIR = "LNE against LL and LLP, and NNE against N"


def _pairs(data: Data, panel: str) -> list[tuple[float, float]]:
    means = data.values("fig05", panel=panel)
    return [(means[enclave], means[baseline]) for enclave, baseline in PAIRS]


def _latency_ratios(data: Data) -> list[float]:
    return [enclave / baseline for enclave, baseline in _pairs(data, "latency")]


def _latency_ratios_to_closest(data: Data) -> list[float]:
    means = data.values("fig05", panel="latency")
    return [means["LNE"] / means["LLP"], means["NNE"] / means["N"]]


def _against_proxy_and_network(data: Data) -> list[float]:
    means = data.values("fig05", panel="throughput")
    return [gain(means[baseline], means["LNE"]) for baseline in ("LLP", "N")]


def _runs(data: Data) -> list[float]:
    panels = {"fig07": "published"}
    items = ("fig05", "fig06", "fig07", "fig08", "fig09", "fig10")
    return [data.values(item, panel=panels.get(item), stat="n").min() for item in items]


CLAIMS = [
    Claim(
        "repetitions",
        "4",
        "Every experiment ran at least 9 times.",
        at_least("9", "runs"),
        how="The fewest runs behind a point of Figures 5 to 10, as published.",
        compute=_runs,
        note="The files hold 3 runs of LNE in Figure 5, and of LL and LNE in Figure 9. They cannot "
        "show whether further runs failed or were not kept.",
    ),
    Claim(
        "redis-inside-equal",
        "4.1, 5.3, 7",
        "With its clients in the same enclave, Redis has the throughput that it has on the host.",
        in_words("the same", THE_SAME),
        "fig03",
        how="Throughput in the enclave as a share of that on the host, for each operation.",
        compute=lambda data: share(
            data.values("fig03", "In the enclave"), data.values("fig03", "On the host")
        ),
        note="The authors' files hold no run of this setting.",
        campaign_only=True,
    ),
    Claim(
        "redis-throughput-tenfold",
        "4.1",
        "With its clients outside, an enclave divides the throughput of Redis by more than 10.",
        at_least("10", "×"),
        "fig05",
        how=f"Mean throughput without the enclave over that with it: {EACH_PAIR}.",
        compute=lambda data: [plain / enclave for enclave, plain in _pairs(data, "throughput")],
    ),
    Claim(
        "redis-latency-tenfold",
        "4.1",
        "With its clients outside, an enclave multiplies the latency of Redis by more than 10.",
        at_least("10", "×"),
        "fig05",
        how=f"The ratio of the runs' mean median latency: {EACH_PAIR}.",
        compute=_latency_ratios,
    ),
    Claim(
        "redis-enclave-costs-most",
        "4.1",
        "Redis is faster behind a proxy alone, or a network alone, than in an enclave.",
        in_words("a far larger performance penalty", HIGHER),
        "fig05",
        how="The gain in mean throughput of LLP and of N over LNE.",
        compute=_against_proxy_and_network,
    ),
    Claim(
        "redis-throughput-loss",
        "4.1",
        "Redis loses up to 92.5 % of its throughput in an enclave.",
        up_to("92.5", "%"),
        "fig05",
        how=f"The largest loss of mean throughput: {EACH_PAIR}.",
        compute=lambda data: [loss(*pair) for pair in _pairs(data, "throughput")],
        note="The stated value is that of LNE against LLP, the smallest of the three losses.",
    ),
    Claim(
        "redis-latency-rise",
        "4.1",
        "The latency of Redis is up to 20 times as high in an enclave.",
        up_to("20", "×"),
        "fig05",
        how=f"The largest ratio of the runs' mean median latency: {EACH_PAIR}.",
        compute=_latency_ratios,
        note="The largest is LNE against LL, which has no proxies.",
        other_reading=Reading(
            "Each enclave against its closest baseline: LNE against LLP, as for the paper's "
            "92.5 %, and NNE against N.",
            up_to("20", "×"),
            _latency_ratios_to_closest,
        ),
    ),
]

"""For each cause that a campaign has measured, the known remedy and the evidence for it."""

from collections.abc import Iterator
from dataclasses import dataclass

from teecost.analysis import usage
from teecost.analysis.campaign import Campaign
from teecost.analysis.overheads import SLOWER

CONFIDENTIAL = ("sev", "sev-es", "sev-snp", "tdx")


@dataclass(frozen=True)
class Remedy:
    cause: str
    # The mechanism that is this cause alone, if there is one.
    mechanism: str
    # It is also named for these kinds of target, if their counters point to one of the `signs`.
    kinds: tuple[str, ...]
    signs: tuple[str, ...]
    advice: str
    evidence: str


REMEDIES = (
    Remedy(
        *("two proxies on the way to the server", "proxied", ("nitro",), (usage.UNSEEN,)),
        "Use fewer round trips: pipeline or batch the requests. In an enclave, "
        "the setting inner_hop: library saves one proxy.",
        "The Nitro paper's Figures 5 and 9, and teecost's experiment on proxies.",
    ),
    Remedy(
        *("copies through bounce buffers", "bounce", CONFIDENTIAL, ("the disk", "the network")),
        "Make fewer, larger requests, and give the guest a larger SWIOTLB.",
        "Both SEV papers. In one, local disks lose half of their small requests and none of their "
        "large ones (Table 3).",
    ),
    Remedy(
        *("waking an idle vCPU", "", ("sev-snp",), (usage.WAITING,)),
        "Turn on guest halt polling, or boot with idle=poll.",
        "In TUM-DSE/CVM_eval, UDP keeps 0.17 of its plain rate, and 0.90 or 0.96 with these "
        "(one run each).",
    ),
    Remedy(
        *("the mitigation of speculative store bypass", "ssbd", ("sgx",), ("slower code",)),
        "In hot loops that store to computed addresses, unroll and compute the addresses first.",
        "The SGX paper's Figures 6 to 9, and teecost's histogram.",
    ),
    Remedy(
        *("paging in the enclave", "", ("sgx",), ("page faults",)),
        "Use glibc's allocator in place of jemalloc, and stay on one socket.",
        "In the DuckDB-SGX2 data, 4.56 times the plain time falls to 1.58.",
    ),
)


@dataclass(frozen=True)
class Advice:
    # The comparisons that measured the cause.
    comparisons: list[str]
    # What the counters point to.
    signs: list[str]
    remedy: Remedy | None


def _signs(campaign: Campaign, experiment: str, comparison: str) -> list[str]:
    inventory = campaign.inventory(experiment)
    if comparison not in inventory.counted:
        return [usage.UNSEEN]
    rows = [row for row in inventory.counters if row["comparison"] == comparison]
    return usage.causes(rows) or [usage.WAITING]


def advise(campaign: Campaign) -> Iterator[Advice]:
    """Only a workload that is slower has a cause. A sign without a known remedy is given too."""
    table = campaign.overheads
    table = table[(table["verdict"] == SLOWER) & ~table["imported"] & (table["kind"] != "plain")]
    found: dict[Remedy | None, tuple[dict[str, None], dict[str, None]]] = {}
    for (comparison, kind), rows in table.groupby(["comparison", "kind"]):
        signs = [
            s
            for name in rows["experiment"].unique()
            for s in _signs(campaign, name, str(comparison))
        ]
        known: list[Remedy | None] = [
            remedy
            for remedy in REMEDIES
            if kind == remedy.mechanism or (kind in remedy.kinds and {*signs} & {*remedy.signs})
        ]
        for remedy in known or [None]:
            comparisons, seen = found.setdefault(remedy, ({}, {}))
            comparisons[str(comparison)] = None
            seen |= dict.fromkeys(sign for sign in signs if sign != usage.UNSEEN)
    for remedy, (comparisons, seen) in found.items():
        yield Advice(list(comparisons), list(seen), remedy)

"""Section 4.2: the mitigation of speculative store bypass, and the loops that avoid its cost."""

from collections.abc import Callable
from contextlib import nullcontext, suppress

import pandas as pd

from teecost.claims.claim import Claim, Data, NoData, Reading, gain, loss, share
from teecost.claims.stated import Stated, about, at_least, at_most, exactly, in_words, spans, up_to
from teecost.papers import catalog

from ..setup import INSIDE, INSIDE_O, LOOP_NAMES, MITIGATED, MITIGATED_O, PLAIN, PLAIN_O

PAPER = catalog.paper("sgx")
BEFORE, AFTER = "plain-loops", "unrolled-loops"
UNROLLED = "unrolled-loop"
SIZES = (
    "tables:1 MiB with 400 MiB",
    "tables:100 MiB with 400 MiB",
    "tables:4000 MiB with 4000 MiB",
)
BASELINES = (PLAIN, PLAIN_O, MITIGATED_O)


def _total(data: Data, series: str, loops: str) -> float:
    return data.value("claims", series, LOOP_NAMES[loops], "radix-join")


def _phases(data: Data, loops: str) -> pd.Series:
    """Enclave time over plain time."""
    return data.values("fig06", INSIDE, loops) / data.values("fig06", PLAIN, loops)


def _unrolled_extra_time(data: Data) -> pd.Series:
    return gain(*(data.values("fig07", series, UNROLLED) for series in (INSIDE, PLAIN)))


def _gains(join: str) -> Callable[[Data], list[float]]:
    return lambda data: [
        gain(data.value("fig09", INSIDE_O, join, size), data.value("fig09", INSIDE, join, size))
        for size in SIZES
    ]


def _best_to_best(data: Data, *joins: str) -> list[float]:
    """For each size, the fastest optimised enclave join as a share of the fastest baseline."""

    def best(size: str, *settings: str) -> float:
        found = []
        for one in settings:
            # A campaign has the mitigated baseline only if it also compares `ssbd`.
            with suppress(NoData) if one == MITIGATED_O else nullcontext():
                found += [data.value("fig09", one, join, size) for join in joins]
        return max(found)

    return [share(best(size, INSIDE_O), best(size, *BASELINES)) for size in SIZES]


def _relative(name: str, text: str, stated: Stated, baseline: str, loops: str) -> Claim:
    return Claim(
        name,
        "4.2",
        text,
        stated,
        "fig06",
        f"The whole join's mean time in {baseline} over that in {INSIDE}, with the same loops.",
        lambda data: share(_total(data, baseline, loops), _total(data, INSIDE, loops)),
    )


def _hash_join(name: str, size: str, percent: str) -> Claim:
    return Claim(
        f"optimised-pht-{name}",
        "4.2",
        f"Joining {PAPER.panel(size)}, optimised PHT keeps {percent} % of its plain "
        "throughput in the enclave.",
        exactly(percent, "%"),
        "fig09",
        f"{INSIDE_O} over {PLAIN_O}.",
        lambda data: share(*(data.value("fig09", s, "PHT", size) for s in (INSIDE_O, PLAIN_O))),
    )


def _best_factor(panel: str, keys: str, text: str) -> Claim:
    return Claim(
        f"best-unrolling-{panel.lower()}",
        "4.2",
        text,
        exactly(keys, "keys per step"),
        "fig08",
        f"The fastest of the enclave's bars in the panel {PAPER.panel(panel)}.",
        lambda data: float(data.values("fig08", INSIDE, panel).idxmin()),
    )


CLAIMS = [
    Claim(
        "radix-join-loss",
        "4.2",
        "With plain loops, the radix join loses over 30 % of its throughput in the enclave.",
        at_least("30", "%"),
        "fig03",
        "One less enclave throughput over plain throughput.",
        lambda data: loss(data.value("fig03", INSIDE, "RHO"), data.value("fig03", PLAIN, "RHO")),
    ),
    Claim(
        "histogram-phases",
        "4.2",
        "The radix join's histograms are up to 2 times slower in the enclave.",
        up_to("2", "×"),
        "fig06",
        "Enclave time over plain time, for both histogram phases with plain loops.",
        lambda data: _phases(data, BEFORE)[["Hist. 1", "Hist. 2"]],
        note="Section 4.1 uses such wording for the ratio.",
        other_reading=Reading(
            "“2 times slower” as the time added, which is 200 % of the plain time.",
            up_to("200", "%"),
            lambda data: gain(_phases(data, BEFORE)[["Hist. 1", "Hist. 2"]], 1),
        ),
    ),
    _relative(
        "mitigation-explains-all",
        "With the mitigation on, the plain join takes exactly as long as the enclave's.",
        in_words("exactly the same time", exactly("100", "%")),
        MITIGATED,
        BEFORE,
    ),
    Claim(
        "optimised-phases-near-plain",
        "4.2",
        "Optimised, the histograms and the build take nearly their plain time in the enclave.",
        in_words("nearly equal", about("100", "%")),
        "fig06",
        "Enclave time over plain time, for the three optimised phases together.",
        lambda data: share(
            *(
                data.values("fig06", series, AFTER)[["Hist. 1", "Hist. 2", "Build"]].sum()
                for series in (INSIDE, PLAIN)
            )
        ),
        note="The build alone, the shortest of the three, takes 18 % longer.",
    ),
    Claim(
        "copy-faster-everywhere",
        "4.2",
        "The optimisation shortens the copy phases in all three settings.",
        in_words("improves the performance", at_least("0", "%")),
        "fig06",
        "The share of time saved, for each copy phase in each setting.",
        lambda data: [
            loss(*(data.value("fig06", series, phase, loops) for loops in (AFTER, BEFORE)))
            for series in (PLAIN, MITIGATED, INSIDE)
            for phase in ("Copy 1", "Copy 2")
        ],
    ),
    Claim(
        "optimisation-saves",
        "4.2",
        "The optimisation takes 62 % off the time of a one-thread radix join in the enclave.",
        exactly("62", "%"),
        "fig06",
        "One less the whole join's optimised time over its time with plain loops.",
        lambda data: loss(_total(data, INSIDE, AFTER), _total(data, INSIDE, BEFORE)),
    ),
    _relative(
        "one-thread-before",
        "With plain loops, a one-thread radix join keeps 46 % of its throughput in the enclave.",
        exactly("46", "%"),
        PLAIN,
        BEFORE,
    ),
    _relative(
        "one-thread-after",
        "Optimised, a one-thread radix join keeps 91 % of its throughput in the enclave.",
        exactly("91", "%"),
        PLAIN,
        AFTER,
    ),
    _relative(
        "one-thread-after-mitigated",
        "Optimised, that join reaches 97 % of a plain process that has the mitigation on.",
        exactly("97", "%"),
        MITIGATED,
        AFTER,
    ),
    Claim(
        "unrolled-histogram",
        "4.2",
        "In the enclave, the unrolled histogram stays within 20 % of its plain time.",
        at_most("20", "%"),
        "fig07",
        "The enclave's extra time for the loop unrolled by 9, at each number of bins.",
        _unrolled_extra_time,
        note="It is above 20 % at 8 bins and from 1,024 bins on, where the plain run is fastest.",
        other_reading=Reading(
            "On average over the numbers of bins, of which the sentence names none.",
            at_most("20", "%"),
            lambda data: _unrolled_extra_time(data).mean(),
        ),
    ),
    _best_factor("scalar", "9", "The scalar histogram is fastest in the enclave unrolled 9 times."),
    _best_factor(
        "vectorised", "40", "The vectorised histogram is fastest in the enclave at 40 keys a step."
    ),
    Claim(
        "vectorised-histogram",
        "4.2",
        "At 40 keys a step, the vectorised histogram takes 5 % longer in the enclave.",
        exactly("5", "%"),
        "fig08",
        "Enclave time over plain time, less one.",
        lambda data: gain(*(data.value("fig08", s, 40, "vectorised") for s in (INSIDE, PLAIN))),
    ),
    Claim(
        "optimised-rho-gain",
        "4.2",
        "On 16 threads, the optimisation raises RHO's enclave throughput by 33 to 114 %.",
        spans("33", "114", "%"),
        "fig09",
        f"{INSIDE_O} over {INSIDE}, less one, at each of the three sizes.",
        _gains("RHO"),
    ),
    Claim(
        "optimised-rho-share",
        "4.2",
        "In the enclave, optimised RHO reaches 75 to 95 % of the fastest RHO outside it.",
        spans("75", "95", "%"),
        "fig09",
        f"{INSIDE_O} over the highest of the three bars without an enclave, at each size.",
        lambda data: _best_to_best(data, "RHO"),
    ),
    Claim(
        "optimised-pht-gain",
        "4.2",
        "On 16 threads, the optimisation raises PHT's enclave throughput by 17 to 118 %.",
        spans("17", "118", "%"),
        "fig09",
        f"{INSIDE_O} over {INSIDE}, less one, at each of the three sizes.",
        _gains("PHT"),
        note="Run apart from teecost, the published unrolled build replaced two of every ten "
        "tuples by a neighbour and missed matches. The files hold no match counts to check.",
    ),
    _hash_join("small", SIZES[0], "92"),
    _hash_join("medium", SIZES[1], "67"),
    _hash_join("large", SIZES[2], "33"),
    Claim(
        "best-join-loss",
        "4.2",
        "With the best join for each size, the enclave loses under 10 % of the throughput.",
        at_most("10", "%"),
        "fig09",
        "One less the highest optimised enclave bar over the highest other bar, at each size.",
        lambda data: [100 - one for one in _best_to_best(data, "RHO", "PHT")],
    ),
]

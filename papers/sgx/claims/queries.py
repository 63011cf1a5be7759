"""Sections 6 and 7: whole queries, and the summary of slowdowns."""

import pandas as pd

from teecost.claims.claim import Claim, Data, Reading, gain, loss, share
from teecost.claims.stated import about, at_most, exactly, in_words, spans, up_to

from ..setup import INSIDE, INSIDE_O, PLAIN, PLAIN_O
from .joins import access_times, build_time

QUERIES = ("Q3", "Q10", "Q12", "Q19")
SCALE_FACTORS = (10, 100)
WITHOUT_COPY = "Times are those of the published bars, which leave out the copies between joins."


def _times(data: Data, series: str, part: str = "") -> pd.Series:
    return pd.Series(
        data.value("fig17", series, f"{query} {part}".strip(), f"published:{factor}")
        for factor in SCALE_FACTORS
        for query in QUERIES
    )


def _total_selections(data: Data) -> list[float]:
    return [
        share(_times(data, enclave, "selection").sum(), _times(data, plain, "selection").sum())
        for enclave, plain in ((INSIDE, PLAIN), (INSIDE_O, PLAIN_O))
    ]


def _overhead(name: str, variant: str, percent: str, enclave: str, plain: str) -> Claim:
    return Claim(
        f"query-overhead-{name}",
        "6",
        f"{variant} the optimisation, a TPC-H query takes {percent} % longer in the enclave on "
        "average.",
        exactly(percent, "%"),
        "fig17",
        f"{enclave} over {plain}, less one, averaged over four queries at two scale factors.",
        lambda data: gain((_times(data, enclave) / _times(data, plain)).mean(), 1),
        note=WITHOUT_COPY,
    )


CLAIMS = [
    Claim(
        "query-time-saved",
        "6",
        "In the enclave, the optimisation takes 12 % (Q19) to 39 % (Q12) off a TPC-H query's time.",
        spans("12", "39", "%"),
        "fig17",
        f"One less {INSIDE_O} over {INSIDE}, for four queries at two scale factors.",
        lambda data: loss(_times(data, INSIDE_O), _times(data, INSIDE)),
        note="The two ends belong to the queries that the paper names, at scale factor 10.",
    ),
    _overhead("before", "Without", "38", INSIDE, PLAIN),
    _overhead("after", "With", "14", INSIDE_O, PLAIN_O),
    Claim(
        "queries-on-par",
        "Abstract, 1, 9",
        "Optimised query plans run about as fast in the enclave as outside.",
        in_words("almost on par", about("100", "%")),
        "fig17",
        f"{PLAIN_O} time over {INSIDE_O} time, averaged over four queries at two scale factors.",
        lambda data: 100 * (_times(data, PLAIN_O) / _times(data, INSIDE_O)).mean(),
        note=f"The abstract and section 9 say “on par”. {WITHOUT_COPY}",
        other_reading=Reading(
            "As section 6 puts it in numbers: on average no more than 14 % of extra time.",
            at_most("14", "%"),
            lambda data: gain((_times(data, INSIDE_O) / _times(data, PLAIN_O)).mean(), 1),
        ),
    ),
    Claim(
        "selections-similar",
        "6",
        "The queries' scans and selections take a very similar time in the enclave and outside.",
        in_words("very similar", about("100", "%")),
        "fig17",
        "Enclave time over plain time of each query's selections, for both variants and scales.",
        lambda data: pd.concat(
            share(_times(data, enclave, "selection"), _times(data, plain, "selection"))
            for enclave, plain in ((INSIDE, PLAIN), (INSIDE_O, PLAIN_O))
        ),
        note="At scale factor 100 all are within 7 %; the larger gaps are at scale factor 10.",
        other_reading=Reading(
            "The selections of all queries and both scale factors together.",
            about("100", "%"),
            _total_selections,
        ),
    ),
    Claim(
        "dependent-writes-cached",
        "7",
        "Data-dependent writes within the caches take up to 225 % longer in the enclave.",
        up_to("225", "%"),
        "table2",
        "The enclave's extra time for the plain histogram loop, at each number of bins.",
        lambda data: gain(*(data.values("fig07", s, "plain-loop") for s in (INSIDE, PLAIN))),
    ),
    Claim(
        "random-access-from-memory",
        "7",
        "Independent random accesses beyond the caches take up to 200 % longer in the enclave.",
        up_to("200", "%"),
        "table2",
        "The enclave's extra time in Figure 5, for reads and writes at each size above 24 MiB.",
        lambda data: gain(access_times(data, cached=False), 1),
    ),
    Claim(
        "dependent-writes-from-memory",
        "7",
        "Data-dependent writes beyond the caches take up to 800 % longer in the enclave.",
        up_to("800", "%"),
        "table2",
        "The enclave's extra time for the build phase of Figure 4.",
        lambda data: gain(build_time(data), 1),
    ),
]

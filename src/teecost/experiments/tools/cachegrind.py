"""The summary that cachegrind prints on standard error, before and from Valgrind 3.21."""

import re
from collections.abc import Mapping

from teecost.errors import BadRun
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

# It prints its summary after these too, of as much as had run.
FAULT = re.compile(r"^valgrind: .*|Process terminating with .*|^FATAL.*", re.MULTILINE)
# Each rate as cachegrind defines it: its misses, and the references that they are a share of.
RATES = {
    "D1 miss rate": ("D1 misses", ("D refs",)),
    "LLd miss rate": ("LLd misses", ("D refs",)),
    "LL miss rate": ("LL misses", ("I refs", "D refs")),
}
COUNT = re.compile(r"^==\d+== (I|D|D1|LLd|LL) +(refs|misses): +(\d[\d,]{0,26})\s", re.MULTILINE)
# It describes the caches that it simulates only with -v.
FACTS = {
    "version": r"Using Valgrind-([\d.]+)",
    "command": r"^==\d+== Command: (.*)",
    "caches": r"^[=-]+\d+[=-]+ +((?:I1|D1|LL): .*)",
}


def counts(text: str) -> dict[str, int]:
    """References and misses, by cachegrind's names for them."""
    if fault := FAULT.search(text):
        raise BadRun(f"the run under cachegrind failed or was interrupted: {fault[0][:200]}")
    if not text.strip():
        raise BadRun("cachegrind printed nothing")
    rows = COUNT.findall(text)
    found = {f"{cache} {what}": int(count.replace(",", "")) for cache, what, count in rows}
    if len(found) < len(rows):
        raise BadRun("cachegrind gave the summaries of several processes. Give one")
    if list(found) == ["I refs"]:
        raise BadRun(
            "cachegrind counted no misses: it simulated no cache, or its summary is cut off. "
            "From Valgrind 3.21 it needs --cache-sim=yes"
        )
    wanted = {name for misses, among in RATES.values() for name in (misses, *among)}
    if wanted - found.keys() or not re.search(r"LL miss rate: .*\)", text):
        raise BadRun("cachegrind's summary is missing or cut off. It is on standard error")
    return found


def rates(counted: Mapping[str, int]) -> list[Sample]:
    """From the counts, since the printed rates have only one decimal."""
    if min(counted["I refs"], counted["D refs"]) <= 0:
        raise BadRun("cachegrind counted zero references")
    return [
        Sample(name, "%", [100 * counted[misses] / sum(counted[one] for one in among)], fact=True)
        for name, (misses, among) in RATES.items()
    ]


def parse(text: str) -> list[Sample]:
    return rates(counts(text))


def setup(text: str) -> Setup:
    return setups.search(text, FACTS)

"""A variant of STREAM on all CPUs: Yan and Gopalan, section III-E.

A variant of STREAM: our own Copy, Scale, Add and Triad (`kernel`) on all CPUs. Each pinned thread
first touches its own part, Copy is never `memcpy`, and every element is validated. As in STREAM,
`bandwidth` is the best iteration but the first, in 10^6 bytes a second.

The `size` `paper` has STREAM's default of 10 million elements an array, which the paper kept.
`rule` obeys STREAM's cache rule: an array has 4 times the bytes of all last-level caches, and is no
smaller than `paper`.

The column `cache_rule` is `obeyed`, `broken` or `unknown`. A launched guest counts the caches of
the CPUs that it is pinned to, and any other knows only those that its hypervisor shows. Twins that
differ in array size or CPUs are refused.
"""

import math
from dataclasses import replace

from teecost.config.model import Scale
from teecost.errors import Unavailable, say
from teecost.experiments.base import ENCLAVES, Case, Sample
from teecost.experiments.kernels.kernel import KernelExperiment, Line, check_lines
from teecost.experiments.machine import last_level_cache, machine
from teecost.experiments.tools import stream
from teecost.experiments.tools.stream import CACHE_FACTOR, ELEMENT_BYTES
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import Study

MIB = 1 << 20
# STREAM's default, which the paper kept.
PAPER_ELEMENTS = 10_000_000
SIZES = {"smoke": ("paper",), "quick": ("paper", "rule"), "paper": ("paper", "rule")}
# With the first, which is not counted. STREAM's default is 10.
ITERATIONS = {"smoke": 2, "quick": 3, "paper": 10}
# What keeps a small scale short on any host. At `quick`, the rule holds up to 32 MiB of cache.
LIMITS = {"smoke": {"max_elements": 1 << 19}, "quick": {"max_elements": 1 << 24}, "paper": {}}


def elements(case: Case, cache: int) -> int:
    by_rule = math.ceil(CACHE_FACTOR * cache / ELEMENT_BYTES) if case["size"] == "rule" else 0
    wanted = max(PAPER_ELEMENTS, by_rule)
    return min(wanted, int(case.get("max_elements", wanted)))


class Stream(KernelExperiment):
    """A run has a `bandwidth` for each `kernel`, whose `cache_rule` says if its size obeyed."""

    name = "stream"
    not_on = ENCLAVES
    # Its values grow with each iteration, and its validation counts those.
    min_ms = 0

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"size": size, "iterations": ITERATIONS[scale], **LIMITS[scale]}
            for size in SIZES[scale]
        ]

    def rough_seconds(self, case: Case) -> float:
        moved = sum(stream.KERNELS.values()) * elements(case, 256 * MIB)
        return float(0.05 + moved * (case["iterations"] + 2) * 6e-11)

    def options(self, case: Case) -> Case:
        return {"repetitions": case["iterations"] - self.warmups}

    def host_options(self, site: Site, case: Case) -> Case:
        cache, threads = last_level_cache(site), len(machine(site).cpus)
        return {"elements": elements(case, cache), "cache_bytes": cache, "threads": threads}

    def footprint(self, case: Case) -> Footprint:
        """Without the arrays and the threads, which depend on the host."""
        return Footprint(16 * MIB)

    def prepare(self, site: Site, case: Case) -> Job:
        own = self.host_options(site, case)
        array, cache = own["elements"] * ELEMENT_BYTES, own["cache_bytes"]
        if case["size"] == "rule" and not cache:
            raise Unavailable(
                f"host {site.name} lists no caches in /sys/devices/system/cpu, so no size is known "
                "to obey the cache rule. Give a virtual machine its host's CPU model."
            )
        if case["size"] == "rule" and array < CACHE_FACTOR * cache:
            warning = (
                f"stream: this scale stops at arrays of {array / MIB:.0f} MiB, and the cache rule "
                f"asks for {CACHE_FACTOR * cache / MIB:.0f} on host {site.name}. scale=paper obeys."
            )
            site.once(warning, lambda: say(warning))
        needs = Footprint(self.footprint(case).memory + 3 * array, own["threads"])
        job = self.job(site, case, needs)
        alike = {"array elements": str(own["elements"]), "threads": str(own["threads"])}
        return replace(job, tools=job.tools | alike)

    def answer(self, study: Study, case: Case) -> Line:
        # An iteration takes a to 15a. The kernel prints nine digits.
        return {"first_a": float(f"{2 * 15 ** case['iterations']:.9g}")}

    def parse(self, stdout: str) -> list[Sample]:
        return stream.parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        last = stream.repetitions(stdout)[-1]
        size = {"elements": elements(case, last["cache_bytes"])}
        check_lines([last], self.options(case) | size | self.answer(study, case))

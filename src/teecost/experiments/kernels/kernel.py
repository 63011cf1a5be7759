"""The base of the experiments that run a multi-threaded kernel (native/kernels/bench.h)."""

import json
import math
from abc import abstractmethod
from typing import Any

from teecost.config.model import Comparison, Scale
from teecost.errors import BadRun, Unavailable
from teecost.experiments.base import Case, Demands, Experiment, Sample
from teecost.experiments.machine import Machine, Node, machine
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import OR_CONDA, Study
from teecost.targets.small_pages import SmallPages

# What the kernel prints for one repetition.
Line = dict[str, Any]

# The `phase` of a sample of the whole repetition.
TOTAL = "total"
MISSES = "cache misses"
# A time of fewer clock steps than this is mostly rounding.
MIN_TICKS = 20
# A repetition that is shorter is looped until it has lasted so many milliseconds.
MIN_MS = 10
# The kernels ask for huge pages only for arrays of at least this size (native/common/memory.cc).
LEAST_HUGE_BYTES = 256 << 10
# The share of a host's memory that a kernel may take, as in RequireMemory.
USABLE = 0.9


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value) and value >= 0


def _is_whole(line: Line, first: Line) -> bool:
    amounts = [line["seconds"], line["clock_resolution"]]
    amounts += [*line["phases"].values(), *line["cache_misses"].values()]
    same = line.keys() == first.keys() and line["phases"].keys() == first["phases"].keys()
    return same and all(map(_is_amount, amounts))


def require_room(host: str, has: Machine, needs: Footprint) -> None:
    smaller = "Use a smaller scale or a larger host."
    if needs.threads > len(has.cpus):
        raise Unavailable(
            f"{needs.threads} threads need as many CPUs, and host {host} has {len(has.cpus)}. "
            f"{smaller}"
        )
    where, memory = f"host {host}", has.memory
    if needs.memory_node is not None:
        where = f"NUMA node {needs.memory_node} of {where}"
        memory = min(memory, sum(n.memory for n in has.nodes if n.number == needs.memory_node))
    if needs.memory + needs.outside > USABLE * memory:
        # Without the amount, the cases that are left out share one notice.
        raise Unavailable(
            f"the larger cases need more than the {USABLE * memory / 2**30:.1f} GiB of memory "
            f"that {where} can give. {smaller}"
        )


def check_lines(lines: list[Line], expected: Line) -> None:
    """Raises `BadRun` unless each line has the expected fields and a measurable time."""
    for line in lines:
        for name, value in expected.items():
            if line.get(name) != value:
                raise BadRun(f"wrong answer: {name} is {line.get(name)}, not {value}")
        if line["seconds"] * line.get("loops", 1) < MIN_TICKS * line["clock_resolution"]:
            raise BadRun(
                f"the clock moves in steps of {line['clock_resolution']:g} s, too coarse for "
                f"a time of {line['seconds']:g} s. Use a larger scale."
            )


def for_target(cases: list[Case], comparison: Comparison) -> list[Case]:
    """Against `small-pages`, both sides ask for huge pages, as a tuned variant does by itself."""
    if comparison.target.kind != SmallPages.kind:
        return cases
    return [
        case if case.get("variant") == "tuned" else case | {"huge_pages": "on"}
        for case in cases
        if case.get("bytes", LEAST_HUGE_BYTES) >= LEAST_HUGE_BYTES
    ]


def find_kernel(site: Site, needs_highway: bool) -> tuple[str, dict[str, str]]:
    """Give the path of teecost-kernel on a host, and the `tools` of a job that runs it."""
    program = f"{site.programs}/teecost-kernel"
    tools = {"teecost-kernel": site.checksum(program)}
    if needs_highway:
        if not site.simd_targets:
            raise Unavailable(f"the vectorised kernels need Highway. Install libhwy-dev{OR_CONDA}.")
        tools["instruction set"] = site.simd_targets[0]
    return program, tools


def two_nodes(site: Site) -> list[Node]:
    """The host's first two NUMA nodes."""
    if len(nodes := machine(site).nodes) < 2:
        raise Unavailable(
            f"it needs two NUMA nodes, and host {site.name} offers one. Use a host with two "
            "sockets; give a virtual machine or a container CPUs and memory of both."
        )
    return nodes[:2]


class KernelExperiment(Experiment):
    """A subclass gives `cases`, `rough_seconds`, `footprint` and `answer`.

    A run has a `time` for each `phase` and for TOTAL, and `cache misses` where they are counted.
    """

    # `parse` sees no case, so all share this number. Stored runs have it too: it cannot change.
    repetitions = 3
    warmups = 1
    min_ms = MIN_MS

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        return for_target(super().grid(scale, comparison), comparison)

    def kernel(self, case: Case) -> str:
        return self.name

    def options(self, case: Case) -> Case:
        """The kernel's options, with _ for -. Leave out what is in a case for a target alone."""
        return case

    def host_options(self, site: Site, case: Case) -> Case:
        """Options that depend on the host, such as the folder of its copy of the data."""
        return {}

    def needs_highway(self, case: Case) -> bool:
        return False

    @abstractmethod
    def footprint(self, case: Case) -> Footprint: ...

    @abstractmethod
    def answer(self, study: Study, case: Case) -> Line:
        """Compute, without the kernel, the fields that every line must have. Each run calls it."""

    def demands(self, case: Case) -> Demands:
        return Demands(self.footprint(case))

    def rehearse(self, site: Site, case: Case) -> None:
        require_room(site.name, machine(site), self.footprint(case))

    def prepare(self, site: Site, case: Case) -> Job:
        return self.job(site, case, self.footprint(case))

    def job(
        self, site: Site, case: Case, footprint: Footprint, cpus: list[int] | None = None
    ) -> Job:
        """Without `cpus`, the threads fill the cores of one NUMA node before the next."""
        has = machine(site)
        require_room(site.name, has, footprint)
        program, tools = find_kernel(site, self.needs_highway(case))
        options = self.options(case) | self.host_options(site, case)
        options |= {"repetitions": options.get("repetitions", self.repetitions)}
        options |= {"warmups": self.warmups} | ({"min_ms": self.min_ms} if self.min_ms else {})
        options |= {key: case[key] for key in case.keys() & {"huge_pages"}}
        if cpus or has.cpus != sorted(has.cpus):
            options["cpus"] = ",".join(map(str, cpus or has.cpus[: footprint.threads]))
        if footprint.memory_node is not None:
            options["memory_node"] = footprint.memory_node
        self.answer(site.study, case)  # now, and not between the two runs of a pair
        words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        return Job([program, self.kernel(case), *words], tools=tools, footprint=footprint)

    def lines(self, stdout: str) -> list[Line]:
        """Raises `BadRun` unless all repetitions are there, each whole."""
        try:
            lines = [json.loads(line) for line in stdout.splitlines()]
            whole = len(lines) == self.repetitions and stdout.endswith("\n")
            whole = whole and all(_is_whole(line, lines[0]) for line in lines)
        except (ValueError, KeyError, TypeError, AttributeError):
            whole = False
        if not whole:
            raise BadRun(f"the kernel did not print {self.repetitions} whole repetitions")
        return lines

    def parse(self, stdout: str) -> list[Sample]:
        lines = self.lines(stdout)
        parts = [
            Sample("time", "s", [line["phases"][phase] for line in lines], {"phase": phase})
            for phase in lines[0]["phases"]
        ]
        misses = [sum(line["cache_misses"].values()) for line in lines]
        parts.append(Sample(MISSES, "misses", misses, {"phase": TOTAL}))
        # A phase with nothing to do has no time, and a host without counters no misses.
        return [
            Sample("time", "s", [line["seconds"] for line in lines], {"phase": TOTAL}),
            *(sample for sample in parts if min(sample.values) > 0),
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        expected = {"kernel": self.kernel(case)} | self.options(case) | self.answer(study, case)
        check_lines(self.lines(stdout), expected)

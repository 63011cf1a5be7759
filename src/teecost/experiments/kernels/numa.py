"""A join and a scan across two NUMA nodes: the sgx paper, sections 4.3 and 5.4.

Figures 10 and 16, on the host's first two NUMA nodes, with all memory on the first. The optimised
radix join runs on the cores of that node and on those of both. The scan runs on either node. A node
needs 16 cores at `paper`, 2 at `quick` and 1 at `smoke`.
"""

from dataclasses import replace

from teecost.config.model import Scale
from teecost.errors import Unavailable
from teecost.experiments.base import Case, Demands, Experiment, Sample
from teecost.experiments.kernels import join, scan
from teecost.experiments.kernels.kernel import KernelExperiment, require_room, two_nodes
from teecost.experiments.machine import machine
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import Study

JOIN, SCAN = join.Join(), scan.Scan()
# The nodes that share a case's threads. All memory is on the first.
CORES = {"local": (0,), "remote": (1,), "both": (0, 1)}


def _unplaced(case: Case) -> tuple[KernelExperiment, Case]:
    unplaced = {name: value for name, value in case.items() if name != "cores"}
    return JOIN if "algorithm" in case else SCAN, unplaced


def _place(site: Site, case: Case) -> tuple[Footprint, list[int]]:
    """Give the case's footprint on the first node, and the CPUs of its threads."""
    nodes = two_nodes(site)
    used = [nodes[index] for index in CORES[case["cores"]]]
    each, fewest = case["threads"] // len(used), min(len(node.cores) for node in used)
    if each > fewest:
        raise Unavailable(
            f"{each} threads on a NUMA node need as many cores, and one of host {site.name} "
            f"has {fewest}. Use a smaller scale or a larger host."
        )
    experiment, unplaced = _unplaced(case)
    footprint = replace(experiment.footprint(unplaced), memory_node=nodes[0].number)
    return footprint, [cpu for node in used for cpu in node.cores[:each]]


class Numa(Experiment):
    """Its cases are those of `join` and `scan`, with `cores`. Their samples are theirs too."""

    name = "numa"

    def cases(self, scale: Scale) -> list[Case]:
        sizes, grid = join.SIZES[scale], scan.GRIDS[scale]
        joins = [
            join.join_case("rho", "unrolled", sizes.standard, sizes.threads * len(CORES[cores]))
            | {"cores": cores}
            for cores in ("local", "both")
        ]
        return joins + [
            scan.scan_case(grid.columns[-1], threads) | {"cores": cores}
            for cores in ("local", "remote")
            for threads in grid.threads
            if threads <= sizes.threads
        ]

    def rough_seconds(self, case: Case) -> float:
        experiment, unplaced = _unplaced(case)
        return experiment.rough_seconds(unplaced)

    def shorten(self, cases: list[Case]) -> list[Case]:
        return [
            case for case in cases if "algorithm" in case or case["threads"] in scan.NIGHT_THREADS
        ]

    def demands(self, case: Case) -> Demands:
        experiment, unplaced = _unplaced(case)
        return Demands(replace(experiment.footprint(unplaced), memory_node=0))

    def rehearse(self, site: Site, case: Case) -> None:
        require_room(site.name, machine(site), _place(site, case)[0])

    def prepare(self, site: Site, case: Case) -> Job:
        experiment, unplaced = _unplaced(case)
        return experiment.job(site, unplaced, *_place(site, case))

    def parse(self, stdout: str) -> list[Sample]:
        return (JOIN if '"kernel": "join"' in stdout else SCAN).parse(stdout)

    def check(self, study: Study, case: Case, stdout: str) -> None:
        experiment, unplaced = _unplaced(case)
        experiment.check(study, unplaced, stdout)

"""Four TPC-H queries, cut down to selections, joins and a count: the sgx paper, section 6.

The variant is that of the radix join. `tuned` also builds on a join's smaller input, where the
other two keep the paper's order. All share one selection operator, which reads a column only where
rows have met the conditions before it.

A copy gives a join's matches the key for the next join. Reading the tables is not timed. Each run's
`matches` and `checksum` (of the matching row numbers) have to equal DuckDB's on tpchgen's original
values.

The tables are made once in `data/derived/datasets/query-sf*` and copied once to each host. For each
unit of scale factor, a host needs 325 MB of disk and up to 310 MB of memory, and this machine three
times that disk. A case without that room is skipped before anything is generated. Scale factors
above 1 have not been run.
"""

from dataclasses import replace

from teecost.config.model import Scale
from teecost.experiments.base import Case, Demands
from teecost.experiments.kernels.kernel import KernelExperiment, Line
from teecost.experiments.kernels.query import columns
from teecost.experiments.kernels.query.reference import QUERIES
from teecost.hosts import programs
from teecost.hosts.job import Footprint, Job
from teecost.hosts.site import Site
from teecost.study import Study

VARIANTS = ("plain", "unrolled", "tuned")
SCALE_FACTORS = {"smoke": (0.01,), "quick": (0.1,), "paper": (10.0, 100.0)}
THREADS = {"smoke": 1, "quick": 2, "paper": 16}
SMOKE = (("Q3", "plain"), ("Q10", "unrolled"), ("Q12", "tuned"), ("Q19", "plain"))
# At scale factor 1: a query's columns, its selections' outputs, and the joins' copies of those.
BYTES = {"Q3": 300e6, "Q10": 210e6, "Q12": 310e6, "Q19": 160e6}


def _remote(site: Site, case: Case) -> str:
    return f"{site.host.workdir}/{columns.name(case['scale_factor'])}"


def _upload(site: Site, scale_factor: float, remote: str) -> None:
    if not site.host.exists(remote):
        needed, where = columns.BYTES * scale_factor, f"{site.host.workdir} on host {site.name}"
        columns.require_disk(scale_factor, needed, site.host.count_free_bytes(), where)
    programs.provide(site.host, columns.folder(site.study, scale_factor), remote)


class Query(KernelExperiment):
    name = "query"

    def cases(self, scale: Scale) -> list[Case]:
        return [
            {"query": query, "variant": variant, "scale_factor": factor, "threads": THREADS[scale]}
            for factor in SCALE_FACTORS[scale]
            for query in QUERIES
            for variant in VARIANTS
            if scale != "smoke" or (query, variant) in SMOKE
        ]

    def shorten(self, cases: list[Case]) -> list[Case]:
        """Our own variant runs on the smaller tables alone."""
        smallest = min(SCALE_FACTORS["paper"])
        return [
            case for case in cases if case["variant"] != "tuned" or case["scale_factor"] == smallest
        ]

    def rough_seconds(self, case: Case) -> float:
        # One thread reads the files, which takes longer than the query does.
        return float(0.02 + case["scale_factor"] * (0.25 + 0.2 / case["threads"]))

    def options(self, case: Case) -> Case:
        return {name: value for name, value in case.items() if name != "scale_factor"}

    def host_options(self, site: Site, case: Case) -> Case:
        remote = _remote(site, case)
        site.once(remote, lambda: _upload(site, case["scale_factor"], remote))
        return {"tables": remote}

    def needs_highway(self, case: Case) -> bool:
        return True

    def footprint(self, case: Case) -> Footprint:
        memory = BYTES[case["query"]] * case["scale_factor"] + ((32 + 16 * case["threads"]) << 20)
        return Footprint(int(memory), case["threads"])

    def demands(self, case: Case) -> Demands:
        factor = case["scale_factor"]
        return Demands(
            replace(self.footprint(case), inputs=(columns.name(factor),)),
            dataset=f"columns {factor}",
            loading_seconds=1 + 20 * factor,
            disk_bytes=columns.BYTES * factor,
        )

    def prepare(self, site: Site, case: Case) -> Job:
        job = self.job(site, case, replace(self.footprint(case), inputs=(_remote(site, case),)))
        return replace(job, tools=job.tools | {"tables": columns.name(case["scale_factor"])})

    def answer(self, study: Study, case: Case) -> Line:
        return columns.answers(study, case["scale_factor"])[case["query"]]

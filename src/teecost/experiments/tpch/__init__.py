"""A workload derived from TPC-H, on one node: the sev-databases paper, section 6.2."""

from teecost.config.model import Scale
from teecost.engines.base import Roles
from teecost.experiments.base import Case, Sample
from teecost.experiments.database import DatabaseExperiment
from teecost.experiments.tpch import answers, dataset, session
from teecost.experiments.tpch.driver import Statement
from teecost.hosts.job import SERVER, Job
from teecost.study import Study


class Tpch(DatabaseExperiment):
    name = "tpch"

    def workloads(self, scale: Scale) -> list[Case]:
        return [{"scale_factor": session.SCALE_FACTORS[scale]}]

    def rough_loading(self, case: Case) -> dict[str, float]:
        return {f"tpch {case['engine']} {case['scale_factor']}": 3 + 100 * case["scale_factor"]}

    def rough_disk_bytes(self, case: Case) -> float:
        return session.BYTES * float(case["scale_factor"])

    def rough_seconds(self, case: Case) -> float:
        return 0.3 + 45 * float(case["scale_factor"])

    def prepare_roles(self, site: Roles, case: Case) -> Job:
        queries = dataset.queries(case["scale_factor"])
        job = session.job(site, case, [{name: Statement(text)} for name, text in queries.items()])
        # Now, so DuckDB is idle while we time.
        answers.reference(site(SERVER).study, case["scale_factor"])
        return job

    def has_plans(self, stdout: str) -> bool:
        return session.Output(stdout).has_plans

    def parse(self, stdout: str) -> list[Sample]:
        output = session.Output(stdout)
        return [output.sample(name, {"query": name}) for name in dataset.QUERIES]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        output = session.Output(stdout)
        for name, expected in answers.reference(study, case["scale_factor"]).items():
            answers.compare(name, output.answer(name)[1], expected)

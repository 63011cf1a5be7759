"""A workload derived from TPC-H, on one node: Qiu et al., section 6.2."""

from teecost.engines.base import Roles
from teecost.engines.drivers.queries import Statement
from teecost.engines.engine import Engine
from teecost.experiments.base import Case, Sample
from teecost.experiments.databases.tpch import answers, dataset, session
from teecost.hosts.job import SERVER, Job
from teecost.study import Study
from teecost.targets.base import Target


class Tpch(session.OnTables):
    name = "tpch"
    mechanisms, further_mechanisms = ("ssbd", "gramine"), ("proxied",)

    def runs_on(self, engine: Engine) -> bool:
        return engine.name in session.DRIVERS

    def rough_seconds(self, case: Case) -> float:
        return 0.3 + 45 * float(case["scale_factor"])

    def prepare_for(self, target: Target, site: Roles, case: Case) -> Job:
        queries = dataset.queries(case["scale_factor"])
        groups = [{name: Statement(text)} for name, text in queries.items()]
        job = session.job(site, case, groups, target)
        # Now, so DuckDB is idle while we time.
        answers.reference(site(SERVER).study, case["scale_factor"])
        return job

    def parse(self, stdout: str) -> list[Sample]:
        output = session.Output(stdout)
        return [output.sample(name, {"query": name}) for name in dataset.QUERIES]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        output = session.Output(stdout)
        for name, expected in answers.reference(study, case["scale_factor"]).items():
            answers.compare(name, output.answer(name)[1], expected)

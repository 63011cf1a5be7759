"""A workload derived from TPC-H, on one node: Qiu et al., section 6.2.

The queries are reworded with explicit joins and tie-breaking sort keys, text is unpadded, and there
are no refresh functions or query streams.

A run starts a server on the target. A first pass under EXPLAIN ANALYZE warms it and records the
plans; a second, plain pass is timed. The client is a plain process beside the server. Outside an
enclave, PostgreSQL is warmed by reading its tables and indexes, and each host explains just once.

On PostgreSQL, parallel query, JIT and autovacuum are off, and the data fit in the buffers.

Every answer is compared with that of DuckDB's Python library, outside the target: sums of money
within 100, averages and ratios within 1 %, all else exactly.

Twins on one host share one database. On two hosts each samples its own statistics, and plans can
differ. The report and the figure then name the queries.
"""

from teecost.engines.base import Roles as Roles
from teecost.engines.drivers.queries import Statement
from teecost.engines.engine import Engine as Engine
from teecost.experiments.base import Case, Hosts, Sample
from teecost.experiments.databases.tpch import answers, dataset, session
from teecost.hosts.job import SERVER, Job
from teecost.study import Study
from teecost.targets.base import Target as Target


class Tpch(session.OnTables):
    name = "tpch"
    drivers = session.DRIVERS

    def rough_seconds(self, case: Case) -> float:
        return 0.3 + 45 * float(case["scale_factor"])

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        queries = dataset.queries(case["scale_factor"])
        groups = [{name: Statement(text)} for name, text in queries.items()]
        job = session.job(hosts, case, groups, preload=True)
        # Now, so DuckDB is idle while we time.
        answers.reference(hosts(SERVER).study, case["scale_factor"])
        return job

    def parse(self, stdout: str) -> list[Sample]:
        output = session.Output(stdout)
        return [output.sample(name, {"query": name}) for name in dataset.QUERIES]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        output = session.Output(stdout)
        for name, expected in answers.reference(study, case["scale_factor"]).items():
            answers.compare(name, output.answer(name)[1], expected)

"""One join of two TPC-H tables, forced to hash and to merge: Qiu et al., Figure 7.

The paper's `bound` is 6, which passes 10 % of lineitem; it does not give its select list. `smoke`
adds 2 and 51 (all rows), `quick` also 21, and `paper` also 3, 11, 31 and 41. At each bound, `join`
is `hash`, `merge` or the `planner`'s own choice. PostgreSQL is forced by its `enable_` settings,
and its merge join reads both primary keys in order, without a sort. The planner still picks the
table to hash, which can change with the bound; `plan` shows it.

One run has the whole sweep, and draws the order of the three joins afresh at each bound. It fails
if EXPLAIN ANALYZE shows another join than the forced one or a spill, or if an answer is not
DuckDB's.
"""

from teecost.config.model import Scale
from teecost.engines.drivers.queries import JOINS, PLANNER, JoinForcing, Table
from teecost.engines.engine import Engine
from teecost.errors import BadRun
from teecost.experiments.base import Case, Hosts, Sample
from teecost.experiments.databases.tpch import answers, session
from teecost.hosts.job import SERVER, Job
from teecost.study import Study

DRIVERS = {
    name: driver for name, driver in session.DRIVERS.items() if isinstance(driver, JoinForcing)
}
# l_quantity is uniform on 1 to 50, so each step of the bound lets 2 % more of lineitem through.
PAPERS_BOUND = 6
BOUNDS = {"smoke": "2,6,51", "quick": "2,6,21,51", "paper": "2,3,6,11,21,31,41,51"}


def template(bound: int) -> str:
    """The paper omits its select list. This one needs both tables' rows, and returns one."""
    return (
        "select count(*) as matches, sum(l_extendedprice) as lines, sum(o_totalprice) as totals\n"
        f"from lineitem {{join}} orders on l_orderkey = o_orderkey where l_quantity < {bound};\n"
    )


def _bounds(case: Case) -> list[int]:
    return [int(bound) for bound in case["bounds"].split(",")]


def _name(bound: int, way: str) -> str:
    return f"{way} below {bound}"


def _reference(study: Study, case: Case) -> dict[str, Table]:
    queries = {str(bound): template(bound).format(join="join") for bound in _bounds(case)}
    return answers.reference(study, case["scale_factor"], queries)


class Plans(session.OnTables):
    name = "plans"
    drivers = DRIVERS

    def workloads(self, engine: Engine, scale: Scale) -> list[Case]:
        # The whole sweep is one run, so the joins are paired with each other as the sides are.
        return [case | {"bounds": BOUNDS[scale]} for case in super().workloads(engine, scale)]

    def rough_seconds(self, case: Case) -> float:
        return 0.3 + 8 * float(case["scale_factor"]) * len(_bounds(case))

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        driver = DRIVERS[case["engine"]]
        groups = [
            {_name(bound, way): driver.join(way, template(bound)) for way in JOINS}
            for bound in _bounds(case)
        ]
        job = session.job(hosts, case, groups)
        _reference(hosts(SERVER).study, case)  # now, so DuckDB is idle while we time
        return job

    def parse(self, stdout: str) -> list[Sample]:
        output = session.Output(stdout)
        # All plans precede the first time, so a cut output lacks a time that one of them promises.
        ends = (name.partition(" below ")[2] for name in output.sections)
        bounds = sorted({int(end) for end in ends if end.isdecimal()})
        if not bounds:
            raise BadRun("the output has no result for any join")
        return [
            output.sample(_name(bound, way), {"bound": bound, "join": way})
            for bound in bounds
            for way in JOINS
        ]

    def check(self, study: Study, case: Case, stdout: str) -> None:
        output, reference = session.Output(stdout), _reference(study, case)
        for bound in _bounds(case):
            for way in JOINS:
                name = _name(bound, way)
                plan = output.plan(name)
                if way != PLANNER and plan.joins != (way,):
                    raise BadRun(f"wrong plan: {name} ran as {plan.shape}")
                if plan.spilled_bytes:
                    raise BadRun(f"{name} spilled {plan.spilled_bytes:,} bytes to disk")
                answers.compare(name, output.answer(name)[1], reference[str(bound)])

"""tpch and plans on a real PostgreSQL, which is loaded once."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teecost
from support.campaigns import twin_case
from support.experiments import on_one_host
from teecost import hosts
from teecost.analysis.cautions import _plans
from teecost.config.model import HostSpec
from teecost.engines.drivers.queries import Statement
from teecost.engines.postgres import queries as postgres
from teecost.errors import BadRun
from teecost.experiments.databases.plans import Plans
from teecost.experiments.databases.tpch import Tpch, session
from teecost.experiments.tools import explain
from teecost.hosts.site import Site
from teecost.measure.campaign import measure
from teecost.store.runs import Run
from teecost.study import Study
from teecost.targets import TARGETS

pytestmark = pytest.mark.slow

TPCH = {"engine": "postgres", "scale_factor": 0.01}
PLANS = TPCH | {"bounds": "2,51"}
DRIVER = session.DRIVERS["postgres"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("olap") / "it's a $(study)\\n")
    study.root.mkdir()
    with closing(Site(hosts.connect(HostSpec("local"), study), study)) as ready:
        yield ready


def run(site, job, kind="plain"):
    done = site.execute(job, TARGETS[kind], 120)
    assert done.error is None
    return done.files["stdout"].decode()


def stdout_of(site, experiment, case):
    return run(site, experiment.prepare_roles(on_one_host(site), case))


def output_of(site, statements, kind="plain"):
    return session.Output(run(site, session.job(on_one_host(site), TPCH, [statements]), kind))


@pytest.fixture(scope="module")
def joins(site):
    return stdout_of(site, Plans(), PLANS)


def test_a_campaign_has_one_time_for_each_query_and_run_with_its_plan(site):
    assert measure(site.study, twin_case("only=tpch", pairs=1)) == []
    runs = teecost.load("default", experiment="tpch", root=site.study.root)
    times = runs.pivot(index="query", columns="side", values="value")
    assert times.shape == (22, 2) and set(runs["metric"]) == {"time"}
    assert runs["case"][0] == "engine=postgres scale_factor=0.01 query=Q1"
    first = runs.query("side == 'target'").set_index("query")
    assert first.query("operator_bytes == 0").index.tolist()[0] == "Q6"
    assert first.loc["Q6", "plan"] == "Aggregate(Seq Scan(lineitem))"
    assert first["operator_bytes"].max() > 2**19 and not runs["spilled_bytes"].any()
    assert runs.groupby("query")["plan"].nunique().max() == 1


def test_the_backend_that_is_timed_carries_the_mitigation(site, needs_ssbd):
    status = {"status": Statement("select pg_read_file('/proc/self/status', 0, 9999);\n")}
    for kind, state in (("ssbd", "mitigated"), ("plain", "vulnerable")):
        _, (_, (text,)) = output_of(site, status, kind).answer("status")
        assert f"Store_Bypass:\tthread {state}" in text


@pytest.mark.parametrize(
    ("experiment", "case", "cause"),
    [(Tpch(), TPCH, "Q1, row 3, sum_qty"), (Plans(), PLANS, "hash below 51, row 1, matches")],
)
def test_a_lost_row_is_caught(site, monkeypatch, experiment, case, cause):
    view = "set default_transaction_read_only = off; create or replace temp view lineitem as "
    view += "select * from public.lineitem where (l_orderkey, l_linenumber) <> (1, 1);\n"
    timed = DRIVER.timed
    monkeypatch.setattr(DRIVER, "timed", lambda *both: view + timed(*both))
    with pytest.raises(BadRun, match=f"wrong answer: {cause}"):
        experiment.check(site.study, case, stdout_of(site, experiment, case))


def test_each_join_is_the_forced_one_and_the_planner_is_left_alone(site, joins):
    Plans().check(site.study, PLANS, joins)
    notes = {tuple(one.labels.values()): one.notes for one in Plans().parse(joins)}
    assert len(notes) == 6
    assert notes[51, "merge"]["plan"].count("_pkey") == 2
    assert notes[51, "merge"]["operator_bytes"] == 0
    # 15,000 orders, of which each has at least its key and its price in the table.
    assert notes[51, "hash"]["operator"] == "Hash"
    assert 15_000 * 12 < notes[51, "hash"]["operator_bytes"] < 15_000 * 120
    ways = {way: DRIVER.join(way, "select 1;\n") for way in ("hash", "merge")}
    changed = "select count(*) from pg_settings where name like 'enable%' and source = 'session';\n"
    groups = [ways, {"changed": Statement(changed)}]
    output = session.Output(run(site, session.job(on_one_host(site), TPCH, groups)))
    assert output.answer("changed")[1] == [["count"], ["0"]]


def test_each_run_draws_its_own_order(site):
    """Twelve groups in one order would happen once in 6 ** 11 runs."""
    groups = [{f"{n} {way}": Statement("select 1;\n") for way in "abc"} for n in range(12)]
    sections = session.Output(run(site, session.job(on_one_host(site), TPCH, groups))).sections
    numbers, ways = zip(*(name.split() for name in sections if name[0].isdigit()), strict=True)
    assert list(map(int, numbers)) == sorted([*range(12)] * 3)
    assert len({ways[start : start + 3] for start in range(0, 36, 3)}) > 1


def test_another_plan_than_the_forced_one_fails_the_run(site, monkeypatch):
    monkeypatch.setitem(postgres.DISABLED, "merge", postgres.DISABLED["hash"])
    with pytest.raises(BadRun, match=r"wrong plan: merge below 2 ran as Aggregate\(Hash Join"):
        Plans().check(site.study, PLANS, stdout_of(site, Plans(), PLANS))


def test_a_spill_fails_the_run(site, monkeypatch):
    small = DRIVER.settings(TPCH) | {"work_mem": "64kB"}
    monkeypatch.setattr(DRIVER, "settings", lambda _: small)
    # Which join spills first depends on the rows that ANALYZE happens to sample.
    with pytest.raises(BadRun, match=r"\w+ below \d+ spilled [\d,]+ bytes"):
        Plans().check(site.study, PLANS, stdout_of(site, Plans(), PLANS))


def test_each_kind_of_operator_reports_its_memory_or_its_spill(site):
    pairs = "select count(*) from nation a join nation b on a.n_name < b.n_name"
    # The first version that reports it, the query, and what the planner must not use.
    kinds = {
        "Sort": (12, "select l_comment from lineitem order by 1 offset 60000", ()),
        "Hashed Aggregate": (13, "select distinct o_comment from orders offset 9000000", ["sort"]),
        "Incremental Sort": (
            13,
            "select * from orders order by o_custkey, o_clerk limit 9",
            ["sort"],
        ),
        "Memoize": (
            14,
            "select max(c_name) from orders join customer on c_custkey = o_shippriority",
            ["hashjoin", "mergejoin"],
        ),
        "Materialize": (18, pairs, ()),
    }
    statements = {
        name: Statement(
            f"{text};\n", "".join(f"set enable_{x} = off;\n" for x in off), "reset all;\n"
        )
        for name, (_, text, off) in kinds.items()
    }
    statements["spill"] = replace(statements["Sort"], before="set work_mem = '64kB';\n")
    statements["version"] = Statement("select current_setting('server_version_num');\n")
    output = output_of(site, statements)
    major = int(output.answer("version")[1][1][0]) // 10_000
    for name, (since, _, _) in kinds.items():
        plan = output.plan(name)
        assert (plan.operator == name, plan.spilled_bytes) == (major >= since, 0), plan
    # What went to disk is not counted as memory.
    spill = output.plan("spill")
    assert spill.operator_bytes == 0 and spill.spilled_bytes > 2**20


@given(st.data())
def test_no_truncation_gives_a_number(joins, data):
    with pytest.raises(BadRun, match="no result for"):
        Plans().parse(joins[: data.draw(st.integers(0, len(joins) - 1))])


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["Plan", "Plans", "Node Type", "Storage"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=30)
@given(JSON)
def test_what_is_no_analysed_plan_is_refused(value):
    with pytest.raises(BadRun, match="no whole plan"):
        explain.parse(json.dumps([{"Plan": value}]))


def test_twins_with_different_plans_are_named(joins):
    def cautions(*outputs):
        manifest = {"experiment": "plans", "parameters": PLANS, "pair": {"id": "1"}}
        sides = zip(("baseline", "target"), outputs, strict=True)
        manifest["comparison"] = "c"
        runs = [Run(Path(), manifest | {"side": side}, stdout) for side, stdout in sides]
        return [problem.reason for problem in _plans(runs)]

    assert cautions(joins, joins.replace('"Actual Loops": 1', '"Actual Loops": 2')) == []
    (caution,) = cautions(joins, joins.replace("orders_pkey", "another", 1))
    assert "different plans for 2 merge on postgres" in caution

"""Every statement has one time, every parameter is used, and a warm-up leaves no trace."""

import json
import re
import time

import pytest

from support.campaigns import TWINS
from support.databases import alone, measured, planned, reasons, refusal, results, write_shop
from teecost.analysis.campaign import Campaign
from teecost.commands import export
from teecost.commands.verify import verify
from teecost.config.load import load_config
from teecost.experiments.own import parameters
from teecost.measure.plan import plan
from teecost.store import archive
from teecost.store.runs import scan

pytestmark = pytest.mark.slow


def test_a_querys_own_timing_command_hides_no_statement(study):
    nap = "select pg_sleep(0.03);"
    shop = write_shop(
        study.root, first=f"\\timing\n{nap}", later=f"set jit = off;\n\\timing\n{nap}"
    )
    assert reasons(study, alone(planned(TWINS, sql=shop))) == []
    assert len(table := results(study)) == 2 and table["value"].min() >= 0.03


@pytest.mark.parametrize("line", ["\\set AUTOCOMMIT off", "\\c other", "\\watch c=2", "\\o x"])
def test_a_command_that_could_hide_a_time_or_an_error_is_named(study, line):
    assert line in refusal(study, TWINS, sql=write_shop(study.root, one=f"select 1;\n{line}\n"))


def test_a_parameter_that_is_only_in_a_string_is_refused(study):
    shop = write_shop(study.root, find="select :n from item where name like '%:word%'")
    (study.root / "values.csv").write_text("n,word\n1,text\n")
    for values in ({"n": 1, "word": "text"}, "values.csv"):
        reason = refusal(study, TWINS, sql=shop | {"parameters": {"find": values}})
        assert ":word only inside a string" in reason


@pytest.mark.parametrize("saved", ["a,b\n1,x\n,\n,\n", "a, b\n1, x \n", ';\na;b\n1; "x"\n;\n'])
def test_parameters_are_those_of_the_clean_file(tmp_path, saved):
    (tmp_path / "a.csv").write_text(saved)
    found = parameters.read("q", "select :a, :b", "a.csv", tmp_path.joinpath)
    assert found == [{"a": "'1'", "b": "'x'"}]


def test_a_setting_of_one_execution_does_not_reach_the_next(study):
    shop = write_shop(study.root, one="show work_mem; set work_mem = '77MB'")
    (run,) = measured(study, planned(TWINS, sql=shop))
    assert run.stdout.count("work_mem\n4MB") == 2


def test_a_temporary_table_is_not_left_to_the_counted_executions(study):
    shop = write_shop(study.root, one="create temp table if not exists t as from item; select 1")
    assert reasons(study, alone(planned(TWINS, sql=shop | {"engines": ["duckdb"]}))) == []
    assert list(results(study)["warm"]) == [False]


def test_a_mix_begins_with_the_rows_as_they_were_loaded(study):
    (study.root / "schema.sql").write_text("create table seen (c int, n int, primary key (c, n));")
    (study.root / "add.sql").write_text("\\set n :n + 1\ninsert into seen values (:client_id, :n);")
    (study.root / "look.sql").write_text("select count(*) from seen;")
    mix = {"schema": "schema.sql", "scripts": {"add.sql": 1, "look.sql": 1}, "duration": "10s"}
    assert "no script has the variable :m" in refusal(
        study, TWINS, transactions=mix | {"variables": {"n": 0, "m": 1}}
    )
    assert reasons(study, alone(planned(TWINS, transactions=mix | {"variables": {"n": 0}}))) == []
    (run,) = scan(study)[0]
    assert b"tps = " in run.read("warm-up.log"), "the script that reads has warmed up"


def test_a_budget_counts_all_of_the_time(study):
    shop = write_shop(study.root, one="update item set id = id + 1")
    shop |= {"precision": "0.001%", "budget": "6s"}
    (series,) = plan(load_config([], [*TWINS, f"experiments={json.dumps({'sql': shop})}"]))
    began = time.time()
    assert reasons(study, [series]) == []
    ends = sorted(run.folder.stat().st_mtime - began for run in scan(study)[0])
    spent = [run.manifest["spent_seconds"] for run in scan(study)[0]]
    assert sum(spent) > 6 and sum(spent) > 0.6 * ends[-1]
    assert len(spent) == 12 or sum(spent[:-2]) < 6.01, "no pair began after the budget had ended"


def short_queries(study, **more):
    queries = {f"q{n}": f"select name from item where id = {n}" for n in range(1, 4)}
    queries["bound"] = "select id from item where id = $1; select 2"
    sql = write_shop(study.root, **queries | more)
    return planned(TWINS, sql=sql | {"parameters": {"bound": {"$1": [7, 8]}}})


def test_short_queries_share_a_server_and_each_has_its_own_run(study):
    others = {"long": "select pg_sleep(0.02)", "write": "delete from item"}
    series = short_queries(study, **others)
    runs = dict(zip((one.case["query"] for one in series), measured(study, series), strict=True))
    assert [name for name, run in runs.items() if "shared" not in run.manifest] == list(others)
    for name, run in runs.items():
        assert re.findall(r"plain text (\d)", run.stdout) == [name[1:]] * 2 * (name[0] == "q")
    header = json.loads(runs["bound"].stdout.partition("\n")[0])
    assert runs["bound"].stdout.count("Time: ") == 3 * 2 * header["executions"]
    table = results(study)
    assert table["plan"].notna().all() and len(table) == 2 * len(runs)


def test_weighted_queries_that_share_a_server_verify_and_keep_their_total_in_an_export(study):
    shop = write_shop(study.root, often="select 1", rare="select pg_sleep(0.001)")

    def config_of(campaign, **weights):
        settings = json.dumps({"sql": shop | {"weights": weights}})
        return load_config([], [*TWINS, f"campaign={campaign}", f"experiments={settings}"])

    def total(config):
        (row,) = Campaign(study, config).overheads.query("level == 'total'").itertuples()
        return row.metric, row.baseline, row.ratio, row.low, row.high

    config, path = config_of("default", often=999, rare=1), study.root / "shared.tar.gz"
    assert reasons(study, plan(config)) == []
    assert {run.manifest["shared"] for run in scan(study)[0]} == {2}
    export.write(study, config, path)
    assert verify(study, "default", []) == verify(study, str(path), []) == 0
    archive.unpack(study, path, "copy")
    assert total(config)[0] == "weighted time"
    assert total(load_config([], ["campaign=copy"])) == pytest.approx(total(config))
    assert total(config_of("copy", often=1, rare=1)) == pytest.approx(total(config))


def test_a_query_that_fails_or_varies_in_a_shared_run_costs_no_other(study):
    # Its trial passes, since that takes only the first value.
    short_queries(study, dice="select random()")
    (study.root / "queries/bound.sql").write_text("select 1 / (8 - $1::int)")
    sql = {"schema": "schema.sql", "queries": "queries", "parameters": {"bound": {"$1": [7, 8]}}}
    bound, dice = sorted(reasons(study, planned(TWINS, sql=sql)), key=lambda text: "dice" in text)
    assert (
        "the query 'bound' failed: ERROR:  division by zero" in bound
        and "'dice' differs between repetitions" in dice
    )
    assert set(results(study)["query"]) == {"q1", "q2", "q3"}

"""Every statement has one time, every parameter is used, and a warm-up leaves no trace."""

import json
import time

import pytest

from support.campaigns import TWINS
from support.databases import alone, measured, planned, reasons, refusal, results, write_shop
from teecost.config.load import load_config
from teecost.experiments.own import parameters
from teecost.measure.plan import plan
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
    mix = {"schema": "schema.sql", "scripts": {"add.sql": 1, "look.sql": 1}, "duration": "1s"}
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

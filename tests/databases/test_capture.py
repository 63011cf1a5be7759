"""`teecost capture`, on the logs of a real server under a known mix."""

import gzip
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.campaigns import TWINS, eventually
from support.databases import alone, reasons, refusal, results, write_shop
from support.server import Postgres
from teecost.cli import main
from teecost.config.load import load_config
from teecost.experiments.own import captured, sql_files
from teecost.experiments.tools import postgres_log
from teecost.measure.plan import plan

SCHEMA = "create table item as select n as id, 'name ' || n as name from generate_series(1, 99) n;"
NAMES = ["O'Brien", "two\nlines", " padded ", "", "=cmd()", "Zoë, $2 = 'x'", 'a "b"\\']
IDS = list(range(10, 40))


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


@pytest.fixture(scope="module")
def logs():
    """Thirty lookups with bound values, seven searches with literals, and three reports."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        settings = ["logging_collector=on", "log_destination=stderr,csvlog,jsonlog"]
        settings += ["log_directory=logs", "log_filename=a.log"]
        server = Postgres(
            Path(folder) / "server", *settings, "shared_preload_libraries=pg_stat_statements"
        )
        try:
            server.sql(
                f"{SCHEMA} create extension pg_stat_statements; select pg_stat_statements_reset();"
            )
            lookup = Path(folder) / "lookup.sql"
            lookup.write_text(
                "\\set id :id + 1\nbegin;\nselect name\n  from item where id = :id;\nend;"
            )
            options = ("-n", "-Mprepared", "-t30", "-Did=9", f"-f{lookup}")
            server.run(
                "pgbench", *options, "dbname=postgres options='-c log_min_duration_statement=0'"
            )
            script = "set log_statement = 'all';\n"
            script += "".join(
                f"select id from item where name = {quoted(name)} limit 5; " for name in NAMES
            )
            script += "select id % 2, count(*) from item /* report */ group by 1 order by 2;" * 3
            server.run("psql", "-Xq", "postgres", text=f"{script} select 1 / 0 from item;".encode())
            export = (
                "copy (select * from pg_stat_statements where query ~ 'item') to stdout csv header"
            )
            made = {"statistics": server.sql(export).encode()}
        finally:
            server.close("fast")
        eventually(lambda: b"is shut down" in (server.folder / "data/logs/a.json").read_bytes())
        return made | {
            end: (server.folder / f"data/logs/a.{end}").read_bytes()
            for end in ("log", "csv", "json")
        }


def capture(study, data, name="input", *options):
    (study.root / name).write_bytes(data)
    assert main(["capture", str(study.root / name), str(study.root / "mine"), *options]) == 0
    (study.root / "mine/schema.sql").write_text(SCHEMA)
    return load_config([study.root / "mine/config.yaml"], TWINS)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["log", "csv", "json", "gz"])
def test_each_form_of_log_gives_the_mix_back(study, logs, form, capsys):
    data = gzip.compress(logs["log"]) if form == "gz" else logs[form]
    config = capture(study, data, f"input.{form}")
    settings = config.settings["sql"]
    lookup, search, report = settings["weights"]
    assert list(map(int, settings["weights"].values())) == [30, 7, 3] and lookup == "01-select-item"
    assert settings["parameters"] == {
        lookup: [{"_1": quoted(str(number))} for number in IDS],
        search: [{"_1": quoted(name)} for name in NAMES],
    }
    assert settings["queries"][search].endswith("limit 5;\n")
    assert "group by 1 order by 2" in settings["queries"][report]
    assert "These 3 queries cover 100.0 % of 40 calls." in capsys.readouterr().out
    if form == "log":
        assert reasons(study, alone([replace(one, pairs=1) for one in plan(config)])) == []
        assert list(results(study)["query"].sort_values()) == [lookup, search, report]
        assert results(study)["p50_ms"].gt(0).all()


@pytest.mark.slow
def test_statistics_give_the_weights_and_say_which_queries_lack_values(study, logs, capsys):
    config = capture(study, logs["statistics"])
    assert list(map(int, config.settings["sql"]["weights"].values())) == [30, 7, 3]
    assert "3 of them, with 100.0 % of the calls, lack values" in capsys.readouterr().out
    with (study.root / "mine/parameters/01-select-item.csv").open("a") as file:
        file.write("7\n")
    lacking = [
        bool(one.refusal) for one in plan(load_config([study.root / "mine/config.yaml"], TWINS))
    ]
    assert lacking == [False, True, True]


def line(sql, database="shop"):
    sql = sql.replace("\n", "\n\t")
    return (
        f"2027-01-01 10:00:00.000 UTC [7] app@{database} LOG:  duration: 0.1 ms  statement: {sql}\n"
    )


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (line("select 1") + line("select 2", "blog"), [], "shop (1), blog (1). Choose one with"),
        (line("select 1"), ["--database", "shoop"], "shop (1). Choose one with"),
        (line("begin"), [], "holds no query. Set log_min_duration_statement"),
        ("", [], "holds no query"),
        ("{not json\n", [], "damaged or of another form"),
        ("query,calls\nselect 1,many\n", [], "damaged or of another form"),
    ],
)
def test_what_cannot_be_captured_is_refused_and_nothing_is_written(
    tmp_path, capsys, text, options, said
):
    (tmp_path / "log").write_text(text)
    assert main(["capture", str(tmp_path / "log"), str(tmp_path / "new"), *options]) == 1
    assert said in capsys.readouterr().err and not (tmp_path / "new").exists()


def test_a_folder_with_files_is_not_written_to(tmp_path, capsys):
    (tmp_path / "log").write_text(line("select 1"))
    assert main(["capture", str(tmp_path / "log"), str(tmp_path)]) == 1
    assert "is not empty" in capsys.readouterr().err


texts = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8)


@given(st.lists(st.tuples(texts, st.integers(0, 1 << 40)), min_size=1, max_size=6))
def test_a_query_with_its_values_gives_each_call_back(calls):
    workload = captured.Workload()
    statements = [
        f"select a1 from t where b = {quoted(text)} and c = {n} order by 1" for text, n in calls
    ]
    for statement in statements:
        workload.add(postgres_log.Call("", statement, {}))
    (query,) = workload.queries.values()
    text, _, rows = query.written()
    for statement, row in zip(statements, rows or [[]] * len(calls), strict=True):
        tokens = sql_files.tokens(text)
        bound = "".join(
            quoted(row[int(t.text[1:]) - 1]) if t.kind == "number" else t.text for t in tokens
        )
        assert re.sub(r"\('(\d+)'::(big)?int\) order", r"\1 order", bound) == statement + ";\n"


def test_a_long_log_is_sampled_evenly_in_bounded_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(captured, "MOST_KEPT", 200_000)
    with (tmp_path / "log").open("w") as file:
        for number in range(10_000):
            file.write(
                line(f"select * from a where id = {number}") + line(f"select * from t{number}")
            )
    workload = captured.Workload()
    for call in postgres_log.read(tmp_path / "log"):
        workload.add(call)
    first = next(iter(workload.queries.values()))
    assert (workload.calls, first.calls) == (20_000, 10_000) and len(workload.queries) < 2000
    assert 4000 < sum(int(values[0]) for values in first.sample) / len(first.sample) < 6000


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ({}, "no value for $1"),
        (
            {"parameters": {"q": {"$1": [1]}}, "weights": {"q": 1}},
            "`weights` lacks the query 'other'",
        ),
    ],
)
def test_a_numbered_parameter_needs_values_and_each_query_its_weight(study, more, said):
    sql = write_shop(study.root, q="select $1, '$2'", other="select 1")
    assert said in refusal(study, TWINS, sql=sql | more)


def test_signs_are_values_and_an_answer_that_varies_is_marked(study):
    statements = ["select 1 from item where id > -42.5", "select 1 from item where id > 7"]
    statements.append("insert into item values (1) returning now()")
    settings = capture(study, "".join(map(line, statements)).encode()).settings["sql"]
    assert settings["parameters"] == {"01-select-item": [{"_1": "'-42.5'"}, {"_1": "'7'"}]}
    assert settings["varying"] == ["02-insert-item"]


def test_statistics_are_read_as_a_spreadsheet_saves_them(study, capsys):
    text = 'Top queries\nCalls; Query\n"12.345"; select 1 from item where id in ($1 /*, ... */)\n'
    assert capture(study, text.encode()).settings["sql"]["weights"] == {"01-select-item": "12345"}
    assert "Only the first element of a list is known in 01-select-item" in capsys.readouterr().out

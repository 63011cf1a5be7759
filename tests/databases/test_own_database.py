"""The user's database as they have it: dumps, statements, parameters, mixes and running servers."""

import gzip
import json
import re
import shutil
import subprocess
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import teecost
from support.browser import screen
from support.campaigns import TWINS, cautions, editable
from support.databases import (
    against_plain,
    alone,
    measured,
    planned,
    reasons,
    refusal,
    results,
    write_shop,
)
from support.server import PASSWORD, Postgres
from teecost.analysis.campaign import Campaign
from teecost.config.load import load_config
from teecost.engines.postgres import running
from teecost.errors import BadRun, ConfigError
from teecost.experiments.own import parameters
from teecost.experiments.registry import EXPERIMENTS
from teecost.experiments.tools import pgbench_log
from teecost.measure.plan import plan
from teecost.report import decision
from teecost.store.runs import scan
from teecost.study import PROJECT
from teecost.targets import TARGETS
from teecost.targets.plain import Plain

pytestmark = pytest.mark.slow

SHOP = f"""create role owner; create role "a reader" login password '{PASSWORD}';
create database shop owner owner template template0 encoding 'LATIN1' locale 'C';
alter database shop set search_path = sales;
\\c shop
set client_encoding = 'UTF8';
create extension citext schema public;
create schema sales authorization owner;
create table sales.town (id serial, name text, code public.citext);
alter table sales.town owner to owner;
insert into sales.town (name) values ('Málaga'), ('Oslo'), (E'\\\\.');
grant usage on schema sales to "a reader"; grant all on sales.town to "a reader";
"""
FOUND = "select 1 / count(*) as found from town where name = 'Málaga'"


@pytest.fixture(scope="module")
def servers():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)
        both = [
            stack.enter_context(closing(Postgres(f"{folder}/{number}", setting)))
            for number, setting in enumerate(["work_mem=4MB", "work_mem=8MB"])
        ]
        for server in both:
            server.sql(SHOP)
        yield both


@pytest.mark.parametrize(
    ("options", "more"),
    [
        (["--format=plain"], {"search_path": "sales"}),
        (["--format=plain", "--compress=6", "--create"], {}),
        (["--format=custom"], {}),
        (["--format=directory"], {}),
    ],
)
def test_a_real_dump_is_restored_with_its_owners_encoding_and_schemas(
    study, servers, options, more
):
    servers[0].run("pg_dump", *options, f"--file={study.root}/a dump", "shop")
    (study.root / "q.sql").write_text(
        f"{FOUND}; select tableowner from pg_tables where tablename = 'town'"
    )
    assert (
        reasons(study, alone(planned(TWINS, sql={"schema": "a dump", "queries": "q.sql"} | more)))
        == []
    )
    assert "found\n1\ntableowner\nowner\n" in scan(study)[0][0].stdout


def test_what_a_dump_lacks_is_named_before_any_pair(study, servers):
    dump = servers[0].run("pg_dump", "shop")
    (study.root / "q.sql").write_text(FOUND)
    own = {"schema": "dump.sql", "queries": "q.sql"}
    for content, cause in [
        (dump, 'relation "town" does not exist.*Add `search_path: sales, public`'),
        (dump.replace(b"EXISTS citext", b"EXISTS absent"), '"absent".*Install that extension'),
        (
            gzip.compress(dump + b"-- filling\n" * 9999)[:-20],
            "dump.sql is cut short",
        ),
    ]:
        (study.root / "dump.sql").write_bytes(content)
        assert re.search(cause, reason := refusal(study, TWINS, sql=own)), reason
    assert scan(study)[0] == []


@pytest.mark.parametrize(
    "name", ["pg-dump-default", "own-database-a", "include-a", "latin1-a", "forms"]
)
def test_each_reported_input_is_measured(study, name):
    if not (folder := PROJECT.parent / f"shared/inputs/sql-{name}").is_dir():
        pytest.skip("the shared inputs are absent")
    series = [replace(one, pairs=1) for one in plan(load_config([folder / "config.yaml"]))]
    assert reasons(study, alone(series)) == []
    warm = results(study).set_index("query")["warm"].to_dict()
    assert len(warm) == len(series) and warm == {query: query != "atomic" for query in warm}


def test_the_engine_says_what_writes_and_each_query_keeps_its_plan(study):
    shop = write_shop(
        study.root,
        prepared="prepare p(int) as select id as share from item where id = $1; execute p(3)",
        hidden="select touch()",
        forced="begin read write; delete from item where id = 1 returning id; commit",
        after="select count(*) as rows from item",
    )
    (study.root / "parts").mkdir()
    (study.root / "parts/touch.sql").write_text(
        "create function touch() returns int language sql\n"
        "begin atomic update item set id = id; select 1; end;"
    )
    with (study.root / "schema.sql").open("a") as file:
        file.write("\\ir parts/touch.sql\n")
    assert reasons(study, alone(planned(TWINS, sql=shop))) == []
    table = results(study).set_index("query")
    assert table["warm"].to_dict() == {
        "after": True,
        "forced": False,
        "hidden": False,
        "prepared": True,
    }
    assert table.loc["after", "plan"] == "Aggregate(Seq Scan(item))"
    assert table.loc["after", "buffers_hit"] > 0 and "Seq Scan" in table.loc["prepared", "plan"]
    stdout = (study.root / table.loc["after", "run"] / "stdout").read_text()
    assert stdout.count("rows\n1000\n") == 2 and stdout.count("Time: ") > 4, (
        "a short query is looped"
    )


ODD = ["it's", 'a "b"', "\\n :word", "$(x); --", "日本\nline", "-3"]


@pytest.mark.parametrize("engine", ["postgres", "duckdb"])
def test_parameters_stay_text_and_are_the_same_on_both_sides(study, engine):
    shop = write_shop(
        study.root,
        listed="select :word || ':word' as w, 5-:n::int as n",
        filed="select :'word' as w",
    )
    (study.root / "words.csv").write_text('word\r\nMálaga\r\n"a;""b"\r\n', "utf-16")
    values = {"listed": {"word": ODD, "n": "-2"}, "filed": "words.csv"}
    filed, listed = measured(
        study, planned(TWINS, sql=shop | {"parameters": values, "engines": [engine]})
    )
    reader = EXPERIMENTS["sql"]
    for word in ODD:
        assert f"{word}:word".replace('"', '""') in listed.stdout
    assert ",7\n" in listed.stdout and "Málaga" in filed.stdout and '"a;""b"' in filed.stdout
    assert (
        reader.parse(reader.redact(listed.stdout))[0].values
        == reader.parse(listed.stdout)[0].values
    )
    assert "word" not in reader.redact(listed.stdout)
    assert reader.parse(listed.stdout)[0].notes["plan"]


def test_a_million_rows_are_compared_by_their_checksum(study):
    shop = write_shop(study.root, many="select n, 'row ' || n from generate_series(1, 1000000) n")
    (series,) = alone(planned(TWINS, sql=shop))
    assert reasons(study, [series]) == []
    (run,) = scan(study)[0]
    assert len(run.stdout) < 10_000 and "1000001 lines with the checksum" in run.stdout
    with pytest.raises(BadRun, match="the two sides"):
        series.experiment.compare(
            series.case, run.stdout, run.stdout.replace("checksum ", "checksum 0")
        )


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"parameters": {"one": {"a": [1, 2], "b": [1]}}}, "lists of different lengths"),
        ({"parameters": {"one": {"c": 1}}}, "use it in the query as :NAME"),
        ({"parameters": {"two": {"a": 1}}}, "names no query 'two'"),
        ({"connections": {"plain": "dbname=a"}}, "either `schema:`"),
        ({"schema": "queries"}, "no toc.dat"),
    ],
)
def test_a_wrong_setting_names_its_cause(study, more, cause):
    with pytest.raises(ConfigError, match=cause):
        planned(TWINS, sql=write_shop(study.root, one="select :a, :b") | more)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 1), st.integers(1, 10**9) | st.just("deadlock")), min_size=1)
)
def test_the_percentiles_are_those_of_the_log(rows):
    log = "".join(f"0 1 {time} {script} 1700000000 1\n" for script, time in rows)
    counted = subprocess.run(["awk", pgbench_log.COUNT], input=log, text=True, capture_output=True)
    total = pgbench_log.merge(pgbench_log.read(counted.stdout, 2))
    times = [time for _, time in rows if time != "deadlock"]
    assert (total.count, total.errors) == (len(times), len(rows) - len(times))
    for percent in (50, 95, 99) if times else ():
        expected = np.percentile(times, percent, method="inverted_cdf")
        assert total.percentile(percent) == pytest.approx(expected, rel=5e-4)


class Delaying(Plain):
    """Its server is niced, by which the mix knows to sleep in 2 % of its transactions."""

    kind = "delaying"

    def wrap(self, command, programs, evidence):
        return super().wrap(["nice", "-n", "1", *command], programs, evidence)


def test_a_delay_in_one_of_fifty_shows_in_p99_alone_and_the_summary_says_so(study, monkeypatch):
    monkeypatch.setitem(TARGETS, "delaying", Delaying())
    (study.root / "schema.sql").write_text(
        """create function is_delayed() returns bool language sql as $$ select
        split_part(split_part(pg_read_file('/proc/self/stat', 0, 999), ') ', 2), ' ', 17)::int
        > NICE $$;""".replace("NICE", subprocess.getoutput("nice"))
    )
    odd = "<b>look & see"
    (study.root / f"{odd}.sql").write_text(
        "\\set dice random(1, 50)\n"
        "select pg_sleep(case when is_delayed() and :dice = 1 then 0.1 else 0.001 end);"
    )
    (study.root / "rare.sql").write_text("select 1;")
    mix = {
        "schema": "schema.sql",
        "scripts": {f"{odd}.sql": 500, "rare.sql": 1},
        "clients": 24,
        "duration": "1s",
    }
    config = load_config(
        [], [*against_plain("delaying"), f"experiments={json.dumps({'transactions': mix})}"]
    )
    assert reasons(study, plan(config)) == []
    table = results(study)
    total = table[table["script"] == "(all)"].pivot(
        index=["metric", "pair"], columns="side", values="value"
    )
    tail, middle = (
        teecost.overhead(*total.loc[one].dropna().to_numpy().T) for one in ("p99", "p50")
    )
    assert tail.low > 2 and middle.ratio < 1.5
    assert "p99" not in set(table.loc[table["script"] == "rare", "metric"]), (
        "it has too few samples"
    )

    row = table[(table["script"] == odd) & (table["metric"] == "p95")].iloc[0]
    log = np.loadtxt(study.root / row["run"] / "pgbench.log", usecols=(2, 3))
    expected = np.percentile(log[log[:, 1] == 0, 0], 95, method="inverted_cdf") / 1000
    assert row["value"] == pytest.approx(expected, rel=5e-4)

    study.figures.mkdir(parents=True)
    decision.write(Campaign(study, config))
    with screen() as page:
        page.goto((study.figures / "summary.html").as_uri())
        text = page.inner_text("body")
        assert page.locator("svg").count() == 2 and odd in page.locator("svg").first.text_content()
        assert page.pdf(prefer_css_page_size=True).count(b"/Type /Page\n") == 1
    assert re.search(r"the slowest 1 % of them take [\d,.]+ % more time", text)
    assert "nothing is said about capacity" in text


def test_at_a_fixed_rate_latency_counts_from_the_scheduled_start_and_errors_are_counted(study):
    (study.root / "schema.sql").write_text("create table t as select 1 as n;")
    (study.root / "slow.sql").write_text("select pg_sleep(0.01);")
    (study.root / "lost.sql").write_text("do $$ begin raise serialization_failure; end $$;")
    mix = {"schema": "schema.sql", "scripts": {"slow.sql": 5, "lost.sql": 1}, "clients": 1}
    assert (
        reasons(study, alone(planned(TWINS, transactions=mix | {"duration": "1s", "rate": 400})))
        == []
    )
    values = results(study).set_index(["script", "metric"])["value"]
    assert values["slow", "p50"] > 100, "it serves a quarter of the rate, so transactions queue"
    assert values["lost", "errors"] == values["(all)", "errors"] > 0 == values["slow", "errors"]
    assert values["lost", "error rate"] == 100


def connected(servers, sshd, tmp_path):
    """Give the settings of two hosts over SSH, and a connection to the server on each."""
    passfile = tmp_path / "pgpass"
    passfile.write_text(f"127.0.0.1:*:shop:a reader:{PASSWORD}\n")
    passfile.chmod(0o600)
    names, hosts, connections = ("plain", "twin"), {}, {}
    for name, server in zip(names, servers, strict=True):
        spec = sshd(name).spec()
        hosts[name] = {"ssh": spec.ssh, "ssh_config": spec.ssh_config, "workdir": spec.workdir}
        hosts[name]["path"] = [str(server.bin)]
        connections[name] = (
            f"host=127.0.0.1 port={server.port} dbname=shop user='a reader' passfile={passfile}"
        )
    targets = {name: {"host": name, "kind": "plain"} for name in names}
    comparison = "comparisons=[{target: twin, baseline: plain, allow_unlike: [work_mem]}]"
    given = [f"hosts={json.dumps(hosts)}", f"targets={json.dumps(targets)}", comparison]
    return given, {"connections": connections}


def test_two_running_servers_are_measured_over_ssh_and_left_as_they_were(
    study, servers, sshd, tmp_path, capfd
):
    given, own = connected(servers, sshd, tmp_path)
    (study.root / "q.sql").write_text(FOUND)
    mix = own | {"scripts": {"q.sql": 1}, "clients": 2, "duration": "1s"}
    dumps = lambda: [re.sub(rb"restrict \w+", b"", one.run("pg_dump", "shop")) for one in servers]  # noqa: E731
    before, seen, done = dumps(), set(), threading.Event()

    def watch():
        while not done.wait(0.02):
            for file in Path("/proc").glob("[0-9]*/cmdline"):
                with suppress(OSError):
                    seen.add(file.read_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        assert (
            reasons(study, planned(given, sql=own | {"queries": "q.sql"}, transactions=mix)) == []
        )
    finally:
        done.set()
        watcher.join()
    assert dumps() == before and any(b"pgbench" in line for line in seen)
    stored = [file.read_bytes() for file in study.root.rglob("*") if file.is_file()]
    assert not any(
        PASSWORD.encode() in data for data in (*seen, *stored, str(capfd.readouterr()).encode())
    )
    assert not results(study)["unverified"].any()
    assert any(
        "UNLIKE: the sides differ in settings (work_mem: 4MB against 8MB)" in one
        for one in cautions(scan(study)[0])
    )


def test_a_write_a_wrong_password_and_a_dead_server_each_give_one_message(
    study, servers, sshd, tmp_path
):
    given, own = connected(servers, sshd, tmp_path)
    (study.root / "w.sql").write_text("with gone as (delete from town) select 1;")
    query, mix = own | {"queries": "w.sql"}, own | {"scripts": {"w.sql": 1}}
    found = reasons(study, planned(given, sql=query, transactions=mix))
    assert len(found) == 2
    for reason in found:
        assert re.search("'w' (writes|failed: ERROR.*read-only).*`allow_writes: true`", reason), (
            reason
        )
    assert servers[0].sql("select count(*) from town", "shop") == "3\n"
    dead = {
        name: text.replace("port=", "port=1 application_name=")
        for name, text in own["connections"].items()
    }
    (reason,) = reasons(study, planned(given, sql=query | {"connections": dead}))
    assert re.match("cannot log in to the server of plain: .*refused.*can reach it", reason), reason
    (tmp_path / "pgpass").write_text("*:*:*:*:wrong\n")
    (reason,) = reasons(study, planned(given, sql=query))
    assert re.match(r"cannot log in .*password authentication failed.*Correct ~/.pgpass", reason), (
        reason
    )
    for text in ("host=a password=hush", "postgresql://me:hush@a/b"):
        with pytest.raises(ConfigError, match="holds a password") as caught:
            planned(given, sql=query | {"connections": {"plain": text}})
        assert "hush" not in str(caught.value)
    assert scan(study)[0] == []


def test_a_server_that_is_not_found_on_its_host_is_unverified(study, servers, monkeypatch):
    # Another machine's processes do not include this backend.
    monkeypatch.setattr(running, "PROCESSES", f"pid=1\n{running.PROCESSES}")
    (study.root / "q.sql").write_text(FOUND)
    local = f"host={servers[0].folder} port={servers[0].port} dbname=shop user=postgres"
    own = {"connections": {"plain": local, "twin": local}, "queries": "q.sql"}
    assert reasons(study, planned(TWINS, sql=own)) == []
    assert results(study)["unverified"].all()
    assert any("UNVERIFIED: the server of twin" in one for one in cautions(scan(study)[0]))
    (refused,) = planned(against_plain("ssbd"), sql=own)
    assert "cannot be launched under ssbd" in refused.refusal


def test_a_command_whose_work_another_process_does_gets_a_caution(study, servers):
    ask = f"{shutil.which('psql')} -h {servers[0].folder} -p {servers[0].port} -U postgres -Atc"
    read = {"pattern": r"^(\d+)", "unit": "s"}
    commands = {
        "asking": read | {"run": f"{ask} 'select count(*) from generate_series(1, 3000000)'"},
        "working": read | {"run": "awk 'BEGIN { print 1 }'"},
    }
    assert reasons(study, planned(TWINS, command={"commands": commands})) == []
    runs = editable(scan(study)[0])
    for run in (one for one in runs if one.manifest["parameters"]["command"] == "working"):
        run.manifest["usage"]["cpu_seconds"] = run.manifest["usage"]["wall_seconds"]
    (caution,) = (one for one in cautions(runs) if "mostly waited" in one)
    assert "'asking'" in caution


@pytest.mark.parametrize(
    "saved",
    ["word,most\nlamp,\n", "WORD;Most;\r\nlamp;;\r\n  \r\n", "Remark,word,most\nnew,lamp,\n"],
)
def test_parameters_are_read_as_spreadsheets_save_them(tmp_path, saved):
    (tmp_path / "a.csv").write_text(saved, encoding="utf-8-sig", newline="")
    found = parameters.read("q", "select :word limit :most", "a.csv", tmp_path.joinpath)
    assert found == [{"word": "'lamp'", "most": "NULL"}]

"""Servers that already run: nothing is written to them, and unlike ones are refused."""

import json
import os
import re
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from support.campaigns import TWINS
from support.databases import alone, planned, reasons, refusal, results
from support.experiments import on_one_host
from support.server import Postgres
from teecost.cli import main
from teecost.errors import TeecostError
from teecost.store.runs import scan

pytestmark = pytest.mark.slow

BANK = """create table account (id serial primary key, cents int);
insert into account (cents) select 0 from generate_series(1, 50);
select lo_from_bytea(7, 'a letter');
create function pay() returns int language sql as 'update account set cents = cents + 1; select 1';
create function unlock() returns text language sql
    as $$ select set_config('default_transaction_read_only', 'off', false) $$;
create function forget() returns text language sql
    as $$ select set_config('transaction_read_only', null, true) $$;
create function shred() returns int language sql as 'select lo_unlink(7)';
create procedure escape() language plpgsql
    as $$ begin commit; set transaction read write; perform pay(); end $$;
"""
STATE = """select sum(cents), count(*), (select last_value from account_id_seq),
    (select count(*) from pg_largeobject_metadata), (select count(*) from pg_class) from account"""
# Before 16, a read-only transaction can reset its mode and delete large objects.
OLDER = sorted(Path("/usr/lib/postgresql").glob("1[2-5]/bin/initdb"))


@pytest.fixture(scope="module")
def servers():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)
        made = [stack.enter_context(closing(Postgres(f"{folder}/{n}"))) for n in range(2)]
        for initdb in OLDER[:1]:
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("PATH", f"{initdb.parent}:{os.environ['PATH']}")
                made.append(stack.enter_context(closing(Postgres(f"{folder}/older"))))
        for server in made:
            server.sql(BANK)
        yield made


def connections(one, other, user="postgres"):
    both = (f"host={s.folder} port={s.port} dbname=postgres user={user}" for s in (one, other))
    return {"connections": dict(zip(("plain", "twin"), both, strict=True))}


@pytest.mark.parametrize(
    "text",
    [
        "begin read write; update account set cents = 1; commit;",
        "begin; set transaction isolation level serializable, read write; select pay(); commit;",
        "select unlock(); select pay();",
        "call escape();",
    ],
)
def test_sql_that_makes_itself_writable_is_refused(study, servers, text):
    (study.root / "w.sql").write_text(text)
    own, before = connections(servers[0], servers[0]), servers[0].sql(STATE)
    assert "`allow_writes: true`" in refusal(study, TWINS, sql=own | {"queries": "w.sql"})
    mix = own | {"scripts": {"w.sql": 1}, "duration": "1s"}
    assert "`allow_writes: true`" in refusal(study, TWINS, transactions=mix)
    assert servers[0].sql(STATE) == before


PIECES = [
    *("begin", "begin read write", "start transaction read only", "commit", "rollback", "end"),
    *("commit and chain", "savepoint a", "rollback to a", "set transaction read write"),
    *("set session characteristics as transaction read write", "reset all", "discard all"),
    *('SET "default_transaction_read_only" TO off', "reset transaction_read_only"),
    *("set local transaction_read_only = 0", "set work_mem = '8MB'", "select 1"),
    "select set_config('default_' || 'transaction_read_only', 'off', false)",
    "update pg_settings set setting = 'off' where name = 'default_transaction_read_only'",
    *["select unlock()", "select pay()", "select forget(), pay()", "select shred()"] * 3,
    *("call escape()", "do $$ begin commit; set transaction read write; perform pay(); end $$"),
    *("with x as (delete from account) select 1", "select setval('account_id_seq', 99)"),
    *("explain analyze create table more as select 1", "select 1 as n into more"),
    *("prepare p as select pay()", "execute p", "select unlock() as v \\gset\nselect 1"),
    *("select 'commit; begin read write; select pay(); commit' as v \\gset\nselect 1; :v",),
]


@settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=4),
    st.sampled_from(["sql", "simple", "extended", "prepared"]),
)
@example(["select unlock() as v \\gset\nselect 1", "select pay()"], "extended")
@example(["begin", "select forget(), pay()", "commit"], "sql")
@example(["select shred()"], "simple")
def test_no_transaction_control_or_setting_changes_the_data(study, site, servers, pieces, how):
    """Each text goes through the trial, and then through a run even if the trial has refused it."""
    server = servers[-1] if len(pieces) % 2 else servers[0]
    (study.root / "w.sql").write_text(";\n".join(pieces) + ";\n")
    own, before = connections(server, server), server.sql(STATE)
    mix = {"scripts": {"w.sql": 1}, "clients": 1, "duration": "1s", "protocol": how}
    try:
        (series,) = planned(
            TWINS,
            **{"sql": own | {"queries": "w.sql"}} if how == "sql" else {"transactions": own | mix},
        )
        side = on_one_host(site, name=series.comparison.target.name)
        job = series.experiment.prepare_roles(side, series.case)
        job.command[-1] = job.command[-1].replace("--time=1 ", "--transactions=2 ")
        site.execute(job, None, 60)
    except TeecostError:
        pass
    assert server.sql(STATE) == before


@pytest.mark.parametrize("protocol", ["simple", "prepared"])
def test_sql_that_reads_is_measured_with_its_settings_and_transactions(study, servers, protocol):
    (study.root / "r.sql").write_text(
        "select set_config('app.tenant', '5', false); set work_mem = '8MB';\n"
        "begin isolation level repeatable read;\n"
        "select 1 / (current_setting('app.tenant') || current_setting('work_mem') = '58MB')::int;\n"
        "select count(*) from account where id > :least; commit;"
    )
    own = connections(*servers[:2])
    mix = {
        "scripts": {"r.sql": 1},
        "duration": "1s",
        "variables": {"least": 10},
        "protocol": protocol,
    }
    query = {"queries": "r.sql", "parameters": {"r": {"least": 10}}}
    assert reasons(study, alone(planned(TWINS, sql=own | query, transactions=own | mix))) == []
    (run,) = scan(study, experiment="sql")[0]
    first = run.stdout.split(" times\n")[1]
    assert first.count("Time: ") == 6 and "count\n40\n" in run.stdout
    assert "Aggregate(" in results(study).set_index("experiment").loc["sql", "plan"]


def test_with_allow_writes_only_the_counted_run_writes(study, servers):
    (study.root / "w.sql").write_text("begin read write; select nextval('account_id_seq'); commit")
    ask, server = "select last_value from account_id_seq", servers[0]
    before, own = int(server.sql(ask)), connections(server, server) | {"allow_writes": "true"}
    assert reasons(study, alone(planned(TWINS, sql=own | {"queries": "w.sql"}))) == []
    assert int(server.sql(ask)) == before + 1


def doctor(capsys, own):
    given = [*TWINS, "papers=none", f"experiments={json.dumps({'sql': own})}"]
    return main(["doctor", "--config", *given]), capsys.readouterr().out


def test_servers_that_differ_are_refused_by_doctor_and_before_any_pair(study, servers, capsys):
    (study.root / "q.sql").write_text("select 1")
    own, odd = connections(*servers[:2]) | {"queries": "q.sql"}, servers[1]
    assert doctor(capsys, own)[0] == 0
    status, said = doctor(capsys, own | connections(*servers[:2], user="nobody_at_all"))
    assert status == 1 and 'role "nobody_at_all" does not exist' in said

    odd.sql("create index more on account (cents); alter database postgres set work_mem = '9MB';")
    odd.sql("create table extra ()")
    postmaster = (odd.folder / "data/postmaster.pid").read_text().split()[0]
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(int(postmaster), allowed[:1])
    try:
        (status, said), reason = doctor(capsys, own), refusal(study, TWINS, sql=own)
    finally:
        os.sched_setaffinity(int(postmaster), allowed)
        odd.sql("drop index more; drop table extra; alter database postgres reset all")
    assert status == 1
    for text in (said, reason):
        assert "work_mem: 4MB against 9MB" in text and "public.extra: absent against" in text
        assert re.search(r"indexes \(on public.account .*\(cents\): absent against present", text)
        assert len(allowed) == 1 or re.search(r"affinity \(\d+ CPUs against 1 CPU\)", text)

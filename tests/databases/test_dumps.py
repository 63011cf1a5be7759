"""The database that is measured is the user's: all of it, the right one, and as they see it."""

import gzip
import lzma
import re
import socket
import tempfile
from contextlib import closing
from pathlib import Path

import pyarrow
import pytest

from support.campaigns import TWINS
from support.databases import against_plain, alone, planned, reasons, refusal, results, write_shop
from support.server import Postgres
from teecost.store.runs import scan

pytestmark = pytest.mark.slow

FARM = """create role grower; create role picker; grant picker to grower;
create tablespace quick location '';
create database pond; create database farm tablespace quick;
\\c pond
create table crate as select 1 as id;
\\c farm
create table crate (id int primary key, name text) tablespace pg_default;
create index on crate (name);
insert into crate select n, case when n <= 30 then 'Étang' else 'x' end from generate_series(1, 300) n;
create function note() returns text language sql as $$ select '
SET default_tablespace = kept;
' $$;
create subscription feed connection 'host=127.0.0.1 port=1' publication p with (connect = false);
grant select on crate to grower;
"""  # noqa: E501
COUNT = "select count(*) as crates from public.crate"


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        with closing(Postgres(f"{folder}/one", "allow_in_place_tablespaces=on")) as made:
            made.sql(FARM)
            yield made


def own(study, content, query=COUNT, **more):
    (study.root / "dump").write_bytes(content)
    (study.root / "q.sql").write_text(query)
    return {"schema": "dump", "queries": "q.sql"} | more


def answer(study, settings):
    assert reasons(study, alone(planned(TWINS, sql=settings))) == []
    return re.search(r" answer\n(.*?)\n\w+ answer", scan(study)[0][0].stdout, re.DOTALL)[1]


@pytest.mark.parametrize(
    ("words", "pack", "more"),
    [
        (["pg_dump", "--clean", "farm"], lzma.compress, {}),
        (["pg_dump", "--clean", "--create", "--inserts", "farm"], bytes, {}),
        (["pg_dump", "-n", "public", "farm"], lambda data: pyarrow.compress(data, "zstd"), {}),
        (["pg_dump", "-n", "public", "-Fc", "farm"], bytes, {}),
        (["pg_dumpall", "--clean"], gzip.compress, {"database": "farm"}),
        (["pg_dumpall", "--exclude-database=pond"], bytes, {}),
    ],
)
def test_an_ordinary_dump_loads(study, server, words, pack, more):
    query = f"{COUNT} where public.note() like '%kept%'"
    assert answer(study, own(study, pack(server.run(*words)), query, **more)) == "crates\n300"


def test_a_dump_that_is_not_whole_is_refused(study, server):
    text, archive = server.run("pg_dump", "farm"), server.run("pg_dump", "-Fc", "farm")
    before_keys = text[: text.index(b"-- Name: crate crate_pkey")]
    in_rows = text[: text.index(b"\n150\t") + 1]
    bare = b"".join(
        line for line in in_rows.splitlines(True) if not line.startswith((b"--", b"\\r"))
    )
    for content in (before_keys, in_rows, bare, gzip.compress(in_rows), archive[:-300]):
        assert "cut short" in refusal(study, TWINS, sql=own(study, content))
    assert "has no rows" in refusal(
        study, TWINS, sql=own(study, server.run("pg_dump", "-s", "farm"))
    )


def test_a_choice_between_databases_is_asked_for(study, server):
    everything = server.run("pg_dumpall")
    assert "`database:` with one of them: farm, pond" in refusal(
        study, TWINS, sql=own(study, everything)
    )
    mistyped = own(study, everything, database="farn")
    assert "no database 'farn'. Did you mean 'farm'?" in refusal(study, TWINS, sql=mistyped)


def test_letters_beyond_ascii_have_their_case_and_the_result_names_the_locale(study, server):
    settings = own(study, server.run("pg_dump", "farm"), f"{COUNT} where name ilike 'éta%'")
    assert answer(study, settings) == "crates\n30"
    assert list(results(study)["locale"]) == ["C.UTF-8"]
    (reason,) = reasons(study, planned(TWINS, sql=settings | {"locale": "xx_YY.UTF-8"}))
    assert "there is no locale xx_YY.UTF-8" in reason


def test_row_security_needs_a_role_and_then_holds(study, server):
    policy = b"alter table public.crate enable row level security;"
    policy += b"create policy few on public.crate using (id <= 7);"
    settings = own(study, server.run("pg_dump", "farm") + policy)
    assert re.search("rows of crate.*`role:`.*grower", refusal(study, TWINS, sql=settings))
    assert "has no role 'grover'" in refusal(study, TWINS, sql=settings | {"role": "grover"})
    assert answer(study, settings | {"role": "grower"}) == "crates\n7"


def test_what_a_hosted_dump_takes_for_granted_is_created_or_named(study):
    hosted = b"""create extension pgcrypto with schema extensions;
    alter publication realtime owner to postgres; create table crate as select 1;"""
    assert answer(study, own(study, hosted)) == "crates\n1"
    old = own(study, b"SET default_with_oids = true; create table crate (n int);")
    assert "Remove the line 'SET default_with_oids" in reasons(study, planned(TWINS, sql=old))[0]


@pytest.mark.parametrize(
    "reaching",
    [
        "create subscription s connection '{}' publication p",
        "create extension dblink; create materialized view v as select dblink_connect('{}')",
    ],
)
def test_nothing_in_a_schema_makes_the_server_connect(study, reaching):
    with socket.create_server(("127.0.0.1", 0)) as other:
        address = f"host=127.0.0.1 port={other.getsockname()[1]} connect_timeout=2"
        settings = own(study, f"set statement_timeout = 3000; {reaching.format(address)}".encode())
        reason = refusal(study, TWINS, sql=settings)
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()
    assert "connects to no other" in reason


def test_the_users_sql_never_changes_its_engine(study):
    (series,) = planned(against_plain("gramine"), sql=write_shop(study.root, one="select 1"))
    assert series.case["engine"] == "postgres" and series.substitute is None
    assert "PostgreSQL does not run on gramine" in series.refusal

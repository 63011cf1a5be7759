"""A planted limit on a real PostgreSQL is the one that the summary names."""

import json
import re
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from support.campaigns import TWINS, copy_runs, stored_runs
from support.databases import measured, planned
from support.server import Postgres
from teecost.analysis import limits
from teecost.analysis.campaign import Campaign
from teecost.config.load import load_config
from teecost.measure.plan import plan
from teecost.report import decision
from teecost.store.runs import Run

COMPUTING = "select count(*) from generate_series(1, 30000);"
HOT_ROW = "begin; update t set n = n + 1; select pg_sleep(0.005); commit;".replace("; ", ";\n")
SLOW_CLIENT = "\\set a random_zipfian(1, 1000000, 1.001)\n" * 3000 + "select 1;"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "named"),
    [(COMPUTING, "the server's CPUs"), (HOT_ROW, "locks"), (SLOW_CLIENT, "the client")],
    ids=["cpu", "hot row", "slow client"],
)
def test_the_page_names_a_planted_limit(study, script, named):
    (study.root / "schema.sql").write_text("create table t as select 1 as n;")
    (study.root / "work.sql").write_text(script)
    mix = {"schema": "schema.sql", "scripts": {"work.sql": 1}, "duration": "2s", "clients": 8}
    config = load_config(
        [], [*TWINS, f"experiments={json.dumps({'transactions': mix | {'clients': [4, 8]}})}"]
    )
    fewer, more = plan(config)
    measured(study, [replace(more, pairs=1)])
    # A machine that runs other tests is too noisy to show saturation. So the one real pair also
    # stands for five more, and for those of half of the clients.
    for run, number in product(stored_runs(study).counted, range(1, 12)):
        series = (more, fewer)[number % 2]
        pair = {"id": f"copy{number}"}
        copy_runs(study, [run], pair=pair, series=series.key, parameters=series.case)
    study.figures.mkdir(parents=True)
    decision.write(Campaign(study, config))
    page = BeautifulSoup((study.figures / "summary.html").read_text(), "html.parser")
    text = page.select_one("#capacity").get_text()
    assert text.count(f"with 8 clients, limited by {named}") == 2
    assert ("the same load needs" in text) == (script == COMPUTING)
    assert re.search(
        r"PostgreSQL \d.*MB of data.*Host local.*Measured on 20",
        page.select_one("#setting").get_text(),
    )


@pytest.mark.slow
def test_of_a_server_that_already_runs_its_own_processes_are_counted(study):
    (study.root / "work.sql").write_text(COMPUTING)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o755)
        server = Postgres(Path(folder) / "server")
        try:
            login = f"host={server.folder} port={server.port} user=postgres"
            mix = {"connections": {"plain": login, "twin": login}, "scripts": {"work.sql": 1}}
            (run,) = measured(study, planned(TWINS, transactions=mix | {"duration": "1s"}))
        finally:
            server.close()
    usage = run.manifest["usage"]
    assert usage["cpu_seconds"] == usage["services"]["server"]["cpu_seconds"]
    assert usage["cpu_seconds"] > 3 * (usage["user_seconds"] + usage["system_seconds"])
    assert limits.find_limit(run) == limits.CPU


def ten_seconds(waiting, server, client, other=0, stolen=0):
    """Make a run on a host with two CPUs, from how many of them each kept busy."""
    usage = {"wall_seconds": 10, "cpu_seconds": 10 * server, "steal_seconds": 10 * stolen}
    usage["host_busy_seconds"] = 10 * (server + client + other)
    stdout = (
        f"load generator: ticks={1000 * client:.0f} from=0 to=10 cpus=2 quota=max/1 threads=2\n"
    )
    stdout += f"sessions waiting for: {waiting}\n" if waiting else ""
    return Run(Path(), {"usage": usage, "host": {"cpus": "2"}}, stdout)


@pytest.mark.parametrize(
    ("run", "limit"),
    [
        (ten_seconds("cpu=38 client=42", server=1.9, client=0.02), limits.CPU),
        (ten_seconds("cpu=38 client=42", server=1.3, client=0.02, other=0.65), limits.CPU),
        (ten_seconds("cpu=38 client=42", server=1.3, client=0.02, stolen=0.65), limits.CPU),
        (ten_seconds("cpu=1 client=79", server=0.05, client=0.9, other=1), limits.CLIENT),
        (ten_seconds("cpu=10 client=70", server=0.3, client=0.02), limits.CLIENT),
        (ten_seconds("cpu=10 locks=70", server=0.3, client=0.02, other=1.6), limits.LOCKS),
        (ten_seconds("", server=1, client=0.1), limits.ONE_CPU),
        (ten_seconds("", server=1, client=0.1, other=0.9), limits.UNKNOWN),
    ],
)
def test_other_work_on_the_host_is_not_blamed_on_the_client_or_on_one_thread(run, limit):
    assert limits.find_limit(run) == limit

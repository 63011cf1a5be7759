"""Many short queries of your own: the time of a campaign beside psql's, and controls.

    scripts/run python benchmarks/queries.py [speed] [controls] [planted]

The queries are lookups, ranges and small joins, made from a seed. `controls` compares two plain
processes in 20 campaigns. `planted` makes one query a tenth slower on one side.
"""

import json
import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from contest import run_parts
from teecost.analysis.campaign import Campaign
from teecost.config.load import load_config
from teecost.experiments.base import Case, Hosts
from teecost.experiments.own.sql import Sql
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.job import Job
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.study import Study, activate
from teecost.targets import TARGETS
from teecost.targets.plain import Plain

COUNT, CAMPAIGNS, MOST_ALARMS = int(os.environ.get("QUERIES", 50)), 20, 3
SCHEMA = """create table item as select n as id, n % 100 as shelf, md5(n::text) as name
    from generate_series(1, 20000) n;
create table sale as select n as id, n * 7 % 20000 + 1 as item, n % 9 as amount
    from generate_series(1, 60000) n;
create unique index on item (id); create index on item (shelf); create index on sale (item);
"""
FORMS = (
    "select name from item where id = {n};",
    "select count(*), max(name) from item where id between {n} and {n} + 300;",
    "select id, name from item where shelf = {n} % 100 order by name limit 10;",
    "select sum(amount) from item i join sale on item = i.id where i.id between {n} and {n} + 20;",
)
PLANTED = "select count(*) >= 0 from generate_series(1, {});"


def write_workload(folder: Path, count: int) -> None:
    rng = random.Random(count)
    (folder / "queries").mkdir()
    (folder / "schema.sql").write_text(SCHEMA)
    for number in range(count):
        text = rng.choice(FORMS).format(n=rng.randrange(19_000))
        (folder / f"queries/q{number:03}.sql").write_text(text)


@contextmanager
def new_study() -> Iterator[Study]:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["TEECOST_STUDY"] = folder
        write_workload(Path(folder), COUNT)
        yield Study(Path(folder))


def run_campaign(study: Study, name: str, kind: str = "plain", *more: str) -> pd.DataFrame:
    """Give its rows of the table of overheads."""
    targets = {"plain": {"host": "local", "kind": "plain"}, "twin": {"host": "local", "kind": kind}}
    settings = [f"campaign={name}", f"targets={json.dumps(targets)}"]
    settings += ["comparisons=[{target: twin, baseline: plain}]", *more]
    config = load_config(
        [], [*settings, "experiments={sql: {schema: schema.sql, queries: queries}}"]
    )
    if problems := measure(study, plan(config)):
        sys.exit(problems[0].reason)
    return Campaign(study, config).overheads


def speed() -> bool:
    with new_study() as study:
        start = time.monotonic()
        table = run_campaign(study, "speed").query("level == 'case'")
        seconds = time.monotonic() - start
        outputs = [file.read_text() for file in study.raw.rglob("stdout")]
        size = sum(file.stat().st_size for file in study.raw.rglob("*") if file.is_file())
    timed = sum(
        float(line.split()[1])
        for text in outputs
        for line in text.splitlines()
        if line.startswith("Time: ")
    )
    print(f"{COUNT} queries: {seconds:.1f} s, of which psql timed {timed / 1000:.1f} s")
    print(f"Their runs take {size / 1e6:.1f} MB")
    print(
        f"The median interval is ±{(table['extra_high'] - table['extra_low']).median() / 2:.1f} %"
    )
    return True


def controls() -> bool:
    with new_study() as study:
        tables = [run_campaign(study, f"control-{number}") for number in range(CAMPAIGNS)]
    alarms = sum(table["resolved"].any() for table in tables)
    rows = pd.concat(tables)
    covered = ((rows["low"] <= 1) & (rows["high"] >= 1)).mean()
    print(
        f"{alarms} of {CAMPAIGNS} controls resolved anything; {covered:.1%} of the intervals hold 1"
    )
    return bool(alarms <= MOST_ALARMS)


class Twin(Plain):
    kind = "planted"
    needs_own_job = True


class Planting(Sql):
    """Gives the target a tenth more rows in the first query."""

    def prepare_roles(self, hosts: Hosts, case: Case) -> Job:
        text = PLANTED.format(11_000 if isinstance(hosts.target, Twin) else 10_000)
        own = {**self.settings["queries"], "q000": text}
        self.settings = {**self.settings, "queries": own}
        return super().prepare_roles(hosts, case)


def planted() -> bool:
    TARGETS[Twin.kind], EXPERIMENTS["sql"] = Twin(), Planting()
    with new_study() as study:
        table = run_campaign(study, "planted", Twin.kind, "pairs=12").query("level == 'case'")
    print("Resolved:", table.query("resolved")[["label", "reading"]].to_numpy().tolist())
    return list(table.query("resolved")["label"]) == ["q000"]


if __name__ == "__main__":
    activate()
    sys.exit(run_parts([speed, controls, planted]))

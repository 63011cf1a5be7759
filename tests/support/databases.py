"""Single pairs of real databases, on any kind of target."""

import json
import shutil
from dataclasses import replace

import pytest

import teecost
from teecost.config.load import load_config
from teecost.errors import ConfigError
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store.pairs import whole_pairs
from teecost.store.runs import scan


def require_mariadb():
    if not shutil.which("mariadbd", path="/usr/sbin:/usr/bin:/usr/local/bin:/usr/libexec"):
        pytest.skip("MariaDB is not installed; .ci/packages names its packages")


def against_plain(kind, path=(), workdir=None, **more):
    """Settings that compare one target, which is named as its kind, with `plain`."""
    host = {"path": list(map(str, path))} if path else {}
    host |= {"workdir": str(workdir)} if workdir else {}
    name = "twin" if kind == "plain" else kind
    targets = {"plain": {"host": "h", "kind": "plain"}, name: {"host": "h", "kind": kind, **more}}
    return [
        "scale=smoke",
        f"hosts={json.dumps({'h': host}, ensure_ascii=False)}",
        f"targets={json.dumps(targets)}",
        f"comparisons=[{{target: {name}, baseline: plain}}]",
    ]


def planned(settings, **experiments):
    config = load_config([], [*settings, f"experiments={json.dumps(experiments)}"])
    return [replace(series, pairs=1) for series in plan(config)]


def measured(study, series):
    """The target's run of each series, which has to succeed."""
    assert measure(study, series) == []
    runs = {
        run.manifest["series"]: run
        for run in scan(study, series[0].campaign)[0]
        if run.manifest["side"] == "target" and run.manifest["status"] == "ok"
    }
    return [runs[one.key] for one in series]


def write_shop(folder, **queries):
    """The settings of `sql` for a small table and these queries."""
    (folder / "queries").mkdir()
    (folder / "schema.sql").write_text(
        "create table item (id int, name text);\n"
        "insert into item select n, 'plain text ' || n from generate_series(1, 1000) as g(n);\n"
    )
    for name, text in queries.items():
        (folder / "queries" / f"{name}.sql").write_text(text)
    return {"schema": "schema.sql", "queries": "queries"}


def alone(series):
    """A baseline without its twin shows as much of a loading, in half of the time."""
    return [replace(one, alone="it saves time") for one in series]


def reasons(study, series):
    return [notice.reason for notice in measure(study, series)]


def refusal(study, settings, **experiments):
    """Give why this is not measured, whether the config is refused or the case. No run counts."""
    try:
        (reason,) = set(reasons(study, planned(settings, **experiments)))
    except ConfigError as error:
        reason = str(error)
    assert not whole_pairs(scan(study)[0])
    return reason


def results(study):
    return teecost.load(origin="measured", root=study.root)

"""The manual's table of experiments and engines by kind of target agrees with the code."""

import re

from support.databases import against_plain, planned, write_shop
from teecost.experiments.databases.database import DatabaseExperiment
from teecost.experiments.registry import BUILT_IN, EXPERIMENTS
from teecost.study import PROJECT
from teecost.targets import TARGETS
from teecost.targets.confidential import KINDS


def documented():
    """Each cell, by experiment, engine and kind."""
    section = (PROJECT / "docs/experiments.md").read_text().split("## What has run\n\n")[1]
    header, _, *rows = (line.split("|")[1:-1] for line in section.split("\n\n")[1].splitlines())
    columns = [[*re.findall(r"`(.*?)`", cell), *KINDS * ("SEV" in cell)] for cell in header[2:]]
    return {
        (experiment, engine.strip(" `"), kind): cell.strip()
        for experiments, engine, *cells in rows
        for experiment in re.findall(r"`(.*?)`", experiments)
        for kinds, cell in zip(columns, cells, strict=True)
        for kind in kinds
    }


def test_it_has_every_engine_of_every_experiment_and_every_kind():
    cells = documented()
    assert {kind for _, _, kind in cells} == set(TARGETS)
    assert {name for name, _, _ in cells} == BUILT_IN
    assert {(name, engine) for name, engine, _ in cells if engine} == {
        (name, engine)
        for name, one in EXPERIMENTS.items()
        if isinstance(one, DatabaseExperiment)
        for engine in one.able()
    }


def test_a_cell_says_no_exactly_where_teecost_does_not_run_it(study):
    command = {"run": "sort", "program": "sort", "memory": "1GiB"}
    own = {"sql": write_shop(study.root, one="select 1"), "command": {"commands": {"a": command}}}
    service = {"server": "sort", "client": "ask $PORT", "format": "wrk", "ready": "true"}
    own["service"] = {"services": {"a": service | {"program": "sort", "memory": "1GiB"}}}
    own["transactions"] = {"schema": "schema.sql", "scripts": {"queries/one.sql": 1}}
    for (name, engine, kind), cell in documented().items():
        if name == "boot":  # it has cases only for guests that teecost launches
            continue
        settings = own.get(name, {}) | (
            {"engines": [engine]} if engine and name != "transactions" else {}
        )
        series = planned(against_plain(kind), **{name: settings})
        assert (cell != "no") == any(not one.refusal for one in series), (name, engine, kind)


def test_nothing_is_called_real_that_has_only_a_stand_in():
    for (_, engine, kind), cell in documented().items():
        assert cell in ("real", "stand-in", "guest", "not run", "no")
        assert cell != "real" or (
            engine != "cockroach" and kind in ("plain", "ssbd", "small-pages", "proxied", "gramine")
        )

"""Databases on the nitro target, against the stand-in for nitro-cli. Nothing here opens VSOCK."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from support.browser import read_offline
from support.databases import against_plain, measured, planned, require_mariadb, write_shop
from teecost.measure.campaign import measure
from teecost.store.runs import scan
from teecost.study import Study

pytestmark = pytest.mark.slow

BOTH = {"engines": ["postgres", "duckdb"]}


@pytest.fixture
def parent(nitro_standin):
    yield nitro_standin
    assert nitro_standin.enclaves() == []
    nitro_standin.reset()


@pytest.mark.thorough
def test_tpch_and_tpcc_reach_the_report_beside_another_kind(parent, gramine_standin, new_checkout):
    checkout, path = new_checkout(), [parent.bin, gramine_standin]
    study, settings = Study(checkout.root), against_plain("nitro", path)
    series = planned(settings, tpch=BOTH, tpcc={}) + planned(
        against_plain("gramine", path), tpch={}
    )
    for run in measured(study, [replace(one, pairs=6) for one in series])[:3]:
        evidence = run.manifest["evidence"]
        assert evidence["nsm"] == "present" and int(evidence["streamed_bytes"]) > 1 << 20
        assert run.manifest["parameters"]["storage"] == "tmpfs"
    # The image has the programs, and not the data, which would count four times.
    assert not [file for image in parent.home.glob("image-*") for file in image.rglob("PG_VERSION")]
    for manifest in (run.manifest for run in scan(study, "default")[0]):
        if (manifest["comparison"], manifest["side"]) == ("nitro-vs-plain", "baseline"):
            scripts = json.dumps([manifest["command"], manifest["services"]])
            (folder,) = set(re.findall(r"/dev/shm/teecost-\w+", scripts))
            assert not Path(folder).exists()

    done = checkout.snakemake("figures", "--config", *settings, "papers=sev-databases,duckdb-sgx")
    assert done.returncode == 0, done.stdout
    figures = checkout.root / "figures"
    nitro, gramine = "nitro, both sides on tmpfs", "gramine, files in the clear"
    tpch, tpcc = (pd.read_csv(figures / f"sev-databases/{one}.csv") for one in ("tpch", "tpcc"))
    assert tpch.groupby(["panel", "series"]).size().to_dict() == {
        ("DuckDB", gramine): 23,
        ("DuckDB", nitro): 23,
        ("PostgreSQL", nitro): 23,
    }
    assert tpch["source"].nunique() == 1 and list(tpcc["series"]) == [nitro]
    # A ratio divides an engine by itself.
    runs = pd.read_csv(study.derived / "results/default.csv")
    own = runs.query("comparison == 'nitro-vs-plain' and engine == 'duckdb' and query == 'Q1'")
    sides = own.pivot(index="pair", columns="side", values="value")
    (drawn,) = tpch.query("panel == 'DuckDB' and series == @nitro and x == 'Q1'")["value"]
    assert drawn == pytest.approx((sides["target"] / sides["baseline"]).prod() ** (1 / 6))
    overview = pd.read_csv(figures / "overview.csv").query("origin == 'measured'")
    assert set(overview.query("kind == 'nitro'")["name"]) == {
        f"{name}, both sides on tmpfs"
        for name in ("TPC-H on PostgreSQL", "TPC-H on DuckDB", "TPC-C on PostgreSQL")
    }
    beside = pd.read_csv(figures / "duckdb-sgx/queries.csv").query("origin == 'measured'")
    assert beside.groupby("series").size().to_dict() == {"gramine": 23}  # Nitro is no part of SGX
    assert "TPC-H on every kind of target" in read_offline(figures, ["sev-databases", "duckdb-sgx"])


@pytest.mark.thorough
def test_the_other_workloads_run_inside(study, parent):
    require_mariadb()
    shop = write_shop(study.root, count="select count(*) from item", change="delete from item")
    mariadb = {"engines": ["mariadb"]}
    series = planned(
        against_plain("nitro", [parent.bin]),
        sql=shop | BOTH,
        transactions={
            "schema": shop["schema"],
            "scripts": {"queries/count.sql": 1},
            "clients": [2],
        },
        ycsb={},
        plans={},
        redis={},
        tpcc=mariadb,
    )
    for run in measured(study, series):
        assert run.manifest["evidence"]["nsm"] == "present"
        embedded = run.manifest["parameters"].get("engine") == "duckdb"
        assert json.dumps(run.manifest["services"]).count("/teecost-proxy") == 2 * (not embedded)


@pytest.mark.parametrize(
    ("enclave", "experiment", "reason"),
    [
        ({}, {"warehouses": [500]}, r"/dev/shm, which needs|for enclaves, and host h sets aside"),
        ({"memory": "1GiB"}, {}, r"the enclave needs \d+ MiB, and has 1024"),
        ({}, {"clusters": ["local"]}, r"no local cluster on nitro.*`clusters: \[single\]`"),
        ({}, {"engines": ["cockroach"]}, r"`engines: \[postgres, mariadb\]`"),
    ],
)
def test_what_cannot_fit_is_refused_before_loading(study, parent, enclave, experiment, reason):
    settings = against_plain("nitro", [parent.bin], **{"enclave": enclave} if enclave else {})
    (notice,) = measure(study, planned(settings, tpcc=experiment))
    assert re.search(reason, notice.reason) and not notice.failed
    assert not list(study.derived.rglob("template"))

"""What `teecost doctor` says of the files and tools that an experiment needs on this machine."""

import gzip
import json
import platform
import re
from types import SimpleNamespace

import pytest

from support.campaigns import TWINS
from teecost.cli import main
from teecost.experiments.own.schema import MOST_READ
from teecost.files import digest
from teecost.hosts import go
from teecost.study import PROJECT

SHOP = PROJECT / "examples/shop"


def doctor(capsys, **experiments):
    status = main(["doctor", "--config", *TWINS, f"experiments={json.dumps(experiments)}"])
    return status, capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "workload"),
    [
        ("sql", {"queries": str(SHOP / "queries/revenue.sql")}),
        ("transactions", {"scripts": {str(SHOP / "mix/buy.sql"): "1"}}),
    ],
)
def test_a_dump_that_is_cut_short_has_to_be_fixed(study, capsys, name, workload):
    whole, dump = gzip.decompress((SHOP / "shop.sql.gz").read_bytes()), study.root / "dump.sql"
    # Loading the config reads a smaller dump whole, and refuses it before doctor starts.
    dump.write_bytes(whole[: len(whole) // 2] + (b"-" * 1023 + b"\n") * (MOST_READ >> 10))
    status, said = doctor(capsys, **{name: workload | {"schema": str(dump)}})
    assert status == 1 and re.search(rf"FAIL +{name} .* is cut short", said)


def test_a_tarball_that_is_not_named_is_a_warning_and_a_bad_one_has_to_be_fixed(study, capsys):
    status, said = doctor(capsys, npb={})
    assert status == 0 and re.search(r"warn +npb +no tarball is named", said)
    named = {"tarball": "NPB.tar.gz"}
    assert re.search(r"FAIL +npb +there is no file", doctor(capsys, npb=named)[1])
    (study.root / "NPB.tar.gz").write_text("<html>")
    assert re.search(r"FAIL +npb +cannot unpack", doctor(capsys, npb=named)[1])


def test_go_is_missed_only_where_go_tpc_has_to_be_built(study, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(go, "BUILDS", tmp_path / "builds")
    monkeypatch.setattr(go, "shutil", SimpleNamespace(which=lambda *_, **__: None))
    status, said = doctor(capsys, tpcc={})
    assert status == 1 and re.search(
        r"FAIL +tpcc +go-tpc has to be built, and there is no Go", said
    )
    assert not re.search(r"(FAIL|warn) +tpcc", doctor(capsys, tpcc={"engines": ["cockroach"]})[1])
    recipe = digest([go.pin(), go.FLAGS, go.ADDITION.read_text()])
    (go.BUILDS / f"go-tpc-{platform.machine()}-{recipe[:12]}").mkdir(parents=True)
    assert not re.search(r"(FAIL|warn) +tpcc", doctor(capsys, tpcc={})[1])

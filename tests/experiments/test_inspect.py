"""What `teecost doctor` says of the files and tools that an experiment needs on this machine."""

import gzip
import json
import re

import pytest

from support.campaigns import TWINS
from teecost.cli import main
from teecost.errors import Unavailable
from teecost.experiments.own.schema import MOST_READ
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


def test_a_missing_tarball_is_only_a_warning(study, capsys):
    status, said = doctor(capsys, npb={})
    assert status == 0 and re.search(r"warn +npb +no tarball is named", said)


def test_a_load_generator_that_cannot_be_built_has_to_be_fixed(study, capsys, monkeypatch):
    def locate(architecture):
        raise Unavailable("there is no Go")

    monkeypatch.setattr(go, "locate", locate)
    status, said = doctor(capsys, tpcc={})
    assert status == 1 and re.search(r"FAIL +tpcc +there is no Go", said)

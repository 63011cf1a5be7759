"""A scan that remembers which runs it has verified."""

import shutil
import time

import pytest

from support import TESTS
from teecost.errors import TeecostError
from teecost.store import runs, verified


@pytest.fixture
def stored(study, monkeypatch):
    monkeypatch.setattr(verified, "SETTLE_NS", 0)
    shutil.copytree(TESTS / "fixtures/format-1", study.raw)
    time.sleep(0.02)  # a step of the file system's clock
    return runs.scan(study)[0]


def test_a_second_scan_reads_no_run_and_gives_the_same(study, stored):
    again = runs.scan(study)[0]
    assert again == stored == runs.scan(study, afresh=True)[0] and len(again) == 14
    assert all(run.recalled for run in again) and not any(run.recalled for run in stored)


def test_a_changed_run_is_named_and_a_damaged_memory_is_rebuilt(study, stored):
    (stored[0].folder / "stdout").write_text(stored[0].stdout.replace("1", "2"))
    for file in [None, *study.derived.rglob("*.verified")]:
        if file:
            file.write_bytes(file.read_bytes().replace(b"baseline", b"basic-no"))
        whole, damaged = runs.scan(study)
        assert whole == stored[1:] and [one.folder for one in damaged] == [stored[0].folder]


def test_damage_that_keeps_sizes_and_times_gives_no_number(study, monkeypatch):
    shutil.copytree(TESTS / "fixtures/format-1", study.raw)
    monkeypatch.setattr(verified, "sign", lambda *_: 1)
    (runs.scan(study)[0][0].folder / "stdout").write_text("1")
    with pytest.raises(TeecostError, match="no longer matches its checksum"):
        _ = runs.scan(study)[0][0].stdout
    assert len(runs.scan(study, afresh=True)[1]) == 1

import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

import teecost
from support import TESTS
from support.campaigns import one_case, stored_runs
from teecost.analysis.suites import write_suites
from teecost.errors import TeecostError
from teecost.store import runs
from teecost.store.pairs import whole_pairs

FORMAT_1 = TESTS / "fixtures" / "format-1"


@pytest.fixture
def stored(study):
    shutil.copytree(FORMAT_1, study.raw)
    return stored_runs(study, experiment="histogram").counted


def test_format_1_opens_whole_and_resumes(study, stored):
    table = teecost.load(origin="measured")
    assert table.groupby("experiment").size().to_dict() == {"histogram": 12, "tpch": 44}
    assert table["value"].iloc[0] == pytest.approx(0.000795510)
    assert len(whole_pairs(runs.scan(study, "default")[0])[one_case()[0].key]) == 6


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("stdout", lambda data: data.replace(b"0.0", b"0.1", 1), "stdout does not match"),
        ("stdout", None, "stdout: No such file"),
        ("manifest.json", lambda data: data[:100], "not a whole manifest"),
        ("manifest.json", lambda data: data.replace(b'"plain"', b'"ssbd"'), "does not match"),
        ("manifest.json", lambda data: data.replace(b'"format": 1', b'"format": 9'), "update"),
    ],
)
def test_a_damaged_run_is_named_and_the_others_load(stored, name, change, cause):
    file = stored[0].folder / name
    if change:
        file.write_bytes(change(file.read_bytes()))
    else:
        file.unlink()
    with pytest.warns(UserWarning, match=f"{stored[0].folder.name}: .*{cause}"):
        assert len(teecost.load(experiment="histogram", origin="measured")) == 10


def test_a_write_that_is_cut_short_leaves_no_run(study, stored, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError):
        runs.write(study, stored[0].manifest | {"campaign": "cut"}, {"stdout": b""})
    assert runs.scan(study, "cut") == ([], [])


def test_load_finds_the_study_from_a_subfolder_and_names_a_typo(study, stored, monkeypatch):
    monkeypatch.delenv("TEECOST_STUDY")
    monkeypatch.chdir(study.raw / "default")
    (study.raw / ".DS_Store").write_text("")
    assert len(teecost.load("default", scale="smoke")) == 56
    assert teecost.load(scale="paper").empty
    with pytest.raises(TeecostError, match="Did you mean 'default'"):
        teecost.load("defualt")


def test_pyperf_reads_the_suites(study, stored):
    write_suites(stored, study.derived, "histogram")
    folder = study.derived / "smoke/histogram/ssbd-vs-plain"

    def pyperf(*arguments):
        command = [sys.executable, "-m", "pyperf", *arguments]
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, check=True
        ).stdout

    assert "Total number of values: 30" in pyperf("stats", "ssbd.json")
    assert "store_bypass: thread mitigated" in pyperf("metadata", "ssbd.json")
    assert "x slower" in pyperf("compare_to", "plain.json", "ssbd.json")


def test_pyperf_flags_an_outlier(study, stored):
    slow = replace(stored[0], text=stored[0].stdout.replace('"seconds": 0.', '"seconds": 1.', 1))
    baseline, _ = write_suites([slow, *stored[1:]], study.derived, "histogram")
    assert any("the slowest is" in warning for warning in baseline["warnings"])


def test_a_copied_campaign_is_not_taken_for_the_one_of_its_new_name(study, stored):
    shutil.copytree(study.raw / "default", study.raw / "old")
    with pytest.warns(UserWarning, match="belongs to the campaign 'default'"):
        assert teecost.load("old").empty

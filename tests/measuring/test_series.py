"""Pairs are pooled only if the same things produced them."""

import json
import shutil
from dataclasses import replace

import pytest

from support.campaigns import TWINS, twin_case
from support.databases import against_plain, planned, reasons, results
from teecost.commands import export
from teecost.config import plugins
from teecost.config.load import load_config
from teecost.experiments.registry import EXPERIMENTS
from teecost.hosts.site import Site
from teecost.measure.plan import plan
from teecost.store import archive
from teecost.store.runs import scan
from teecost.study import Study

pytestmark = pytest.mark.slow

PLUGIN = """
from teecost.experiments.base import Experiment, Sample
from teecost.hosts.job import Job

class Said(Experiment):
    name = "said"
    def cases(self, scale): return [{}]
    def rough_seconds(self, case): return 0.1
    def prepare(self, site, case): return Job(["echo", "VALUE"], cwd=site.host.workdir)
    def parse(self, stdout): return [Sample("time", "s", [float(stdout)])]
    def check(self, study, case, stdout): pass
"""


@pytest.fixture
def with_plugin(study):
    def measure(value, pairs, more="", where=study):
        (file := study.root / "said.py").write_text(PLUGIN.replace("VALUE", value) + more)
        config = load_config([], [*TWINS, f"plugins={json.dumps([str(file)])}", "only=said"])
        assert reasons(where, [replace(one, pairs=pairs) for one in plan(config)]) == []
        return config

    yield measure
    EXPERIMENTS.pop("said", None)
    plugins.LOADED.pop(study.root / "said.py", None)


def test_an_edited_plugin_is_measured_anew_only_if_its_job_changed(study, tmp_path, with_plugin):
    with_plugin("0.03", 2)
    with_plugin("0.03", 2, "# a comment")
    assert len(scan(study)[0]) == 4
    config = with_plugin("0.6", 3)
    assert list(results(study)["value"]) == [0.6] * 6
    export.write(study, config, tmp_path / "a.tar.gz")
    archive.unpack(other := Study(tmp_path / "other"), tmp_path / "a.tar.gz")
    assert list(results(other)["value"]) == [0.6] * 6
    with_plugin("0.03", 2)
    assert set(results(study)["value"]) == {0.03}, "going back shows the earlier pairs again"


def test_a_moved_study_goes_on_with_its_pairs(study, tmp_path, with_plugin):
    with_plugin("0.03", 2)
    shutil.copytree(study.raw, (moved := Study(tmp_path / "moved")).raw)
    with_plugin("0.03", 3, where=moved)
    assert len(scan(moved)[0]) == len(results(moved)) == 6


def test_runs_of_another_kernel_binary_are_not_pooled(study, monkeypatch):
    assert reasons(study, twin_case(pairs=2)) == []
    monkeypatch.setattr(Site, "checksum", lambda site, path: "another")
    assert reasons(study, twin_case(pairs=3)) == []
    assert len(scan(study)[0]) == 10 and results(study)["run"].nunique() == 6


def test_runs_of_another_version_of_a_called_program_are_not_pooled(study, tmp_path):
    own = {"commands": {"a": {"run": "teller", "pattern": r"(\d+)", "unit": "ms"}}}
    for pairs in (1, 2):
        (tmp_path / "teller").write_text(f"#!/bin/sh\necho {pairs}\n")
        (tmp_path / "teller").chmod(0o755)
        (series,) = planned(against_plain("plain", path=[tmp_path]), command=own)
        assert reasons(study, [replace(series, pairs=pairs)]) == []
    assert list(results(study)["value"]) == [2] * 4


def test_what_a_config_lists_is_measured_without_any_paper(study):
    for listed in ("[redis, fio]", "{redis: {}, fio: {}}"):
        config = load_config([], [*TWINS, "papers=none", f"experiments={listed}"])
        assert list(config.experiments) == ["redis", "fio"]
    assert not load_config([], [*TWINS, "papers=none"]).experiments.keys() & {"redis", "fio"}

import json
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from teecost import hosts
from teecost.config.model import HostSpec
from teecost.errors import BadRun, Unavailable
from teecost.experiments.kernels import kernel
from teecost.experiments.kernels.query import VARIANTS, Query, columns, reference
from teecost.experiments.machine import Machine
from teecost.hosts.site import Site
from teecost.papers import catalog, notebook_views
from teecost.study import Study

CASE = {"query": "Q3", "variant": "plain", "scale_factor": 0.01, "threads": 1}
PHASES = {
    "Q3": "copy_1 join_1 join_2 selection_1 selection_2 selection_3",
    "Q10": "copy_1 copy_2 join_1 join_2 join_3 selection_1 selection_2",
    "Q12": "join_1 selection_1",
    "Q19": "join_1 selection_1 selection_2 selection_3",
}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """One site for all tests that need the tables."""
    study = Study(tmp_path_factory.mktemp("queries") / "it's a $(study)=\\n")
    with closing(Site(hosts.connect(HostSpec("local"), study), study)) as site:
        if not site.simd_targets:
            pytest.skip("the queries need Highway")
        yield site


def run(site, case, *options):
    command = [*Query().prepare(site, case).command, *options]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("query", reference.QUERIES)
def test_every_query_matches_duckdb_in_memory_set_aside_for_it(loaded, query, variant):
    case = CASE | {"query": query, "variant": variant}
    stdout = run(loaded, case, "--threads=2").stdout
    case["threads"] = 2
    Query().check(loaded.study, case, stdout)
    for line in Query().lines(stdout):
        assert line["matches"] > 0
        assert list(line["phases"]) == PHASES[query].split()
        assert sum(line["phases"].values()) <= line["seconds"]
        assert line["mapped_bytes"] == 0
        assert line["peak_bytes"] <= Query().footprint(case).memory


@pytest.mark.parametrize("field", ["matches", "checksum"])
def test_a_wrong_answer_fails_the_run(loaded, field):
    lines = Query().lines(run(loaded, CASE).stdout)
    lines[-1][field] += 1
    with pytest.raises(BadRun, match=f"wrong answer: {field}"):
        Query().check(loaded.study, CASE, "".join(json.dumps(line) + "\n" for line in lines))


def test_damage_to_a_hosts_tables_is_caught(loaded, tmp_path):
    [tables] = Query().prepare(loaded, CASE).footprint.inputs
    dates = Path(shutil.copytree(tables, tmp_path / "tables"), "lineitem.shipdate")
    option = f"--tables={dates.parent}"
    dates.write_bytes(bytes(dates.stat().st_size))
    with pytest.raises(BadRun, match="wrong answer: matches is 0, not 356"):
        Query().check(loaded.study, CASE, run(loaded, CASE, option).stdout)
    dates.write_bytes(bytes(8))
    done = run(loaded, CASE, option)
    assert (done.returncode, done.stdout) == (2, "")
    assert "lineitem.shipdate: has 8 bytes, and 60175 rows need 481400" in done.stderr


def test_tables_made_in_parts_are_the_same_and_leave_nothing_else(loaded, study, monkeypatch):
    def contents(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    whole = contents(columns.folder(loaded.study, 0.01))
    monkeypatch.setattr(reference, "LARGEST_PART", 0.005)
    monkeypatch.setattr(columns, "BATCH_ROWS", 25_000)
    folder = columns.folder(study, 0.01)
    assert contents(folder) == whole
    assert sum(map(len, whole.values())) <= 0.01 * columns.BYTES
    assert [path.name for path in study.derived.glob("*/[!.]*/")] == [folder.name]


@pytest.mark.parametrize("lack", ["memory", "disk in .* on host local", "disk in .* this machine"])
def test_a_scale_factor_without_room_is_refused_before_generating(loaded, lack, monkeypatch):
    memory = 1 << 20 if lack == "memory" else 1 << 60
    monkeypatch.setattr(kernel, "machine", lambda site: Machine([0], memory, []))
    monkeypatch.setattr(reference, "connect", lambda *_: pytest.fail("it generates"))
    usage = shutil.disk_usage("/")._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(Unavailable, match=lack):
        Query().prepare(loaded, CASE | {"scale_factor": 1e8 if "host" in lack else 0.02})


def test_figure_17_adds_up_a_runs_phases():
    times = {"total": 16, "selection_1": 1, "selection_2": 2, "join_1": 4, "copy_1": 8}
    rows = [
        CASE
        | {"variant": variant, "scale_factor": 10.0, "run": variant}
        | {"metric": "time", "phase": phase, "value": factor * seconds / 1000}
        for variant, factor in (("unrolled", 1), ("tuned", 100))
        for phase, seconds in times.items()
    ]
    place = notebook_views.find(catalog.item("sgx/fig17"), "measured")
    view = place(pd.DataFrame(rows)).query("suffix == 'O'")
    assert view.set_index(["panel", "x"])["value"].to_dict() == {
        ("published:10", "Q3"): 7,
        ("published:10", "Q3 selection"): 3,
        ("described:10", "Q3"): 16,
        ("described:10", "Q3 selection"): 3,
        ("described:10", "Q3 copy"): 8,
    }

"""A command is timed doing its work, and a pattern takes a whole quantity."""

import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.campaigns import TWINS, alive
from support.databases import alone, planned, reasons, refusal, results
from teecost.config.load import load_config
from teecost.errors import BadRun
from teecost.experiments.registry import EXPERIMENTS
from teecost.measure.campaign import measure
from teecost.measure.plan import plan


def taken(pattern, output, unit="ms"):
    """As measuring reads and checks a run."""
    header = json.dumps({"run": "x", "pattern": pattern, "metric": "m", "unit": unit})
    stdout = f"{header}\n{output}\nend of output\n"
    EXPERIMENTS["command"].check(None, {"command": "x"}, stdout)
    return EXPERIMENTS["command"].parse(stdout)[0].values[0]


@pytest.mark.parametrize(
    ("pattern", "output"),
    [
        (r"IOPS=([\d.]+)", "IOPS=12.5k, BW=3"),
        (r"IOPS=([\d.]+)k?", "IOPS=12.5k"),
        (r"(\d+) ops/s", "12 345 ops/s"),
        (r"did (\d+)", "did 12 345 ops"),
        (r"(\d+)ms", "2s500ms"),
        (r"(\d+)s", "2s500ms"),
        (r"\d+m([\d.]+)s", "1m30.5s"),
        (r"\d+:([\d.]+)elapsed", "1:30.5elapsed"),
        (r"([\d.]+) [MG]B/s", "1.2 GB/s"),
        (r"took ([\d.]+)", "took 1.2s"),
        (r"took (\d+)", "took 12.5"),
        (r"([0-9]+)", "t=-5"),
        (r"([0-9]+)", "delta:\u22125"),
        (r"t\D*(\d+)", "t=-5"),
        (r"(\d+) s", "took 2 min 30 s"),
        (r"took (\d+)m", "took 1m30.5s"),
        (r"took.*(\d+) ms", "took 125 ms"),
        *((r"([\d.]+) ops", text) for text in ("1,234 ops", "-3 ops", "1e-3 ops", "1.2.3 ops")),
        *((r"([\d.]+) ops", text) for text in ("1 ops 2 ops", "none")),
    ],
)
def test_a_part_of_a_quantity_is_refused(pattern, output):
    with pytest.raises(BadRun):
        taken(pattern, output)


def test_a_whole_quantity_is_taken():
    assert taken(r"(\S+) ops", "did 1.5e3 ops") == 1500
    assert [taken(r"(\d+)$", text) for text in ("run-5", "Q1:5")] == [5, 5]
    assert taken(r"^a,(\d+),", "a,12,345") == 12
    assert taken(r"\d+m([\d.]+)s", "real 0m30.5s", "s") == 30.5
    assert taken(r"took ([\d.]+)", "took 12ms") == 12
    assert taken(r"copied, (\S+) s", "copied, 0.25 s, 3 GB/s", "s") == 0.25
    assert taken(r"IOPS=([\d.]+)k", "IOPS=12.5k", "thousand/s") == 12.5
    assert taken(r"^\d+ (\d+)$", "8 345") == 345
    assert taken(r"p99: *([\d.]+)", "p99:12.5") == 12.5


@given(st.integers(1, 10**9), st.sampled_from(["", ",", " ", "'", "_", "\u202f"]))
def test_a_grouped_number_is_taken_whole_or_not_at_all(value, separator):
    text = f"{value:,}".replace(",", separator)
    for pattern in (r"(\d+) ops", r"did (\d+)"):
        if text.isdigit():
            assert taken(pattern, f"did {text} ops") == value
        else:
            with pytest.raises(BadRun):
                taken(pattern, f"did {text} ops")


@pytest.mark.slow
def test_a_build_is_timed_once_on_a_fresh_copy_and_a_finished_one_is_refused(study):
    if not shutil.which("make"):
        pytest.skip("make is not installed")
    (study.root / "Makefile").write_text("built: Makefile\n\tsleep 0.3; touch built\n")
    own = {"files": ["Makefile"], "commands": {"build": "make"}}
    (study.root / "built").touch()
    finished = own | {"files": ["Makefile", "built"]}
    assert "nothing left to build" in refusal(study, TWINS, command=finished)
    assert reasons(study, [replace(one, pairs=2) for one in planned(TWINS, command=own)]) == []
    assert len(table := results(study)) == 4 and table["value"].min() >= 0.3


@pytest.mark.slow
def test_work_that_is_kept_elsewhere_is_refused_and_stays_so(study, tmp_path):
    own = {"commands": {"once": f"[ -e {tmp_path}/done ] || sleep 2; : >{tmp_path}/done"}}
    for _ in range(2):
        assert "keeps its work outside its folder" in refusal(study, TWINS, command=own)


@pytest.mark.slow
def test_a_process_in_the_background_neither_holds_a_run_up_nor_outlives_it(study, tmp_path):
    serve = f"sleep 600 & echo $! >>{tmp_path}/ids; echo answered in 4 ms"
    commands = {"timed": serve, "read": {"run": serve, "pattern": r"in (\d+) ms", "unit": "ms"}}
    series = planned(TWINS, command={"commands": commands, "time_limit": "20s"})
    assert reasons(study, alone(series)) == []
    assert results(study).set_index("command").loc["read", "value"] == 4
    ids = (tmp_path / "ids").read_text().split()
    assert len(ids) == 2 and not any(map(alive, ids))


@pytest.mark.slow
def test_a_role_that_a_command_would_ignore_is_refused(study):
    own = {"commands": {"a": "true"}}
    sides = {
        name: {"host": "local", "kind": "plain", "roles": {"client": "loader"}}
        for name in ("plain", "twin")
    }
    given = ["hosts={local: {}, loader: {}}", f"targets={json.dumps(sides)}", TWINS[1]]
    assert "nothing of it on the client loader" in refusal(study, given, command=own)
    assert reasons(study, planned(given, command=own | {"ignore_roles": "true"})) == []


@pytest.mark.slow
def test_a_pipeline_whose_first_part_lacks_its_file_is_refused(study):
    own = json.dumps({"command": {"commands": {"pipe": "cat absent.csv | wc -c"}}})
    (problem,) = measure(study, plan(load_config([], [*TWINS, f"experiments={own}"])))
    assert "absent.csv: No such file or directory. List what it reads" in problem.reason

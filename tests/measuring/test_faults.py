"""Ordinary use that once gave a wrong number in silence, a leak or no end."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest

import teecost
from support import controller
from support.campaigns import TWINS, alive, eventually, snapshot, stored_runs, twin_case
from support.experiments import Sleep
from teecost import files
from teecost.analysis.campaign import Campaign
from teecost.config.load import load_config
from teecost.config.model import HostSpec
from teecost.errors import ConfigError, HostError
from teecost.hosts import lock
from teecost.hosts.job import Job, Server
from teecost.measure import journal, notices, pair
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store import runs
from teecost.targets import TARGETS

slow = pytest.mark.slow
HERE = HostSpec("local")
CLI = [sys.executable, "-c", "import sys, teecost.cli; sys.exit(teecost.cli.main())"]


def configured(study, *settings, **experiments):
    (file := study.root / "own.yaml").write_text(json.dumps({"experiments": experiments}))
    return load_config([file], [*TWINS, "scale=smoke", *settings])


def planned(study, *settings, pairs=1, **experiments):
    return [replace(one, pairs=pairs) for one in plan(configured(study, *settings, **experiments))]


def printing(run, pattern=r"took (\d+)"):
    return {"run": run, "pattern": pattern, "unit": "ms"}


def between_pairs(monkeypatch, action):
    """Act once, when the first pair is whole."""
    measure_pair = pair.measure_pair

    def then(*arguments):
        made = measure_pair(*arguments)
        monkeypatch.setattr(pair, "measure_pair", measure_pair)
        action()
        return made

    monkeypatch.setattr(pair, "measure_pair", then)


@pytest.mark.parametrize(
    ("own", "cause"),
    [
        (printing("true", "(a{99999999999})"), "no regular expression"),
        (": " + "x" * 140_000, "over 120 kB"),
    ],
)
def test_a_command_beyond_the_limits_is_refused_with_its_line(study, own, cause):
    with pytest.raises(ConfigError, match=rf"own.yaml, line 1.*{cause}"):
        configured(study, command={"commands": {"a": own}})


@slow
def test_a_command_with_phase_in_its_name_is_a_case(study):
    commands = {name: printing("echo took 5") for name in ("load phase=2", "x phase=total")}
    config = configured(study, command={"commands": commands})
    assert measure(study, plan(config)) == []
    campaign = Campaign(study, config)
    assert list(campaign.overheads["level"]) == ["total", "case", "case"]
    for row in campaign.overheads.query("level == 'case'").itertuples():
        assert row.extra_low < 0 < row.extra_high and "tied" in row.caution
    assert "values" in [problem.kind for problem in campaign.problems]


@slow
@pytest.mark.parametrize("when", ["between pairs", "between invocations"])
def test_a_changed_input_never_counts(study, monkeypatch, when):
    (study.root / "input").write_text("took 5")
    own = {"commands": {"a": printing("cat input")}, "files": "input"}

    def change():
        for copy in study.derived.glob("*/*/input"):
            before = copy.stat()
            copy.write_text("took 7")
            os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))

    if when == "between pairs":
        between_pairs(monkeypatch, change)
    else:
        assert measure(study, planned(study, command=own)) == []
        change()
    assert measure(study, planned(study, pairs=3, command=own)) == []
    assert list(teecost.load("default")["value"]) == [5] * 6


@slow
@pytest.mark.parametrize("fault", ["a changed kernel", "a deleted workdir"])
def test_a_campaign_prepares_again_and_goes_on(study, monkeypatch, fault):
    def change():
        (kernel,) = study.derived.glob("work/native-*/bin/teecost-kernel")
        if fault == "a deleted workdir":
            return shutil.rmtree(study.derived)
        kernel.write_bytes(kernel.read_bytes() + b"another")

    between_pairs(monkeypatch, change)
    assert measure(study, twin_case(pairs=3)) == []
    held = stored_runs(study)
    assert len(held.counted) == 6
    if fault == "a changed kernel":
        assert "changed during the campaign" in held.failed[0].manifest["error"]


@slow
def test_our_own_checking_is_no_part_of_the_gap(study, monkeypatch):
    class Slow(Sleep):
        def check(self, study, case, stdout):
            time.sleep(4)

    monkeypatch.setattr(pair, "MAX_GAP_SECONDS", 3)
    assert measure(study, [controller.series(Slow(), HERE, HERE, 1, scale="smoke")]) == []
    assert len(runs.scan(study)[0]) == 2


@slow
def test_late_pairs_are_tried_three_times(study, monkeypatch):
    monkeypatch.setattr(pair, "MAX_GAP_SECONDS", -1)
    (notice,) = measure(study, [controller.series(Sleep(), HERE, HERE, 1, scale="smoke")])
    assert notice.failed and "not back to back" in notice.reason and len(runs.scan(study)[0]) == 6


@slow
def test_a_pattern_that_backtracks_for_ever_is_stopped(study, monkeypatch):
    monkeypatch.setattr(pair, "CHECK_SECONDS", 0.5)
    own = printing(f"echo {'1' * 60}", r"^((?:\d+)+)x")
    (notice,) = measure(study, planned(study, command={"commands": {"a": own}}))
    assert "simplify its pattern" in notice.reason


@slow
def test_a_server_that_never_gets_ready_is_given_up(site):
    server = Server(["sleep", "600"], ready=["false"], patience=1)
    done = site.execute(Job(["true"], server), TARGETS["plain"], 3600)
    assert "did not answer within 1 s" in done.error


@slow
def test_the_wait_for_another_campaign_ends(site, monkeypatch):
    site.lock.ensure()
    monkeypatch.setattr(lock, "PATIENCE", 1)
    second = lock.HostLock(site.host, site.programs, "second")
    with closing(second), pytest.raises(HostError, match="in use by another campaign after 1 s"):
        second.ensure()


@slow
@pytest.mark.parametrize("own", [printing("yes"), "yes >&2"])
def test_endless_output_is_refused_once_and_not_stored(study, own):
    (notice,) = measure(study, planned(study, command={"commands": {"chatty": own}}))
    assert notice.failed and "over 64 MiB" in notice.reason
    assert len(runs.scan(study)[0]) == 1 and sum(map(len, snapshot(study).values())) < 300_000


@slow
def test_memory_does_not_grow_with_stored_output(study):
    own = printing("yes progress | head -c 4000000; echo; echo took 5")
    assert measure(study, planned(study, pairs=6, command={"commands": {"a": own}})) == []
    tracemalloc.start()
    held = stored_runs(study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(held.counted) == 12 and peak < 6 * 4_000_000


@slow
def test_closing_the_terminal_ends_the_run(study, held):
    held.process.stderr.close()
    held.process.send_signal(signal.SIGHUP)
    held.process.wait(60)
    assert not alive(held.group)
    assert [run.manifest["error"] for run in stored_runs(study).failed] == ["interrupted"]


@slow
def test_deleting_the_workdir_orphans_nothing(study, held):
    held.process.kill()
    shutil.rmtree(study.derived)
    eventually(lambda: not alive(held.group), seconds=30)


@slow
def test_a_left_run_of_an_unknown_experiment_is_ended(study, held, capfd):
    held.process.kill()
    held.process.wait()
    (entry,) = journal.entries(study, "default")
    series = replace(
        twin_case(pairs=1)[0], comparison=controller.series(Sleep(), HERE, HERE).comparison
    )
    assert measure(study, [series]) == []
    assert not alive(held.group) and not entry.path(study).exists()
    assert "sleep, which is not known here" in capfd.readouterr().err


@pytest.mark.parametrize("text", ["", "{}", "[1]", '[{"series": "a"}]', "\0\0"])
def test_damaged_notices_are_none(study, text):
    (path := study.derived / "measured/default/notices.json").parent.mkdir(parents=True)
    path.write_text(text)
    assert notices.read(study, "default") == {}


def own_sql(study, engine):
    (study.root / "schema.sql").write_text("create table t as select random() as r;")
    (study.root / "q.sql").write_text("select r from t;")
    return {"schema": "schema.sql", "queries": "q.sql", "engines": [engine]}


@slow
def test_answers_are_judged_by_their_own_pair(study):
    own = own_sql(study, "duckdb")
    for campaign, pairs in (("first", 1), ("second", 1), ("second", 2)):
        assert measure(study, planned(study, f"campaign={campaign}", pairs=pairs, sql=own)) == []
        shutil.rmtree(study.derived / "work")


@slow
def test_twins_with_different_rows_are_refused(study):
    (series,) = planned(study, sql=own_sql(study, "duckdb"))
    apart = replace(series.comparison.target, host=HostSpec("b", workdir=str(study.root / "b")))
    (notice,) = measure(
        study, [replace(series, comparison=replace(series.comparison, target=apart))]
    )
    assert "differs between the two sides" in notice.reason


@slow
def test_a_damaged_template_is_loaded_again(study, capfd):
    own = own_sql(study, "duckdb")
    assert measure(study, planned(study, sql=own)) == []
    for file in study.derived.glob("work/sql-*/template/*"):
        file.write_text("")
    assert measure(study, planned(study, pairs=2, sql=own)) == []
    assert "template is not as it was loaded" in capfd.readouterr().err


@slow
def test_a_copy_that_runs_only_read_is_kept_until_it_changes(study):
    def copy():
        (file,) = study.derived.glob("work/sql-*/server/*.duckdb")
        return file

    own = own_sql(study, "duckdb")
    assert measure(study, planned(study, sql=own)) == []
    made = copy().stat().st_ctime_ns
    assert measure(study, planned(study, pairs=2, sql=own)) == []
    assert copy().stat().st_ctime_ns == made
    copy().write_text("damaged")
    assert measure(study, planned(study, pairs=3, sql=own)) == []
    assert stored_runs(study).failed == []


def test_a_cut_file_in_a_cache_is_made_again(tmp_path):
    def make():
        return files.make_once(
            tmp_path / "bundle", lambda new: (new / "program").write_text("whole")
        )

    (make() / "program").write_text("wh")
    assert (make() / "program").read_text() == "whole"
    made = (make() / "program").stat().st_ino, (make() / "program").stat().st_mtime_ns
    assert ((make() / "program").stat().st_ino, (make() / "program").stat().st_mtime_ns) == made


def test_a_failed_write_names_its_file(tmp_path):
    with pytest.raises(OSError, match=r"figure\.csv"), files.atomic_write(tmp_path / "figure.csv"):
        Path("/dev/full").write_text("text")


@slow
@pytest.mark.parametrize("name", ["redis", "relayed", "colocated", "netperf"])
def test_no_password_is_in_a_command_line_or_a_manifest(study, name, monkeypatch):
    seen, perform, network = [], pair.Side.perform, Path("/proc/thread-self/ns/net").readlink()

    def watched(side, entry):
        with ThreadPoolExecutor() as pool:
            running = pool.submit(perform, side, entry)
            while not running.done():
                for file in Path("/proc").glob("[0-9]*/cmdline"):
                    # Other workers run their own tests meanwhile, each in its own network.
                    with suppress(OSError):
                        if (file.parent / "ns/net").readlink() == network:
                            seen.append(file.read_bytes())
        return running.result()

    monkeypatch.setattr(pair.Side, "perform", watched)
    for notice in measure(study, planned(study, **{name: {}})[:1]):
        assert not notice.failed, notice.reason
        pytest.skip(notice.reason)
    secrets = [file.read_bytes().strip() for file in study.derived.glob("work/secrets/*/*")]
    shown = b"".join([*set(seen), *snapshot(study).values()])
    assert bool(secrets) == (b"TEECOST_SECRET" in shown) == (name != "colocated")
    assert not any(secret in shown for secret in secrets)
    assert not re.search(rb"-[aZ][ \0][0-9a-f]{32}", shown)


@slow
def test_a_closed_pipe_and_an_ascii_locale_give_no_traceback(study, tmp_path):
    (tmp_path / "a.csv").write_text("case,baseline,target\ncafé,1,2\n")
    words = [*CLI, "import", tmp_path / "a.csv", "--unit", "ms"]
    strict = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run(words, env=os.environ | strict, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"") and rb"caf\xe9" in done.stdout
    theirs, ours = os.pipe()
    os.close(theirs)
    done = subprocess.run(words, stdout=ours, stderr=subprocess.PIPE)
    os.close(ours)
    assert (done.returncode, done.stderr) == (141, b"")


@slow
def test_a_user_without_a_name_measures(study, monkeypatch):
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    assert measure(study, twin_case(pairs=1)) == []

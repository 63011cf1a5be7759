"""The workflow off its default path: other targets, options, campaigns and folders."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys

import nbformat
import pandas as pd
import psutil
import pytest

from support import TESTS
from support.campaigns import TWINS, alive, copy_runs, eventually, stored_runs
from teecost.study import PROJECT, Study

pytestmark = pytest.mark.slow

ONE_PAPER = ("scale=smoke", "papers=duckdb-sgx")
ONE_CASE = ("scale=smoke", *TWINS, "experiments={histogram: {grid: {variant: plain, bins: 1}}}")
NOTEBOOK = "notebooks/duckdb-sgx/tpch.ipynb"


def succeeds(done):
    assert done.returncode == 0, done.stdout
    return done.stdout


def commands(**own):
    return (*TWINS, "papers=none", f"experiments={json.dumps({'command': {'commands': own}})}")


def contents(root, *folders):
    files = (file for folder in folders for file in (root / folder).rglob("*"))
    return {file: file.read_bytes() for file in files if file.is_file()}


def add_cell(checkout, source):
    notebook = nbformat.read(checkout.root / NOTEBOOK, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(source))
    nbformat.write(notebook, checkout.root / NOTEBOOK)


@pytest.fixture(scope="module")
def drawn(new_checkout):
    """A campaign with a failed run, drawn for one paper."""
    checkout = new_checkout()
    shutil.copytree(TESTS / "fixtures/format-1", checkout.root / "data/raw")
    first = stored_runs(study := Study(checkout.root)).counted[:1]
    files = {"stdout": b"", "stderr": b"why"}
    copy_runs(study, first, files, pair={"id": "failed"}, status="failed", error="it crashed")
    succeeds(checkout.snakemake("figures", "--config", *ONE_PAPER))
    return checkout


def test_w1_two_figures_build_in_a_fresh_clone(new_checkout):
    checkout, wanted = new_checkout(), ("figures/sgx/fig01.pdf", "figures/nitro/fig05.pdf")
    succeeds(checkout.snakemake(*wanted))
    assert all((checkout.root / file).read_bytes().startswith(b"%PDF") for file in wanted)
    assert len(list(checkout.root.glob("figures/campaigns/default/notebooks/*/*.ipynb"))) == 2


def test_w7_looking_changes_nothing_and_needs_no_cores(drawn):
    before = contents(drawn.root, "figures", "data/raw", "data/derived/campaigns")
    for option in ("--dry-run", "--summary", "--dag"):
        printed = succeeds(drawn.run("snakemake", "figures", option, "--config", "campaign=other"))
    assert contents(drawn.root, "figures", "data/raw", "data/derived/campaigns") == before
    printed = succeeds(drawn.run("snakemake", "figures", "--dag", "--config", *ONE_PAPER))
    logs = "".join(log.read_text() for log in drawn.root.glob(".snakemake/log/*"))
    assert set(re.findall(r'label = "(\w+)', printed)) == set(re.findall(r"\(Rule: (\w+)", logs))


def test_w3_a_copy_of_a_study_with_a_failed_run_draws_by_itself(drawn, new_checkout):
    copy = new_checkout()
    for folder in (".snakemake", "data/raw", "data/derived", "figures"):
        shutil.copytree(drawn.root / folder, copy.root / folder)
    (copy.root / "figures/campaigns/default/report.html").unlink()
    succeeds(copy.snakemake("figures", "--config", *ONE_PAPER))
    report = (copy.root / "figures/report.html").read_text()
    assert "it crashed" in report and str(drawn.root) not in report


def test_w3_a_study_reads_its_runs_with_its_own_plugin_under_its_present_name(new_checkout):
    checkout, copy = new_checkout(), new_checkout()
    plugin = (PROJECT / "examples/experiment/syscalls.py").read_text()
    settings = ("--config", *TWINS, "scale=smoke", "papers=none", "experiments=[syscalls]")
    (checkout.root / "first.py").write_text(plugin)
    succeeds(checkout.snakemake("measure", *settings, "plugins=[first.py]"))
    (checkout.root / "first.py").rename(checkout.root / "second.py")
    succeeds(checkout.snakemake("figures", *settings, "plugins=[second.py]"))
    for folder in ("data/raw", "data/derived"):
        shutil.copytree(checkout.root / folder, copy.root / folder)
    (copy.root / "second.py").write_text(re.sub(r'Sample\("\w+"', 'Sample("mine"', plugin))
    code = "import teecost; print(set(teecost.load('default')['metric']))"
    command = [sys.executable, "-W", "error::UserWarning", "-c", code]
    assert subprocess.check_output(command, cwd=copy.root, env=copy.environment) == b"{'mine'}\n"


def test_w4_outputs_from_the_future_are_drawn_again_when_the_config_changes(new_checkout):
    drawn = new_checkout()
    settings = ("--config", "scale=smoke", "papers=none", "only=histogram")
    settings += ("comparisons=[{target: ssbd, baseline: plain}]",)
    succeeds(drawn.snakemake("figures", *settings))
    for file in contents(drawn.root, "figures"):
        os.utime(file, (2e9, 2e9))
    succeeds(drawn.snakemake("figures", *settings, "only=histogram,cpu"))
    assert "cpu" in (drawn.root / "figures/summary.html").read_text()


def test_w2_figures_shows_one_campaign_and_each_keeps_its_own(drawn):
    succeeds(drawn.snakemake("figures", "--config", *ONE_PAPER))
    kept = contents(drawn.root, "figures/campaigns/default")
    (drawn.root / "figures/mine.txt").write_text("mine")
    succeeds(drawn.snakemake("all", "--config", "campaign=shop", *commands(a="true")))
    shown = {path.name for path in (drawn.root / "figures").iterdir()}
    assert "summary.html" in shown and not shown & {"report.html", "duckdb-sgx", "claims.csv"}
    assert set(pd.read_csv(drawn.root / "figures/overheads.csv")["campaign"]) == {"shop"}
    assert contents(drawn.root, "figures/campaigns/default") == kept and "mine.txt" in shown
    printed = succeeds(drawn.snakemake("figures", "--config", *ONE_PAPER))
    assert "execute_" not in printed
    assert set(pd.read_csv(drawn.root / "figures/overheads.csv")["campaign"]) == {"default"}


@pytest.mark.thorough
def test_an_undone_edit_of_a_workload_is_drawn_and_an_earlier_campaign_keeps_its_cases(
    new_checkout,
):
    checkout, command = new_checkout(), {"run": "cat number", "pattern": "(.+)", "unit": "s"}
    own = json.dumps({"command": {"files": "number", "commands": {"a": command}}})
    for campaign, number in (("one", 5), ("one", 7), ("one", 5), ("two", 9)):
        (checkout.root / "number").write_text(f"{number}\n")
        settings = (*TWINS, "papers=none", f"experiments={own}", f"campaign={campaign}")
        succeeds(checkout.snakemake("all", "--config", *settings))
        assert set(pd.read_csv(checkout.root / "figures/overheads.csv")["baseline"]) == {number}
    code = "from teecost.notebook import Results\n"
    code += "print(*Results('one').overheads()['baseline'].round())"
    for _ in ("changed", "gone"):
        command = [sys.executable, "-c", code]
        assert (
            subprocess.check_output(command, cwd=checkout.root, env=checkout.environment)
            == b"5.0 5.0\n"
        )
        (checkout.root / "number").unlink(missing_ok=True)


def test_w5_without_hooks_a_failed_run_fails_the_command(new_checkout):
    done = new_checkout().snakemake("measure", "--no-hooks", "--config", *commands(a="false"))
    assert done.returncode == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_w5_without_hooks_one_snakemake_runs_and_measuring_ends_with_it(new_checkout, number):
    checkout = new_checkout()
    process = checkout.start("measure", "--no-hooks", "--config", *ONE_CASE, "pairs=5000")
    try:
        eventually(lambda: any(checkout.root.glob("data/raw/*/*/*/2*")))
        if number == signal.SIGKILL:
            second = checkout.snakemake("figures", "--no-hooks")
            assert second.returncode == 1 and "another Snakemake is at work" in second.stdout
        jobs = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        # Ctrl-C reaches the whole group.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
        process.wait(60)
    finally:
        process.kill()
    eventually(lambda: not any(map(alive, jobs)))
    assert "interrupted" in next(checkout.root.glob("logs/default/measure_hosts/*")).read_text()
    assert "Nothing was left out" in succeeds(checkout.snakemake("measure", "--config", *ONE_CASE))


def test_w6_ctrl_c_ends_a_kernel_that_is_inside_a_c_call(new_checkout):
    checkout = new_checkout()
    mark = checkout.root / "kernel"
    add_cell(checkout, f"import os\nprint(os.getpid(), file=open({str(mark)!r}, 'w'))\n9**9**11")
    process = checkout.start("figures/duckdb-sgx/queries.pdf", "--config", *ONE_PAPER)
    eventually(lambda: mark.exists() and mark.read_text())
    os.killpg(process.pid, signal.SIGINT)
    process.wait(60)
    eventually(lambda: not alive(mark.read_text()), seconds=30)


def test_w8_a_grid_that_no_figure_expects_is_drawn(new_checkout):
    checkout = new_checkout()
    study = Study(checkout.root)
    shutil.copytree(TESTS / "fixtures/format-1", study.raw)
    template, values = stored_runs(study, experiment="histogram").counted, range(100_000, 100_100)
    for rows in values:
        case = {"variant": "plain", "unroll": 1, "bins": 32, "rows": rows}
        copy_runs(study, template, series=f"{rows:012}", parameters=case)
    grid = json.dumps({"histogram": {"grid": {"variant": "plain", "bins": 32, "rows": [*values]}}})
    settings = ("--config", "scale=smoke", "papers=sgx", f"experiments={grid}")
    succeeds(checkout.snakemake("figures/sgx/fig07.png", "figures/sgx/fig07.csv", *settings))
    height = int.from_bytes((checkout.root / "figures/sgx/fig07.png").read_bytes()[20:24])
    assert height < 6000
    points = pd.read_csv(checkout.root / "figures/sgx/fig07.csv").query("origin == 'measured'")
    assert points["source"].nunique() == len(values)


def test_w8_a_cell_that_fails_costs_no_report_and_fails_the_command(new_checkout):
    checkout = new_checkout()
    text = (checkout.root / NOTEBOOK).read_text()
    (checkout.root / NOTEBOOK).write_text(text.replace("sheet.publish(", "sheet.publsh(", 1))
    done = checkout.snakemake("figures", "--config", *ONE_PAPER)
    assert done.returncode == 1 and "publsh" in done.stdout.partition("\nFailed:\n")[2]
    assert "publsh" in (checkout.root / "figures/report.html").read_text()


@pytest.mark.parametrize("fault", ["read-only", "killed kernel", "dangling link"])
def test_w9_a_fault_of_the_surroundings_is_named_without_a_traceback(new_checkout, fault):
    checkout, prefix = new_checkout(), ()
    if fault == "killed kernel":
        add_cell(checkout, "import os\nos.kill(os.getpid(), 9)")
    elif fault == "dangling link":
        (checkout.root / "data/raw").symlink_to("absent")
    elif subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("a read-only folder needs a mount namespace")
    else:
        (checkout.root / ".snakemake").mkdir()
        script = 'mount -o bind,ro data data && exec "$@"'
        prefix = ("unshare", "-rm", "sh", "-c", script, "sh")
    done = checkout.snakemake("figures", "--config", *ONE_PAPER, prefix=prefix)
    cause = {"read-only": "cannot be written", "killed kernel": "was killed"}
    assert done.returncode == 1 and "Traceback" not in done.stdout
    assert cause.get(fault, "is a link to nothing") in done.stdout


def test_drawing_that_was_asked_for_beside_measuring_is_never_stale(new_checkout):
    checkout = new_checkout()
    done = checkout.snakemake("measure", "figures", "--config", *commands(a="true"))
    # Snakemake takes its targets in any order.
    if done.returncode:
        assert "give the target `all` alone" in done.stdout
    else:
        assert set(pd.read_csv(checkout.root / "figures/overheads.csv")["n"]) == {6}

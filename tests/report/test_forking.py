"""Jobs and kernels as forks of one server."""

import subprocess
import sys

from support.campaigns import eventually

JOB = """
import os, sys, time
print(os.getpid(), os.environ["WORD"], sys.argv[1], "json.tool" in sys.modules, flush=True)
time.sleep(float(sys.argv[2]))
sys.exit(3)
"""
# It stands for Snakemake. Its server preloads one small module in place of the slow ones.
WORKFLOW = """
import os, subprocess, sys
from teecost import forking
start = subprocess.Popen
def start_server(command, **options):
    preload = f"import teecost.forking as f; f.PRELOADED = [{sys.argv[1]!r}]; "
    return start([*command[:2], preload + command[2]], **options)
subprocess.Popen = start_server
forking.offer()
def job(word, seconds):
    command = [*forking.COMMAND, "job", "a b", seconds]
    return start(command, env=os.environ | {"WORD": word}, stdout=subprocess.PIPE, text=True)
first, second = job("one", "0"), job("two", "600")
print(first.stdout.readline().strip(), first.wait())
print(second.stdout.readline().strip())
second.kill()
"""


def run_jobs(folder, preloaded):
    (folder / "job.py").write_text(JOB)
    command = [sys.executable, "-c", WORKFLOW, preloaded]
    # The server has the same stdout, so this also waits for its end.
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
    return [line.split(" ", 1) for line in done.stdout.splitlines()]


def test_each_job_is_its_own_process_and_ends_with_its_client(tmp_path):
    (first, said), (second, said_too) = run_jobs(tmp_path, "json.tool")
    assert (said, said_too) == ("one a b True 3", "two a b True") and first != second
    stat = tmp_path / f"/proc/{second}/stat"
    eventually(lambda: not stat.exists() or ") Z " in stat.read_text())


def test_without_a_working_server_a_job_runs_by_itself(tmp_path):
    assert [said for _, said in run_jobs(tmp_path, "no_such")] == [
        "one a b False 3",
        "two a b False",
    ]

import subprocess
import sys
from pathlib import Path

import pytest

from support.campaigns import cautions
from teecost.hosts.load_generator import use, watched
from teecost.store.runs import Run

SPIN = "import time\nwhile time.process_time() < 0.2: pass\nprint('a $(b)', end='')"


def test_the_line_holds_the_commands_own_cpu_time():
    done = subprocess.run(watched([sys.executable, "-c", SPIN], 7), capture_output=True, text=True)
    assert done.stdout.startswith("a $(b)\nload generator: ticks=")
    assert int(done.stdout.split("ticks=")[1].split()[0]) >= 18
    assert use(done.stdout).threads == 7


def test_a_failure_keeps_its_status():
    done = subprocess.run(watched(["sh", "-c", "exit 3"], 1), capture_output=True, text=True)
    assert (done.returncode, use(done.stdout)) == (3, None)


@pytest.mark.parametrize(
    ("busy", "quota", "threads", "client", "bottleneck", "shares"),
    [
        (3.9, "max/1", 8, "other", True, False),
        (2.5, "max/1", 8, "other", False, False),
        (0.9, "max/1", 1, "other", True, False),
        (1.9, "200/100", 8, "other", True, False),
        (2.5, "max/1", 8, "same", True, True),
        (1.0, "max/1", 8, None, False, True),
    ],
)
def test_cautions(busy, quota, threads, client, bottleneck, shares):
    line = f"ticks={round(1000 * busy)} from=5.00 to=15.00 cpus=4 quota={quota} threads={threads}"
    manifest = {
        **{"experiment": "tpcc", "comparison": "c", "side": "target"},
        "target": {"name": "plain", "kind": "plain"},
        "host": {"boot_id": "same"},
        "roles": {"client": {"host": {"boot_id": client}}} if client else {},
    }
    text = " ".join(cautions([Run(Path(), manifest, f"load generator: {line}\n")]))
    assert ("was the bottleneck in 1 of 1 runs" in text) == bottleneck
    assert ("shares the server's CPUs" in text) == shares

"""Small campaigns of the real kernel."""

import sys
import time
from dataclasses import replace
from pathlib import Path

from teecost.config.load import load_config
from teecost.measure.plan import plan

# Runs a command with the mitigation forced on for good, as some sandboxes do.
FORCED = (
    sys.executable,
    "-c",
    "import ctypes, os, sys; assert ctypes.CDLL(None).prctl(53, 0, 8, 0, 0) == 0;"
    "os.execvp(sys.argv[1], sys.argv[1:])",
)


def one_case(*settings, **changes):
    """The plain loop alone, at smoke scale."""
    return [
        replace(plan(load_config([], ["scale=smoke", "only=histogram", *settings]))[0], **changes)
    ]


def snapshot(study):
    return {path: path.read_bytes() for path in study.raw.rglob("*") if path.is_file()}


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def alive(pid):
    return Path(f"/proc/{int(pid)}").exists()

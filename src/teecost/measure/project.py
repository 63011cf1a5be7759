"""The version of teecost and of a workload's sources, which each run records."""

import json
import subprocess
from functools import cache
from importlib.metadata import distribution, version
from typing import Any

from teecost.experiments.base import Experiment
from teecost.experiments.registry import BUILT_IN, runs_kernels
from teecost.files import tree_digest
from teecost.hosts import native
from teecost.study import INSTALLED, PROJECT


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=PROJECT, capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return done.stdout.strip() if done.returncode == 0 else None


@cache
def project_state() -> dict[str, Any]:
    if INSTALLED:
        # pip notes there what it installed from: PEP 610.
        origin = json.loads(distribution("teecost").read_text("direct_url.json") or "{}")
        commit = origin.get("vcs_info", {}).get("commit_id")
        return {"version": version("teecost"), "commit": commit, "modified": None}
    commit = _git("rev-parse", "HEAD") if (PROJECT / ".git").exists() else None
    modified = bool(_git("--no-optional-locks", "status", "--porcelain")) if commit else None
    return {"version": version("teecost"), "commit": commit, "modified": modified}


@cache
def _kernel_sources() -> str:
    return tree_digest(native.SOURCES)[:16]


def source_digest(experiment: Experiment) -> str:
    """Hash a plugin's file, or our kernels' sources.

    If it has changed, even a finished case is prepared again to see whether its job has changed.
    """
    if experiment.name not in BUILT_IN:
        return type(experiment).__module__[-16:]  # a plugin's module is named by its file's hash
    return _kernel_sources() if runs_kernels(experiment) else ""

"""Which teecost measured."""

import subprocess
from functools import cache
from importlib.metadata import version
from typing import Any

from teecost.study import PROJECT


def _git(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=PROJECT, capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return done.stdout.strip() if done.returncode == 0 else None


@cache
def project_state() -> dict[str, Any]:
    commit = _git("rev-parse", "HEAD") if (PROJECT / ".git").exists() else None
    modified = bool(_git("--no-optional-locks", "status", "--porcelain")) if commit else None
    return {"version": version("teecost"), "commit": commit, "modified": modified}

"""Measures one pair, and stores its runs."""

import random
import secrets
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from teecost.errors import BadRun
from teecost.hosts.job import Execution, Job
from teecost.hosts.site import Site
from teecost.measure.plan import Series, identity
from teecost.store import runs
from teecost.study import PROJECT, Study
from teecost.targets import TARGETS
from teecost.targets.base import Evidence


@dataclass(frozen=True)
class Side:
    site: Site
    job: Job


@cache
def project_state() -> dict[str, Any]:
    def git(*arguments: str) -> str | None:
        try:
            done = subprocess.run(["git", *arguments], cwd=PROJECT, capture_output=True, text=True)
        except FileNotFoundError:
            return None
        return done.stdout.strip() if done.returncode == 0 else None

    commit = git("rev-parse", "HEAD") if (PROJECT / ".git").exists() else None
    modified = bool(git("--no-optional-locks", "status", "--porcelain")) if commit else None
    return {"version": version("teecost"), "commit": commit, "modified": modified}


def time_limit(series: Series) -> int:
    """Far beyond any working run, even on an emulated or swapping host."""
    return round(120 + 50 * series.experiment.rough_seconds(series.case))


def objection(series: Series, side: str, evidence: Evidence) -> str | None:
    """Why a run with this evidence cannot stand for this side."""
    found = TARGETS[series.sides[side].kind].objection(evidence)
    if side == "baseline" and not series.alone:
        return found or TARGETS[series.comparison.target.kind].baseline_objection(evidence)
    return found


def _fault(study: Study, series: Series, side: str, done: Execution) -> str | None:
    if fault := done.error or objection(series, side, done.evidence):
        return fault
    stdout = done.files["stdout"].decode(errors="replace")
    try:
        if any(min(sample.values) <= 0 for sample in series.experiment.parse(stdout)):
            return "it measured zero"
        series.experiment.check(study, series.case, stdout)
    except BadRun as error:
        return str(error)
    return None


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def measure_pair(study: Study, series: Series, sides: dict[str, Side], number: int) -> None:
    """Raises `BadRun` at the first run that fails. That run is stored too."""
    order = random.SystemRandom().sample(list(sides), len(sides))
    pair_id = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{secrets.token_hex(2)}"
    for side in order:
        target, site, job = series.sides[side], sides[side].site, sides[side].job
        started = _now()
        done = site.execute(job, TARGETS[target.kind], time_limit(series))
        finished = _now()
        fault = _fault(study, series, side, done)
        manifest = {
            "campaign": series.campaign,
            "experiment": series.experiment.name,
            "revision": series.experiment.revision,
            "scale": series.scale,
            "parameters": series.case,
            "comparison": series.comparison.name,
            "series": series.key,
            "pair": {"id": pair_id, "number": number, "sides": order, "alone": series.alone},
            "side": side,
            "target": identity(target),
            "status": "failed" if fault else "ok",
            "error": fault,
            "started": started,
            "finished": finished,
            "usage": done.usage,
            "command": done.script,
            "evidence": done.evidence,
            "tools": job.tools,
            "host": site.record,
            "teecost": project_state(),
        }
        folder = runs.write(study, manifest, done.files)
        if fault:
            raise BadRun(f"on {target.name}: {fault} (see {folder.relative_to(study.root)})")

"""Small campaigns of the real kernel."""

import time
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from teecost.analysis.cautions import find_cautions
from teecost.config.load import load_config
from teecost.measure.plan import plan
from teecost.store.runs import scan, write
from teecost.store.selection import sort_runs

# Settings for two plain targets, which every machine can measure.
TWINS = (
    "targets={plain: {host: local, kind: plain}, twin: {host: local, kind: plain}}",
    "comparisons=[{target: twin, baseline: plain}]",
)


def one_case(*settings, **changes):
    """The plain loop alone, at smoke scale."""
    return [
        replace(plan(load_config([], ["scale=smoke", "only=histogram", *settings]))[0], **changes)
    ]


def twin_case(*settings, **changes):
    """As `one_case`, for a test that does not depend on the mitigation."""
    return one_case(*TWINS, *settings, **changes)


def editable(runs):
    """Copy scanned runs, so that a change to one's manifest reaches no other's."""
    return [replace(run, manifest=deepcopy(run.manifest)) for run in runs]


def snapshot(study):
    return {path: path.read_bytes() for path in study.raw.rglob("*") if path.is_file()}


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)


def alive(pid):
    return Path(f"/proc/{int(pid)}").exists()


def stored_runs(study, campaign=None, experiment=None):
    return sort_runs(*scan(study, campaign, experiment))


def cautions(runs):
    """Give the sentences about runs, of which a test may have made only a part of the manifest."""
    named = [replace(r, manifest={"experiment": "e", "comparison": "c"} | r.manifest) for r in runs]
    return [problem.text for problem in find_cautions(named)]


def copy_runs(study, originals, files=None, **changes):
    """Store runs again, with other files and with changes to their manifests."""
    for run in originals:
        manifest = {key: value for key, value in run.manifest.items() if "checksum" not in key}
        for key, value in changes.items():
            manifest[key] = manifest[key] | value if isinstance(value, dict) else value
        write(study, manifest, files or {"stdout": run.stdout.encode()})

"""How long drawing and exporting take, beside an earlier release, on the same runs.

    scripts/run python benchmarks/report.py [drawing] [large]

`drawing` takes the runs of the study's campaign `default`, but for those on kinds of target that
the earlier release lacks. `large` takes 20,000 copies of one real run. Times are wall time in
`drawing` and CPU time in `large`. Run it on two cores.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from contest import EARLIER, check_out, judge, run_parts, run_rounds
from store import fill
from teecost.store import runs
from teecost.store.verified import SETTLE_NS
from teecost.study import PROJECT, Study

ROUNDS, COPIES = int(os.environ.get("ROUNDS", 3)), 20_000
PARTS = ("src", "native", "notebooks", "papers", "workflow", "config", "envs", "data/published")
# Both releases draw the same 52 items.
PAPERS = ("--config", "papers=sev-databases,sev-generations,sgx,nitro")
NOTEBOOK = "notebooks/sgx/joins.ipynb"
# Runs a command, waits for all its descendants, and prints their CPU time and their largest peak.
ACCOUNT = """
import contextlib, ctypes, os, resource, subprocess, sys, time
ctypes.CDLL(None).prctl(36, 1)  # PR_SET_CHILD_SUBREAPER
start = time.monotonic()
status = subprocess.run(sys.argv[1:], stdout=sys.stderr).returncode
wall = time.monotonic() - start
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024)
sys.exit(status)
"""


@dataclass(frozen=True)
class Usage:
    wall: float
    cpu: float
    peak_bytes: float


class Release:
    """A copy of one release's files, with a store."""

    def __init__(self, sources: Path, root: Path, raw: Path) -> None:
        self.root, self.settings = root, PAPERS if (sources / "papers").is_dir() else ()
        for name in (one for one in PARTS if (sources / one).exists()):
            shutil.copytree(sources / name, root / name)
        for name in ("Snakefile", "environment.yml"):
            shutil.copy(sources / name, root)
        shutil.copytree(raw, root / "data/raw")
        self.run("-m", "compileall", "-q", "src")

    def run(self, *words: str) -> Usage:
        profile = self.root / "workflow/profiles/default"
        own = {"PYTHONPATH": str(self.root / "src"), "SNAKEMAKE_PROFILE": str(profile)}
        command = [sys.executable, "-c", ACCOUNT, sys.executable, *words]
        done = subprocess.run(command, cwd=self.root, env=os.environ | own, capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return Usage(*map(float, done.stdout.split()))

    def draw(self) -> Usage:
        return self.run("-m", "snakemake", "--cores", "4", "figures", *self.settings)

    def draw_from_nothing(self) -> Usage:
        for name in (".snakemake", "data/derived", "figures"):
            shutil.rmtree(self.root / name, ignore_errors=True)
        return self.draw()

    def draw_after_edit(self) -> Usage:
        notebook = json.loads((self.root / NOTEBOOK).read_bytes())
        notebook["cells"][0]["source"].append(" Edited.")
        (self.root / NOTEBOOK).write_text(json.dumps(notebook))
        return self.draw()

    def export(self) -> Usage:
        (self.root / "default.tar.gz").unlink(missing_ok=True)
        return self.run("-c", "import sys, teecost.cli; sys.exit(teecost.cli.main(['export']))")


@contextmanager
def copy_releases(raw: Path) -> Iterator[dict[str, Release]]:
    with tempfile.TemporaryDirectory() as folder:
        sources = {"now": PROJECT, EARLIER: check_out()}
        releases = {name: Release(one, Path(folder, name), raw) for name, one in sources.items()}
        time.sleep(SETTLE_NS / 1e9)
        yield releases


def compare(title: str, now: list[float], earlier: list[float], least: float) -> bool:
    seconds = f"{geometric_mean(now):.1f} s against {geometric_mean(earlier):.1f} s"
    return judge(f"{title}, {seconds}", now, earlier, least)


def drawing() -> bool:
    study, lacked = Study.find(), {"control", "small-pages", "proxied", "gramine"}
    with tempfile.TemporaryDirectory() as raw:
        for run in runs.scan(study, "default")[0]:
            target = run.manifest["comparison"].partition("-vs-")[0]
            if target not in lacked and run.manifest["experiment"] != "patterns":
                shutil.copytree(run.folder, raw / run.folder.relative_to(study.raw))
        with copy_releases(Path(raw)) as releases:

            def time_all(release: Release) -> tuple[float, ...]:
                whole, idle = release.draw_from_nothing().wall, release.draw().wall
                return whole, idle, release.draw_after_edit().wall if release.settings else 0

            found = run_rounds({k: partial(time_all, one) for k, one in releases.items()}, ROUNDS)
    now, earlier = (list(map(list, zip(*found[name], strict=True))) for name in releases)
    return all(
        [
            compare("From nothing", now[0], earlier[0], 2),
            compare("With nothing to do", now[1], earlier[1], 1.7),
            compare("After an edit, beside drawing everything", now[2], earlier[0], 5),
        ]
    )


def large() -> bool:
    met = []
    with tempfile.TemporaryDirectory() as folder:
        fill(study := Study(Path(folder)), range(COPIES))
        with copy_releases(study.raw) as releases:
            for title, step in (("figures", Release.draw_from_nothing), ("export", Release.export)):
                found = run_rounds({k: partial(step, one) for k, one in releases.items()}, ROUNDS)
                peaks = {name: max(one.peak_bytes for one in own) for name, own in found.items()}
                print(*(f"{name}: {peak / 1e9:.2f} GB" for name, peak in peaks.items()), sep=", ")
                seconds = ([one.cpu for one in found[name]] for name in releases)
                met += [compare(f"CPU of {title}", *seconds, 3), peaks["now"] < 0.7e9]
    return all(met)


if __name__ == "__main__":
    sys.exit(run_parts([drawing, large]))

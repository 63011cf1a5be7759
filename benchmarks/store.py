"""How long `teecost.load` takes on a large store, and in how much memory.

    scripts/run python benchmarks/store.py [SMALL LARGE]

The runs are copies of one real histogram run, with new ids and valid checksums. Each gives one row.
Every load has a fresh process and a warm page cache. Its time leaves out the imports.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from teecost.files import digest
from teecost.store import runs
from teecost.store.verified import SETTLE_NS
from teecost.study import Study

FIXTURES = Path(__file__).parents[1] / "tests/fixtures/format-1"
SIZES, RUNS_IN_SERIES = (10_000, 100_000), 100
MOST_SECONDS, MOST_BYTES = 3.0, 10**9
# Linear: a run in the large store costs at most this many times one in the small.
MOST_GROWTH = 1.5
LOAD = """
import resource, sys, time
from teecost import load
start = time.perf_counter()
rows = len(load(root=sys.argv[1], origin="measured"))
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(rows, seconds, peak * (1 if sys.platform == "darwin" else 1024))
"""


def fill(study: Study, numbers: range) -> None:
    source = min(FIXTURES.glob("default/histogram/*/*-baseline"))
    manifest = json.loads((source / runs.MANIFEST).read_bytes())
    files = {name: (source / name).read_bytes() for name in manifest["checksums"]}
    for number in numbers:
        series = number // RUNS_IN_SERIES
        manifest["series"] = digest(series)[:12]
        manifest["parameters"]["bins"] = series + 1
        manifest["pair"]["id"] = f"20260101T000000.{number // 2:06}Z-copy"
        manifest["side"] = ("baseline", "target")[number % 2]
        del manifest["manifest_checksum"]
        manifest["manifest_checksum"] = digest(manifest)
        folder = runs.folder_of(study, manifest)
        folder.mkdir(parents=True)
        for name, data in (files | {runs.MANIFEST: json.dumps(manifest).encode()}).items():
            (folder / name).write_bytes(data)
    time.sleep(SETTLE_NS / 1e9)


def load(study: Study, size: int) -> tuple[float, int]:
    """Seconds, and the peak of resident bytes."""
    command = [sys.executable, "-W", "error::UserWarning", "-c", LOAD, os.fspath(study.root)]
    rows, seconds, peak = subprocess.check_output(command, text=True).split()
    if int(rows) != size:
        sys.exit(f"{size} runs gave {rows} rows")
    return float(seconds), int(peak)


def main() -> int:
    parser = argparse.ArgumentParser(description="Times teecost.load on a large store.")
    parser.add_argument("sizes", nargs="*", type=int, default=SIZES, help="two numbers of runs")
    sizes = parser.parse_args().sizes
    if len(sizes) != 2 or not 0 < sizes[0] < sizes[1] or any(size % 2 for size in sizes):
        parser.error("give two even numbers of runs, the smaller first")
    print("The runs are copies of one real run. Indexed: the median of 3 fresh processes.")
    costs = []
    peaks: list[int] = []
    with tempfile.TemporaryDirectory() as folder:
        study = Study(Path(folder))
        for stored, size in zip((0, sizes[0]), sizes, strict=True):
            fill(study, range(stored, size))
            for file in study.derived.rglob("*.index"):
                file.unlink()
            first, first_peak = load(study, size)
            indexed, peak = sorted(load(study, size) for _ in range(3))[1]
            print(
                f"{size:>7,} runs: unindexed {first:.2f} s in {first_peak / 1e6:.0f} MB, "
                f"indexed {indexed:.2f} s in {peak / 1e6:.0f} MB, ratio {first / indexed:.1f}",
                flush=True,
            )
            costs.append((first / size, indexed / size))
            peaks += (first_peak, peak)
    growth = [large / small for small, large in zip(*costs, strict=True)]
    targets = {
        f"indexed in under {MOST_SECONDS:g} s": indexed < MOST_SECONDS,
        f"under {MOST_BYTES / 1e9:g} GB": max(peaks) < MOST_BYTES,
        f"linear: the time per run grows {growth[0]:.2f}x unindexed and {growth[1]:.2f}x indexed, "
        f"at most {MOST_GROWTH}x": max(growth) <= MOST_GROWTH,
    }
    for target, met in targets.items():
        print("met   " if met else "MISSED", target)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

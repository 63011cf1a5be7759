"""The commands on a large campaign, each beside the time of only moving its files.

    scripts/run python benchmarks/store.py [FOLDER]

The campaign has 2,000 cases of 6 pairs. Its runs are copies of one real pair, with noise on their
times, so they are only good for this. With FOLDER, the study stays there.
"""

import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from teecost.commands.init import init
from teecost.config.load import load_config
from teecost.files import digest
from teecost.measure.plan import plan
from teecost.store import runs
from teecost.store.verified import SETTLE_NS
from teecost.study import Study

FIXTURES = Path(__file__).parents[1] / "tests/fixtures/format-1"
GRID = {
    "variant": ["plain", "unrolled"],
    "unroll": [1, 9],
    "bins": [2**power for power in range(10)],
    "rows": list(range(100_000, 100_100)),
}
CONFIG = {
    "scale": "smoke",
    "comparisons": [{"target": "ssbd", "baseline": "plain"}],
    "experiments": {"histogram": {"grid": GRID}},
}


def fill(study: Study, config: Path) -> None:
    rng = random.Random(1)
    for source in sorted(min(FIXTURES.glob("default/histogram/*")).iterdir())[:2]:
        template = json.loads((source / runs.MANIFEST).read_bytes())
        del template["manifest_checksum"]
        text = (source / "stdout").read_text()
        for series in plan(load_config([config], [], study.root)):
            for number in range(series.pairs):
                seconds = f'"seconds": {rng.lognormvariate(-6, 0.05):.9f}'
                files = {
                    "stdout": re.sub(r'"seconds": [\d.]+', seconds, text).encode(),
                    "stderr": b"",
                }
                manifest = template | {"series": series.key, "parameters": series.case}
                manifest["pair"] = template["pair"] | {"id": f"20260101T000000.{number:06}Z-copy"}
                manifest["checksums"] = {name: digest(data) for name, data in files.items()}
                files[runs.MANIFEST] = json.dumps(
                    manifest | {"manifest_checksum": digest(manifest)}
                ).encode()
                (folder := runs.folder_of(study, manifest)).mkdir(parents=True)
                for name, data in files.items():
                    (folder / name).write_bytes(data)
    time.sleep(SETTLE_NS / 1e9)


def timed(title: str, command: str, peer: float = 0) -> float:
    start = time.monotonic()
    subprocess.run(command, shell=True, check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    beside = f", {seconds / peer:.1f} times its peer" if peer else ""
    print(
        f"{title}: {seconds:.1f} s{beside}; no process so far took over {peak:.2f} GB", flush=True
    )
    return seconds


def main(folder: Path) -> None:
    init(str(folder), None)
    os.chdir(folder)
    (config := folder / "large.yaml").write_text(json.dumps(CONFIG))
    fill(Study(folder), config)
    reading = timed("cat", "find data/raw -type f -exec cat {} +")
    status = "teecost status --configfile large.yaml --config precision=1% budget=9h"
    timed("status, the first time", status, reading)
    timed("status", status, reading)
    packing = timed("tar -cz", "tar -czf peer.tar.gz data/raw")
    timed("export", "teecost export large.tar.gz --configfile large.yaml", packing)
    unpacking = timed("tar -xz", "mkdir peer; tar -xzf large.tar.gz -C peer")
    timed("import", "teecost init other; cd other; teecost import ../large.tar.gz", unpacking)
    timed("figures", "snakemake --cores 4 figures --configfile large.yaml 2>figures.log")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve())

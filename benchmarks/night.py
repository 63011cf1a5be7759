"""How much of a night's measuring is load that counts, at the real sizes of its data.

    scripts/run python benchmarks/night.py [tpch] [tpcc] [ycsb]

Each case gets one pair between two plain processes, and a timed load runs for 10 s. What the second
run takes beyond that is what every run of the night takes. The first also has the loading.
Each database has one node. It needs 30 GB of disk.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from contest import run_parts
from teecost.config.load import load_config
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store.pairs import whole_pairs
from teecost.store.rows import case_name, parse
from teecost.store.runs import scan
from teecost.study import Study, activate

TWINS = [
    "targets={plain: {host: local, kind: plain}, twin: {host: local, kind: plain}}",
    "comparisons=[{target: twin, baseline: plain}]",
]


SECONDS = 10
ONE_NODE = "{engines: [postgres], clusters: [single]}"
SETTINGS = {"tpch": "{engines: [postgres]}", "tpcc": ONE_NODE, "ycsb": ONE_NODE}
# The part of a load's seconds that its warm-up adds, where that is no fixed work.
WARM_UP = {"tpcc": 0.1}


def report_share(experiment: str) -> bool:
    given = ["scale=night", *TWINS, f"experiments={{{experiment}: {SETTINGS[experiment]}}}"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o711)  # under root, the server runs as nobody
        study = Study(Path(folder))
        for series in plan(load_config([], given)):
            planned = series.case.get("seconds", 0)
            case = series.case | ({"seconds": SECONDS} if planned else {})
            if problems := measure(study, [short := replace(series, pairs=1, case=case)]):
                sys.exit(problems[0].reason)
            (pair,) = whole_pairs(scan(study)[0])[short.key]
            first, second = sorted(pair, key=lambda run: run.manifest["started"])
            taken, run = second.manifest["spent_seconds"], second.manifest["usage"]["wall_seconds"]
            counted = planned or sum(sample.values[0] for sample in parse(second))
            each = taken + (planned and (planned - SECONDS) * (1 + WARM_UP.get(experiment, 0)))
            print(
                f"{experiment} {case_name(series.case)}: {counted:.0f} s count of {each:.0f} s "
                f"({counted / each:.0%}). Restoring, starting and stopping take {taken - run:.0f} "
                f"s. The first run took {first.manifest['spent_seconds'] - taken:.0f} s more.",
                flush=True,
            )
    return True


def tpch() -> bool:
    return report_share("tpch")


def tpcc() -> bool:
    return report_share("tpcc")


def ycsb() -> bool:
    return report_share("ycsb")


if __name__ == "__main__":
    activate()
    sys.exit(run_parts([tpch, tpcc, ycsb]))

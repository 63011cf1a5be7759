"""Measures campaigns of a target against itself: how many of them call anything resolved?

    scripts/run python benchmarks/controls.py

Each has over 100 intervals: those of radix joins and their phases. The peer is the rule that calls
a difference resolved whenever its own interval excludes zero, on the very same runs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from teecost.analysis import overheads, usage
from teecost.analysis.table import tabulate
from teecost.config.load import load_config
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.store.runs import scan
from teecost.study import Study

SETTINGS = [
    "scale=smoke",
    "comparisons=[{target: control, baseline: plain}]",
    "experiments={join: {grid: {algorithm: rho, probe_rows: [2e5, 3e5, 4e5, 5e5, 6e5]}}}",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--campaigns", type=int, default=20)
    count = parser.parse_args().campaigns

    alarms = naive = 0
    for number in range(1, count + 1):
        with tempfile.TemporaryDirectory() as folder:
            study = Study(Path(folder))
            if notices := measure(study, plan(load_config([], SETTINGS))):
                sys.exit(notices[0].reason)
            runs = scan(study)[0]
            table = overheads.tabulate([tabulate(study, runs)]).dropna(subset="ratio")
            counters = len(usage.differences(runs))
        excluding = int(((table["low"] > 1) | (table["high"] < 1)).sum())
        resolved = int(table["resolved"].sum())
        print(
            f"campaign {number}: of {len(table)} intervals, {excluding} exclude zero and "
            f"{resolved} are resolved; {counters} counters are named",
            flush=True,
        )
        alarms, naive = alarms + bool(resolved or counters), naive + bool(excluding)
    print(
        f"teecost, at a false-discovery rate of 5 %: {alarms} of {count} campaigns raise an alarm"
    )
    print(f"each interval on its own:                  {naive} of {count}")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Compares a target with itself many times: how often is a difference reported that is not there?

    scripts/run python benchmarks/false_alarms.py

The runs go through the same code as a campaign. The peer is the usual method, all of one side
and then all of the other with Welch's test, on the very same runs in the order that they ran.
"""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from scipy import stats

import teecost
from teecost.config.load import load_config
from teecost.measure.campaign import measure
from teecost.measure.plan import plan
from teecost.study import Study

LIMIT = 0.08
SETTINGS = [
    "only=histogram",
    "scale=quick",
    "hosts={local: {}}",
    "targets={a: {host: local, kind: plain}, b: {host: local, kind: plain}}",
    "comparisons=[{target: b, baseline: a}]",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--comparisons", type=int, default=200)
    parser.add_argument("--pairs", type=int, default=6)
    arguments = parser.parse_args()
    count, pairs = arguments.comparisons, arguments.pairs

    series = next(one for one in plan(load_config([], SETTINGS)) if one.case["bins"] == 32)
    with tempfile.TemporaryDirectory() as folder:
        if notices := measure(Study(Path(folder)), [replace(series, pairs=count * pairs)]):
            sys.exit(notices[0].reason)
        runs = teecost.load(origin="measured", root=folder).sort_values("started")

    paired = blocked = 0
    for _, own in runs.groupby((runs["pair"] - 1) // pairs):
        sides = own.pivot(index="pair", columns="side", values="value")
        found = teecost.overhead(sides["baseline"], sides["target"])
        paired += not found.low <= 1 <= found.high
        times = own["value"].to_numpy()
        blocked += stats.ttest_ind(times[:pairs], times[pairs:], equal_var=False).pvalue < 0.05

    print(f"{runs['hardware'].iloc[0]}; {count} comparisons of {pairs} pairs")
    print(f"teecost, pairs in random order: {paired} false alarms ({paired / count:.1%})")
    print(f"one side, then the other:       {blocked} false alarms ({blocked / count:.1%})")
    return int(paired > LIMIT * count)


if __name__ == "__main__":
    sys.exit(main())

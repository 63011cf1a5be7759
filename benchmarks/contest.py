"""What the benchmarks share: rounds in random order, ratios, and an earlier release to compare."""

import math
import random
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

from teecost import overhead
from teecost.analysis.stats import Overhead
from teecost.files import make_once
from teecost.hosts import native
from teecost.study import BUILDS, PROJECT

T = TypeVar("T")
# The release against which our own progress is measured.
EARLIER = "34f01bd"


def run_rounds(rivals: Mapping[str, Callable[[], T]], count: int) -> dict[str, list[T]]:
    """Measure every rival once a round, in random order. Position i of each list is one round."""
    results: dict[str, list[T]] = {name: [] for name in rivals}
    for _ in range(count):
        for name in random.sample(list(rivals), len(rivals)):
            results[name].append(rivals[name]())
    return results


def judge(
    title: str, below: Sequence[float], above: Sequence[float], least: float = 0, most: float = 0
) -> bool:
    """Print above ÷ below with its 95 % interval. Return whether it is within the given bound."""
    single = Overhead(above[0] / below[0], math.nan, math.nan, n=1)
    found = overhead(below, above) if below[1:] else single
    met = least <= found.ratio <= (most or found.ratio)
    bound = f"at most {most:g}" if most else f"at least {least:g}" if least else ""
    verdict = f"  [{bound}: {'met' if met else 'MISSED'}]" if bound else ""
    print(
        f"{title}: {found.ratio:.2f} × ({found.low:.2f} to {found.high:.2f}){verdict}", flush=True
    )
    return met


def check_out(revision: str = EARLIER) -> Path:
    """Give a folder with the project's files at an earlier commit."""

    def unpack(folder: Path) -> None:
        done = subprocess.run(["git", "-C", PROJECT, "archive", revision], stdout=subprocess.PIPE)
        if done.returncode:
            sys.exit(f"This benchmark needs the commit {revision}. Run it in a full clone.")
        subprocess.run(["tar", "-x", "-C", folder], input=done.stdout, check=True)

    return make_once(BUILDS / f"sources-{revision}", unpack)


def build_earlier_kernel() -> Path:
    """Compile the earlier release's teecost-kernel with today's compiler, and give the program."""
    sources, name = check_out() / "native", "teecost-kernel"
    build = partial(native.compile_tree, target=name, sources=sources)
    return make_once(BUILDS / f"kernel-{EARLIER}", build) / name


def run_parts(parts: Sequence[Callable[[], bool]]) -> int:
    """Run the parts that the command line names, or all. Return 1 if one misses a bound."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are: {', '.join(named)}")
    results = [named[name]() for name in sys.argv[1:] or named]
    return int(not all(results))

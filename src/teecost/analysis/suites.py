"""Timing results as pyperf suites, and pyperf's verdict on their stability."""

import re
import shutil
from collections import defaultdict
from pathlib import Path
from typing import Any

import pyperf

from teecost.store.rows import case_name, samples
from teecost.store.runs import Run

# The phases of a kernel are too short to be steady.
PHASE = re.compile(r" phase=(?!total\b)")


def _metadata(run: Run) -> dict[str, Any]:
    manifest, host = run.manifest, run.manifest["host"]
    metadata = {
        "unit": "second",
        "loops": 1,
        "date": manifest["started"][:23].replace("T", " "),
        "duration": manifest["usage"]["wall_seconds"],
        "load_avg_1min": manifest["usage"]["load_average"],
        "hostname": manifest["target"]["host"],
        "cpu_model_name": host.get("cpu"),
        "cpu_count": int(host.get("cpus", 0)) or None,
        "platform": f"Linux-{host.get('kernel')}-{host.get('architecture')}",
        "teecost_kind": manifest["target"]["kind"],
        "teecost_run": f"{run.folder.parent.name}/{run.folder.name}",
        "teecost_commit": manifest["teecost"]["commit"],
        **manifest["evidence"],
        **manifest["tools"],
    }
    # pyperf takes one line for each fact. An enclave's manifest and the like stay in the run.
    return {
        name: value
        for name, value in metadata.items()
        if value not in (None, "") and not {"\n", "\r"} & set(str(value))
    }


def _warnings(benchmark: Any) -> list[str]:
    """Apply the limits of `pyperf check`, which has no public function."""
    values, mean = benchmark.get_values(), benchmark.mean()
    ends = {"slowest": max(values) / mean - 1, "fastest": 1 - min(values) / mean}
    found = [f"the {end} is {off:.0%} from the mean" for end, off in ends.items() if off >= 0.5]
    if len(values) > 1 and (spread := benchmark.stdev() / mean) >= 0.1:
        found.append(f"the standard deviation is {spread:.0%} of the mean")
    return found


def write_suites(runs: list[Run], folder: Path, experiment: str) -> list[dict[str, Any]]:
    """Write each side's suite as SCALE/EXPERIMENT/COMPARISON/TARGET.json, and check its timings."""
    suites: dict[Path, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        manifest = run.manifest
        place = [manifest[key] for key in ("scale", "experiment", "comparison")]
        path = Path(*place, f"{manifest['target']['name']}.json")
        for parameters, sample in samples(run):
            if sample.unit == "s" and not sample.fact:
                name = f"{sample.metric} {case_name(parameters)}"
                metadata = _metadata(run) | {"name": name}
                timing = pyperf.Run(sample.values, metadata=metadata, collect_metadata=False)
                suites[path][name].append(timing)
    for earlier in list(folder.glob(f"*/{experiment}")):
        shutil.rmtree(earlier)
    found = []
    for path, timings in suites.items():
        benchmarks = [pyperf.Benchmark(one) for one in timings.values()]
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        pyperf.BenchmarkSuite(benchmarks).dump(str(folder / path))
        found += [
            {"folder": str(path.parent), "comparison": path.parent.name, "target": path.stem}
            | {"benchmark": one.get_name(), "warnings": _warnings(one)}
            for one in benchmarks
            if not PHASE.search(one.get_name())
        ]
    return found

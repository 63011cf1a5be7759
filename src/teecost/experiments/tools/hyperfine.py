"""The JSON of `hyperfine --export-json`. Each time is that of a process, and so of one run."""

import json
import math
from typing import Any

from teecost.errors import BadRun, NotRead
from teecost.experiments.sample import Sample
from teecost.experiments.tools import setups
from teecost.experiments.tools.setups import Setup

# A parameter with one of these names would take the place of a field of the result.
RESERVED = ("command", "metric", "value", "unit", "version", "work", "tool", "position")


def _setups(results: list[Any]) -> list[Setup]:
    """Give each benchmark's command and parameters."""
    described: list[Setup] = []
    for result in results:
        parameters = setups.from_fields(result.get("parameters", {}))
        named = {f"parameter {k}" if k in RESERVED else k: v for k, v in parameters.items()}
        described.append({"command": str(result["command"]), **named})
    # One command is given twice to time it after two kinds of --prepare, which the JSON lacks.
    return [
        setup | {"position": str(position)} if described.count(setup) > 1 else setup
        for position, setup in enumerate(described, 1)
    ]


def parse(text: str) -> list[Sample]:
    if not text.lstrip().startswith("{"):
        raise NotRead("only its JSON has the time of each run. Run hyperfine with --export-json")
    samples = []
    try:
        results = json.loads(text)["results"]
        for result, labels in zip(results, setups.split(_setups(results))[1], strict=True):
            if failed := [code for code in result.get("exit_codes", ()) if code != 0]:
                raise BadRun(f"'{result['command']}' failed with exit status {failed[0]}")
            samples += [Sample("time", "s", [float(one)], labels) for one in result["times"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadRun("it is no whole JSON of hyperfine") from None
    if not samples or not all(0 < one.values[0] < math.inf for one in samples):
        raise BadRun("hyperfine measured no time, or one of zero. Run it with --shell=none")
    return samples


def setup(text: str) -> Setup:
    """Give what all benchmarks in the file share. The rest labels their samples."""
    return setups.split(_setups(json.loads(text)["results"]))[0]

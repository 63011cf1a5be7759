"""`teecost parse`: the numbers in a file that holds a tool's output."""

import json
import statistics
from typing import Any

from teecost.errors import BadRun, NotRead, TeecostError, suggest
from teecost.experiments.tools.reading import TOOLS, decode, identify, read_bytes, samples


def numbers(tool: str, text: str) -> list[dict[str, Any]]:
    return [
        {"metric": one.metric, "value": statistics.median(one.values), "unit": one.unit}
        | one.labels
        for one in samples(tool, text)
    ]


def parse(tool: str, name: str) -> int:
    if tool not in TOOLS:
        raise TeecostError(f"there is no parser for '{tool}'. {suggest(tool, TOOLS)}")
    text = decode(read_bytes(name))
    try:
        found = numbers(tool, text)
    except NotRead as error:
        raise NotRead(f"{name} holds no result of {tool} that teecost reads: {error}") from None
    except BadRun as error:
        raise BadRun(f"{name} holds no result of {tool}: {error}") from None
    work = {name: str(value) for name, value in identify(tool, text).items()}
    about = {"version": work.pop("version", None), "work": work}
    print(json.dumps([one | about for one in found], indent=1))
    return 0

"""The numbers in a user's file: a CSV, pyperf's JSON or a tool's output."""

import math
import re
from statistics import median

from teecost.errors import NotRead, TeecostError
from teecost.experiments.tools import reading
from teecost.experiments.tools.setups import Setup
from teecost.store.importing import csv_results, pyperf_results
from teecost.store.importing.options import Options
from teecost.store.imports import Number
from teecost.store.rows import case_name

FORMATS = ("csv", "pyperf", *reading.TOOLS)


def _recognise(text: str, options: Options) -> str:
    if options.format:
        return options.format
    is_json = re.match(r"\s*(\{|\[\s*\{)", text)
    if is_json and '"benchmarks"' in text and '"runs"' in text:
        return "pyperf"
    if not is_json and csv_results.has_header(text, options):
        return "csv"
    if len(tools := reading.recognise(text)) > 1:
        raise TeecostError(f"it may be the output of {' or '.join(tools)}. Give --format")
    if is_json and not tools:
        raise NotRead(f"it is JSON in a form that teecost does not read: {reading.MAKE_A_CSV}")
    return tools[0] if tools else "csv"


def identify(data: bytes, options: Options) -> tuple[Setup, dict[str, Setup]]:
    """Give the set-up that a file reports for all its numbers, and that of single cases."""
    form = _recognise(text := reading.decode(data), options)
    if form == "csv":
        return {}, {}
    if form == "pyperf":
        return {"tool": form}, pyperf_results.setup(text)
    return {"tool": form, **reading.identify(form, text)}, {}


def read(data: bytes, side: str | None, options: Options) -> list[Number]:
    """`side` is None for a file that holds both."""
    form = _recognise(text := reading.decode(data), options)
    if form == "csv":
        found = list(csv_results.read(reading.unzip(data), side, options))
    elif side is None:
        raise TeecostError("it holds one side. Give --baseline FILE... --target FILE...")
    elif options.unit or options.decimal or options.by or options.columns:
        raise TeecostError("it is no CSV. Leave out --unit, --decimal, --by and --columns")
    elif form == "pyperf":
        found = pyperf_results.read(text, side)
    else:
        found = [
            Number(side, case_name(one.labels), one.metric, median(one.values), one.unit, one.fact)
            for one in reading.samples(form, text)
        ]
    if not found:
        raise TeecostError("it holds no numbers")
    for one in found:
        if not math.isfinite(one.value) or (one.value <= 0 and not one.fact):
            raise TeecostError(f"its {one.metric} is {one.value}, and a ratio needs more than 0")
    return found

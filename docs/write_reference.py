"""Writes docs/reference.md from the config's schema, the command line and the experiments."""

import argparse
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from teecost.cli import build_parser
from teecost.experiments.base import Case
from teecost.experiments.registry import BUILT_IN, EXPERIMENTS, FROM_CONFIG
from teecost.study import PROJECT

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# Reference

`docs/write_reference.py` generates this page.

## Config

Each top-level key of a `--configfile`, and then of `--config`, replaces that key of `config/config.yaml`. A mapping after `--config` adds to that of a `--configfile`, as in any Snakemake workflow. Unknown keys are refused.
Times are written as `90s`, `30min` or `8h`, sizes as `4GiB`, and a precision as `1%`.
"""  # noqa: E501
EXPERIMENTS_HEAD = """
## Parameters of the experiments

These are the values that each experiment's cases have. Not every combination is a case. A [`grid`](running.md#changing-an-experiments-cases) changes them,
and each becomes a column of the tidy table. `sql`, `transactions` and `command` have [a page of their own](own-workload.md)."""  # noqa: E501
MOST_VALUES = 6
# For the parameters whose names do not say enough. An experiment's name may come first.
MEANINGS = {
    "sweep": "What the steps vary",
    "steps": "The numbers of clients that one run goes through",
    "bandwidth steps": "The streams or bytes that one run goes through",
    "roundtrip steps": "The reply sizes in bytes that one run goes through",
    "wakeup steps": "The pauses in µs that one run goes through",
    "link": "Where the other end is",
    "hops": "Proxies on the way",
    "until": "What ends the boot",
    "cpus": "How many CPUs it uses",
    "events": "Searches for primes in one run",
    "depth": "Requests in flight on each stream",
    "variant": "How its loops are written",
    "unroll": "Bins computed before the first store",
    "queue": "How the threads get their tasks",
    "result": "Memory for the join's output",
    "enclave": "Whether an SGX enclave grows",
    "cores": "The NUMA node of its threads, against that of its data",
    "output": "A bit vector, or row ids",
    "selectivity": "Percent of rows that match",
    "data": "In an enclave's memory, or outside",
    "bounds": "Bounds on `l_quantity` that one run goes through",
    "deadline": "Seconds after which a load has failed",
    "tail_bytes": "The largest reply that gets a 99.9th percentile",
    "size": "The paper's arrays, or four times the caches",
    "cluster": "One node, three on one host, or three hosts",
    "waits": "Keying and think times",
    "warm_up": "Operations before the timing",
}
SHARED = ("--help", "--config", "--configfile")


def list_keys(schema: dict[str, Any], depth: int = 0) -> Iterator[str]:
    """Give a line for each key that has a title, with the keys below it indented."""
    below = schema.get("additionalProperties") or schema.get("items") or {}
    for name, key in (schema.get("properties") or below.get("properties", {})).items():
        if "title" in key:
            values = f" ({' or '.join(f'`{one}`' for one in key['enum'])})" if "enum" in key else ""
            yield f"{'  ' * depth}- `{name}`{values}: {key['title']}"
            yield from list_keys(key, depth + 1)


def spell(argument: argparse.Action) -> str:
    value = "|".join(argument.choices or ()) or argument.metavar or argument.dest.upper()
    values = [] if argument.nargs == 0 else [value] if isinstance(value, str) else value
    return " ".join([*argument.option_strings, *values])


class RecordingParser(argparse.ArgumentParser):
    """Keeps its arguments and commands, since argparse has no public way to list them."""

    def __init__(self, **options: Any) -> None:
        self.arguments: list[argparse.Action] = []
        # So wide that the help has one line for each command.
        super().__init__(**options, formatter_class=partial(argparse.HelpFormatter, width=1000))

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        self.arguments.append(super().add_argument(*names, **options))
        return self.arguments[-1]

    def add_subparsers(self, **options: Any) -> Any:
        self.commands = super().add_subparsers(**options)
        return self.commands


def list_commands() -> Iterator[str]:
    parser: Any = build_parser(RecordingParser)
    summaries = dict(re.findall(r"^    ([\w-]+)\s+(.*)", parser.format_help(), re.MULTILINE))
    for name, command in parser.commands.choices.items():
        arguments = command.arguments
        takes_config = any(one.dest == "configfile" for one in arguments)
        yield f"- **`teecost {name}`**{' †' * takes_config}: {summaries[name]}."
        for argument in (one for one in arguments if not set(one.option_strings) & set(SHARED)):
            yield f"  - `{spell(argument)}`: {argument.help.replace('%%', '%')}."


def spell_values(cases: list[Case], parameter: str) -> str:
    values = list(dict.fromkeys(case[parameter] for case in cases if parameter in case))
    is_numeric = all(type(value) in (int, float) for value in values)
    texts = [f"{value:.12g}" for value in sorted(values)] if is_numeric else list(map(str, values))
    if is_numeric and len(texts) > MOST_VALUES:
        return f"{len(texts)} values from `{texts[0]}` to `{texts[-1]}`"
    return ", ".join(f"`{text}`" for text in texts if text)


def list_experiments() -> Iterator[str]:
    for name in sorted(BUILT_IN - set(FROM_CONFIG)):
        experiment = EXPERIMENTS[name]
        grids = [experiment.cases(scale) for scale in ("quick", "paper")]
        yield from ("", f"### `{name}`", "")
        if keys := ", ".join(f"`{key}`" for key in experiment.setting_schemas):
            yield from (f"Its [settings](experiments.md#their-settings) are {keys}.", "")
        yield from ("| Parameter | Meaning | At `quick` | At `paper` |", "|---|---|---|---|")
        for parameter in dict.fromkeys(key for cases in grids for case in cases for key in case):
            if any(values := [spell_values(cases, parameter) for cases in grids]):
                meaning = MEANINGS.get(f"{name} {parameter}") or MEANINGS.get(parameter, "")
                yield f"| `{parameter}` | {meaning} | {' | '.join(values)} |"


def compose() -> str:
    schema = yaml.safe_load((PROJECT / "workflow/schemas/config.schema.yaml").read_bytes())
    commands = [
        "",
        "## Commands",
        "",
        "Those marked † also take `--configfile` and `--config`.",
        "",
    ]
    return "\n".join(
        [
            HEAD,
            *list_keys(schema),
            *commands,
            *list_commands(),
            EXPERIMENTS_HEAD,
            *list_experiments(),
            "",
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(compose(), encoding="utf-8")

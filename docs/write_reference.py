"""Writes docs/reference.md from the config's schema and the command line's parser."""

import argparse
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from teecost.cli import build_parser
from teecost.study import PROJECT

PAGE = Path(__file__).with_name("reference.md")
HEAD = """# Reference

`docs/write_reference.py` generates this page.

## Config

Each top-level key of a `--configfile`, and then of `--config`, replaces that key of `config/config.yaml`. A mapping after `--config` adds to that of a `--configfile`, as in any Snakemake workflow. Unknown keys are refused.
Times are written as `90s`, `30min` or `8h`, sizes as `4GiB`, and a precision as `1%`.
"""  # noqa: E501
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
            yield f"  - `{spell(argument)}`: {argument.help}."


def compose() -> str:
    schema = yaml.safe_load((PROJECT / "workflow/schemas/config.schema.yaml").read_bytes())
    commands = [
        "",
        "## Commands",
        "",
        "Those marked † also take `--configfile` and `--config`.",
        "",
    ]
    return "\n".join([HEAD, *list_keys(schema), *commands, *list_commands(), ""])


if __name__ == "__main__":
    PAGE.write_text(compose(), encoding="utf-8")

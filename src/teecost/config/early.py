"""Heads off what Snakemake would answer with a traceback before it reads our Snakefile.

The workflow's profile calls `prepare`, since nothing else of ours runs that early.
"""

import gc
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

import yaml

from teecost.config import syntax
from teecost.errors import ConfigError
from teecost.study import cache_folder

MISPLACED = "If it is a target, put it before {}."


def values_of(words: list[str], *options: str) -> list[str]:
    values, inside = [], False
    for word in words:
        if word.startswith("-"):
            option, _, word = word.partition("=")
            inside = option in options
        if inside and word:
            values.append(word)
    return values


def check(words: list[str]) -> None:
    for index, file in enumerate(map(Path, values_of(words, "--configfile", "--configfiles"))):
        if index > 0 and not file.exists():
            raise ConfigError(f"{file}: no such file. {MISPLACED.format('--configfile')}")
        syntax.read(file)
        try:
            yaml.safe_load(file.read_bytes())
        except (yaml.YAMLError, ValueError) as error:
            cause = " ".join(str(error).split())
            raise ConfigError(
                f"{file}: YAML takes a value for a date or a tag ({cause}). Put it in quotes."
            ) from None
    for setting in values_of(words, "--config", "-C"):
        if not re.match(r"[A-Za-z_][\w-]*\w=", setting):
            raise ConfigError(
                f"--config: '{setting}' is not of the form key=value. "
                f"{MISPLACED.format('--config')} A list has no spaces: only=histogram,tpch"
            )


def prepare() -> None:
    # Snakemake makes many objects and little garbage, so the collector need not look so often.
    gc.set_threshold(50_000)
    try:
        check(sys.argv[1:])
    except ConfigError as error:
        sys.exit(f"teecost: {error}")
    caches = cache_folder().parent
    with suppress(OSError):
        caches.mkdir(parents=True, exist_ok=True)
    if not os.access(caches, os.W_OK):
        os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/cache").absolute())

"""The config as one file, which every job of the workflow reads; and the words that select it."""

import json
import os
from dataclasses import replace
from pathlib import Path
from shlex import join
from typing import Any

from teecost.config.load import load_config, resolve
from teecost.config.model import Config
from teecost.config.syntax import Document
from teecost.errors import ConfigError, TeecostError
from teecost.files import read_json, write_json
from teecost.study import RUN, Study

FILE = "config.json"


def as_json(study: Study, config: Config) -> list[dict[str, Any]]:
    """Its paths start at the study, which may be moved."""
    return [
        {"path": one.path and os.path.relpath(one.path, study.root), "values": one.values}
        for one in config.documents
    ]


def write(study: Study, config: Config, own_cases: dict[str, list[str]] | None = None) -> None:
    """Also keep the cases of the user's own workloads, whose files may change afterwards."""
    saved = {"documents": as_json(study, config), "own_cases": own_cases}
    write_json(study.derived_of(config.campaign) / FILE, saved)


def changed(config: Config, **values: str) -> Config:
    """Give the config as if these had been added after --config."""
    if all(getattr(config, key) == value for key, value in values.items()):
        return config
    *files, command_line = config.documents
    again = resolve([*files, replace(command_line, values=command_line.values | values)])
    return replace(again, own_cases=config.own_cases)


def read(study: Study, campaign: str) -> Config:
    """Give the config with which the workflow last took up a campaign, or else the study's own."""
    if not (saved := read_json(file := study.derived_of(campaign) / FILE)):
        if study.campaign == campaign:  # a job must never go on with another config
            raise TeecostError(f"{file} is missing or damaged. Add --forceall to the command.")
        return load_config([], [f"campaign={campaign}"], study.root)
    documents = [
        Document(
            name or "--config", values, path=name and Path(os.path.normpath(study.root / name))
        )
        for name, values in (document.values() for document in saved["documents"])
    ]
    try:
        config = resolve(documents)
    except ConfigError:
        if study.campaign == campaign:
            raise
        # The files of its workloads may be gone, and its runs can still be read.
        config = load_config([], [f"campaign={campaign}"], study.root)
    return replace(config, own_cases=saved["own_cases"] or {})


def as_text(value: object) -> str:
    """Give a value as it is typed after --config."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def options(
    study: Study, config: Config, without: tuple[str, ...] = ()
) -> tuple[list[str], list[str]]:
    """Give the words that follow --configfile, and those that follow --config."""
    _, *files, command_line = as_json(study, config)
    values = command_line["values"].items()
    settings = [f"{key}={as_text(value)}" for key, value in values if key not in without]
    return [file["path"] for file in files], settings


def measuring_command(study: Study, config: Config, experiment: str) -> str:
    """Give the command that adds one experiment to the config's campaign."""
    # Figures show it, and `rent` may have the user's account.
    files, settings = options(study, config, ("only", "pairs", "precision", "budget", "rent"))
    words = [*["--configfile"] * bool(files), *files, "--config", *settings, f"only={experiment}"]
    return f"{RUN}snakemake --cores 4 all {join(words)}"

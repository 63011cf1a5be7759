"""The one program of a user's command that an enclave is to run, as the config declares it."""

import shlex
from collections.abc import Mapping
from posixpath import normpath
from typing import Any

from teecost.config.syntax import byte_count
from teecost.errors import ConfigError, Unavailable
from teecost.experiments.own import inputs
from teecost.experiments.schemas import whole_number
from teecost.hosts import packages
from teecost.hosts.job import RUN_EMBEDDED, Data, Footprint
from teecost.hosts.site import Site

SCHEMAS = {
    "program": inputs.text_schema("the first word of `run`, such as ./bench"),
    "memory": {"$ref": "#/$defs/bytes"},
    "threads": whole_number(digits=4),
    "reads": {
        "description": "a list of the host's folders by their full paths, as in `[/srv/data]`",
        "type": "array",
        "items": {
            "description": "a full path",
            "type": "string",
            "pattern": r"^/[^\x00-\x1f]*[^\x00-\x1f/]",
        },
    },
}
# The keys that each of those needs beside it.
REQUIRED = {key: ["program"] for key in SCHEMAS} | {"program": ["memory"]}
REDIRECTIONS = {"<", ">", ">>", ">&", "<&", ">|"}


def _is_one_call(run: str) -> bool:
    words = shlex.shlex(run, punctuation_chars="();<>|&\n`")
    words.whitespace, words.whitespace_split = " \t", True
    try:
        tokens = list(words)
    except ValueError:
        return False
    operators = {word for word in tokens if not word.strip(words.punctuation_chars)}
    substitutes = any("$(" in word or "`" in word for word in tokens if word[0] == '"')
    return operators <= REDIRECTIONS and not substitutes


def read(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Give what a command declares, which may be nothing."""
    if "program" not in given:
        return {}
    run = given["run"].replace("\\\n", "").strip()
    # The shell stays outside, so anything else that it started would run outside too.
    if run.split()[0] != given["program"] or not _is_one_call(run):
        raise ConfigError(
            f"'{name}' declares the program {given['program']}, so its command has to be one call "
            "of that, with its arguments and redirections. Move the other commands out of it."
        )
    return {
        "program": given["program"],
        "memory": byte_count(given["memory"]),
        "threads": int(given.get("threads", 1)),
        "reads": sorted(map(normpath, given.get("reads", ()))),
    }


def footprint(command: Mapping[str, Any], folder: str = "") -> Footprint:
    reads = tuple(command["reads"])
    return Footprint(
        command["memory"], command["threads"], inputs=reads, pinned=False, data=Data(folder)
    )


def locate(site: Site, command: Mapping[str, Any], files: str) -> str:
    """Give the program's full path on the host. `files` is the folder with the user's files."""
    name = command["program"]
    among_files = "/" in name and not name.startswith("/")
    if not (path := packages.locate(site.host, f"{files}/{name}" if among_files else name)):
        raise Unavailable(
            f"host {site.name} has no program {name}. Install it there, or list it under `files` "
            "with the right to execute it."
        )
    if site.host.execute(f"head -c 2 {shlex.quote(path)}").stdout == b"#!":
        raise Unavailable(
            f"{name} is a script. Declare its interpreter as the `program`, and the interpreter's "
            "folders under `reads`."
        )
    for folder in (path for path in command["reads"] if not site.host.exists(path)):
        raise Unavailable(f"host {site.name} has no folder {folder}. Correct `reads`.")
    return normpath(path)


def embed(command: Mapping[str, Any]) -> str:
    """Give the shell command in which the target launches the program, and nothing else."""
    return RUN_EMBEDDED + str(command["run"]).lstrip().removeprefix(command["program"])

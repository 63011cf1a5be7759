"""The user's files: where they are, what they hold, and a copy of them for a host."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from shlex import quote
from typing import Any

from teecost.config.syntax import amount
from teecost.errors import ConfigError, TeecostError
from teecost.files import cached_digest, digest, make_once
from teecost.study import Study

PATH = {"$ref": "#/$defs/path"}
TIME = {"$ref": "#/$defs/time"}
FILES = {
    "description": "a file or folder, or a list of them",
    "type": ["string", "array"],
    "minLength": 1,
    "items": PATH,
}
DEFAULT_LIMIT = "1h"
SAME_TIME = 1_700_000_000
# By the name that each has on a host, its path here.
Files = Mapping[str, str]


def text_schema(description: str) -> dict[str, Any]:
    """Any text on one line, without spaces at its ends."""
    pattern = r"^(?!\s)[^\x00-\x1f]{1,200}(?<!\s)$(?!\n)"
    return {"description": description, "type": "string", "pattern": pattern}


def time_limit(settings: Mapping[str, Any]) -> int:
    """Give the seconds that the config allows for one run of the user's workload."""
    return max(1, round(amount(settings.get("time_limit", DEFAULT_LIMIT))))


def below(folder: Path) -> Iterator[Path]:
    """Its files, through links too, without what git and Python leave there."""

    def refuse(error: OSError) -> None:
        raise ConfigError(f"{error.filename}: {error.strerror}. Let this user read it.")

    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if Study.find().raw.is_relative_to(here.resolve()):
            raise ConfigError(
                f"{here} holds the study's own results, which change with every run. "
                "Name the files, or move them into a folder of their own."
            )
        if any(here.samefile(above) for above in here.parents):
            raise ConfigError(f"{here} is a link to a folder above it. Remove the link.")
        folders[:] = sorted(set(folders) - {".git", "__pycache__"})
        yield from (here / name for name in sorted(names) if (here / name).is_file())


def listing(path: Path, name: str) -> dict[str, str]:
    """A file as `name`, or a folder's files below `name`."""
    if not path.is_dir():
        return {name: str(path)}
    return {str(name / file.relative_to(path)): str(file) for file in below(path)}


def list_files(named: str | list[str], find: Callable[[str], Path]) -> dict[str, str]:
    """List the files and folders of the key `files`. On a host, each has its own name."""
    files: dict[str, str] = {}
    by_name: dict[str, Path] = {}
    for path in map(find, [named] if isinstance(named, str) else named):
        if (twin := by_name.setdefault(path.name, path)) != path:
            raise ConfigError(f"{twin} and {path} would have one name on a host. Rename one.")
        files |= listing(path, path.name)
    return files


def fresh_copy(source: str, copy: str) -> str:
    """Give a script that copies a folder, and writes it back now and not while a run is timed."""
    source, copy = quote(source), quote(copy)
    return f"""[ ! -e {copy} ] || chmod -R u+w {copy}; rm -rf {copy}
cp -a --reflink=auto {source} {copy}; find {copy} -type f -exec sync {{}} +"""


def content(files: Files) -> str:
    """Changes with their names, their bytes and the right to execute them."""
    digests = {}
    for name, path in files.items():
        try:
            digests[name] = cached_digest(Path(path)), Path(path).stat().st_mode & 0o100
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}. Let this user read it.") from None
    return digest(digests)[:16]


def staged(
    study: Study,
    files: Files,
    expected: str,
    adapt: Callable[[Path], None] = lambda folder: None,
    variant: str = "",
) -> Path:
    """Give a folder that holds just these files, as they were when the config was read.

    `adapt` may change them. `variant` names all else that decides what it does.
    """

    def fill(folder: Path) -> None:
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / name)
            # Their age is no part of `content`, so it must not decide what `make` builds.
            os.utime(folder / name, (SAME_TIME, SAME_TIME))
        if content({name: str(folder / name) for name in files}) != expected:
            raise TeecostError("its files changed after the config was read. Start again.")
        adapt(folder)

    return make_once(study.derived / "datasets" / f"own-{digest([expected, variant])[:16]}", fill)

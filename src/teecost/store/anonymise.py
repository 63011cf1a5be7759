"""Copies of runs that name no person and no machine, and give the same numbers."""

import getpass
import json
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from teecost.errors import BadRun, TeecostError
from teecost.experiments import EXPERIMENTS
from teecost.files import digest
from teecost.store.archive import Content
from teecost.store.runs import Run
from teecost.store.scrub import Scrubber
from teecost.study import PROJECT, Study

# Keys whose values are teecost's own words, or say where a run is stored.
_KEPT = frozenset(
    {"campaign", "experiment", "scale", "side", "sides", "id", "kind", "confidence", "role"}
    | {"status", "baseline_of", "started", "finished", "checksums", "teecost", "ended", "log"}
)
# Keys of facts, in which a host's name may be an ordinary word.
_FACTS = frozenset({"parameters", "tools", "evidence", "tee"})


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _texts(one)


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _know_target(scrubber: Scrubber, target: dict[str, Any], legends: set[str]) -> None:
    hosts = [
        [target["host"], target.get("ssh"), target.get("address")],
        [target.get("guest", {}).get("host"), None, None],
        *target.get("roles", {}).values(),
    ]
    for label, ssh, address in hosts:
        user, _, machine = (ssh or "").removeprefix("ssh://").rpartition("@")
        scrubber.know("user", user)
        scrubber.know("host", re.sub(r"^\[(.*)\].*|^([^:]*):\d+$", r"\1\2", machine))
        scrubber.know("host", address)
        # What the config calls a host and a target alike is a legend of the figures.
        scrubber.know("host", None if label in legends else label)


def _scrubber(study: Study, contents: list[Content]) -> Scrubber:
    scrubber = Scrubber()
    scrubber.know("host", socket.gethostname())
    with suppress(KeyError, OSError, RuntimeError):  # a container's user may have no name
        scrubber.know("user", getpass.getuser())
        scrubber.know("folder", str(Path.home()))
    for folder in (study.root, PROJECT, sys.prefix):
        scrubber.know("folder", str(folder))
    legends = {manifest["target"]["name"] for manifest, _ in contents}
    for manifest, files in contents:
        _know_target(scrubber, manifest["target"], legends)
        versions = [manifest["host"].get(fact) for fact in ("kernel", "bios", "os")]
        scrubber.know_versions(_texts([versions, manifest.get("tools")]))
        scrubber.learn("\n".join([*_texts(manifest), *map(_decoded, files.values())]))
    return scrubber


def _samples(manifest: dict[str, Any], stdout: str) -> Any:
    """All that the figures take from a good run's output."""
    experiment = EXPERIMENTS.get(manifest["experiment"])
    if not experiment or manifest["status"] != "ok":
        return None
    try:
        return experiment.parse(stdout), experiment.host_facts(stdout)
    except BadRun as error:
        return str(error)


class Anonymiser:
    def __init__(self, study: Study, runs: list[Run]) -> None:
        self._originals: list[Content] = [
            (run.manifest, {n: (run.folder / n).read_bytes() for n in run.manifest["checksums"]})
            for run in runs
        ]
        self._scrubber = _scrubber(study, self._originals)
        self._cleaned: dict[tuple[str, bool], str] = {}
        # Names that stay somewhere, since they are also words of the results.
        self.left: set[str] = set()

    def names_in(self, data: bytes) -> set[str]:
        return self._scrubber.left_in(_decoded(data))

    def _text(self, text: str, careful: bool = False) -> str:
        if (text, careful) not in self._cleaned:
            self._cleaned[text, careful] = self._scrubber.clean(text, careful)
        return self._cleaned[text, careful]

    def _value(self, value: Any, careful: bool = False) -> Any:
        if isinstance(value, list):
            return [self._value(one, careful) for one in value]
        if not isinstance(value, dict):
            return self._text(value, careful) if isinstance(value, str) else value
        copy = {}
        for key, one in value.items():
            facts = key in _FACTS or (key == "host" and isinstance(one, dict))
            kept = key in _KEPT and not careful
            copy[key] = one if kept else self._value(one, careful or facts)
        return copy

    def _stdout(self, manifest: dict[str, Any], stdout: str) -> str:
        wanted = _samples(manifest, stdout)
        for careful in (False, True):
            cleaned = self._text(stdout, careful)
            if cleaned == stdout or _samples(manifest, cleaned) == wanted:
                return cleaned
        raise TeecostError(
            f"nothing was exported: without names and addresses, the output of the run "
            f"{manifest['experiment']}/{manifest['series']}/{manifest['pair']['id']}-"
            f"{manifest['side']} would give other results. To export the rest, move that "
            "experiment's folder out of data/raw."
        )

    def _copy(self, manifest: dict[str, Any], files: dict[str, bytes], series: str) -> Content:
        if "anonymised" in manifest:  # it came from an archive
            return manifest, files
        texts = {
            name: self._stdout(manifest, text) if name == "stdout" else self._text(text)
            for name, text in zip(files, map(_decoded, files.values()), strict=True)
        }
        copy = self._value(manifest) | {
            "series": series,
            "anonymised": {"original_checksum": manifest["manifest_checksum"]},
        }
        for text in (json.dumps(list(_texts(copy))), *texts.values()):
            self.left |= self._scrubber.left_in(text)
        return copy, {name: text.encode(errors="surrogateescape") for name, text in texts.items()}

    def contents(self) -> list[Content]:
        # A series is a hash of its hosts' names, which guessing would undo. A pair's id is random.
        keys: dict[str, str] = {}
        for number, (manifest, _) in enumerate(self._originals):
            key = digest([manifest["campaign"], manifest["pair"]["id"], number])[:12]
            keys.setdefault(manifest["series"], key)
        return [self._copy(one, files, keys[one["series"]]) for one, files in self._originals]

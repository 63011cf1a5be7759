"""Copies of runs that name no person and no machine, and give the same numbers."""

import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from shlex import quote
from typing import Any

from teecost.config.model import Config
from teecost.errors import BadRun, TeecostError
from teecost.experiments.base import LEFT_OUT
from teecost.experiments.registry import EXPERIMENTS, is_own
from teecost.files import digest
from teecost.store.archive import Content
from teecost.store.runs import Run
from teecost.store.scrub import Scrubber
from teecost.study import BUILDS, PROJECT, Study, user_name

HOME = os.path.expanduser("~")  # noqa: PTH111 (Path.home raises for a user without one)

# Keys whose values are teecost's own words, or say where a run is stored.
_KEPT = frozenset(
    {"campaign", "experiment", "scale", "side", "sides", "id", "kind", "confidence", "role"}
    | {"status", "baseline_of", "started", "finished", "checksums", "teecost", "ended", "log"}
)
# Keys of facts, in which a host's name may be an ordinary word.
_FACTS = frozenset({"parameters", "tools", "evidence", "tee"})


def _texts(value: Any) -> Iterator[str]:
    waiting = [value]
    for one in waiting:
        if isinstance(one, str):
            yield one
        elif isinstance(one, (dict, list)):
            waiting += one.values() if isinstance(one, dict) else one


def _decoded(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _know_login(scrubber: Scrubber, ssh: str | None, address: str | None) -> None:
    user, _, machine = (ssh or "").removeprefix("ssh://").rpartition("@")
    scrubber.know("user", user)
    scrubber.know("host", re.sub(r"^\[(.*)\].*|^([^:]*):\d+$", r"\1\2", machine))
    scrubber.know("host", address)


def _know_config(scrubber: Scrubber, config: Config) -> None:
    for host in config.hosts:
        _know_login(scrubber, host.ssh, host.address)
        for path in (host.workdir, host.ssh_config, *host.path):
            scrubber.know("folder", path and path.removeprefix("~").rstrip("/"))
    if config.rent:
        scrubber.know("user", config.rent.account)
        scrubber.know("host", config.rent.ssh_from.partition("/")[0])
    for settings in config.settings.values():
        for connection in settings.get("connections", {}).values():
            for key, name in re.findall(r"\b(host|user)(?:addr)? *= *'?([^\s',&]+)", connection):
                scrubber.know("folder" if name[0] == "/" else key, name)
            if login := re.match(r"\w+://([^/?]+)", connection):
                _know_login(scrubber, login[1], None)


def know_names(study: Study, runs: list[Run], config: Config | None, labels: bool) -> Scrubber:
    """Give a scrubber that knows the machines, users and folders of a study.

    With `labels`, it also knows what the config calls each host, unless a target has that name too.
    """
    scrubber = Scrubber(config.export_keep if config else ())
    scrubber.know("host", socket.gethostname())
    scrubber.know("user", user_name())
    for folder in (study.root, study.root.resolve(), PROJECT, sys.prefix, BUILDS.parent, HOME):
        scrubber.know("folder", str(folder))
    if config:
        _know_config(scrubber, config)
    legends = {run.manifest["target"]["name"] for run in runs}
    # Most runs say the same of their machines.
    facts = ("target", "identifying", "host", "tools")
    own = (run.manifest for run in runs if "anonymised" not in run.manifest)
    for manifest in {tuple(id(one.get(key)) for key in facts): one for one in own}.values():
        target = manifest["target"]
        for label, ssh, address in [
            [target["host"], target.get("ssh"), target.get("address")],
            [target.get("guest", {}).get("host"), None, None],
            *target.get("roles", {}).values(),
        ]:
            _know_login(scrubber, ssh, address)
            scrubber.know("host", label if labels and label not in legends else None)
        for kind, name in manifest.get("identifying", ()):
            scrubber.know(kind, None if name in legends else name)
        versions = [manifest["host"].get(fact) for fact in ("kernel", "bios", "os")]
        scrubber.know_versions(_texts([versions, manifest.get("tools")]))
    return scrubber


def _without_own_text(run: Run) -> Content | None:
    """Give a run of the user's own workload with only its numbers. Give None for any other."""
    manifest, experiment = run.manifest, EXPERIMENTS.get(run.manifest["experiment"])
    if not is_own(manifest["experiment"]):
        return None
    stdout = run.stdout if manifest["status"] == "ok" else ""
    if experiment and stdout:
        with suppress(BadRun):
            stdout = experiment.redact(stdout)
    left_out: dict[str, Any] = {
        "command": LEFT_OUT,
        "services": dict.fromkeys(manifest.get("services", ()), LEFT_OUT),
        "error": manifest["error"] and f"the cause is {LEFT_OUT}",
        # An enclave's manifest names the program and its files.
        "evidence": {k: text for k, text in manifest["evidence"].items() if "\n" not in text},
        # Those of a database name its tables.
        "unlike": {
            why: [one | dict.fromkeys(("part", "baseline", "target"), LEFT_OUT) for one in found]
            for why, found in manifest.get("unlike", {}).items()
        },
        "accepts": [],
        "tools": {k: LEFT_OUT if "settings" in k else v for k, v in manifest["tools"].items()},
    }
    return manifest | left_out, {"stdout": stdout.encode(), "stderr": b""}


def _samples(manifest: dict[str, Any], stdout: str) -> Any:
    """All that the figures take from a good run's output."""
    experiment = EXPERIMENTS.get(manifest["experiment"])
    if not experiment or manifest["status"] != "ok":
        return None
    try:
        return experiment.parse(stdout)
    except (BadRun, ValueError, LookupError, re.error) as error:
        return str(error)


class Anonymiser:
    def __init__(self, study: Study, runs: list[Run], config: Config | None = None) -> None:
        self._runs, self._commands = runs, bool(config and config.export_commands)
        self._weights = {name: config.weights(name) for name in config.settings} if config else {}
        self._scrubber = know_names(study, runs, config, labels=True)
        for manifest, files in map(self._read, runs):
            if "anonymised" not in manifest:
                self._scrubber.learn("\n".join([*_texts(manifest), *map(_decoded, files.values())]))
        self._text = lru_cache(4096)(self._scrubber.clean)
        # How many runs went without the user's own text.
        self.redacted = 0

    def _read(self, run: Run) -> Content:
        archived = "anonymised" in run.manifest
        if not self._commands and not archived and (bare := _without_own_text(run)):
            return bare
        return run.manifest, {n: run.read(n) for n in run.manifest["checksums"]}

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
        # A user's pattern can look like a secret, as 'ms_per_token=(.+)' does.
        for careful, secrets in ((False, True), (True, True), (False, False), (True, False)):
            cleaned = self._scrubber.clean(stdout, careful, secrets)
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
            name: self._stdout(manifest, text) if name == "stdout" else self._scrubber.clean(text)
            for name, text in zip(files, map(_decoded, files.values()), strict=True)
        }
        self.redacted += manifest["command"] == LEFT_OUT
        origin = {"original_checksum": manifest["manifest_checksum"]}
        # The config stays here, and a workload's total needs its weights.
        weights = self._weights.get(manifest["experiment"])
        if weights and (weight := weights.get(manifest["parameters"].get("query"))):
            origin["weight"] = weight
        copy = self._value({k: v for k, v in manifest.items() if k != "identifying"})
        copy |= {"series": series, "anonymised": origin}
        for place, text in {"manifest": "\n".join(_texts(copy)), **texts}.items():
            if left := sorted(self._scrubber.left_in(text)):
                raise TeecostError(
                    f"nothing was exported: {left[0]!r} is a host, user or folder, and would stay "
                    f"in the {place} of a run of {manifest['experiment']}, where the results need "
                    f"it as a name or a word. If it may be public, give --keep {quote(left[0])}, "
                    "or list it under `export: {keep: [...]}` in the config."
                )
        return copy, {name: text.encode(errors="surrogateescape") for name, text in texts.items()}

    def contents(self) -> Iterator[Content]:
        # A series is a hash of its hosts' names, which guessing would undo. A pair's id is random.
        keys: dict[str, str] = {}
        for number, manifest in enumerate(run.manifest for run in self._runs):
            key = digest([manifest["campaign"], manifest["pair"]["id"], number])[:12]
            keys.setdefault(manifest["series"], key)
        for manifest, files in map(self._read, self._runs):
            yield self._copy(manifest, files, keys[manifest["series"]])

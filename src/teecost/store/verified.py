"""Remembers the manifests of runs that matched their checksums, so that a scan need not read them.

A remembered run is trusted while each of its files keeps its size, modification time and change
time. Times decide only what is verified again, never which runs count.
"""

import marshal
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from teecost.files import atomic_write, digest

# File times move in steps of up to this, so a younger file could change and keep its times.
SETTLE_NS = 2 * 10**9
Manifest = dict[str, Any]


def sign(folder: str, files: list[str], before: int) -> int | None:
    """Give a number that changes with the files, or None if one is gone or newer than `before`."""
    facts: list[int] = []
    try:
        for name in files:
            stat = os.stat(f"{folder}/{name}")  # noqa: PTH116 (a Path costs more than the call)
            if stat.st_ctime_ns > before:
                return None
            facts += (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    except OSError:
        return None
    return hash(tuple(facts))


def _seal(body: bytes) -> bytes:
    return digest([digest(body), sys.version]).encode()


class Verified:
    """The runs of one experiment's folder. Their manifests share the parts that are equal."""

    def __init__(self, file: Path, folder: Path, manifest_name: str) -> None:
        self._file, self._folder, self._manifest_name = file, str(folder), manifest_name
        # It precedes all reading, so a change during or after that leaves no signature.
        self._before = time.time_ns() - SETTLE_NS
        self._known: dict[str, tuple[int, Manifest]] = {}
        self._kept: dict[str, tuple[int, Manifest]] = {}
        self._parts: dict[bytes, Any] = {}
        with suppress(OSError):
            seal, _, body = file.read_bytes().partition(b"\n")
            if seal == _seal(body):
                self._known = marshal.loads(body)

    def _sign(self, name: str, manifest: Manifest) -> int | None:
        files = [self._manifest_name, *manifest["checksums"]]
        return sign(f"{self._folder}/{name}", files, self._before)

    def recall(self, name: str) -> Manifest | None:
        """Give the manifest of the run SERIES/PAIR-SIDE, unless it has to be verified."""
        entry = self._known.get(name)
        if not entry or entry[0] != self._sign(name, entry[1]):
            return None
        self._kept[name] = entry
        return entry[1]

    def _share(self, part: Any) -> Any:
        if (shared := self._parts.get(key := marshal.dumps(part, 2))) is None:
            is_dict = isinstance(part, dict)
            shared = self._parts[key] = {sys.intern(k): part[k] for k in part} if is_dict else part
        return shared

    def remember(self, name: str, manifest: Manifest) -> Manifest:
        """Take a manifest that has just been verified, and give an equal one."""
        if (signature := self._sign(name, manifest)) is not None:
            manifest = {sys.intern(key): self._share(part) for key, part in manifest.items()}
            self._kept[name] = signature, manifest
            self._known.pop(name, None)
        return manifest

    def save(self) -> None:
        if self._kept.keys() != self._known.keys():
            body = marshal.dumps(self._kept)
            with suppress(OSError), atomic_write(self._file) as partial:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(_seal(body) + b"\n" + body)

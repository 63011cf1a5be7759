"""Hashes, encodings, locks, and writes that are whole or absent."""

import codecs
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def digest(value: object) -> str:
    """SHA-256 of bytes, or of anything else as canonical JSON."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


def tree_digest(folder: Path) -> str:
    """SHA-256 of the names and contents of all files below `folder`."""
    # Python may be writing there, under a name that is gone a moment later.
    files = (one for one in folder.rglob("*") if one.parent.name != "__pycache__" and one.is_file())
    return digest({str(path.relative_to(folder)): digest(path.read_bytes()) for path in files})


def unicode_encoding(data: bytes) -> str:
    """UTF-16 if its BOM says so, as after a redirection in PowerShell; else UTF-8."""
    return "utf-16" if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(json.dumps(value, indent=1) + "\n", encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes out. The kernel releases the lock if this one dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield

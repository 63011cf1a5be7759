"""Hashes, encodings, locks, and writes that are whole or absent."""

import fcntl
import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from teecost.errors import TeecostError, duration, say

# Of a larger file in a cache, the size and the time stand for the content.
MOST_HASHED = 128 << 20
# Longer than it takes to generate the largest data set.
LOCK_SECONDS = 6 * 3600


def digest(value: object) -> str:
    """SHA-256 of bytes, or of anything else as canonical JSON."""
    data = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _remembered_digest(path: Path, *changes_with_it: int) -> str:
    return file_digest(path)


def cached_digest(path: Path) -> str:
    """As `file_digest`, for a file that is asked about again and again."""
    stat = path.stat()
    return _remembered_digest(path, stat.st_size, stat.st_ino, stat.st_ctime_ns)


def tree_digest(folder: Path) -> str:
    """SHA-256 of the names and contents of all files below `folder`."""
    # Python may be writing there, under a name that is gone a moment later.
    files = (one for one in folder.rglob("*") if one.parent.name != "__pycache__" and one.is_file())
    return digest({str(path.relative_to(folder)): file_digest(path) for path in files})


def files_below(path: Path) -> Iterator[Path]:
    """Give a file, or a folder's files in order, without links, caches and what editors leave."""
    if path.is_file() and not path.is_symlink():
        yield path
    elif path.is_dir() and not path.is_symlink():
        for entry in sorted(path.iterdir()):
            if entry.name[0] != "." and entry.name != "__pycache__" and entry.name[-1] != "~":
                yield from files_below(entry)


def code_digest(folder: Path) -> str:
    """Give the SHA-256 of the Python code below `folder`."""
    return digest([file_digest(file) for file in files_below(folder) if file.suffix == ".py"])


def read_yaml(path: Path) -> Any:
    """Read one of teecost's own files. Each job reads some, and libyaml is ten times as fast."""
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


def decode(data: bytes) -> tuple[str, str]:
    """Give a saved file's text and encoding: that of its BOM, else UTF-8, else Windows-1252."""
    from bs4 import UnicodeDammit  # slow to import, and most jobs read no such file

    found = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"])
    return found.unicode_markup or "", found.original_encoding or "utf-8"


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    elif path.exists():
        path.unlink()


@contextmanager
def atomic_write(path: Path, exclusive: bool = False) -> Iterator[Path]:
    """Give a free name to write a file or folder under. It then becomes `path`, whole.

    With `exclusive`, no other process writes `path`, so what a crash has left can be cleared.
    """
    partial = path.with_name(f".partial-{path.name}" + f"-{secrets.token_hex(4)}" * (not exclusive))
    _remove(partial)
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        # A failed write, as on a full disk, names no file by itself.
        error.filename = error.filename or str(path)
        raise
    finally:
        _remove(partial)


def _listing(folder: Path) -> dict[str, str]:
    def describe(file: Path) -> str:
        stat = file.stat()
        content = cached_digest(file) if stat.st_size <= MOST_HASHED else stat.st_mtime_ns
        return f"{stat.st_size} {stat.st_mode & 0o100} {content}"

    return {
        str(one.relative_to(folder)): describe(one) for one in folder.rglob("*") if one.is_file()
    }


def make_once(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Give `folder`. If it is absent or has changed, one process makes it by filling a new one."""
    seal = folder.with_name(f"{folder.name}.seal")

    def is_whole() -> bool:
        return folder.is_dir() and read_json(seal) == _listing(folder)

    if not is_whole():
        with locked(folder.with_name(f".lock-{folder.name}")):
            if not is_whole():
                if folder.exists() and seal.exists():
                    say(f"{folder} is not as it was made; making it again")
                _remove(folder)
                with atomic_write(folder, exclusive=True) as partial:
                    partial.mkdir()
                    fill(partial)
                    write_json(seal, _listing(partial))
    return folder


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.write(json.dumps(value) + "\n")
        file.flush()
        os.fsync(file.fileno())


def read_json(path: Path) -> Any:
    """Give None for a file that is absent or damaged, as one that is derived may be."""
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None


@contextmanager
def locked(path: Path) -> Iterator[int]:
    """Keep other processes out of a file or folder. The kernel releases it if this one dies.

    A child process that gets the descriptor holds the lock too.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = os.open(path, os.O_RDONLY if path.is_dir() else os.O_WRONLY | os.O_CREAT, 0o666)
    try:
        take_lock(lock, LOCK_SECONDS, f"another teecost holds {path}")
        yield lock
    finally:
        os.close(lock)


def take_lock(descriptor: int, seconds: float, busy: str) -> None:
    """`busy` says who has it, for a wait of over two seconds and for the error after `seconds`."""
    start, said = time.monotonic(), False
    while True:
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if (waited := time.monotonic() - start) > seconds:
            raise TeecostError(f"{busy}. Wait for it, or stop it.")
        if waited > 2 and not said:
            say(f"{busy}; waiting for up to {duration(seconds)}")
            said = True
        time.sleep(0.05)

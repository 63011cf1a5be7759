"""Writes a .tar.gz that depends on its content alone, and reads one without trusting it."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from teecost.errors import TeecostError
from teecost.files import atomic_write

MOST_FILE_BYTES = 256 << 20
MOST_BYTES = 16 << 30
MOST_FILES = 2_000_000
TOO_LARGE = (
    f"it is too large: a file may have {MOST_FILE_BYTES >> 20} MiB, and all {MOST_BYTES >> 30} GiB"
)
# gzip shrinks nothing by more than this factor.
MOST_RATIO, SAMPLE_BYTES = 1032, 1 << 30
# The day of every file, 2000-01-01. Some tools refuse times before 1980.
_TIME = 946_684_800


class Refused(TeecostError):
    """The message is the cause alone."""


def write(
    path: Path, files: Mapping[str, bytes | Callable[[], bytes]], executable: Collection[str] = ()
) -> None:
    """In the order given. The file appears whole or not at all."""
    try:
        with (
            atomic_write(path) as partial,
            partial.open("wb") as file,
            gzip.GzipFile("", "wb", 6, file, mtime=0) as zipped,
            # As a stream, it passes its many small writes on in large blocks.
            tarfile.open(fileobj=zipped, mode="w|") as tar,
        ):
            for name, source in files.items():
                data = source() if callable(source) else source
                member = tarfile.TarInfo(name)
                member.size, member.mtime = len(data), _TIME
                member.mode = 0o755 if name in executable else 0o644
                tar.addfile(member, io.BytesIO(data))
    except OSError as error:
        raise TeecostError(f"cannot write {path}: {error.strerror}.") from None


class _Bounded(gzip.GzipFile):
    """Also bounds the headers, which tarfile reads at whatever length they claim."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= MOST_FILE_BYTES or self.tell() + size > MOST_BYTES:
            raise Refused(TOO_LARGE)
        return super().read(size)


def _foresee_size(path: Path) -> None:
    """Refuse an archive whose first GiB unpacks at a rate that would take it past the limit."""
    size, unpacked, inflater = path.stat().st_size, 0, zlib.decompressobj(wbits=31)
    if size * MOST_RATIO <= MOST_BYTES:
        return
    with path.open("rb") as file:
        while unpacked < SAMPLE_BYTES and not inflater.eof and (piece := file.read(4096)):
            unpacked += len(inflater.decompress(piece))
        if unpacked >= SAMPLE_BYTES and unpacked * size / file.tell() > MOST_BYTES:
            raise Refused(TOO_LARGE)


def read(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and content of each file. It is known to be whole only after the last."""
    try:
        _foresee_size(path)
        with _Bounded(path) as zipped, tarfile.open(fileobj=zipped, mode="r:") as tar:
            for number, member in enumerate(tar):
                name = member.name
                if name.startswith("/") or ".." in name.split("/"):
                    raise Refused(f"the path {name!r} escapes its folder")
                if number == MOST_FILES:
                    raise Refused(f"it is too large: it may have {MOST_FILES:,} files")
                if member.isdir():
                    continue
                if member.type != tarfile.REGTYPE or member.issparse():
                    raise Refused(f"{name!r} is a link, a device or otherwise no plain file")
                if len(data := zipped.read(member.size)) < member.size:
                    raise EOFError
                yield name, data
            while zipped.read(1 << 20):  # gzip's own checksum comes last
                pass
    except (EOFError, tarfile.TarError, gzip.BadGzipFile, zlib.error, ValueError, RecursionError):
        raise Refused("it is cut short, damaged or no .tar.gz. Copy it again") from None
    except OSError as error:
        raise Refused(f"it cannot be read: {error.strerror}") from None

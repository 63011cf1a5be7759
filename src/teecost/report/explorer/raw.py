"""The files of a run as text that a browser can hold, whatever is in them."""

import re
from pathlib import Path

from teecost.store.runs import MANIFEST

# Of each end of a file. Tools put their settings first and their summary or error last.
END_BYTES = 32 * 1024
HEX_BYTES = 512
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


def files(run: Path) -> list[str]:
    """Links are left out: a run has none, and one could point anywhere."""
    names = [path.name for path in run.glob("*") if path.is_file() and not path.is_symlink()]
    return sorted(names, key=lambda name: (name != "stdout", name == MANIFEST, name))


def _text(data: bytes) -> str:
    text = re.sub(r"\r\n?", "\n", data.decode(errors="backslashreplace"))
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def excerpt(path: Path) -> str:
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(2 * END_BYTES)
        file.seek(max(0, size - END_BYTES))
        tail = file.read()
    if b"\0" in head[:HEX_BYTES]:
        lines = (head[at : at + 16].hex(" ") for at in range(0, min(size, HEX_BYTES), 16))
        return "\n".join([f"[binary, {size:,} bytes, which begin:]", *lines])
    if size <= len(head):
        return _text(head) or "[empty]"
    gap = f"[{size - 2 * END_BYTES:,} bytes are left out here; the file has them]"
    return f"{_text(head[:END_BYTES])}\n\n{gap}\n\n{_text(tail)}"

"""Notices when a file that runs execute or read has changed on its host."""

from collections.abc import Callable, Iterable, Mapping
from shlex import join, quote
from typing import Any

# The kernel moves a file's change time at every write, and no program can set it back. It also
# moves with a new link, so that of a file which runs link to (*.sst) is left out.
SIGN = """sign() {
    find -L "$@" -type f ! -name '*.sst' -exec stat -L -c '%n %s %i %z' {} + \\
        -o -type f -exec stat -L -c '%n %s %i %y' {} + 2>&1 | sha256sum
}
"""
SECONDS = 600


class Watched:
    def __init__(self, execute: Callable[[str, float], Any]) -> None:
        self._execute = execute
        # By path, the signature that it had when its content was known.
        self.signatures: dict[str, str] = {}
        # Those for which one signature of all is known, which is much quicker to ask for.
        self._together: tuple[dict[str, str], str] = ({}, "")

    def _sign(self, groups: Iterable[str]) -> list[str]:
        script = SIGN + "\n".join(f"sign {paths}" for paths in groups)
        return [line[:16] for line in self._execute(script, SECONDS).stdout.decode().splitlines()]

    def add(self, path: str) -> None:
        if path not in self.signatures:
            self.signatures[path] = "".join(self._sign([quote(path)]))

    def forget(self, path: str) -> None:
        self.signatures.pop(path, None)

    def changed(self, signatures: Mapping[str, str]) -> list[str]:
        """Give those of the paths that no longer have these signatures."""
        known, together = self._together
        if not signatures or (known == signatures and self._sign([join(known)]) == [together]):
            return []
        first, *each = self._sign([join(signatures), *map(quote, signatures)]) or [""]
        now = dict(zip(signatures, each, strict=False))
        if now == signatures:
            self._together = now, first
        return [path for path in signatures if now.get(path) != signatures[path]]

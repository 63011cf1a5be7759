"""`teecost proxy`: becomes the native program, which takes no host names."""

import os
import re
import socket

from teecost import native
from teecost.errors import TeecostError


def _resolved(word: str) -> str:
    named = re.fullmatch(r"tcp:(?!localhost:)([\w.-]*[A-Za-z][\w.-]*):(\d+)", word)
    if not named:
        return word
    try:
        found = socket.getaddrinfo(named[1], None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise TeecostError(
            f"cannot find the host in '{word}' ({error}). Check its name, or give its address."
        ) from None
    family, *_, (host, *_) = min(found, key=lambda one: one[0] != socket.AF_INET)
    return f"tcp:{host}:{named[2]}" if family == socket.AF_INET else f"tcp:[{host}]:{named[2]}"


def proxy(words: list[str]) -> None:
    program = native.build(kernels=False) / "bin" / "teecost-proxy"
    os.execv(program, [str(program), *map(_resolved, words)])

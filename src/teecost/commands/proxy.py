"""`teecost proxy`: becomes the native program, which takes no host names.

A half-close is passed on after the last byte. After a reset, the proxy delivers what it had
received and then resets the other end, or gives up if that takes nothing for 10 s. Only TCP peers
can rely on seeing a reset. If the backend refuses, the client is reset. An end is not read while
the other has bytes waiting, which take at most about 32.5 MiB a thread and 8 KiB a connection. A
connection takes two descriptors, and beyond `ulimit -Hn` clients wait in the backlog. A name is
looked up once, and IPv4 is preferred. The exit status is 2 for a wrong address or option, and 1 if
it cannot listen.
"""

import os
import re
import socket

from teecost.errors import TeecostError
from teecost.hosts import native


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

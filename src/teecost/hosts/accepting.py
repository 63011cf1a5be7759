"""Starts a server with native/preload/accept.cc, so that it needs no proxy in its enclave."""

from posixpath import basename
from typing import TYPE_CHECKING

from teecost.errors import Unavailable
from teecost.hosts import linking
from teecost.hosts.job import CLEAN

if TYPE_CHECKING:
    from teecost.hosts.site import Site

LIBRARY = "teecost-accept.so"
# The loader would split a path at its spaces, so it gets the library by a descriptor.
OPEN = 'exec 9<"$0" && exec "$@"'


def preload(site: "Site", command: list[str], port: int, door: str) -> list[str]:
    """Give a command whose server accepts at `door` when it binds the TCP `port`.

    No proxy leads to that port, so clients reach the server only if the library takes effect.
    Raises `Unavailable` if it is plain beforehand that it cannot.
    """
    env = CLEAN if command[: len(CLEAN)] == CLEAN else CLEAN[:1]
    own = command[len(CLEAN) :] if env == CLEAN else command
    program = next(word for word in own if "=" not in word.partition("/")[0])
    libraries = linking.inspect(site, program).libraries
    if not any(basename(library).startswith("libc.so") for library in libraries):
        raise Unavailable(
            f"{program} on host {site.name} is not linked dynamically with glibc, so {LIBRARY} "
            "cannot take effect. Use another build of it, or `inner_hop: proxy`."
        )
    variables = ["LD_PRELOAD=/proc/self/fd/9", f"TEECOST_ACCEPT={port}={door}"]
    return ["/bin/sh", "-c", OPEN, f"{site.programs}/{LIBRARY}", *env, *variables, *own]

"""Copies a folder between two hosts by way of this machine, so they need no login to each other."""

import io
from shlex import quote

from teecost.errors import HostError, last_lines
from teecost.hosts.base import Host

# What this machine holds at a time, and what a lost connection repeats.
PIECE = 64 << 20


def copy(source: Host, folder: str, destination: Host, there: str, limit: int) -> None:
    """`there` appears whole or not at all. Each host needs room for an archive of it meanwhile."""
    sent, received = quote(f"{folder}.tar"), quote(f"{there}.tar")
    partial = quote(f"{there}.partial")
    size, checksum = source.run(
        f"(cd {quote(folder)} && tar -c -f - .) >{sent}; wc -c <{sent}; sha256sum <{sent}", limit
    ).split()[:2]
    for index in range(-(-int(size) // PIECE)):
        block = f"bs={PIECE} count=1 iflag=fullblock status=none"
        piece = source.execute(f"dd if={sent} skip={index} {block}", limit)
        if piece.status != 0:
            raise HostError(f"host {source.spec.name}: {last_lines(piece.stderr)}")
        destination.run(f"dd of={received} seek={index} {block}", limit, io.BytesIO(piece.stdout))
    source.run(f"rm -f {sent}", limit)
    destination.run(
        f"""[ "$(sha256sum <{received})" = '{checksum}  -' ] ||
    {{ echo {quote(f"the copy from host {source.spec.name} arrived damaged")} >&2; exit 1; }}
rm -rf {partial} {quote(there)}; mkdir {partial}
(cd {partial} && tar -x -p -o -f -) <{received}; mv {partial} {quote(there)}""",
        limit,
    )
    destination.run(f"rm -f {received}", limit)

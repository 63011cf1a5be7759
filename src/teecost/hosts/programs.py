"""Puts the native programs on a host."""

import platform
from shlex import quote

from teecost import native
from teecost.errors import HostError, Unavailable, last_lines
from teecost.files import tree_digest
from teecost.hosts.base import Host
from teecost.hosts.record import Record


def install(host: Host, record: Record) -> str:
    """The host's folder of programs, which are known to start there."""
    name = host.spec.name
    if record.get("architecture") != platform.machine():
        raise Unavailable(
            f"host {name} is {record.get('architecture')}, and the programs are built for "
            f"{platform.machine()}. Start teecost on a machine like the host."
        )
    bundle = native.build()
    destination = f"{host.workdir}/native-{tree_digest(bundle)[:12]}"
    host.upload(bundle, destination)
    started = host.execute(f"{quote(destination)}/bin/teecost-kernel --simd-targets")
    if started.status != 0:
        raise HostError(
            f"host {name} cannot start our programs: {last_lines(started.stderr)}. "
            "They need glibc 2.28 or later and a workdir that allows execution."
        )
    return f"{destination}/bin"

"""Which TEE a host is in, and by what evidence. It catches mistakes, and is not attestation."""

from dataclasses import asdict
from typing import Any

from teecost.hosts.base import Host
from teecost.hosts.tee.classify import classify
from teecost.hosts.tee.launchers import nitro_parent, sgx_host
from teecost.hosts.tee.readings import Readings, gather


def summarise(readings: Readings) -> dict[str, Any]:
    """What a manifest holds under `tee`."""
    launchers = {"sgx_host": sgx_host(readings), "nitro_parent": nitro_parent(readings)}
    return asdict(classify(readings)) | launchers


def probe(host: Host, programs: str) -> dict[str, Any]:
    """One call to the host, which only reads, needs no root and opens no socket."""
    return summarise(gather(host, programs))

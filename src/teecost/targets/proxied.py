"""A server behind two proxies, as a Nitro enclave forces. It is no TEE."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from teecost.errors import Unavailable
from teecost.hosts.addresses import LOOPBACK, tcp
from teecost.hosts.job import SERVER, Job, Server
from teecost.targets.plain import Plain

if TYPE_CHECKING:
    from teecost.hosts.site import Site

PROXIED = "proxied"


def _program(site: "Site") -> str:
    return f"{site.programs}/teecost-proxy"


class Proxied(Plain):
    kind = PROXIED
    part_of = ("nitro",)
    effect = "Behind two proxies, as in a Nitro enclave"

    @property
    def needs_own_job(self) -> bool:
        return True

    def relay(self, site: "Site", address: str, port: int) -> list[list[str]]:
        stops = [tcp(address, port), tcp(LOOPBACK, port + 1), tcp(LOOPBACK, port + 2)]
        return [[_program(site), *stops[:2]], [_program(site), *stops[1:]]]

    def serve(
        self, site: "Site", address: str, port: int, make: Callable[[str, int], Server]
    ) -> Server:
        """The server listens only behind the proxies, so no client can go around them."""
        proxies = tuple(self.relay(site, address, port))
        return replace(make(LOOPBACK, port + 2), more_ports=(port, port + 1), outside=proxies)

    def prepare(self, site: "Site", job: Job) -> Self:
        outside = job.services[SERVER].outside if SERVER in job.services else ()
        if job != self.trial(site.programs) and sum(_program(site) in p for p in outside) < 2:
            raise Unavailable(
                "this experiment has no server to put behind proxies. Compare it on another kind."
            )
        return self

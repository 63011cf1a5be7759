"""The link between two hosts of a target: its label, and the address that its server binds."""

from abc import abstractmethod

from teecost.config.model import Comparison, Scale
from teecost.errors import ConfigError, Unavailable
from teecost.experiments.base import ENCLAVES, Case, Experiment
from teecost.hosts.addresses import is_wildcard
from teecost.hosts.job import CLIENT
from teecost.hosts.site import Site
from teecost.targets.proxied import PROXIED

LOOPBACK, NETWORK = "loopback", "network"
# Begins a role whose name goes on with the label of its link, as in `peer_same_zone`.
PEER = "peer_"
# QEMU's user-mode network: where forwarded connections come from, and the guest's address.
USER_MODE = ("10.0.2.2", "10.0.2.15")


def peer_links(comparison: Comparison) -> list[str]:
    """List the links to the peers of both sides, so that one that a side lacks is reported."""
    roles = {*comparison.target.hosts, *comparison.baseline.hosts}
    peers = sorted(role.removeprefix(PEER) for role in roles if role.startswith(PEER))
    return [peer.replace("_", " ") for peer in peers] or [LOOPBACK]


def peer_role(link: str) -> str:
    """Give the role at a link's far end. The loopback's is in no config, so it is the server's."""
    return PEER + link.replace(" ", "_")


def _behind_user_mode(site: Site) -> bool:
    if not site.host.spec.ssh or site.address != USER_MODE[1]:
        return False
    return site.host.run('echo "${SSH_CONNECTION:-}"').startswith(f"{USER_MODE[0]} ")


def address(link: str, role: str, listener: Site, caller: Site) -> str:
    """Give the one address on which `listener` may listen. Messages name the link's `role`."""
    if link == LOOPBACK:
        return "127.0.0.1"
    if listener.machine == caller.machine:
        raise Unavailable(
            f"the link '{link}' needs two machines, and both its ends are on host {caller.name}. "
            f"Give both targets `roles: {{{role}: HOST}}` with another machine, or neither."
        )
    for site in (listener, caller):
        if _behind_user_mode(site):
            raise Unavailable(
                f"host {site.name} is a guest behind QEMU's user-mode network, which forwards only "
                f"SSH. Put it on a bridge, or take the role {role} away to measure its loopback."
            )
    if is_wildcard(listener.address):
        raise ConfigError(
            f"host {listener.name}: a server would listen on every interface at the address "
            f"{listener.address}. Set `address:` to the one at which other hosts reach it."
        )
    if listener.address.startswith("127.") or listener.address in ("::1", "localhost"):
        raise Unavailable(
            f"host {caller.name} has to reach a server on host {listener.name}, and cannot at "
            f"{listener.address}. Give {listener.name} an `address:`."
        )
    return listener.address


class LinkExperiment(Experiment):
    """The same cases over each link that a comparison has."""

    not_on: tuple[str, ...] = (*ENCLAVES, PROXIED)

    @abstractmethod
    def over(self, link: str, scale: Scale) -> list[Case]: ...

    @abstractmethod
    def links_of(self, comparison: Comparison) -> list[str]: ...

    def cases(self, scale: Scale) -> list[Case]:
        return self.over(LOOPBACK, scale)

    def grid(self, scale: Scale, comparison: Comparison) -> list[Case]:
        if comparison.target.kind in self.not_on:
            return []
        return [case for link in self.links_of(comparison) for case in self.over(link, scale)]


class ClientExperiment(LinkExperiment):
    """A server on the target, and a client outside it: on the role `client`, if there is one."""

    def links_of(self, comparison: Comparison) -> list[str]:
        sides = (comparison.target, comparison.baseline)
        apart = any(side.hosts.get(CLIENT, side.host) != side.host for side in sides)
        return [NETWORK if apart else LOOPBACK]

"""The guests of one bare-metal host, of which one runs at a time."""

from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from typing import TYPE_CHECKING

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError, TeecostError
from teecost.hosts.guests import disk
from teecost.hosts.guests.guest import Guest
from teecost.hosts.site import Memo, Site

if TYPE_CHECKING:
    from teecost.hosts.guests.host import GuestHost


class Metal(AbstractContextManager["Metal"]):
    def __init__(self, site: Site) -> None:
        self.site = site
        self._once = Memo()
        self._hosts: dict[HostSpec, GuestHost] = {}

    def guest(self, spec: HostSpec) -> Guest:
        """Raises with the reason if it cannot be launched here. Starts nothing."""

        def check() -> Guest:
            assert spec.guest
            try:
                return Guest(self.site, spec.name, spec.guest)
            except ConnectionLost:
                raise
            except TeecostError as error:
                raise HostError(
                    f"host {self.site.name} cannot launch the guest {spec.name}: {error}"
                ) from None

        return self._once(("checked", spec), check)

    def _take_over(self) -> None:
        """A guest that a dead controller left has its disk open, and holds its memory."""
        self.site.lock.ensure()
        self.site.runs.clear()
        self.site.lock.await_idle()

    def host_of(self, spec: HostSpec) -> "GuestHost":
        from teecost.hosts.guests.host import GuestHost  # slow to import, as all of SSH is

        def make_way() -> None:
            for other, host in self._hosts.items():
                if other != spec:
                    host.rest()

        if spec not in self._hosts:
            guest = self.guest(spec)
            self._once("taken", self._take_over)
            self._hosts[spec] = GuestHost(spec, guest, make_way)
        return self._hosts[spec]

    def site_of(self, spec: HostSpec) -> Site:
        """It lasts through the guest's boots, as its disk does."""

        def enter() -> Site:
            site = Site(self.host_of(spec), self.site.study, self.site.owner, self.site.has_kernels)
            site.lock.close()
            site.lock = self.site.lock
            site.runs.clear()
            return site

        return self._once(spec, enter)

    def keep(self, wanted: Collection[HostSpec], gently: bool = True) -> None:
        """Shuts down all others. The running one goes first, which saves pausing it."""
        for spec, host in sorted(self._hosts.items(), key=lambda item: item[1].guest.paused):
            if spec not in wanted:
                with suppress(HostError):
                    host.shut_down(gently)

    def dismiss(self) -> None:
        """Ends all, and deletes their overlays, with the data that experiments have loaded."""
        self.keep((), gently=False)
        for spec, host in self._hosts.items():
            if not host.guest.up:
                with suppress(HostError):
                    disk.discard(self.site, spec.name, host.guest.image)

    def afresh(self, spec: HostSpec) -> "GuestHost":
        """Without what an interrupted campaign has left on its disk."""
        host = self.host_of(spec)
        disk.discard(self.site, spec.name, host.guest.image)
        host.persist(host.wake)
        return host

    def adopt(self, spec: HostSpec) -> None:
        """From now on, every guest of its image starts from this one's disk."""
        host = self.host_of(spec)
        host.shut_down()
        disk.adopt(self.site, spec.name, host.guest.image)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self.keep(())
        finally:
            with self.site.host.without_reconnect():
                self.keep((), gently=False)

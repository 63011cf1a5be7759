"""A guest as a host: over SSH, and up and running whenever it is used."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError
from teecost.hosts.guests.guest import Guest
from teecost.hosts.ssh import SshHost
from teecost.hosts.ssh_config import Route, resolve
from teecost.hosts.ssh_connection import ForwardingFailed, PermissionDenied, UntrustedHostKey

POWER_OFF_SECONDS = 120
SYNC_SECONDS = 1800
HURRIED_SYNC_SECONDS = 5
# A busy or emulated guest is slow to answer. None of the user's keys or known hosts apply to it.
SSH_OPTIONS = (
    *("ConnectTimeout=60", "ServerAliveInterval=30", "ServerAliveCountMax=4"),
    *("IdentityAgent=none", f"GlobalKnownHostsFile={os.devnull}"),
)


class GuestHost(SshHost):
    def __init__(self, spec: HostSpec, guest: Guest, make_way: Callable[[], None]) -> None:
        """`make_way` pauses the other guests of the bare-metal host."""
        super().__init__(spec, "")
        self.guest, self._make_way = guest, make_way

    def provenance(self) -> dict[str, Any]:
        return {"guest": self.guest.record()}

    def _find_route(self) -> Route:
        """QEMU passes a port of the bare-metal host's loopback on to the guest's sshd."""
        metal, keys = self.guest.metal.host, self.guest.keys
        address = f"127.0.0.1:{self.guest.port}"
        proxy = metal.tunnel_command(address) if isinstance(metal, SshHost) else []
        route = resolve(f"root@{address}", os.devnull, options=SSH_OPTIONS, proxy=proxy)
        files = {"IdentityFile": keys.login, "UserKnownHostsFile": f"* {keys.host_public}\n"}
        return replace(route, files=files)

    def log_in(self) -> None:
        try:
            super().log_in()
        except UntrustedHostKey:
            raise HostError(
                f"guest {self.spec.name} does not have the host key that it was given. To start it "
                f"afresh, delete {self.guest.folder} on host {self.guest.metal.name}."
            ) from None
        except PermissionDenied:
            raise HostError(
                f"guest {self.spec.name} refuses root's key. Allow root to log in, in its "
                "sshd_config."
            ) from None
        except ForwardingFailed:
            raise HostError(
                f"host {self.guest.metal.name} does not forward to its port {self.guest.port}. "
                "Set `AllowTcpForwarding local` in its sshd_config."
            ) from None

    def _tell(self, script: str, timeout: float = 60) -> None:
        """For upkeep. If the guest is in trouble, the next real command will say so."""
        with suppress(HostError):
            if self.connections:
                if not self._is_connected():
                    self.close()  # so that `wake` logs in again
                self._shell(f"PATH=$PATH:/usr/sbin:/sbin; {script}", timeout, None)

    def _pause(self, paused: bool) -> None:
        self.guest.pause(paused)
        for connection in self.connections:
            connection.pause(paused)

    def _is_connected(self) -> bool:
        return bool(self.connections) and self.connections[0].is_connected

    def wake(self) -> None:
        guest = self.guest
        resumed = guest.paused
        if resumed or not guest.up:
            self._make_way()
        if resumed and not guest.alive():
            self.shut_down(gently=False)
        if not guest.up:
            guest.boot()
        elif resumed:
            self._pause(False)
        if not self.connections:
            self.log_in()
        if resumed:
            # Its clock stood still. This is the only step that it takes, and between runs.
            self._tell(f"date -s @{round(time.time())}")

    def rest(self) -> None:
        """Takes it off the CPUs. What it has written goes to disk now, and not in its next run."""
        if self.guest.up and not self.guest.paused:
            self._tell("sync", SYNC_SECONDS)
            if self.guest.alive():
                self._pause(True)
            else:
                self.shut_down(gently=False)

    def shut_down(self, gently: bool = True) -> None:
        wait = 0
        try:
            if gently and self.guest.alive():
                self.wake()
                self._tell("sync; poweroff", SYNC_SECONDS)
                wait = POWER_OFF_SECONDS
            elif not self.guest.paused and self._is_connected():
                # The next invocation may go on with this disk.
                self._tell("sync", HURRIED_SYNC_SECONDS)
        finally:
            self.close()
            self.guest.end(wait)

    def _reconnect(self) -> None:
        self.close()
        try:
            # The guest lasts only while the lock is ours, and that went with the connection.
            self.guest.metal.lock.ensure()
            if not self.guest.alive():
                self.guest.end()
        except ConnectionLost as error:
            raise HostError(str(error)) from None  # the host under it has had its patience
        self.wake()

    def _run(self, script: str, **options: Any) -> Any:
        self.wake()
        return super()._run(script, **options)

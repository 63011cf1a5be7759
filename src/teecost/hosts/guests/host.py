"""A guest as a host: over SSH, and up and running whenever it is used."""

import io
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import paramiko

from teecost.config.model import HostSpec
from teecost.errors import ConnectionLost, HostError
from teecost.hosts.base import Host
from teecost.hosts.guests.guest import Guest
from teecost.hosts.ssh import SshHost
from teecost.hosts.ssh_channel import LOST, Channel

POWER_OFF_SECONDS = 120
SYNC_SECONDS = 1800
HURRIED_SYNC_SECONDS = 5
LOGIN_SECONDS, SILENCE = 60, 120


class GuestHost(SshHost):
    def __init__(self, spec: HostSpec, guest: Guest, make_way: Callable[[], None]) -> None:
        """`make_way` pauses the other guests of the bare-metal host."""
        Host.__init__(self, spec, "")
        self.guest, self._make_way = guest, make_way
        self._transport: Any = None

    def provenance(self) -> dict[str, Any]:
        return {"guest": self.guest.record()}

    def _socket(self) -> Any:
        metal, port = self.guest.metal.host, self.guest.port
        if isinstance(metal, SshHost):
            return metal.tunnel(port)
        link = socket.create_connection(("127.0.0.1", port), LOGIN_SECONDS)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link

    def _log_in(self) -> None:
        keys, name = self.guest.keys, self.spec.name
        try:
            self._transport = transport = paramiko.Transport(self._socket())
            transport.banner_timeout = transport.auth_timeout = LOGIN_SECONDS
            transport.get_security_options().key_types = ["ssh-ed25519"]
            transport.start_client(timeout=LOGIN_SECONDS)
            if transport.get_remote_server_key().get_base64() != keys.host_public.split()[1]:
                raise HostError(
                    f"guest {name} does not have the host key that it was given. To start it "
                    f"afresh, delete {self.guest.folder} on host {self.guest.metal.name}."
                )
            login = paramiko.Ed25519Key.from_private_key(io.StringIO(keys.login))
            transport.auth_publickey("root", login)
        except paramiko.AuthenticationException:
            raise HostError(
                f"guest {name} refuses root's key. Allow root to log in, in its sshd_config."
            ) from None
        except LOST as error:
            raise self._lose(error) from None
        finally:
            if self._transport and not self._transport.is_authenticated():
                self.close()

    def _tell(self, script: str, timeout: float = 60) -> None:
        """For upkeep. If the guest is in trouble, the next real command will say so."""
        with suppress(HostError):
            if self._transport:
                self._shell(f"PATH=$PATH:/usr/sbin:/sbin; {script}", timeout, None)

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
            guest.pause(False)
        if not (self._transport and self._transport.is_active()):
            self._log_in()
        if resumed:
            # Its clock stood still. This is the only step that it takes, and between runs.
            self._tell(f"date -s @{round(time.time())}")

    def rest(self) -> None:
        """Takes it off the CPUs. What it has written goes to disk now, and not in its next run."""
        if self.guest.up and not self.guest.paused:
            self._tell("sync", SYNC_SECONDS)
            if self.guest.alive():
                self.guest.pause(True)
            else:
                self.shut_down(gently=False)

    def shut_down(self, gently: bool = True) -> None:
        wait = 0
        try:
            if gently and self.guest.alive():
                self.wake()
                self._tell("sync; poweroff", SYNC_SECONDS)
                wait = POWER_OFF_SECONDS
            elif self._transport and self._transport.is_active() and not self.guest.paused:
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

    def open(self, script: str) -> Channel:
        self.wake()

        def probe() -> None:
            """paramiko's keepalives expect no answer. This does, and starts no process."""
            self._transport.open_session(timeout=SILENCE).close()

        try:
            session = self._transport.open_session(timeout=SILENCE)
            return Channel(session, SILENCE, script, self.spec.name, probe)
        except LOST as error:
            raise self._lose(error) from None

    def close(self) -> None:
        if self._transport:
            with suppress(*LOST):
                self._transport.close()
        self._transport = None

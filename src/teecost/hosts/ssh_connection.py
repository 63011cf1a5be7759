"""A fabric connection that logs in with OpenSSH, which knows more ways to do so than paramiko.

One `ssh` logs in and stays as the control master. Each command is another `ssh` on its socket.
"""

import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import fabric

from teecost.errors import ConnectionLost, HostError, last_lines
from teecost.hosts.ssh_config import Route, find_ssh
from teecost.hosts.ssh_runner import OpenSshRunner

# Runs the master. When our end of its input closes, as it does even if this process is killed, it
# ends the master and the commands whose ids are in the folder $0, and deletes that folder.
SUPERVISE = """exec 3<&0 </dev/null
{ read -r _ <&3; kill $(cat "$0"/*.pid); rm -rf "$0"; kill -CONT 0; kill 0; } >/dev/null 2>&1 &
exec "$@" 3<&- >/dev/null 2>"$0/log"
"""


class UntrustedHostKey(HostError):
    """The host's key is unknown, changed or revoked."""


class PermissionDenied(HostError):
    """The host showed the right key, and took none of ours."""


class ForwardingFailed(ConnectionLost):
    """A host on the way did not pass the connection on."""


def _explain(route: Route, log: str) -> HostError:
    """Give the error for what `ssh` printed as it gave up."""
    if revoked := re.search(r"host key for (\S+) is marked as revoked", log):
        return UntrustedHostKey(
            f"the host key of {revoked[1]} is revoked in known_hosts. Replace that key."
        )
    if changed := re.search(r"[Hh]ost key for (\S+) has changed", log):
        file = re.search(r"Offending \S+ key in (.*):\d+", log)
        return UntrustedHostKey(
            f"the host key of {changed[1]} has changed. If you know why, run `ssh-keygen -R "
            f"'{changed[1]}' -f '{file[1] if file else '~/.ssh/known_hosts'}'`, connect once with "
            "ssh and check the fingerprint."
        )
    if unknown := re.search(r"host key is known for (\S+)", log):
        lenient = route.settings.get("stricthostkeychecking") in ("false", "no", "accept-new")
        kept = route.settings.get("userknownhostsfile") not in ("/dev/null", "none")
        return UntrustedHostKey(
            f"the host key of {unknown[1]} is unknown. "
            + "teecost always checks it, whatever `StrictHostKeyChecking` says. " * lenient
            + "Give `UserKnownHostsFile` a real file. " * (not kept)
            + "Connect once with ssh and check the fingerprint, so that it is added to known_hosts."
        )
    cause = f"cannot log in to {route.place}: "
    check = f"Check that `ssh {route.destination}` works without a prompt."
    if denied := re.search(r".*(Permission denied \(|Too many authentication).*", log):
        return PermissionDenied(f"{cause}no key was accepted ({denied[0].strip()}) {check}")
    message = f"{cause}{last_lines(log.encode())}. {check}"
    if "Stdio forwarding request failed" in log:
        return ForwardingFailed(message)
    lasting = re.search(r"Host key verification|Unable to negotiate|Bad |No user exists", log)
    return (HostError if lasting else ConnectionLost)(message)


class OpenSshConnection(fabric.Connection):  # type: ignore[misc]
    # fabric would take an attribute that the class lacks for a key of its config.
    route: Any = None
    program = ""
    # Whether the master is one that the user has left open.
    is_borrowed = False
    folder = socket = Path()
    _master: Any = None

    def __init__(self, route: Route) -> None:
        # Latin-1 maps each byte to one character, so binary output survives fabric's decoding.
        run = {"encoding": "latin-1", "hide": True, "warn": True}
        config = fabric.Config({"runners": {"remote": OpenSshRunner}, "run": run}, lazy=True)
        super().__init__(route.settings["hostname"], route.settings["user"], config=config)
        self.route, self.program = route, find_ssh()

    def open(self) -> None:
        """Log in, once. fabric calls this before each command."""
        if self._master:
            return
        # A socket's path may have 107 bytes, and TMPDIR can be longer.
        self.folder = Path(tempfile.mkdtemp(prefix="teecost-ssh-", dir="/tmp"))
        self.socket = self.folder / "socket"
        master = [self.program, "-N", "-oControlMaster=yes", "-S", str(self.socket)]
        for setting, text in self.route.files.items():
            (self.folder / setting).touch(mode=0o600)
            (self.folder / setting).write_text(text)
            master.append(f"-o{setting}={self.folder / setting}")
        self._master = subprocess.Popen(
            ["/bin/sh", "-c", SUPERVISE, self.folder, *master, *self.route.arguments],
            stdin=subprocess.PIPE,
            env=os.environ | self.route.environment,
            start_new_session=True,
        )
        try:
            self._await_login()
        except BaseException:
            self.close()
            raise

    def _await_login(self) -> None:
        route = self.route
        deadline = time.monotonic() + route.timeout
        while not self.socket.exists():
            if self._master.poll() is not None:
                error = _explain(route, (self.folder / "log").read_text(errors="replace"))
                # Whoever logs in with a password or a second factor may have left a master open.
                self.socket = Path(route.settings.get("controlpath", self.socket))
                if isinstance(error, PermissionDenied) and self.is_connected:
                    self.is_borrowed = True
                    return
                raise error
            if time.monotonic() > deadline:
                raise ConnectionLost(f"cannot log in to {route.place} within {route.timeout} s.")
            time.sleep(0.005)

    def ssh_command(self, *options: str) -> list[str]:
        """Give an `ssh` command that uses the master, and that fails if the master is gone."""
        shared = ["-F", "/dev/null", "-S", str(self.socket).replace("%", "%%")]
        return [self.program, *shared, "-oProxyCommand=false", *options, "--", self.host]

    @property
    def is_connected(self) -> bool:
        check = self.ssh_command("-O", "check")
        return subprocess.run(check, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0

    def pause(self, paused: bool) -> None:
        """Stop the master while its host is paused, or it would take that silence for a loss."""
        self._master.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)

    def close(self) -> None:
        if self._master:
            self._master.communicate()

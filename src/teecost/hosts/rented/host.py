"""A rented machine as a host: its keys, what it does at boot, and logging in."""

import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from teecost.config.clouds import MODULES
from teecost.config.model import HostSpec
from teecost.errors import HostError, duration, last_lines
from teecost.files import read_json
from teecost.hosts.ssh import SshHost
from teecost.hosts.ssh_config import Route, resolve
from teecost.study import Study

# An export replaces a user's name wherever it stands, so it is a word that no run prints.
LOGIN = "tenant"
BOOT_SECONDS = 900
# A cloud's own agent may replace the keys in the usual files.
HOST_KEY = "/etc/ssh/teecost_host_key"
PREPARED = "/var/lib/teecost-prepared"
AWAIT_BOOT = f"""until [ -e /var/lib/cloud/instance/boot-finished ]; do sleep 1; done
[ -e {PREPARED} ] || {{ sudo -n grep -v '^Cloud-init' /var/log/cloud-init-output.log; exit 1; }}"""
SSH_OPTIONS = ("IdentityAgent=none", "IdentitiesOnly=yes", f"GlobalKnownHostsFile={os.devnull}")


def make_keys(folder: Path) -> dict[str, str]:
    """Write a key for the login and one for the hosts. Give the module's variable `login`."""
    for name in ("login", "host"):
        options = ["-q", "-t", "ed25519", "-N", "", "-C", "teecost", "-f", str(folder / name)]
        subprocess.run(["ssh-keygen", *options], check=True)
    return {"user": LOGIN, "key": (folder / "login.pub").read_text().strip()}


def cloud_config(cloud: str, folder: Path) -> dict[str, Any]:
    """Give cloud-init's settings for every machine of the rental in `folder`."""
    user = {"name": LOGIN, "shell": "/bin/bash", "sudo": "ALL=(ALL) NOPASSWD:ALL"}
    files = {
        HOST_KEY: (folder / "host").read_text(),
        "/etc/ssh/sshd_config.d/00-teecost.conf": f"HostKey {HOST_KEY}\n",
    }
    script = f"LOGIN={LOGIN}\n{(MODULES / cloud / 'boot.sh').read_text()}touch {PREPARED}\n"
    return {
        "users": [user | {"ssh_authorized_keys": [(folder / "login.pub").read_text().strip()]}],
        "ssh_pwauth": False,
        "write_files": [
            {"path": path, "permissions": "0600", "content": text} for path, text in files.items()
        ],
        # An sshd that started before those files were written has to read them.
        "runcmd": [
            "systemctl try-restart sshd || systemctl try-restart ssh",
            ["sh", "-ec", script],
        ],
    }


class RentedHost(SshHost):
    def __init__(self, spec: HostSpec, study: Study) -> None:
        super().__init__(spec, "~/.cache/teecost")
        self._folder = study.rented / spec.name.rpartition("-")[2]

    def _find_route(self) -> Route:
        if not (address := (read_json(self._folder / "addresses.json") or {}).get(self.spec.name)):
            raise HostError("it is rented only while the target `all` or `measure` runs.")
        route = resolve(f"{LOGIN}@{address}", os.devnull, options=SSH_OPTIONS)
        files = {
            "IdentityFile": (self._folder / "login").read_text(),
            "UserKnownHostsFile": f"* {(self._folder / 'host.pub').read_text()}",
        }
        return replace(route, files=files)

    def await_boot(self) -> None:
        """Until cloud-init has run, a machine may not answer, or may have other keys."""
        end = time.monotonic() + BOOT_SECONDS
        while not self.connections:
            try:
                self.log_in()
            except HostError as error:
                if time.monotonic() > end:
                    raise HostError(
                        f"no login within {duration(BOOT_SECONDS)}. Check that `ssh_from` has the "
                        f"public address of this machine. The last try gave: {error}"
                    ) from None
                time.sleep(1)
        if (done := self.execute(AWAIT_BOOT, BOOT_SECONDS)).status:
            said = last_lines(done.stdout + done.stderr)
            raise HostError(f"host {self.spec.name}: its boot script failed: {said}")

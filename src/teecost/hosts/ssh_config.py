"""What ssh_config says about a destination, and the `ssh` command that logs in there."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from shlex import join

from teecost.errors import HostError, last_lines

MOST_HOPS = 8
# These replace the user's settings, on every hop. A host's key is always checked.
FIXED = (
    *("StrictHostKeyChecking=yes", "BatchMode=yes", "UpdateHostKeys=no", "LogLevel=ERROR"),
    *("ClearAllForwardings=yes", "PermitLocalCommand=no", "ControlPersist=no"),
)


@dataclass(frozen=True)
class Route:
    destination: str
    # As `ssh -G` prints them, with names in lower case.
    settings: dict[str, str]
    # What follows `ssh` and any further options.
    arguments: list[str]
    # The most seconds that logging in may take, over all hops.
    timeout: int
    # The seconds after which `ssh` takes a silent host for lost.
    silence: int
    # Variables for `ssh`, beside those of this process.
    environment: dict[str, str]
    # For a setting that names a file, such as IdentityFile, the text that the file is to have.
    files: dict[str, str] = field(default_factory=dict, repr=False)

    @property
    def place(self) -> str:
        return f"{self.settings['hostname']} port {self.settings['port']}"


def find_ssh() -> str:
    """Prefer the system's `ssh` to our environment's, which does not read /etc/ssh."""
    outside = [folder for folder in os.get_exec_path() if Path(folder) != Path(sys.prefix, "bin")]
    if program := shutil.which("ssh", path=os.pathsep.join(outside)) or shutil.which("ssh"):
        return program
    raise HostError("ssh is not installed. Install OpenSSH's client (openssh-client).")


def _read_settings(words: list[str]) -> dict[str, str]:
    try:
        done = subprocess.run(
            [find_ssh(), "-G", *words], capture_output=True, stdin=subprocess.DEVNULL, timeout=120
        )
    except subprocess.TimeoutExpired:
        raise HostError("`ssh -G` took 2 minutes. Check each `Match exec` of ssh_config.") from None
    if done.returncode != 0:
        raise HostError(f"ssh cannot read its configuration: {last_lines(done.stderr)}")
    lines = done.stdout.decode(errors="replace").splitlines()
    return dict(line.partition(" ")[::2] for line in lines)


def resolve(
    destination: str,
    config_file: str | None,
    *,
    options: Sequence[str] = (),
    proxy: Sequence[str] = (),
    jumps: Sequence[str] = (),
    hop: int = 0,
) -> Route:
    """Give the route to an alias or to [user@]host[:port]. Nothing is contacted.

    `options` replace settings of the file. The route leads through `jumps` or the command `proxy`.
    """
    if hop == MOST_HOPS:
        raise HostError("ProxyJump goes in a circle. Give the jump host `ProxyJump none`.")
    parts = re.fullmatch(r"(?:ssh://)?(?:(.+)@)?(?:\[(.+)\]|([^:]+))(?::(\d+))?", destination)
    if not parts:
        raise HostError(f"'{destination}' is no SSH destination. Write [user@]host[:port].")
    user, alias, port = parts[1], parts[2] or parts[3], parts[4]
    words = [f"-o{option}" for option in options]
    words += ["-F", str(Path(config_file).expanduser())] if config_file else []
    words += [*(["-l", user] if user else []), *(["-p", port] if port else []), "--", alias]
    settings = _read_settings(words)
    timeout = int(given) if (given := settings.get("connecttimeout", "")).isdigit() else 20
    interval = int(settings.get("serveraliveinterval", 0)) or 15
    count = max(1, int(settings.get("serveralivecountmax", 3)))
    ours = [*FIXED, f"ConnectTimeout={timeout}", f"ServerAliveInterval={interval}"]
    ours.append(f"ServerAliveCountMax={count}")
    # An `ssh` that is too old for this setting would refuse its name.
    ours += ["ForkAfterAuthentication=no"] * ("forkafterauthentication" in settings)
    timeout += 60
    if jumps := jumps or [name for name in settings.get("proxyjump", "").split(",") if name]:
        # `ssh` would not hand our options on to a jump host.
        jump = resolve(jumps[-1], config_file, jumps=jumps[:-1], hop=hop + 1)
        onward = f"[{settings['hostname']}]:{settings['port']}"
        proxy = [find_ssh(), "-S", "none", "-W", onward, *jump.arguments]
        timeout += jump.timeout
    environment = {}
    if proxy:
        ours.append("ProxyCommand=" + join(proxy).replace("%", "%%"))
        # That command is quoted for sh, and `ssh` runs it with $SHELL.
        environment["SHELL"] = "/bin/sh"
    arguments = [f"-o{option}" for option in ours] + words
    return Route(destination, settings, arguments, timeout, interval * (count + 1), environment)

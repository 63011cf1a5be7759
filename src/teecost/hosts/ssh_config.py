"""What ssh_config says about a destination.

OpenSSH resolves it: paramiko's own parser knows neither Include nor all of Match, and would
connect somewhere else than `ssh` does.
"""

import re
import shutil
import subprocess
from dataclasses import dataclass
from getpass import getuser
from pathlib import Path

from teecost.errors import HostError, last_lines


@dataclass(frozen=True)
class Route:
    hostname: str
    port: int
    user: str
    # The name under which known_hosts lists this host.
    key_name: str
    known_hosts: list[Path]
    identity_files: list[Path]
    use_agent: bool
    jumps: list[str]
    proxy_command: str | None
    timeout: int
    # Seconds of quiet before we ask whether the host is there, and how long it has to answer.
    alive_interval: int
    silence: int


def openssh(program: str, *arguments: str) -> "subprocess.CompletedProcess[bytes]":
    if not shutil.which(program):
        raise HostError(f"{program} is not installed. Install OpenSSH's client (openssh-client).")
    return subprocess.run([program, *arguments], capture_output=True, stdin=subprocess.DEVNULL)


def resolve(destination: str, config_file: str | None) -> Route:
    """`destination` is an alias or [user@]host[:port]. Nothing is contacted."""
    parts = re.fullmatch(r"(?:ssh://)?(?:(.+)@)?(?:\[(.+)\]|([^:]+))(?::(\d+))?", destination)
    if not parts:
        raise HostError(f"'{destination}' is no SSH destination. Write [user@]host[:port].")
    user, alias, port = parts[1], parts[2] or parts[3], parts[4]
    options = ["-F", str(Path(config_file).expanduser())] if config_file else []
    options += (["-l", user] if user else []) + (["-p", port] if port else [])
    done = openssh("ssh", "-G", *options, "--", alias)
    if done.returncode != 0:
        raise HostError(f"ssh cannot read its configuration: {last_lines(done.stderr)}")
    pairs = [line.partition(" ")[::2] for line in done.stdout.decode().splitlines()]
    setting = dict(pairs)
    hostname, number = setting["hostname"], int(setting["port"])
    tokens = {"h": hostname, "p": str(number), "r": setting["user"], "n": alias, "%": "%"}
    tokens |= {"d": str(Path.home()), "u": getuser()}

    def expand(text: str) -> str:
        return re.sub(r"%(.)", lambda match: tokens.get(match[1], match[0]), text)

    def paths(key: str) -> list[Path]:
        # ssh prints lists unquoted, so only a space before / or ~ starts another path.
        texts = [
            text for name, line in pairs if name == key for text in re.split(" (?=[/~])", line)
        ]
        return [Path(expand(text)).expanduser() for text in texts]

    timeout = setting.get("connecttimeout", "")
    interval = int(setting.get("serveraliveinterval", 0)) or 15
    return Route(
        hostname=hostname,
        port=number,
        user=setting["user"],
        key_name=setting.get(
            "hostkeyalias", hostname if number == 22 else f"[{hostname}]:{number}"
        ),
        known_hosts=paths("userknownhostsfile") + paths("globalknownhostsfile"),
        identity_files=[path for path in paths("identityfile") if path.is_file()],
        use_agent=setting.get("identityagent") != "none",
        jumps=setting["proxyjump"].split(",") if "proxyjump" in setting else [],
        proxy_command=expand(setting["proxycommand"]) if "proxycommand" in setting else None,
        timeout=int(timeout) if timeout.isdigit() else 20,
        alive_interval=interval,
        silence=interval * max(1, int(setting.get("serveralivecountmax", 3))),
    )

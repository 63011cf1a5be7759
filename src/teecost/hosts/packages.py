"""What hosts need (envs/packages.yaml), and the established tools that a host has of it."""

from dataclasses import dataclass
from functools import cache
from shlex import quote
from typing import Any

import yaml

from teecost.errors import Unavailable
from teecost.hosts.site import Site
from teecost.study import PROJECT


@cache
def catalogue() -> Any:
    return yaml.safe_load((PROJECT / "envs/packages.yaml").read_bytes())


def install_command(need: str, os_id: str) -> str:
    """For Debian and Ubuntu, unless `os_id` (the ID in /etc/os-release) has another manager."""
    entry, manager = catalogue()["needs"][need], catalogue()["distributions"].get(os_id, "apt")
    if manager not in entry:
        return f"its makers' instructions, since {manager} has no package of it"
    note = f" ({entry[f'{manager}_note']})" if f"{manager}_note" in entry else ""
    return f"sudo {manager.replace('apt', 'apt-get')} install {' '.join(entry[manager])}{note}"


@dataclass(frozen=True)
class Tool:
    path: str
    # For `Job.tools`: its version and the hash of its binary.
    identity: dict[str, str]


def require(site: Site, need: str, program: str, version: str | None = "--version") -> Tool:
    """Raises `Unavailable` with the command that installs it. `version` is the flag to print it."""

    def find() -> Tool:
        path = site.host.execute(f"command -v {quote(program)}").stdout.decode().strip()
        if not path:
            os_id = site.host.execute('. /etc/os-release; echo "$ID"').stdout.decode().strip()
            raise Unavailable(
                f"host {site.name} lacks {program}. Install it there with: "
                f"{install_command(need, os_id)}"
            )
        identity = {f"{program} binary": site.checksum(path)}
        if version is not None:
            printed = site.host.execute(f"{quote(path)} {version} </dev/null 2>&1").stdout
            identity[program] = printed.decode(errors="replace").strip().partition("\n")[0]
        return Tool(path, identity)

    return site.once(("tool", program), find)

"""What hosts need (envs/packages.yaml), and the established tools that a host has of it."""

from dataclasses import dataclass
from functools import cache
from shlex import quote
from typing import Any

from teecost.errors import Unavailable
from teecost.files import read_yaml
from teecost.hosts.base import Host
from teecost.hosts.site import Site
from teecost.study import PACKAGE, PROJECT


@cache
def catalogue() -> Any:
    found = read_yaml(PROJECT / "envs/packages.yaml")
    for file in sorted(PACKAGE.glob("engines/*/packages.yaml")):
        for section, entries in read_yaml(file).items():
            found[section] |= entries
    return found


def how_to_install(need: str, os_id: str) -> str:
    """For Debian and Ubuntu, unless `os_id` (the ID in /etc/os-release) has another manager."""
    entry, manager = catalogue()["needs"][need], catalogue()["distributions"].get(os_id, "apt")
    if manager not in entry:
        return (
            f"{manager} has no package of it: build it, and name its folder in the host's `path:`."
        )
    note = f" ({entry[f'{manager}_note']})" if f"{manager}_note" in entry else ""
    command = f"sudo {manager.replace('apt', 'apt-get')} install {' '.join(entry[manager])}"
    return f"Install it there with: {command}{note}"


def os_id(host: Host) -> str:
    return host.execute('. /etc/os-release; echo "$ID"').stdout.decode().strip()


def locate(host: Host, program: str) -> str:
    """Its path on the host under any of its names, or nothing."""
    names = [program, *catalogue()["aliases"].get(program, ())]
    search = " || ".join(f"command -v {quote(name)}" for name in names)
    # HAProxy is there, and an ordinary user's PATH may lack it.
    found = host.execute(f"PATH=$PATH:/usr/local/sbin:/usr/sbin; {search}")
    return found.stdout.decode(errors="replace").strip()


@dataclass(frozen=True)
class Tool:
    path: str
    # For `Job.tools`: its version and the hash of its binary.
    identity: dict[str, str]


def require(site: Site, need: str, program: str, version: str | None = "--version") -> Tool:
    """Raises `Unavailable` with the command that installs it. `version` is the flag to print it."""

    def find() -> Tool:
        if not (path := locate(site.host, program)):
            fix = how_to_install(need, os_id(site.host))
            raise Unavailable(f"host {site.name} lacks {program}. {fix}")
        identity = {f"{program} binary": site.checksum(path)}
        if version is not None:
            printed = site.host.execute(f"{quote(path)} {version} </dev/null 2>&1").stdout
            identity[program] = printed.decode(errors="replace").strip().partition("\n")[0]
        return Tool(path, identity)

    return site.once(("tool", program), find)

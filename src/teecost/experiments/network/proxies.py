"""The proxies that a route can have, and their command lines."""

from dataclasses import dataclass

from teecost.errors import Unavailable
from teecost.hosts.packages import Tool, require
from teecost.hosts.site import Site

OURS, SOCAT, TUNED_SOCAT, HAPROXY = "teecost", "socat", "socat tuned", "haproxy"
# Our proxy outside an enclave, and our library in place of the one inside.
WITH_LIBRARY = "teecost and library"
# socat has the paper's options, and so its default blocks of 8 KiB.
NAMES = (OURS, SOCAT, TUNED_SOCAT, HAPROXY)
# The paper has 31 listeners on a port, each with socat's default backlog of 5. Our one listener has
# their sum; with 5, even ten clients do not all get in. VSOCK probably shares no port: it keeps 5.
PAPERS_BACKLOG, TUNED_BACKLOG = 31 * 5, 4096
HAPROXY_CONFIG = """global
  nbthread 1
  maxconn 2000
defaults
  mode tcp
  maxconn 2000
  option splice-auto
  timeout connect 10s
  timeout client 1h
  timeout server 1h
listen hop
  bind {listen}
  server only {connect}
"""


def _haproxy_address(address: str) -> str:
    family, _, place = address.partition(":")
    return f"unix@{place}" if family == "unix" else place


def _socat_address(address: str, listens: bool, tuned: bool) -> str:
    family, _, place = address.partition(":")
    if family == "vsock" and listens:
        place = place.partition(":")[2]
    elif family == "unix":
        place = "".join(c if c.isalnum() or c in "/.-_" else f"\\{c}" for c in place)
    elif listens:
        host, _, port = place.rpartition(":")
        family, place = "tcp6" if host.startswith("[") else "tcp", f"{port},bind={host}"
    options = ["nonblock", *(["nodelay"] if family.startswith("tcp") else [])]
    if listens:
        options += ["fork", "reuseaddr"]
        if tuned or family != "vsock":
            options.append(f"backlog={TUNED_BACKLOG if tuned else PAPERS_BACKLOG}")
    return ",".join([f"{family.upper()}-{'LISTEN' if listens else 'CONNECT'}:{place}", *options])


@dataclass(frozen=True)
class Proxy:
    name: str
    tool: Tool
    busy_poll_us: int = 0

    def command(self, listen: str, connect: str) -> list[str]:
        """Give the command that relays between two addresses, written as for `teecost proxy`."""
        if self.name in (OURS, WITH_LIBRARY):
            polling = ["--busy-poll-us", str(self.busy_poll_us)] if self.busy_poll_us else []
            return [self.tool.path, listen, connect, *polling]
        if self.name == HAPROXY:
            if listen.startswith("vsock:") or connect.startswith("vsock:"):
                raise Unavailable("HAProxy has no VSOCK, so it cannot lead into an enclave.")
            config = HAPROXY_CONFIG.format(
                listen=_haproxy_address(listen), connect=_haproxy_address(connect)
            )
            script = (
                'printf %s "$1" >"haproxy-$$.cfg"; exec 3<"haproxy-$$.cfg"; rm "haproxy-$$.cfg"'
            )
            return [
                "/bin/sh",
                "-c",
                f'{script}; exec "$0" -db -f /dev/fd/3',
                self.tool.path,
                config,
            ]
        tuned = self.name == TUNED_SOCAT
        ends = _socat_address(listen, True, tuned), _socat_address(connect, False, tuned)
        return [self.tool.path, *(["-b", "262144"] if tuned else []), *ends]


def needs(name: str) -> set[str]:
    """List what a host has to install for this proxy."""
    return {SOCAT: {"socat"}, TUNED_SOCAT: {"socat"}, HAPROXY: {"haproxy"}}.get(name, set())


def find(site: Site, name: str, busy_poll_us: int = 0) -> Proxy:
    """Find a proxy on a host, or raise `Unavailable` with the command that installs it."""
    if name in (OURS, WITH_LIBRARY):
        path = f"{site.programs}/teecost-proxy"
        return Proxy(name, Tool(path, {"teecost-proxy": site.checksum(path)}), busy_poll_us)
    if name == HAPROXY:
        return Proxy(name, require(site, "haproxy", "haproxy", "-v"))
    return Proxy(name, require(site, "socat", "socat", None))

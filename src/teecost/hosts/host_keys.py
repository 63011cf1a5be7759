"""Accepts a host only with a key from known_hosts. By itself, fabric accepts any key."""

from shlex import quote
from typing import Any

import paramiko

from teecost.errors import HostError
from teecost.hosts.ssh_config import Route, openssh


class KnownKeys:
    """A host key policy for a client that knows no keys, so that every key comes here."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.trusted: dict[tuple[str, str], str] = {}
        self.revoked: set[tuple[str, str]] = set()
        for file in filter(lambda path: path.is_file(), route.known_hosts):
            # ssh-keygen knows hashed names, wildcards and negations.
            found = openssh("ssh-keygen", "-F", route.key_name, "-f", str(file))
            for line in found.stdout.decode(errors="replace").splitlines():
                match line.split():
                    case ["@revoked", _, kind, key, *_]:
                        self.revoked.add((kind, key))
                    case [names, kind, key, *_] if not names.startswith(("#", "@")):
                        self.trusted[kind, key] = str(file)

    def transport(self, sock: Any, **options: Any) -> Any:
        """A transport that asks the server for a type of key that we know, as ssh does."""
        transport = paramiko.Transport(sock, **options)
        known = {kind for kind, _ in self.trusted}
        if "ssh-rsa" in known:
            known |= {"rsa-sha2-512", "rsa-sha2-256"}
        security = transport.get_security_options()
        security.key_types = sorted(security.key_types, key=lambda kind: kind not in known)
        return transport

    def missing_host_key(self, client: Any, hostname: str, key: Any) -> None:
        offered, name = (key.get_name(), key.get_base64()), self.route.key_name
        if offered in self.revoked:
            raise HostError(f"the host key of {name} is revoked in known_hosts. Replace that key.")
        if offered in self.trusted:
            return
        if self.trusted:
            file = next(iter(self.trusted.values()))
            raise HostError(
                f"the host key of {name} has changed: it now offers {key.fingerprint}. If you know "
                f"why, run `ssh-keygen -R {quote(name)} -f {quote(file)}`, connect once with ssh "
                "and check the fingerprint."
            )
        raise HostError(
            f"the host key of {name} is unknown ({key.fingerprint}). Connect once with ssh and "
            "check the fingerprint, so that it is added to known_hosts."
        )

"""A password of ours for one server and its clients. It is in no command line or manifest."""

import io
import secrets
from dataclasses import dataclass, field
from shlex import quote

from teecost.hosts.site import Site

# Stands for the secret among a command's arguments. native/preload/argument.cc replaces it.
PLACEHOLDER = "TEECOST_SECRET"
# The loader would split a path at its spaces, so it gets the library by a descriptor.
GIVE = f"""read -r {PLACEHOLDER} <"$0" && exec 8<"$1" || exit; shift
export {PLACEHOLDER} LD_PRELOAD="/proc/self/fd/8${{LD_PRELOAD:+ $LD_PRELOAD}}"; exec "$@" """


@dataclass(frozen=True)
class Secret:
    value: str = field(default_factory=lambda: secrets.token_hex(16), repr=False)
    name: str = field(default_factory=lambda: secrets.token_hex(6))

    def given(self, site: Site, command: list[str]) -> list[str]:
        """Give a command for this site that gets the secret in place of PLACEHOLDER."""

        def send() -> str:
            path = f"{site.runs.secrets}/{self.name}"
            script = f"umask 077; mkdir -p {quote(site.runs.secrets)}; cat >{quote(path)}"
            site.host.run(script, stdin=io.BytesIO(f"{self.value}\n".encode()))
            return path

        library = f"{site.programs}/teecost-argument.so"
        return ["/bin/sh", "-c", GIVE, site.once(self, send), library, *command]

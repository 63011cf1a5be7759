"""One state's folder on one host: the loaded template, each node's copy, and the secret."""

import io
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from shlex import join, quote

from teecost.engines.base import Installation, State
from teecost.engines.storage import TEMPLATE
from teecost.errors import say
from teecost.files import digest
from teecost.hosts.site import Site

# Runs the script $0 with no variable that could redirect a client.
CLIENT_SHELL = (
    'exec env -i LC_ALL=C PATH="$PATH" HOME="$HOME" TEECOST_EMBEDDED="${TEECOST_EMBEDDED:-}" '
    '/bin/sh -ec "$0"'
)
# Changes when any file of the template is written, added or deleted.
LISTING = f"find {TEMPLATE} -type f -exec stat -c '%n %s %y' {{}} + | sort | sha256sum"


def folder_name(engine: str, version: str, state: State) -> str:
    return f"{state.name}-{digest([engine, version, state.recipe])[:12]}"


def client_shell(script: str) -> list[str]:
    return ["/bin/sh", "-c", CLIENT_SHELL, script]


@dataclass(frozen=True)
class Home:
    site: Site
    installation: Installation
    folder: str

    @property
    def template(self) -> str:
        return f"{self.folder}/{TEMPLATE}"

    def read(self, name: str) -> str:
        """A small file's text, which is empty if there is no such file."""
        return self.site.host.run(f"cat {quote(f'{self.folder}/{name}')} 2>/dev/null || true")

    def keep(self, secret: str) -> None:
        """It travels as input, since a command line is there for all users to read."""
        self.site.host.run(
            f"umask 077; mkdir -p {quote(self.folder)}; cd {quote(self.folder)}\n"
            'read -r secret; echo "$secret" >secret; chown --reference=. secret',
            stdin=io.BytesIO(f"{secret}\n".encode()),
        )

    def logged_in(self, variable: str, script: str, **login: object) -> list[str]:
        """Give the command that runs a client's script, with the secret in `variable`."""
        settings = (f"{name}={value}" for name, value in login.items())
        secret = f"read -r {variable} <{quote(self.folder)}/secret"
        return client_shell("\n".join([secret, join(["export", variable, *settings]), script]))

    def claim(self) -> None:
        """Make the folder, for the user who runs the engine alone."""
        self.site.host.run(f"mkdir -p {quote(self.folder)}; chmod 700 {quote(self.folder)}")

    def empty(self, secret: str, limit: int) -> None:
        self.site.once("whole templates", dict[str, str]).pop(self.folder, None)
        self.claim()
        self.site.host.run(f"cd {quote(self.folder)}; rm -rf loaded ./*", limit)
        self.keep(secret)

    def finish(self, mark: str, limit: int) -> None:
        # Written back now, or the kernel would do it while something is timed.
        self.site.host.run(
            f"cd {quote(self.folder)}; rm -rf input; chown -R --reference=. {TEMPLATE}\n"
            f"{LISTING} >listing; sync -f .; echo {mark} >loaded",
            limit,
        )
        self.site.host.watched.forget(self.template)
        self.site.host.watched.add(self.template)

    def mark(self) -> str:
        """Give the name of the template's loading, or nothing if it is absent or has changed.

        Once it is whole it is watched, and a change makes the site forget that.
        """
        whole = self.site.once("whole templates", dict[str, str])
        if self.folder not in whole and (mark := self._check()):
            whole[self.folder] = mark
        return whole.get(self.folder, "")

    def _check(self) -> str:
        if not (mark := self.read("loaded")):
            return ""
        same = f'cd {quote(self.folder)} && [ -s secret ] && [ "$({LISTING})" = "$(cat listing)" ]'
        if self.site.host.execute(same, 600).status:
            say(f"host {self.site.name}: {self.template} is not as it was loaded; loading it again")
            return ""
        self.site.host.watched.add(self.template)
        return mark

    def load_once(self, state: State, fill: Callable[[str], None]) -> str:
        """Create the template unless it is there, and give a name that no other loading has.

        `fill` creates it. It gets the first lines for the script that `state.load` gives.
        """
        if mark := self.mark():
            return mark
        self.empty(secrets.token_hex(32), state.limit)
        link = ""
        if state.data:
            self.site.host.upload(state.data(), f"{self.folder}/input")
            link = f"ln -s {quote(self.folder)}/input input\n"
        fill(link)
        self.finish(mark := secrets.token_hex(4), state.limit)
        return mark

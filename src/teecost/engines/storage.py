"""Where a node keeps its own copy of a loaded database, and how that is restored before a run."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, replace
from shlex import quote

from teecost.errors import Unavailable
from teecost.files import digest
from teecost.hosts.job import Data, Footprint
from teecost.hosts.site import Site, set_up_together
from teecost.targets.base import ENCRYPTED, TMPFS, Target
from teecost.targets.plain import Plain

# The folder of a loaded database that was shut down cleanly. No run changes it.
TEMPLATE = "template"
# Runs a command in the folder $0, and then frees the memory that its parent folder holds.
THEN_REMOVE = """trap 'rm -rf "${0%/*}"' EXIT; cd "$0" || exit
exec 3<&0; "$@" <&3 3<&- &
trap 'kill $!; wait $!; exit' HUP INT TERM
wait $!"""


@dataclass(frozen=True)
class Venue:
    """The target on which a node runs, and the `storage` of the case that both sides share."""

    target: Target
    storage: str = ""
    # Whether even a client beside the node comes by TCP.
    tcp: bool = False

    @property
    def in_memory(self) -> bool:
        """Whether the host itself holds the files in memory, as the twin of such an enclave."""
        return self.storage == TMPFS and not self.target.is_enclave

    def require_room(self, site: Site, footprint: Footprint) -> None:
        """Raise `Unavailable` if a node with this footprint does not fit."""
        self.target.require_room(site, footprint)
        size = footprint.data.size if footprint.data else 0
        if self.in_memory and size > (free := site.shared_memory()):
            raise Unavailable(
                f"the baseline keeps its database in /dev/shm, which needs {size >> 20:,} MiB and "
                f"has {free >> 20:,} free on host {site.name}. Run: sudo mount -o "
                f"remount,size={(size >> 30) + 2}G /dev/shm, or use a larger host."
            )


ORDINARY = Venue(Plain())


@dataclass(frozen=True)
class Copy:
    """One node's files."""

    site: Site
    venue: Venue
    # The loaded database in the clear; what this copy is made from; and where the node finds it.
    template: str
    source: str
    folder: str

    @property
    def cwd(self) -> str:
        """The host's folder in which to launch the node. An isolated target has its own."""
        return "/" if self.venue.target.isolated else self.folder

    @property
    def size(self) -> int:
        """The bytes of the loaded database."""
        script = f"find {quote(self.template)} -type f -printf '%s\\n'"
        return self.site.once(script, lambda: sum(map(int, self.site.host.run(script).split())))

    def placed(self, footprint: Footprint) -> Footprint:
        """Complete an engine's footprint with this copy, and refuse it if it does not fit."""
        target, size = self.venue.target, footprint.data.size if footprint.data else 0
        source = self.source if target.isolated else None
        whole = replace(
            footprint, data=Data(self.folder, size, source, target.storage == ENCRYPTED)
        )
        self.venue.require_room(self.site, whole)
        return whole

    def around(self, command: list[str]) -> list[str]:
        """Give the node's command, with what has to follow it."""
        if not self.venue.in_memory:
            return command
        return ["/bin/sh", "-c", THEN_REMOVE, self.folder, *command]

    def within(self, command: list[str]) -> list[str]:
        """As `around`, for a program that is no `Server` and has to start in the folder."""
        if self.venue.in_memory or self.venue.target.is_enclave:
            return self.around(command)
        return ["/bin/sh", "-c", 'cd "$0" && exec "$@"', self.folder, *command]


def copy_for(site: Site, home: str, node: str, venue: Venue, limit: int) -> Copy:
    """`home` is the host's folder that holds the template."""
    template, folder = f"{home}/{TEMPLATE}", f"{home}/{node}"
    if venue.storage == TMPFS:
        # In /dev/shm on both sides, since InnoDB treats files there in a way of its own.
        folder = f"/dev/shm/teecost-{digest(folder)[:16]}"
        return Copy(site, venue, template, template, folder + "/data" * venue.in_memory)
    if venue.target.storage == ENCRYPTED:
        folder += "-encrypted"
    return Copy(site, venue, template, venue.target.stored(site, template, folder, limit), folder)


def restore(
    copies: list[Copy], writes: bool, limit: int, then: Mapping[str, str] = {}, open_file: str = ""
) -> None:
    """Give each node the loaded database. `then` has, by folder, a command that finishes a copy.

    Copies stay only if they last ran together, wrote nothing, left no `open_file`, and have not
    changed since.
    """
    copies = [one for one in copies if not one.venue.target.isolated]
    closed = f"[ -e {open_file} ] || " if open_file else ""
    touched = '[ -n "$(find . -type f -cnewer unwritten)" ]'
    look = f"cd {{}} 2>/dev/null && {{{{ {{}}{touched} || cat unwritten; }}}} 2>/dev/null || true"
    marks = {one.site.host.run(look.format(quote(one.folder), closed)) for one in copies}
    kept, mark = len(marks) == 1 and "" not in marks, secrets.token_hex(8)
    scripts = []
    for one in copies:
        folder, source = quote(one.folder), quote(one.source)
        lines = [f"rm -f {folder}/unwritten"]
        if one.venue.in_memory:
            # Anyone may write to /dev/shm, so the parent has to be new and ours.
            parent = quote(one.folder.rpartition("/")[0])
            lines = [f"rm -rf {parent}; mkdir -m 700 {parent}; chown --reference={source} {parent}"]
        if not kept or one.venue.in_memory:
            lines += [f"rm -rf {folder}", f"cp -a --reflink=auto {source} {folder}"]
            # Written back now, or the kernel would do it while the run is timed.
            lines += [f"cd {folder}", then.get(one.folder, ""), "sync -f ."]
        if not writes:
            lines.append(f"echo {mark} >{folder}/unwritten")
            one.site.after_run.append(f"touch -c {folder}/unwritten")
        scripts.append((one.site, "\n".join(lines)))
    set_up_together(scripts, "restoring the database", limit)

"""nitro-cli on a host, and the addresses of its enclaves."""

import json
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from teecost.errors import HostError, Unavailable

if TYPE_CHECKING:
    from teecost.hosts.base import Host
    from teecost.hosts.site import Site

FUNCTIONS = Path(__file__).with_suffix(".sh").read_text()
MOST_ENCLAVES = 4
AGENT_PORT = 26399
# Far from 16, where nitro-cli begins to number the enclaves that name no CID.
FIRST_CID = 2640
DESCRIBE = r"""scratch=$(mktemp -d); trap 'rm -rf "$scratch"' EXIT
cli "$scratch/all" '^\[' describe-enclaves && cat "$scratch/all"
"""


def address(cid: int | None, port: int) -> str:
    """Without a CID, where to listen. No other code makes a VSOCK address."""
    return f"vsock:{'any' if cid is None else cid}:{port}"


def version(site: "Site") -> str:
    def look() -> str:
        done = site.host.execute("nitro-cli --version")
        if done.status != 0:
            raise Unavailable(
                f"host {site.name} has no nitro-cli. Run: teecost provision {site.name}"
            )
        return done.stdout.decode(errors="replace").strip()

    return site.once("nitro-cli", look)


def run(host: "Host", script: str, timeout: float = 60) -> str:
    """As `Host.run`, with the functions of nitro_cli.sh."""
    done = host.execute(f"set -e\n{FUNCTIONS}\n{script}", timeout)
    if done.status != 0:
        # The line of `cli` is whole in itself, and longer than `last_lines` allows.
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise HostError(f"host {host.spec.name}: {last[:2000] or 'it printed nothing'}")
    return done.stdout.decode(errors="replace")


def running(host: "Host") -> list[dict[str, Any]]:
    try:
        return list(json.loads(run(host, DESCRIBE)))
    except ValueError:
        raise HostError(
            f"host {host.spec.name}: nitro-cli describe-enclaves printed no JSON. Run it there."
        ) from None


def free_cids(site: "Site", instances: int) -> list[int]:
    """The same for a whole campaign, since its jobs hold them."""

    def choose() -> list[int]:
        version(site)
        taken = {one.get("EnclaveCID") for one in running(site.host)}
        return list(islice((cid for cid in count(FIRST_CID) if cid not in taken), MOST_ENCLAVES))

    if instances > MOST_ENCLAVES:
        raise Unavailable(f"a parent has at most {MOST_ENCLAVES} enclaves, not {instances}.")
    return site.once("CIDs", choose)[:instances]

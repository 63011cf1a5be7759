"""What a run's manifest says about the guest that teecost launched for it."""

from typing import Any

from teecost.hosts.job import CLIENT
from teecost.store.runs import Run


def _guest(run: Run) -> dict[str, Any]:
    return dict(run.manifest["target"].get("guest", {}))


def without_emulated(runs: list[Run]) -> list[Run]:
    """Their times are the emulator's. The other side of such a pair goes with them."""
    emulated = {run.manifest["series"] for run in runs if _guest(run).get("emulated")}
    return [run for run in runs if run.manifest["series"] not in emulated]


def client_is_own_host(run: Run) -> bool:
    """Whether the run's client was on the machine that ran its guest."""
    client = run.manifest["target"].get("roles", {}).get(CLIENT)
    return bool(client) and client[0] == _guest(run).get("host")

"""Whether a host can stand for a kind of target."""

from typing import Any

from teecost.targets import TARGETS
from teecost.targets.confidential import grounds


def refusal(kind: str, baseline: bool, tee: dict[str, Any]) -> str | None:
    """Completes "host NAME ..." if it cannot."""
    if baseline and tee["kind"] != "plain":
        return f"is itself confidential and so no baseline: it shows {tee['kind']} {grounds(tee)}"
    if shown := TARGETS[kind].mismatch(tee):
        return f"is declared {kind} but shows {shown}"
    return None

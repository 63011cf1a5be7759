"""Whether a host can stand for a kind of target."""

from typing import Any

from teecost.targets.confidential import KINDS


def refusal(kind: str, baseline: bool, tee: dict[str, Any]) -> str | None:
    """Completes "host NAME ..." if it cannot."""
    shown = tee["kind"]
    grounds = f"({' '.join([tee['confidence'] + ':', *tee['evidence']]).rstrip('.:')})"
    if baseline and shown != "plain":
        return f"is itself confidential and so no baseline: it shows {shown} {grounds}"
    if kind in KINDS and shown != kind:
        return f"is declared {kind} but shows {'no TEE' if shown == 'plain' else shown} {grounds}"
    return None

"""Whether a host can stand for a kind of target."""

from typing import Any


def refusal(kind: str, baseline: bool, tee: dict[str, Any]) -> str | None:
    """Completes "host NAME ..." if it cannot."""
    return None

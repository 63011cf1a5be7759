"""Which TEE a host is in, and by what evidence."""

from typing import Any

from teecost.hosts.base import Host


def probe(host: Host, programs: str) -> dict[str, Any]:
    return {"kind": "plain", "confidence": "unknown", "evidence": []}

"""Questions to a running QEMU, and what the answers mean."""

import json
import re
from shlex import join, quote
from typing import Any

from teecost.errors import HostError
from teecost.hosts.guests.qemu import POLICIES
from teecost.hosts.site import Site

NETWORK = {"execute": "human-monitor-command", "arguments": {"command-line": "info usernet"}}
ES_REQUIRED = 0x4


def replies(output: str) -> list[dict[str, Any]]:
    """Without the greeting and events."""
    try:
        messages = [json.loads(line) for line in output.splitlines() if line.strip()]
        return [one for one in messages if one.keys() & {"return", "error"}]
    except (ValueError, AttributeError):
        raise HostError(f"QEMU's answer is cut short or is not QMP: {output[-200:]!r}") from None


def ask(metal: Site, folder: str, *requests: str | dict[str, Any]) -> list[Any]:
    """What each request returns."""
    whole = [{"execute": r} if isinstance(r, str) else r for r in ("qmp_capabilities", *requests)]
    words = [f"{metal.programs}/teecost-guest", "qmp", "--", *map(json.dumps, whole)]
    found = replies(metal.host.run(f"cd {quote(folder)}; exec {join(words)}"))
    if len(found) != len(whole):
        raise HostError(f"QEMU answered {len(found)} of {len(whole)} requests. It may have ended.")
    for request, reply in zip(whole, found, strict=True):
        if "error" in reply and request["execute"] != "query-sev":  # a build without SEV says so
            raise HostError(f"QEMU refuses {request['execute']}: {reply['error']['desc']}")
    return [reply.get("return", reply) for reply in found[1:]]


def kind_of(sev: dict[str, Any]) -> str:
    """From the reply to query-sev. SEV-ES has no type of its own, and old versions name none."""
    if not sev.get("enabled"):
        return "plain"
    if sev.get("sev-type", "sev") != "sev":
        return str(sev["sev-type"])
    return "sev-es" if sev.get("policy", 0) & ES_REQUIRED else "sev"


def objection(kind: str, sev: dict[str, Any]) -> str | None:
    if kind != "plain" and "error" in sev:
        return f"QEMU refuses query-sev: {sev['error']['desc']}"
    if (shown := kind_of(sev)) != kind:
        return f"QEMU reports a {shown} guest in place of a {kind} one"
    if kind == "plain":
        return None
    if sev.get("state") != "running":
        return f"QEMU reports its SEV state as {sev.get('state')}, and not as running"
    policy = sev.get("snp-policy" if kind == "sev-snp" else "policy")
    if policy != POLICIES[kind]:
        shown = "no policy" if policy is None else f"the policy {policy:#x}"
        return f"QEMU reports {shown} in place of {POLICIES[kind]:#x}"
    return None


def ssh_port(network: str) -> int:
    """From the reply to `NETWORK`."""
    if not (found := re.search(r"HOST_FORWARD\] +\d+ +127\.0\.0\.1 +(\d+) +\S+ +22 ", network)):
        raise HostError(f"QEMU forwards no port to the guest's SSH: {' '.join(network.split())}")
    return int(found[1])

"""A process with speculative store bypass disabled. It is one part of SGX's cost, and no TEE."""

from teecost.targets.base import Evidence
from teecost.targets.plain import Plain

# The kernel's words in /proc/PID/status.
ON = {"thread mitigated", "thread force mitigated", "globally mitigated"}
OFF = {"thread vulnerable", "vulnerable"}

REMEDIES = {
    "thread force mitigated": "A sandbox forces it; run outside that, or boot with "
    "spec_store_bypass_disable=prctl",
    "not vulnerable": "This CPU has no such mitigation; use another host",
}


def _objection(evidence: Evidence, wanted: str, states: set[str]) -> str | None:
    state = evidence.get("store_bypass", "nothing")
    if state in states:
        return None
    remedy = REMEDIES.get(state, "It needs a kernel with spec_store_bypass_disable=prctl")
    return f"the mitigation cannot be turned {wanted} (the kernel reports '{state}'). {remedy}"


class Ssbd(Plain):
    kind = "ssbd"
    part_of = ("sgx",)
    effect = "With speculative store bypass disabled, as in an SGX enclave"
    ssbd = "on"

    def objection(self, evidence: Evidence) -> str | None:
        return _objection(evidence, "on", ON)

    def baseline_objection(self, evidence: Evidence) -> str | None:
        return _objection(evidence, "off", OFF)

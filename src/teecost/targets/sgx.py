"""A program in an Intel SGX enclave, through Gramine."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from teecost.errors import Unavailable
from teecost.hosts.job import Footprint, Job
from teecost.targets.base import Evidence, Finding
from teecost.targets.gramine import GIB, Gramine, node_fault, on_node
from teecost.targets.gramine_manifest import MIB, Enclave
from teecost.targets.ssbd import Ssbd

if TYPE_CHECKING:
    from teecost.hosts.site import Site

DEVICE = "/dev/sgx_enclave"
# Below this, a CPU is of the first generation or its firmware sets little aside.
SMALL_EPC = 8 * GIB
MORE_EPC = "Raise the PRM size in the firmware, or use a smaller scale."
NO_EDMM = "A growing enclave needs a CPU with SGX2, and Linux 6.0 or later."


def _size(count: int) -> str:
    return f"{count / GIB:.3g} GiB" if count >= GIB else f"{count / MIB:.0f} MiB"


def _epc_per_node(site: "Site") -> int:
    """Zero if it is not known. An enclave beyond it would be partly remote, or be paged."""
    total = (site.tee["sgx_host"] or {}).get("epc_bytes", 0)
    return int(total) // int(site.record.get("numa_nodes", 1))


def _device_fault(site: "Site") -> Finding | None:
    sgx = site.tee["sgx_host"]
    # A host that shows no SGX gets this far only with an override, and then the launch decides.
    if sgx is None or sgx["device_usable"]:
        return None
    if site.once(DEVICE, lambda: site.host.exists(DEVICE)):
        fix = f"Join its group, and log in again: sudo usermod -aG $(stat -c %G {DEVICE}) $USER"
        return Finding(f"this user may not open {DEVICE}", fix, fatal=True)
    if sgx["disabled_in_firmware"]:
        fix = "Enable SGX in the firmware."
    elif not sgx["launch_control"]:
        fix = "Linux needs flexible launch control, which this CPU lacks. Use another host."
    else:
        fix = "Enable SGX in the firmware and boot Linux 5.11 or later; pass it to a container."
    return Finding(f"there is no {DEVICE}", fix, fatal=True)


def _room_fault(site: "Site", enclave: Enclave) -> str | None:
    sgx, footprint = site.tee["sgx_host"], enclave.footprint
    if footprint.growing and sgx and not sgx["edmm"]:
        return f"it has no EDMM. {NO_EDMM}"
    # The CPU's own records of an enclave are in the EPC too, so an exact fit is none.
    if enclave.epc >= (epc := _epc_per_node(site)) > 0:
        return (
            f"the enclave needs {_size(enclave.epc)}, which does not fit in a NUMA node's "
            f"{_size(epc)} of EPC. {MORE_EPC}"
        )
    if footprint.outside and footprint.outside > (free := site.shared_memory()):
        return (
            f"data outside the enclave needs {_size(footprint.outside)} of /dev/shm, which has "
            f"{_size(free)} free. Run: sudo mount -o remount,size={footprint.outside // GIB + 2}G "
            "/dev/shm"
        )
    return None


class Sgx(Gramine):
    kind = "sgx"
    part_of = ()
    effect = ""
    cannot = "run a program whose processes share memory, such as PostgreSQL"
    mode = "sgx"
    forced: Mapping[str, str] = {
        "page_size": "an enclave has no huge pages",
        "library_os": "an enclave's system calls go through Gramine",
    }
    # Far more than the CPU takes to add and clear an enclave's pages.
    seconds_per_gib = 30

    def mismatch(self, tee: dict[str, Any]) -> str | None:
        return None if tee.get("sgx_host") else f"no SGX: neither CPUID nor {DEVICE} has it"

    def findings(self, site: "Site") -> list[Finding]:
        found = super().findings(site)
        if sgx := site.tee["sgx_host"]:
            epc = _epc_per_node(site)
            found += [
                _device_fault(site) or Finding(f"{DEVICE} can be opened"),
                Finding(f"{_size(epc)} of EPC a NUMA node", MORE_EPC if epc < SMALL_EPC else ""),
                Finding("EDMM") if sgx["edmm"] else Finding("no EDMM", NO_EDMM),
            ]
        if int(site.record.get("numa_nodes", 1)) > 1 and (
            fault := node_fault(site, Footprint(0, memory_node=0))
        ):
            found.append(Finding("no enclave can be put on a NUMA node", f"Cause: {fault}"))
        return [*found, Finding(f"{_size(site.shared_memory())} free in /dev/shm")]

    def fault(self, site: "Site", footprint: Footprint) -> str | None:
        if device := _device_fault(site):
            return f"{device.text}. {device.fix}"
        return _room_fault(site, Enclave(footprint)) or super().fault(site, footprint)

    def confine(self, site: "Site", job: Job) -> list[str]:
        """Keep a server on the node that has its enclave. A kernel places its own threads."""
        if not job.footprint or job.footprint.pinned or int(site.record.get("numa_nodes", 1)) < 2:
            return []
        if fault := node_fault(site, Footprint(0, memory_node=0)):
            raise Unavailable(f"no server can be kept on one NUMA node of {site.name}: {fault}")
        return on_node(0)

    def objection(self, evidence: Evidence) -> str | None:
        if not (running := evidence.get("measurement")):
            return "the program did not confirm that it ran in an SGX enclave"
        if running != (signed := evidence.get("signed_measurement")):
            return f"the enclave that ran ({running}) is not the one that was signed ({signed})"
        return super().objection(evidence)

    def baseline_objection(self, evidence: Evidence) -> str | None:
        # With the mitigation on, a baseline would already pay a part of SGX's cost.
        if evidence.get("store_bypass") == "not vulnerable":
            return None
        return Ssbd().baseline_objection(evidence)

"""Our kernel in an Intel SGX enclave, through Gramine."""

from shlex import join
from typing import TYPE_CHECKING, Any

from teecost.errors import Unavailable, last_lines
from teecost.hosts.job import Footprint, Job
from teecost.targets import gramine
from teecost.targets.base import Evidence, Finding, Target
from teecost.targets.plain import Plain
from teecost.targets.ssbd import Ssbd

if TYPE_CHECKING:
    from teecost.hosts.site import Site

DEVICE = "/dev/sgx_enclave"
GIB = 1 << 30
# Far more than the CPU takes to add and clear an enclave's pages.
SECONDS_PER_GIB = 30
# Below this, a CPU is of the first generation or its firmware sets little aside.
SMALL_EPC = 8 * GIB
MORE_EPC = "Raise the PRM size in the firmware, or use a smaller scale."
NO_EDMM = "A growing enclave needs a CPU with SGX2, and Linux 6.0 or later."

# Linux takes an enclave's pages from the node of the CPU that adds them, whatever the memory
# policy. So Gramine starts on the wanted node, or else on the first CPU, where the kernel's first
# thread will be. Once inside, the kernel takes back all the CPUs that its baseline has.
LAUNCH = """set -e; enclave=$1 evidence=$2; shift 2
cp "$enclave"/evidence/* "$evidence"; cd "$evidence"
TEECOST_CPU_MASK=$(sed -n 's/^Cpus_allowed:\\s*//p' /proc/self/status); export TEECOST_CPU_MASK
exec {place} gramine-sgx "$enclave/kernel" "$@"
"""
ON_FIRST_CPU = (
    r"""taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)" """
)


def _size(count: int) -> str:
    return f"{count / GIB:.3g} GiB" if count >= GIB else f"{count / gramine.MIB:.0f} MiB"


def _on_node(node: int) -> str:
    return join(["numactl", f"--cpunodebind={node}", f"--membind={node}"])


def _epc_per_node(site: "Site") -> int:
    """Zero if it is not known. An enclave beyond it would be partly remote, or be paged."""
    total = (site.tee["sgx_host"] or {}).get("epc_bytes", 0)
    return int(total) // int(site.record.get("numa_nodes", 1))


def _shared_memory(site: "Site") -> int:
    """The free bytes of /dev/shm."""
    script = "df -Pk /dev/shm | tail -n 1 | { read -r _ _ _ free _; echo ${free:-0}; }"
    return site.once("/dev/shm", lambda: int(site.host.run(script)) * 1024)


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


def _node_fault(site: "Site", footprint: Footprint) -> str | None:
    if (node := footprint.memory_node) is None:
        return None
    if footprint.growing:
        return "a growing enclave cannot be kept on one NUMA node. Use a static one."
    done = site.once(("node", node), lambda: site.host.execute(f"{_on_node(node)} true"))
    if done.status == 127:
        return f"it has no numactl. Run: teecost provision {site.name}"
    if done.status != 0:
        cause = done.stderr.partition(b"\n")[0]  # its whole usage follows
        return (
            f"numactl cannot bind to node {node}: {last_lines(cause)}. "
            "Use a host with that node, outside any container."
        )
    return None


def _room_fault(site: "Site", enclave: gramine.Enclave) -> str | None:
    sgx, footprint = site.tee["sgx_host"], enclave.footprint
    if footprint.growing and sgx and not sgx["edmm"]:
        return f"it has no EDMM. {NO_EDMM}"
    # The CPU's own records of an enclave are in the EPC too, so an exact fit is none.
    if enclave.epc >= (epc := _epc_per_node(site)) > 0:
        return (
            f"the enclave needs {_size(enclave.epc)}, which does not fit in a NUMA node's "
            f"{_size(epc)} of EPC. {MORE_EPC}"
        )
    if footprint.outside and footprint.outside > (free := _shared_memory(site)):
        return (
            f"data outside the enclave needs {_size(footprint.outside)} of /dev/shm, which has "
            f"{_size(free)} free. Run: sudo mount -o remount,size={footprint.outside // GIB + 2}G "
            "/dev/shm"
        )
    return None


class Sgx(Plain):
    kind = "sgx"

    def mismatch(self, tee: dict[str, Any]) -> str | None:
        return None if tee.get("sgx_host") else f"no SGX: neither CPUID nor {DEVICE} has it"

    def findings(self, site: "Site") -> list[Finding]:
        try:
            found = [Finding(f"Gramine {gramine.find(site).version}")]
        except Unavailable:
            fix = f"For the steps that install it, run: teecost provision {site.name}"
            found = [Finding("there is no Gramine", fix, fatal=True)]
        if sgx := site.tee["sgx_host"]:
            epc = _epc_per_node(site)
            found += [
                _device_fault(site) or Finding(f"{DEVICE} can be opened"),
                Finding(f"{_size(epc)} of EPC a NUMA node", MORE_EPC if epc < SMALL_EPC else ""),
                Finding("EDMM") if sgx["edmm"] else Finding("no EDMM", NO_EDMM),
            ]
        if int(site.record.get("numa_nodes", 1)) > 1 and (
            fault := _node_fault(site, Footprint(0, memory_node=0))
        ):
            found.append(Finding("no enclave can be put on a NUMA node", f"Cause: {fault}"))
        return [*found, Finding(f"{_size(_shared_memory(site))} free in /dev/shm")]

    def trial(self, programs: str) -> Job:
        return Job([f"{programs}/teecost-kernel", "--simd-targets"], footprint=Footprint(0))

    def prepare(self, site: "Site", job: Job) -> Target:
        if job.footprint is None:
            raise Unavailable(
                "an sgx target runs only teecost's own kernels, and this is another program. "
                "Compare it on a confidential VM."
            )
        enclave = gramine.Enclave(job.footprint)
        device = _device_fault(site)
        if fault := (
            (device and f"{device.text}. {device.fix}")
            or _room_fault(site, enclave)
            or _node_fault(site, job.footprint)
        ):
            raise Unavailable(f"no enclave on host {site.name}: {fault}")
        return _Signed(gramine.sign(site, enclave), enclave)

    def objection(self, evidence: Evidence) -> str | None:
        if not (running := evidence.get("measurement")):
            return "the kernel did not confirm that it ran in an SGX enclave"
        if running != (signed := evidence.get("signed_measurement")):
            return f"the enclave that ran ({running}) is not the one that was signed ({signed})"
        return super().objection(evidence)

    def baseline_objection(self, evidence: Evidence) -> str | None:
        # With the mitigation on, a baseline would already pay a part of SGX's cost.
        if evidence.get("store_bypass") == "not vulnerable":
            return None
        return Ssbd().baseline_objection(evidence)


class _Signed(Sgx):
    def __init__(self, folder: str, enclave: gramine.Enclave) -> None:
        self._folder, self._node = folder, enclave.footprint.memory_node
        self.launch_seconds = SECONDS_PER_GIB * (1 + enclave.size // GIB)

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        script = LAUNCH.format(place=ON_FIRST_CPU if self._node is None else _on_node(self._node))
        # The manifest names the program.
        launch = ["/bin/sh", "-c", script, "sgx", self._folder, evidence, *command[1:]]
        return super().wrap(launch, programs, evidence)

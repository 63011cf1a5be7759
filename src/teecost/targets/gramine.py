"""A program in Gramine's library OS, without SGX. It is one part of SGX's cost, and no TEE."""

import copy
from shlex import join
from typing import TYPE_CHECKING, Self

from teecost.config.model import TargetSpec
from teecost.errors import Unavailable, last_lines
from teecost.hosts.job import CLEAN, Footprint, Job
from teecost.targets import gramine_manifest as manifest
from teecost.targets.base import CLEAR, ENCRYPTED, Evidence, Finding
from teecost.targets.plain import Plain

if TYPE_CHECKING:
    from teecost.hosts.site import Site

GIB = 1 << 30
# Linux takes an enclave's pages from the node of the CPU that adds them, whatever the memory
# policy. So Gramine starts on the wanted node, or else on the first CPU, where a kernel's first
# thread will be. Once inside, the program gets back all the CPUs that its baseline has.
ON_FIRST_CPU = [
    *("/bin/sh", "-c"),
    r"""exec taskset -c "$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/$$/status)" "$@" """,  # noqa: E501
    "sh",
]


def on_node(node: int) -> list[str]:
    return ["numactl", f"--cpunodebind={node}", f"--membind={node}"]


def node_fault(site: "Site", footprint: Footprint) -> str | None:
    """Say why Gramine cannot be kept on the footprint's NUMA node, if it cannot."""
    if (node := footprint.memory_node) is None:
        return None
    if footprint.growing:
        return "a growing enclave cannot be kept on one NUMA node. Use a static one."
    done = site.once(("node", node), lambda: site.host.execute(join([*on_node(node), "true"])))
    if done.status == 127:
        return f"it has no numactl. Run: teecost provision {site.name}"
    if done.status != 0:
        cause = done.stderr.partition(b"\n")[0]  # its whole usage follows
        return (
            f"numactl cannot bind to node {node}: {last_lines(cause)}. "
            "Use a host with that node, outside any container."
        )
    return None


class Gramine(Plain):
    kind = "gramine"
    part_of: tuple[str, ...] = ("sgx",)
    effect = "In Gramine's library OS, which SGX needs for ordinary programs"
    library_os = True
    began = "library_os"
    storage = CLEAR
    enclave_keys = ("files",)
    # It names the command that starts a program, and is what teecost-inside reports.
    mode = "direct"
    # What a launch may take for each GiB of the enclave.
    seconds_per_gib = 0
    # Set by `prepare`: the host's folder with the manifest, and the NUMA node to start on.
    _folder = ""
    _node: int | None = None

    def configured(self, spec: TargetSpec) -> Self:
        own = copy.copy(self)
        own.storage = ENCRYPTED if spec.enclave and spec.enclave.encrypted else CLEAR
        return own

    def findings(self, site: "Site") -> list[Finding]:
        try:
            found = manifest.find(site, self.mode)
        except Unavailable:
            fix = f"For the steps that install it, run: teecost provision {site.name}"
            return [Finding("there is no Gramine", fix, fatal=True)]
        if not found.runtime:
            fix = "Every system call will be trapped, which is slow. Install its makers' package."
            return [Finding(f"Gramine {found.version} lacks its patched C library", fix)]
        return [Finding(f"Gramine {found.version}")]

    def trial(self, programs: str) -> Job:
        return Job([f"{programs}/teecost-trial"], footprint=Footprint(0))

    def fault(self, site: "Site", footprint: Footprint) -> str | None:
        """Say why the host cannot launch a program with this footprint, if it cannot."""
        if (architecture := site.record.get("architecture")) != "x86_64":
            return f"Gramine runs only on x86-64, and it is {architecture}. Use another host."
        return node_fault(site, footprint)

    def require_room(self, site: "Site", footprint: Footprint) -> None:
        if fault := self.fault(site, footprint):
            what = "enclave" if self.mode == "sgx" else "Gramine"
            raise Unavailable(f"no {what} on host {site.name}: {fault}")
        if self.storage == ENCRYPTED and footprint.data:
            manifest.require_encryptor(site)

    def stored(self, site: "Site", template: str, folder: str, limit: int) -> str:
        if self.storage == ENCRYPTED:
            return manifest.encrypt(site, template, folder, limit)
        return template

    def prepare(self, site: "Site", job: Job) -> Self:
        if job.footprint is None:
            raise Unavailable(
                f"a target of kind {self.kind} needs to know a program's files, memory and "
                "threads, and this experiment declares none. Compare it on a confidential VM."
            )
        self.require_room(site, job.footprint)
        enclave = manifest.Enclave(job.footprint)
        ready: Self = copy.copy(self)
        ready._folder = manifest.build(site, self.mode, enclave, job.programs or job.command[:1])
        ready._node = job.footprint.memory_node
        ready.launch_seconds = self.seconds_per_gib * (1 + enclave.size // GIB)
        return ready

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        # The manifest gives a clean environment, and teecost-inside adds the command's settings.
        own = command[len(CLEAN) :] if command[: len(CLEAN)] == CLEAN else command
        place = ON_FIRST_CPU if self._node is None else on_node(self._node)
        start = [*place, f"gramine-{self.mode}", f"{self._folder}/job", *own]
        launch = ["/bin/sh", f"{self._folder}/launch", evidence, *start]
        return super().wrap(launch, programs, evidence)

    def objection(self, evidence: Evidence) -> str | None:
        if evidence.get("library_os") != self.mode:
            return f"the program did not confirm that it ran under gramine-{self.mode}"
        return super().objection(evidence)

    def cautions(self, evidence: Evidence, host: dict[str, str]) -> list[str]:
        found = []
        if evidence.get("system_calls") == "trapped":
            found.append(
                "Gramine had to trap system calls, which overstates its cost. The program is "
                "static or makes raw calls, or this Gramine lacks its patched C library."
            )
        if self.mode == "direct" and "seccomp" in host.get("store_bypass", ""):
            found.append(
                "this kernel turns the store-bypass mitigation on with gramine-direct's seccomp "
                "filter, so the overhead includes it. Boot with spec_store_bypass_disable=prctl."
            )
        return found

"""An ordinary guest whose I/O goes through bounce buffers, as under SEV and TDX. It is no TEE."""

from teecost.hosts.job import Job
from teecost.targets.base import Evidence
from teecost.targets.plain import Plain

BOUNCE = "bounce"
KERNEL_OPTION = "swiotlb=force"
# Writes into the folder $0 how many bounce buffers are in use. A network card's receive ring holds
# some at all times, so an idle guest shows them too.
COUNT = """debug=/sys/kernel/debug
[ -e $debug/swiotlb ] || mount -t debugfs none $debug 2>/dev/null
cat $debug/swiotlb/io_tlb_used >"$0/bounce_buffers" 2>/dev/null; exec "$@" """


class Bounce(Plain):
    kind = BOUNCE
    part_of = ("sev", "sev-es", "sev-snp", "tdx")
    effect = "With all I/O copied through bounce buffers, as in a confidential VM"

    def wrap(self, command: list[str], programs: str, evidence: str) -> list[str]:
        return ["/bin/sh", "-c", COUNT, evidence, *super().wrap(command, programs, evidence)]

    def baseline_trial(self, programs: str) -> Job:
        return Job(["/bin/sh", "-c", COUNT, "evidence", "true"], cwd=".")

    def objection(self, evidence: Evidence) -> str | None:
        if int(evidence.get("bounce_buffers") or 0):
            return super().objection(evidence)
        return (
            f"the kernel shows no bounce buffer in use. That takes root, debugfs, {KERNEL_OPTION}, "
            "and virtio devices with iommu_platform=on"
        )

    def baseline_objection(self, evidence: Evidence) -> str | None:
        if int(evidence.get("bounce_buffers") or 0):
            return f"the baseline uses bounce buffers too. Boot it without {KERNEL_OPTION}"
        return None

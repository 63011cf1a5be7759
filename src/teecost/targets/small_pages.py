"""A process without huge pages, as in SGX's EPC and SEV-SNP's private memory. It is no TEE."""

from teecost.hosts.job import Job
from teecost.targets.base import HUGE_PAGE_BYTES, Evidence
from teecost.targets.plain import Plain


class SmallPages(Plain):
    kind = "small-pages"
    part_of = ("sgx", "sev-snp")
    effect = "Without huge pages, as in the protected memory of SGX and SEV-SNP"
    launch_options = ("--small-pages",)
    depends_on_workload = True

    def baseline_trial(self, programs: str) -> Job:
        return Job([f"{programs}/teecost-trial", "--huge-pages"])

    def objection(self, evidence: Evidence) -> str | None:
        if held := int(evidence.get(HUGE_PAGE_BYTES, 0)):
            return f"the target held {held >> 20} MiB of huge pages"
        return super().objection(evidence)

    def baseline_objection(self, evidence: Evidence) -> str | None:
        if int(evidence.get(HUGE_PAGE_BYTES, 0)):
            return None
        return (
            "the baseline held no huge pages, so there are none to take away. A program gets them "
            "if /sys/kernel/mm/transparent_hugepage/enabled is `always`, or if it is `madvise` "
            "and the program asks"
        )

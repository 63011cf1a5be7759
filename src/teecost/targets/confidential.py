"""An ordinary process inside a confidential VM that already runs."""

from collections.abc import Iterable
from typing import Any

from teecost.hosts.tee import swiotlb
from teecost.targets.plain import Plain

OF_ALL = "hide data from the VM's administrator, or protect disks and traffic by itself"
CANNOT = {
    "sev": "hide its registers, or keep the hypervisor from replaying its memory",
    "sev-es": "keep the hypervisor from replaying or remapping its memory",
    "sev-snp": OF_ALL,
    "tdx": OF_ALL,
}
KINDS = tuple(CANNOT)


def grounds(tee: dict[str, Any]) -> str:
    return f"({' '.join([tee['confidence'] + ':', *tee['evidence']]).rstrip('.:')})"


class ConfidentialVm(Plain):
    """The launch proves nothing about the TEE: `mismatch` checks the host."""

    def __init__(self, kind: str) -> None:
        self.kind, self.cannot = kind, CANNOT[kind]
        self.forced = {"disk_interface": "a cloud may offer it only NVMe disks"}
        if kind == "tdx":
            self.forced |= {"processor_name": "TDX hides the processor's name"}

    def mismatch(self, tee: dict[str, Any]) -> str | None:
        shown: str = tee["kind"]
        if shown == self.kind:
            return None
        return f"{'no TEE' if shown == 'plain' else shown} {grounds(tee)}"


def unwatched(manifests: Iterable[dict[str, Any]]) -> list[str]:
    """The cautions for runs on confidential VMs whose kernel log was not read in full."""
    spots = (swiotlb.blind_spots(one, one["target"]["kind"] in KINDS) for one in manifests)
    return list(dict.fromkeys(text for texts in spots for text in texts))

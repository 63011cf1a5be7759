"""An ordinary process inside a confidential VM that already runs."""

from teecost.targets.plain import Plain

KINDS = ("sev", "sev-es", "sev-snp", "tdx")


class ConfidentialVm(Plain):
    """The launch proves nothing about the TEE: `refusal` checks the host."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

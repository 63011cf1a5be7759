"""Ways to launch a command on a host."""

from teecost.targets.base import Target
from teecost.targets.bounce import Bounce
from teecost.targets.confidential import KINDS, ConfidentialVm
from teecost.targets.gramine import Gramine
from teecost.targets.nitro import Nitro
from teecost.targets.plain import Plain
from teecost.targets.proxied import Proxied
from teecost.targets.sgx import Sgx
from teecost.targets.small_pages import SmallPages
from teecost.targets.ssbd import Ssbd

TARGETS: dict[str, Target] = {
    target.kind: target
    for target in (
        *(Plain(), Ssbd(), SmallPages(), Proxied(), Gramine(), Bounce()),
        *(Sgx(), Nitro(), *map(ConfidentialVm, KINDS)),
    )
}
# The kinds of these, without those that plugins add to TARGETS later.
BUILT_IN_KINDS = frozenset(TARGETS)

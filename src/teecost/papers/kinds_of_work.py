"""What the overview is made of: which points stand for each kind of work, and whom a TEE trusts."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from teecost.papers import catalog

TEES = {"sev": "SEV", "sev-es": "SEV-ES", "sev-snp": "SEV-SNP", "sgx": "SGXv2", "nitro": "Nitro"}
# These get a column once they are measured.
FURTHER = {"tdx": "TDX", "ssbd": "ssbd (no TEE)", "gramine": "Gramine (no TEE)"}
FURTHER |= {kind: f"{kind} (no TEE)" for kind in ("small-pages", "proxied", "bounce")}

# In the order of TEES.
TRUST = {
    "Protects": ("a VM", "a VM", "a VM", "part of a process", "a VM without disk or network"),
    "Trusts": (
        *["AMD, the guest's OS and its administrator"] * 3,
        "Intel, the enclave's code",
        "AWS, its hypervisor, the enclave's image",
    ),
    "Against the hypervisor": (
        "encrypts memory",
        "encrypts memory and registers",
        "as SEV-ES, and stops replay and remapping",
        "encrypts memory, controls access",
        "no protection",
    ),
}


@dataclass(frozen=True)
class Benchmark:
    # Stays the same in later releases.
    id: str
    name: str
    item: str
    # A query on the item's published points. Empty if the paper gives no number.
    published: str
    # Without one, it has only published numbers.
    experiment: str = ""
    # A query on the experiment's tidy rows. `@llc` is the bytes of the host's last-level cache.
    # Without one, each case counts with its main metric.
    measured: str = ""
    # Each series of a target with that of its baseline, where the points are no overheads yet.
    twins: tuple[tuple[str, str], ...] = ()
    # What the published number is limited to.
    scope: str = ""


KINDS_OF_WORK = (
    *("Compute", "Sequential memory", "Random memory", "Dependent writes"),
    *("Disk", "Network", "OLTP", "OLAP"),
)
# Parts of queries that the papers' benchmarks share.
OVERHEADS, RATE = f"key == '{catalog.OVERHEAD}'", "metric == 'throughput'"
# The loopback passes no device, so it says nothing of a network. Into an enclave it is VSOCK.
LINKED = "(link != 'loopback' or target_kind in ('nitro', 'proxied'))"


def overheads_at(start: str) -> str:
    return f"{OVERHEADS} and x.str.startswith('{start}')"


def _of_item(item: catalog.Item) -> Benchmark:
    experiment = next(iter(item.experiments), "")
    return Benchmark(item.id.replace("/", "-"), item.title, item.name, OVERHEADS, experiment)


def benchmarks(papers: Iterable[str]) -> dict[str, list[Benchmark]]:
    """Give those that the papers' modules `overview` list, by kind of work."""
    found: dict[str, list[Benchmark]] = {work: [] for work in KINDS_OF_WORK}
    for paper in map(catalog.paper, papers):
        of_items = [(item.work, [_of_item(item)]) for item in paper.items if item.work]
        for work, own in (*paper.part("overview", "BENCHMARKS", {}).items(), *of_items):
            paper.require("kind of work", work, found)
            found[work] += [
                replace(one, item=catalog.item(f"{paper.name}/{one.item}").id) for one in own
            ]
    return found

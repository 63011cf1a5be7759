"""The panels and series that the figures and the claims share."""

from teecost.papers import catalog

LL, LLP, LNE = "LL: local", "LLP: local, proxied", "LNE: local, enclave"
N, NNE = "N: network", "NNE: network, enclave"
# The series and the style of each setting, by the paper's label for it.
SETTINGS = {
    "LL": (LL, "plain"),
    "LLP": (LLP, "plain/2"),
    "LNE": (LNE, "nitro"),
    "N": (N, "plain/3"),
    "NNE": (NNE, "nitro/2"),
}

INGRESS, EGRESS = "Into the enclave", "Out of the enclave"
# The instance types of Figure 6, from the smallest.
SIZES = ("c6i.2xlarge", "c6i.4xlarge", "c6i.8xlarge", "c6in.8xlarge")

# The titles of panels, for notebooks that look a number up.
PUBLISHED, UNFILTERED, DESCRIBED, MEDIAN, TAIL, MAKERS, GENERATIONS = map(
    catalog.paper("nitro").panel,
    ("published", "unfiltered", "described", "median", "tail", "makers", "generations"),
)

INTEL, AMD, GRAVITON = "Intel (c6i)", "AMD (c6a)", "Graviton (c6g)"

"""The series and places by which the claims find the figures' points."""

LL, LLP, LNE = "LL: local", "LLP: local, proxied", "LNE: local, enclave"
N, NNE = "N: network", "NNE: network, enclave"

INGRESS, EGRESS = "Into the enclave", "Out of the enclave"
# The instance types of Figure 6, from the smallest.
SIZES = ("c6i.2xlarge", "c6i.4xlarge", "c6i.8xlarge", "c6in.8xlarge")

INTEL, AMD, GRAVITON = "Intel (c6i)", "AMD (c6a)", "Graviton (c6g)"

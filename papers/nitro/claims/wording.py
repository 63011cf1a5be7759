"""Our tests of the paper's phrases that have no number."""

from teecost.claims.stated import about, at_least, at_most

# Of a gain in percent.
HIGHER = at_least("0", "%")
NO_HIGHER = at_most("0", "%")
# Of a share in percent.
THE_SAME = about("100", "%")
# Of a ratio's decimal logarithm, which has to round to one.
AN_ORDER = about("1", "order of magnitude")

# What the paper compares VSOCK with, in Gbit/s.
FASTEST_NETWORK = 200

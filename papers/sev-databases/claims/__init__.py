"""The claims of Qiu et al. Without raw data, `compute` only ever judges a campaign.

Claims on disks are judged only on a disk with `beside:`, and those on netperf only on the link
`same zone`. With several engines, those on TPC-H are judged on CockroachDB, or else on PostgreSQL.
"""

from . import microbenchmarks, olap, oltp

CLAIMS = [*microbenchmarks.CLAIMS, *oltp.CLAIMS, *olap.CLAIMS]

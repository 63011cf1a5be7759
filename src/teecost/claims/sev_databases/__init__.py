"""The claims of Qiu et al. Without raw data, `compute` only ever judges a campaign."""

from teecost.claims.sev_databases import microbenchmarks, olap, oltp

CLAIMS = [*microbenchmarks.CLAIMS, *oltp.CLAIMS, *olap.CLAIMS]

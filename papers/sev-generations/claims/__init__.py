"""The claims of Yan and Gopalan. They published no raw data, so only arithmetic can be checked.

A claim is judged only by what the paper measured for it: a guest of its size, or a VM of your own
where it names no size. Redis also needs a `client` on another host, iperf3 a launched guest whose
`client` is its own host, and STREAM the paper's array size. `npb-without-pinning` and the two
claims on the physical link are never judged.
"""

from teecost.claims.claim import Claim

from . import benchmarks, testbed

CLAIMS: list[Claim] = [*testbed.CLAIMS, *benchmarks.CLAIMS]

"""The claims of the sgx paper, a module for each group of sections.

Our test of words for equality, such as "similar" or "on par", is about 100 % of the other side.

Only a comparison with an `sgx` target judges a claim of this paper. A claim that names sizes needs
the `paper` scale. One that names Plain CPU M also needs an `ssbd` comparison on the baseline's
host.
"""

from . import joins, mitigation, queries, runtime, scans

CLAIMS = [*joins.CLAIMS, *mitigation.CLAIMS, *runtime.CLAIMS, *scans.CLAIMS, *queries.CLAIMS]

"""python -m teecost.papers.sgx.cost [CAMPAIGN [SCALE]] prints the cost model's errors."""

import sys

from teecost.analysis.points import Results
from teecost.errors import TeecostError

from . import errors

if len(sys.argv) > 3 or any(word.startswith("-") for word in sys.argv[1:]):
    sys.exit(__doc__)
try:
    results = Results(*sys.argv[1:])
    found = errors.sources(results)
except TeecostError as error:
    sys.exit(str(error))
for evidence in found:
    if not evidence.lacking:
        print(errors.listing(evidence).to_string(index=False), end="\n\n")
    print(errors.finding(evidence), end="\n\n")
if len(found) == 1:
    print(
        f"The campaign '{results.campaign}' has no pairs of joins or queries. "
        "Measure them with only=histogram,random,scan,patterns,join,query."
    )

"""python -m teecost.published DIR [PAPER...] rewrites statistics.csv from the raw files in DIR."""

import sys
from pathlib import Path

from teecost.published.verify import rewrite

if len(sys.argv) < 2:
    sys.exit(__doc__)
rewrite(Path(sys.argv[1]), sys.argv[2:])

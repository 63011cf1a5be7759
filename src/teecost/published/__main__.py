"""Writes a paper's runs.parquet and statistics.csv anew, from its authors' raw files."""

import argparse
import sys
from pathlib import Path

from teecost.errors import TeecostError
from teecost.published.verify import rewrite

parser = argparse.ArgumentParser("python -m teecost.published", description=__doc__)
parser.add_argument("folder", type=Path, metavar="DIR", help="it has a subfolder for each paper")
parser.add_argument("papers", nargs="*", metavar="PAPER", help="by default, all that DIR has")
given = parser.parse_args()
try:
    rewrite(given.folder, given.papers)
except TeecostError as error:
    sys.exit(f"teecost: {error}")

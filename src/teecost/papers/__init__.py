"""Finds and checks the papers. Each paper's own folder is imported below this package too."""

import sys

from teecost.papers.finder import Finder

sys.meta_path.append(Finder())

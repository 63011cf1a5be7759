"""What trusted execution costs a database. The public interface is `load` and `overhead`."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from teecost.papers.finder import Finder

if TYPE_CHECKING:
    from teecost.analysis.load import load
    from teecost.analysis.stats import overhead

__all__ = ["load", "overhead"]

sys.meta_path.insert(0, Finder())

# Imported on first use: the command line and the Snakefile should not wait for pandas.
_HOMES = {"load": "teecost.analysis.load", "overhead": "teecost.analysis.stats"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'teecost' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__

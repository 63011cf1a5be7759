"""What trusted execution costs a database. The public interface is `load` and `overhead`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from teecost.analysis.load import load
    from teecost.analysis.stats import overhead

__all__ = ["load", "overhead"]


def __getattr__(name: str) -> Any:
    """Import them on first use: the command line and the Snakefile should not wait for pandas."""
    if name not in __all__:
        raise AttributeError(f"module 'teecost' has no attribute {name!r}")
    from teecost.analysis import load, stats

    return load.load if name == "load" else stats.overhead

"""The raw files of the Nitro paper. They have no licence, so only statistics of them ship."""

from teecost.published.nitro.figures import statistics
from teecost.published.nitro.files import read

__all__ = ["read", "statistics"]

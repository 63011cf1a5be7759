"""Reads the raw files of the sgx paper. Its notebooks lead from those rows to the figures."""

from .files import read
from .undrawn import for_claims

__all__ = ["for_claims", "read"]

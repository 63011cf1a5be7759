"""The names that the notebook shares with the reader and the claims."""

from .names import JEMALLOC, MALLOC

__all__ = ["JEMALLOC", "MALLOC"]

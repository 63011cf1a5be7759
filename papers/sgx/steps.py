"""What this paper's notebooks call, where pandas would take too many lines."""

from .setup import CACHES

__all__ = ["CACHES"]

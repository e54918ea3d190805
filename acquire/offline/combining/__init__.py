"""Several plates' sessions as one set of tables, and one report."""

from .combine import Combined, combine

__all__ = ["Combined", "combine"]

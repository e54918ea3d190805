"""What users read: a session's tables and summary, and the files that hold them."""

from .files import write_results
from .view import SessionView

__all__ = ["SessionView", "write_results"]

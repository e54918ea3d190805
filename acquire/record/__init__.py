"""The session folder: its log, images and tables, and how to open it."""

from .folder import SessionFolder, input_files, refuse_if_used
from .results import write_results
from .sources import keep_source, read_source
from .stored import StoredSession, open_session
from .view import SessionView

__all__ = [
    "SessionFolder",
    "SessionView",
    "StoredSession",
    "input_files",
    "keep_source",
    "open_session",
    "read_source",
    "refuse_if_used",
    "write_results",
]

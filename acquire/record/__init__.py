"""The session folder as bytes: its log, its images and its copies of the plan's files."""

from .folder import SessionFolder, input_files, refuse_if_used, session_folder
from .sources import keep_date, keep_source, read_date, read_source

__all__ = [
    "SessionFolder",
    "input_files",
    "keep_date",
    "keep_source",
    "read_date",
    "read_source",
    "refuse_if_used",
    "session_folder",
]

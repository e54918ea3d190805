"""Windows' habits with files, on any system."""

import os
from collections import Counter
from pathlib import Path


class Scanner:
    """Holds each file in a folder through its first `tries` renames, as a virus scanner does.

    Attributes
    ----------
    private_folders
        Those that were made for their owner alone, which Windows hands down to their contents.
    """

    def __init__(self, monkeypatch, folder, tries=2):
        self.refusals = 0
        self.private_folders = set()
        self._folder = folder
        self._tries = tries
        self._tried = Counter()
        self._mkdir = os.mkdir
        for name in ("rename", "replace", "link"):
            monkeypatch.setattr(os, name, self._refusing(getattr(os, name)))
        monkeypatch.setattr(os, "mkdir", self._noting_mkdir)

    def _refusing(self, move):
        def refusing(source, target, **options):
            if Path(source).is_relative_to(self._folder):
                self._tried[source] += 1
                if self._tried[source] <= self._tries:
                    self.refusals += 1
                    raise PermissionError(13, "in use by another process")
                del self._tried[source]
            return move(source, target, **options)

        return refusing

    def _noting_mkdir(self, path, mode=0o777, **options):
        if mode == 0o700 and Path(path).is_relative_to(self._folder):
            self.private_folders.add(path)
        return self._mkdir(path, mode, **options)

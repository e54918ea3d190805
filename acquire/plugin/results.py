"""The buttons with which a user leaves: the report, the exports and the folder."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from napari.utils.notifications import show_info
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QMenu, QPushButton, QWidget

from ..export import Exported, export
from ..report import write_report
from ..session import StoredSession
from .apart import in_another_process
from .fields import plain
from .tasks import Lane, notify
from .widgets import button, choose_path, row

T = TypeVar("T")

_EACH_CELL = "cells"
# For each format: the menu's words, what is suggested after the session's name, and the ending.
_EXPORTS = {
    "xlsx": ("Tables for Excel…", ".xlsx", ".xlsx"),
    "ome-zarr": ("Images as an OME-Zarr plate…", ".ome.zarr", ".zarr"),
    "cellprofiler": ("Images for CellProfiler…", "-cellprofiler.csv", ".csv"),
    "masks": ("Cell masks…", "-masks", ""),
    "positions": ("Position list for Micro-Manager…", ".pos", ".pos"),
    _EACH_CELL: ("A position for each cell…", "-cells.pos", ".pos"),
}


class Results(QWidget):
    """Writes on `lane`, after any answers that are on their way."""

    def __init__(self, lane: Lane) -> None:
        super().__init__()
        self.session: StoredSession | None = None
        self._lane = lane
        self.report = button("Report", self._report, "Bring the report up to date, and open it")
        self.folder = button("Folder", self._folder, "Open the folder, which has calls.csv")
        self.export, self.formats = QPushButton("Export"), QMenu(self)
        for name, (text, *_) in _EXPORTS.items():
            self.formats.addAction(text, partial(self._choose, name))
        self.export.setMenu(self.formats)
        self.setLayout(row(self.report, self.export, self.folder))

    def _report(self) -> None:
        assert self.session is not None
        self._write(self.report, partial(write_report, self.session.folder), self._open)

    def _folder(self) -> None:
        assert self.session is not None
        self._open(self.session.folder)

    def _open(self, path: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            show_info(plain(f"No program opened {path}. Open it by hand."))

    def _choose(self, name: str) -> None:
        assert self.session is not None
        folder = self.session.folder
        suggested = folder.with_name(folder.name + _EXPORTS[name][1])
        write = partial(self.export_as, folder, name)
        choose_path(self.parentWidget() or self, "Export as", write, save_as=suggested)

    def export_as(self, folder: Path, name: str, out: Path) -> None:
        """Export the session in this folder, in the format of this name."""
        # The dialog would not add the ending to a name with a dot in it, such as "0.5 µM".
        if not out.name.lower().endswith(ending := _EXPORTS[name][2]):
            out = out.with_name(out.name + ending)

        def tell(done: Exported) -> None:
            show_info(plain("\n".join([f"Exported {done.summary}: {out}", *done.notes])))

        to, per = ("positions", "cell") if name == _EACH_CELL else (name, "field")
        self._write(self.export, partial(export, folder, to, out, per=per), tell)

    def _write(
        self, pressed: QPushButton, work: Callable[[], T], then: Callable[[T], None]
    ) -> None:
        """The buttons wait meanwhile, and the one that was pressed says why."""
        words = pressed.text()

        def finish(tell: Callable[[Any], None], outcome: object) -> None:
            pressed.setText(words)
            self.setEnabled(True)
            tell(outcome)

        pressed.setText("Writing…")
        self.setEnabled(False)
        job = partial(in_another_process, work)
        self._lane.add(job, partial(finish, then), partial(finish, notify))

"""The buttons with which a user leaves: the report, the exports and the folder."""

from functools import partial
from pathlib import Path

from napari.utils.notifications import show_info
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QMenu, QPushButton, QWidget

from ..export import Exported, export
from ..report import write_report
from ..session import StoredSession
from .fields import plain
from .tasks import Lane, in_another_process, notify
from .widgets import button, choose_path, row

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
        self.setEnabled(False)
        work = partial(write_report, self.session.folder)
        self._lane.add(partial(in_another_process, work), self._open, self._fail)

    def _folder(self) -> None:
        assert self.session is not None
        self._open(self.session.folder)

    def _open(self, path: Path) -> None:
        self.setEnabled(True)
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
            self.setEnabled(True)
            show_info(plain("\n".join([f"Exported {done.summary}: {out}", *done.notes])))

        self.setEnabled(False)
        to, per = ("positions", "cell") if name == _EACH_CELL else (name, "field")
        work = partial(export, folder, to, out, per=per)
        self._lane.add(partial(in_another_process, work), tell, self._fail)

    def _fail(self, error: BaseException) -> None:
        self.setEnabled(True)
        notify(error)

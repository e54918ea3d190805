"""Opens napari with the dock. This module can be imported without napari."""

from __future__ import annotations

import gc
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, NextfieldError

if TYPE_CHECKING:
    from napari import Viewer

    from .dock import Dock

_INSTALL = 'Install the gui extra: in the nextfield folder, run pip install ".[gui]"'


def launch(path: Path | None = None) -> None:
    """Show the window, with a plan or a session if one is given, until it is closed."""
    if path is not None and not path.exists():
        raise InputError(f"{path} does not exist. Name a plan's file or a session's folder.")
    if not (find_spec("napari") and find_spec("qtpy")):
        raise NextfieldError(f"The window needs napari. {_INSTALL}")
    try:
        import qtpy.QtWidgets  # noqa: F401
    except ImportError as error:
        raise NextfieldError(f"Qt could not be loaded ({error}). {_INSTALL}") from None
    displays = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, displays)):
        # Qt would abort the process.
        raise NextfieldError("There is no display. Use a desktop, or `nextfield run` without one.")
    import napari

    _viewer, dock = open_window()
    if path is not None:
        dock.open(path)
    napari.run()


def open_window() -> tuple[Viewer, Dock]:
    """A new napari window, and its dock."""
    import napari

    viewer = napari.Viewer(title="nextfield")
    dock = dock_of(viewer)
    dock.add_usual_layers()
    # A full collection holds up every thread. This spares it the objects of all the imports.
    gc.freeze()
    return viewer, dock


def dock_of(viewer: Viewer) -> Dock:
    """A window's dock, which is opened if need be."""
    frame, dock = viewer.window.add_plugin_dock_widget("nextfield", "Image a plate")
    frame.show()
    return dock

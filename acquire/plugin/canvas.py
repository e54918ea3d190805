"""Shows one field in napari, in a fixed set of layers that are refilled."""

import string
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image
from napari.viewer import Viewer
from qtpy.QtCore import QObject, QTimer
from qtpy.QtGui import QGuiApplication

from ..plan import Channel
from ..report.outlines import COLOURS
from .fields import CHOSEN, OUTLINES, Field, layer_settings
from .track_layer import TrackLayer
from .widgets import Signal

_OURS = "nextfield"
_NEW = "not shown yet"
_STEP_MS = 60
_CLICK_PX = 3
_LINES = "cell, ring, nucleus"
_LINE_COLOURS = {
    "name": _LINES,
    "colors": np.array([(0, 0, 0), *COLOURS.values(), (255, 80, 255)]) / 255,
}
_LETTERS = string.ascii_letters + string.digits + " ,.:µ"


class Canvas(QObject):
    """The layers of the field on show. Users may hide, restyle or delete them.

    napari takes a tenth of a second to add a layer, and nearly as long to draw it first or to give
    it another size. So each such step has its own turn of the event loop, and layers are kept from
    one session to the next.

    Attributes
    ----------
    settled
        Set while no step is due.
    """

    clicked = Signal(str, float, float)
    """A well and a stage position, on a map."""
    cell_clicked = Signal(object, int)
    """The `Paths` on show, and the track that was clicked, or 0 for bare glass."""
    wound = Signal(object, int)
    """The `Paths` on show, and the round to which napari's own slider was moved."""

    def __init__(self, viewer: ViewerModel, parent: QObject) -> None:
        super().__init__(parent)
        self.settled = threading.Event()
        self.settled.set()
        self._viewer = viewer
        self._overlays: Any = viewer.canvas.overlays
        self._field = Field("", {})
        self._extent: object = None
        self._has_overlays = False
        self._units = ""
        """Unknown at first, since an earlier dock may have left its layers."""
        self._unfilled: list[str] = []
        self._timer = QTimer(self, interval=_STEP_MS, singleShot=True)
        self._timer.timeout.connect(self._step)
        self._tracks = TrackLayer(viewer, self.wound.emit)
        viewer.mouse_drag_callbacks.append(self._press)
        self._warm_up()

    def show(self, field: Field) -> None:
        """Replace the field on show."""
        self._field = field
        if field.paths is None and self._tracks.is_due(field):  # Its units may not be this field's.
            self._tracks.fill(field)
        self._follow_units()
        self._rename()
        # The bottom layer comes last, since the view is then fitted to them all.
        self._unfilled += [key for key in reversed(self._layers()) if key not in self._unfilled]
        if self._extent is not None or not field.pixels:
            while self._unfilled:
                self._fill_next()
        self._overlays.text.text = field.title
        self.settled.clear()
        if not self._timer.isActive():
            self._timer.start()

    def blank(self, channels: Sequence[Channel], *, assumed: bool = False) -> None:
        """Have dark layers ready for these channels, whose pixel size may be only `assumed`."""
        self._extent = None
        for layer in self._layers().values():  # another plate's contrast is no guide
            layer.metadata["limits"] = list(layer.contrast_limits)
        self.show(Field("", layer_settings(channels, 1.0, assumed=assumed)))

    def add_usual_layers(self) -> None:
        """Add the layers that most plans need at once, so that starting a run only renames them."""
        channels = [
            Channel(name=role, preset=role, exposure_ms=1, role=role)
            for role in ("pattern", "nuclei")
        ]
        self.blank(channels, assumed=True)
        while not self.settled.is_set():
            self._step()

    def stop(self) -> None:
        """Touch the viewer no more."""
        self._timer.stop()
        self.settled.set()
        self._tracks.stop()
        self._viewer.mouse_drag_callbacks.remove(self._press)

    def _press(self, _: ViewerModel, event: Any) -> Iterator[None]:
        """napari takes this on at each move of the mouse, and when its button is let go."""
        field, (row, column), began = self._field, event.position[-2:], np.array(event.pos)
        is_click = event.button == 1
        yield
        while event.type == "mouse_move":
            is_click &= abs(event.pos - began).max() <= _CLICK_PX
            yield
        if (place := field.place) and is_click:
            x_um, y_um = place.x_um + column * place.unit_um, place.y_um + row * place.unit_um
            self.clicked.emit(place.well, x_um, y_um)
        elif field.paths and is_click:
            place_px = np.divide((row, column), next(iter(field.layers.values()))["scale"])
            self.cell_clicked.emit(field.paths, field.paths.track_at(place_px))

    def _warm_up(self) -> None:
        """Have napari do all that is slow the first time while the dock opens, not in a run."""
        layer = Image(np.zeros((1, 1), np.uint16), units="µm")
        if isinstance(self._viewer, Viewer) and QGuiApplication.platformName() != "offscreen":
            text, bar = self._overlays.text, self._overlays.scale_bar
            before = text.text, text.visible, bar.visible
            text.text, text.visible, bar.visible = _LETTERS, True, True
            if is_empty := not self._viewer.layers:
                self._viewer.layers.append(layer)
            self._viewer.screenshot(flash=False)
            if is_empty:
                self._viewer.layers.remove(layer)
            text.text, text.visible, bar.visible = before

    def _follow_units(self) -> None:
        """Draw a scale bar only for a known pixel size. napari wants one unit for all layers."""
        units = next((settings["units"] for settings in self._field.layers.values()), self._units)
        if units != self._units:
            self._units = units
            for layer in self._layers().values():
                layer.units = units
            self._overlays.scale_bar.visible = units == "µm"

    def _rename(self) -> None:
        """Give each channel the layer that has its colour, whatever channel that showed before."""
        channels = {one["colormap"]: (key, one["name"]) for key, one in self._field.layers.items()}
        if len(channels) < len(self._field.layers):
            return  # Where colours repeat, a colour does not identify a channel.
        for key, layer in self._layers().items():
            wanted, name = channels.get(layer.metadata["colormap"], (key, ""))
            if key not in (OUTLINES, wanted) and wanted not in self._layers():
                layer.metadata[_OURS], layer.name = wanted, name

    def _layers(self) -> dict[str, Any]:
        return {one.metadata[_OURS]: one for one in self._viewer.layers if _OURS in one.metadata}

    def _settings(self) -> dict[str, dict[str, Any]]:
        """The wanted layers, from the bottom up."""
        channels = dict(self._field.layers)
        outlines = {"name": "cell outlines", "colormap": _LINES, "opacity": 0.6}
        return channels | {OUTLINES: next(iter(channels.values())) | outlines}

    def _fits(self, key: str, layer: Any) -> bool:
        return self._settings().get(key, {}).get("colormap") == layer.metadata["colormap"]

    def _fill_next(self) -> None:
        layer = self._layers().get(key := self._unfilled.pop(0))
        if layer is not None and self._fits(key, layer):
            self._fill(key, layer)

    def _step(self) -> None:
        layers, order = self._layers(), list(self._settings())
        if self._unfilled:
            self._fill_next()
        elif added := [layer for layer in layers.values() if _NEW in layer.metadata]:
            del added[0].metadata[_NEW]
            added[0].visible = True
            if self._field.pixels:
                # napari does not learn a layer's new size while it is hidden.
                added[0].refresh()
                self._viewer.reset_view()
            if order[0] in layers:
                self._viewer.layers.selection.active = layers[order[0]]
        elif stale := [layer for key, layer in layers.items() if not self._fits(key, layer)]:
            self._viewer.layers.remove(stale[0])
        elif missing := [key for key in order if key not in layers]:
            above = [layers[key] for key in order[order.index(missing[0]) :] if key in layers]
            place = min(map(self._viewer.layers.index, above), default=len(self._viewer.layers))
            self._add(missing[0], place)
        elif self._tracks.is_due(self._field):
            self._tracks.fill(self._field)
        elif not self._has_overlays:
            self._has_overlays = True
            self._overlays.scale_bar.visible = self._units == "µm"
            self._overlays.text.update({"font_size": 11, "position": "top_left", "visible": True})
        else:
            self.settled.set()
            return
        self._timer.start()

    def _add(self, key: str, place: int) -> None:
        settings = self._settings()[key]
        dark = np.zeros((1, 1), np.uint8 if key == OUTLINES else np.uint16)
        limits = (0, CHOSEN if key == OUTLINES else 1)
        shown = settings | {"colormap": _LINE_COLOURS} if key == OUTLINES else settings
        layer = Image(dark, contrast_limits=limits, visible=False, **shown)
        layer.metadata = {_OURS: key, "colormap": settings["colormap"], "limits": [*limits]}
        layer.metadata[_NEW] = True
        self._viewer.layers.insert(place, layer)
        self._fill(key, layer)

    def _place_along_z(self, layer: Any, step_um: float) -> None:
        """Centre a stack on z = 0, where the slider starts, so that all channels line up."""
        first_um, dims = -step_um * (len(layer.data) - 1) / 2, self._viewer.dims
        if (layer.scale[0], layer.translate[0]) != (step_um, first_um):
            layer.scale, layer.translate = (step_um, *layer.scale[1:]), (first_um, 0, 0)
            dims.set_axis_label(dims.ndim - 3, "z")
            dims.set_point(dims.ndim - 3, 0)

    def _fill(self, key: str, layer: Any) -> None:
        field, settings = self._field, self._settings()
        is_bottom, scale = key == next(iter(settings)), settings[key]["scale"]
        shape = next((pixels.shape[-2:] for pixels in field.pixels.values()), None)
        if (pixels := field.pixels.get(key)) is None:
            # A channel that was not taken here must not show the last field's cells. The bottom
            # layer has the field's size: the others add to it, and would vanish on a white canvas.
            size = shape if is_bottom and shape else (1, 1)
            pixels = np.full(size, min(layer.contrast_limits[0], 0), layer.dtype)
        if (step_um := field.steps_um.get(key)) and shape:
            # A stack's layer keeps its slider at a field where that channel was not taken.
            pixels = pixels.reshape(-1, *pixels.shape[-2:])
        if pixels.ndim != layer.ndim:
            layer.data = np.zeros((1,) * pixels.ndim, layer.dtype)
            layer.units = self._units
        if pixels.size > 1 or layer.data.size > 1:
            layer.data = pixels
        if shape and tuple(layer.scale[-2:]) != scale:
            layer.scale = (*layer.scale[:-2], *scale)
        if step_um and pixels.size > 1 and layer.ndim == 3:
            self._place_along_z(layer, step_um)
        # The contrast follows each image, until the user sets it.
        if key in field.limits and list(layer.contrast_limits) == layer.metadata["limits"]:
            (lowest, highest), (low, high) = layer.contrast_limits_range, field.limits[key]
            if low < lowest or high > highest:
                layer.contrast_limits_range = min(lowest, low), max(highest, 2 * high - low)
            layer.contrast_limits = low, high
            layer.metadata["limits"] = list(layer.contrast_limits)
        if is_bottom and shape and (shape, scale) != self._extent:
            self._extent = shape, scale
            self._viewer.reset_view()

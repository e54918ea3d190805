"""The Tracks layer of the field on show, whose axis of time is the field's visits."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Tracks

from .fields import Field, Paths

_OURS = "nextfield tracks"


class TrackLayer:
    """Keeps one layer while fields have tracks. Users may hide, restyle or delete it.

    Parameters
    ----------
    wound
        Is told of the round to which the user has moved napari's own slider.
    """

    def __init__(self, viewer: ViewerModel, wound: Callable[[Paths, int], object]) -> None:
        self._viewer = viewer
        self._wound = wound
        self._paths: Paths | None = None
        self._is_filling = False
        viewer.dims.events.point.connect(self._on_slider)

    def stop(self) -> None:
        """Listen to the viewer no more."""
        self._viewer.dims.events.point.disconnect(self._on_slider)

    def is_due(self, field: Field) -> bool:
        """Whether the layer has yet to be brought up to this field."""
        return field.paths is not self._paths or (field.paths is None) != (self._layer() is None)

    def fill(self, field: Field) -> None:
        """Show a field's tracks up to its visit, or take the layer away if it has none."""
        layer, paths = self._layer(), field.paths
        self._is_filling = True
        try:
            if paths is None:
                if layer is not None:
                    self._viewer.layers.remove(layer)
            else:
                self._show(layer, paths, field)
        finally:
            self._paths = paths
            self._is_filling = False

    def _layer(self) -> Any:
        return next((one for one in self._viewer.layers if _OURS in one.metadata), None)

    def _show(self, layer: Any, paths: Paths, field: Field) -> None:
        # napari cannot draw a layer without tracks, and a lone point shows nothing.
        data = paths.sightings_px if len(paths.sightings_px) else np.array([[0, paths.round, 0, 0]])
        if field.steps_um:  # The stacks' axis comes between time and the picture's.
            data = np.insert(data, 2, 0, axis=1)
        settings = next(iter(field.layers.values()))
        scale = (*[1.0] * (data.shape[1] - 3), *settings["scale"])
        units = ("pixel", *[settings["units"]] * (data.shape[1] - 2))
        if layer is not None and layer.metadata[_OURS] != (scale, units):
            self._viewer.layers.remove(layer)
            layer = None
        if layer is None:
            active = self._viewer.layers.selection.active
            metadata = {_OURS: (scale, units)}
            layer = Tracks(data, name="tracks", scale=scale, units=units, metadata=metadata)
            self._viewer.layers.append(layer)
            self._viewer.layers.selection.active = active
        elif not np.array_equal(layer.data, data):
            layer.data = data
        drawn = {*data[:, 0].tolist()}
        graph = {one: [mother] for one, mother in paths.parents.items() if {one, mother} <= drawn}
        if graph != layer.graph:
            layer.graph = graph
        dims = self._viewer.dims
        dims.set_axis_label(dims.ndim - layer.ndim, "visit")
        dims.set_point(dims.ndim - layer.ndim, paths.round)

    def _on_slider(self) -> None:
        layer, dims = self._layer(), self._viewer.dims
        if self._is_filling or self._paths is None or layer is None or dims.ndim < layer.ndim:
            return
        wanted = round(dims.point[dims.ndim - layer.ndim])
        rounds = self._paths.sightings_px[:, 1]
        # The slider cannot reach a visit at which no cell was seen, so it stands at the nearest.
        shown = np.clip(self._paths.round, rounds.min(), rounds.max()) if len(rounds) else wanted
        if wanted != shown:
            self._wound(self._paths, wanted)

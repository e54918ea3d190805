"""The sample in napari's File menu."""

from typing import Any

import numpy as np

from ..session import demo_plan
from ..specimens import SyntheticPlate, open_specimen
from .fields import contrast_limits, layer_settings


def synthetic_fields() -> list[tuple[Any, ...]]:
    """A field of each of the demo plate's classes, with a layer for each channel."""
    plan = demo_plan()
    plate = open_specimen(plan)
    assert isinstance(plate, SyntheticPlate)
    wells = {name: well for well, name in plate.controls.items()}
    # Some fields are empty, so each well gives the fullest of its first three.
    fields = [
        (well, int(np.argmax([plate.masks(well, field)[0].max() for field in range(3)])))
        for well in wells.values()
    ]
    settings = layer_settings(plan.channels, plate.pixel_size_um)
    layers = []
    for channel in plan.channels:
        stack = np.stack(
            [plate.expose(*at, channel.name, exposure_ms=channel.usual_ms) for at in fields]
        )
        about = {"contrast_limits": contrast_limits(stack), "metadata": {"classes": list(wells)}}
        layers.append((stack, settings[channel.name] | about, "image"))
    return layers

"""A survey's map of a well, as a field for the canvas. Nothing here touches Qt."""

from dataclasses import dataclass

import numpy as np
from skimage.draw import disk

from ..events import Started
from ..report.survey import aimed_at_um, doubted_um, images_of, well_map
from ..report.wording import count
from ..results import SessionView
from ..stages.survey.outcomes import REFUTED, UNCONFIRMED
from .fields import OUTLINES, Field, Place, contrast_limits, layer_settings
from .snapshot import Snapshot, Visit

_MOST_PX = 1600
_RING_UM = 20.0
Places = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class MapOf:
    """All that decides a map, so that it is drawn again when that changes."""

    well: str
    images: Visit
    targets_um: Places
    refuted_um: Places = ()
    unconfirmed_um: Places = ()

    @classmethod
    def at(cls, snapshot: Snapshot, well: str) -> "MapOf":
        """The map of a well in a survey, or in a close run."""
        started = snapshot.started
        table = snapshot.tables["targets"]
        if started.survey:
            doubted = (doubted_um(started, table, well, name) for name in (REFUTED, UNCONFIRMED))
            each = aimed_at_um(started, well), *doubted
            return cls(well, (), *(tuple(map(tuple, places.tolist())) for places in each))
        visits = snapshot.visits.get(well, {}).values()
        own = table.loc[table["well"] == well]
        images = tuple(image for visit in visits for image in visit)
        return cls(well, images, tuple(zip(own["x_um"], own["y_um"], strict=True)))


def has_maps(started: Started) -> bool:
    """Whether the session is a survey, or rests on one."""
    return bool(started.survey or started.close_plan)


def load_map(session: SessionView, wanted: MapOf) -> Field:
    """Read the pictures, and put a ring around each target."""
    started, survey = session.state.started, session.survey or session
    images = images_of(survey, wanted.well) if started.survey else wanted.images
    found = well_map(survey, images, started.optics, _MOST_PX)
    channels, assumed = survey.plan.channels, started.optics.pixel_size_assumed
    layers = layer_settings(channels, found.step_um if found else 1, assumed=assumed)
    if found is None:
        return Field(f"{wanted.well} has no pictures in the survey", layers)
    limits = {name: contrast_limits(_seen(one)) for name, one in found.pixels.items()}
    pixels = {name: np.nan_to_num(one, nan=limits[name][0]) for name, one in found.pixels.items()}
    rings = np.zeros(next(iter(pixels.values())).shape, np.uint8)
    width_px = max(max(rings.shape) / 300, 1.5)
    radius_px = max(_RING_UM / found.step_um, 3 * width_px)
    for place_um in wanted.targets_um:
        ((column, row),) = found.place_px(np.array(place_um))
        ring = np.zeros_like(rings)
        ring[disk((row, column), radius_px, shape=rings.shape)] = 1
        ring[disk((row, column), radius_px - width_px, shape=rings.shape)] = 0
        rows, columns = np.nonzero(ring)
        if place_um in wanted.unconfirmed_um:
            ring[rows, columns] = np.sin(6 * np.arctan2(rows - row, columns - column)) > 0
        if place_um in wanted.refuted_um:
            rows, columns = disk((row, column), radius_px, shape=rings.shape)
            ring[rows, columns] |= np.abs(rows - row + columns - column) < width_px
        rings |= ring
    title = f"The survey of {wanted.well}: {count(len(wanted.targets_um), 'target')}"
    if wanted.refuted_um:
        title += f"\n{len(wanted.refuted_um)} refuted by close pictures (struck through)"
    if wanted.unconfirmed_um:
        title += f"\n{len(wanted.unconfirmed_um)} unconfirmed (dashed)"
    place = None
    if started.close_plan:
        title += "\nA click adds or removes one"
        x_um, y_um = found.corner_um.tolist()
        place = Place(wanted.well, x_um, y_um, found.step_um if assumed else 1)
    return Field(title, layers, {**pixels, OUTLINES: rings}, limits, place=place)


def _seen(pixels: np.ndarray) -> np.ndarray:
    """The pixels that were imaged, as a square, from which to judge the contrast."""
    values = pixels[np.isfinite(pixels)]
    side = int(len(values) ** 0.5)
    return values[: side**2].reshape(side, side)

"""What the report and napari show of a survey: a map of each well, with its targets."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Polygon
from numpy.typing import NDArray
from skimage.transform import AffineTransform, downscale_local_mean, warp

from ...models.stats.arrays import Floats
from ..errors import NextfieldError
from ..events import Imaged, Started
from ..microscope import Optics
from ..results import SessionView
from ..stages.survey.outcomes import REFUTED, UNCONFIRMED

_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_REPORT_PX = 520
_MARKS = {REFUTED: "×", UNCONFIRMED: "?"}


@dataclass(frozen=True, eq=False)
class WellMap:
    """A survey's pictures side by side. Columns run along the stage's X, and rows along its Y.

    Attributes
    ----------
    corner_um
        The stage position of the first pixel.
    """

    pixels: dict[str, NDArray[np.float32]]
    corner_um: Floats
    step_um: float

    def place_px(self, places_um: Floats) -> Floats:
        """Stage positions as (column, row)."""
        return (np.reshape(places_um, (-1, 2)) - self.corner_um) / self.step_um


def well_map(
    survey: SessionView, images: Iterable[Imaged], turn: Optics, most_px: int
) -> WellMap | None:
    """A map of these pictures, of at most `most_px` a side. What was not seen is NaN.

    `turn` says how the camera lies, which a close run may know better than its survey did.
    """
    optics = survey.state.started.optics.model_copy(update={"orientation": turn.orientation})
    if not (images := [one for one in images if one.path]):
        return None
    centres_um = np.array([(one.x_um, one.y_um) for one in images])
    half_um = abs(optics.to_stage_um(_CORNERS * optics.shape[::-1])).max(axis=0)
    corner_um, size_um = centres_um.min(axis=0) - half_um, np.ptp(centres_um, axis=0) + 2 * half_um
    binning = math.ceil(size_um.max() / optics.pixel_size_um / most_px)
    step_um, maps = binning * optics.pixel_size_um, {}
    shape = tuple(np.ceil(size_um[::-1] / step_um).astype(int))
    for image, centre_um in zip(images, centres_um, strict=True):
        with suppress(NextfieldError):  # A lost picture leaves a gap.
            plane = survey.picture(image).astype(np.float32)
            middle_px = (np.array(plane.shape[::-1]) - binning) / 2 / binning
            rows, columns = (side // binning * binning for side in plane.shape)
            matrix = np.eye(3)
            matrix[:2, :2] = np.reshape(optics.orientation, (2, 2)).T
            matrix[:2, 2] = middle_px + matrix[:2, :2] @ (corner_um - centre_um) / step_um
            small = downscale_local_mean(plane[:rows, :columns], binning)
            laid = warp(small, AffineTransform(matrix), output_shape=shape, order=0, cval=np.nan)
            maps[image.channel] = np.fmax(maps.get(image.channel, laid), laid)
    return WellMap(maps, corner_um, step_um) if maps else None


def images_of(survey: SessionView, well: str) -> list[Imaged]:
    """All that a finished survey took of a well."""
    return [one for one in survey.state.progress.images.values() if one.well == well]


def aimed_at_um(started: Started, well: str) -> Floats:
    """A close run's targets in a well, at the survey's own stage positions."""
    assert started.survey is not None
    places_um = [(one.x_um, one.y_um) for one in started.survey.targets if one.well == well]
    return np.reshape(places_um, (-1, 2)) - started.survey.offset_um


def doubted_um(started: Started, targets: pd.DataFrame, well: str, status: str) -> Floats:
    """Those of them that are `refuted`, or `unconfirmed`, by the table of the targets."""
    assert started.survey is not None
    own = targets.loc[(targets["well"] == well) & (targets["status"] == status)]
    return own[["x_um", "y_um"]].to_numpy(float) - started.survey.offset_um


def draw_maps(session: SessionView, most: int) -> list[tuple[str, Figure]]:
    """The first wells with targets, each with its map. The session may be either half."""
    started, drawn = session.state.started, []
    try:
        survey = session.survey or session
    except NextfieldError:
        return []
    targets = session.targets
    wells = [*dict.fromkeys(targets["well"])]
    for well in sorted(wells, key=lambda name: name in session.state.controls)[:most]:
        pattern = [
            one for one in images_of(survey, well) if one.channel == survey.plan.pattern.name
        ]
        if found := well_map(survey, pattern, started.optics, _REPORT_PX):
            places_um, fields_um = targets.loc[targets["well"] == well, ["x_um", "y_um"]], []
            doubted = {}
            if started.survey:
                doubted = {name: doubted_um(started, targets, well, name) for name in _MARKS}
                places_um = aimed_at_um(started, well)
                frame_um = started.optics.to_stage_um(_CORNERS * started.optics.shape[::-1])
                fields_um = [
                    frame_um + np.subtract((site.x_um, site.y_um), started.survey.offset_um)
                    for site in session.layout.well(well).sites
                    if (well, site.field) in session.state.progress.visits
                ]
            drawn.append((well, _draw(found, np.asarray(places_um, float), doubted, fields_um)))
    return drawn


def _draw(
    found: WellMap, targets_um: Floats, marked_um: Mapping[str, Floats], fields_um: Sequence[Floats]
) -> Figure:
    (pixels,) = found.pixels.values()
    figure = Figure(figsize=(3, 3))
    axes = figure.add_axes((0, 0, 1, 1))
    low, high = np.nanpercentile(pixels, (10, 99.9))
    axes.imshow(pixels, cmap="gray", vmin=low, vmax=max(high, low + 1))
    columns, rows = found.place_px(targets_um).T
    axes.scatter(columns, rows, s=50, facecolors="none", edgecolors="#FFB000", linewidths=1)
    for status, places_um in marked_um.items():
        for column, row in found.place_px(places_um):
            mark = _MARKS[status]
            axes.annotate(mark, (column, row), (5, 3), textcoords="offset points", color="#FFB000")
    for corners_um in fields_um:
        axes.add_patch(Polygon(found.place_px(corners_um), fill=False, color="#56B4E9", lw=1))
    axes.set_axis_off()
    return figure

"""The lines around each cell, its nucleus and the ring that stands for its cytoplasm."""

import io
import math
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ...models.blocks import INTENSITY
from ...models.features import Field
from ...models.stats.arrays import Ints
from ..errors import InputError, SessionError
from ..results import SessionView
from ..results.gate import cells_within
from ..results.outlines import Outliner
from .examples import Example, data_address, stretch

CELL, RING, NUCLEUS = 1, 2, 3
COLOURS = {CELL: (170, 170, 170), RING: (255, 200, 0), NUCLEUS: (0, 200, 255)}
_SHOWN_PX = 384
# A picture in the report is about so many nuclei across.
_NUCLEI_ACROSS = 8


def legend(has_rings: bool) -> str:
    """What the colours stand for."""
    if not has_rings:
        return "Grey: the cells' outlines."
    return "Blue: the nucleus. From there to yellow: its ring of cytoplasm. Grey: the cell."


def lines_of(
    field: Field, shown: Any = np.s_[:, :], width_px: int = 1, only: Ints | None = None
) -> NDArray[np.uint8]:
    """`CELL`, `RING` or `NUCLEUS` on their edges and 0 elsewhere, at the pixels `shown`.

    With `only`, the other cells have no lines.
    """
    labels = field.labels[shown]
    if only is not None:
        labels = labels * np.isin(labels, only)
    lines = _edges(labels, width_px).astype(np.uint8) * np.uint8(CELL)
    if (compartments := field.compartments()) is not None:
        parts = compartments[shown]
        lines[_edges(labels * (parts > 0), width_px)] = RING
        lines[_edges(labels * (parts == 1), width_px)] = NUCLEUS
    return lines


def _edges(labels: NDArray[Any], width_px: int) -> NDArray[np.bool_]:
    edges = np.zeros(labels.shape, bool)
    edges[width_px:] = labels[width_px:] != labels[:-width_px]
    edges[:, width_px:] |= labels[:, width_px:] != labels[:, :-width_px]
    return edges


def paint(colours: NDArray[np.uint8], lines: NDArray[np.uint8]) -> None:
    """Draw `lines_of` a field into an RGB picture."""
    for kind, colour in COLOURS.items():
        colours[lines == kind] = colour


def outlined_examples(session: SessionView, wells: Iterable[str]) -> list[Example]:
    """Part of the fullest field of each well, in the readout's channel, with its lines.

    There are none of a cell table, of lost files, or where a script's own segmenter is needed.
    """
    if "columns" in session.state.started.measurer:
        return []
    examples = []
    with suppress(InputError):
        outliner = Outliner(session)
        for well in wells:
            with suppress(InputError, SessionError):
                examples += _of_well(session, outliner, well)
    return examples


def channel_shown(session: SessionView) -> str:
    """The channel whose intensity is the readout, or else the pattern."""
    plan = session.plan
    column = session.summary.get("readout", "").casefold()
    names = [one.name for one in plan.channels]
    own = (name for name in names if f"{INTENSITY}{name}.".casefold() in column)
    return next(own, plan.pattern.name)


def _of_well(session: SessionView, outliner: Outliner, well: str) -> list[Example]:
    state, channel = session.state, channel_shown(session)
    progress, optics = state.progress, state.started.optics
    candidates = [
        (key[1], block)
        for key, blocks in state.blocks.items()
        if key[0] == well and channel in progress.visits[key]
        for block in blocks.values()
        if block.per_cell and len(block)
    ]
    if not candidates:
        return []
    inside = cells_within(state, well)
    sizes = {key[1]: len(cells) for key, cells in (inside or {}).items()}
    number, block = max(candidates, key=lambda one: (sizes.get(one[0], 0), len(one[1])))
    visit = progress.visits[well, number]
    images = {name: progress.images[visit[name]] for name in {channel, *state.needs[block.name]}}
    planes = {name: session.picture(image) for name, image in images.items()}
    key = well, number, images[channel].round
    field = outliner.outlined(key, planes)
    shape = planes[channel].shape
    if outliner.measurer.nuclei and field.nuclei.count:
        side = _NUCLEI_ACROSS * field.nuclei.diameter_px
    else:
        side = 4 * math.sqrt(np.count_nonzero(field.labels) / len(block))
    side = min(max(round(side), 48), *shape)
    counted = None if inside is None else inside.get(key, np.zeros(0, int))
    centres = block.centres_px
    if counted is not None and len(counted):
        centres = centres[np.isin(block.cell_ids, counted)]
    centre = centres[np.hypot(*(centres - centres.mean(axis=0)).T).argmin()]
    corner = np.clip(centre - side / 2, 0, np.subtract(shape, side)).astype(int)
    shown = np.ix_(*(start + np.arange(_SHOWN_PX) * side // _SHOWN_PX for start in corner))
    colours = np.dstack([stretch(planes[channel])[shown]] * 3)
    paint(colours, lines_of(field, shown, only=counted))
    Image.fromarray(colours).save(buffer := io.BytesIO(), "PNG")
    width_um = None if optics.pixel_size_assumed else side * optics.pixel_size_um
    return [Example(data_address(buffer.getvalue(), "png"), well, number, width_um)]

"""The picture that a user looks at after a test shot: each channel, with the cells outlined."""

import io
import math

import numpy as np
from matplotlib.figure import Figure

from ....models.features import Field
from ...report.examples import stretch
from ...report.outlines import NUCLEUS, legend, lines_of, paint
from .visit import Visit

_PANEL_IN, _DPI = 5.0, 130
_CLIPPED = (255, 0, 255)


def draw_sheet(visit: Visit, field: Field | None, title: str) -> bytes:
    """A PNG with a panel for each channel."""
    pictures = list(visit.pictures.values())
    height, width = pictures[0].pixels.shape
    columns = len(pictures) if len(pictures) <= 3 else math.ceil(math.sqrt(len(pictures)))
    rows = math.ceil(len(pictures) / columns)
    tall_in = _PANEL_IN * min(height / width, 1.5) + 0.4
    figure = Figure(figsize=(_PANEL_IN * columns, tall_in * rows + 0.6), layout="constrained")
    # Pixels are repeated or skipped to about the panel's size, so that outlines stay a fine line.
    zoom = _PANEL_IN * _DPI / max(height, width)
    shown = np.ix_(*((np.arange(math.ceil(n * zoom)) / zoom).astype(int) for n in (height, width)))
    lines = None if field is None else lines_of(field, shown)
    for number, picture in enumerate(pictures, 1):
        colours = np.dstack([stretch(picture.pixels)[shown]] * 3)
        if picture.stats["clipped_area"]:
            colours[picture.pixels[shown] == np.nanmax(picture.pixels)] = _CLIPPED
        if lines is not None:
            paint(colours, lines)
        axes = figure.add_subplot(rows, columns, number)
        axes.imshow(colours)
        axes.set_title(f"{picture.channel.name}, {picture.exposure_ms:g} ms", parse_math=False)
        axes.set_axis_off()
    figure.suptitle(title, parse_math=False)
    colours = legend(has_rings=lines is not None and bool((lines == NUCLEUS).any()))
    figure.supxlabel(f"{colours} Magenta: clipped pixels.", fontsize="medium", wrap=True)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_DPI)
    return buffer.getvalue()

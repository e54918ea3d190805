"""A figure as a file, and a user's words in a figure."""

import io
import warnings
from typing import Any

from matplotlib.figure import Figure


def as_png(figure: Figure, **options: Any) -> bytes:
    """The figure, with the `options` of `savefig`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the report has it as text.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="png", **options)
    return buffer.getvalue()


def as_text(name: str, most: int = 40) -> str:
    """A user's name, kept from being read as a formula or from crowding out the picture."""
    short = name if len(name) <= most else f"{name[: most - 1]}…"
    return short.replace("$", r"\$")

"""What all the charts share: their axes, their colours, and a user's words in them."""

import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

LINE = "#2F5F98"
ACCENT = "#D9661F"
QUIET = "#8A9099"
PERCENT = FuncFormatter(lambda value, _: f"{100 * value:.3g}%")
LARGE_IN = (5.2, 3.4)
SMALL_IN = (2.9, 1.9)
MOST_TOGETHER = 10
"""More curves than this cannot be told apart by their colours."""

_LETTERS_AN_INCH = 14


def chart(size_in: tuple[float, float]) -> tuple[Figure, Axes]:
    """Axes of this size. The figure grows around their labels when it is saved."""
    figure = Figure(figsize=size_in)
    axes = figure.add_axes((0, 0, 1, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def as_text(name: str, most: int = 40) -> str:
    """A user's name, kept from being read as a formula or from crowding out the picture.

    A long one loses its middle, since its end often tells it from the next.
    """
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    if len(name) > most:
        name = f"{name[: most // 2]}…{name[-(most // 2 - 1) :]}"
    return name.replace("$", r"\$")


def fitted(text: str, length_in: float, lines: int = 2) -> str:
    """The same, on as many lines of this length as it needs."""
    letters = int(length_in * _LETTERS_AN_INCH)
    wrapped = textwrap.wrap(as_text(text, lines * letters), letters)
    return "\n".join(wrapped)


def name_panel(axes: Axes, name: str, finding: str) -> None:
    """Write above a small chart what it is of, and what it shows."""
    words = fitted(finding, SMALL_IN[0] + 0.3, lines=3)
    axes.set_title(words, loc="left", size=9, y=1, pad=5)
    above_pt = 8 + 11 * (words.count("\n") + 1)
    axes.annotate(
        as_text(name, 34),
        (0, 1),
        (0, above_pt),
        xycoords="axes fraction",
        textcoords="offset points",
        weight="bold",
    )


def legend_beside(axes: Axes, handles: list[Any], labels: list[str]) -> None:
    """A legend to the right of the axes, where it hides nothing."""
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9)

"""One set of class colours for the terminal, the pictures and napari."""

from collections.abc import Sequence

import numpy as np

# Mostly from Paul Tol's schemes for colour-blind readers. No 16 colours all stay apart, so the
# pictures name each class as well.
_COLOURS = [
    "#4477AA",
    "#EE7733",
    "#117733",
    "#CC6677",
    "#88CCEE",
    "#DDCC77",
    "#AA4499",
    "#44AA99",
    "#882255",
    "#999933",
    "#332288",
    "#FFAABB",
    "#BBCC33",
    "#663333",
    "#AAAAEE",
    "#225555",
]
UNSEEN = "#BBBBBB"
# Five stops of viridis, so that the terminal and napari need not load matplotlib.
HEAT = ("#440154", "#3B528B", "#21918C", "#5EC962", "#FDE725")


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """A colour for each class. A class keeps its colour when others are added."""
    return {name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(classes)}


def ink_on(colour: str) -> str:
    """Black or white, whichever is easier to read on a `#RRGGBB` colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "#000000" if 0.299 * red + 0.587 * green + 0.114 * blue > 135 else "#FFFFFF"


def heat(share: float) -> str:
    """The colour of a value that lies this share of the way from the lowest to the highest."""
    stops = np.array([[*bytes.fromhex(colour[1:])] for colour in HEAT])
    parts = (np.interp(share, np.linspace(0, 1, len(HEAT)), part) for part in stops.T)
    return "#" + "".join(f"{round(part):02X}" for part in parts)

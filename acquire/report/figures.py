"""A report's figures. Each is in the page, and in the folder `figures` as PNG and as SVG."""

import hashlib
import io
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ...models.files import write_file
from .examples import data_address

FOLDER = "figures"
_LIST = "figures.txt"
_DOTS_AN_INCH = 170
_MARGIN_IN = 0.1
_NAME_LETTERS = 60
# Words stay words, which a drawing program can edit, and the same figure gives the same file.
_SVG: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "nextfield"}


@dataclass(frozen=True, eq=False)
class Drawn:
    """A figure as files. `shows` says what it is to one who cannot see it."""

    name: str
    png: bytes
    svg: bytes
    shows: str
    caption: str

    @cached_property
    def source(self) -> str:
        """The picture as a `data:` address."""
        return data_address(self.png, "png")


class Figures:
    """Collects the figures of one report."""

    def __init__(self) -> None:
        self._drawn: dict[str, Drawn] = {}

    def add(self, name: str, figure: Figure, shows: str, caption: str = "") -> Drawn:
        """Draw a figure. `name` begins with our own word for it, and may go on with a user's."""
        stem = re.sub(r"[\W_]+", "-", name.lower())[:_NAME_LETTERS].strip("-")
        free = stem
        while free in self._drawn:
            free = f"{free}-{len(self._drawn)}"
        with warnings.catch_warnings(), matplotlib.rc_context(_SVG):
            # A name in a script that the font lacks is boxes in the PNG. The SVG has it as text.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure.set_dpi(_DOTS_AN_INCH)
            extent = figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer())
            frame = extent.padded(_MARGIN_IN)
            png = _saved(figure, format="png", bbox_inches=frame, metadata={"Software": None})
            svg = _saved(figure, format="svg", bbox_inches=frame, metadata={"Date": None})
        self._drawn[free] = Drawn(free, png, svg, shows, caption)
        return self._drawn[free]

    def write(self, parent: Path) -> None:
        """Replace the last report's figures. One that the user has edited is kept beside them."""
        files = {f"{drawn.name}.png": drawn.png for drawn in self._drawn.values()}
        files |= {f"{drawn.name}.svg": drawn.svg for drawn in self._drawn.values()}
        folder = parent / FOLDER
        if not files and not folder.exists():
            return
        folder.mkdir(exist_ok=True)
        ours = set()
        with suppress(FileNotFoundError):
            ours = {*(folder / _LIST).read_text("utf-8", "replace").splitlines()}
        for path in [path for path in folder.iterdir() if path.suffix in (".png", ".svg")]:
            if _entry(path.name, path.read_bytes()) in ours:
                path.unlink()
            elif path.name in files:
                names = (path.with_stem(f"{path.stem}.edited-{n}") for n in count(1))
                path.rename(next(name for name in names if not name.exists()))
        write_file(folder / _LIST, "".join(f"{_entry(*file)}\n" for file in sorted(files.items())))
        for name, content in files.items():
            write_file(folder / name, content)


def _entry(name: str, content: bytes) -> str:
    """A line of the list by which a later report knows its own files."""
    return f"{hashlib.sha256(content).hexdigest()}  {name}"


def _saved(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, dpi=_DOTS_AN_INCH, **options)
    return buffer.getvalue()

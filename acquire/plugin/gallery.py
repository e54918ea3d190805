"""A question's cells and each class's examples, as small pictures. No Qt here."""

import math
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.measure import regionprops

from ..errors import InputError
from ..events import Imaged
from ..goals import Group
from ..ledger import Example, Subject
from ..plan import listing
from ..report.examples import crop, stretch
from ..session import StoredSession
from .fields import find_cells
from .snapshot import Visit

CELLS_A_QUESTION = 8
CELLS_A_CLASS = 3
_CELL_UM = 56
_LEAST_PX, _MOST_PX = 48, 256
_KEPT = 200


@dataclass(frozen=True)
class Tile:
    """A picture, and the field that it was cut from."""

    rgb: NDArray[np.uint8]
    """The pattern in green and the nuclei in blue, as on the canvas."""
    visit: Visit
    centre: tuple[float, float] | None
    """Where its cell is, as shares of the way down and across, if it is of one cell."""


@dataclass(frozen=True)
class Card:
    """A question as it is shown. With `whole`, it is about the well's `group`."""

    subject: Subject
    audit: bool
    reason: str
    tiles: Sequence[Tile]
    group: Group | None = None
    whole: bool = False

    @property
    def subjects(self) -> list[Subject]:
        """All that an answer to it is about."""
        wells = self.group.wells if self.group and self.whole else ()
        return [self.subject, *((well, None, None) for well in wells)]

    @property
    def title(self) -> str:
        """The group, well or cell in words."""
        if self.group and self.whole:
            return f"group {self.group.number} ({len(self.group.wells)} wells)"
        well, field, cell = self.subject
        return well if cell is None else f"{well}, field {field}, cell {cell}"


class Gallery:
    """Cuts the pictures of one session, for one thread. It keeps the latest few."""

    def __init__(self, session: StoredSession) -> None:
        self._session = session
        self._tiles: dict[tuple[int, object], Tile] = {}
        optics = session.state.started.optics
        self._side_px = min(max(round(_CELL_UM / optics.pixel_size_um), _LEAST_PX), *optics.shape)

    def next_card(self, passed: Collection[Subject], *, audit: bool, whole: bool) -> Card | None:
        """The best question, or one drawn at random, that is not among those `passed`."""
        session, count = self._session, len(passed) + 1
        for one in (session.audit if audit else session.questions)(count, CELLS_A_QUESTION):
            if one.subject not in passed:
                if one.group and whole:
                    return self._of_group(one.subject, one.group)
                tiles = self._cut(self._as_cells(one.examples))
                return Card(one.subject, audit, one.reason, tiles, one.group)
        return None

    def card_of(self, well: str, *, whole: bool) -> Card:
        """A question about a well that the user chose or, with `whole`, about its group."""
        group = next(
            (one for one in self._session.groups if well in one.wells and one.wells[1:]), None
        )
        if group and whole:
            return self._of_group((well, None, None), group)
        tiles = self._cut(self._as_cells(self._session.examples(well, CELLS_A_QUESTION)))
        return Card((well, None, None), False, "You chose this well.", tiles, group)

    def _of_group(self, subject: Subject, group: Group) -> Card:
        examples = self._session.group_examples(group, CELLS_A_QUESTION)
        reason = f"Alike, and unlike any class: {listing(group.wells, 3)}."
        return Card(
            subject,
            False,
            reason,
            self._cut(self._as_cells(examples, spread=True)),
            group,
            whole=True,
        )

    def classes(self) -> Mapping[str, Sequence[Tile]]:
        """Each class, with examples if it has any."""
        examples = self._session.class_examples(CELLS_A_CLASS)
        return {name: self._cut(its) for name, its in examples.items()}

    def _as_cells(self, examples: Sequence[Example], *, spread: bool = False) -> list[Example]:
        """A question's worth of cells. A field without a nuclei image is searched for some.

        With `spread`, every example gives its share, so that no one well fills the question.
        """
        each = math.ceil(CELLS_A_QUESTION / max(len(examples), 1)) if spread else CELLS_A_QUESTION
        session, pattern = self._session, self._session.plan.pattern.name
        cells = [example for example in examples if example.centre_px is not None]
        for example in examples:
            if example.centre_px is None and len(cells) < CELLS_A_QUESTION:
                with suppress(InputError, KeyError):  # its file is lost, or it has none
                    pixels = {pattern: session.picture(example.images[pattern])}
                    outlined = find_cells(pixels, session.state.started, session.inputs)
                    found = regionprops(outlined.labels)[:each] if outlined else []
                    cells += [replace(example, centre_px=one.centroid) for one in found] or [
                        example
                    ]
        return cells[:CELLS_A_QUESTION]

    def _cut(self, examples: Sequence[Example]) -> list[Tile]:
        tiles = []
        for example in examples:
            image = example.images.get(self._session.plan.pattern.name)
            if image is not None and image.path and (tile := self._tile(example, image)):
                tiles.append(tile)
        return tiles

    def _tile(self, example: Example, image: Imaged) -> Tile | None:
        key = image.number, (example.centre_px, len(example.images))
        if (tile := self._tiles.pop(key, None)) is None:
            try:
                pixels = self._session.picture(image)
            except InputError:
                return None  # the file is lost, as the user was told on opening the session
            state, centre = self._session.state, None
            if example.centre_px is None:
                blocks = dict(state.blocks.get((example.well, example.field), {}))
                cut = crop(pixels, blocks, state.started.optics.pixel_size_um)
            else:
                cut = example.crop(pixels, self._side_px)
                # Near the field's edge, the cell is not in the middle of its picture.
                places = np.broadcast_arrays(*np.indices(pixels.shape, sparse=True))
                corner = [example.crop(one, self._side_px)[0, 0] for one in places]
                centre = tuple(np.subtract(example.centre_px, corner) / cut.shape)
            picture = Image.fromarray(_coloured(cut, self._nuclei(example)))
            picture.thumbnail((_MOST_PX, _MOST_PX))
            tile = Tile(np.array(picture), tuple(example.images.values()), centre)
        self._tiles[key] = tile
        if len(self._tiles) > _KEPT:
            del self._tiles[next(iter(self._tiles))]
        return tile

    def _nuclei(self, example: Example) -> NDArray | None:
        """The same square of the nuclei's image, if a cell has one."""
        for channel in self._session.plan.channels:
            image = example.images.get(channel.name)
            if channel.role == "nuclei" and image and image.path and example.centre_px:
                with suppress(InputError):
                    return example.crop(self._session.picture(image), self._side_px)
        return None


def _coloured(pattern: NDArray, nuclei: NDArray | None) -> NDArray[np.uint8]:
    """The brightest of the pattern fades to white, so that its detail is not lost in the green."""
    level = stretch(pattern) / 255
    rgb = np.dstack([0.7 * level**3, level, 0.7 * level**3])
    if nuclei is not None:
        rgb += (stretch(nuclei) / 255 * (1 - level))[..., None] * (0, 0.1, 0.65)
    return (255 * rgb.clip(0, 1)).astype(np.uint8)

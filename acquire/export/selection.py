"""The fields of a session that an export takes."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from ...models.features import flatten
from ..errors import InputError
from ..events import Imaged
from ..ledger import FAILURES
from ..plan import Site, listing, name_key, suggestion
from ..report.wells import classes_shown
from ..results import SessionView
from ..results.tables import visit_time_s


@dataclass(frozen=True)
class Field:
    """A field that was imaged: its images by channel, the pattern first, and its well's call.

    In a time course, each visit to it is one of these, with its `round` and `time_s`.
    """

    site: Site
    images: Mapping[str, Imaged]
    quality: Mapping[str, str]
    call: Mapping[str, Any]
    round: int = 0
    time_s: float | None = None

    @property
    def first(self) -> Imaged:
        """The pattern image, if it was taken."""
        return next(iter(self.images.values()))


@dataclass(frozen=True)
class Selection:
    """The chosen fields, in plate order. A writer adds to `notes` what the user should know."""

    session: SessionView
    fields: list[Field]
    notes: list[str] = field(default_factory=list)
    cells: pd.DataFrame | None = None
    """Where cells were chosen one by one, their rows of `cells.csv`."""

    def flattened(self, channel: str, pixels: NDArray) -> NDArray:
        """One of a channel's images in one plane, as it was measured."""
        stack = self.session.state.progress.channels[channel].z
        return flatten(pixels, stack.measure if stack else "max")

    def with_pixels(self) -> Iterator[tuple[Field, dict[str, NDArray]]]:
        """Each field that has readable images, with them. Those that are lost are noted."""
        lost, found = [], False
        for one in self.fields:
            pixels = {}
            for channel, image in one.images.items():
                if image.path:
                    try:
                        pixels[channel] = self.session.image(image)
                    except InputError:
                        lost.append(image.path)
            if pixels:
                found = True
                yield one, pixels
        if lost and not found:
            raise InputError(f"These images are missing or damaged: {listing(lost)}. Restore them.")
        if not found:
            raise InputError(
                f"{self.session.folder} holds no pictures of these wells, as after a run on "
                "a cell table. Its positions can be exported, and its cells are in cells.csv."
            )
        if lost:
            self.notes.append(f"Left out, being missing or damaged: {listing(lost)}.")


def select(
    session: SessionView,
    *,
    calls: Collection[str],
    statuses: Collection[str],
    hits: bool,
    table: pd.DataFrame | None = None,
) -> Selection:
    """The imaged fields of the wells that pass every filter, in `table` or in its own calls."""
    state = session.state
    wells = session.calls if table is None else table
    # Where each cell has its own call, a field passes if one of its cells does.
    by_cell = "cells" in state.tables and bool(calls or statuses)
    passing = session.cells if by_cell else wells
    for column, wanted in (("call", calls), ("status", statuses)):
        if wanted:
            known = classes_shown(session) if column == "call" else STATUSES
            passing = passing.loc[passing[column].isin(spelled(wanted, column, known))]
    wells = wells.loc[wells["well"].isin(passing["well"])]
    with_cells = set(zip(passing["well"], passing["field"], strict=True)) if by_cell else None
    if hits:
        wells = wells.loc[wells["well"].isin(session.hits.query("hit")["well"])]
    progress, pattern = state.progress, state.plan.pattern.name
    channels = sorted(progress.channels, key=lambda name: name != pattern)
    fields = []
    for row in wells.to_dict("records"):
        call = {key: None if pd.isna(row[key]) else row[key] for key in _CARRIED}
        rounds = progress.rounds.of_well[progress.index[row["well"]]]
        for site, round in product(state.layout.well(row["well"]).sites, rounds):
            visit = rounds[round][site.field].numbers if site.field in rounds[round] else {}
            taken = {name: visit[name] for name in channels if visit.get(name) in progress.images}
            if taken and (with_cells is None or (site.well, site.field) in with_cells):
                images = {name: progress.images[number] for name, number in taken.items()}
                quality = {name: progress.quality.get(n, "") for name, n in taken.items()}
                time_s = (
                    visit_time_s(state, (site.well, site.field, round)) if state.plan.time else None
                )
                fields.append(Field(site, images, quality, call, round, time_s))
    if not fields:
        narrowed = calls or statuses or hits
        raise InputError(
            "No imaged well fits the choice. Choose more widely; calls.csv shows what there is."
            if narrowed
            else f"{session.folder} has no images yet, so there is nothing to export. Resume it."
        )
    return Selection(session, fields, cells=passing if by_cell else None)


_CARRIED = ("call", "confidence", "status")
STATUSES = (
    *("control", "labelled", "measured", "called", "uncertain", "mixed", "multiple", "novel"),
    *("not expressed", "no cells", "not imaged", "junk", "excluded", *FAILURES),
)


def spelled(wanted: Collection[str], column: str, known: Collection[str]) -> list[str]:
    """The calls or statuses that a person has typed, as they are `known`."""
    by_key = {name_key(name): name for name in known}
    names = [wanted] if isinstance(wanted, str) else wanted
    for name in names:
        if name_key(name) not in by_key:
            hint = suggestion(name, known) if known else "Label some wells first."
            raise InputError(f"'{name}' is no {column} in this session. {hint}")
    return [by_key[name_key(name)] for name in names]

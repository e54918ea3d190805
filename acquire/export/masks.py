"""Label images of the cells, numbered as in `cells.csv` or, where followed, by their tracks."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from numpy.typing import NDArray

from ...models.features import Segmenter, numbered_as
from ...models.stats.arrays import Ints
from ..errors import InputError
from ..ledger import Ledger, VisitKey
from ..plan import write_table
from ..record.images import image_name
from ..report.wording import count
from ..results.outlines import Outliner
from ..results.tracks import TrackedField, tracked_fields
from .selection import Selection


def write_masks(chosen: Selection, out: Path, *, segmenter: Segmenter | None) -> str:
    """One TIFF for each field that was learned from, and `masks.csv` to list them.

    Where single cells are followed, `tracks.csv` lies beside them.
    """
    session = chosen.session
    state = session.state
    out.mkdir()
    rows, outliner = [], None
    tracked = tracked_fields(session)
    paths: dict[VisitKey, str] = {}
    for field, pixels in chosen.with_pixels():
        key = field.site.well, field.site.field, field.round
        blocks = state.blocks_at(key)
        measured = [block for block in blocks.values() if len(block)]
        # The channels in which the session found its cells. The pattern alone, if it found none.
        block = max(measured, key=lambda block: block.per_cell, default=None)
        if block is None or not pixels.keys() >= set(state.needs[block.name]):
            continue
        outliner = outliner or Outliner(session, segmenter)
        planes = {name: chosen.flattened(name, pixels[name]) for name in state.needs[block.name]}
        outlined = outliner.outlined(key, planes)
        labels = outlined.labels
        if block.per_cell:
            labels = numbered_as(block, labels, outliner.measurer.centre_weights(outlined))
        name = Path(image_name(field.first)).name.replace(".ome.tif", "_cells.tif")
        if session.plan.follows_cells:
            labels = _by_track(labels, tracked.get(key[:2]), field.round)
            paths[key] = name
        kind = np.uint16 if labels.max() < 2**16 else np.uint32
        tifffile.imwrite(out / name, labels.astype(kind), compression="zlib")
        cells = np.count_nonzero(np.unique(labels))
        rows.append((field.site.well, field.site.field, field.time_s, name, cells, block.per_cell))
    if not rows:
        raise InputError("No cells were measured in these wells, so they have no masks.")
    columns = pd.Index(["well", "field", "time_s", "path", "cells", "in_cells_csv"])
    table = pd.DataFrame(rows, columns=columns)
    write_table(out / "masks.csv", table if state.plan.time else table.drop(columns="time_s"))
    fields = [tracked[key] for key in dict.fromkeys(key[:2] for key in paths) if key in tracked]
    if not fields:
        return f"the masks of {count(len(rows), 'field')}"
    write_table(out / "tracks.csv", pd.concat(_in_pictures(state, one, paths) for one in fields))
    chosen.notes.append(
        "A cell's label is its track, at every visit. One that has no track, such as one outside "
        "the gate, is left out."
    )
    return f"the tracks of {count(len(fields), 'field')}, with masks of {count(len(rows), 'visit')}"


def _by_track(labels: NDArray[np.integer], field: TrackedField | None, round: int) -> Ints:
    tracks = field.tracks_at(round) if field else {}
    table = np.zeros(max([labels.max(), *tracks]) + 1, np.int64)
    table[[*tracks]] = [*tracks.values()]
    return table[labels]


def _in_pictures(
    ledger: Ledger, field: TrackedField, paths: Mapping[VisitKey, str]
) -> pd.DataFrame:
    """A field's tracks, with the mask of each sighting and its place there."""
    row_px, column_px = field.places_px(ledger).round(2).T
    masks = [paths.get((field.well, field.field, round)) for round in field.rows["round"]]
    rows = field.rows.astype({"parent": "Int64"})
    return rows.assign(row_px=row_px, column_px=column_px, path=masks)

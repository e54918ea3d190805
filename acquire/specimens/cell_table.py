"""Cells that were measured elsewhere, listed in a `cells.csv`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...models.blocks import INTENSITY, Block
from ..errors import InputError, NotRecordedError
from ..plan import name_key, numbers, read_table
from ..plan.limits import MAX_FIELDS_PER_WELL
from ..plan.tables import MISSING
from .keys import TIME, frame_at, refuse_repeats, times_s, well_names, whole_numbers
from .protocol import DEFAULT_PIXEL_SIZE_UM, Specimen

_KEY = ["well", "field", "cell"]
_PLACE = ["x_um", "y_um"]
_NAMED = "names its cells"
NO_SIGNAL = "not expressed"
NEVER_FEATURES = (*_KEY, *_PLACE, TIME, "call", "confidence", "status", "class")


def read_cell_table(path: str | PathLike[str]) -> pd.DataFrame:
    """The table `well, field, cell, x_um, y_um`, then the features, indexed by line number.

    A recording over time has `time_s` after `field`. Without a `cell` column, each field's cells
    are numbered from 1. Missing and infinite values become NaN. A column of words, such as a
    compound's name, is left out, except for `status`.
    """
    path = Path(path)
    table = read_table(path, ["well", "field"])
    if table.empty:
        raise InputError(f"{path} lists no cells. Add a row for each cell.")
    cells = pd.DataFrame(
        {"well": well_names(table, path), "field": whole_numbers(table, "field", path)},
        index=table.index,
    )
    frame = ["well", "field"]
    if TIME in table:
        cells[TIME] = times_s(table, path)
        frame.append(TIME)
    if "cell" in table:
        cells["cell"] = whole_numbers(table, "cell", path)
        refuse_repeats(cells, [*frame, "cell"], path)
    else:
        cells["cell"] = cells.groupby(frame).cumcount() + 1
    places = {name: numbers(table, name) if name in table else np.nan for name in _PLACE}
    features = {
        name: _as_float32(numbers(table, name))
        for name in table.columns
        if name not in NEVER_FEATURES and not _holds_words(table[name].to_numpy())
    }
    if not any(np.isfinite(values).any() for values in features.values()):
        raise InputError(f"{path} has no measurements. Add a numeric column for each feature.")
    status = {"status": table["status"]} if "status" in table else {}
    cells = pd.concat([cells, pd.DataFrame(places | status | features, index=table.index)], axis=1)
    cells.attrs[_NAMED] = "cell" in table
    return cells


def signal_of(cells: pd.DataFrame) -> NDArray[np.float32]:
    """0 for the cells that the table's `status` says have no signal, and else NaN for unknown."""
    statuses = cells["status"] if "status" in cells else [""] * len(cells)
    dark = [name_key(status) == name_key(NO_SIGNAL) for status in statuses]
    return np.where(dark, 0, np.nan).astype(np.float32)


class CellTable(Specimen):
    """Serves each field's rows as one per-cell block, named after the pattern channel.

    A block's centres are those that a field at the stage's origin would show; `Mounted` moves them.

    Attributes
    ----------
    names_cells, has_places
        Whether the table has a column `cell`, and whether it says where its cells lie.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        channel: str,
        *,
        fields_per_well: int | None = None,
        pixel_size_um: float | None = None,
    ) -> None:
        cells = read_cell_table(path)
        self.is_timed = TIME in cells
        self.names_cells: bool = cells.attrs[_NAMED]
        self.has_places = bool(np.isfinite(cells[_PLACE].to_numpy(float)).all(axis=1).any())
        cells = cells.assign(time_s=cells.get(TIME, 0.0)).sort_values(
            ["well", "field", TIME, "cell"]
        )
        self.pixel_size_um = pixel_size_um or DEFAULT_PIXEL_SIZE_UM
        self.pixel_size_assumed = pixel_size_um is None
        self.bit_depth = None
        # There are no pictures. The size only spaces the fields on the stage.
        self.shape = (512, 512)
        self._channel = channel
        measured = [name for name in cells.columns if name not in NEVER_FEATURES]
        self._intensities = {
            name: cells[name].to_numpy(np.float32)
            for name in measured
            if name.casefold().startswith(INTENSITY)
        }
        self._columns = tuple(name for name in measured if name not in self._intensities)
        self._values = cells[list(self._columns)].to_numpy(np.float32)
        self._ids = cells["cell"].to_numpy(np.int64)
        self._signal = signal_of(cells)
        places_px = cells[["y_um", "x_um"]].to_numpy(float) / self.pixel_size_um
        self._centres_px = _as_float32(places_px + np.divide(self.shape, 2))
        self._rows: dict[str, dict[int, dict[float, slice]]] = {}
        keys = zip(*(cells[name].tolist() for name in ("well", "field", TIME)), strict=True)
        for row, (well, field, time_s) in enumerate(keys):
            frames = self._rows.setdefault(well, {}).setdefault(field, {})
            frames[time_s] = slice(frames[time_s].start if time_s in frames else row, row + 1)
        # Where all fields share their times, one that has no rows at a time was empty then.
        shared_s = sorted(set(cells[TIME].tolist()))
        most = max(len(frames) for fields in self._rows.values() for frames in fields.values())
        self._shared_s = shared_s if 1 < most == len(shared_s) else None
        self.available = _all_fields(self._rows, fields_per_well, channel)

    def expose(
        self, well: str, field: int, channel: str, *, exposure_ms: float, defocus_um: float = 0
    ) -> Block:
        if well not in self._rows or channel != self._channel:
            raise NotRecordedError(f"The cell table holds nothing of {well} in {channel}.")
        frames = self._rows[well].get(field, {})
        frames_s = self.frames_s(well, field) or [0.0]
        return self._block(frames.get(frames_s[frame_at(frames_s, self.time_s)], slice(0)))

    def frames_s(self, well: str, field: int) -> list[float]:
        return self._shared_s or [*self._rows.get(well, {}).get(field, {})]

    def expose_nothing(self) -> Block:
        return self._block(slice(0))

    def _block(self, rows: slice) -> Block:
        values = self._values[rows].copy()
        return Block(
            name=self._channel,
            columns=self._columns,
            values=values,
            per_cell=True,
            cells=len(values),
            cell_ids=self._ids[rows].copy(),
            centres_px=self._centres_px[rows].copy(),
            signal=self._signal[rows].copy(),
            intensities={name: values[rows].copy() for name, values in self._intensities.items()},
        )


def _all_fields(
    filled: Mapping[str, Mapping[int, object]], most: int | None, channel: str
) -> dict[str, dict[int, tuple[str]]]:
    """Each well's fields, the empty ones too, so that the layout does not give them away."""
    used = sorted({field for fields in filled.values() for field in fields})

    def run(held: list[int]) -> dict[int, tuple[str]]:
        """The unbroken run of numbers that covers `held`, unless they are codes, not counts."""
        first = 0 if most and held[-1] < most else held[0]
        count = most or held[-1] - first + 1
        is_count = held[-1] - first < min(max(most or 0, 4 * len(held)), MAX_FIELDS_PER_WELL)
        return dict.fromkeys(range(first, first + count) if is_count else held, (channel,))

    # CellProfiler's image numbers run on from one well to the next.
    runs_on = len(used) == sum(map(len, filled.values())) and used[-1] - used[0] >= (most or 0)
    if runs_on:
        return {well: run(list(fields)) for well, fields in filled.items()}
    return dict.fromkeys(filled, run(used))


def _holds_words(texts: NDArray) -> bool:
    """Whether a column has words and no number. A word among numbers is a mistake to report."""
    found = False
    for text in texts:
        bare = text.strip("+-−.,%").casefold()
        if bare[:1].isdigit() and not set(bare) - set("0123456789.,e+-−'’ \u00a0\u202f"):
            return False
        found = found or bare not in MISSING
    return found


def _as_float32(values: NDArray) -> NDArray[np.float32]:
    """Finite values past float32's range keep their rank at its ends; infinite ones are lost."""
    largest = np.finfo(np.float32).max
    return np.where(np.isfinite(values), values.clip(-largest, largest), np.nan).astype(np.float32)

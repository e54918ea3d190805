"""Small pictures of cells, cut from a session's pattern images."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

import numpy as np
import pandas as pd
import scipy  # It imports `stats`, which is slow, on first use.
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage
from skimage.feature import peak_local_max

from ...models.blocks import Block
from ...models.expression import has_signal
from ..errors import InputError
from ..events import Imaged
from ..ledger import FieldKey
from ..results import SessionView
from ..results.gate import cells_within
from .wells import WellView

_SHOWN_PX = 128
_CELL_UM = 56


@dataclass(frozen=True)
class Example:
    """A picture as a `data:` address, and where it was cut."""

    source: str
    well: str
    field: int
    width_um: float | None  # None if the pixel size is only assumed
    note: str = ""


class Examples:
    """Cuts examples. An image whose file is lost is passed over."""

    def __init__(self, session: SessionView) -> None:
        self._session = session
        state = session.state
        progress, pattern = state.progress, state.plan.pattern.name
        counts = [block.cells for blocks in state.blocks.values() for block in blocks.values()]
        self._usual_cells = round(np.median(counts)) if counts else None
        self._images: dict[str, list[Imaged]] = defaultdict(list)
        taken = (progress.images.get(visit.get(pattern, -1)) for visit in progress.visits.values())
        self._stats = {
            event.number: event.stats for event in (row.result for row in state.observations)
        }
        self._inside = cells_within(state)
        self._points = _standardised(state.blocks, pattern)
        for image in filter(None, taken):
            if image.path:
                self._images[image.well].append(image)
        for well, images in self._images.items():
            filled = [one for one in images if progress.quality.get(one.number) != "empty"]
            if self._inside is not None:
                filled = [one for one in filled if len(self._counted(one))] or filled
            self._images[well] = self._typical_first(filled or images)

    def _counted(self, image: Imaged) -> Collection[int]:
        """The cells of an image that lie within the gate. Without a gate, none is singled out."""
        return (self._inside or {}).get((image.well, image.field, image.round), ())

    def _typical_first(self, images: Sequence[Imaged]) -> list[Imaged]:
        """Sound fields first, and those in the order of how near they are to their median.

        A field is sound if it is usable, unclipped, and among the sharper and fuller three in four.
        Spoiled fields come last: they show only where there is nothing better.
        """
        progress, blocks = self._session.state.progress, self._session.state.blocks
        keys = [(image.well, image.field) for image in images]
        points = [self._points[key] for key in keys if key in self._points]
        middle = np.median(points, axis=0) if points else 0
        stats = [self._stats.get(image.number, {}) for image in images]
        sharpness, coverage = (
            np.array([one.get(name, 0) for one in stats]) for name in ("sharpness", "coverage")
        )
        cells = np.array(
            [max((b.cells for b in blocks.get(key, {}).values()), default=0) for key in keys]
        )
        is_poor = (
            np.any([one < np.quantile(one, 0.25) for one in (sharpness, coverage, cells)], axis=0)
            if keys
            else []
        )
        ranks = [
            (
                progress.quality.get(image.number) != "ok",
                stats[k].get("clipped_area", 0) > 0,
                is_poor[k],
                np.abs(self._points[keys[k]] - middle).mean()
                if keys[k] in self._points
                else np.inf,
            )
            for k, image in enumerate(images)
        ]
        return [images[k] for k in sorted(range(len(images)), key=ranks.__getitem__)]

    def of_well(self, well: str, most: int) -> list[Example]:
        """One picture from each of a well's most typical fields."""
        return list(islice(self._from_well(well, ""), most))

    def has_counted_cells(self, well: str) -> bool:
        """Whether a picture of this well can show a cell within the gate, if there is a gate."""
        return self._inside is None or any(len(self._counted(one)) for one in self._images[well])

    def of_group(self, wells: Sequence[str], most: int) -> list[Example]:
        """A picture from each of these wells, and then from their further fields."""
        cuts = zip_longest(*(self._from_well(well, "novel") for well in wells[:most]))
        return list(islice(filter(None, chain.from_iterable(cuts)), most))

    def of_class(self, name: str, wells: Sequence[WellView], most: int) -> list[Example]:
        """The class's most typical fields, one a well: of known wells, and then of called ones."""
        members = {well.name: well for well in wells if well.call == name and well.seen}
        members = {
            k: well for k, well in members.items() if well.is_known or well.status == "called"
        }
        best: dict[str, Imaged] = {}
        for image in self._typical_first([one for well in members for one in self._images[well]]):
            best.setdefault(image.well, image)
        known = [well for well in best if members[well].is_known]
        called = [well for well in best if well not in known]
        first, then = _share_out(len(known), len(called), most)
        shown = known[: len(first)] + called[: len(then)]
        cuts = (self._from_well(w, members[w].status, (best[w].field, None)) for w in shown)
        return list(chain.from_iterable(cuts))

    def of_cells(self, cells: pd.DataFrame, most: int) -> list[Example]:
        """Known cells of one call, and then called ones from the surest to the least sure."""
        known = cells.loc[cells["status"].isin(["control", "labelled"])]
        called = cells.loc[cells["status"] == "called"].sort_values("confidence", ascending=False)
        first, then = _share_out(len(known), len(called), most)
        rows = pd.concat([known.iloc[first], called.iloc[then]]).to_dict("records")
        cuts = (self._from_well(r["well"], r["status"], (r["field"], r["cell"])) for r in rows)
        return list(chain.from_iterable(cuts))

    def _from_well(
        self, well: str, note: str, only: tuple[int, int | None] | None = None
    ) -> Iterator[Example]:
        state = self._session.state
        optics = state.started.optics
        for image in self._images[well]:
            if only and only[0] != image.field:
                continue
            try:
                pixels = self._session.picture(image)
            except InputError:
                continue
            blocks = state.blocks.get((well, image.field), {})
            cell = only and only[1]
            among = self._counted(image)
            cut = crop(pixels, blocks, optics.pixel_size_um, self._usual_cells, cell, among)
            width_um = None if optics.pixel_size_assumed else len(cut) * optics.pixel_size_um
            yield Example(as_address(stretch(cut)), well, image.field, width_um, note)


def _standardised(
    blocks: Mapping[FieldKey, Mapping[str, Block]], name: str
) -> dict[FieldKey, NDArray]:
    """Each field's mean features in this block, in standard deviations over the plate."""
    means = {
        key: np.nan_to_num(its[name].values).mean(axis=0, dtype=float)
        for key, its in blocks.items()
        if len(its.get(name, ()))
    }
    scale = np.std([*means.values()], axis=0) if means else 1
    return {key: mean / np.where(scale, scale, 1) for key, mean in means.items()}


def _share_out(known: int, called: int, most: int) -> tuple[list[int], list[int]]:
    """Which known ones to show, and which called ones, evenly from the first to the last."""
    room = min(called, most - min(known, math.ceil(most / 4)))
    return list(range(known)[: most - room]), [round(at) for at in np.linspace(0, called - 1, room)]


def crop(
    pixels: NDArray,
    blocks: Mapping[str, Block],
    pixel_size_um: float,
    usual_cells: int | None = None,
    cell: int | None = None,
    among: Collection[int] = (),
) -> NDArray:
    """A square around `cell`, else a typical one (`among` some), else a middling patch.

    A patch is one cell's share of the field. `usual_cells` gives all fields the same scale.
    """
    single = next((block for block in blocks.values() if block.per_cell and len(block)), None)
    if single is not None and np.isfinite(single.centres_px).all():
        # Crowded cells are small ones, whatever the pixel size is said to be.
        side = min(_CELL_UM / pixel_size_um, 2 * math.sqrt(pixels.size / len(single)))
        side = min(max(round(side), 48), *pixels.shape)
        if cell is None and len(among):
            single = single.only(np.isin(single.cell_ids, [*among]))
        to_edge = np.minimum(single.centres_px, pixels.shape - single.centres_px).min(axis=1)
        whole = np.flatnonzero(to_edge >= min(side / 3, to_edge.max()))
        whole = whole[lit] if (lit := has_signal(single)[whole]).any() else whole
        ranks = scipy.stats.rankdata(
            np.column_stack([np.nan_to_num(single.values), np.nan_to_num(single.signal)]), axis=0
        )
        middling = whole[np.abs(ranks - (len(single) + 1) / 2).mean(axis=1)[whole].argmin()]
        centre = single.centres_px[middling if cell is None else np.argmax(single.cell_ids == cell)]
    else:
        cells = usual_cells or max([1, *(block.cells for block in blocks.values())])
        side = min(max(math.isqrt(pixels.size // cells), 64), 400, *pixels.shape)
        step = max(side // 32, 1)
        sample = np.nan_to_num(pixels[::step, ::step].astype(np.float32), posinf=0, neginf=0)
        # Deconvolution can leave a cell of bright spots no brighter on average than the glass.
        sample = np.abs(sample - np.median(sample))
        smooth = ndimage.gaussian_filter(
            sample, side / step / 6, mode="constant", cval=float(np.quantile(sample, 0.1))
        )
        # The brightest patch is often a dying cell or dirt, and one at the edge is half empty.
        least = (smooth.max() + 2 * np.median(smooth)) / 3
        peaks = peak_local_max(smooth, side // step // 3, least, exclude_border=True)
        peak = (
            peaks[len(peaks) // 2]
            if len(peaks)
            else np.unravel_index(smooth.argmax(), smooth.shape)
        )
        centre = np.multiply(peak, step)
    top, left = np.clip(centre - side / 2, 0, np.subtract(pixels.shape, side)).astype(int)
    return pixels[top : top + side, left : left + side]


def stretch(pixels: NDArray) -> NDArray[np.uint8]:
    """Pixels as greys to look at."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    low, high = np.percentile(values, (1, 99.8))
    # Stretched no further than this, bare glass stays dark instead of looking like a pattern.
    span = max(high - low, 25 * np.percentile(abs(np.diff(values)), 50), np.finfo(np.float32).tiny)
    grey = np.clip(values - low, 0, span) / span
    return (255 * grey**0.85).astype(np.uint8)


def as_address(greys: NDArray[np.uint8]) -> str:
    """A square cut of a picture, at the size at which examples are shown."""
    picture = Image.fromarray(greys)
    buffer = io.BytesIO()
    picture.resize((_SHOWN_PX, _SHOWN_PX), Image.Resampling.LANCZOS).save(
        buffer, "JPEG", quality=85
    )
    return data_address(buffer.getvalue(), "jpeg")


def data_address(content: bytes, kind: str) -> str:
    """A picture as the source of an `<img>`."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

"""Charts of hits, switches, counts and values with their intervals, and sheets of cells."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from PIL import Image

from ...models.stats.arrays import Flags, Floats
from .drawing import ACCENT, LARGE_IN, LINE, QUIET, as_text, chart, fitted, legend_beside
from .examples import Example
from .wells import WellView
from .wording import count

_ROW_IN = 0.22
_HITS_NAMED = 12
_SCALE_BAR_UM = 10
_CELL_IN = 1.2
_CAPTION_SHARE = 0.3
"""The room under each picture of a sheet, as a share of the picture's height."""


def ranked_scores(hits: pd.DataFrame, names: Sequence[str]) -> Figure:
    """A screen's scores in order, each with its interval. The first hits are named."""
    figure, axes = chart(LARGE_IN)
    ranked = hits.assign(rank=np.arange(1, len(hits) + 1), name=names)
    kinds = np.select([hits["status"] == "control", hits["hit"]], ["Control", "Hit"], "Other")
    size_pt = 4 if len(hits) < 200 else 2
    for kind, colour in (("Hit", ACCENT), ("Control", LINE), ("Other", QUIET)):
        if len(rows := ranked.loc[kinds == kind]):
            axes.vlines(rows["rank"], rows["score_low"], rows["score_high"], colour, lw=0.6)
            axes.plot(rows["rank"], rows["score"], "o", ms=size_pt, color=colour, label=kind)
    axes.set(xlabel="Wells, by rank", ylabel="Distance from the negative controls\n(score)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False, fontsize=9, loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
    if found := ranked.loc[kinds == "Hit"].to_dict("records"):
        lines = [f"{row['rank']}. {as_text(row['name'])}" for row in found[:_HITS_NAMED]]
        lines += [f"and {len(found) - _HITS_NAMED} more"] * (len(found) > _HITS_NAMED)
        listed = "\n".join(["The hits, by rank", *lines])
        axes.text(1.04, 1, listed, transform=axes.transAxes, va="top", size=9, linespacing=1.7)
    return figure


def ranking_caption(hits: pd.DataFrame) -> str:
    """What goes with `ranked_scores`, from the whole table of hits."""
    caption = "With 95% intervals."
    if lacking := int(unmeasured(hits).sum()):
        caption += (
            f" Not measured, and so neither shown here nor negative: {count(lacking, 'well')}."
        )
    return caption


def unmeasured(hits: pd.DataFrame) -> Flags:
    """Which rows of a table of hits are of wells whose images failed."""
    is_left_out = hits["status"].isin(["not imaged", "junk", "excluded"]).to_numpy()
    return hits["hit"].isna().to_numpy() & ~is_left_out


def intervals(names: Sequence[str], ends: Floats, quantity: str) -> tuple[Figure, Axes]:
    """A row for each name, with its lower bound, its value and its upper bound."""
    figure, axes = _rows(names, quantity)
    low, values, high = ends.T
    axes.hlines(range(len(names)), low, high, LINE, lw=1.2)
    axes.plot(values, range(len(names)), "o", ms=5, color=LINE)
    axes.grid(axis="x", color="0.92")
    return figure, axes


def counts(numbers: Mapping[str, int], colours: Mapping[str, str], quantity: str) -> Figure:
    """A bar for each name, with its number."""
    figure, axes = _rows([*numbers], quantity, row_in=1.6 * _ROW_IN)
    fills = [colours.get(name, QUIET) for name in numbers]
    axes.bar_label(axes.barh(range(len(numbers)), [*numbers.values()], color=fills), padding=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def switches(
    series: Sequence[tuple[Mapping[str, Any], Sequence[WellView]]], colours: Mapping[str, str]
) -> Figure:
    """Each series as a strip in the colours of its calls, with its switch and that's interval."""
    names = [switch["series"] for switch, _ in series]
    figure, axes = _rows(names, "Place along the series", row_in=2.5 * _ROW_IN)
    for row, (switch, places) in enumerate(series):
        fills = [to_rgba(well.paint(colours)[0] if well.fields else "#ECEEF1") for well in places]
        strip = (0.5, len(places) + 0.5, row + 0.15, row - 0.35)
        axes.imshow([fills], extent=strip, aspect="auto", interpolation="nearest")
        finding = "no switch was found"
        if switch["found"]:
            shares = np.array([switch["share_from"], switch["share"], switch["share_to"]])
            first, middle, last = 1 + shares * (len(places) - 1)
            axes.plot((first, last), (row + 0.27, row + 0.27), color="black", marker="|")
            axes.vlines(middle, row - 0.4, row + 0.27, "black")
            finding = f"between {switch['last_before']} and {switch['first_after']}"
        beside = axes.get_yaxis_transform()
        axes.text(1.02, row - 0.1, as_text(finding, 60), transform=beside, va="center", size=9)
    longest = max(len(places) for _, places in series)
    axes.set(xlim=(0.5, longest + 0.5), ylim=(len(series) - 0.5, -0.5))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if colours:
        legend_beside(
            axes, [Patch(color=one) for one in colours.values()], [*map(as_text, colours)]
        )
        axes.get_legend().set_bbox_to_anchor((1, 0))  # pyright: ignore[reportOptionalMemberAccess]
    return figure


def sheet(rows: Mapping[str, Sequence[tuple[Example, str]]]) -> Figure:
    """Rows of example cells under their names, each with a caption and, if known, a scale bar."""
    across = max(map(len, rows.values()))
    pitch = 1 + _CAPTION_SHARE
    figure = Figure(figsize=(_CELL_IN * across, _CELL_IN * pitch * len(rows)))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    bars = []
    for row, (name, examples) in enumerate(rows.items()):
        top = pitch * row
        axes.text(-0.05, top + 0.5, fitted(name, 1.3, lines=3), ha="right", va="center")
        for left, (example, caption) in enumerate(examples):
            content = base64.b64decode(example.source.partition(",")[2])
            greys = np.asarray(Image.open(io.BytesIO(content)))
            square = (left, left + 0.96, top + 0.96, top)
            axes.imshow(greys, "gray", vmin=0, vmax=255, extent=square, interpolation="none")
            axes.text(left, top + 0.99, fitted(caption, 1.4), va="top", size=7)
            if example.width_um:
                bars.append(
                    (top + 0.9, left + 0.9 - 0.96 * _SCALE_BAR_UM / example.width_um, left + 0.9)
                )
    if bars:
        heights, starts, ends = np.transpose(bars)
        axes.hlines(heights, starts, ends, "white", lw=2)
        axes.text(across, -0.04, f"Bars: {_SCALE_BAR_UM} µm", ha="right", size=7)
    axes.set(xlim=(0, across), ylim=(pitch * len(rows), 0))
    return figure


def _rows(names: Sequence[str], quantity: str, row_in: float = _ROW_IN) -> tuple[Figure, Axes]:
    figure, axes = chart((LARGE_IN[0], row_in * max(len(names), 2)))
    axes.set_yticks(range(len(names)), [*map(as_text, names)])
    axes.set(ylim=(len(names) - 0.4, -0.6), xlabel=fitted(quantity, LARGE_IN[0]))
    return figure, axes

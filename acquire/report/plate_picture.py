"""Maps of the plate: its calls, its values, or its curves over time."""

import io
import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection, PatchCollection, PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch, Rectangle
from PIL import Image

from .colours import HEAT, UNSEEN, heat, ink_on
from .course import Courses
from .drawing import as_text, fitted
from .wells import MARKS, Grid
from .wording import number, time

_WIDTH_IN = 7.5
_LEAST_SCALE_IN = 1.8
_CLASSES_NAMED = 40
# Black would not show on the dark end of the scale.
_FLAG = "#D9661F"


def draw_plate(grid: Grid, colours: Mapping[str, str], title: str) -> Figure:
    """The plate in the colours of its wells' calls."""
    figure, axes, size_pt = _plate(grid)
    shapes: list[Patch] = []
    wells = [(x, y, w) for y, (_, row) in enumerate(grid.rows) for x, w in enumerate(row) if w]
    for x, y, well in wells:
        fill, ink = well.paint(colours)
        square = Rectangle((x - 0.44, y - 0.44), 0.88, 0.88)
        shapes.append(square if well.is_known else Circle((x, y), 0.46))
        edge = "black" if well.why else UNSEEN if not well.fields else "none"
        shapes[-1].set(facecolor=to_rgba(fill), edgecolor=edge, linewidth=size_pt / 10)
        if text := well.mark(with_confidence=grid.has_room):
            axes.text(x, y, text, ha="center", va="center_baseline", size=size_pt, color=ink)
    axes.add_collection(PatchCollection(shapes, match_original=True))

    calls = Counter(well.call for _, _, well in wells if well.counts_as_call)
    statuses = Counter(well.status for _, _, well in wells)
    entries = _class_entries(colours, calls)
    entries += [("s", UNSEEN, "control or labelled")]
    entries += [("o", UNSEEN, "called, with % confidence" if grid.has_room else "called")]
    entries += [
        ("", "none", f"{MARKS[s] or '◯'} {s} ({statuses[s]})") for s in MARKS if statuses[s]
    ]
    return _finished(figure, axes, title, entries)


def draw_heat(
    grid: Grid,
    values: Sequence[float],
    ends: tuple[float, float],
    title: str,
    quantity: str,
    hits: Collection[str] = (),
) -> Figure:
    """The plate in the colours of its wells' values, on a scale between `ends`."""
    figure, axes, size_pt = _plate(grid)
    shapes: list[Patch] = []
    for x, y, well in (
        (x, y, w) for y, (_, row) in enumerate(grid.rows) for x, w in enumerate(row) if w
    ):
        value, is_control = values[well.number], well.status == "control"
        fill, text = "#ECEEF1" if well.fields else "#FFFFFF", MARKS.get(well.status, "")
        if not math.isnan(value):
            fill = heat((value - ends[0]) / (ends[1] - ends[0]))
            decimals = max(1 - math.floor(math.log10((ends[1] - ends[0]) / 2)), 0)
            text = (
                f"{value:z.{decimals}f}"
                if decimals < 4 and abs(value) < 1e5 and grid.columns <= 12
                else ""
            )
        shapes.append(
            Rectangle((x - 0.44, y - 0.44), 0.88, 0.88) if is_control else Circle((x, y), 0.46)
        )
        edge = UNSEEN if not well.fields else _FLAG if well.why else "none"
        shapes[-1].set(facecolor=fill, edgecolor=edge, linewidth=size_pt / (5 if well.why else 10))
        if well.name in hits:
            shapes.append(Rectangle((x - 0.49, y - 0.49), 0.98, 0.98))
            shapes[-1].set(facecolor="none", edgecolor="black", linewidth=size_pt / 7)
        if text:
            axes.text(
                x,
                y,
                text,
                ha="center",
                va="center_baseline",
                size=0.9 * size_pt,
                color=ink_on(fill),
            )
    axes.add_collection(PatchCollection(shapes, match_original=True))
    scale = ScalarMappable(Normalize(*ends), LinearSegmentedColormap.from_list("heat", HEAT))
    if hits:
        axes.set_xlabel("Hits are framed in black.", size=9)
    width_in, height_in = figure.get_size_inches()
    scale_in = max(0.9 * height_in, _LEAST_SCALE_IN)
    place_in = np.array([width_in + 0.15, height_in - 0.1 - scale_in, 0.18, scale_in])
    beside = figure.add_axes(tuple(place_in / np.tile([width_in, height_in], 2)))
    figure.colorbar(scale, cax=beside, label=fitted(quantity, scale_in, lines=3))
    return _finished(figure, axes, title, [])


def draw_courses(grid: Grid, courses: Courses, title: str) -> Figure:
    """Each well's curve and band, in its place on the plate, all on one scale."""
    figure, axes, size_pt = _plate(grid, most_in=1.2)
    (low, high), frames, bands, lines = courses.limits, [], [], []
    for y, (_, row) in enumerate(grid.rows):
        for x, well in enumerate(row):
            if well:
                frames.append(Rectangle((x - 0.47, y - 0.47), 0.94, 0.94))
            if well and (view := courses.wells.get(well.name)):
                across = x - 0.45 + 0.9 * view.curves[0][:, 0] / courses.duration_s
                up = (view.curves[0][:, 1:].T.clip(low, high) - low) / (high - low)
                value, lower, upper = (
                    np.column_stack([across, y + 0.45 - 0.9 * one]) for one in up
                )
                bands.append(np.concatenate([lower, upper[::-1]]))
                lines.append(value)
                if view.is_unresolved:
                    axes.text(x + 0.42, y - 0.42, "?", ha="right", va="top", size=size_pt)
            elif well:
                axes.text(x, y, MARKS.get(well.status, ""), ha="center", va="center", size=size_pt)
    axes.add_collection(PatchCollection(frames, facecolor="#F3F4F6", edgecolor="none"))
    axes.add_collection(PolyCollection(bands, facecolor="#2F5F9840", edgecolor="none"))
    axes.add_collection(LineCollection(lines, color="#2F5F98", linewidth=size_pt / 9))
    axes.set_xlabel(
        f"Each well spans {time(courses.duration_s)}, and values from {number(low)} to "
        f"{number(high)}."
        + " ? is unresolved."
        * any(one.is_unresolved for one in courses.wells.values()),
        size=9,
    )
    return _finished(figure, axes, title, [])


def joined(pictures: Sequence[bytes]) -> bytes:
    """Several PNG files as one, in rows that make it about square."""
    if len(pictures) == 1:
        return pictures[0]
    images = [Image.open(io.BytesIO(picture)) for picture in pictures]
    width_px = max(image.width for image in images)
    height_px = max(image.height for image in images)
    across = int(np.clip(round(math.sqrt(len(images) * height_px / width_px)), 1, len(images)))
    sheet = Image.new(
        "RGB", (across * width_px, math.ceil(len(images) / across) * height_px), "white"
    )
    for place, image in enumerate(images):
        row, column = divmod(place, across)
        sheet.paste(image, (column * width_px, row * height_px))
    buffer = io.BytesIO()
    sheet.save(buffer, "PNG")
    return buffer.getvalue()


def _plate(grid: Grid, most_in: float = 0.65) -> tuple[Figure, Axes, float]:
    """Axes with a unit for each well, and the size of the letters that fit one."""
    pitch_in = min(_WIDTH_IN / grid.columns, most_in)
    figure = Figure(figsize=(pitch_in * grid.columns, pitch_in * len(grid.rows)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.5, grid.columns - 0.5), frame_on=False)
    axes.set_ylim(len(grid.rows) - 0.5, -0.5)
    size_pt = min(30 * pitch_in, 11)
    axes.tick_params(length=0, labeltop=True, labelbottom=False, labelsize=size_pt)
    axes.set_xticks(range(len(grid.headings)), list(map(str, grid.headings)))
    axes.set_yticks(range(len(grid.rows)), [as_text(heading) for heading, _ in grid.rows])
    return figure, axes, size_pt


def draw_cells(cells: pd.DataFrame, colours: Mapping[str, str], title: str) -> Figure:
    """For a coverslip: each cell at its place on the stage, in the colour of its call."""
    figure = Figure(figsize=(6, 6))
    axes = figure.add_axes((0, 0, 1, 1), xlabel="Stage x (mm)", ylabel="Stage y (mm)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    places_mm = cells[["x_um", "y_um"]].to_numpy(float) / 1000
    # Cells without a place of their own stand at their field's centre, so fan them out around it.
    rank = cells.groupby(["x_um", "y_um"]).cumcount().to_numpy()
    fan = max(np.ptp(places_mm, axis=0).max(), 0.5) / 130 * np.sqrt(rank) * np.exp(2.4j * rank)
    statuses = cells["status"].to_numpy()
    fills = [
        to_rgba(colours.get(call, UNSEEN), 0.35 if status == "uncertain" else 1)
        for call, status in zip(cells["call"], statuses, strict=True)
    ]
    axes.scatter(
        places_mm[:, 0] + fan.real,
        places_mm[:, 1] + fan.imag,
        s=float(np.clip(20_000 / len(cells), 2, 50)),
        c=fills,
        edgecolors="black",
        linewidths=0.7 * (statuses == "labelled"),
    )
    entries = _class_entries(colours, Counter(cells["call"]))
    entries += [("", "none", "outlined: labelled"), ("", "none", "pale: uncertain")]
    return _finished(figure, axes, title, entries)


def _class_entries(colours: Mapping[str, str], counts: Counter) -> list[tuple[str, str, str]]:
    names = list(colours)[:_CLASSES_NAMED]
    return [("o", colours[name], f"{as_text(name)} ({counts[name]})") for name in names]


def _finished(
    figure: Figure, axes: Axes, title: str, entries: list[tuple[str, str, str]]
) -> Figure:
    """Add the title, and a legend of (marker, colour, words)."""
    axes.set_title(as_text(title, 100), loc="left", size=11, pad=10)
    if entries:
        axes.legend(
            [
                Line2D([], [], ls="", marker=shape, ms=9, color=colour)
                for shape, colour, _ in entries
            ],
            [label for _, _, label in entries],
            loc="upper left",
            bbox_to_anchor=(1.01, 1),
            frameon=False,
            ncols=math.ceil(len(entries) / 24),
        )
    return figure

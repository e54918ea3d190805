"""Charts of curves over time: each alone, several together, and those of single cells."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ...models.stats.arrays import Floats
from .colours import class_colours, heat
from .course import Courses, CourseView
from .drawing import (
    ACCENT,
    LARGE_IN,
    LINE,
    QUIET,
    SMALL_IN,
    as_text,
    chart,
    fitted,
    legend_beside,
    name_panel,
)
from .single_cells import Raster


def course(view: CourseView, courses: Courses) -> Figure:
    """A curve over time with its band and its visits, or a curve for each dose."""
    figure, axes = chart(SMALL_IN)
    _, unit_s = courses.unit
    for place, curve in enumerate(view.curves):
        colour = heat(0.9 * place / (len(view.curves) - 1)) if view.curves[1:] else ACCENT
        _draw(axes, curve, unit_s, colour, among=len(view.curves))
    size_pt = 3 if len(view.visits) < 60 else 1.5
    axes.plot(view.visits[:, 0] / unit_s, view.visits[:, 1], "o", ms=size_pt, color=LINE)
    if view.negatives is not None:
        axes.plot(view.negatives[:, 0] / unit_s, view.negatives[:, 1], color=QUIET, ls="--", lw=1)
    for half_s in () if view.half_s is None else view.half_s:
        axes.axvspan(*half_s[::2] / unit_s, color=QUIET, alpha=0.35, lw=0.8, zorder=0)
    _label(axes, courses, SMALL_IN)
    name_panel(axes, view.name, view.finding)
    return figure


def together(views: Sequence[CourseView], courses: Courses) -> Figure:
    """Several curves on the same axes. A dose series shows its highest dose."""
    figure, axes = chart(LARGE_IN)
    colours = [*class_colours([str(place) for place in range(len(views))]).values()]
    for view, colour in zip(views, colours, strict=True):
        _draw(axes, view.curves[-1], courses.unit[1], colour, among=len(views))
    _label(axes, courses, LARGE_IN)
    findings = [view.top_dose or view.finding for view in views]
    legend_beside(
        axes,
        [Line2D([], [], color=colour) for colour in colours],
        [
            f"{as_text(view.name)}\n{fitted(finding, 3.4, lines=3)}"
            for view, finding in zip(views, findings, strict=True)
        ],
    )
    return figure


def cells_by_time(
    raster: Raster, courses: Courses, reach: float, panel: tuple[str, str] | None = None
) -> Figure:
    """A row for each cell, coloured by its change of up to `reach` either way.

    With the name and the finding of a `panel` it is small, and has no scale of its own.
    """
    size_in = SMALL_IN if panel else (7, 3.8)
    figure, axes = chart(size_in)
    unit, unit_s = courses.unit
    picture = axes.imshow(
        raster.changes,
        cmap=colormaps["RdBu_r"].with_extremes(bad="#B4B8BE"),
        vmin=-reach,
        vmax=reach,
        aspect="auto",
        interpolation="nearest",
        extent=(0, courses.duration_s / unit_s, raster.cells, 0),
    )
    rows = (np.arange(len(raster.half_s)) + 0.5) * raster.cells / len(raster.half_s)
    size_pt = np.clip(150 / len(rows), 1.2, 3)
    axes.plot(raster.half_s / unit_s, rows, "o", color="black", ms=size_pt, mew=0)
    for stimulus_s in courses.stimuli_s:
        axes.axvline(stimulus_s / unit_s, color="black", ls=":", lw=1)
    axes.set(xlabel=f"Time ({unit})", ylabel="Cells, by onset")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    if panel:
        name_panel(axes, *panel)
    else:
        label = fitted(f"Change in {courses.quantity}", size_in[1])
        figure.colorbar(picture, ax=axes, label=label, aspect=30)
    return figure


def _draw(axes: Axes, curve: Floats, unit_s: int, colour: str, *, among: int) -> None:
    seconds, values, low, high = curve.T
    axes.fill_between(seconds / unit_s, low, high, color=colour, alpha=0.2 / among**0.25, lw=0)
    axes.plot(seconds / unit_s, values, color=colour, lw=1.4)


def _label(axes: Axes, courses: Courses, size_in: tuple[float, float]) -> None:
    unit, unit_s = courses.unit
    for stimulus_s in courses.stimuli_s:
        axes.axvline(stimulus_s / unit_s, color=QUIET, ls=":", lw=1)
    end = courses.duration_s / unit_s
    axes.set(
        xlim=(-0.02 * end, 1.02 * end),
        ylim=courses.limits,
        xlabel=f"Time ({unit})",
        ylabel=fitted(courses.quantity, size_in[1], lines=3),
    )

"""The report's charts, each as a `data:` address."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from scipy import special

from ...models.classifier import HiddenControls
from ..ledger import Ledger
from .colours import heat
from .course import Courses, CourseView
from .drawing import as_png, as_text
from .examples import data_address
from .readout import CurveView, error_target
from .single_cells import Raster

_LINE, _ACCENT, _QUIET = "#2F5F98", "#D9661F", "#8A9099"
_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:.3g}%")
_AXIS_LETTERS = 32
_LEAST_ERROR = 1e-4
_CONFIDENCE_BOUNDS = (0, 0.5, 0.75, 0.9, 0.98, np.inf)


def error_over_time(ledger: Ledger, summary: Mapping[str, Any]) -> str | None:
    """The expected error that each decision saw, and the last one."""
    points = [
        (decision.seconds, decision.expected_error)
        for decision in ledger.progress.decisions
        if decision.expected_error is not None
    ]
    if not points:
        return None
    seconds, errors = np.array([*points, (summary["seconds"], summary["expected_error"])]).T
    errors = np.maximum(errors, _LEAST_ERROR)
    figure, axes = _chart(5.4, 3.5)
    axes.step(seconds, errors, where="post", color=_LINE)
    axes.plot(seconds[-1], errors[-1], "o", color=_LINE)
    target = error_target(ledger.plan)
    if target:
        axes.axhline(target, color=_QUIET, ls="--", lw=1, label="Target")
    if floor_s := [decision.seconds for decision in ledger.progress.decisions if decision.blind]:
        axes.axvline(floor_s[-1], color=_QUIET, ls=":", lw=1, label="Last routine image")
    if answers_s := [answer.seconds for answer in ledger.answers.given]:
        on_axis = axes.get_xaxis_transform()
        heights = np.full(len(answers_s), 0.02)
        axes.plot(answers_s, heights, "|", color=_ACCENT, transform=on_axis, label="Answers")
    lowest = min(errors.min(), target or 1, 0.1)
    axes.set(yscale="log", ylim=(lowest / 1.6, 1.1), xlabel="Time (s)", ylabel="Expected error")
    axes.set_xlim(0, max(1.03 * seconds[-1], 1))
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_minor_formatter(NullFormatter())
    if axes.get_legend_handles_labels()[0]:
        figure.legend(frameon=False, fontsize=8, loc="outside upper right", ncols=3)
    return _address(figure)


def stage_path(ledger: Ledger) -> str | None:
    """Every move, coloured by its time."""
    images = list(ledger.progress.images.values())
    if not images:
        return None
    places_mm = np.array([(image.x_um, image.y_um) for image in images]) / 1000
    seconds = np.array([image.seconds for image in images])
    wells = ledger.layout.wells
    planned_mm = np.array([(s.x_um, s.y_um) for well in wells for s in well.sites]) / 1000
    figure, axes = _chart(5.4, 3.5)
    axes.plot(*planned_mm.T, "s", color="#DDE0E4", ms=3 if len(wells) < 400 else 1, zorder=0)
    moves = LineCollection(list(pairwise(places_mm)), cmap="viridis", linewidths=1, alpha=0.85)
    moves.set_array(seconds[1:])
    moves.set_clim(0, max(seconds[-1], 0.1))
    axes.add_collection(moves)
    axes.plot(*places_mm[0], "o", color="black", mfc="white", ms=6)
    axes.plot(*places_mm[-1], "o", color="black", ms=6)
    axes.set(xlabel="Stage x (mm)", ylabel="Stage y (mm)")
    axes.set_aspect("equal", adjustable="datalim")
    # Row A goes on top, as on the plate map.
    if wells[0].sites[0].y_um <= wells[-1].sites[0].y_um:
        axes.invert_yaxis()
    figure.colorbar(moves, ax=axes, label="Time (s)", aspect=30)
    return _address(figure)


def calibration(hidden: HiddenControls) -> str:
    """The share of hidden controls called rightly against their confidence, in a few groups."""
    figure, axes = _chart(4.2, 3.5)
    axes.plot((0, 1), (0, 1), color=_QUIET, lw=1, ls="--")
    for low, high in pairwise(_CONFIDENCE_BOUNDS):
        members = (hidden.confidence >= low) & (hidden.confidence < high)
        if total := int(members.sum()):
            right, confidence = hidden.right[members].sum(), hidden.confidence[members].mean()
            # Wider than Jeffreys' interval at the ends, where a handful of wells proves little.
            ends = special.betaincinv(right + 1, total - right + 1, (0.05, 0.95))
            share = right / total
            axes.vlines(confidence, min(ends[0], share), max(ends[1], share), color=_LINE, lw=1)
            axes.plot(confidence, share, "o", color=_LINE)
            axes.text(confidence, 1.05, str(total), ha="center", fontsize=8, color=_LINE)
    axes.set(xlim=(0, 1.04), ylim=(-0.03, 1.13), xlabel="Confidence", ylabel="Called rightly")
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_major_formatter(_PERCENT)
    return _address(figure)


def ranked_scores(hits: pd.DataFrame) -> str:
    """A screen's scores in order, each with its interval."""
    figure, axes = _chart(5.4, 3.5)
    ranked = hits.assign(rank=np.arange(1, len(hits) + 1))
    kinds = np.select([hits["status"] == "control", hits["hit"]], ["Control", "Hit"], "Other")
    size_pt = 4 if len(hits) < 200 else 2
    for kind, colour in (("Other", _QUIET), ("Control", _LINE), ("Hit", _ACCENT)):
        rows = ranked.loc[kinds == kind]
        axes.vlines(rows["rank"], rows["score_low"], rows["score_high"], colour, lw=0.6, alpha=0.6)
        axes.plot(rows["rank"], rows["score"], "o", ms=size_pt, color=colour, label=kind)
    axes.set(xlabel="Rank", ylabel="Score")
    axes.legend(frameon=False, fontsize=8, loc="upper right")
    return _address(figure)


def dose_response(curve: CurveView, limits: tuple[float, float]) -> str:
    """A series' conditions, and its curve and EC50 if it has them."""
    figure, axes = _chart(3.7, 2.7)
    for place, value, low, high, is_toxic in curve.points:
        axes.vlines(place, low, high, _LINE, lw=1)
        axes.plot(place, value, "o", ms=4.5, color=_LINE, mfc="white" if is_toxic else _LINE)
    if curve.line is not None and curve.ec50 is not None:
        axes.plot(*curve.line, color=_ACCENT, lw=1.6, zorder=1)
        axes.axvspan(curve.ec50[0], curve.ec50[2], color=_ACCENT, alpha=0.13, lw=0)
    axes.set_xticks([*curve.ticks], [*curve.ticks.values()])
    axes.set(
        xlim=(curve.vehicle_at - 0.2, curve.top_at + 0.2),
        ylim=limits,
        xlabel=f"Dose ({as_text(curve.unit)})" if curve.unit else "Dose",
        ylabel=as_text(curve.quantity, _AXIS_LETTERS),
    )
    return _address(figure)


def visit_times(ledger: Ledger, courses: Courses) -> str:
    """A row for each well, with a mark at each of its visits and a bar for each burst."""
    (unit, unit_s), (figure, axes) = courses.unit, _chart(5.4, 3.5)
    marks = [
        (next(iter(fields.values())).arrival_s / unit_s, well + 1)
        for well, rounds in enumerate(ledger.progress.rounds.of_well)
        for fields in rounds.values()
    ]
    axes.plot(
        *np.reshape(marks, (-1, 2)).T, "|", color=_LINE, ms=np.clip(150 / len(ledger.wells), 1, 8)
    )
    for burst in (one for one in ledger.bursts if one.times_s):
        ends = np.array(burst.times_s)[[0, -1]] / unit_s
        row = ledger.progress.index[burst.begun.well] + 1
        axes.plot(ends, (row, row), color=_ACCENT, lw=4, solid_capstyle="projecting")
    for stimulus_s in courses.stimuli_s:
        axes.axvline(stimulus_s / unit_s, color=_QUIET, ls=":", lw=1)
    axes.set(ylim=(len(ledger.wells) + 1, 0), xlabel=f"Time ({unit})", ylabel="Well", yticks=[])
    return _address(figure)


def course(view: CourseView, courses: Courses) -> str:
    """A curve over time with its band and its visits, or a curve for each dose."""
    (unit, unit_s), (figure, axes) = courses.unit, _chart(3.7, 2.5)
    for place, curve in enumerate(view.curves):
        colour = heat(0.9 * place / (len(view.curves) - 1)) if view.curves[1:] else _ACCENT
        times = curve[:, 0] / unit_s
        axes.fill_between(
            times, curve[:, 2], curve[:, 3], color=colour, alpha=0.2 / len(view.curves) ** 0.5, lw=0
        )
        axes.plot(times, curve[:, 1], color=colour, lw=1.4)
    axes.plot(
        view.visits[:, 0] / unit_s,
        view.visits[:, 1],
        "o",
        ms=3 if len(view.visits) < 60 else 1.5,
        color=_LINE,
    )
    if view.negatives is not None:
        axes.plot(view.negatives[:, 0] / unit_s, view.negatives[:, 1], color=_QUIET, ls="--", lw=1)
    for half_s in () if view.half_s is None else view.half_s:
        axes.axvspan(*half_s[::2] / unit_s, color=_QUIET, alpha=0.35, lw=0.8, zorder=0)
    for stimulus_s in courses.stimuli_s:
        axes.axvline(stimulus_s / unit_s, color=_QUIET, ls=":", lw=1)
    end = courses.duration_s / unit_s
    axes.set(
        xlim=(-0.02 * end, 1.02 * end),
        ylim=courses.limits,
        xlabel=f"Time ({unit})",
        ylabel=as_text(courses.quantity, _AXIS_LETTERS),
    )
    return _address(figure)


def cells_by_time(raster: Raster, courses: Courses, reach: float, *, is_large: bool) -> str:
    """A row for each cell, coloured by its change of up to `reach` either way."""
    (unit, unit_s), (figure, axes) = courses.unit, _chart(*((8, 4.4) if is_large else (3.7, 2.5)))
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
    if is_large:
        figure.colorbar(picture, ax=axes, label="Change from the cell's baseline", aspect=30)
    return _address(figure)


def _chart(width_in: float, height_in: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width_in, height_in), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def _address(figure: Figure) -> str:
    return data_address(as_png(figure, dpi=170, metadata={"Software": None}), "png")

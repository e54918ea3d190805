"""Charts of how a plate was imaged."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from scipy import special

from ...models.classifier import HiddenControls
from ..ledger import Ledger
from .course import Courses
from .drawing import ACCENT, LINE, PERCENT, QUIET, chart
from .readout import error_target

_SIZE_IN = (4.5, 2.8)
_LEAST_ERROR = 1e-4
_CONFIDENCE_BOUNDS = (0, 0.5, 0.75, 0.9, 0.98, np.inf)


def error_over_time(ledger: Ledger, summary: Mapping[str, Any]) -> Figure | None:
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
    figure, axes = chart(_SIZE_IN)
    axes.step(seconds, errors, where="post", color=LINE)
    axes.plot(seconds[-1], errors[-1], "o", color=LINE)
    target = error_target(ledger.plan)
    if target:
        axes.axhline(target, color=QUIET, ls="--", lw=1, label="Target")
    if floor_s := [decision.seconds for decision in ledger.progress.decisions if decision.blind]:
        axes.axvline(floor_s[-1], color=QUIET, ls=":", lw=1, label="Last routine image")
    if answers_s := [answer.seconds for answer in ledger.answers.given]:
        on_axis = axes.get_xaxis_transform()
        heights = np.full(len(answers_s), 0.02)
        axes.plot(answers_s, heights, "|", color=ACCENT, transform=on_axis, label="Answers")
    lowest = min(errors.min(), target or 1, 0.1)
    axes.set(yscale="log", ylim=(lowest / 1.6, 1.1), xlabel="Time (s)", ylabel="Expected error")
    axes.set_xlim(0, max(1.03 * seconds[-1], 1))
    axes.yaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_minor_formatter(NullFormatter())
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=8, loc="lower right", bbox_to_anchor=(1, 1), ncols=3)
    return figure


def stage_path(ledger: Ledger) -> Figure | None:
    """Every move, coloured by its time."""
    images = list(ledger.progress.images.values())
    if not images:
        return None
    places_mm = np.array([(image.x_um, image.y_um) for image in images]) / 1000
    seconds = np.array([image.seconds for image in images])
    wells = ledger.layout.wells
    planned_mm = np.array([(s.x_um, s.y_um) for well in wells for s in well.sites]) / 1000
    figure, axes = chart(_SIZE_IN)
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
    return figure


def calibration(hidden: HiddenControls) -> Figure:
    """The share of hidden controls called rightly against their confidence, in a few groups."""
    figure, axes = chart((3.2, 2.8))
    axes.plot((0, 1), (0, 1), color=QUIET, lw=1, ls="--")
    for low, high in pairwise(_CONFIDENCE_BOUNDS):
        members = (hidden.confidence >= low) & (hidden.confidence < high)
        if total := int(members.sum()):
            right, confidence = hidden.right[members].sum(), hidden.confidence[members].mean()
            # Wider than Jeffreys' interval at the ends, where a handful of wells proves little.
            ends = special.betaincinv(right + 1, total - right + 1, (0.05, 0.95))
            share = right / total
            axes.vlines(confidence, min(ends[0], share), max(ends[1], share), color=LINE, lw=1)
            axes.plot(confidence, share, "o", color=LINE)
            axes.text(confidence, 1.05, str(total), ha="center", fontsize=8, color=LINE)
    axes.set(xlim=(0, 1.04), ylim=(-0.03, 1.13), xlabel="Confidence", ylabel="Called rightly")
    axes.xaxis.set_major_formatter(PERCENT)
    axes.yaxis.set_major_formatter(PERCENT)
    return figure


def visit_times(ledger: Ledger, courses: Courses) -> Figure:
    """A row for each well, with a mark at each of its visits and a bar for each burst."""
    unit, unit_s = courses.unit
    figure, axes = chart(_SIZE_IN)
    marks = [
        (next(iter(fields.values())).arrival_s / unit_s, well + 1)
        for well, rounds in enumerate(ledger.progress.rounds.of_well)
        for fields in rounds.values()
    ]
    axes.plot(
        *np.reshape(marks, (-1, 2)).T, "|", color=LINE, ms=np.clip(150 / len(ledger.wells), 1, 8)
    )
    for burst in (one for one in ledger.bursts if one.times_s):
        ends = np.array(burst.times_s)[[0, -1]] / unit_s
        row = ledger.progress.index[burst.begun.well] + 1
        axes.plot(ends, (row, row), color=ACCENT, lw=4, solid_capstyle="projecting")
    for stimulus_s in courses.stimuli_s:
        axes.axvline(stimulus_s / unit_s, color=QUIET, ls=":", lw=1)
    axes.set(ylim=(len(ledger.wells) + 1, 0), xlabel=f"Time ({unit})", ylabel="Wells", yticks=[])
    return figure

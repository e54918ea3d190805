"""Charts of dose–response curves: each alone, and several together."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..plan.units import convert, read_unit
from .charts import intervals
from .colours import class_colours
from .drawing import (
    ACCENT,
    LARGE_IN,
    LINE,
    SMALL_IN,
    as_text,
    chart,
    fitted,
    legend_beside,
    name_panel,
)
from .readout import CurveView, curves_range

_TICK_LETTERS = 4
_VEHICLES_APART = 0.04
"""Decades by which each series' vehicle stands beside the last one, so that none is hidden."""


def dose_response(curve: CurveView, limits: tuple[float, float]) -> Figure:
    """A series' conditions, and its curve and EC50 if it has them."""
    figure, axes = chart(SMALL_IN)
    _draw(axes, curve, LINE, ACCENT)
    if curve.ec50 is not None:
        axes.axvspan(curve.ec50[0], curve.ec50[2], color=ACCENT, alpha=0.13, lw=0)
    _label(axes, curve, limits, SMALL_IN)
    name_panel(axes, curve.name, curve.finding)
    return figure


def on_one_axis(curves: Sequence[CurveView]) -> list[list[CurveView]]:
    """The curves in sets whose doses can share an axis, each set in the unit of its first."""
    kinds: dict[str, list[CurveView]] = {}
    for curve in curves:
        alike = kinds.setdefault(read_unit(curve.unit).kind, [])
        alike.append(_in_unit(curve, alike[0].unit) if alike else curve)
    return [*kinds.values()]


def together(curves: Sequence[CurveView]) -> Figure:
    """Curves of one unit on the same axes, with their findings in the legend."""
    figure, axes = chart(LARGE_IN)
    colours = [*class_colours([str(place) for place in range(len(curves))]).values()]
    vehicle_at = min(curve.vehicle_at for curve in curves)
    for place, (curve, colour) in enumerate(zip(curves, colours, strict=True)):
        points = curve.points.copy()
        beside = _VEHICLES_APART * (place - (len(curves) - 1) / 2)
        points[points[:, 0] == curve.vehicle_at, 0] = vehicle_at + beside
        _draw(axes, replace(curve, points=points), colour, colour)
    whole = replace(curves[0], vehicle_at=vehicle_at, top_at=max(curve.top_at for curve in curves))
    _label(axes, whole, curves_range(curves), LARGE_IN)
    legend_beside(
        axes,
        [Line2D([], [], marker="o", ms=4.5, color=colour) for colour in colours],
        [f"{as_text(curve.name)}\n{as_text(curve.finding, 50)}" for curve in curves],
    )
    return figure


def potencies(curves: Sequence[CurveView]) -> Figure:
    """The EC50s of curves that have one, in one unit, from the most potent down."""
    found = [(curve.ec50, curve.name) for curve in curves if curve.ec50 is not None]
    found.sort(key=lambda pair: pair[0][1])
    ends = 10 ** np.array([ec50 for ec50, _ in found])
    figure, axes = intervals([name for _, name in found], ends, _with_unit("EC50", curves[0]))
    axes.set_xscale("log")
    return figure


def _in_unit(curve: CurveView, unit: str) -> CurveView:
    shift = math.log10(convert(1, read_unit(curve.unit), read_unit(unit)))
    return replace(
        curve,
        unit=unit,
        vehicle_at=curve.vehicle_at + shift,
        top_at=curve.top_at + shift,
        points=curve.points + np.array([shift, 0, 0, 0, 0]),
        line=None if curve.line is None else curve.line + np.array([[shift], [0]]),
        ec50=None if curve.ec50 is None else curve.ec50 + shift,
    )


def _draw(axes: Axes, curve: CurveView, of_points: str, of_line: str) -> None:
    places, values, low, high, is_toxic = curve.points.T
    axes.vlines(places, low, high, of_points, lw=1, zorder=1)
    fills = np.where(is_toxic, "white", of_points).tolist()
    axes.scatter(places, values, s=20, facecolors=fills, edgecolors=of_points, zorder=2)
    if curve.line is not None:
        axes.plot(*curve.line, color=of_line, lw=1.6, zorder=1)


def _label(
    axes: Axes, curve: CurveView, limits: tuple[float, float], size_in: tuple[float, float]
) -> None:
    ticks = curve.ticks
    if max(map(len, ticks.values())) > _TICK_LETTERS and all(map(float.is_integer, [*ticks][1:])):
        ticks |= {power: f"$10^{{{power:.0f}}}$" for power in [*ticks][1:]}
    axes.set_xticks([*ticks], [*ticks.values()])
    axes.set(
        xlim=(curve.vehicle_at - 0.3, curve.top_at + 0.2),
        ylim=limits,
        xlabel=_with_unit(
            "Concentration" if read_unit(curve.unit).is_concentration else "Dose", curve
        ),
        ylabel=fitted(curve.quantity, size_in[1], lines=3),
    )


def _with_unit(quantity: str, curve: CurveView) -> str:
    return f"{quantity} ({as_text(curve.unit)})" if curve.unit else quantity

"""The picture of a comparison: error against time, time to each error, and honesty."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .colours import class_colours
from .compare_curves import ERRORS, MeanCurve, mean_curves, reach_table

_PERCENT = FuncFormatter(lambda value, _: f"{100 * value:g}%")
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def draw_comparison(
    table: pd.DataFrame, notes: Sequence[str] = (), measure: str = "Wells wrong"
) -> Figure:
    """Three panels. At each time, a strategy is shown at the setting that is then best."""
    curves = mean_curves(table)
    colours = class_colours(list(dict.fromkeys(curve.strategy for curve in curves)))
    figure = Figure(figsize=(14, 4.8), layout="constrained")
    over_time, reach, honesty = figure.subplots(1, 3, width_ratios=(1.5, 1, 1))
    reached = reach_table(table)
    for order, (strategy, colour) in enumerate(colours.items()):
        own = [curve for curve in curves if curve.strategy == strategy]
        seconds, wrong, expected = _at_best(own)
        style = {"color": colour, "zorder": 10 - order / len(colours)}
        mean = wrong.mean(axis=0)
        label = strategy.replace("$", r"\$").lstrip("_")
        label += " (nextfield's own)" * (strategy == "expected-error")
        over_time.step(seconds, mean, where="post", label=label, lw=2, **style)
        over_time.step(seconds, expected.mean(axis=0), where="post", ls=":", lw=1.2, **style)
        over_time.plot(seconds[-1], mean[-1], "o", **style)
        low, high = np.quantile(wrong, (0.1, 0.9), axis=0)
        over_time.fill_between(seconds, low, high, step="post", alpha=0.12, lw=0, color=colour)
        rows = reached[reached["strategy"] == strategy]
        reach.plot(rows["seconds"], rows["error"], "o-", **style)
        marks = np.searchsorted(seconds, np.geomspace(max(seconds[-1] / 8, 1), seconds[-1] + 1, 24))
        marks = marks.clip(max=len(seconds) - 1)
        honesty.plot(expected.mean(axis=0)[marks], mean[marks], "o", ms=4, alpha=0.8, **style)

    plates, end_s = len(set(table["plate"])), max(float(np.max(table["seconds"])), 2.0)
    spread = (
        f"mean of {plates} plates; band: 10th to 90th percentile" if plates > 1 else "one plate"
    )
    over_time.set_title(f"{measure} (solid) and expected (dotted)\n{spread}", fontsize=10)
    over_time.legend(frameon=False, fontsize=9, loc="best")
    reach.set_title("Time to reach an error and stay there\nat the best setting", fontsize=10)
    for axes in (over_time, reach):
        axes.set(xscale="log", xlim=(end_s / 40, end_s * 1.15), xlabel="Microscope time (s)")
        ticks = [
            t
            for t in np.outer(10.0 ** np.arange(-1, 7), (1, 2, 5)).flat
            if end_s / 40 <= t <= end_s
        ]
        axes.set_xticks(ticks)
        axes.xaxis.set_major_formatter(_PLAIN)
        axes.xaxis.set_minor_formatter(NullFormatter())
    honesty.set_title("Actual against expected error\nabove the line is overconfident", fontsize=10)
    honesty.plot((0, 1), (0, 1), color="0.5", lw=1)
    honesty.set(xlabel="Expected error", xlim=(-0.001, 1))
    honesty.set_xscale("symlog", linthresh=0.01, linscale=0.5)
    honesty.set_xticks((0, 0.01, 0.05, 0.2, 1))
    honesty.xaxis.set_major_formatter(_PERCENT)
    for axes in (over_time, reach, honesty):
        _error_axis(axes, measure)
    _add_notes(figure, notes)
    return figure


def draw_schedules(table: pd.DataFrame, notes: Sequence[str], measure: str) -> Figure:
    """For time courses: each schedule's error, and how often its intervals hold the truth."""
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    errors, honesty = figure.subplots(1, 2, width_ratios=(1.5, 1))
    for strategy, colour in class_colours(list(dict.fromkeys(table["strategy"]))).items():
        own = table.loc[table["strategy"] == strategy].groupby("visits")[["wrong", "inside"]].mean()
        errors.plot(
            own["wrong"], "o-", color=colour, label=strategy.replace("$", r"\$").lstrip("_")
        )
        honesty.plot(own["inside"], "o-", color=colour)
    plates = len(set(table["plate"]))
    errors.set_title(
        f"{measure}\n" + (f"mean of {plates} plates" if plates > 1 else "one plate"), fontsize=10
    )
    errors.set_ylim(bottom=0)
    errors.legend(frameon=False, fontsize=9)
    honesty.set_title(
        "Truth inside the 95% intervals\nbelow the line is overconfident", fontsize=10
    )
    honesty.axhline(0.95, color="0.5", lw=1)
    honesty.set_ylim(min(0.5, *table["inside"]), 1.02)
    honesty.yaxis.set_major_formatter(_PERCENT)
    for axes in (errors, honesty):
        axes.set(xlabel="Visits a well", xticks=sorted(set(table["visits"])))
        axes.grid(color="0.92")
        axes.spines[["top", "right"]].set_visible(False)
    _add_notes(figure, notes)
    return figure


def _add_notes(figure: Figure, notes: Sequence[str]) -> None:
    if notes:
        shown = [*notes[:2], *([f"({len(notes) - 2} more such notes)"] if len(notes) > 2 else [])]
        figure.supxlabel("\n".join(shown), fontsize=9, parse_math=False)


def _at_best(curves: Sequence[MeanCurve]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    within = curves[0].seconds <= max(curve.end_s for curve in curves)
    wrong = np.array([curve.wrong[:, within] for curve in curves])
    expected = np.array([curve.expected[:, within] for curve in curves])
    best, times = wrong.mean(axis=1).argmin(axis=0), np.arange(within.sum())
    return curves[0].seconds[within], wrong[best, :, times].T, expected[best, :, times].T


def _error_axis(axes: Axes, measure: str) -> None:
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.5)
    axes.set(ylim=(-0.001, 1.05), ylabel=measure)
    axes.set_yticks((0, *sorted(ERRORS), 0.5, 1))
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)

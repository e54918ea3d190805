"""The times of an imported time series, and the plan's `time` that visits each of its frames."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from statistics import median
from typing import Any

import numpy as np

from ..ledger import round_times_s
from ..plan import Layout, Plan, listing
from ..plan.limits import MAX_VISITS
from ..plan.text import duration
from .axes import in_order
from .planes import Plane

_ASSUMED_INTERVAL_S = 60.0
_JITTER = 0.2
"""Frames that lie within this share of an interval of an even grid are put on that grid."""
_INCUCYTE = re.compile(r"(?:(\d+)y(\d+)m)?(\d+)d_?(\d+)h(\d+)m")
_NO_DELAYS = {"stage_mm_per_s": 1e6, "visit_s": 0, "switch_s": 0, "plane_s": 0}


def with_times(planes: list[Plane], given_s: float | None, notes: list[str]) -> list[Plane]:
    """The planes with their `time_s`, if they are a time series."""
    stamps: dict[str, list[float]] = defaultdict(list)
    for plane in planes:
        if "time" in plane.axes:
            stamps[plane.axes["time"]] += [plane.stated.time_s] * (plane.stated.time_s is not None)  # pyright: ignore
    if not stamps:
        return planes
    stated_s = next((plane.stated.interval_s for plane in planes if plane.stated.interval_s), None)
    first_s = {name: min(own) for name, own in stamps.items() if own}
    times_s = frame_times_s(stamps, first_s, stated_s, given_s, notes)
    frames = defaultdict(set)
    for plane in planes:
        frames[plane.channel].add(plane.axes.get("time"))
    if rare := [name for name, own in frames.items() if len(own) < len(times_s) / 2 + 0.5]:
        notes.append(
            f"{listing(rare)} was not taken at every time, so its last picture stands in between. "
            "If cells move in that time, leave it out with --channel."
        )
    return [replace(plane, time_s=times_s.get(plane.axes.get("time", ""), 0.0)) for plane in planes]


def frame_times_s(
    names: Collection[str],
    stamps_s: Mapping[str, float],
    stated_s: float | None,
    given_s: float | None,
    notes: list[str],
) -> dict[str, float]:
    """Each frame's time: by the user's interval, its stamp, its name, or the stated interval."""
    ordered = sorted(names, key=in_order)
    found_s = np.array([stamps_s.get(name, _of_name(name)) for name in ordered])
    source = "as given" if given_s else "as recorded"
    if given_s or not (np.diff(found_s) > 0).all():
        if not (given_s or stated_s):
            source = "which is assumed. If you know the interval: --interval-s SECONDS"
        # Numbered frames keep the gap that a lost one leaves.
        counts = np.array([int(name) if name.isdecimal() else 0 for name in ordered])
        if not (np.diff(counts) > 0).all() or np.median(np.diff(counts)) > 1:
            counts = np.arange(len(ordered))
        found_s = counts * (given_s or stated_s or _ASSUMED_INTERVAL_S)
    found_s = found_s - found_s[0]
    steps = np.round(found_s / median(np.diff(found_s).tolist()))
    # The first round is often quicker than the rest, having no way back.
    later = len(ordered) > 2 and steps[-1] > steps[1]
    step_s = float(f"{(found_s[-1] - found_s[int(later)]) / (steps[-1] - steps[int(later)]):.4g}")
    if (np.diff(steps) > 0).all() and np.abs(found_s / step_s - steps).max() < _JITTER:
        found_s, spacing = steps * step_s, f"{step_s:g} s apart"
    else:
        spacing = f"at uneven times over {duration(found_s[-1])}"
    notes.append(
        f"Kept the time series: {len(ordered)} frames, {spacing}, {source}. For one frame: "
        f"--select time={ordered[0]}"
    )
    return dict(zip(ordered, found_s.round(6).tolist(), strict=True))


def _of_name(name: str) -> float:
    """An Incucyte names a frame by its date, or by the time since the start."""
    if not (match := _INCUCYTE.fullmatch(name)):
        return math.nan
    year, month, day, hours, minutes = (int(part or 0) for part in match.groups())
    days_s = datetime(year, month, day, tzinfo=UTC).timestamp() if year else 86400 * day
    return days_s + 3600 * hours + 60 * minutes


def time_keys(times_s: Collection[float]) -> dict[str, Any]:
    """The plan's `time`, if there are several frames."""
    if len(ordered := sorted(set(times_s))) < 2:
        return {}
    interval_s = max(round(float(np.diff(ordered).min()), 6), ordered[-1] / (MAX_VISITS - 1))
    return {
        "time": {
            "duration_s": math.ceil(ordered[-1] / interval_s - 1e-6) * interval_s,
            "interval_s": interval_s,
        }
    }


def fitted(plan: Plan, layout: Layout, notes: list[str]) -> Plan:
    """The plan with a readout where that is evident, and a timing under which each round fits."""
    if plan.time is None or plan.time.interval_s is None:
        return plan
    interval_s = plan.time.interval_s
    if any(channel.role == "nuclei" for channel in plan.channels):
        plan = plan.with_changes(readout="nuclear_ratio")
        notes.append("The plan follows nuclear_ratio. For another measure, change its readout.")
    else:
        notes.append("To get curves, give the plan a readout, or controls of two classes.")
    if round_times_s(plan, layout)[-1] > interval_s:
        plan = plan.with_changes(timing=_NO_DELAYS)
        notes.append("The usual timing is too slow for these frames, so the plan's has no delays.")
    if (every := math.ceil(round_times_s(plan, layout)[-1] / interval_s)) > 1 and plan.time:
        time = {
            "duration_s": max(plan.time.duration_s, every * interval_s),
            "interval_s": every * interval_s,
        }
        plan = plan.with_changes(time=time)
        notes.append(
            f"At the plan's exposures, it has time for one frame in {every}. If those were "
            "shorter, "
            f"correct them, and set time.interval_s to {interval_s:g}."
        )
    return plan

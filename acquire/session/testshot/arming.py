"""The checks and the confirmation before a visit to one well."""

import math
from dataclasses import dataclass
from pathlib import Path

from ...events import Started
from ...microscope import Microscope
from ...report.wording import count
from ..connection import Confirm, Connection
from ..forecast import Forecast
from .places import Places
from .speed import MOST_PICTURES, MOST_STACKS, nearest_other_well


@dataclass(frozen=True, kw_only=True)
class _ShotForecast(Forecast):
    """What the operator confirms: the rig as for a run, and then this one visit."""

    name: str
    places: Places
    speed: bool

    def __str__(self) -> str:
        plan, sites, are_spare = self.started.plan, self.places.sites, self.places.are_spare
        longest_ms = [one.range_ms[1] * one.planes for one in plan.channels]
        field_ms = self.started.focus_light_ms + sum(longest_ms) + are_spare * max(longest_ms)
        field_ms += sum(one.light_ms for one in plan.channels if one.auto)
        tries_speed = self.speed and are_spare
        field_ms = min(field_ms, plan.light.per_field_ms or math.inf)
        trials_ms = MOST_PICTURES * max(one.range_ms[1] for one in plan.channels)
        trials_ms += MOST_STACKS * max(longest_ms) * any(one.z for one in plan.channels)
        trials_ms = min(trials_ms, plan.light.per_field_ms or math.inf) * tries_speed
        most_ms = min(len(sites) * field_ms + trials_ms, plan.light.per_well_ms or math.inf)
        kept = ("Rig", "Images", "Channels", "Limits", "Focus", "Plate")
        rows = {name: text for name, text in self.rows.items() if name in kept} | {
            self.name: f"{sites[0].well} only, at {count(len(sites), 'field')}"
            + (" or fewer, " if len(sites) > 1 else ", ")
            + ("which the run does not use" if are_spare else "which the run may also use"),
            "Stage": ", ".join(f"({site.x_um:g}, {site.y_um:g})" for site in sites) + " (µm)",
            "Speed": self._trials() if tries_speed else None,
            "Light": f"at most {most_ms:g} ms of exposure, unless the camera drops a frame",
        }
        return "\n".join(f"{name:<9} {text}" for name, text in rows.items() if text is not None)

    def _trials(self) -> str:
        site, rig = self.places.sites[0], self.rig
        wells = dict.fromkeys(
            other.well
            for one in self.places.sites
            if (other := nearest_other_well(self.started, one))
        )
        text = f"trials, with trips in the dark within {site.well}"
        if wells:
            text += f" and to {' or '.join(wells)}"
        if wells and rig.focus.method == "lock" and not rig.retract:
            text += ", one of them with the lock on"
        return text


def arm_for(
    connection: Connection,
    started: Started,
    places: Places,
    confirm: Confirm,
    folder: Path,
    name: str,
    *,
    speed: bool = False,
) -> Microscope:
    """The microscope, once `places` have passed a run's checks and the operator has agreed."""

    def ask(forecast: Forecast) -> bool:
        shown = _ShotForecast(**vars(forecast), name=name, places=places, speed=speed)
        return confirm(shown) if callable(confirm) else confirm

    return connection.arm(started.model_copy(update={"layout": places.layout}), ask, folder)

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


@dataclass(frozen=True, kw_only=True)
class _ShotForecast(Forecast):
    """What the operator confirms: the rig as for a run, and then this one visit."""

    name: str
    places: Places

    def __str__(self) -> str:
        plan, sites, are_spare = self.started.plan, self.places.sites, self.places.are_spare
        longest_ms = [one.range_ms[1] * one.planes for one in plan.channels]
        field_ms = self.started.focus_light_ms + sum(longest_ms) + are_spare * max(longest_ms)
        field_ms += sum(one.light_ms for one in plan.channels if one.auto)
        field_ms = min(field_ms, plan.light.per_field_ms or math.inf)
        most_ms = min(len(sites) * field_ms, plan.light.per_well_ms or math.inf)
        kept = ("Rig", "Images", "Channels", "Limits", "Focus", "Plate")
        rows = {name: text for name, text in self.rows.items() if name in kept} | {
            self.name: f"{sites[0].well} only, at {count(len(sites), 'field')}"
            + (" or fewer, " if len(sites) > 1 else ", ")
            + ("which the run does not use" if are_spare else "which the run may also use"),
            "Stage": ", ".join(f"({site.x_um:g}, {site.y_um:g})" for site in sites) + " (µm)",
            "Light": f"at most {most_ms:g} ms of exposure, unless the camera drops a frame",
        }
        return "\n".join(f"{name:<9} {text}" for name, text in rows.items() if text is not None)


def arm_for(
    connection: Connection,
    started: Started,
    places: Places,
    confirm: Confirm,
    folder: Path,
    name: str,
) -> Microscope:
    """The microscope, once `places` have passed a run's checks and the operator has agreed."""

    def ask(forecast: Forecast) -> bool:
        shown = _ShotForecast(**vars(forecast), name=name, places=places)
        return confirm(shown) if callable(confirm) else confirm

    return connection.arm(started.model_copy(update={"layout": places.layout}), ask, folder)

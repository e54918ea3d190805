"""The one call shape of every planner, and the few moves that several of them share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from ...events import StopReason
from ...plan import Site
from ..state import RunState


@dataclass(frozen=True)
class Choice:
    """The next image. `purpose` and `notes` are logged, for the planner to read back later.

    `exposure_ms` may be shorter than the plan's exposure for the channel, which is the default.
    """

    site: Site
    channel: str
    reason: str
    gain: float | None = None
    purpose: str = ""
    notes: Mapping[str, float] = field(default_factory=dict)
    exposure_ms: float | None = None


@dataclass(frozen=True)
class Halt:
    """No further image is wanted. With `retake`, every field so far is to be taken again."""

    reason: StopReason
    message: str
    retake: bool = False


class Planner(BaseModel):
    """Chooses the next image. Its fields are the strategy's options in a plan.

    A planner keeps nothing between calls: its choice is a function of the state, which makes
    resume and replay exact. It may ask for a further channel at the field under the objective, or
    for a well's next field. The time budget, the blind floor, channels marked `always` and checks
    of the instrument are enforced around it.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    keeps_floor: ClassVar[bool] = True
    """Every well gets `min_fields` and `min_cells`."""
    may_return: ClassVar[bool] = True
    """The stage may go back to a well that it has left."""
    orders_channels: ClassVar[bool] = False
    """The planner's first channel at a field stands, even if another order would be quicker."""

    def decide(self, state: RunState) -> Choice | Halt:
        """The next image, or why there is none."""
        raise NotImplementedError


def new_field(
    state: RunState,
    well: int,
    reason: str,
    *,
    gain: float | None = None,
    purpose: str = "",
    notes: Mapping[str, float] | None = None,
) -> Choice:
    """The pattern image of the next field in the well with this index, which must have one."""
    site = state.progress.next_site(state.wells[well])
    assert site is not None
    return Choice(site, state.plan.pattern.name, reason, gain, purpose, notes or {})


def nearest(state: RunState, wells: NDArray[np.bool_]) -> int:
    """The index of the quickest to reach of these wells, of which one must have a field left."""
    return int(np.argmin(np.where(wells, state.progress.travel_s(), np.inf)))


def current_well(state: RunState) -> int | None:
    """The index of the well under the objective."""
    site = state.progress.site
    return None if site is None else state.progress.index[site.well]

"""The one call shape of every planner."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from ..goals import Choice, Halt, RunState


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
    tests_instrument: ClassVar[bool] = True
    """When well after well fails, a good one is imaged, and the run ends if that fails too."""
    orders_channels: ClassVar[bool] = False
    """The planner's first channel at a field stands, even if another order would be quicker."""

    def decide(self, state: RunState) -> Choice | Halt:
        """The next image, or why there is none."""
        raise NotImplementedError

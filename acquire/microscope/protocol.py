"""What the controller knows of a microscope. Nothing here touches a device."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from ...models.blocks import Block

if TYPE_CHECKING:
    from ..plan import Shot


@dataclass(frozen=True)
class Durations:
    """One acquisition's critical path. A part that was not needed, or was hidden, took 0 s.

    Attributes
    ----------
    travel_s
        The XY move.
    visit_s
        The rest of arriving at a field: retraction, approach, settling and focus.
    switch_s
        The wait for a change of channel, beyond those.
    image_s
        The check of the state, and the exposure, with any retries.
    """

    travel_s: float
    visit_s: float
    switch_s: float
    image_s: float


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, with the state that the microscope read back when it was taken.

    Attributes
    ----------
    data
        Pixels, as planes if it is a stack, or the rows of a recorded cell table. None if there is a
        fault.
    x_um, y_um, z_um
        Rounded to 0.1 µm. `z_um` is None on a rig without a focus drive.
    light_ms
        All the light that the field was given, with retries and focus searches. On a real rig,
        that is the time for which a shutter was open.
    durations
        None when time is simulated.
    fault
        Why this field gave no image although the microscope works, such as "no focus".
    lock_offset
        Under a focus lock whose offset the rig file names: that device, and its value.
    z_offsets_um, planes_z_um
        Each plane's distance from the focus as it was taken, and of a stack each one's height.
    recorded_ms
        Where a record stands in for an automatic exposure: the exposures that it holds here.
    settled_s
        The part of `durations` that was spent in deliberate settling. A plain engine has none.
    fetch_s
        The transfer from the camera that was hidden behind other work, and so is not in
        `durations`. A plain engine waits for it.
    times_s, dropped
        Of a burst: when each frame's exposure began, from the call that took it, and how many
        frames did not come. A burst that ended early has a `fault`, and still has its frames.
    """

    data: NDArray[Any] | Block | None
    x_um: float
    y_um: float
    z_um: float | None
    exposure_ms: float
    light_ms: float
    durations: Durations | None = None
    fault: str | None = None
    lock_offset: dict[str, float] = field(default_factory=dict)
    z_offsets_um: tuple[float, ...] = (0.0,)
    planes_z_um: tuple[float, ...] = ()
    recorded_ms: tuple[float, ...] | None = None
    settled_s: float = 0.0
    fetch_s: float = 0.0
    times_s: tuple[float, ...] = ()
    dropped: int = 0


@dataclass
class LightMeter:
    """Counts the light of one acquisition as it is given, so that it is known if no frame comes.

    Attributes
    ----------
    left_ms
        The exposure that the plan's light caps still allow. No exposure begins that would pass it.
    given_ms
        All the light so far, with retries and focus searches.
    """

    left_ms: float = math.inf
    given_ms: float = 0.0

    def spend(self, light_ms: float) -> None:
        """Count light that has been given, or that is about to be."""
        self.left_ms -= light_ms
        self.given_ms += light_ms


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Overlap:
    """What a caller does around an image, so that the microscope need not stand still for it.

    Attributes
    ----------
    deliver
        Is handed the frame, once.
    before_light
        Is called once, before any exposure, and after the frame before has been delivered. If it
        raises, no light is given.
    meanwhile
        May be called while the microscope is busy, as during an exposure. It must not raise, or
        use the microscope.
    at_once
        The frame is delivered before anything else moves.
    """

    deliver: Callable[[Frame], None]
    before_light: Callable[[], None] = _nothing
    meanwhile: Callable[[], None] = _nothing
    at_once: bool = False


class Optics(BaseModel):
    """What the images of one session have in common.

    `identity` names the rig, objective, binning and so on, and must be the same on resuming.
    `pixel_size_assumed` is set for recorded data that state no pixel size. Cells are then measured
    with a usual one, which must not be shown or stored as the images' scale.
    `orientation` is how the camera is turned or mirrored: the 2 × 2 matrix, row by row, that takes
    a step along the image's (columns, rows) to the stage's (X, Y). It does not scale.
    `bit_depths` has the depth of each channel, by its name in the plan, whose preset gives the
    camera another one than `bit_depth`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    pixel_size_um: float
    bit_depth: int | None
    shape: tuple[int, int]
    identity: dict[str, str]
    pixel_size_assumed: bool = False
    orientation: tuple[float, float, float, float] = (1.0, 0.0, 0.0, 1.0)
    bit_depths: dict[str, int | None] = Field(default_factory=dict)

    def depth_of(self, channel: str) -> int | None:
        """The bit depth of the images in the channel of this name."""
        return self.bit_depths.get(channel, self.bit_depth)

    @property
    def field_size_um(self) -> tuple[float, float]:
        """What one image covers along the stage's X and Y."""
        sides_um = np.array(self.shape[::-1]) * self.pixel_size_um
        x_um, y_um = (np.abs(self._turn) @ sides_um).tolist()
        return x_um, y_um

    def to_stage_um(self, offsets_px: NDArray[Any]) -> NDArray[np.float64]:
        """Distances along the stage's (X, Y), from rows of pixel distances as (column, row)."""
        return offsets_px @ self._turn.T * self.pixel_size_um

    def along_image_um(self, x_um: float, y_um: float) -> NDArray[Any]:
        """A stage position along the image's (columns, rows), in which unturned fields tile."""
        return np.linalg.solve(self._turn, [x_um, y_um])

    @property
    def _turn(self) -> NDArray[np.float64]:
        return np.reshape(self.orientation, (2, 2))


def orientation_of(affine: Sequence[float]) -> tuple[float, float, float, float]:
    """The turn and mirroring in Micro-Manager's pixel-size affine, a 2 × 3 matrix row by row.

    Its scale is left out, since an uncalibrated one is the identity whatever the pixel size. It is
    all zeros where no pixel size matches the objective.
    """
    a, b, _, c, d, _ = affine
    scale = math.sqrt(abs(a * d - b * c))
    if not 0 < scale < math.inf:
        return 1.0, 0.0, 0.0, 1.0
    return a / scale, b / scale, c / scale, d / scale


class Sample(Protocol):
    """Supplies the pixels for a state of the microscope when there is no real sample."""

    def at(self, shot: Shot) -> Sample:
        """The sample as it is at the time of this shot."""
        ...

    def burst_times_s(self, shot: Shot) -> Sequence[float]:
        """The times at which it can show a burst's frames. A record may have few, or none."""
        ...

    def recorded(self) -> dict[str, float]:
        """Where a stored session stands in: the fields of the frame that were otherwise then."""
        ...

    def expose(
        self,
        *,
        x_um: float,
        y_um: float,
        z_um: float | None,
        preset: str,
        exposure_ms: float,
        z_offsets_um: tuple[float, ...] = (0.0,),
    ) -> NDArray[Any] | Block: ...

    def recorded_ms(self, *, x_um: float, y_um: float, preset: str) -> tuple[float, ...] | None:
        """The exposures that a record holds for an automatic channel. None if any can be had."""
        ...


class Microscope(Protocol):
    """Takes one image at a time."""

    def acquire(
        self,
        shot: Shot,
        before_light: Callable[[], None] | None = None,
        meter: LightMeter | None = None,
    ) -> Frame:
        """Go to the shot's field and focus, unless already there, and take one image.

        `before_light` is called once, after moving and before any exposure. If it raises, no
        light is given. If `meter` has too little left for a retry or a focus search, the frame has
        the fault "light cap".

        Raises
        ------
        InstrumentChangedError
            Someone moved the stage or changed the optics.
        HardwareError
            A device failed, or the site is not safe to go to.
        StoppedError
            `interrupt` was called.
        NotRecordedError
            The specimen does not hold this image.
        """
        ...

    def take(self, shot: Shot, meter: LightMeter, overlap: Overlap) -> None:
        """As `acquire`, but it may return as soon as the shutter has closed.

        The frame is then delivered while the devices move for the next shot, or by `flush`. If
        either raises, that frame has been delivered if it could be fetched.
        """
        overlap.deliver(self.acquire(shot, overlap.before_light, meter))

    def flush(self) -> None:
        """Deliver the frame that is still in the camera, if there is one."""

    def interrupt(self) -> None:
        """End the current wait, and give no more light until `rest`. Any thread may call it."""
        ...

    def rest(self) -> None:
        """Close the shutters for a pause. The stage may then be moved by hand."""
        ...

    def close(self) -> None:
        """Close the shutters and let go of the microscope. It may be called again."""
        ...


def rounded_um(value: float) -> float:
    """A position as it is recorded: to 0.1 µm, and never -0.0."""
    return round(value, 1) + 0.0

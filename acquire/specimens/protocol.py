"""What every specimen offers."""

from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from types import MappingProxyType
from typing import Protocol, Self

from numpy.typing import NDArray

from ...models.blocks import Block

# A 6.5 µm camera pixel behind a 10× objective.
DEFAULT_PIXEL_SIZE_UM = 0.65
_ROUNDING_S = 1e-6


class Specimen(Protocol):
    """A stand-in for the sample and the camera.

    Attributes
    ----------
    available
        Well → field → the channels that exist there. None if the whole layout exists.
    pixel_size_assumed
        Whether `pixel_size_um` is only the default, since neither the plan nor the files give one.
    bit_depths
        The depth of each channel that has another one than `bit_depth`.
    is_timed
        Whether what it shows depends on the time.
    stands_still
        It stays as it is at time 0, as for the survey before a time course.
    """

    pixel_size_um: float
    pixel_size_assumed: bool = False
    is_timed: bool = False
    stands_still: bool = False
    time_s: float = 0.0
    round: int = 0
    bit_depth: int | None
    bit_depths: Mapping[str, int | None] = MappingProxyType({})
    shape: tuple[int, int]
    available: Mapping[str, Mapping[int, Collection[str]]] | None

    @property
    def field_size_um(self) -> tuple[float, float]:
        """A field's extent in x, then y."""
        return self.shape[1] * self.pixel_size_um, self.shape[0] * self.pixel_size_um

    def at(self, time_s: float, round: int = 0) -> Self:
        """The specimen as it is at this time of the session, and at this visit to it."""
        if self.stands_still or not self.is_timed:
            return self
        later = copy(self)
        later.time_s, later.round = time_s, round
        return later

    def frames_s(self, well: str, field: int) -> Sequence[float] | None:
        """The rising times at which a field was recorded. None if it is drawn for any time.

        A field of a cell table that has no rows has no times, and is empty at all of its well's.
        """
        return None

    def burst_times_s(self, well: str, field: int, wanted_s: Sequence[float]) -> Sequence[float]:
        """These even times or, of a recording, the first frame that it has after each of them."""
        if (frames_s := self.frames_s(well, field)) is None:
            return wanted_s
        step_s = wanted_s[1] - wanted_s[0]
        nexts = (bisect_right(frames_s, time_s + _ROUNDING_S) for time_s in wanted_s)
        found_s = [frames_s[place] for place in dict.fromkeys(nexts) if place < len(frames_s)]
        return [time_s for time_s in found_s if time_s <= wanted_s[-1] + step_s + _ROUNDING_S]

    def recorded(self, well: str, field: int) -> dict[str, float]:
        """Of a stored session: where it took this field, if a replay may differ in that."""
        return {}

    def expose(
        self, well: str, field: int, channel: str, *, exposure_ms: float, defocus_um: float = 0
    ) -> NDArray | Block:
        """One picture or, from a cell table, the field's cells."""
        ...

    def expose_stack(
        self,
        well: str,
        field: int,
        channel: str,
        *,
        exposure_ms: float,
        defocus_um: Sequence[float],
    ) -> NDArray | Block:
        """The planes of a z-stack. A record gives what it holds, whatever the heights."""
        return self.expose(well, field, channel, exposure_ms=exposure_ms)

    def recorded_ms(self, well: str, field: int, channel: str) -> tuple[float, ...] | None:
        """A recorded picture's exposures, as far as they are known. None for one that is drawn."""
        return ()

    def expose_nothing(self) -> NDArray | Block:
        """What the camera gives when no light from the sample reaches it."""
        ...

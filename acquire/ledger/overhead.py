"""The light that a field gets beyond its exposures, because the shutter is open for longer."""

import math
from collections import defaultdict, deque
from collections.abc import Collection

from ..events import Imaged, Started

_RECENT_IMAGES = 50
_SHARE_COVERED = 0.9
"""The overhead covers this share of a channel's recent images. The rest may have had a retry."""


class LightOverhead:
    """The plan's `timing.shutter_s` at first, and then what each channel's real images show.

    Attributes
    ----------
    focus_ms
        The most light that finding the focus gives a field.
    """

    def __init__(self, started: Started) -> None:
        self._learns = started.real_time and started.critical_path
        self._guess_ms = 1000 * started.plan.timing.shutter_s
        self._planes_ms: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_RECENT_IMAGES))
        self._searches_ms: deque[float] = deque(maxlen=_RECENT_IMAGES)
        self._learned_ms: dict[str, float] = {}
        self._planned_focus_ms = started.focus_light_ms
        self.focus_ms = started.focus_light_ms

    @property
    def most_ms(self) -> float:
        """The longest overhead of a plane in any channel."""
        return max(self._learned_ms.values(), default=self._guess_ms)

    def plane_ms(self, channel: str) -> float:
        """The overhead of each plane. A channel that has no image yet is given the longest."""
        return self._learned_ms.get(channel, self.most_ms)

    def observe(self, image: Imaged) -> bool:
        """Learn from an image, and say whether fields now need another amount of light."""
        if not self._learns or image.fault is not None:
            return False
        before = dict(self._learned_ms), self.focus_ms
        planes = len(image.z_offsets_um)
        exposed_ms = planes * image.exposure_ms
        # Light for which the image itself had no time is that of a focus search.
        lit_ms = min(image.light_ms, max(1000 * image.durations.image_s, exposed_ms))
        overhead_ms = max(lit_ms - exposed_ms, 0) / planes
        if image.number == 0:  # A camera's first snap may be slow, so it is no more than a guess.
            self._guess_ms = _covering_ms([overhead_ms])
            return False
        planes_ms = self._planes_ms[image.channel]
        planes_ms.append(overhead_ms)
        self._learned_ms[image.channel] = _covering_ms(planes_ms)
        if self._planned_focus_ms and image.light_ms > lit_ms:
            self._searches_ms.append(image.light_ms - exposed_ms - planes * min(planes_ms))
            self.focus_ms = max(self._planned_focus_ms, _covering_ms(self._searches_ms))
        return before != (self._learned_ms, self.focus_ms)


def _covering_ms(lights_ms: Collection[float]) -> float:
    """What most of these lie within, in whole milliseconds so that jitter seldom changes it."""
    rank = math.floor(_SHARE_COVERED * (len(lights_ms) - 1))
    return float(math.ceil(round(sorted(lights_ms)[rank], 3)))

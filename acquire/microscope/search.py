"""Finding the focus from images, and only where it is in doubt."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...models.features import fine_detail, flatten, image_stats
from ...models.surface import FocusSurface, Prediction
from ..plan import Site
from .heights import Heights

_FAINTEST = 0.1  # A change in detail of less than this share of the noise is not a focus.
_SOFT = 0.8  # A run calls a picture blurred at this share of the usual sharpness.
_RECENT_PICTURES = 15
_WINDOW_PX = 768


class Sweep:
    """One search, among evenly spaced heights that run from far to near.

    Attributes
    ----------
    focus_um
        The sharpest height, if one lies between two others that were tried.
    is_empty
        Whether no height showed more than another. That is no fault: the image will say "empty".
    """

    def __init__(
        self,
        heights_um: Sequence[float],
        look_at: Callable[[float], NDArray[Any]],
        near_um: float | None = None,
    ) -> None:
        """Try every height or, to begin with, just the three around `near_um`."""
        self._heights_um = heights_um
        self._look_at = look_at
        self._scores: dict[int, float] = {}
        self._spread = self._faintest = 0.0
        count = len(heights_um)
        if near_um is not None and count > 3:
            middle = int(np.clip(np.abs(np.subtract(heights_um, near_um)).argmin(), 1, count - 2))
            self._score(middle - 1, middle, middle + 1)
            while self._has_detail() and (beyond := self._untried_beside(self._best())):
                self._score(*beyond)
        if not self._has_detail():  # Far from its focus, a field looks empty too.
            self._score(*range(count))
        self.is_empty = bool(self._scores) and not self._has_detail()
        self.focus_um = self._peak_um()

    def _score(self, *steps: int) -> None:
        for step in steps:
            if step not in self._scores:
                image = self._look_at(self._heights_um[step])
                self._scores[step], noise = fine_detail(image)
                # Noise alone spreads the scores by some 14 / √pixels of itself.
                self._spread = noise * 14 / math.sqrt(image.size)
                self._faintest = max(noise * _FAINTEST, 3 * self._spread)

    def _has_detail(self) -> bool:
        scores = self._scores.values()
        return max(scores, default=0) - min(scores, default=0) > self._faintest

    def _best(self) -> int:
        return max(self._scores, key=self._scores.__getitem__)

    def _untried_beside(self, step: int) -> list[int]:
        beside = (one for one in (step - 1, step + 1) if 0 <= one < len(self._heights_um))
        return [one for one in beside if one not in self._scores]

    def _peak_um(self) -> float | None:
        """The top of a Lorentzian through the best score and its neighbours.

        Detail falls about as 1 / blur², and blur² is a parabola in the height. A score that is lost
        in the noise counts as two standard errors.
        """
        if not self._has_detail() or not 0 < (best := self._best()) < len(self._heights_um) - 1:
            return None
        least = max(2 * self._spread, 1e-9)
        top = max(self._scores[best], least)
        low, high = (top / max(self._scores[best + k], least) for k in (-1, 1))
        shift = (low - high) / max(2 * (low + high - 2), 1e-9)
        return self._heights_um[best] + shift * (self._heights_um[1] - self._heights_um[0])


class LearnedFocus:
    """What the searches so far say of other fields, and how sharp pictures in focus are.

    The surface is that of the differences from the fields' own heights. Fields that have none
    have a surface apart.
    """

    def __init__(self, heights: Heights, pixel_size_um: float) -> None:
        self._heights = heights
        self._pixel_size_um = pixel_size_um
        self._surfaces: dict[bool, FocusSurface] = defaultdict(FocusSurface)
        self._sharpness: dict[str, deque[float]] = defaultdict(
            lambda: deque(maxlen=_RECENT_PICTURES)
        )

    def clear(self) -> None:
        """Forget the heights, since someone has refocused."""
        self._surfaces.clear()

    def add(self, site: Site, focus_um: float, *, replacing: bool) -> None:
        """Learn from a search, which may be `replacing` the earlier ones in its well."""
        own_um = self._heights.z_um(site)
        surface = self._surfaces[own_um is None]
        if replacing:
            surface.forget(site.well)
        surface.add(site.well, site.x_um, site.y_um, focus_um - (own_um or 0.0))

    def predict(self, site: Site) -> tuple[float, Prediction] | None:
        """The height at which a field should be in focus, and how sure that is."""
        own_um = self._heights.z_um(site)
        prediction = self._surfaces[own_um is None].predict(site.well, site.x_um, site.y_um)
        return prediction and ((own_um or 0.0) + prediction.height_um, prediction)

    def looks_sharp(self, preset: str, pixels: NDArray[Any], *, is_in_focus: bool) -> bool:
        """Judge a picture beside this preset's earlier ones, among which it counts if sharp."""
        rows, columns = (max(size - _WINDOW_PX, 0) // 2 for size in pixels.shape[-2:])
        middle = flatten(pixels[..., rows : rows + _WINDOW_PX, columns : columns + _WINDOW_PX])
        stats = image_stats(middle, bit_depth=None, pixel_size_um=self._pixel_size_um)
        earlier = self._sharpness[preset]
        if not stats["has_structure"]:
            return is_in_focus
        if is_in_focus or (earlier and stats["sharpness"] >= _SOFT * median(earlier)):
            earlier.append(stats["sharpness"])
            return True
        return False

"""Recorded pictures that stand for wells: binned for the survey, and cropped for the close look."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from skimage.transform import downscale_local_mean

from ..plan import Channel, Plan, Site
from .pictures import RecordedPictures
from .sheet import Sheet, demo_pixel_size_um


class PictureSheet(RecordedPictures, Sheet):
    """The pictures are as the plan's `objective` sees them, and each fills one survey field."""

    def __init__(self, plan: Plan, objective: str, channels: Sequence[Channel]) -> None:
        spec, survey = plan.specimen, plan.survey
        assert spec is not None and spec.images is not None
        super().__init__(
            spec.images, channels, pixel_size_um=spec.pixel_size_um, bit_depth=spec.bit_depth
        )
        self.mount(spec.mounting, objective)
        own_um, widest = demo_pixel_size_um(plan.objective), survey and survey.objective
        across = max(round(demo_pixel_size_um(widest or plan.objective) / own_um), 1)
        self._zoom = demo_pixel_size_um(objective) / own_um
        self._recorded_um, self.pixel_size_um = self.pixel_size_um, self.pixel_size_um * self._zoom
        self.shape = self.shape[0] // across, self.shape[1] // across
        if self._zoom < across:  # Close fields lie wherever the survey puts them.
            self.available = None

    def view(
        self,
        near: Site,
        stage_um: tuple[float, float],
        channel: str,
        exposure_ms: float,
        planes_um: Sequence[float],
    ) -> NDArray:
        whole = self.expose(near.well, near.field, channel, exposure_ms=exposure_ms)
        binning = max(round(self._zoom), 1)
        away_px = (
            (np.subtract(stage_um, self.offset_um) - (near.x_um, near.y_um))
            / self._recorded_um
            / binning
        )
        rows, columns = (side // binning * binning for side in whole.shape[-2:])
        seen = []
        for plane in whole.reshape(-1, *whole.shape[-2:]):
            binned = downscale_local_mean(plane[:rows, :columns].astype(np.float32), binning)
            centre_px = (np.array(binned.shape[::-1]) - 1) / 2 + away_px
            if self._zoom == 1:  # A crop keeps its pixels, and so its noise.
                half_px = (np.array(self.shape[::-1]) - 1) / 2
                centre_px = np.round(centre_px - half_px) + half_px
            background = float(np.quantile(binned[::4, ::4], 0.25))
            seen.append(self.resampled(binned, centre_px, self._zoom / binning, background))
        pixels = np.reshape(seen, (*whole.shape[:-2], *self.shape))
        return (pixels if whole.dtype.kind == "f" else np.rint(pixels)).astype(whole.dtype)

"""The threshold on which the field's region and the quality statistics are defined."""

import math

import numpy as np

from .kernels import Image


def li_threshold(image: Image) -> float:
    """Li's minimum cross-entropy threshold, of a sample of the image's rows.

    Unlike `skimage.filters.threshold_li`, it takes the dark pixels' mean to be at least 2% of the
    threshold. Otherwise a background of exactly 0 would pull the threshold down to 0.
    """
    values = np.sort(np.maximum(image[:: max(1, image.size // 2**16)].ravel(), 0)).astype(float)
    if values[-1] <= values[0]:
        return float(values[-1])
    sums, limit = values.cumsum(), values.mean()
    for _ in range(30):
        below = min(max(int(values.searchsorted(limit, "right")), 1), len(values) - 1)
        dark = max(sums[below - 1] / below, 0.02 * limit)
        bright = max((sums[-1] - sums[below - 1]) / (len(values) - below), 1.001 * dark)
        limit = (bright - dark) / math.log(bright / dark)
    return float(limit)

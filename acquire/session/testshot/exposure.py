"""Whether a picture's exposure suits, and what exposure would."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...report.wording import percent
from .visit import Picture

Outcome = Literal["ok", "warning", "failed", "not tested"]

# Brightness is the peak above the background, in standard deviations of the background. The usual
# limit of detection is 3 of those. At 10 it hides all below a third of the peak, and at 30 all
# below a tenth. Advice aims at twice that, to leave room for dimmer wells.
_TOO_DIM, _DIM, _AMPLE = 10.0, 30.0, 60.0
# Advice keeps the peak at half of the camera's range, to leave room for wells twice as bright.
_AIM_OF_RANGE = 0.5
_NEARLY_FULL = 0.9
# Up to this share of the stained area may be clipped, as by a dividing cell or a speck of dirt.
_MOST_CLIPPED = 0.05
_GREATEST_CUT = 10.0


@dataclass(frozen=True)
class Exposure:
    """A judgement: `ok`, `warning` or `failed`, the reason, and the exposure to use."""

    outcome: Outcome
    message: str
    suggested_ms: float


def full_scale(picture: Picture, bit_depth: int | None) -> float:
    """The greatest value that the camera gives. Infinite if that is not known."""
    pixels = picture.pixels
    if picture.stats["clipped_area"]:
        return float(np.nanmax(pixels))
    if bit_depth and pixels.max() < 2**bit_depth:
        return 2.0**bit_depth - 1
    return float(np.iinfo(pixels.dtype).max) if pixels.dtype.kind in "iu" else math.inf


def judge_exposure(picture: Picture, bit_depth: int | None) -> Exposure:
    """Judge a picture that shows something. Advice takes the signal to grow with the exposure."""
    stats, now_ms = picture.stats, picture.exposure_ms
    if clipped_area := stats["clipped_area"]:
        share = clipped_area / max(stats["coverage"], clipped_area)
        fails = share > _MOST_CLIPPED or picture.quality == "saturated"
        suggested_ms = _rounded(now_ms / _overshoot(picture))
        return Exposure(
            "failed" if fails else "warning",
            f"{now_ms:g} ms is too long: {percent(share)} of the stained area is at the camera's "
            f"limit, where all detail is lost. Try exposure_ms: {suggested_ms:g}, or turn the "
            "light down, and take another test shot.",
            suggested_ms,
        )
    peak, top = max(stats["peak"], stats["noise"]), full_scale(picture, bit_depth)
    over_noise = peak / stats["noise"]
    room = _AIM_OF_RANGE * (top - stats["background"]) / peak
    found = f"the brightest structures are {over_noise:.0f} times the noise"
    if math.isfinite(top):
        found += f", at {percent((stats['background'] + peak) / top)} of the camera's range"
    if over_noise >= _DIM and stats["background"] + peak > _NEARLY_FULL * top:
        suggested_ms = _rounded(now_ms * room)
        return Exposure(
            "warning",
            f"{now_ms:g} ms is rather long: {found}, so a brighter well would be clipped. "
            f"exposure_ms: {suggested_ms:g} would leave room.",
            suggested_ms,
        )
    if over_noise >= _DIM:
        return Exposure("ok", f"{now_ms:g} ms suits: {found}.", now_ms)
    outcome = "failed" if over_noise < _TOO_DIM else "warning"
    if (suggested_ms := _rounded(now_ms * min(_AMPLE / over_noise, room))) <= now_ms:
        return Exposure(
            outcome,
            f"The picture is noisy: {found}, so a longer exposure would soon be clipped. Lower "
            "the camera's gain, and look for stray light or a glowing medium.",
            now_ms,
        )
    return Exposure(
        outcome,
        f"{now_ms:g} ms is too short: {found}. Try exposure_ms: {suggested_ms:g}, or turn the "
        "light up, and take another test shot.",
        suggested_ms,
    )


def _overshoot(picture: Picture) -> float:
    """By how much a clipped picture is too bright, estimated from the pixels that are not clipped.

    The number of pixels above a brightness is taken to fall exponentially. `clipped_share` is its
    fall over the upper half of the range, and the true peak is where 1% of the clipped ones remain.
    """
    fall_per_range = -2 * math.log(min(picture.stats["clipped_share"], 0.999))
    peak_in_ranges = 1 + math.log(100) / fall_per_range
    return min(peak_in_ranges / _AIM_OF_RANGE, _GREATEST_CUT)


def _rounded(exposure_ms: float) -> float:
    """To two figures, as someone would type it."""
    return float(f"{exposure_ms:.2g}")

"""Whether a picture's exposure suits, and what exposure would."""

import math
from dataclasses import dataclass
from typing import Literal

from ....models.features import full_scale, overshoot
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


@dataclass(frozen=True)
class Exposure:
    """A judgement: `ok`, `warning` or `failed`, the reason, and the exposure to use."""

    outcome: Outcome
    message: str
    suggested_ms: float


def judge_exposure(picture: Picture, bit_depth: int | None) -> Exposure:
    """Judge a picture that shows something. Advice takes the signal to grow with the exposure."""
    if picture.channel.role == "transmitted":
        return _judge_transmitted(picture)
    fixed = _judge_fixed(picture, bit_depth)
    return _judge_automatic(picture.channel.range_ms, fixed) if picture.channel.auto else fixed


def _judge_fixed(picture: Picture, bit_depth: int | None) -> Exposure:
    stats, now_ms = picture.stats, picture.exposure_ms
    if clipped_area := stats["clipped_area"]:
        share = clipped_area / max(stats["coverage"], clipped_area)
        fails = share > _MOST_CLIPPED or picture.quality == "saturated"
        suggested_ms = _rounded(now_ms * _AIM_OF_RANGE / overshoot(stats["clipped_share"]))
        return Exposure(
            "failed" if fails else "warning",
            f"{now_ms:g} ms is too long: {percent(share)} of the stained area is at the camera's "
            f"limit, where all detail is lost. Try exposure_ms: {suggested_ms:g}, or turn the "
            "light down, and take another test shot.",
            suggested_ms,
        )
    peak, top = (
        max(stats["peak"], stats["noise"]),
        full_scale(picture.pixels, bit_depth),
    )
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


def _judge_automatic(range_ms: tuple[float, float], fixed: Exposure) -> Exposure:
    """An automatic exposure suits if the one that this well needs is within its range."""
    least_ms, most_ms = range_ms
    needed_ms = fixed.suggested_ms
    if needed_ms < least_ms:
        message = f"This well needs about {needed_ms:g} ms. Lower min, or turn the light down."
        return Exposure("warning", message, needed_ms)
    if needed_ms > most_ms:
        message = f"This well needs about {needed_ms:g} ms. Raise max, or turn the light up."
        return Exposure("warning", message, needed_ms)
    message = (
        f"{needed_ms:g} ms would suit this well, and the run may choose from {least_ms:g} to "
        f"{most_ms:g} ms."
    )
    return Exposure("ok", message, needed_ms)


def _judge_transmitted(picture: Picture) -> Exposure:
    """The background is the light itself here, so only clipping is a fault."""
    now_ms = picture.exposure_ms
    if picture.stats["clipped_area"] > _MOST_CLIPPED:
        message = f"{now_ms:g} ms is too long: the picture is clipped. Halve it, or dim the lamp."
        return Exposure("warning", message, _rounded(now_ms / 2))
    return Exposure("ok", f"{now_ms:g} ms does not clip the picture.", now_ms)


def _rounded(exposure_ms: float) -> float:
    """To two figures, as someone would type it."""
    return float(f"{exposure_ms:.2g}")

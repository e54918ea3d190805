"""Finds where a plate's sharpness is lower than chance and the wells' patterns explain."""

import numpy as np
from scipy.special import fdtrc, stdtr

from ..constants import Focus
from ..stats.arrays import Floats, Ints


def soft_trend(sharpness: Floats, kinds: Ints, places: Floats) -> tuple[int, int, float] | None:
    """The sharpest and the softest well of a tilted or sagging surface, and the share lost.

    None unless an F-test finds such a surface, beside a level of its own for each of `kinds`.
    """
    values, places = _within(kinds, _logs(sharpness)), places - places.mean(axis=0)
    terms = np.column_stack([places, (places**2).sum(axis=1)])
    design = np.column_stack([_within(kinds, term) for term in terms.T])
    slopes, _, rank, _ = np.linalg.lstsq(design, values)
    fitted, freedom = design @ slopes, len(values) - len(np.unique(kinds)) - rank
    if not rank or freedom < 2:
        return None
    ratio = (fitted @ fitted / rank) / max(((values - fitted) ** 2).sum() / freedom, 1e-12)
    surface = terms @ slopes
    fall = float(1 - np.exp(-np.ptp(surface)))
    is_clear = fdtrc(rank, freedom, ratio) < Focus.false_alarm and fall > Focus.least_fall
    # One soft row at the plate's edge also looks like a slope, but leaves most of itself unfitted.
    return (int(surface.argmax()), int(surface.argmin()), fall) if is_clear else None


def soft_lines(sharpness: Floats, kinds: Ints, lines: Ints) -> list[int]:
    """The rows or columns that a t-test, corrected for their number, finds softer than the rest."""
    values, numbers, soft = _within(kinds, _logs(sharpness)), np.unique(lines).tolist(), []
    for number in numbers:
        here, rest = values[lines == number], values[lines != number]
        if min(len(here), len(rest)) < Focus.least_wells:
            continue
        freedom, gap = len(values) - 2, here.mean() - rest.mean()
        variance = max((len(here) * here.var() + len(rest) * rest.var()) / freedom, 1e-12)
        chance = stdtr(freedom, gap / np.sqrt(variance * (1 / len(here) + 1 / len(rest))))
        if chance * len(numbers) < Focus.false_alarm and 1 - np.exp(gap) > Focus.least_fall:
            soft.append(number)
    return soft


def _logs(sharpness: Floats) -> Floats:
    return np.log(np.maximum(sharpness, Focus.least_sharpness))


def _within(kinds: Ints, values: Floats) -> Floats:
    """The values less the mean of their kind."""
    _, kinds, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    return values - (np.bincount(kinds, values) / counts)[kinds]

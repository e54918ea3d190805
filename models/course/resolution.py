"""Whether a curve that shows no change is flat, or was only not seen well enough.

It is flat if a change of `least_change` is ruled out twice over: at its visits, by their noise, and
between them, by how brief the changes are that the plate's other wells show.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..constants import Courses, Readouts
from ..stats.arrays import Flags, Floats
from .curves import Curve
from .hiding import chance_of_hiding
from .kinetics import MEASURES
from .phase import Phase
from .responses import RESPONSES, Visits, shapes

_BASELINE, _PEAK, _PEAK_S, _HALF_S = map(MEASURES.index, ("baseline", "peak", "peak_s", "half_s"))
_ONE_SIDED = float(ndtri(1 - Courses.ruled_out))


@dataclass(frozen=True, eq=False)
class Resolution:
    """For each well: its curve, whether that is flat, and the change that this rules out.

    A curve whose change counts as none no longer `changes`. One that may hide a change has a peak
    whose interval allows for it.
    """

    curves: Sequence[Curve | None]
    flat: Flags
    least_change: Floats


def resolve(
    wells: Sequence[Visits],
    curves: Sequence[Curve | None],
    phase: Phase,
    least_change: float | None = None,
    *,
    units: Floats | float = 1.0,
    negligible: Floats | float = 0.0,
) -> Resolution:
    """Judge each well that has a curve.

    Parameters
    ----------
    least_change
        A smaller change counts as none. By default every sure change counts, and a flat well must
        rule out one of a size that follows from the plate.
    units
        A factor on that default for each well, where changes go by folds.
    negligible
        For each well, a change that counts as none in any case.
    """
    units = np.broadcast_to(units, len(wells))
    negligible = np.maximum(np.broadcast_to(negligible, len(wells)), least_change or 0)
    sizes = np.array([_size(curve) if curve else np.nan for curve in curves])
    is_sure = np.array([bool(curve and curve.kinetics.changes) for curve in curves], bool)
    changing = is_sure & (np.abs(sizes) >= negligible)
    noise = _noise_factor([one for one, sure in zip(wells, is_sure, strict=True) if not sure])
    least = negligible
    if least_change is None:
        usual = _default_change(wells, units, noise, np.abs(sizes / units)[changing])
        least = np.maximum(usual * units, negligible)
    hiding = chance_of_hiding(wells, changing, least, phase)

    flat, judged = np.zeros(len(wells), bool), [*curves]
    shown = (sizes / units)[changing]
    for well, curve in enumerate(curves):
        if curve is None:
            continue
        if changing[well]:
            alike = shown[shown * sizes[well] >= 0] * units[well]
            judged[well] = _allowing_for_an_unseen_rise(curve, wells[well], phase, alike)
            continue
        bound = largest_change(wells[well], phase, noise)
        if is_sure[well]:
            bound = max(bound, abs(sizes[well]))
        curve = replace(curve, kinetics=replace(curve.kinetics, changes=False))
        if hiding[well] > Courses.ruled_out:
            curve = _allowing_for(curve, shown * units[well], hiding[well])
        flat[well] = bound < least[well] and hiding[well] <= Courses.ruled_out
        judged[well] = curve
    return Resolution(judged, flat, least)


def largest_change(visits: Visits, phase: Phase, noise: float = 1.0) -> float:
    """The largest change between the visits that their values leave open, with no prior.

    Each response of the grid, and a jump at each single visit, is scaled to a range of 1 and fitted
    by weighted least squares. The bound is the largest |amplitude| + 1.645 standard errors.
    `noise` is a factor on the visits' standard errors.
    """
    if len(visits) < 2:
        return np.inf
    weights = 1 / (noise**2 * visits.variances)
    centred = visits.values - np.average(visits.values, weights=weights)
    forms = shapes(phase.of(visits.seconds), RESPONSES)
    ranges = np.ptp(forms, axis=0)
    forms = forms[:, ranges > 1e-5] / ranges[ranges > 1e-5]
    forms = forms - np.average(forms, axis=0, weights=weights)
    precisions = np.concatenate([weights @ forms**2, weights * (1 - weights / weights.sum())])
    moments = np.concatenate([(weights * centred) @ forms, weights * centred])
    return float(np.max(np.abs(moments) / precisions + _ONE_SIDED / np.sqrt(precisions)))


def _size(curve: Curve) -> float:
    return float(curve.kinetics.value[_PEAK] - curve.kinetics.value[_BASELINE])


def _noise_factor(quiet: Sequence[Visits]) -> float:
    """How much these wells' visits really scatter, in their stated standard errors.

    It is the median step from one visit to the next, which a brief change does not upset.
    """
    steps = [
        np.abs(np.diff(one.values)) / np.sqrt(one.variances[1:] + one.variances[:-1])
        for one in quiet
    ]
    steps = Readouts.of_mad * np.concatenate([[], *steps])
    if not len(steps):
        return 1.0
    factor = np.clip(np.median(steps), min(Courses.noises), max(Courses.noises))
    return float(factor ** (len(steps) / (len(steps) + Courses.noise_steps)))


def _default_change(wells: Sequence[Visits], units: Floats, noise: float, sizes: Floats) -> float:
    """The least change that nearly all flat wells can rule out, or a share of the usual response.

    A flat well's `largest_change` is about (z + 1.645) standard errors, where z is the largest of
    its visits' errors. The result is never above the usual response, or that could pass for flat.
    """
    reaches = [
        (_ONE_SIDED - ndtri(Courses.unlucky / 2 / len(one)))
        * np.sqrt(one.variances.max() + one.variances.mean() / (len(one) - 1))
        / unit
        for one, unit in zip(wells, units, strict=True)
        if len(one) > 1
    ]
    if not reaches:
        return np.nan
    by_noise = noise * float(np.quantile(reaches, Courses.noisy_wells))
    response = float(
        np.median([*sizes, *[by_noise] * min(Courses.prior_wells, (len(reaches) + 1) // 2)])
    )
    return min(max(by_noise, Courses.least_share * response), response)


def _allowing_for(curve: Curve, sizes: Floats, chance: float) -> Curve:
    """The curve, whose peak may with this chance be like those that other wells were seen at."""
    peaks = curve.kinetics.value[_BASELINE] + sizes
    variance = chance * np.mean((peaks - curve.kinetics.value[_PEAK]) ** 2)
    return replace(curve, kinetics=curve.kinetics.widened(_PEAK, peaks, float(variance)))


def _allowing_for_an_unseen_rise(
    curve: Curve, visits: Visits, phase: Phase, sizes: Floats
) -> Curve:
    """The curve of a pulse whose first sight was its highest, and so perhaps on its way down.

    Only the form of the response then places its rise. So that may lie anywhere in the gap before,
    and its peak may be as high as any of the plate's `sizes`.
    """
    kinetics, height = curve.kinetics, _size(curve)
    risen = np.sign(height) * (visits.values - kinetics.value[_BASELINE])
    top = int(risen.argmax())
    before_s = max(visits.seconds[top - 1] if top else 0.0, phase.stimulus_s or 0.0)
    is_rising = top and risen[top - 1] > Courses.stands_out * np.sqrt(visits.variances[top - 1])
    if is_rising or risen[top:].min() > risen[top] / 2 or visits.seconds[top] <= before_s:
        return curve
    for measure in (_HALF_S, _PEAK_S):
        variance = (visits.seconds[top] - before_s) ** 2 / 12
        kinetics = kinetics.widened(measure, np.array([before_s]), variance)
    higher = sizes[np.abs(sizes) >= abs(height)]
    curve = replace(curve, kinetics=kinetics)
    return _allowing_for(curve, higher, 0.5) if len(higher) else curve

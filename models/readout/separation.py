"""Z′ = 1 − 3 (σ₁ + σ₂) / |μ₁ − μ₂| (Zhang et al. 1999), and its interval."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri

from ..constants import Readouts
from ..stats.arrays import Floats


@dataclass(frozen=True)
class ZPrime:
    """Z′, and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def z_prime(one: Floats, other: Floats) -> float | None:
    """Z′ of two classes of controls, if there are enough wells of each."""
    one, other = one[np.isfinite(one)], other[np.isfinite(other)]
    if min(len(one), len(other)) < Readouts.z_prime_wells or one.mean() == other.mean():
        return None
    noise = Readouts.z_prime_deviations * (one.std(ddof=1) + other.std(ddof=1))
    return float(1 - noise / abs(one.mean() - other.mean()))


def z_prime_rise(own: Floats, other: Floats, variances: Floats, falls: Floats) -> Floats:
    """By how much Z′ is expected to rise if a well's sampling variance falls by so much.

        rise = 3 (σ − √(σ² − fall / n)) / |μ₁ − μ₂|

    `own` has the values of its class's n wells, and `variances` their sampling variances. σ² is at
    least the mean of those, so that wells which agree by chance are still looked at again.
    """
    variance = max(own.var(ddof=1), variances.mean())
    narrowing = np.sqrt(variance) - np.sqrt(np.maximum(variance - falls / len(own), 0))
    apart = max(abs(own.mean() - other.mean()), 1e-100)
    return Readouts.z_prime_deviations * narrowing / apart


def lowest_z_prime(pairs: Iterable[tuple[Floats, Floats]]) -> ZPrime | None:
    """The lowest Z′ among these pairs of classes, such as one pair for each protein.

    The lowest of several estimates is likely to be too low, so the upper end is Bonferroni's.
    """
    found = [(value, pair) for pair in pairs if (value := z_prime(*pair)) is not None]
    if not found:
        return None
    value = min(value for value, _ in found)
    levels = Readouts.tail, 1 - Readouts.tail / len(found)
    low, high = np.min([np.quantile(_pivots(*pair), levels) for _, pair in found], axis=0)
    return ZPrime(value, min(float(low), value), max(float(high), value))


def _pivots(one: Floats, other: Floats) -> Floats:
    """Z′ for the values that the true means and deviations may have.

    These are generalised pivotal quantities (Weerahandi 1993), σ = s √((n − 1) / χ²) and
    μ = mean + z σ / √n, at evenly spread quantiles in place of random draws.
    """
    from scipy.stats import qmc  # It is slow to import.

    quantiles = qmc.Halton(3, scramble=False).random(Readouts.z_prime_points)[1:].T
    classes = [values[np.isfinite(values)] for values in (one, other)]
    deviations = [
        values.std(ddof=1) * np.sqrt((len(values) - 1) / chdtri(len(values) - 1, levels))
        for values, levels in zip(classes, quantiles, strict=False)
    ]
    error = np.sqrt(deviations[0] ** 2 / len(classes[0]) + deviations[1] ** 2 / len(classes[1]))
    apart = np.abs(abs(classes[0].mean() - classes[1].mean()) + ndtri(quantiles[2]) * error)
    return 1 - Readouts.z_prime_deviations * (deviations[0] + deviations[1]) / apart

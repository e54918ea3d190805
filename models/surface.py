"""The height of a plate's floor, learned from the places at which the focus has been found.

The height is a Gaussian process: a tilted plane, plus a smooth bow, plus an offset for each well.
The bow's size and length and the wells' scatter are unknown, so the prediction is averaged over a
grid of them, each weighted by its marginal likelihood (Rasmussen and Williams 2006, section 5.4).
A single best fit, as scikit-learn makes, would be too sure of itself after a few searches.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, softmax

from .constants import Surfaces

Floats = NDArray[np.float64]

_UNKNOWN_LEVEL_UM = 1000.0
_LENGTHS_MM, _SIZES_UM, _SCATTERS_UM = np.array(
    list(product(Surfaces.bow_lengths_mm, Surfaces.bow_sizes_um, Surfaces.well_scatters_um)), float
).T


@dataclass(frozen=True)
class Prediction:
    """A height, as a mixture of normal distributions."""

    weights: Floats
    means_um: Floats
    sds_um: Floats

    @property
    def height_um(self) -> float:
        return float(self.weights @ self.means_um)

    def is_within(self, tolerance_um: float) -> bool:
        """Whether the true height is very likely this near to `height_um`."""
        errors_um = self.means_um - self.height_um
        above = ndtr((errors_um - tolerance_um) / self.sds_um)
        below = ndtr((-errors_um - tolerance_um) / self.sds_um)
        return float(self.weights @ (above + below)) <= Surfaces.most_misses


@dataclass(frozen=True)
class _Found:
    well: str
    x_um: float
    y_um: float
    height_um: float


class _Fit:
    """The posterior for each point of the grid, with `centre` as the origin."""

    def __init__(self, found: list[_Found], centre_um: tuple[float, float]) -> None:
        self._centre_um = centre_um
        self._places_mm = self._from_centre_mm([(one.x_um, one.y_um) for one in found])
        self._wells = np.array([one.well for one in found])
        heights_um = np.array([one.height_um for one in found])
        self._level_um = float(heights_um.mean())
        covariances = self._covariances(self._places_mm, self._wells, self._places_mm, self._wells)
        covariances += Surfaces.search_error_um**2 * np.eye(len(found))
        self._precisions = np.linalg.inv(covariances)
        residuals_um = heights_um - self._level_um
        self._duals = self._precisions @ residuals_um
        log_determinants = np.linalg.slogdet(covariances)[1]
        self._weights = softmax(-(self._duals @ residuals_um + log_determinants) / 2)

    def predict(self, well: str, x_um: float, y_um: float) -> Prediction:
        place = self._from_centre_mm([(x_um, y_um)]), np.array([well])
        across = self._covariances(*place, self._places_mm, self._wells)[:, 0]
        explained = np.einsum("gi,gij,gj->g", across, self._precisions, across)
        variances = self._covariances(*place, *place)[:, 0, 0] - explained
        means_um = self._level_um + (across * self._duals).sum(axis=1)
        return Prediction(self._weights, means_um, np.sqrt(np.maximum(variances, 1e-9)))

    def _from_centre_mm(self, places_um: list[tuple[float, float]]) -> Floats:
        return np.subtract(places_um, self._centre_um) / 1000

    @staticmethod
    def _covariances(a_mm: Floats, a_wells: NDArray, b_mm: Floats, b_wells: NDArray) -> Floats:
        """For each point of the grid, the prior covariance between two sets of places."""
        squares = np.square(a_mm[:, None] - b_mm).sum(axis=-1)
        lengths_mm, which = np.unique(_LENGTHS_MM, return_inverse=True)
        bows = np.exp(-squares / (2 * lengths_mm[:, None, None] ** 2))[which]
        plane = _UNKNOWN_LEVEL_UM**2 + Surfaces.tilt_um_per_mm**2 * (a_mm @ b_mm.T)
        is_same_well = a_wells[:, None] == b_wells
        return (
            plane
            + _SIZES_UM[:, None, None] ** 2 * bows
            + _SCATTERS_UM[:, None, None] ** 2 * is_same_well
        )


class FocusSurface:
    """Predicts the height of a place from the nearest ones that have been found."""

    def __init__(self) -> None:
        self._found: list[_Found] = []
        self._fit: tuple[frozenset[_Found], _Fit] | None = None

    def add(self, well: str, x_um: float, y_um: float, height_um: float) -> None:
        self._found.append(_Found(well, x_um, y_um, height_um))

    def forget(self, well: str) -> None:
        """Drop what was found in a well, since its focus may have drifted."""
        self._found = [one for one in self._found if one.well != well]

    def predict(self, well: str, x_um: float, y_um: float) -> Prediction | None:
        """None until something has been found."""
        if not self._found:
            return None
        by_distance = sorted(
            self._found, key=lambda one: abs(one.x_um - x_um) + abs(one.y_um - y_um)
        )
        nearest = by_distance[: Surfaces.nearest]
        if self._fit is None or self._fit[0] != frozenset(nearest):
            self._fit = frozenset(nearest), _Fit(nearest, (x_um, y_um))
        return self._fit[1].predict(well, x_um, y_um)

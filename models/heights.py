"""Where a well's cells lie above the microscope's own focus, from the stacks taken so far.

A field's height is the plate's, which may be tilted, plus its well's own, plus noise. A well's own
mean is shrunk towards the plate by the variances between and within wells.
"""

import numpy as np

from .constants import Heights
from .stats.arrays import Floats


class HeightMap:
    """Learns from the sharpest height of each stack.

    Parameters
    ----------
    places_um
        Each well's x and y.
    """

    def __init__(self, places_um: Floats) -> None:
        centred = places_um - places_um.mean(axis=0)
        self._terms = np.column_stack([np.ones(len(centred)), centred / (centred.std() or 1)])
        self._counts, self._sums, self._squares = np.zeros((3, len(centred)))

    def add(self, well: int, height_um: float) -> None:
        """Note the height of one of a well's fields."""
        self._counts[well] += 1
        self._sums[well] += height_um
        self._squares[well] += height_um**2

    def expected_um(self, well: int) -> float:
        """The height of a well's next field."""
        if not (seen := self._counts > 0).any():
            return 0.0
        counts, means = self._counts[seen], self._sums[seen] / self._counts[seen]
        terms = self._terms[:, : 3 if len(means) >= Heights.wells_for_tilt else 1]
        # The prior is the microscope's own focus, and it counts as one well in each direction.
        gram = terms[seen].T @ terms[seen] + np.eye(terms.shape[1])
        plate = terms @ np.linalg.solve(gram, terms[seen].T @ means)
        if not seen[well]:
            return float(plate[well])
        within = (self._squares[seen] - counts * means**2).sum() / max((counts - 1).sum(), 1)
        between = max(np.mean((means - plate[seen]) ** 2 - within / counts), 0)
        trust = between / (between + within / self._counts[well]) if between else 0.0
        return float(plate[well] + trust * (self._sums[well] / self._counts[well] - plate[well]))

"""A specimen that can be viewed at any place, and through any of the demo's objectives."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..errors import InputError
from ..plan import Site, name_key, suggestion
from ..plan.survey import Mounting

_PIXEL_SIZES_UM = {"10x": 1.0, "20x": 0.5, "40x": 0.25}
"""Those of the demo rig."""


def demo_pixel_size_um(objective: str | None) -> float:
    """The size of a pixel behind one of the demo's objectives."""
    if (size_um := _PIXEL_SIZES_UM.get(name_key(objective or ""))) is None:
        hint = suggestion(objective or "", _PIXEL_SIZES_UM)
        raise InputError(f"objective: a specimen cannot be viewed through '{objective}'. {hint}")
    return size_um


class Sheet(ABC):
    """Shows a well as one piece, through a camera and a lens that may lie askew."""

    shape: tuple[int, int]
    pixel_size_um: float

    def mount(self, mounting: Mounting, objective: str) -> None:
        """Look through this objective."""
        offsets_um = {name_key(name): offset for name, offset in mounting.offsets_um.items()}
        self.turn = mounting.turn
        self.offset_um = np.array(offsets_um.get(name_key(objective), (0.0, 0.0)))

    @abstractmethod
    def view(
        self,
        near: Site,
        stage_um: tuple[float, float],
        channel: str,
        exposure_ms: float,
        planes_um: Sequence[float],
    ) -> NDArray:
        """The picture with the stage at this place, in the well of the field that is `near`."""

    def resampled(self, plane: NDArray, centre_px: NDArray, step_px: float, fill: float) -> NDArray:
        """What the camera sees of a plane whose columns and rows run along the stage's X and Y.

        Parameters
        ----------
        centre_px, step_px
            The (column, row) of the plane that is in the camera's centre, and how many of its
            pixels one of the camera's spans.
        """
        matrix = self.turn[::-1, ::-1] * step_px
        start = centre_px[::-1] - matrix @ (np.array(self.shape) - 1) / 2
        return ndimage.affine_transform(
            plane, matrix, start.tolist(), self.shape, order=1, mode="grid-constant", cval=fill
        )

"""Cells under the lab's microscope, whose pictures follow its exposure, filter wheel and focus."""

import numpy as np
from scipy import ndimage

SHAPE = (160, 192)
NUCLEI = [(30, 35), (45, 150), (85, 90), (125, 40), (130, 145)]
_WHEEL = {1: "GFP", 2: "DAPI", 3: "Laser"}


class Slide:
    """Replaces the pictures of a `Lab`'s camera. Change its attributes to spoil them.

    Attributes
    ----------
    counts_per_ms
        By preset, the brightness of a cell.
    focus_um
        By preset, the height at which it is sharp.
    is_bare
        Whether a stage position has no cells.
    sway_px
        How far the picture lies from its place, at this moment.
    exposures
        The stage position, preset and exposure of each picture taken.
    """

    def __init__(self, lab):
        self._lab, self._rng = lab, np.random.default_rng(0)
        self.counts_per_ms = dict.fromkeys(_WHEEL.values(), 100.0)
        self.focus_um = dict.fromkeys(_WHEEL.values(), 0.0)
        self.is_bare = lambda place: False
        self.sway_px = lambda: 0
        self.exposures = []
        rows, columns = np.indices(SHAPE)
        discs = sum(np.hypot(rows - row, columns - column) < 8 for row, column in NUCLEI)
        self._cells = discs * np.exp(0.4 * self._rng.standard_normal(SHAPE))
        for axis, size in zip("YX", SHAPE, strict=True):
            lab.real.setProperty("Cam", f"OnCameraCCD{axis}Size", size)
        lab.show(self._picture)

    def _picture(self):
        core = self._lab.real
        place = round(core.getXPosition("Stage"), 1), round(core.getYPosition("Stage"), 1)
        preset, exposure_ms = _WHEEL[core.getState("Wheel")], core.getExposure()
        self.exposures.append((place, preset, exposure_ms))
        blur_px = np.hypot(
            0.8, 0.4 * (self._lab.z() + core.getPosition("Piezo") - self.focus_um[preset])
        )
        light = ndimage.gaussian_filter(self._cells, blur_px) * (not self.is_bare(place))
        light = np.roll(light, self.sway_px(), axis=1)
        photons = self._rng.poisson(light * self.counts_per_ms[preset] * exposure_ms)
        return (100 + photons + self._rng.normal(0, 3, SHAPE)).clip(0, 4095).astype(np.uint16)

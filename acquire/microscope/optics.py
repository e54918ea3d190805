"""The state that must stay the same from image to image."""

import math

from ..errors import HardwareError
from .calls import Call
from .link import Link
from .nosepiece import nosepieces
from .protocol import Optics, orientation_of
from .rig import Rig
from .sensitivity import Sensitivity, depth_in
from .survey import Survey

CAMERAS = "camera's"
"""Begins the keys of `Optics.identity` that hold the camera's gain and bit depth."""
_UNTURNED = (1.0, 0.0, 0.0, 1.0)
_TRANSPOSES = ("TransposeCorrection", "TransposeXY", "TransposeMirrorX", "TransposeMirrorY")


class OpticsReader:
    """Reads the objective, binning, region and pixel size, in one round trip."""

    def __init__(self, link: Link, rig: Rig, survey: Survey) -> None:
        self._link, self._rig = link, rig
        camera = rig.devices.camera
        self._questions: dict[str, Call] = {
            "binning": ("getProperty", camera, "Binning"),
            "region": ("getROI", camera),
            "pixel size": ("getPixelSizeUm",),
        }
        for number, label in enumerate(nosepieces(rig, survey)):
            self._questions[label if number else "objective"] = ("getProperty", label, "Label")

    def state(self) -> dict[str, str]:
        answers = self._link.batch(list(self._questions.values()))
        return {
            key: f"{answer:.6g}" if key == "pixel size" else str(answer)
            for key, answer in zip(self._questions, answers, strict=True)
        }

    def quick_questions(self) -> list[Call]:
        """Questions whose answers change whenever `state` does, with none put to a device twice.

        To find the pixel size, the core would ask the nosepiece again. So it is told to go by its
        cache, and the other devices on which that depends are asked here.
        """
        questions = [one for key, one in self._questions.items() if key != "pixel size"]
        asked = {device for _, device, *_ in questions}
        for name in self._link.call("getAvailablePixelSizeConfigs"):
            settings = self._link.call("getPixelSizeConfigData", name)
            questions += [("getProperty", one, key) for one, key, _ in settings if one not in asked]
        return [*dict.fromkeys(questions), ("getPixelSizeUm", True)]

    def optics(self) -> Optics:
        """The optics as they are now. The pixel size is 0 if nobody knows it."""
        names = ("PixelSizeUm", "ImageHeight", "ImageWidth")
        pixel_um, height, width = self._link.batch([(f"get{n}",) for n in names])
        if not height or not width:
            raise HardwareError(
                f"{self._rig.devices.camera} reports no image size. Check it in Micro-Manager."
            )
        devices = self._rig.devices
        named = {"camera": devices.camera, "xy stage": devices.xy, "z stage": devices.z}
        identity = {"rig": self._rig.name, **{k: v for k, v in named.items() if v}, **self.state()}
        sensitivity = Sensitivity(self._link, devices.camera).read()
        identity |= {f"{CAMERAS} {key}": value for key, value in sensitivity.items()}
        orientation = self._rig.alignment.orientation or self._orientation(pixel_um)
        pixel_um = self._rig.pixel_size_um or pixel_um
        return Optics(
            pixel_size_um=pixel_um,
            bit_depth=depth_in(sensitivity),
            shape=(height, width),
            identity={**identity, "pixel size": f"{pixel_um:.6g}"},
            orientation=orientation,
        )

    def _orientation(self, pixel_um: float) -> tuple[float, float, float, float]:
        """By the pixel-size affine or, where that is not calibrated, by the camera's properties.

        Micro-Manager's XYNavigator chooses likewise: it trusts an affine whose scale is within a
        tenth of the pixel size, and otherwise swaps the axes and then mirrors them, unless the
        camera's adapter corrects its images itself.
        """
        affine = self._link.call("getPixelSizeAffine")
        a, b, _, c, d, _ = affine
        is_calibrated = (a, b, c, d) != _UNTURNED and math.isclose(
            math.sqrt(abs(a * d - b * c)), pixel_um, rel_tol=0.1
        )
        camera = self._rig.devices.camera
        known = self._link.call("getDevicePropertyNames", camera)
        is_corrected, swaps, mirrors_x, mirrors_y = (
            key in known and self._link.call("getProperty", camera, key) != "0"
            for key in _TRANSPOSES
        )
        if is_calibrated or is_corrected or not (swaps or mirrors_x or mirrors_y):
            return orientation_of(affine)
        x_sign = -1.0 if mirrors_x else 1.0
        y_sign = -1.0 if mirrors_y else 1.0
        return (0.0, x_sign, y_sign, 0.0) if swaps else (x_sign, 0.0, 0.0, y_sign)

"""The state that must stay the same from image to image."""

from ..errors import HardwareError
from .calls import Call
from .link import Link
from .protocol import Optics, orientation_of
from .rig import Rig
from .survey import Survey


def nosepieces(rig: Rig, survey: Survey) -> list[str]:
    """The rig's nosepiece, and any other device that is named like one."""
    named = [label for label in survey.of_kind("State") if label == rig.devices.objective]
    return list(dict.fromkeys([*named, *survey.nosepieces]))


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

    def optics(self) -> Optics:
        """The optics as they are now. The pixel size is 0 if nobody knows it."""
        names = ("PixelSizeUm", "ImageBitDepth", "BytesPerPixel", "ImageHeight", "ImageWidth")
        pixel_um, bits, size, height, width = self._link.batch([(f"get{n}",) for n in names])
        if not height or not width:
            raise HardwareError(
                f"{self._rig.devices.camera} reports no image size. Check it in Micro-Manager."
            )
        devices = self._rig.devices
        named = {"camera": devices.camera, "xy stage": devices.xy, "z stage": devices.z}
        identity = {"rig": self._rig.name, **{k: v for k, v in named.items() if v}, **self.state()}
        pixel_um = self._rig.pixel_size_um or pixel_um
        return Optics(
            pixel_size_um=pixel_um,
            bit_depth=bits if size <= 2 else None,  # Four bytes are a float.
            shape=(height, width),
            identity={**identity, "pixel size": f"{pixel_um:.6g}"},
            orientation=self._rig.alignment.orientation
            or orientation_of(self._link.call("getPixelSizeAffine")),
        )

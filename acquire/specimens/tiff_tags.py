"""What a TIFF's tags say about how it was taken, in the dialects of microscopes' programs."""

import json
import math
import re
import statistics
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any, Self
from xml.etree.ElementTree import Element, ParseError, fromstring

import tifffile

from ..errors import InputError
from ..plan import name_key

# The keys are spelled as `name_key` leaves them, with the Greek letter for "micro".
_IN_UM = {"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6} | dict.fromkeys(
    ("μm", "um", "\\u00b5m", "micron", "microns", "micrometer", "micrometre"), 1.0
)
_IN_MS = {"μs": 1e-3, "us": 1e-3, "ms": 1.0, "msec": 1.0, "s": 1e3, "sec": 1e3}
_IN_S = {unit: ms / 1000 for unit, ms in _IN_MS.items()} | {
    "millisecond": 1e-3,
    "second": 1.0,
    **dict.fromkeys(("min", "minute"), 60.0),
    **dict.fromkeys(("h", "hr", "hour"), 3600.0),
    **dict.fromkeys(("d", "day"), 86400.0),
}
# A TIFF's resolution coarser than this describes a print, not a sample. Resolutions in inches are
# nearly always a print's or a scanner's, which reach 4,800 dots an inch.
_COARSEST_PIXEL_UM = 25
_COARSEST_PIXEL_FROM_INCHES_UM = 5
# Programs round the sizes that they store, some to a whole µm across the field.
_SAME_SIZE = 0.02


@dataclass(frozen=True)
class Stated:
    """What is recorded about one picture. None where nothing is.

    Attributes
    ----------
    pixel_size_um, pixel_height_um
        A pixel's width, and its height if that is given too.
    stain
        The channel's name on the microscope, such as DAPI.
    place_um
        The stage's x and y.
    z_step_um, z_um
        The distance between the planes of its stack, and its own height.
    interval_s, time_s
        The time between the frames of its series, and its own, from any origin.
    affine
        Micro-Manager's pixel-size affine, which tells how the camera is turned.
    """

    pixel_size_um: float | None = None
    pixel_height_um: float | None = None
    bit_depth: int | None = None
    exposure_ms: float | None = None
    stain: str | None = None
    place_um: tuple[float, float] | None = None
    z_step_um: float | None = None
    z_um: float | None = None
    interval_s: float | None = None
    time_s: float | None = None
    affine: tuple[float, ...] | None = None

    def filled_from(self, other: "Stated") -> Self:
        """These values, with those of `other` for the missing ones."""
        names = (field.name for field in fields(self))
        values = {name: getattr(self, name) or getattr(other, name) for name in names}
        values["pixel_height_um"] = (self if self.pixel_size_um else other).pixel_height_um
        values["z_um"] = other.z_um if self.z_um is None else self.z_um
        values["time_s"] = other.time_s if self.time_s is None else self.time_s
        return type(self)(**values)


def positive(value: object, factor: float = 1) -> float | None:
    """A quantity from metadata, where zero and anything unreadable mean that it is not known."""
    try:
        number = float(str(value).replace(",", ".")) * factor
    except ValueError:
        return None
    return number if 0 < number < math.inf else None


def length_um(value: object, unit: object) -> float | None:
    return positive(value, _IN_UM.get(name_key(str(unit)), 0))


def time_ms(value: object, unit: object) -> float | None:
    return positive(value, _IN_MS.get(name_key(str(unit)), 0))


def elapsed_s(value: Any, unit: object) -> float | None:
    """A time from metadata, which may be 0, if it can be read."""
    with suppress(KeyError, TypeError, ValueError):
        if math.isfinite(float(value)):
            return float(value) * _IN_S[re.sub(r"(?<=\w\w)s$", "", name_key(str(unit)))]
    return None


def place_um(x: Any, y: Any, unit: str = "µm") -> tuple[float, float] | None:
    """A stage position from metadata, if both of its coordinates can be read."""
    with suppress(KeyError, TypeError, ValueError):
        factor = _IN_UM[name_key(unit)]
        if math.isfinite(float(x) + float(y)):
            return float(x) * factor, float(y) * factor
    return None


def stage_z_um(z: Any, unit: str | None = "µm") -> float | None:
    """A focus drive's position from metadata, if it can be read."""
    place = place_um(z, 0, unit or "")
    return None if place is None else place[0]


def common_pixel_size_um(pictures: Iterable[tuple[object, Stated]], remedy: str) -> float | None:
    """The pixel size of those files that state one.

    Raises
    ------
    InputError
        If they disagree, or the pixels are not square. `remedy` says how to overrule the files.
    """
    files: dict[float, object] = {}
    for file, stated in pictures:
        if width_um := stated.pixel_size_um:
            height_um = stated.pixel_height_um or width_um
            if not math.isclose(width_um, height_um, rel_tol=_SAME_SIZE):
                sides = (re.sub(r"0{1,2}$", "", f"{side:.4f}") for side in (width_um, height_um))
                raise InputError(
                    f"The pixels of {file} are {' × '.join(sides)} µm, and shapes can only be "
                    f"measured in square ones. Resample the pictures or, to take them as square, "
                    f"{remedy}."
                )
            files[width_um] = file
    if not files:
        return None
    low, high = min(files), max(files)
    if not math.isclose(low, high, rel_tol=_SAME_SIZE):
        raise InputError(
            f"{files[low]} has pixels of {low:g} µm and {files[high]} of {high:g} µm. Use "
            f"pictures of one magnification or, if the files are wrong, {remedy}."
        )
    return statistics.median_low(files)


def read_stated(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    """All that the tags of a file's first page state. Tags that make no sense state nothing."""
    stated = Stated()
    for dialect in (_ome, _micro_manager, _metaseries, _metamorph, _gen5, _resolution, _imagej):
        with suppress(ParseError, ValueError, TypeError, LookupError, ArithmeticError):
            stated = stated.filled_from(dialect(tiff, page))
    return stated


def ome_stated(pixels: Element, plane: Element | None) -> Stated:
    """What a Pixels element of OME-XML, and one of its Plane elements, state."""
    about = {} if plane is None else plane.attrib
    width_um, height_um = (
        length_um(pixels.get(f"PhysicalSize{axis}"), pixels.get(f"PhysicalSize{axis}Unit", "µm"))
        for axis in "XY"
    )
    # Converters pass a print's 72 dots an inch on as pixels of 353 µm.
    is_print = (width_um or 0) > 4 * _COARSEST_PIXEL_UM
    return Stated(
        None if is_print else width_um,
        height_um,
        int(positive(pixels.get("SignificantBits")) or 0) or None,
        time_ms(about.get("ExposureTime"), about.get("ExposureTimeUnit", "s")),
        place_um=place_um(
            about.get("PositionX"), about.get("PositionY"), about.get("PositionXUnit", "µm")
        ),
        z_step_um=length_um(pixels.get("PhysicalSizeZ"), pixels.get("PhysicalSizeZUnit", "µm")),
        z_um=stage_z_um(about.get("PositionZ"), about.get("PositionZUnit", "µm")),
        interval_s=elapsed_s(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")),
        time_s=elapsed_s(about.get("DeltaT"), about.get("DeltaTUnit", "s")),
    )


def micro_manager_stated(tags: Mapping[str, Any]) -> Stated:
    """What the tags that Micro-Manager stores with each image state."""
    return Stated(
        pixel_size_um=positive(tags.get("PixelSizeUm", tags.get("PixelSize_um"))),
        bit_depth=int(positive(tags.get("BitDepth")) or 0) or None,
        exposure_ms=positive(tags.get("Exposure-ms", tags.get("Exposure"))),
        stain=str(tags.get("Channel") or "") or None,
        place_um=place_um(tags.get("XPositionUm"), tags.get("YPositionUm"))
        or place_um(tags.get("XPosition_um_Intended"), tags.get("YPosition_um_Intended")),
        z_um=stage_z_um(tags.get("ZPositionUm", tags.get("ZPosition_um_Intended"))),
        time_s=elapsed_s(tags.get("ElapsedTime-ms"), "ms"),
        affine=_affine(tags.get("PixelSizeAffine")),
    )


def _affine(text: object) -> tuple[float, ...] | None:
    """Six numbers between semicolons, as MMCoreJ's `getPixelSizeAffineAsString` writes them."""
    with suppress(ValueError):
        if len(numbers := tuple(map(float, str(text).split(";")))) == 6:
            return numbers
    return None


def _ome(_: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    pixels = fromstring(page.description).find(".//{*}Pixels") if page.is_ome else None
    if pixels is None:
        return Stated()
    # One file of a linked set describes them all, and its first plane may be another file's.
    if len(channels := pixels.findall("{*}Channel")) > 1:
        return ome_stated(pixels, None)
    named = Stated(stain=channels[0].get("Name") if channels else None)
    return ome_stated(pixels, pixels.find("{*}Plane")).filled_from(named)


def _micro_manager(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    """Its stacks have a tag of their own, and its single pictures use ImageJ's Info."""
    tags = page.tags.valueof("MicroManagerMetadata")
    if not isinstance(tags, dict):
        tags = json.loads((tiff.imagej_metadata or {}).get("Info", "{}"))
    return micro_manager_stated(dict(tags))


def _metaseries(_: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    """The XML that MetaMorph and an ImageXpress write."""
    if not page.is_metaseries:
        return Stated()
    about = {
        prop.get("id"): prop.get("value", "") for prop in fromstring(page.description).iter("prop")
    }
    is_calibrated = about.get("spatial-calibration-state") != "off"
    unit = about.get("spatial-calibration-units") if is_calibrated else None
    return Stated(
        length_um(about.get("spatial-calibration-x"), unit),
        length_um(about.get("spatial-calibration-y"), unit),
        exposure_ms=_exposure_ms(f"Exposure: {about.get('Exposure Time')}")
        or _exposure_ms(about.get("Description", "")),
        stain=about.get("_IllumSetting_"),
        place_um=place_um(about.get("stage-position-x"), about.get("stage-position-y")),
        z_um=stage_z_um(about.get("z-position")),
    )


def _metamorph(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    """The private tags of MetaMorph's older format, which an IN Cell writes too."""
    if not page.is_stk:
        return Stated()
    about = tiff.stk_metadata or {}
    unit = about.get("CalibrationUnits") if about.get("SpatialCalibration", True) else None
    return Stated(
        length_um(about.get("XCalibration"), unit),
        length_um(about.get("YCalibration"), unit),
        exposure_ms=_exposure_ms(page.description),
    )


def _exposure_ms(description: str) -> float | None:
    match = re.search(r"Exposure: *([\d.,]+) *(\w+)", description)
    return time_ms(match[1], match[2]) if match else None


def _gen5(_: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    """The XML that a Cytation or Lionheart writes. It gives the size of the whole field."""
    if "<BTIImageMetaData" not in page.description:
        return Stated()
    about = {node.tag: node.text for node in fromstring(page.description).iter()}
    return Stated(
        positive(about.get("ImageWidthMicrons"), 1 / page.imagewidth),
        positive(about.get("ImageHeightMicrons"), 1 / page.imagelength),
        exposure_ms=positive(about.get("ShutterSpeedMS")),
    )


def _imagej(tiff: tifffile.TiffFile, _: tifffile.TiffPage) -> Stated:
    about = tiff.imagej_metadata or {}
    spacing = str(about.get("spacing")).removeprefix("-")
    return Stated(
        z_step_um=length_um(spacing, about.get("zunit", about.get("unit"))),
        interval_s=elapsed_s(about.get("finterval"), about.get("tunit", "s")),
    )


def _resolution(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> Stated:
    """The standard resolution tags, in ImageJ's unit if it names one."""
    if "MicroManagerMetadata" in page.tags:
        return Stated()  # without a calibration, it writes a resolution that means nothing
    imagej = tiff.imagej_metadata or {}
    unit_um, coarsest_um = length_um(1, imagej.get("unit")), _COARSEST_PIXEL_UM
    if not unit_um and page.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        unit_um = 1e4
    elif not unit_um and page.resolutionunit == tifffile.RESUNIT.INCH:
        unit_um, coarsest_um = 25_400, _COARSEST_PIXEL_FROM_INCHES_UM
    across, down = page.resolution
    if not unit_um or unit_um / across >= coarsest_um:
        return Stated()
    return Stated(unit_um / across, (length_um(1, imagej.get("yunit")) or unit_um) / down)

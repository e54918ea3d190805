"""OME-TIFF data sets, in one file or many, with or without a plate."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from ..plan import parse_well, well_from_parts
from ..plan.limits import MAX_FIELDS
from ..specimens.image_files import read_page
from ..specimens.tiff_tags import ome_stated
from .planes import UNNAMED_CHANNEL, Place, Plane, numbered_fields, position_well

# Writers fill in "Image0" and the like, the same in every file.
_FILLERS = ("", "image", "series", "default")


def describes_places(xml: str) -> bool:
    """Whether OME-XML has a plate or several images, or names its one image after a well."""
    root = fromstring(xml)
    images = root.findall("{*}Image")
    if root.find("{*}Plate") is not None or len(images) > 1:
        return True
    return any(parse_well(position_well(_name(image))[0]) for image in images)


def ome_planes(file: Path, xml: str, named: Mapping[Path, Plane]) -> Iterator[Plane]:
    """The planes that the OME-XML in `file` describes. Some may lie in other files.

    `named` has what each file's name says, for images that the XML does not place in a well.
    """
    root = fromstring(xml)
    samples = dict(_well_samples(root))
    images = [
        (image, pixels, pages)
        for image in root.findall("{*}Image")
        if (pixels := image.find("{*}Pixels")) is not None
        and (pages := list(_pages(pixels, file, root.get("UUID"))))
    ]
    names = [_name(image) for image, _, _ in images]
    places = _places(names, [pages[0][0] for _, _, pages in images], named)
    for (image, pixels, pages), place in zip(images, places, strict=True):
        channels = [channel.get("Name") for channel in pixels.findall("{*}Channel")]
        details = {
            tuple(int(plane.get(f"The{axis}", 0)) for axis in "CZT"): plane
            for plane in pixels.findall("{*}Plane")
        }
        (well, field), plate = place, Element("Plate")
        if sample := samples.get(image.get("ID", "")):
            (well, field), plate = sample
        axes = {"plate": plate.get("Name") or plate.get("ID", "")} if sample else {}
        for source, page, (c, z, t) in pages:
            unnamed = str(c + 1) if pixels.get("SizeC", "1") != "1" else UNNAMED_CHANNEL
            yield Plane(
                source,
                well,
                field,
                (channels[c] if c < len(channels) else None) or unnamed,
                {"time": str(t), "z": str(z), **axes},
                partial(read_page, source, page),
                ome_stated(pixels, details.get((c, z, t))),
                int(plate.get("Rows", 0)) * int(plate.get("Columns", 0)) or None,
            )


def _well_samples(root: Element) -> Iterator[tuple[str, tuple[Place, Element]]]:
    for plate in root.findall("{*}Plate"):
        for well in plate.findall("{*}Well"):
            name = well_from_parts(*(str(int(well.attrib[key]) + 1) for key in ("Row", "Column")))
            for field, sample in enumerate(well.findall("{*}WellSample") if name else ()):
                for reference in sample.findall("{*}ImageRef"):
                    yield reference.get("ID", ""), ((str(name), field), plate)


def _name(image: Element) -> str:
    """An image's stage label or else its name, unless both were only filled in."""
    label = image.find("{*}StageLabel")
    for name in ("" if label is None else label.get("Name", ""), image.get("Name", "")):
        if name.isdecimal() or name.rstrip("0123456789: #").lower() not in _FILLERS:
            return name
    return ""


def _places(names: list[str], files: list[Path], named: Mapping[Path, Plane]) -> list[Place]:
    """Each image's well and field, from its name or else from that of its file."""
    # Names that differ only in a number, such as "Scene 2", say no more than the order does.
    are_counted = len({name.rstrip("0123456789") for name in names}) == 1
    places = []
    for number, (name, file) in enumerate(zip(names, files, strict=True)):
        own, of_file = position_well(name), position_well(file.stem.removesuffix(".ome"))
        if file in named:
            of_file = named[file].well, named[file].field
        # In a file that is named after its well, P1 and s2 count positions or scenes.
        is_count = are_counted and name[:1] in "FPSfps" and parse_well(of_file[0]) is not None
        if (parse_well(own[0]) and not is_count) or (name and not are_counted):
            places.append(own)
        elif parse_well(of_file[0]) or (len(names) == 1 and (not name or name.isdecimal())):
            places.append(of_file)
        else:
            places.append(own if name else (f"Pos{number}", None))
    return numbered_fields(places)


def _pages(
    pixels: Element, file: Path, own_id: str | None
) -> Iterator[tuple[Path, int, tuple[int, ...]]]:
    """Each plane's file, page and (channel, z, time), as the TiffData elements map them."""
    order = pixels.attrib["DimensionOrder"][:1:-1]  # slowest first
    sizes = [int(pixels.attrib[f"Size{axis}"]) for axis in order]
    total = int(np.prod(sizes, dtype=float))
    if total > MAX_FIELDS:
        raise ValueError(f"one image has more than {MAX_FIELDS:,} planes")
    for data in pixels.findall("{*}TiffData"):
        link = data.find("{*}UUID")
        # The identifier still holds when a file has been renamed.
        is_here = link is None or (link.text or "").strip() == own_id
        source = file if link is None or is_here else file.parent / link.get("FileName", file.name)
        first = int(np.ravel_multi_index([int(data.get(f"First{a}", 0)) for a in order], sizes))
        count = int(data.get("PlaneCount", 1 if "IFD" in data.attrib else total))
        for step in range(min(count, total - first)):
            place = dict(zip(order, np.unravel_index(first + step, sizes), strict=True))
            yield source, int(data.get("IFD", 0)) + step, tuple(int(place[a]) for a in "CZT")

"""The files beside the pictures, in which some programs keep what the pictures' tags lack."""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, iterparse, parse

from ..specimens.tiff_tags import Stated, length_um, place_um, positive, stage_z_um, time_ms
from .damage import or_skipped
from .planes import Plane, numbered_fields, position_well

FRAME_METADATA = "_frame_metadata.json"

_Channels = dict[int, Stated]  # by the channel's number


def with_sidecars(preset: str, planes: list[Plane], skipped: list[str]) -> list[Plane]:
    """The planes, with what the files that `preset`'s program writes beside them state."""
    if preset not in _READERS:
        return planes
    name, read = _READERS[preset]
    folders: dict[Path, list[Plane]] = {}
    for plane in planes:
        folders.setdefault(plane.file.parent, []).append(plane)
    # Harmony may give each well a folder, with the index one level up.
    beside: dict[Path | None, list[Plane]] = {}
    for folder, own in folders.items():
        found = (file for place in (folder, folder.parent) for file in sorted(place.glob(name)))
        beside.setdefault(next(found, None), []).extend(own)
    described = []
    for file, own in beside.items():
        if file is not None:
            with or_skipped(file, skipped):
                own = read(file, own)
        described += own
    return described


def _by_channel(planes: list[Plane], channels: _Channels, plate_wells: int | None) -> list[Plane]:
    return [
        replace(
            plane,
            stated=channels.get(int(plane.channel), Stated()).filled_from(plane.stated),
            plate_wells=plane.plate_wells or plate_wells,
        )
        for plane in planes
    ]


def _harmony(file: Path, planes: list[Plane]) -> list[Plane]:
    """An Opera's or Operetta's index, which describes a channel once or again for each image."""
    channels: _Channels = {}
    plate_wells, heights_um = None, {}
    with file.open("rb") as stream:
        for _, node in iterparse(stream):
            tag = node.tag.rpartition("}")[2]
            if tag == "Plate":
                sides = (int(node.findtext(f"{{*}}Plate{s}") or 0) for s in ("Rows", "Columns"))
                plate_wells = next(sides) * next(sides) or None
            elif tag in ("Image", "Entry"):
                number = node.get("ChannelID") or node.findtext("{*}ChannelID")
                if number and not channels.get(int(number), Stated()).pixel_size_um:
                    channels[int(number)] = Stated(
                        length_um(*_quantity(node, "ImageResolutionX")),
                        length_um(*_quantity(node, "ImageResolutionY")),
                        exposure_ms=time_ms(*_quantity(node, "ExposureTime")),
                        stain=node.findtext("{*}ChannelName"),
                    )
                if plane := node.findtext("{*}PlaneID"):
                    heights_um.setdefault(plane, stage_z_um(*_quantity(node, "PositionZ")))
                node.clear()  # the index of a whole plate has hundreds of megabytes
    first_um, second_um = heights_um.get("1"), heights_um.get("2")
    if first_um is not None and second_um is not None:
        step_um = positive(abs(second_um - first_um))
        channels = {number: replace(one, z_step_um=step_um) for number, one in channels.items()}
    return _by_channel(planes, channels, plate_wells)


def _quantity(parent: Element, tag: str) -> tuple[str | None, str | None]:
    node = parent.find(f"{{*}}{tag}")
    return (None, None) if node is None else (node.text, node.get("Unit"))


def _cellvoyager(file: Path, planes: list[Plane]) -> list[Plane]:
    """A CellVoyager's measurement details, and the settings file that they name."""
    (details,) = _attributes(file, ".")
    channels = {
        int(about["Ch"]): Stated(
            positive(about.get("HorizontalPixelDimension")),
            positive(about.get("VerticalPixelDimension")),
        )
        for about in _attributes(file, "{*}MeasurementChannel")
    }
    settings = file.parent / Path(details.get("MeasurementSettingFileName", "")).name
    for about in _attributes(settings, "{*}ChannelList/{*}Channel") if settings.is_file() else ():
        more = Stated(exposure_ms=positive(about.get("ExposureTime")), stain=about.get("Target"))
        channels[int(about["Ch"])] = channels.get(int(about["Ch"]), Stated()).filled_from(more)
    wells = int(details.get("RowCount", 0)) * int(details.get("ColumnCount", 0))
    return _by_channel(planes, channels, wells or None)


def _attributes(file: Path, path: str) -> Iterator[dict[str, str]]:
    for node in parse(file).getroot().findall(path):
        yield {name.rpartition("}")[2]: value for name, value in node.attrib.items()}


def _image_sequence(file: Path, planes: list[Plane]) -> list[Plane]:
    """What pymmcore-plus records of each frame: its position's and channel's names, and more.

    A run that broke off lacks the last few frames here. Those take their names from other frames
    of the same position and channel.
    """
    frames: dict[str, dict[str, Any]] = dict(json.loads(file.read_bytes()))
    names: dict[str, str] = {}
    channels: dict[str, str] = {}
    plate_wells = None
    for plane in planes:
        event = frames.get(plane.file.name, {}).get("mda_event", {})
        if event.get("pos_name"):
            names[plane.well] = event["pos_name"]
        if event.get("channel"):
            channels[plane.channel] = event["channel"]["config"]
        positions = (event.get("sequence") or {}).get("stage_positions")
        if isinstance(positions, dict) and isinstance(plate := positions.get("plate"), dict):
            plate_wells = plate["rows"] * plate["columns"]
    # One preset may be taken twice, at two exposures.
    presets = list(channels.values())
    channels = {
        n: name if presets.count(name) == 1 else f"{name}-{n}" for n, name in channels.items()
    }
    sites = sorted({(int(p.well.removeprefix("Pos")), p.field or 0) for p in planes})
    places = numbered_fields(
        [position_well(names.get(f"Pos{position}", f"Pos{position}")) for position, _ in sites]
    )
    place_of = dict(zip(sites, places, strict=True))
    described = []
    for plane in planes:
        frame = frames.get(plane.file.name, {})
        well, field = place_of[int(plane.well.removeprefix("Pos")), plane.field or 0]
        stage = frame.get("position") or {}
        camera = {"camera": frame["camera_device"]} if frame.get("camera_device") else {}
        stated = Stated(
            positive(frame.get("pixel_size_um")),
            exposure_ms=positive(frame.get("exposure_ms")),
            place_um=place_um(stage.get("x"), stage.get("y")),
            z_um=stage_z_um(stage.get("z")),
        )
        described.append(
            replace(
                plane,
                well=well,
                field=field,
                channel=channels.get(plane.channel, plane.channel),
                axes={**plane.axes, **camera},
                stated=stated,
                plate_wells=plate_wells,
            )
        )
    return described


_READERS: dict[str, tuple[str, Callable[[Path, list[Plane]], list[Plane]]]] = {
    "opera": ("Index*.xml", _harmony),
    "cellvoyager": ("MeasurementDetail.mrf", _cellvoyager),
    "pymmcore-plus": (FRAME_METADATA, _image_sequence),
}

"""Tables for CellProfiler's LoadData module, which point at the session's own images."""

import locale
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import tifffile

from ..plan import listing, write_table
from ..record.images import image_name
from ..report import wording
from .selection import Selection


def write_load_data(chosen: Selection, out: Path, *, folder: Path) -> str:
    """A row for each field. What is written beside `out` will be moved into `folder`.

    LoadData needs every image in every row, but a session takes some channels at some fields only.
    So `out` has the channels that all its fields have, and each other one gets a table beside it.
    """
    session = chosen.session
    pattern = session.plan.pattern.name
    names = _identifiers(channel.name for channel in session.plan.channels)
    carried = session.state.started.plate_map.columns
    own = ("Plate", "Well", "Site", "Call", "Confidence", "Status")
    metadata = _identifiers(carried, taken=own + ("Time", "Seconds") * bool(session.plan.time))
    fields, files = [], {}
    flattened = out.with_name(f"{out.stem}_flattened")
    for field, pixels in chosen.with_pixels():
        if pattern in pixels:
            fields.append((field, set(pixels)))
            for channel, planes in pixels.items():
                image = field.images[channel]
                files[image.number] = file = session.folder / image_name(image)
                if planes.ndim == 3:  # LoadData would read a stack's first plane alone.
                    flattened.mkdir(exist_ok=True)
                    name = file.name.replace(".ome.tif", ".tif")
                    tifffile.imwrite(flattened / name, chosen.flattened(channel, planes))
                    files[image.number] = folder / flattened.name / name
    if flattened.exists():
        chosen.notes.append(f"The stacks are in {flattened.name}, flattened as they were measured.")
    lacking: set[str] = set()

    def write(path: Path, needed: str) -> set[str]:
        members = [(field, held) for field, held in fields if needed in held]
        shared = set(names).intersection(*(held for _, held in members))
        rows = []
        for field, _ in members:
            well = field.site.well
            values = (session.folder.name, well, field.site.field, *field.call.values())
            row = {f"Metadata_{key}": value for key, value in zip(own, values, strict=True)}
            row |= {f"Metadata_{metadata[key]}": carried[key].get(well) for key in carried}
            if field.time_s is not None:
                row |= {"Metadata_Time": field.round, "Metadata_Seconds": field.time_s}
            for channel, image in field.images.items():
                if channel in shared:
                    row |= _location(files[image.number], names[channel])
                    row[f"Metadata_Quality_{names[channel]}"] = field.quality[channel]
            rows.append(row)
        write_table(path, pd.DataFrame(rows))
        lacking.update(_recode(path))
        return shared

    everywhere = write(out, pattern)
    for channel, name in names.items():
        count = sum(channel in held for _, held in fields)
        if count and channel not in everywhere:
            beside = out.with_stem(f"{out.stem}_{name}")
            write(beside, channel)
            chosen.notes.append(
                f"{channel} was taken at {count} of {len(fields)} fields: see {beside.name}."
            )
    if lacking:
        chosen.notes.append(
            f"CellProfiler reads tables in this computer's encoding, {locale.getencoding()}, which "
            f"lacks {listing(sorted(lacking))}. In the metadata each is written as its number in "
            "Unicode, as in &#945; for a Greek alpha."
        )
    return wording.count(len(fields), "field")


def _location(file: Path, channel: str) -> dict[str, str]:
    """The columns that point at one image. They are ASCII, so they hold in any encoding."""
    if str(file).isascii():
        return {
            f"Image_FileName_{channel}": file.name,
            f"Image_PathName_{channel}": str(file.parent),
        }
    return {f"Image_URL_{channel}": file.as_uri()}


def _recode(table: Path) -> set[str]:
    """Put a table into the encoding that LoadData opens it in. Return the characters it lacks."""
    text, encoding = table.read_bytes().decode("utf-8-sig"), locale.getencoding()
    table.write_bytes(text.encode(encoding, "xmlcharrefreplace"))
    return {character for character in set(text) if not character.encode(encoding, "ignore")}


def _identifiers(names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """For each name a distinct one that CellProfiler takes: letters, digits and underscores."""
    used, identifiers = {name.casefold() for name in taken}, {}
    for name in names:
        plain = re.sub(r"\W", "_", name, flags=re.ASCII)
        plain = plain if plain[:1].isalpha() else f"C{plain}"
        while plain.casefold() in used:
            plain += "_2"
        used.add(plain.casefold())
        identifiers[name] = plain
    return identifiers

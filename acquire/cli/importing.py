"""``nextfield import``: a specimen and a plan from a plate that was imaged elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError


def import_(
    source: Annotated[
        Path,
        typer.Argument(
            help="A folder of TIFFs, an NDTiff, OME-TIFF or OME-Zarr data set, or CellProfiler's "
            "object CSV or output folder."
        ),
    ],
    out: Annotated[Path, typer.Option(help="A new folder for the plan and its table.")],
    pattern: Annotated[
        str | None,
        typer.Option(
            help="How files are named, as in '*_{well}_s{field}_{channel}'. Those of ImageXpress, "
            "Opera, CellVoyager, IN Cell, Cellomics, ScanR, Cytation, Incucyte, Micro-Manager and "
            "pymmcore-plus are recognised."
        ),
    ] = None,
    channel: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=ROLE",
            help="A channel to use as pattern, nuclei, cells, reference or transmitted. Repeat it.",
        ),
    ] = None,
    select: Annotated[
        list[str] | None,
        typer.Option(metavar="AXIS=VALUE", help="The time, z or plate to keep, as in z=3."),
    ] = None,
    planes: Annotated[
        str | None,
        typer.Option(
            metavar="KIND",
            help="What the planes of a stack are, if it does not say: channel, z, time or field.",
        ),
    ] = None,
    plate: Annotated[str | None, typer.Option(help="The plate, such as 24-well.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A plate map with the controls.")] = None,
    pixel_size_um: Annotated[
        float | None, typer.Option(help="The pixel size, if the files lack it or are wrong.")
    ] = None,
    interval_s: Annotated[
        float | None,
        typer.Option(help="The time between frames, if the files lack it or are wrong."),
    ] = None,
) -> None:
    """Make a plan from a plate that you already have, to see what nextfield would have saved."""
    from ..importing import import_data

    imported = import_data(
        source,
        out,
        pattern=pattern,
        roles=_pairs(channel, "--channel", "GFP=pattern"),
        select=_pairs(select, "--select", "z=3"),
        planes=planes,
        plate=plate,
        labels=labels,
        pixel_size_um=pixel_size_um,
        interval_s=interval_s,
    )
    channels = ", ".join(f"{c.name} ({c.role})" for c in imported.plan.channels)
    print(f"Wells: {imported.wells}. Fields: {imported.fields}. Channels: {channels}.")
    print(*imported.notes, sep="\n")
    if labels is None:
        print("There are no controls yet: add a plate map to the plan, as labels: FILE.")
    print(f'Wrote {imported.path}\nNext: nextfield run "{out / "plan.yaml"}" --out SESSION')


def _pairs(given: list[str] | None, option: str, example: str) -> dict[str, str]:
    pairs = {}
    for text in given or ():
        name, _, value = text.rpartition("=")
        if not (name.strip() and value.strip()):
            raise InputError(f"{option} {text} lacks a name or a value. Write {option} {example}.")
        pairs[name.strip()] = value.strip()
    return pairs

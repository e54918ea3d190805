"""A Micro-Manager position list, for imaging the chosen wells again."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..microscope import load_rig
from ..plan import Position, listing, parse_well, write_positions
from ..report.wording import count
from ..results.gate import gate_in_words
from ..results.tables import has_single_cells
from .selection import Field, Selection


def write_position_list(chosen: Selection, out: Path, *, per_cell: bool = False) -> str:
    """Each well's fields that showed cells or, if none did, all that were imaged; or each cell."""
    state = chosen.session.state
    identity = state.started.optics.identity
    xy_stage = identity.get("xy stage") or state.layout.xy_stage or load_rig("demo").devices.xy
    z_stage = identity.get("z stage", "")
    rig_moved_z = len({image.z_um for image in state.progress.images.values()} - {None}) > 1
    method = _focus_method(chosen)

    def has_cells(field: Field) -> bool:
        return field.quality[field.first.channel] == "ok"

    def position(field: Field) -> Position:
        site, z_um = field.site, field.first.z_um
        axes = dict(site.axes)
        if method == "lock":
            # Moving the focus drive switches a Nikon's lock off, so the offset stands in its place.
            axes.pop(z_stage, None)
            axes |= field.first.lock_offset
        # The focus that the rig found replaces a stored one, but never joins another device's.
        elif z_stage and z_um is not None and (z_stage in axes if axes else rig_moved_z):
            axes[z_stage] = z_um
        alone = not parse_well(site.well) and len(state.layout.well(site.well).sites) == 1
        name = site.well if alone else f"{site.well}-Site_{site.field}"
        focus = z_stage if z_stage in axes else next(iter(field.first.lock_offset), "")
        return Position(name, site.well, site.x_um, site.y_um, axes, xy_stage, focus)

    latest = {field.site: field for field in chosen.fields}.values()
    alive = {field.site.well for field in latest if has_cells(field)}
    positions = [position(f) for f in latest if has_cells(f) or f.site.well not in alive]
    if per_cell:
        positions = _on_each_cell(
            chosen, {(f.site.well, f.site.field): position(f) for f in latest}
        )
    write_positions(out, positions)
    if method == "lock":
        chosen.notes.append(
            f"The run used a focus lock, so the list has no values for {z_stage}: moving that "
            "drive can switch a lock off. Engage the lock before you go to these positions."
        )
    elif method is None and any(z_stage in one.axes for one in positions):
        chosen.notes.append(
            f"The rig file {state.plan.microscope} cannot be read, so it is not known whether the "
            f"run used a focus lock. If it did, remove {z_stage} from the list in Micro-Manager: "
            "moving that drive can switch a lock off."
        )
    if not state.plan.placed:
        chosen.notes.append(
            "The plate was not calibrated, so these are simulated positions with A01 at (0, 0). "
            "Do not send a real stage to them."
        )
    wells = {one.well for one in positions}
    return f"{count(len(positions), 'position')} in {count(len(wells), 'well')}"


def _on_each_cell(chosen: Selection, of_fields: dict[tuple[str, int], Position]) -> list[Position]:
    """A position that is centred on each chosen cell, at the height of its field."""
    session, positions, counts = chosen.session, [], Counter[str]()
    cells = session.cells if chosen.cells is None else chosen.cells
    if not has_single_cells(session.state):
        raise InputError("This session outlined no single cells. Export --per field.")
    if "time_s" in cells:  # Cells are where they were last seen.
        cells = cells.loc[
            cells["time_s"] == cells.groupby(["well", "field"])["time_s"].transform("max")
        ]
    if chosen.cells is None and "status" in cells:
        cells = cells.loc[~cells["status"].isin(["not expressed", "junk"])]
    if "gate" in cells:
        cells = cells.loc[cells["gate"] == "within"]
    for well, field, x_um, y_um in cells[["well", "field", "x_um", "y_um"]].itertuples(index=False):
        if (own := of_fields.get((well, field))) is not None:
            name = f"{well}-Site_{counts[well]}"
            positions.append(replace(own, name=name, x_um=round(x_um, 1), y_um=round(y_um, 1)))
            counts[well] += 1
    if not positions:
        raise InputError("No cell with signal fits the choice. cells.csv shows what there is.")
    lacking = [well for well, _ in of_fields if well not in counts]
    if "gate" in cells:
        chosen.notes.append(
            f"Only cells with {gate_in_words(session.plan)} have a position."
            + f" There is none in {listing(dict.fromkeys(lacking), 24)}." * bool(lacking)
        )
    elif lacking and chosen.cells is None:
        chosen.notes.append(
            f"Left out {listing(dict.fromkeys(lacking), 24)}, where no cell with signal was "
            "outlined. That takes a nuclei image, which every field gets if its channel is marked "
            "always. A list with a position for each field has these wells."
        )
    chosen.notes.append(
        "The positions are in the order of cells.csv, and centre each cell under this session's "
        "objective. Another objective may be offset from it: nextfield calibrate measures that."
    )
    return positions


def _focus_method(chosen: Selection) -> str | None:
    """How the rig focused. Where the log does not say, the plan's rig file may."""
    started = chosen.session.state.started
    try:
        return started.focus_method or load_rig(started.plan.microscope).focus.method
    except InputError:
        return None

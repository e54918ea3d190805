"""A Micro-Manager position list, for imaging the chosen wells again."""

from pathlib import Path

from ..errors import InputError
from ..microscope import load_rig
from ..plan import Position, parse_well, write_positions
from .selection import Field, Selection


def write_position_list(chosen: Selection, out: Path) -> str:
    """Each well's fields that showed cells or, if none did, all that were imaged."""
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
    return f"{len(positions)} positions in {len({one.well for one in positions})} wells"


def _focus_method(chosen: Selection) -> str | None:
    """How the rig focused. Where the log does not say, the plan's rig file may."""
    started = chosen.session.state.started
    try:
        return started.focus_method or load_rig(started.plan.microscope).focus.method
    except InputError:
        return None

"""Puts the planes of each z-stack together, and describes the stacks for the plan."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..plan import listing
from ..plan.limits import MAX_PLANES
from ..specimens import read_image
from .axes import in_order
from .planes import Plane

_ASSUMED_STEP_UM = 1.0


def as_stacks(planes: list[Plane]) -> list[Plane]:
    """One picture for each stack, in place of its planes, which have no axis but z and time."""
    stacks: dict[tuple[object, ...], list[Plane]] = defaultdict(list)
    for plane in planes:
        if "z" in plane.axes:
            stacks[
                plane.well, plane.field or 0, plane.channel.casefold(), plane.axes.get("time")
            ].append(plane)
    joined = [plane for plane in planes if "z" not in plane.axes]
    for parts in stacks.values():
        parts.sort(key=lambda plane: in_order(plane.axes["z"]))
        if len(parts) == 1 or len({plane.axes["z"] for plane in parts}) < len(parts):
            joined += parts  # Two that claim one place are refused later, by their files' names.
        elif len(parts) > MAX_PLANES:
            raise InputError(
                f"The stack in {parts[0].file} has {len(parts)} planes, and the limit is "
                f"{MAX_PLANES}. Take one of them, as in --select "
                f"z={parts[len(parts) // 2].axes['z']}."
            )
        else:
            stated = replace(parts[0].stated, z_step_um=_step_um(parts))
            joined.append(replace(parts[0], load=partial(_read, parts), stated=stated))
    return [
        replace(plane, axes={k: v for k, v in plane.axes.items() if k == "time"})
        for plane in joined
    ]


def _step_um(parts: Sequence[Plane]) -> float | None:
    """The spacing as it is stated, or else as the planes' own heights show it."""
    if stated_um := parts[0].stated.z_step_um:
        return stated_um
    heights_um = [plane.stated.z_um for plane in parts if plane.stated.z_um is not None]
    return float(np.median(np.abs(np.diff(heights_um)))) or None if len(heights_um) > 1 else None


def _read(parts: Sequence[Plane]) -> NDArray | None:
    """The planes that were taken. A damaged one costs its stack, whose spacing would be off."""
    found = [read_image(part.file) if part.load is None else part.load() for part in parts]
    taken = [pixels for pixels in found if pixels is not None]
    return np.stack(taken) if len(taken) > 1 else next(iter(taken), None)


def stack_keys(channel: str, pictures: Sequence[Plane], notes: list[str]) -> dict[str, Any]:
    """A channel's `z` for the plan, if most of its pictures are stacks."""
    counts = Counter(one.planes for one in pictures)
    count = max(counts, key=lambda planes: (counts[planes], planes))
    if max(counts) == 1:
        return {}
    count = count if count > 1 else max(counts)
    steps_um = [one.stated.z_step_um for one in pictures if one.stated.z_step_um]
    step_um = float(f"{median(steps_um):.6g}") if steps_um else _ASSUMED_STEP_UM
    spacing = (
        f"{step_um:g} µm apart"
        if steps_um
        else f"taken to be {step_um:g} µm apart. Correct z in the plan"
    )
    notes.append(
        f"Kept the stacks of {channel}: {count} planes, {spacing}. For one plane: --select z=VALUE"
    )
    if others := sorted(counts.keys() - {count}):
        notes.append(
            f"Some stacks of {channel} have {listing(map(str, others))} planes, and are kept so."
        )
    return {"z": {"range_um": round(step_um * (count - 1), 6), "step_um": step_um}}

"""The room that there is for a z-stack."""

from collections.abc import Iterator, Sequence

from ..plan import Plan, listing
from .link import Link
from .rig import Rig
from .rig_keys import within

_SLACK_UM = 1e-4


def room_um(
    rig: Rig, height_um: float, piezo_um: float | None = None, anchor_um: float | None = None
) -> tuple[float, float]:
    """The least and the greatest offset towards the sample that the rig allows from a height.

    The piezo is in its middle unless `piezo_um` says otherwise. No plane may be further than
    `focus.max_step_um` from `anchor_um`.
    """
    assert rig.limits.z_um is not None
    half_um = rig.focus.max_stack_um / 2
    bounds = [(-half_um, half_um), _offsets(rig.limits.z_um, height_um, rig.z_sign)]
    if rig.devices.piezo and rig.limits.piezo_um:
        here_um = rig.piezo_middle_um if piezo_um is None else piezo_um
        bounds.append(_offsets(rig.limits.piezo_um, here_um, rig.piezo_sign))
    if anchor_um is not None:
        ends = anchor_um - rig.focus.max_step_um, anchor_um + rig.focus.max_step_um
        bounds.append(_offsets(ends, height_um, rig.z_sign))
    return max(low for low, _ in bounds), min(high for _, high in bounds)


def piezo_objection(rig: Rig, piezo_um: float) -> str | None:
    """Why the run cannot go on with the piezo here. The limits of Z hold with it in the middle."""
    if abs(piezo_um - rig.piezo_middle_um) <= rig.travel.z_tolerance_um:
        return None
    if rig.lock_may_move_piezo and rig.limits.piezo_um and within(piezo_um, rig.limits.piezo_um):
        return None  # It goes back there before the stage leaves the well.
    return (
        f"{rig.devices.piezo} is at {piezo_um:.1f} µm. Set it to the middle of limits.piezo_um, "
        f"{rig.piezo_middle_um:g} µm, and focus again with {rig.devices.z}."
    )


def _offsets(ends: tuple[float, float], here_um: float, sign: int) -> tuple[float, float]:
    low, high = sorted(sign * (end - here_um) for end in ends)
    return low + _SLACK_UM, high - _SLACK_UM


def stack_problems(link: Link, rig: Rig, plan: Plan, heights_um: Sequence[float]) -> Iterator[str]:
    """Why the plan's stacks cannot be taken, at the fields' heights or else at the present one."""
    stacks = {one.name: one.z_offsets_um()[-1] * 2 for one in plan.channels if one.z}
    if not stacks or (plan.specimen and not plan.specimen.synthetic):
        return
    devices, focus, span_um = rig.devices, rig.focus, max(stacks.values())
    if too_deep := [name for name, own_um in stacks.items() if own_um > focus.max_stack_um]:
        yield (
            f"channels: the stack of {listing(too_deep)} spans more than the rig's "
            f"focus.max_stack_um, {focus.max_stack_um:g} µm. Lower z.range_um, or raise that in "
            "the rig file if the lens has the room."
        )
    needed = {
        "devices.z": devices.z,
        "limits.z_um": rig.limits.z_um,
        "focus.towards_sample": focus.towards_sample,
    }
    if devices.piezo:
        needed["limits.piezo_um"] = rig.limits.piezo_um
        needed["focus.piezo_towards_sample"] = focus.piezo_towards_sample
    if unset := [key for key, value in needed.items() if not value]:
        yield f"channels: a z-stack needs {listing(unset)}. Set that in the rig file."
    if span_um / 2 > focus.max_step_um:
        yield "focus.max_step_um: is less than half of a z-stack. Lower z.range_um."
    if focus.method == "none" and link.call("isContinuousFocusEnabled"):
        yield "A focus lock is engaged, and a z-stack would switch it off. Use focus.method: lock."
    if unset or too_deep:
        return
    if rig.stacks.sequenced:
        yield from _sequence_problems(link, rig, max(one.planes for one in plan.channels))
    if devices.piezo and (why := piezo_objection(rig, link.call("getPosition", devices.piezo))):
        yield why
    heights_um = heights_um or [link.call("getPosition", devices.z)]
    offsets_um = [0.0, *focus.offsets_um.values()]
    for z_um in (min(heights_um) + min(offsets_um), max(heights_um) + max(offsets_um)):
        low, high = room_um(rig, z_um)
        if min(-low, high) < span_um / 2:
            yield (
                f"channels: a z-stack of {span_um:g} µm around {z_um:.1f} µm would pass "
                f"limits.z_um{' or limits.piezo_um' * bool(devices.piezo)}. Lower z.range_um."
            )
            return


def longest_sequence(link: Link, rig: Rig) -> int:
    """The most planes that the stacks' drive can step through on triggers. 0 if it cannot."""
    drive = rig.devices.piezo or rig.devices.z
    can_sequence = link.call("isStageSequenceable", drive)
    return link.call("getStageSequenceMaxLength", drive) if can_sequence else 0


def _sequence_problems(link: Link, rig: Rig, planes: int) -> Iterator[str]:
    if (most := longest_sequence(link, rig)) < planes:
        why = f"holds a sequence of only {most} planes" if most else "cannot be sequenced"
        yield (
            f"stacks.sequenced: {rig.devices.piezo or rig.devices.z} {why}. Switch its sequencing "
            "on in the Device Property Browser, or remove this key."
        )

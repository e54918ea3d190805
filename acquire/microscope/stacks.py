"""Z-stacks: the room that there is for one, and the steps through it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ..errors import HardwareError
from ..plan import Plan, listing
from .link import Link
from .rig import Rig
from .stage import Stage

_SIGNS = {"increasing": 1, "decreasing": -1}
_SLACK_UM = 1e-4


def room_um(rig: Rig, z_um: float) -> tuple[float, float]:
    """The least and the greatest offset towards the sample that the rig allows from this height."""
    assert rig.limits.z_um is not None
    low, high = _offsets(rig.limits.z_um, z_um, _SIGNS[rig.focus.towards_sample or ""])
    half_um = rig.focus.max_stack_um / 2
    if rig.devices.piezo and rig.limits.piezo_um:
        half_um = min(half_um, rig.limits.piezo_um[1] - _middle_um(rig) - _SLACK_UM)
    return max(low, -half_um), min(high, half_um)


def _middle_um(rig: Rig) -> float:
    assert rig.limits.piezo_um is not None
    return sum(rig.limits.piezo_um) / 2


def piezo_objection(rig: Rig, piezo_um: float) -> str | None:
    """Why the run cannot go on with the piezo here. The limits of Z hold with it in the middle."""
    if abs(piezo_um - _middle_um(rig)) <= rig.travel.z_tolerance_um:
        return None
    return (
        f"{rig.devices.piezo} is at {piezo_um:.1f} µm. Set it to the middle of limits.piezo_um, "
        f"{_middle_um(rig):g} µm, and focus again with {rig.devices.z}."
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


class Stepper:
    """Steps through one stack, from where the lens is in focus, with the lock let go.

    Parameters
    ----------
    anchor_um
        The height from which no plane may be further than `focus.max_step_um`, if there is one.
    """

    def __init__(self, rig: Rig, stage: Stage, anchor_um: float | None, settle_s: float) -> None:
        self._rig, self._stage, self._settle_s = rig, stage, settle_s
        self._sign, self._z_um = (
            _SIGNS[rig.focus.towards_sample or ""],
            stage.resting_z_um(),
        )
        self._piezo_um = _middle_um(rig) if rig.devices.piezo else None
        self._low, self._high = room_um(rig, self._z_um)
        if anchor_um is not None:
            ends = anchor_um - rig.focus.max_step_um, anchor_um + rig.focus.max_step_um
            low, high = _offsets(ends, self._z_um, self._sign)
            self._low, self._high = max(self._low, low), min(self._high, high)

    def fitted(self, offsets_um: tuple[float, ...]) -> tuple[float, ...] | None:
        """The planes, shifted if need be to lie within every limit. None if they cannot."""
        if offsets_um[-1] - offsets_um[0] > self._high - self._low:
            return None
        shift_um = max(self._low - offsets_um[0], 0) + min(self._high - offsets_um[-1], 0)
        return tuple(round(offset + shift_um, 6) for offset in offsets_um)

    def take(self, offsets_um: tuple[float, ...], expose: Callable[[int], None]) -> list[float]:
        """Call `expose` at each plane, from the far side on. Return the heights as read back.

        The lens goes back to its focus even after a stop, or a resume would start from a plane.
        """
        heights_um, stage = [], self._stage
        # A drive that has not moved at all must not pass for one that has arrived.
        step_um = offsets_um[1] - offsets_um[0] if len(offsets_um) > 1 else None
        stage.release_lock()
        try:
            for number, offset_um in enumerate(offsets_um):
                heights_um.append(self._go(offset_um, step_um and step_um / 2))
                stage.pause(self._settle_s)
                expose(number)
        except BaseException:
            if not stage.lost and not stage.has_failed:
                with suppress(HardwareError), stage.uninterrupted():
                    self._go(0.0)
            raise
        with stage.uninterrupted():
            self._go(0.0)
        return heights_um

    def _go(self, offset_um: float, tolerance_um: float | None = None) -> float:
        """Move, and return the height on the focus drive's own scale."""
        if self._piezo_um is None:
            self._stage.move_z(self._z_um + self._sign * offset_um, tolerance_um)
            return self._stage.z_um()
        sign = _SIGNS[self._rig.focus.piezo_towards_sample or ""]
        self._stage.move_piezo(self._piezo_um + sign * offset_um, tolerance_um)
        return self._z_um + self._sign * sign * (self._stage.piezo_um() - self._piezo_um)

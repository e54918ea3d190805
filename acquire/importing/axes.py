"""What is kept of each axis: all of z and of time, and one value of any other."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from ..errors import InputError
from ..plan import listing
from .planes import PROJECTION, UNNAMED_CHANNEL, Plane

# Along these, each channel may have been taken at values of its own.
_BY_CHANNEL = ("time", "z", "read", "camera")


def choose(axis: str, values: Collection[str], select: Mapping[str, str], notes: list[str]) -> str:
    """The value of `axis` to keep: the user's, or the first time, a projection or the middle z."""
    ordered = sorted(set(values), key=in_order)
    if axis in select:
        for value in ordered:
            if value.lstrip("0").casefold() == select[axis].lstrip("0").casefold():
                return value
        raise InputError(f"There is no {axis} '{select[axis]}'. Choose from: {listing(ordered)}.")
    if len(ordered) == 1:
        return ordered[0]
    if axis not in ("time", "z"):
        raise InputError(
            f"The data differ in {axis} ({listing(ordered)}), and a plan covers only one. "
            f"Choose it: --select {axis}={ordered[0]}"
        )
    if PROJECTION in ordered:
        steps = listing((value for value in ordered if value != PROJECTION), 6)
        notes.append(f"Took the projections, and not z {steps}. For one of those: --select z=VALUE")
        return PROJECTION
    chosen = ordered[0 if axis == "time" else (len(ordered) - 1) // 2]
    notes.append(
        f"Took {axis} {chosen} of {listing(ordered, 6)}. For another: --select {axis}=VALUE"
    )
    return chosen


def in_order(text: str) -> tuple[int, int, str]:
    """A key that sorts an axis's values as numbers."""
    return (0, int(text), text) if text.removeprefix("-").isdecimal() else (1, len(text), text)


def check_axes(select: Mapping[str, str], axes: Sequence[str]) -> None:
    if unknown := [axis for axis in select if axis not in axes]:
        have = f"They have: {listing(axes)}." if axes else "Omit --select."
        raise InputError(f"The data have no axis {listing(unknown)}. {have}")


def along_axes(
    planes: list[Plane], select: Mapping[str, str], notes: list[str]
) -> tuple[list[Plane], list[str]]:
    """The planes at one value of each axis, which they then no longer have, and those axes.

    All of z and of a time series are kept, unless a value is selected or there are projections.
    """
    axes = sorted({axis for plane in planes for axis in plane.axes})
    planes = _with_projections(planes if "camera" in select else _cameras_as_channels(planes))
    fields = len({(plane.well, plane.field) for plane in planes})
    whole: list[str] = []
    for axis in sorted(axes, key=lambda axis: axis in _BY_CHANNEL):
        values: dict[str, set[str]] = defaultdict(set)
        for plane in planes:
            if axis in plane.axes:
                values[plane.channel].add(plane.axes[axis])
        is_own = axis in _BY_CHANNEL and (axis in ("time", "z") or axis not in select)
        if not values or (is_own and axis not in select and max(map(len, values.values())) == 1):
            continue
        if axis == "z" and axis not in select and PROJECTION not in set().union(*values.values()):
            whole.append(axis)
            continue
        if axis == "time" and axis not in select and _is_time_series(planes):
            whole.append(axis)
            continue
        chosen = choose(axis, set().union(*values.values()), select, notes)
        kept = dict.fromkeys(values, chosen)
        for name, own in values.items():
            # A channel that was taken once beside the others' stacks, or has no projection, stays.
            if is_own and chosen not in own and (len(own) == 1 or chosen == PROJECTION):
                said: list[str] = []
                kept[name] = choose(axis, own, {}, said)
                notes += [f"Channel {name} has no projection. {note}" for note in said]
        planes = [p for p in planes if axis not in p.axes or p.axes[axis] == kept[p.channel]]
    if lost := fields - len({(plane.well, plane.field) for plane in planes}):
        notes.append(f"Left out {lost} fields that have no picture at that {listing(axes)}.")
    kept_axes = ({axis: p.axes[axis] for axis in whole if axis in p.axes} for p in planes)
    return [replace(p, axes=own) for p, own in zip(planes, kept_axes, strict=True)], axes


def _is_time_series(planes: list[Plane]) -> bool:
    """Whether any field was taken at two times in one channel."""
    frames = {(p.well, p.field, p.channel, p.axes.get("time")) for p in planes}
    return len(frames) > len({frame[:3] for frame in frames})


def _with_projections(planes: list[Plane]) -> list[Plane]:
    """A picture without a z, beside a stack of the same field and channel, is its projection."""
    stacks = {(p.well, p.field, p.channel) for p in planes if "z" in p.axes}
    return [
        replace(p, axes={"z": PROJECTION, **p.axes})
        if (p.well, p.field, p.channel) in stacks
        else p
        for p in planes
    ]


def _cameras_as_channels(planes: list[Plane]) -> list[Plane]:
    """A channel that several cameras took becomes one channel for each camera."""
    cameras: dict[str, set[str]] = defaultdict(set)
    for plane in planes:
        cameras[plane.channel].update([plane.axes["camera"]] if "camera" in plane.axes else [])

    def name(plane: Plane) -> str:
        if len(cameras[plane.channel]) < 2 or "camera" not in plane.axes:
            return plane.channel
        camera = plane.axes["camera"]
        return camera if plane.channel == UNNAMED_CHANNEL else f"{plane.channel}-{camera}"

    return [replace(plane, channel=name(plane)) for plane in planes]


def one_each(planes: list[Plane]) -> list[Plane]:
    """The planes in order, unless two claim one place. A field without a number is field 0."""
    kept: dict[tuple[str, int, str, tuple[int, int, str]], Plane] = {}
    spelling: dict[str, str] = {}
    for plane in planes:
        channel = spelling.setdefault(plane.channel.casefold(), plane.channel)
        key = plane.well, plane.field or 0, channel, in_order(plane.axes.get("time", ""))
        if key in kept:
            raise InputError(
                f"{kept[key].file} and {plane.file} both hold {plane.well}, field {key[1]}, "
                f"channel {channel}. Import one plate's folder at a time, or give a --pattern "
                "that tells them apart."
            )
        kept[key] = replace(plane, field=key[1], channel=channel)
    return [kept[key] for key in sorted(kept)]

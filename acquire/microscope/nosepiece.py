"""Which objective is in place, and whether nextfield may change it without a person."""

import math
from collections.abc import Iterator

from ..plan import listing, suggestion
from .heights import is_further
from .link import Link
from .rig import Rig
from .rig_keys import within
from .survey import Survey


def nosepieces(rig: Rig, survey: Survey) -> list[str]:
    """The rig's nosepiece, and any other device that is named like one."""
    named = [label for label in survey.of_kind("State") if label == rig.devices.objective]
    return list(dict.fromkeys([*named, *survey.nosepieces]))


def has_nosepiece(rig: Rig, survey: Survey) -> bool:
    """Whether the objective can be read back."""
    return survey.kinds.get(rig.devices.objective or "") == "State"


def in_place(link: Link, rig: Rig, survey: Survey) -> str | None:
    """The name of the rig's objective that is on the nosepiece now, if it is one of them."""
    if not rig.objectives or not has_nosepiece(rig, survey):
        return None
    label = link.call("getProperty", rig.devices.objective, "Label")
    return next((name for name in rig.objectives if rig.label_of(name) == label), None)


def objective_problems(link: Link, rig: Rig, survey: Survey, wanted: str | None) -> Iterator[str]:
    """Why the lens that is in place is not known to be the wanted one, or any listed one."""
    if not rig.objectives:
        return
    if not has_nosepiece(rig, survey):
        yield (
            "devices.objective: is needed with objectives, to read back which one is in place. "
            "Name the nosepiece. For a manual one, name the device on which you select it."
        )
        return
    labels = link.call("getStateLabels", rig.devices.objective)
    for name in rig.objectives:
        if (label := rig.label_of(name)) not in labels:
            yield f"objectives.{name}: the nosepiece has no '{label}'. {suggestion(label, labels)}"
    found = link.call("getProperty", rig.devices.objective, "Label")
    if wanted and found != rig.label_of(wanted):
        yield (
            f"objective: '{found}' is in place. Put '{rig.label_of(wanted)}' there by hand, and "
            "focus."
        )
    elif not wanted:
        yield (
            f"objective: '{found}' is in place, and the rig file has limits only for "
            f"{listing(rig.objectives)}. Change to one of those, or add it."
        )


def is_lowered(rig: Rig, z_um: float) -> bool:
    """Whether the lens is at that height, or further from the plate."""
    height_um = rig.nosepiece.z_um
    return height_um is not None and (
        abs(z_um - height_um) <= rig.travel.z_tolerance_um or is_further(rig, z_um, than=height_um)
    )


def change_problems(rig: Rig) -> Iterator[str]:
    """Why the height for a change is not safe for every lens. Any of them may pass the plate."""
    for name in rig.objectives:
        own, height_um = rig.under(name), rig.nosepiece.z_um
        ends = own.limits.z_um
        if height_um is None or not own.devices.z or not own.focus.towards_sample:
            yield (
                "nosepiece.z_um: a change of objective needs the height at which every lens clears "
                "the plate. Give it, with devices.z and focus.towards_sample."
            )
            return
        if ends and not within(height_um, ends):
            yield f"nosepiece.z_um: is outside the limits.z_um of {name}, {list(ends)}."
        elif ends and not is_further(own, height_um, than=sum(ends) / 2):
            yield (
                f"nosepiece.z_um: lies in the half of the limits.z_um of {name} that is nearer to "
                "the sample. Correct it, or focus.towards_sample."
            )


def why_by_hand(link: Link, rig: Rig, start: str, end: str) -> str | None:
    """Why a person must change between these objectives. None if nextfield may.

    A nosepiece may go by the order of its positions, or the shorter way round. Both must be known
    to hold no immersion lens, so a position that the rig file does not list counts as one.
    """
    if not rig.nosepiece.turn:
        return "the rig file does not set nosepiece.turn"
    labels = list(link.call("getStateLabels", rig.devices.objective))
    low, high = sorted(labels.index(rig.label_of(name)) for name in (start, end))
    passed = labels[low : high + 1]
    if 2 * (high - low) >= len(labels):
        passed = labels
    wet = {rig.label_of(name): lens.immersion for name, lens in rig.objectives.items()}
    if immersed := [label for label in passed if wet.get(label)]:
        return f"{listing(immersed)} is an immersion lens"
    if unknown := [label for label in passed if label not in (*wet, *rig.nosepiece.empty)]:
        return f"the rig file does not say what {listing(unknown)} holds"
    return None


def has_pixel_size(link: Link, rig: Rig) -> bool:
    """Whether the core's pixel size, if it has one, is that of the rig's objective."""
    found_um = link.call("getPixelSizeUm")
    return not found_um or math.isclose(found_um, rig.pixel_size_um or found_um, rel_tol=0.05)

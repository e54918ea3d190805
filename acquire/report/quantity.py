"""What a readout measures, with its unit, as an axis or a paper would name it."""

import re

from ..events import Started
from ..plan import name_key
from ..quantities.column import is_count

_INTENSITY = re.compile(r"intensity\.(.+)\.(nucleus|cytoplasm|cell)", re.IGNORECASE)
_RATIO = re.compile(r"(?:(.+)\.)?nuclear[_ ]ratio", re.IGNORECASE)


def quantity_of(readout: str, started: Started) -> str:
    """The words for a readout that the tables call so. A user's own column keeps its name."""
    plan = started.plan
    if any(str(one) == readout and is_count(one, started) for one in plan.readouts):
        return "Cells per field"
    if (class_name := readout.removeprefix("share of ")) != readout:
        return f"Share of cells that are {class_name}"
    if "columns" in started.measurer:
        return readout
    channels = {name_key(channel.name): channel.name for channel in plan.channels}
    if found := _INTENSITY.fullmatch(readout):
        channel = channels.get(name_key(found[1]), found[1])
        return f"{channel} in the {found[2].lower()} (counts per ms)"
    if _RATIO.fullmatch(readout):
        return f"{plan.pattern.name}, nucleus / cytoplasm (log₂)"
    return readout

"""One way to call any Micro-Manager core.

pycromanager's Python backend, its Java bridge and pymmcore-plus differ in how methods are spelt
and in what they return. Here every method has MMCore's own name and gives plain Python values.
"""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

Call = tuple[Any, ...]
"""A method's name, then its arguments."""

# MMCore's DeviceType, for the kinds that matter here. Java gives the name and Python the number.
_DEVICE_TYPES = {
    2: "Camera",
    3: "Shutter",
    4: "State",
    5: "Stage",
    6: "XYStage",
    7: "Serial",
    9: "AutoFocus",
    13: "Magnifier",
    15: "Hub",
}


class DeviceError(Exception):
    """A call failed. The message is the call, then the core's own words."""


@cache
def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", name).lower()


def invoke(target: Any, name: str, *args: Any) -> Any:
    """Call a method by its Java name, however the target spells it."""
    return (getattr(target, name, None) or getattr(target, _snake_case(name)))(*args)


def plain(name: str, value: Any) -> Any:
    """What the method `name` returned, as plain Python values."""
    if name in ("getConfigData", "getPixelSizeConfigData"):
        settings = (invoke(value, "getSetting", i) for i in range(value.size()))
        parts = ("getDeviceLabel", "getPropertyName", "getPropertyValue")
        return [tuple(invoke(setting, part) for part in parts) for setting in settings]
    if name == "getDeviceType":
        if isinstance(value, int):
            return _DEVICE_TYPES.get(value, "Other")
        return invoke(value, "toString").removesuffix("Device")
    if name == "getROI":
        if isinstance(value, Sequence):
            return tuple(value)
        return value.x, value.y, value.width, value.height
    if callable(getattr(value, "size", None)):  # A Java vector, which cannot be iterated.
        return tuple(value.get(i) for i in range(value.size()))
    return value


def describe(call: Call) -> str:
    """A call as it reads in a message."""
    return f"{call[0]}({', '.join(map(repr, call[1:]))})"


def words_of(error: BaseException) -> str:
    """An error's message on one line, without Java's stack."""
    words = re.split(r"\n\s*(?:at )?[\w.$]+\(.*\)", str(error))[0]
    return " ".join(words.removeprefix("java.lang.Exception:").split()).rstrip(".")

"""A rig file in the making, and the microscope that it is about. Nothing here touches Qt."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from .....models.files import write_file
from ....errors import InputError
from ....microscope import Rig
from ....microscope.checks import device_problems, rig_problems
from ....microscope.inventory import MICRO_MANAGER_PORT, Inventory, read_place
from ....microscope.link import ChildLink, Link
from ....microscope.nosepiece import change_problems
from ....microscope.rig_keys import Connection
from ....plan import explain, listing, read_yaml, refuse
from ..draft import Keys, is_on

_DEVICE_WORDS = {
    "xy": "stage",
    "z": "focus drive",
    "lock_offset": "lock's offset",
    "objective": "nosepiece",
}


def read_rig_keys(path: Path | None) -> Keys:
    """A rig file's keys, with its paths in full so that it can be saved elsewhere."""
    if path is None:
        return {"connection": {"port": MICRO_MANAGER_PORT}}
    keys = read_yaml(path)
    if not isinstance(keys.get("connection"), dict):
        keys |= read_rig_keys(None)
    connection = keys["connection"]
    for group, key in ((connection, "config"), (connection, "micro_manager"), (keys, "alignment")):
        if isinstance(given := group.get(key), str):
            group[key] = (path.parent / Path(given.replace("\\", "/")).expanduser()).as_posix()
    return keys


def problems_of_rig(keys: Keys, inventory: Inventory) -> list[str]:
    """What keeps these keys from being a rig that may move. Each line begins with its key."""
    if unfinished := [*_half_ranges("limits", keys), *_unfinished_lenses(keys)]:
        return unfinished
    try:
        rig = Rig.model_validate({"name": "new"} | keys, context={"base_dir": Path()})
    except ValidationError as error:
        return explain(error, Rig)
    under_each_lens = [rig.under(name) for name in rig.objectives] or [rig]
    problems = [problem for one in under_each_lens for problem in rig_problems(one)]
    if rig.nosepiece.z_um is not None:
        problems += change_problems(rig)
    shutters = rig.shutters
    has_role = {*shutters.named, *shutters.also_close, *shutters.never_closed}
    if without := [name for name in inventory.other_shutters if name not in has_role]:
        problems.append(f"shutters: say what to do with {listing(without)}.")
    return [*dict.fromkeys(problems), *device_problems(rig, inventory.survey)]


def _half_ranges(owner: str, keys: Keys) -> Iterator[str]:
    for key, ends in _under(keys, "limits").items():
        if isinstance(ends, list) and None in ends:
            axis = key.removesuffix("_um").replace("_", " ").capitalize()
            yield f"{owner}: {axis} has only one end. Read the other too."


def _unfinished_lenses(keys: Keys) -> Iterator[str]:
    """What the dialog's boxes still lack, in its own words."""
    lenses = _under(keys, "objectives")
    for name in lenses:
        lens, owner = _under(lenses, name), f"objectives: {name}"
        yield from _half_ranges(owner, lens)
        travel = _under(keys, "travel") | _under(lens, "travel")
        if "immersion" not in lens:
            yield f"{owner}: choose its medium."
        elif is_on(lens["immersion"]) and not (
            travel.get("step_um") or travel.get("stage_properties")
        ):
            yield f"{owner}: the medium must follow it, so give moves of at most 500 µm or so."
        if "pixel_size_um" not in lens:
            yield f"{owner}: give the size of a pixel."
        if "z_um" not in _under(lens, "limits"):
            yield f"{owner}: read both ends of Z."
    if len(lenses) > 1 and "z_um" not in _under(keys, "nosepiece"):
        yield "nosepiece: read the Z at which every lens clears the plate."


def _under(keys: Keys, name: str) -> Keys:
    return given if isinstance(given := keys.get(name), dict) else {}


def write_rig_keys(keys: Keys, path: Path) -> None:
    """Write the file that a plan names as its `microscope`."""
    text = yaml.safe_dump(keys, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_file(path, text)


class Reader:
    """Asks a microscope where it is, and never tells it to move. One thread at a time uses it."""

    def __init__(self) -> None:
        self._link: Link | None = None

    def connect(self, given: Any) -> Inventory:
        """Reach the core that a rig file's `connection` describes, and stay connected."""
        self.close()
        try:
            connection = Connection.model_validate(given, context={"base_dir": Path()})
        except ValidationError as error:
            raise refuse("The connection", explain(error, Connection)) from None
        self._link = ChildLink(connection, Rig.model_fields["timeout_s"].default)
        return Inventory.of(self._link)

    def read(self, devices: Keys, axes: tuple[str, ...], lens: str | None = None) -> list[Any]:
        """The present value of `x`, `y`, `z`, `lock_offset`, `objective` or `pixel_size`.

        Parameters
        ----------
        lens
            The label of the objective that must be in place, since the values are to be its limits.
        """
        if lens is not None and (found := self._value(devices, "objective")) != lens:
            raise InputError(f"{found} is in place. Put {lens} there to read its limits.")
        return [self._value(devices, axis) for axis in axes]

    def _value(self, devices: Keys, axis: str) -> float | str:
        assert self._link is not None
        if axis == "pixel_size":
            return self._link.call("getPixelSizeUm")
        key = "xy" if axis in ("x", "y") else axis
        if not (device := devices.get(key)):
            raise InputError(f"Choose the {_DEVICE_WORDS[key]} under Devices first.")
        if key == "xy":
            return read_place(self._link, device)["xy".index(axis)]
        if key == "objective":
            return self._link.call("getProperty", device, "Label")
        return round(self._link.call("getPosition", device), 2)

    def close(self) -> None:
        """Let the microscope go."""
        if self._link is not None:
            self._link.close()
            self._link = None

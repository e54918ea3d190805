"""The steps of setting up a microscope. Each shows some keys of its rig file."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qtpy.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from ....microscope.inventory import Inventory
from ...widgets import Signal, Text, button, column, panel, row
from ..draft import is_on
from ..section import Choice, Number, Section, as_number, entry

_DEVICES = {
    "camera": "Camera",
    "xy": "Stage",
    "z": "Focus drive, not a piezo",
    "objective": "Nosepiece",
    "lock": "Focus lock",
    "lock_offset": "The lock's offset",
}
_AXES = {"x_um": "X", "y_um": "Y", "z_um": "Z", "lock_offset": "Lock offset"}
_METHODS = {
    "none": "leave the focus where I put it",
    "surface": "follow points that I focus now",
    "lock": "use the hardware focus lock",
    "one-shot": "let the hardware focus once at each field",
    "search": "search for the sharpest image",
    "stored": "use the heights of a position list",
}
_DIRECTIONS = {"": "choose…", "increasing": "Z rises", "decreasing": "Z falls"}
_ROLES = {
    "": "choose…",
    "path": "the light must pass it: keep it open",
    "also_close": "another light: off unless a channel uses it",
    "ignore": "the camera triggers it: never switch it",
}
_CORNERS = 4


def merged(given: dict[str, Any] | None, /, **values: Any) -> dict[str, Any]:
    """Keys with new values. None removes a key."""
    return {key: value for key, value in ((given or {}) | values).items() if value is not None}


class Step(Section):
    """A section that knows what the core has."""

    read_wanted = Signal(object, object, object)
    """The axes to read, the label of any lens that must be in place, and what takes the values."""

    def __init__(self, title: str, inventory: Inventory) -> None:
        super().__init__(title)
        self.inventory = inventory

    def group(self, name: str) -> dict[str, Any]:
        """The keys under this one."""
        given = self.keys.get(name)
        return given if isinstance(given, dict) else {}

    def change_in(self, name: str, /, **values: Any) -> None:
        """Report an edit of some keys under this one. None removes a key."""
        self.change(**{name: merged(self.group(name), **values)})


class Reading(QWidget):
    """Numbers that are typed, or read from the microscope."""

    def __init__(
        self,
        step: Step,
        axes: tuple[str, ...],
        changed: Callable[[], object],
        lens: str | None = None,
    ) -> None:
        super().__init__()
        self._changed = changed
        self.boxes: list[QLineEdit] = [entry(axis.replace("_", " "), changed) for axis in axes]
        ask = partial(step.read_wanted.emit, axes, lens, self._take)
        self.read = button("Read", ask, "Take the microscope's present place. Nothing moves.")
        self.read.setAutoDefault(False)
        self.setLayout(row(*self.boxes, self.read))

    @property
    def values(self) -> list[float | str | None]:
        """What the boxes hold."""
        return [as_number(box.text()) for box in self.boxes]

    def show_values(self, values: Sequence[object]) -> None:
        """Fill the boxes."""
        for box, value in zip(self.boxes, values, strict=True):
            box.setText("" if value is None else str(value))

    def _take(self, values: list[float]) -> None:
        self.show_values(values)
        self._changed()


class Ends(QWidget):
    """Both ends of the range of one key under `limits`."""

    def __init__(
        self, step: Step, key: str, changed: Callable[[], object], lens: str | None = None
    ) -> None:
        super().__init__()
        self.readings = [Reading(step, (key.removesuffix("_um"),), changed, lens) for _ in range(2)]
        self.setLayout(row(*self.readings))

    @property
    def range(self) -> list[float | str | None] | None:
        """None if neither end is given. One end alone is kept, for Save to refuse."""
        ends = [value for reading in self.readings for value in reading.values]
        return None if ends == [None, None] else ends

    def show_range(self, ends: Sequence[object] | None) -> None:
        """Fill the boxes."""
        for reading, value in zip(self.readings, ends or (), strict=False):
            reading.show_values([value])


class DeviceStep(Step):
    """Which of the core's devices is which."""

    owns = ("devices", "channel_group", "pixel_size_um")

    def __init__(self, inventory: Inventory) -> None:
        super().__init__("Devices", inventory)
        form = QFormLayout()
        self.devices: dict[str, Choice] = {}
        for key, words in _DEVICES.items():
            if options := inventory.devices[key]:
                unset = "choose…" if key in ("camera", "xy", "z") else "none"
                self.devices[key] = Choice(_named(unset, options), partial(self._choose, key))
                form.addRow(words, self.devices[key])
        self.channel_group = Choice(
            _named("choose…", inventory.groups),
            lambda name: self.change(channel_group=name or None),
        )
        form.addRow("Group of channels", self.channel_group)
        self.pixel_size = Number(" µm", 100, self._edit_pixel_size, unset="unknown")
        self.pixel_size.setDecimals(4)
        if not inventory.has_pixel_size:
            form.addRow("Size of a pixel", self.pixel_size)
        self.arrange(form)

    def _choose(self, key: str, device: str) -> None:
        self.change_in("devices", **{key: device or None})

    def _edit_pixel_size(self) -> None:
        self.change(pixel_size_um=self.pixel_size.value() or None)

    def _fill(self) -> None:
        for key, choice in self.devices.items():
            choice.show_value(self.group("devices").get(key) or "")
        self.channel_group.show_value(self.keys.get("channel_group") or "")
        self.pixel_size.setValue(float(self.keys.get("pixel_size_um") or 0))


class LimitStep(Step):
    """Both ends of each axis."""

    owns = ("limits", "keep_out")

    def __init__(self, inventory: Inventory) -> None:
        super().__init__("Limits", inventory)
        hint = Text(
            "Put the plate and the objective in place. Drive by hand to each end of the range in "
            "which nothing can touch, and press Read there. Z must stop short of the plate."
        )
        form = QFormLayout()
        self.ends: dict[str, Ends] = {}
        for key, words in _AXES.items():
            axis = key.removesuffix("_um")
            if axis in ("x", "y") or inventory.devices[axis]:
                self.ends[key] = Ends(self, key, partial(self._edit, key))
                form.addRow(words, self.ends[key])
        self.arrange(hint, form)

    def _edit(self, key: str) -> None:
        self.change_in("limits", **{key: self.ends[key].range})

    def _fill(self) -> None:
        for key, ends in self.ends.items():
            ends.show_range(self.group("limits").get(key))


class FocusStep(Step):
    """How the focus is found, the places that are in focus, and the kind of lens."""

    owns = ("focus", "immersion", "travel", "retract")

    def __init__(self, inventory: Inventory) -> None:
        super().__init__("Focus", inventory)
        self.method = Choice(_METHODS, lambda _: self._edit_points())
        self.direction = Choice(
            _DIRECTIONS, lambda way: self.change_in("focus", towards_sample=way or None)
        )
        self.immersion = QCheckBox("oil, water or silicone")
        self.immersion.clicked.connect(lambda is_wet: self.change(immersion=is_wet))
        self.step = Number(" µm", 1e5, self._edit_step, unset="any length")
        self.step.setToolTip("Short moves let the immersion medium follow the lens. Try 500 µm.")
        form = QFormLayout()
        form.addRow("At each field", self.method)
        form.addRow("As the lens nears the plate", self.direction)
        form.addRow("Immersion", row(self.immersion, None, Text("moves of", wrap=False), self.step))
        self.points: list[Reading] = []
        self._point_lines = column()
        hint = Text("Focus on cells near each corner of the plate, and press Read there.")
        self._points = panel(column(hint, self._point_lines))
        self.arrange(form, self._points)

    def _edit_step(self) -> None:
        self.change_in("travel", step_um=self.step.value() or None)

    def _edit_points(self) -> None:
        self._show_points()
        typed = [point.values for point in self.points if point.values != [None] * 3]
        points = typed if typed and self._takes_points else None
        self.change_in("focus", method=self.method.currentData(), points=points)

    @property
    def _takes_points(self) -> bool:
        return self.method.currentData() not in ("none", "stored")

    def _show_points(self) -> None:
        self._points.setVisible(self._takes_points)

    def _fill(self) -> None:
        focus = self.group("focus")
        given = focus.get("points") or ()
        while len(self.points) < max(len(given), _CORNERS):
            self.points.append(Reading(self, ("x", "y", "z"), self._edit_points))
            self._point_lines.addWidget(self.points[-1])
        self.method.show_value(str(focus.get("method") or "none").lower())
        self.direction.show_value(str(focus.get("towards_sample") or "").lower())
        self.immersion.setChecked(is_on(self.keys.get("immersion")))
        self._show_points()
        for reading, point in zip(self.points, given, strict=False):
            is_named = isinstance(point, dict)
            reading.show_values([point[f"{axis}_um"] for axis in "xyz"] if is_named else point)
        self.step.setValue(float(self.group("travel").get("step_um") or 0))


class ShutterStep(Step):
    """What each shutter is for. Only the operator knows which are in series."""

    owns = ("shutters",)

    def __init__(self, inventory: Inventory) -> None:
        super().__init__("Shutters", inventory)
        own = inventory.survey.defaults["Shutter"]
        lights = {"auto": f"{own}, the core's shutter" if own else "a channel's preset"}
        lights |= {name: name for name in inventory.other_shutters}
        self.exposure = Choice(
            lights | {"none": "the camera's trigger"},
            lambda name: self.change_in("shutters", exposure=name),
        )
        form = QFormLayout()
        form.addRow("The light is switched by", self.exposure)
        self.roles: dict[str, Choice] = {}
        for name in inventory.other_shutters:
            self.roles[name] = Choice(_ROLES, partial(self._choose, name))
            form.addRow(Text(name, wrap=False), self.roles[name])
        self.arrange(form)

    def _choose(self, shutter: str, chosen: str) -> None:
        lists = {}
        for role in filter(None, _ROLES):
            others = [name for name in self.group("shutters").get(role) or () if name != shutter]
            lists[role] = others + [shutter] * (role == chosen)
        self.change_in("shutters", **lists)

    def _fill(self) -> None:
        given = self.group("shutters")
        self.exposure.show_value(given.get("exposure") or "auto")
        for name, choice in self.roles.items():
            choice.show_value(
                next((role for role in _ROLES if name in (given.get(role) or ())), "")
            )


def _named(unset: str, names: list[str]) -> dict[str, str]:
    return {"": unset} | {name: name.strip() for name in names}

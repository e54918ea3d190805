"""The step that lists a microscope's objectives, each with limits of its own."""

from functools import partial
from typing import Any

from qtpy.QtWidgets import QFormLayout, QWidget

from ....microscope.inventory import Inventory
from ...widgets import Text, button, column, empty, panel, row
from ..draft import is_on
from ..section import Choice, Number
from .steps import Ends, Reading, Step, merged

_MEDIA = {"": "choose…", "dry": "dry", "immersion": "oil, water or silicone"}
_AXES = {"z_um": "Z", "x_um": "X, if not as above", "y_um": "Y, if not as above"}


class Lens(QWidget):
    """One objective. Its limits can only be read while it is in place."""

    def __init__(self, owner: "LensStep", name: str) -> None:
        super().__init__()
        self._owner = owner
        self._name = name
        label = self._given.get("label") or name
        self.medium = Choice(_MEDIA, self._choose_medium)
        self.pixel_size = Number(" µm", 100, self._edit_pixel_size, unset="unknown")
        self.pixel_size.setDecimals(4)
        self.step = Number(" µm", 1e5, self._edit_step, unset="any length")
        self.step.setToolTip("Short moves let the immersion medium follow the lens. Try 500 µm.")
        self.ends = {key: Ends(owner, key, partial(self._edit_ends, key), label) for key in _AXES}
        self.remove = button("Remove", partial(owner.remove, name))
        self.remove.setAutoDefault(False)
        form = QFormLayout()
        form.addRow("Medium", self.medium)
        form.addRow("Moves of at most", self.step)
        form.addRow("Size of a pixel", self.pixel_size)
        for key, words in _AXES.items():
            form.addRow(words, self.ends[key])
        self.setLayout(column(row(Text(name, bold=True, wrap=False), None, self.remove), form))

    def fill(self) -> None:
        """Show what the rig file says of it."""
        given = self._given
        if "immersion" in given:
            self.medium.show_value("immersion" if is_on(given["immersion"]) else "dry")
        self.pixel_size.setValue(float(given.get("pixel_size_um") or 0))
        self.step.setValue(float((given.get("travel") or {}).get("step_um") or 0))
        for key, ends in self.ends.items():
            ends.show_range((given.get("limits") or {}).get(key))

    @property
    def _given(self) -> dict[str, Any]:
        return self._owner.group("objectives").get(self._name) or {}

    def _choose_medium(self, medium: str) -> None:
        self._change(immersion=medium == "immersion" if medium else None)

    def _edit_pixel_size(self) -> None:
        self._change(pixel_size_um=self.pixel_size.value() or None)

    def _edit_step(self) -> None:
        self._change(travel=merged(self._given.get("travel"), step_um=self.step.value() or None))

    def _edit_ends(self, key: str) -> None:
        self._change(limits=merged(self._given.get("limits"), **{key: self.ends[key].range}))

    def _change(self, **values: Any) -> None:
        self._owner.change_in("objectives", **{self._name: merged(self._given, **values)})


class LensStep(Step):
    """The objectives of a survey, and the height at which they are changed."""

    owns = ("objectives", "nosepiece", "alignment")

    def __init__(self, inventory: Inventory) -> None:
        super().__init__("Objectives, for a survey", inventory)
        hint = Text(
            "Put each lens in place by hand, add it, and read its own limits. Once any is listed, "
            "a run is refused under a lens that is not."
        )
        ask = partial(self.read_wanted.emit, ("objective", "pixel_size"), None, self._add)
        self.add = button("Add the lens that is in place", ask)
        self.add.setAutoDefault(False)
        self.lenses: dict[str, Lens] = {}
        self._lenses = column()
        self.clear_height = Reading(self, ("z",), self._edit_height)
        form = QFormLayout()
        form.addRow("The Z at which every lens clears the plate", self.clear_height)
        self._changing = panel(column(form))
        self.arrange(hint, self._lenses, row(self.add, None), self._changing)

    def remove(self, name: str) -> None:
        """Take a lens off the list."""
        self.change_in("objectives", **{name: None})
        self.fill(self.keys)

    def _add(self, values: list[Any]) -> None:
        label, pixel_size_um = values
        listed = self.group("objectives")
        if label in [(lens or {}).get("label") or name for name, lens in listed.items()]:
            self.problems.say(f"{label} is listed already. Put the next lens in place.")
            return
        self.problems.say("")
        lens = merged({"label": label, "limits": {}}, pixel_size_um=pixel_size_um or None)
        self.change_in("objectives", **{label.strip(): lens})
        self.fill(self.keys)

    def _edit_height(self) -> None:
        self.change_in("nosepiece", z_um=self.clear_height.values[0])

    def _fill(self) -> None:
        empty(self._lenses)
        self.lenses = {name: Lens(self, name) for name in self.group("objectives")}
        self._changing.setVisible(len(self.lenses) > 1)
        for lens in self.lenses.values():
            self._lenses.addWidget(lens)
            lens.fill()
        if (z_um := self.group("nosepiece").get("z_um")) is not None:
            self.clear_height.show_values([z_um])

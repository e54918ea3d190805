"""The channels, each with one of the core's own presets."""

from collections.abc import Sequence
from functools import partial
from typing import Any, get_args

from qtpy.QtWidgets import QBoxLayout, QCheckBox, QWidget

from ....models.features import ROLES, Projection
from ...plan import Stack, is_transmitted
from ..widgets import button, column, empty, row
from .draft import is_on
from .section import Choice, Number, Section, entry

_ROLES_TIP = (
    "pattern: the protein to be called\nnuclei: a DNA stain, which finds single cells\n"
    "cells: a whole-cell or membrane stain, which gives true outlines\n"
    "reference: a known marker, taken where it helps\ntransmitted: stored and shown, not measured"
)


class ChannelRow(QWidget):
    """One channel. Keys that it does not show, such as `flat`, are kept."""

    def __init__(self, section: "ChannelSection", index: int, channel: dict[str, Any]) -> None:
        super().__init__()
        edit = self._edit = partial(section.edit, index)
        given = channel.get("exposure_ms")
        self._auto = given if isinstance(given, dict) and given else "auto"
        self.name = entry("name", lambda: edit(name=self.name.text()))
        self.preset = Choice({name: name for name in section.presets}, lambda p: edit(preset=p))
        self.exposure = Number(
            " ms",
            600_000,
            lambda: edit(exposure_ms=self.exposure.value() or self._auto),
            unset="auto",
        )
        self.exposure.setToolTip("Type 0 for auto, which suits the exposure to each well")
        self.role = Choice({role: role for role in ROLES}, lambda role: edit(role=role))
        self.always = QCheckBox("always")
        self.always.setToolTip("Take it at every field, and not only where it helps")
        self.always.clicked.connect(lambda: edit(always=self.always.isChecked()))
        self.remove = button("×", partial(section.remove, index), "Remove this channel")
        self.name.setMinimumWidth(48)
        self.exposure.setFixedWidth(70)
        self.preset.setToolTip("Micro-Manager's preset. Connect to list them.")
        self.role.setToolTip(_ROLES_TIP)
        line = row(self.name, self.preset, self.exposure, self.role, self.remove)
        for place, share in ((0, 3), (1, 4), (3, 5)):
            line.setStretch(place, share)
        self.setLayout(column(line, self._stack_row()))
        self._show(channel)

    def offer(self, presets: Sequence[str]) -> None:
        """List these presets, and keep the chosen one."""
        chosen = self.preset.currentData()
        self.preset.clear()
        for name in presets:
            self.preset.addItem(name, name)
        self.preset.show_value(chosen or "")

    def _stack_row(self) -> QBoxLayout:
        self.stack = QCheckBox("z-stack")
        self.stack.clicked.connect(lambda: self._edit_stack())
        self.range, self.step = (Number(" µm", 1000, self._edit_stack) for _ in range(2))
        self.range.setToolTip("The whole span of the stack, centred on the focus")
        self.step.setToolTip("The distance between its planes")
        measures = {name: name for name in get_args(Projection)}
        self.measure = Choice(measures, lambda _: self._edit_stack())
        self.measure.setToolTip("The projection that is measured, or the sharpest plane")
        for number in (self.range, self.step):
            number.setFixedWidth(62)
        return row(self.always, self.stack, self.range, self.step, self.measure, None)

    def _edit_stack(self) -> None:
        for widget in (self.range, self.step, self.measure):
            widget.setVisible(self.stack.isChecked())
        keys = {"range_um": self.range.value(), "step_um": self.step.value()}
        self._edit(
            z=keys | {"measure": self.measure.currentData()} if self.stack.isChecked() else None
        )

    def _show(self, channel: dict[str, Any]) -> None:
        self.name.setText(str(channel.get("name", "")))
        self.name.setCursorPosition(0)
        self.preset.show_value(str(channel.get("preset", channel.get("name", ""))))
        self.role.show_value(str(channel.get("role", "pattern")))
        self.always.setChecked(is_on(channel.get("always")))
        if isinstance(exposure_ms := channel.get("exposure_ms"), int | float):
            self.exposure.setValue(exposure_ms)
        stack = channel["z"] if isinstance(channel.get("z"), dict) else {}
        self.stack.setChecked(bool(stack))
        for number, key, usual_um in ((self.range, "range_um", 8), (self.step, "step_um", 2)):
            number.setValue(stack[key] if isinstance(stack.get(key), int | float) else usual_um)
        self.measure.show_value(str(stack.get("measure") or Stack.model_fields["measure"].default))
        self._edit_stack()


class ChannelSection(Section):
    """A row for each channel."""

    owns = ("channels", "light")

    def __init__(self) -> None:
        super().__init__("Channels")
        self.presets: Sequence[str] = ()
        self.rows: list[ChannelRow] = []
        self._channels: list[dict[str, Any]] = []
        self._rows = column()
        self.add = button("Add a channel", self._add)
        self.arrange(self._rows, row(self.add, None))

    def offer(self, presets: Sequence[str]) -> None:
        """List the core's presets."""
        self.presets = presets
        for line in self.rows:  # They may arrive while the user types in a row, so the rows stay.
            line.offer(presets)

    def edit(self, index: int, **values: Any) -> None:
        """Change one channel."""
        if not self._filling:
            self._channels[index] = self._channels[index] | values
            self.change(channels=list(self._channels))

    def remove(self, index: int) -> None:
        """Remove one channel."""
        self.change(channels=self._channels[:index] + self._channels[index + 1 :])
        self.fill(self.keys)

    def _add(self) -> None:
        used = {channel.get("preset") for channel in self._channels}
        roles = {channel.get("role", "pattern") for channel in self._channels}
        preset = next((name for name in self.presets if name not in used), "")
        role = next((name for name in ("pattern", "nuclei") if name not in roles), "reference")
        new = {"name": preset, "preset": preset, "exposure_ms": "auto", "role": role}
        if is_transmitted(preset):
            new |= {"exposure_ms": 10, "role": "transmitted"}
        self.change(channels=[*self._channels, new])
        self.fill(self.keys)

    def _fill(self) -> None:
        empty(self._rows)
        self.rows, self._channels = [], []
        self._channels = [dict(channel) for channel in self.keys["channels"]]
        self.rows = [ChannelRow(self, i, channel) for i, channel in enumerate(self._channels)]
        for line in self.rows:
            self._rows.addWidget(line)

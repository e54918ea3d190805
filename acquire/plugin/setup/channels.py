"""The channels, each with one of the core's own presets."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from qtpy.QtWidgets import QCheckBox, QWidget

from ..widgets import button, column, empty, row
from .section import Choice, Number, Section, entry

_ROLES = {"pattern": "pattern", "nuclei": "nuclei", "reference": "reference"}


class ChannelRow(QWidget):
    """One channel. Keys that it does not show, such as `flat`, are kept."""

    def __init__(self, section: "ChannelSection", index: int, channel: dict[str, Any]) -> None:
        super().__init__()
        edit = partial(section.edit, index)
        self.name = entry("name", lambda: edit(name=self.name.text()))
        self.preset = Choice({name: name for name in section.presets}, lambda p: edit(preset=p))
        self.exposure = Number(" ms", 600_000, lambda: edit(exposure_ms=self.exposure.value()))
        self.role = Choice(_ROLES, lambda role: edit(role=role))
        self.always = QCheckBox("always")
        self.always.setToolTip("Take it at every field, and not only where it helps")
        self.always.clicked.connect(lambda: edit(always=self.always.isChecked()))
        self.remove = button("×", partial(section.remove, index), "Remove this channel")
        self.name.setMinimumWidth(48)
        self.exposure.setFixedWidth(70)
        self.preset.setToolTip("Micro-Manager's preset. Connect to list them.")
        self.role.setToolTip(
            "pattern: the protein to be called\nnuclei: a DNA stain, which finds single cells\n"
            "reference: a known marker, taken where it helps"
        )
        line = row(self.name, self.preset, self.exposure, self.role, self.always, self.remove)
        for place, share in ((0, 3), (1, 4), (3, 6)):
            line.setStretch(place, share)
        self.setLayout(line)
        self.name.setText(str(channel.get("name", "")))
        self.preset.show_value(str(channel.get("preset", channel.get("name", ""))))
        self.role.show_value(str(channel.get("role", "pattern")))
        self.always.setChecked(channel.get("always") is True)
        if isinstance(exposure_ms := channel.get("exposure_ms"), int | float):
            self.exposure.setValue(exposure_ms)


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
        self.fill(self.keys)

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
        role = next((name for name in _ROLES if name not in roles), "reference")
        new = {"name": preset, "preset": preset, "exposure_ms": 100, "role": role}
        self.change(channels=[*self._channels, new])
        self.fill(self.keys)

    def _fill(self) -> None:
        empty(self._rows)
        self.rows, self._channels = [], []
        self._channels = [dict(channel) for channel in self.keys["channels"]]
        self.rows = [ChannelRow(self, i, channel) for i, channel in enumerate(self._channels)]
        for line in self.rows:
            self._rows.addWidget(line)

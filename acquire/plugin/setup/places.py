"""The microscope, and where the sample is on its stage."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QLineEdit

from ...plan import OwnPlate, Point
from ..widgets import Signal, Text, button, choose_path, column, empty, panel, row
from .draft import Review
from .section import ONLY_ASKS, Choice, Number, Section, entry

_FILE = "\0"
_PLATES = [f"{count}-well" for count in (6, 12, 24, 48, 96, 384, 1536)]
_PLATES += ["8-well-slide", "35mm-dish", "coverslip-18mm-square", "coverslip-22mm-square"]
_OWN = "\1"
_OWN_AT_FIRST = {"rows": 2, "columns": 4, "pitch_mm": 12.5, "well_mm": 9.4}


class RigSection(Section):
    """The demo rig, or a rig file."""

    owns = ("microscope", "specimen")
    presets_wanted = Signal()
    set_up_wanted = Signal()

    def __init__(self) -> None:
        super().__init__("Microscope")
        self.rig = Choice({"demo": "Demo microscope", _FILE: "Choose a rig file…"}, self._choose)
        self.set_up = button(
            "Set up…", self.set_up_wanted.emit, "Make or change a real microscope's rig file"
        )
        self.connect_ = button(
            "Connect", self.presets_wanted.emit, f"Read the presets. {ONLY_ASKS}"
        )
        self._sample = Text()
        line = row(self.rig, self.connect_, self.set_up)
        line.setStretch(0, 1)
        self.arrange(line, self._sample)

    def _choose(self, name: str | Path) -> None:
        if name == _FILE:
            choose_path(self, "A rig file", self._choose, files="Rig files (*.yaml *.yml)")
        elif name != self.keys.get("microscope"):
            self.change(
                microscope=str(name), specimen={"synthetic": {}} if name == "demo" else None
            )
        self.fill(self.keys)

    def _fill(self) -> None:
        name, specimen = self.keys["microscope"], self.keys.get("specimen")
        self.rig.show_value(name, Path(name).name)
        self.connect_.setVisible(name != "demo")
        self._sample.setVisible(bool(specimen))
        if specimen:
            file = None if "synthetic" in specimen else specimen.get("images") or specimen["cells"]
            self._sample.setText(f"Its sample is {Path(file).name if file else 'synthetic'}.")


class PlateSection(Section):
    """A plate, slide or dish with the centres of some wells, or a position list."""

    owns = ("plate", "positions", "calibration", "fields_per_well", "min_fields")
    stage_wanted = Signal(object)
    """Asks for the stage's place, to be given to this function."""

    def __init__(self) -> None:
        super().__init__("Plate")
        options = {name: name for name in _PLATES} | {_OWN: "Other dimensions…"}
        self.plate = Choice(options | {_FILE: "Choose a position list…"}, self._choose)
        self.fields = Number("", 1000, self._count, unset="default")
        self.fields.setDecimals(0)
        self.fields.setToolTip("By default 9 on a plate, and all of a position list")
        self.centres: list[tuple[QLineEdit, QLineEdit, QLineEdit]] = []
        self._rows = column()
        self._hint = Text("Centre three wells that are not in a line, and press Read stage there.")
        self._calibration = panel(column(self._hint, self._rows))
        self.dimensions = {
            key: Number(unit, 400, partial(self._edit_own, key))
            for key, unit in (
                ("rows", " rows"),
                ("columns", " columns"),
                ("pitch_mm", " mm apart"),
                ("well_mm", " mm wide"),
            )
        }
        for box in self.dimensions.values():
            box.setFixedWidth(100)
        self._own = panel(row(*self.dimensions.values(), None))
        line = row(self.plate, Text("Most fields a well", wrap=False), self.fields)
        line.setStretch(0, 1)
        self.arrange(line, self._own, self._calibration)

    def _choose(self, name: str | Path) -> None:
        if name == _FILE:
            choose_path(self, "A position list", self._choose, files="Position lists (*.pos)")
        elif name == _OWN:
            if not isinstance(self.keys.get("plate"), dict):
                self.change(plate=dict(_OWN_AT_FIRST), positions=None, calibration=None)
        elif name in _PLATES:
            if name != self.keys.get("plate"):
                self.change(plate=name, positions=None, calibration=None)
        elif name != self.keys.get("plate"):
            self.change(plate=None, positions=str(name), calibration=None)
        self.fill(self.keys)

    def _edit_own(self, key: str) -> None:
        if not self._filling:
            self.change(plate=self.keys["plate"] | {key: self.dimensions[key].value()})

    def _fill_own(self, given: dict[str, Any]) -> None:
        self.plate.show_value(_OWN)
        for key, box in self.dimensions.items():
            value = given.get(key, OwnPlate.model_fields[key].default)
            box.setValue(value[0] if isinstance(value, list | tuple) else value)

    def follow(self, review: Review) -> None:
        """Ask for as many centres as this plate needs."""
        if plate := review.plate:
            self._hint.setText(f"Centre {plate.wells_to_centre}, and press Read stage there.")
            for index, boxes in enumerate(self.centres):
                is_typed = any(box.text() for box in boxes)
                if line := boxes[0].parentWidget():
                    line.setVisible(index < plate.centres_needed or is_typed)

    def _count(self) -> None:
        self.change(fields_per_well=round(self.fields.value()) or None)

    def _calibrate(self) -> None:
        typed = [[box.text().strip() for box in boxes] for boxes in self.centres]
        centres = {well: [x, y] for well, x, y in typed if x or y}
        self.change(calibration=centres or None)

    def _place(self, boxes: tuple[QLineEdit, ...], place_um: list[float]) -> None:
        if boxes in self.centres:
            for box, value in zip(boxes[1:], place_um, strict=True):
                box.setText(str(value))
            self._calibrate()

    def _fill(self) -> None:
        keys = self.keys
        given: dict[str, Any] = keys.get("calibration") or {}
        is_real = keys.get("microscope") != "demo"
        self._calibration.setVisible(bool(keys.get("plate") and (given or is_real)))
        self.fields.setValue(float(keys.get("fields_per_well") or 0))
        self._own.setVisible(isinstance(keys.get("plate"), dict))
        if isinstance(keys.get("plate"), dict):
            self._fill_own(keys["plate"])
        elif keys.get("positions"):
            self.plate.show_value(keys["positions"], Path(keys["positions"]).name)
        else:
            self.plate.show_value(str(keys.get("plate") or ""))
        empty(self._rows)
        self.centres = []
        for _ in range(max(len(given), 3)):
            boxes = tuple(entry(hint, self._calibrate) for hint in ("well", "x in µm", "y in µm"))
            assert len(boxes) == 3
            ask = partial(self.stage_wanted.emit, partial(self._place, boxes))
            self._rows.addWidget(panel(row(*boxes, button("Read stage", ask, ONLY_ASKS))))
            self.centres.append(boxes)
        for boxes, (well, point) in zip(self.centres, given.items(), strict=False):
            place = (
                [point[axis] for axis in Point.model_fields] if isinstance(point, dict) else point
            )
            for box, value in zip(boxes, (well, *place), strict=True):
                box.setText(str(value))

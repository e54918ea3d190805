"""When to stop, what to call, and how cells are found."""

from qtpy.QtWidgets import QCheckBox

from ...plan import Stop, StrategySpec
from ...planners import STRATEGY_NAMES
from ..widgets import Signal, Text, button, row
from .section import Choice, Number, Section, entry


class StopSection(Section):
    """A target for the expected error, a budget of time, or both."""

    owns = ("stop",)

    def __init__(self) -> None:
        super().__init__("Stop")
        self.by_error, self.by_time = QCheckBox("at an error of"), QCheckBox("after")
        self.by_error.setToolTip("The share of the wells that are expected to be called wrongly")
        self.error, self.minutes = Number(" %", 99, self._edit), Number(" min", 1e5, self._edit)
        self.by_error.clicked.connect(lambda: self._edit())
        self.by_time.clicked.connect(lambda: self._edit())
        self.arrange(row(self.by_error, self.error, None, self.by_time, self.minutes))

    def _edit(self) -> None:
        if self._filling:
            return
        # A plan always has a rule, and the form must show the one that would apply.
        if not self.by_time.isChecked():
            self.by_error.setChecked(True)
        self._enable()
        before = self.keys.get("stop")
        rule = (
            {k: v for k, v in before.items() if v is not None} if isinstance(before, dict) else {}
        )
        rule["seconds"] = 60 * self.minutes.value() if self.by_time.isChecked() else None
        if self.by_error.isChecked():
            self.change(stop=rule | {"expected_error": round(self.error.value() / 100, 8)})
        else:
            self.change(stop={"seconds": rule["seconds"]})

    def _enable(self) -> None:
        self.error.setEnabled(self.by_error.isChecked())
        self.minutes.setEnabled(self.by_time.isChecked())

    def _fill(self) -> None:
        stop = Stop.model_validate(self.keys.get("stop") or {})
        self.by_error.setChecked(stop.expected_error is not None)
        self.by_time.setChecked(stop.seconds is not None)
        self.error.setValue(1 if stop.expected_error is None else 100 * stop.expected_error)
        self.minutes.setValue(30 if stop.seconds is None else stop.seconds / 60)
        self._enable()


class AimSection(Section):
    """The unit of the calls, the strategy, and a screen's negative class."""

    owns = ("unit", "strategy", "negative")

    def __init__(self) -> None:
        super().__init__("Calls")
        units = {"well": "for each well", "cell": "for each cell"}
        self.unit = Choice(units, lambda unit: self.change(unit=unit))
        self.strategy = Choice({name: name for name in STRATEGY_NAMES}, self._choose)
        self.strategy.setToolTip("The strategy that chooses each image")
        self.negative = entry(
            "none",
            lambda: self.change(negative=self.negative.text().strip() or None),
        )
        self.negative.setToolTip("Name the negative controls' class to rank every well against it")
        screen = row(Text("In a screen, the negative class", wrap=False), self.negative)
        self.arrange(row(self.unit, self.strategy), screen)

    def _choose(self, name: str) -> None:
        given = self.keys.get("strategy")
        if not isinstance(given, dict) or given.get("name") != name:  # else its options stand
            self.change(strategy=name)

    def _fill(self) -> None:
        self.unit.show_value(str(self.keys.get("unit") or "well"))
        self.negative.setText(str(self.keys.get("negative") or ""))
        self.strategy.show_value(StrategySpec.model_validate(self.keys.get("strategy") or {}).name)


class CellSection(Section):
    """The segmentation, tried on one field."""

    owns = ("segmentation",)
    preview_wanted = Signal(str)

    def __init__(self) -> None:
        super().__init__("Cells")
        self.diameter = Number(" µm", 1000, self._edit, unset="automatic")
        self.well = entry("well", lambda: None)
        self.preview = button(
            "Preview",
            lambda: self.preview_wanted.emit(self.well.text().strip()),
            "Image one field of this well, and outline its cells",
        )
        self.found = Text()
        self.found.hide()
        nuclei = Text("Width of a nucleus", wrap=False)
        self.arrange(
            row(nuclei, self.diameter, Text("in well", wrap=False), self.well, self.preview),
            self.found,
        )

    def _edit(self) -> None:
        given = self.keys.get("segmentation")
        others = given if isinstance(given, dict) else {}
        self.change(segmentation=others | {"nucleus_diameter_um": self.diameter.value() or None})

    def _fill(self) -> None:
        given = self.keys.get("segmentation") or {}
        self.diameter.setValue(float(given.get("nucleus_diameter_um") or 0))

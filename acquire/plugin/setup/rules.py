"""How to image, when to stop, what to call, and how cells are found."""

from pathlib import Path

from qtpy.QtWidgets import QCheckBox

from ....models.features import installed_segmenters
from ...plan import Stop, StrategySpec
from ...plan.settings import DEFAULT_ERROR_COST_WELLS
from ...planners import STRATEGY_NAMES
from ..widgets import Signal, Text, button, choose_path, row
from .draft import Review
from .section import Choice, Number, Section, entry

_USUAL_STRATEGIES = {"expected-error": "adaptive", "scan": "image everything"}
_OTHERS = "\0"


class StopSection(Section):
    """The default rule or a target, a budget of time, and the least cells a well."""

    owns = ("stop", "min_cells")

    def __init__(self) -> None:
        super().__init__("Stop")
        self.by_worth = QCheckBox("when more images will not help")
        self.by_worth.setToolTip("An image is taken only if what it should tell is worth its time")
        self.by_worth.clicked.connect(lambda: self._choose(self.by_error))
        self.by_error, self.by_time = QCheckBox("at an error of"), QCheckBox("after")
        self.by_error.setToolTip("The share of the wells that are expected to be called wrongly")
        self.error, self.minutes = Number(" %", 99, self._edit), Number(" min", 1e5, self._edit)
        self.by_error.clicked.connect(lambda: self._choose(self.by_worth))
        self.by_time.clicked.connect(lambda: self._edit())
        self.fold = Number(" ×", 100, lambda: self._choose(self.by_worth), unset="any")
        self.fold.setToolTip(
            "Stop once each EC50's interval lies within this factor of it, such as 1.3"
        )
        self.min_cells = Number(
            "",
            1e6,
            lambda: self.change(min_cells=round(self.min_cells.value()) or None),
            unset="any",
        )
        self.min_cells.setDecimals(0)
        self.min_cells.setToolTip("Every well is imaged until it has shown so many cells")
        more = row(
            Text("EC50s within", wrap=False),
            self.fold,
            None,
            Text("Least cells a well", wrap=False),
            self.min_cells,
        )
        limits = row(self.by_error, self.error, None, self.by_time, self.minutes)
        self.arrange(row(self.by_worth), limits, more)

    def _choose(self, other: QCheckBox) -> None:
        """Take up a rule, in place of this other one."""
        if not self._filling:
            other.setChecked(False)
            self._edit()

    def _edit(self) -> None:
        if self._filling:
            return
        # A plan always has a rule, and the form must show the one that would apply.
        if not (self.by_time.isChecked() or self.by_error.isChecked() or self.fold.value()):
            self.by_worth.setChecked(True)
        self._enable()
        before = self.keys.get("stop")
        given = before if isinstance(before, dict) else {}
        rule = {"seconds": 60 * self.minutes.value() if self.by_time.isChecked() else None}
        if self.fold.value():
            rule["ec50_fold"] = self.fold.value()
        if self.by_error.isChecked():
            rule["expected_error"] = round(self.error.value() / 100, 8)
            if given.get("min_gain_per_s") is not None:
                rule["min_gain_per_s"] = given["min_gain_per_s"]
        elif self.by_worth.isChecked():
            rule["error_cost_wells"] = given.get("error_cost_wells") or DEFAULT_ERROR_COST_WELLS
        self.change(stop=rule)

    @property
    def is_in_use(self) -> bool:
        has_own_rule = self.by_time.isChecked() or not self.by_worth.isChecked()
        return bool(has_own_rule or self.fold.value() or self.min_cells.value())

    def _enable(self) -> None:
        lasts = bool(self.keys.get("time"))  # A time course lasts its duration.
        for part in (self.by_worth, self.by_error, self.fold, self.min_cells):
            part.setEnabled(not lasts)
        self.error.setEnabled(self.by_error.isChecked() and not lasts)
        self.minutes.setEnabled(self.by_time.isChecked())

    def _fill(self) -> None:
        self.min_cells.setValue(float(self.keys.get("min_cells") or 0))
        stop = Stop.model_validate(self.keys.get("stop") or {})
        self.by_worth.setChecked(stop.error_cost_wells is not None)
        self.by_error.setChecked(stop.expected_error is not None and not stop.error_cost_wells)
        self.fold.setValue(stop.ec50_fold or 0)
        self.by_time.setChecked(stop.seconds is not None)
        self.error.setValue(1 if stop.expected_error is None else 100 * stop.expected_error)
        self.minutes.setValue(30 if stop.seconds is None else stop.seconds / 60)
        self._enable()


class StrategySection(Section):
    """Adaptive or everything. The other strategies are listed on request."""

    owns = ("strategy",)

    def __init__(self) -> None:
        super().__init__("Imaging")
        self.strategy = Choice(_USUAL_STRATEGIES | {_OTHERS: "More strategies…"}, self._choose)
        self.strategy.setToolTip("Adaptive imaging takes only the images that improve the answer")
        self.arrange(self.strategy)

    def _choose(self, name: str) -> None:
        given = self.keys.get("strategy")
        if name == _OTHERS:
            self.strategy.removeItem(self.strategy.findData(_OTHERS))
            for other in STRATEGY_NAMES:
                if self.strategy.findData(other) < 0:
                    self.strategy.addItem(other, other)
            self.fill(self.keys)
            self.strategy.showPopup()
        elif not isinstance(given, dict) or given.get("name") != name:  # else its options stand
            self.change(strategy=name)

    def _fill(self) -> None:
        self.strategy.show_value(StrategySpec.model_validate(self.keys.get("strategy") or {}).name)


class NegativeSection(Section):
    """The class against which a screen ranks every well."""

    owns = ("negative",)

    def __init__(self) -> None:
        super().__init__("Negative controls of a screen")
        self.negative = Choice({}, lambda name: self.change(negative=name or None))
        self.negative.setToolTip("Every well is ranked by how far it is from this class")
        self._classes: list[str] = []
        self.arrange(self.negative)

    def follow(self, review: Review) -> None:
        """Offer the controls' classes."""
        if (classes := [*dict.fromkeys(review.controls.values())]) != self._classes:
            self._classes = classes
            self.fill(self.keys)

    def _fill(self) -> None:
        self.negative.clear()
        self.negative.addItem("none", "")
        for name in self._classes:
            self.negative.addItem(name, name)
        self.negative.show_value(str(self.keys.get("negative") or ""))


class AimSection(Section):
    """The unit of the calls, and what to start from."""

    owns = ("unit", "model", "campaign")

    def __init__(self) -> None:
        super().__init__("Calls")
        units = {"well": "for each well", "cell": "for each cell"}
        self.unit = Choice(units, lambda unit: self.change(unit=unit))
        self.model = button(
            "Saved model…", self._choose_model, "Start from an earlier session's model.npz"
        )
        self.forget, self._model = button("Clear", lambda: self._start_from(None)), Text()
        start = row(self.model, self._model, self.forget)
        start.setStretch(1, 1)
        self.campaign = button(
            "Campaign…",
            lambda: choose_path(self, "A campaign, or an empty folder for a new one", self._join),
            "Start from all that a campaign's plates have taught, and add this plate to them",
        )
        self.leave, self._campaign = button("Clear", lambda: self._join(None)), Text()
        campaign = row(self.campaign, self._campaign, self.leave)
        campaign.setStretch(1, 1)
        self.arrange(self.unit, start, campaign)

    def _join(self, path: Path | None) -> None:
        self.change(campaign=path and str(path))
        self.fill(self.keys)

    def _choose_model(self) -> None:
        choose_path(self, "A saved model", self._start_from, files="Models (*.npz)")

    def _start_from(self, path: Path | None) -> None:
        self.change(model=path and str(path))
        self.fill(self.keys)

    def _fill(self) -> None:
        model = self.keys.get("model")
        self._model.setText("/".join(Path(str(model)).parts[-2:]) if model else "")
        self.forget.setVisible(bool(model))
        campaign = self.keys.get("campaign")
        self._campaign.setText(Path(str(campaign)).name if campaign else "")
        self.leave.setVisible(bool(campaign))
        self.unit.show_value(str(self.keys.get("unit") or "well"))


class CellSection(Section):
    """The segmentation. The page keeps `well` and `preview`, which try it, always in sight."""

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
        self.well.setFixedWidth(52)
        installed = {name: name for name in installed_segmenters()}
        self.segmenter = Choice({"": "built-in"} | installed, lambda _: self._edit())
        self.segmenter.setToolTip(
            "What finds the cells: nextfield, or a package that you installed"
        )
        self.arrange(row(self.segmenter, nuclei, self.diameter), self.found)

    def _edit(self) -> None:
        given, use = self.keys.get("segmentation"), self.segmenter.currentData() or None
        others = given if isinstance(given, dict) else {}
        self.diameter.setEnabled(not use)
        self.change(
            segmentation=others | {"nucleus_diameter_um": self.diameter.value() or None, "use": use}
        )

    def _fill(self) -> None:
        given = self.keys.get("segmentation") or {}
        given = {"use": given} if isinstance(given, str) else given
        self.segmenter.show_value(str(given.get("use") or ""))
        self.diameter.setEnabled(not given.get("use"))
        self.diameter.setValue(float(given.get("nucleus_diameter_um") or 0))

"""The objective, and a survey through a wider one."""

from pathlib import Path

from ...session import Calibrated
from ..widgets import Signal, Text, button, column, panel, row
from .draft import Review
from .section import Choice, Number, Section, entry


class SurveySection(Section):
    """The plan's `objective` and `survey`."""

    owns = ("objective", "survey", "alignment")
    calibration_wanted = Signal()

    def __init__(self) -> None:
        super().__init__("Objective and survey")
        self.objective = Choice({}, lambda name: self.change(objective=name or None))
        self.objective.setToolTip("The rig file lists the objectives")
        self.wide = Choice({}, lambda _: self._edit())
        self.wide.setToolTip(
            "A wide lens finds the cells first. The objective is then changed once."
        )
        self.cells = Number(" a well", 1e4, self._edit, unset="enough")
        self.cells.setDecimals(0)
        self.wanted = entry("cells, or a class", self._edit)
        self.calibrate = button(
            "Calibrate", self.calibration_wanted.emit, "Measure the aim between the two objectives"
        )
        self.aim = Text()
        find = row(Text("Find", wrap=False), self.wanted, self.cells, self.calibrate)
        self._details = panel(column(find, self.aim))
        self.arrange(row(self.objective, self.wide), self._details)
        self._names: tuple[str, ...] = ()

    def follow(self, review: Review) -> None:
        """Offer the rig's objectives."""
        if review.objectives != self._names:
            self._names = review.objectives
            self.fill(self.keys)

    def take(self, found: Calibrated, file: Path) -> None:
        """Aim by a calibration that was saved in this file."""
        self.change(alignment=str(file))
        self.aim.setText(
            f"{found}\nThis plan now uses it. For other plans, copy the lines of {file} into the "
            "rig file. Put the wide lens back, and focus, before you start."
        )
        self.aim.show()

    def _edit(self) -> None:
        wide, given = self.wide.currentData(), self.keys.get("survey")
        self._details.setVisible(bool(wide))
        given = given if isinstance(given, dict) else {}
        source = {"objective": wide, "session": None} if wide != given.get("session") else {}
        wanted = {
            "find": self.wanted.text().strip() or "cells",
            "cells_per_well": round(self.cells.value()) or None,
        }
        self.change(survey=given | source | wanted if wide else None)

    def _fill(self) -> None:
        for choice, unset, words in (
            (self.objective, "the lens that is in place", "image at"),
            (self.wide, "no survey", "survey at"),
        ):
            choice.clear()
            choice.addItem(unset, "")
            for name in self._names:
                choice.addItem(f"{words} {name}", name)
        given = self.keys.get("survey") or {}
        self.aim.hide()
        self._details.setVisible(bool(given))
        self.objective.show_value(str(self.keys.get("objective") or ""))
        if session := given.get("session"):
            self.wide.show_value(session, f"the session {Path(session).name}")
        else:
            self.wide.show_value(str(given.get("objective") or ""))
        if (wanted := given.get("find", "cells")) != (self.wanted.text().strip() or "cells"):
            self.wanted.setText(wanted)
        self.cells.setValue(given.get("cells_per_well") or 0)

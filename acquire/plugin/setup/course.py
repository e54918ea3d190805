"""A time course: how long it lasts, how its visits are spaced, and its stimulus."""

from qtpy.QtWidgets import QCheckBox

from ..widgets import Text, column, panel, row
from .section import Choice, Number, Section

_SPACINGS = {"": "each field once", "interval_s": "at even times", "visits": "at chosen times"}
_USUAL = {"duration_s": 7200, "interval_s": 300, "visits": 24}


class TimeSection(Section):
    """The plan's `time`, in minutes."""

    owns = ("time", "least_change")

    def __init__(self) -> None:
        super().__init__("Time course")
        self.spacing = Choice(_SPACINGS, lambda _: self._edit())
        self.spacing.setToolTip("Chosen times are those at which a visit tells the most")
        self.duration, self.interval, self.stimulus_at = (
            Number(" min", 1e5, self._edit) for _ in range(3)
        )
        self.visits = Number(" visits", 1e4, self._edit)
        self.visits.setDecimals(0)
        self.visits.setToolTip("The most that each well gets")
        self.stimulus, self.pause = QCheckBox("Stimulus at"), QCheckBox("pause for it")
        self.stimulus_at.setToolTip("Counted from the start. Type 0 if it is given just before")
        for box in (self.stimulus, self.pause):
            box.clicked.connect(lambda: self._edit())
        self._every = Text("every", wrap=False)
        lasts = row(
            Text("For", wrap=False), self.duration, self._every, self.interval, self.visits, None
        )
        self.least_change = Number("", 1e9, self._edit, unset="automatic")
        self.least_change.setDecimals(6)
        self.least_change.setToolTip("On the readout's scale. A smaller change counts as none")
        stimulus = row(self.stimulus, self.stimulus_at, self.pause, None)
        least = row(Text("Least change", wrap=False), self.least_change, None)
        self._details = panel(column(lasts, stimulus, least))
        self.arrange(self.spacing, self._details)

    def _edit(self) -> None:
        self._show_parts()
        spacing, has_stimulus = self.spacing.currentData(), self.stimulus.isChecked()
        keys = {
            "duration_s": _seconds(self.duration),
            spacing: round(self.visits.value()) if spacing == "visits" else _seconds(self.interval),
            "stimulus_s": _seconds(self.stimulus_at) if has_stimulus else None,
            "pause_for_stimulus": has_stimulus and self.pause.isChecked(),
        }
        least_change = self.least_change.value() if spacing else None
        self.change(time=keys if spacing else None, least_change=least_change or None)

    def _show_parts(self) -> None:
        spacing = self.spacing.currentData()
        self._details.setVisible(bool(spacing))
        self.visits.setVisible(spacing == "visits")
        for part in (self._every, self.interval):
            part.setVisible(spacing == "interval_s")
        for part in (self.stimulus_at, self.pause):
            part.setEnabled(self.stimulus.isChecked())

    def _fill(self) -> None:
        given = {
            key: value for key, value in (self.keys.get("time") or {}).items() if value is not None
        }
        self.spacing.show_value("visits" if "visits" in given else "interval_s" if given else "")
        self.stimulus.setChecked("stimulus_s" in given)
        self.pause.setChecked(given.get("pause_for_stimulus") is True)
        self._show_parts()
        time = _USUAL | given
        self.duration.setValue(time["duration_s"] / 60)
        self.interval.setValue(time["interval_s"] / 60)
        self.stimulus_at.setValue(time.get("stimulus_s", 0) / 60)
        self.visits.setValue(time["visits"])
        self.least_change.setValue(self.keys.get("least_change") or 0)


def _seconds(minutes: Number) -> float:
    """A tenth of a second is finer than the box, so 0.167 min comes back as 10 s."""
    return round(60 * minutes.value(), 1)

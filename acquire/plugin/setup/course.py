"""A time course: how long it lasts, how its visits are spaced, its stimuli, and its bursts."""

from itertools import zip_longest

from qtpy.QtWidgets import QCheckBox

from ..widgets import Text, column, panel, row
from .burst import BurstRows
from .draft import is_on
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
        self.later: list[Number] = []
        self._later = column()
        self.cells = QCheckBox("Follow single cells")
        self.cells.setToolTip("Each cell gets a track and an answer, and each well a share")
        self.cells.clicked.connect(lambda on: self.change(unit="cell" if on else None))
        self.burst = BurstRows(self._edit)
        self._details = panel(column(lasts, stimulus, self._later, least, self.cells, self.burst))
        self.arrange(self.spacing, self._details)

    def _edit(self) -> None:
        self._show_parts()
        spacing, has_stimulus = self.spacing.currentData(), self.stimulus.isChecked()
        stimuli_s = [_seconds(self.stimulus_at), *filter(None, map(_seconds, self.later))]
        stimulus_s = stimuli_s if len(stimuli_s) > 1 else stimuli_s[0]
        keys = {
            "duration_s": _seconds(self.duration),
            spacing: round(self.visits.value()) if spacing == "visits" else _seconds(self.interval),
            "stimulus_s": stimulus_s if has_stimulus else None,
            "pause_for_stimulus": has_stimulus and self.pause.isChecked(),
            "burst": self.burst.keys(),
        }
        least_change = self.least_change.value() if spacing else None
        self.change(time=keys if spacing else None, least_change=least_change or None)

    def _show_parts(self) -> None:
        spacing = self.spacing.currentData()
        self._details.setVisible(bool(spacing))
        self.visits.setVisible(spacing == "visits")
        for part in (self._every, self.interval):
            part.setVisible(spacing == "interval_s")
        if not self.later or self.later[-1].value():
            self._offer_another()
        for part in (self.stimulus_at, self.pause, *self.later):
            part.setEnabled(self.stimulus.isChecked())

    def _offer_another(self) -> None:
        box = Number(" min", 1e5, self._edit, unset="no more")
        box.setToolTip("A further stimulus, such as a wash. It too is counted from the start")
        self.later.append(box)
        self._later.addLayout(row(Text("and at", wrap=False), box, None))

    def _fill(self) -> None:
        given = {
            key: value for key, value in (self.keys.get("time") or {}).items() if value is not None
        }
        self.spacing.show_value("visits" if "visits" in given else "interval_s" if given else "")
        self.stimulus.setChecked("stimulus_s" in given)
        self.pause.setChecked(is_on(given.get("pause_for_stimulus")))
        time = _USUAL | given
        stimulus_s = time.get("stimulus_s") or 0
        first_s, *later_s = stimulus_s if isinstance(stimulus_s, list | tuple) else [stimulus_s]
        while len(self.later) < len(later_s):
            self._offer_another()
        for box, time_s in zip_longest(self.later, later_s):
            box.setValue((time_s or 0) / 60)
        self._show_parts()
        self.duration.setValue(time["duration_s"] / 60)
        self.interval.setValue(time["interval_s"] / 60)
        self.stimulus_at.setValue(first_s / 60)
        self.visits.setValue(time["visits"])
        self.least_change.setValue(self.keys.get("least_change") or 0)
        self.cells.setChecked(self.keys.get("unit") == "cell")
        self.burst.fill(given.get("burst"))


def _seconds(minutes: Number) -> float:
    """A tenth of a second is finer than the box, so 0.167 min comes back as 10 s."""
    return round(60 * minutes.value(), 1)

"""What the experiment is: the first thing that is asked, and what follows from it for the form."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from qtpy.QtWidgets import QPushButton, QWidget

from ...plan import Plan
from ...session import demo_plan, dose_demo_plan, survey_demo_plan, time_demo_plan
from ..widgets import Signal, Text, button, column
from .draft import Keys


@dataclass(frozen=True)
class Question:
    """A kind of experiment.

    Attributes
    ----------
    key
        The plan's key that makes a plan one of this kind. A dot leads to a key within a key.
    without_key
        What to do while that key is missing.
    needs
        The keys whose sections it shows, beside those that every experiment needs.
    starts_with
        The keys that choosing it puts in the form.
    """

    title: str
    hint: str
    key: str = ""
    without_key: str = ""
    needs: tuple[str, ...] = ()
    starts_with: Keys = field(default_factory=dict)
    demo: Callable[[], Plan] = demo_plan

    def is_asked_by(self, keys: Keys) -> bool:
        """Whether a draft has this question's key."""
        value = keys
        for name in filter(None, self.key.split(".")):
            value = value.get(name) if isinstance(value, dict) else None
        return bool(value)

    def problems(self, keys: Keys) -> list[str]:
        """Why a draft would run as another kind of experiment, if it would."""
        is_missing = self.key and not self.is_asked_by(keys)
        return [f"{self.key}: {self.without_key}"] if is_missing else []


PATTERNS = Question("Patterns", "Where in the cell is each well's protein?")
QUESTIONS = (
    PATTERNS,
    Question(
        "A screen",
        "Which wells differ from the negative controls?",
        key="negative",
        without_key="paint the negative controls, and choose their class here.",
        needs=("negative",),
    ),
    Question(
        "Doses",
        "How far does the protein move, and at what dose?",
        key="conditions.dose",
        without_key="load a plate map, and choose its columns of compounds and of doses.",
        needs=("readout",),
        starts_with={"readout": "nuclear_ratio"},
        demo=dose_demo_plan,
    ),
    Question(
        "A time course",
        "When does it move, and in how many of the cells?",
        key="time",
        without_key="choose when the wells are visited.",
        needs=("readout", "time"),
        starts_with={
            "readout": "nuclear_ratio",
            "time": {"duration_s": 7200, "interval_s": 300},
            "fields_per_well": 1,
        },
        demo=time_demo_plan,
    ),
    Question(
        "Rare cells",
        "Find them through a wide lens, and image them closely.",
        key="survey",
        without_key="choose a close and a wide lens. Add them with Set up…, under Microscope.",
        needs=("survey",),
        demo=survey_demo_plan,
    ),
)


def question_of(keys: Keys) -> Question:
    """The last of the questions that a plan asks. The others' sections show since it uses them."""
    return next((one for one in reversed(QUESTIONS) if one.is_asked_by(keys)), PATTERNS)


def changes_between(before: Question, after: Question, keys: Keys) -> Keys:
    """The edits that take back what the one question put in a draft, and put in the other's."""
    if before is after:
        return {}
    untouched = [key for key, value in before.starts_with.items() if keys.get(key) == value]
    own = [*untouched, *filter(None, before.key.split(".")[:1])]
    return dict.fromkeys(own) | {key: keys.get(key, new) for key, new in after.starts_with.items()}


class QuestionPage(QWidget):
    """A button for each kind of experiment."""

    chosen = Signal(object)
    next_plate_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.buttons: dict[str, QPushButton] = {}
        layout = column(Text("What is the experiment?", bold=True), margin=6)
        layout.setSpacing(8)
        options = [(one.title, one.hint, partial(self.chosen.emit, one)) for one in QUESTIONS]
        hint = "Keep its settings, and start from what it has learned."
        options.append(("The next plate of a campaign", hint, partial(self.next_plate_wanted.emit)))
        for title, hint, action in options:
            self.buttons[title] = button(f"{title}\n{hint}", action)
            self.buttons[title].setStyleSheet("text-align: left; padding: 9px 12px")
            layout.addWidget(self.buttons[title])
        layout.addStretch(1)
        self.setLayout(layout)

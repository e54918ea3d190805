"""The form, and its checks as the user types."""

import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from itertools import count as count_from
from pathlib import Path
from typing import Any

from napari.utils.notifications import show_info
from qtpy.QtCore import QTimer
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QLineEdit, QStackedWidget, QWidget

from ...errors import InputError
from ...importing import Imported, import_data
from ...microscope.inventory import Inventory
from ...plan import Plan, listing
from ...report.wording import count
from ..canvas import Canvas
from ..fields import plain
from ..runner import Runner
from ..tasks import Lane, notify
from ..widgets import Notice, Signal, Text, button, choose_path, column, panel, row, scrolling
from . import draft
from .channels import ChannelSection
from .controls import ControlSection
from .course import TimeSection
from .folding import Folding
from .places import PlateSection, RigSection
from .plate_map import PlateMapSection
from .questions import PATTERNS, Question, QuestionPage, changes_between, question_of
from .readouts import ReadoutSection
from .rig import RigDialog, read_rig_keys
from .rules import AimSection, CellSection, NegativeSection, StopSection, StrategySection
from .section import ONLY_ASKS, Section, show_problems
from .survey import SurveySection
from .trials import Trials

_PLANS = "Plans (*.yaml *.yml)"
_TYPING_MS = 300
_SHOWN = (
    *("microscope", "specimen", "plate", "positions", "calibration", "fields_per_well", "channels"),
    *("labels", "exclude", "stop", "unit", "strategy", "negative", "segmentation"),
    *("conditions", "readout", "plate_name", "min_cells", "model", "time", "objective", "survey"),
    *("least_change", "cells_where", "campaign"),
)
_ALWAYS_NEEDED = ("microscope", "plate", "channels", "conditions", "labels", "strategy")


class SetupPage(QWidget):
    """Edits a plan's keys. Those that the form does not show are kept as they were loaded."""

    demo_wanted = Signal(object)
    """The function that makes the demo's plan."""
    next_plate_wanted = Signal()
    start_wanted = Signal(object)

    def __init__(self, runner: Runner, canvas: Canvas) -> None:
        super().__init__()
        self.keys, self.review = draft.first_keys(), draft.Review()
        self._runner = runner
        self._lane, self._demo_lane = Lane(self), Lane(self)
        self._file = Path.home() / "plan.yaml"
        self._edits = 0
        self._presets_of: object = None

        self.question = PATTERNS
        self.sections = self._make_sections()
        self._trials = Trials(self, runner, canvas, self._lane, self.cells.found)
        self._trials.told.connect(self._reveal)
        self._trials.refused.connect(self.refuse)
        self.forecast = self._trials.forecast
        self.findings = self._trials.findings
        self.demo = button(
            "Try the demo",
            lambda: self.demo_wanted.emit(self.question.demo),
            "Image a synthetic plate",
        )
        self.import_ = button(
            "Import…",
            self._choose_data,
            "Make a plan from a folder of pictures that you already have",
        )
        self.load_plan = button("Load plan…", self._choose_plan)
        self.save_plan = button("Save plan…", lambda: self._with_plan(self._choose_name))
        self.check = button("Check", lambda: self._with_plan(self._check), ONLY_ASKS)
        self.test_shot = button(
            "Test shot",
            lambda: self._with_plan(self._take_test_shot),
            "Visit one control, and check the light, the exposures, the focus and the lock",
        )
        self.start = button("Start", lambda: self._with_plan(self.start_wanted.emit))
        for main in (self.demo, self.start):
            main.setStyleSheet("font-weight: bold; padding-left: 14px; padding-right: 14px")
        self.out = QLineEdit(str(Path.home() / "nextfield"))
        self.out.setToolTip("Each run gets a new folder in this one")
        browse = button("…", lambda: choose_path(self, "Save runs in", self._save_in), "Choose")
        self.problems = Notice()
        self.others = Text()
        self.others.hide()
        below = self.others, self.problems, self.forecast, self.findings
        always = [one for one in self.sections if set(one.owns).intersection(_ALWAYS_NEEDED)]
        self.folding = Folding(self.sections, always)
        self.form = scrolling(column(self.folding, *below, None, margin=2))
        self.questions = QuestionPage()
        self.asked = button("", self._ask, "Choose another kind of experiment")
        trials = Text("Try well", wrap=False), self.cells.well, self.cells.preview, self.test_shot
        bottom = row(Text("Save in", wrap=False), self.out, browse)
        last = row(*trials, None, self.check, self.start)
        self._filled = panel(column(row(self.asked, None), self.form, bottom, last))
        self._pages = QStackedWidget()
        self._pages.addWidget(self.questions)
        self._pages.addWidget(self._filled)
        top = row(self.demo, None, self.import_, self.load_plan, self.save_plan)
        self.setLayout(column(top, self._pages))

        self._typing = QTimer(self, interval=_TYPING_MS, singleShot=True)
        self._typing.timeout.connect(self._review)
        for section in self.sections:
            section.edited.connect(self._edit)
            section.fill(self.keys)
        self.questions.chosen.connect(self._take_question)
        self.questions.next_plate_wanted.connect(self.next_plate_wanted.emit)
        self.rig.set_up_wanted.connect(self._set_up_rig)
        self.rig.presets_wanted.connect(self._connect)
        self.plate.stage_wanted.connect(self.read_stage)
        self.cells.preview_wanted.connect(lambda w: self._with_plan(partial(self._take_preview, w)))
        self.survey.calibration_wanted.connect(lambda: self._with_plan(self._calibrate))
        runner.changed.connect(self._on_runner)

    def _make_sections(self) -> tuple[Section, ...]:
        self.rig = RigSection()
        self.plate = PlateSection()
        self.channels = ChannelSection()
        self.plate_map = PlateMapSection()
        self.controls = ControlSection()
        self.negatives = NegativeSection()
        self.readouts = ReadoutSection()
        self.time = TimeSection()
        self.survey = SurveySection()
        self.imaging = StrategySection()
        self.stop = StopSection()
        self.aim = AimSection()
        self.cells = CellSection()
        sample = self.rig, self.plate, self.channels, self.plate_map, self.controls
        purpose = self.negatives, self.readouts, self.time, self.survey
        return (*sample, *purpose, self.imaging, self.stop, self.aim, self.cells)

    @property
    def folder(self) -> Path:
        """Where each run gets its folder."""
        return Path.home() / Path(self.out.text().strip().strip('"')).expanduser()

    @property
    def settled(self) -> bool:
        """Whether the problems on show are those of the latest edit."""
        return not (self._typing.isActive() or self._lane.busy)

    def new_folder(self, name: str) -> Path:
        """A folder under "Save in" that does not exist yet, named by the date and time."""
        stamp = f"{name}-{time.strftime('%Y-%m-%d-%H%M')}"
        names = (self.folder / (stamp + f"-{n}" * (n > 1)) for n in count_from(1))
        return next(one for one in names if not one.exists())

    def load(self, path: Path) -> None:
        """Fill the form from a plan's file."""

        def take(keys: draft.Keys) -> None:
            self._file = path.absolute()
            self.fill(keys)

        self._lane.add(partial(draft.read_keys, path), take)

    def fill(self, keys: draft.Keys, *, and_start: bool = False) -> None:
        """Replace all that the form holds."""
        self.findings.hide()
        self.keys.clear()
        self.plate_map.forget()
        self._edit(keys)
        for section in self.sections:
            section.fill(self.keys)
        others = [key for key in self.keys if key not in _SHOWN]
        self.others.setText(f"Also in this plan, and kept: {listing(others)}.")
        self.others.setVisible(bool(others))
        self._show_form(question_of(self.keys))
        if and_start:
            self._with_plan(self.start_wanted.emit)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._edits:
            self._typing.start()

    def _ask(self) -> None:
        self._pages.setCurrentWidget(self.questions)

    def _take_question(self, question: Question) -> None:
        self._edit(changes_between(self.question, question, self.keys))
        for section in self.sections:
            section.fill(self.keys)
        self._show_form(question)

    def _show_form(self, question: Question) -> None:
        self.question = question
        needed = {*_ALWAYS_NEEDED, *question.needs}
        self.folding.put_in_front(
            [one for one in self.sections if one.is_in_use or needed.intersection(one.owns)]
        )
        self.asked.setText(f"← {question.title}")
        self._pages.setCurrentWidget(self._filled)

    def _set_up_rig(self) -> None:
        name = str(self.keys.get("microscope"))
        path = None if name == "demo" else self._file.parent / name

        def show(keys: draft.Keys) -> None:
            dialog = RigDialog(keys, path or self._file.with_name("rig.yaml"), self)
            dialog.saved.connect(partial(self._take_rig, is_new=path is None))
            dialog.open()

        self._lane.add(partial(read_rig_keys, path), show)

    def _take_rig(self, path: Path, inventory: Inventory, group: str, *, is_new: bool) -> None:
        self._edit({"microscope": str(path), "specimen": None})
        if is_new and self.keys.get("channels") == draft.first_keys()["channels"]:
            self._edit({"channels": inventory.first_channels(group)})
        for section in (self.rig, self.channels):
            section.fill(self.keys)
        self.channels.offer(inventory.presets(group))

    def _save_in(self, folder: Path) -> None:
        self.out.setText(str(folder))

    def _choose_plan(self) -> None:
        choose_path(self, "A plan", self.load, files=_PLANS)

    def _choose_data(self) -> None:
        def take(imported: Imported) -> None:
            self.load(imported.path)
            found = (
                f"Imported {count(imported.wells, 'well')} with {count(imported.fields, 'field')}."
            )
            show_info(plain("\n".join([found, *imported.notes])))

        def read(source: Path) -> None:
            self._trials.reach(
                "Importing…", partial(import_data, source, self.new_folder("import")), take
            )

        choose_path(self, "A folder of pictures, or of CellProfiler's tables", read)

    def _choose_name(self, plan: Plan) -> None:
        def save(path: Path) -> None:
            self._lane.add(partial(plan.save, path), lambda _: show_info(plain(f"Saved {path}")))

        choose_path(self, "Save the plan", save, files=_PLANS, save_as=self._file)

    def _edit(self, values: dict[str, Any]) -> None:
        draft.change(self.keys, values)
        self._edits += 1
        self.forecast.hide()
        self._typing.start()
        if "time" in values:
            self.stop.fill(self.keys)
        if "unit" in values:  # Two sections show it.
            self.time.cells.setChecked(values["unit"] == "cell")
            self.aim.unit.show_value(values["unit"] or "well")
        if "labels" in values:
            self.plate_map.keep_layout()
        if "microscope" in values:
            self._presets_of = None
            self._trials.forget_preview()
            self.channels.offer(())
            self.plate.fill(self.keys)

    def _review(self, then: Callable[[Plan], object] | None = None) -> None:
        if self._lane.closed:
            return
        self._typing.stop()
        work = partial(draft.review, deepcopy(self.keys), self._file.parent, self.plate_map.source)
        self._lane.add(work, partial(self._reviewed, self._edits, then))

    def _with_plan(self, then: Callable[[Plan], object]) -> None:
        """Check the draft afresh, since its files may have changed, and go on if it is a plan."""
        self._review(then)

    def _reviewed(
        self, edits: int, then: Callable[[Plan], object] | None, review: draft.Review
    ) -> None:
        if edits != self._edits:
            return
        self.review = review
        for section in self.sections:
            section.follow(review)
        if edits != self._edits:  # A section has taken up what the review found.
            return
        # What the question still lacks is no mistake until the user wants to go on.
        lacking = self.question.problems(self.keys) if then else []
        self._show_problems([*review.problems, *lacking], reveal=then is not None)
        self.cells.well.setPlaceholderText(self._likely_well())
        if self.keys.get("microscope") == "demo" and self._presets_of != "demo":
            self._presets_of = "demo"
            self._demo_lane.add(partial(draft.read_presets, "demo", Path()), self._offer_demo)
        if review.plan is not None:
            self._trials.outline(review.plan)
            if then is not None and not lacking:
                then(review.plan)

    def _offer_demo(self, presets: list[str]) -> None:
        if self._presets_of == "demo":
            self.channels.offer(presets)

    def _show_problems(self, problems: list[str], *, reveal: bool) -> None:
        first = show_problems(problems, self.sections, self.problems, draft.key_of)
        for section in self.sections:
            if section.problems.text():
                self.folding.bring_out(section.problems)
        if reveal and first:
            self._reveal(first)

    def _reveal(self, widget: QWidget) -> None:
        self.folding.bring_out(widget)
        # The form is laid out again first.
        QTimer.singleShot(50, self, lambda: self.form.ensureWidgetVisible(widget, 0, 40))

    def refuse(self, error: BaseException) -> None:
        """Show what the microscope's checks found, beside the settings and as a notification."""
        notify(error)
        if isinstance(error, InputError):
            self._show_problems(draft.problems_of(error), reveal=True)

    def _on_runner(self) -> None:
        self.setEnabled(not self._runner.doing)

    def _connect(self) -> None:
        def offer(presets: list[str]) -> None:
            self.channels.offer(presets)
            show_info(f"Connected. The microscope has {count(len(presets), 'preset')}.")

        name = str(self.keys.get("microscope"))
        self._trials.reach(
            "Connecting…", partial(draft.read_presets, name, self._file.parent), offer
        )

    def read_stage(self, then: Callable[[list[float]], object]) -> None:
        """Give `then` the place of the stage of the form's microscope."""
        work = partial(draft.read_stage_um, str(self.keys.get("microscope")), self._file.parent)
        self._trials.reach("Reading the stage…", work, then)

    def _check(self, plan: Plan) -> None:
        self._trials.check(plan, self.folder)

    def _likely_well(self) -> str:
        review = self.review
        wells = (
            (*review.controls, *(well.name for well in review.layout.wells))
            if review.layout
            else ()
        )
        return next((well for well in wells if well not in review.excluded), "well")

    def _take_preview(self, well: str, plan: Plan) -> None:
        self._trials.preview(plan, well or self._likely_well())

    def _take_test_shot(self, plan: Plan) -> None:
        self._trials.test_shot(plan, self._typed_well(), self.new_folder("test-shot"))

    def _calibrate(self, plan: Plan) -> None:
        out = self.new_folder("calibration")
        self._trials.calibrate(plan, self._typed_well(), out, self.survey.take)

    def _typed_well(self) -> str | None:
        return self.cells.well.text().strip() or None

"""The Campaign tab: the plates, the patterns with their pictures, and the wells to name."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pandas as pd
from qtpy.QtCore import QSize, QUrl
from qtpy.QtGui import QDesktopServices, QIcon, QPixmap
from qtpy.QtWidgets import QComboBox, QListWidget, QListWidgetItem, QWidget

from ..campaign import Campaign, PlateWell
from ..report.wording import count, percent
from .tasks import Lane, notify
from .widgets import Signal, Text, button, column, row

_PICTURES = 12
_PICTURE_PX = 92
_QUESTIONS = 30


@dataclass(frozen=True)
class Subject:
    """A line of the list: a group or a well, which can be named, or a class, to look at."""

    text: str
    pictures: list[tuple[PlateWell, bytes]]
    group: int | None = None
    well: PlateWell | None = None


@dataclass(frozen=True)
class Overview:
    """All that the tab shows. `plates` has each one's line, by its name."""

    campaign: Campaign
    message: str
    plates: dict[str, str]
    left_out: set[str]
    retakes: set[str]
    subjects: list[Subject]
    classes: tuple[str, ...]


def overview_of(campaign: Campaign) -> Overview:
    """Bring a campaign up to date, and read it. Nothing here touches Qt."""
    campaign.update()
    summary = campaign.summary
    retakes = campaign.retakes()
    plates = {name: f"{name}: {words}" for name, words in campaign.plates_in_words().items()}
    left_out = {one.name for one in campaign.plates if one.left_out}
    subjects = _subjects(campaign) if summary["plates"] else []
    classes = campaign.classes if summary["plates"] else ()
    return Overview(campaign, summary["message"], plates, left_out, {*retakes}, subjects, classes)


def _subjects(campaign: Campaign) -> list[Subject]:
    pictures_of = cache(campaign.pictures)

    def pictures(wells: list[PlateWell]) -> list[tuple[PlateWell, bytes]]:
        found = ((one, pictures_of(one.plate).get(one.well)) for one in wells[:_PICTURES])
        return [
            (well, base64.b64decode(one.source.partition(",")[2])) for well, one in found if one
        ]

    groups = {group.number: group for group in campaign.groups}
    to_name, doubts = [], []
    for own in campaign.questions(_QUESTIONS).to_dict("records"):
        well = PlateWell(own["plate"], own["well"])
        if pd.isna(own["novel_group"]):
            text = f"{well}: {own['call']}? ({percent(own['confidence'])})"
            doubts.append(Subject(text, pictures([well]), well=well))
        else:
            group = groups[own["novel_group"]]
            plates = count(len({one.plate for one in group.wells}), "plate")
            text = f"★ Group {group.number}: {count(len(group.wells), 'well')} on {plates}"
            to_name.append(Subject(text, pictures([*group.wells]), group=group.number))
    calls = campaign.calls
    classes = []
    for name in campaign.classes:
        is_sure = calls["status"].isin(["control", "labelled", "called"])
        sure = calls.loc[is_sure & (calls["call"] == name)]
        sure = sure.iloc[sure.groupby("plate").cumcount().to_numpy().argsort(kind="stable")]
        wells = [*map(PlateWell, sure["plate"], sure["well"])]
        classes.append(Subject(f"● {name}: {count(len(wells), 'well')}", pictures(wells)))
    return [*to_name, *classes, *doubts]


class CampaignPage(QWidget):
    """Reads and changes a campaign on a thread of its own, so a run goes on meanwhile."""

    plate_wanted = Signal(object)
    """A plate's session, to be shown."""
    retake_wanted = Signal(object, object)
    """A plate's session and its campaign's folder, to be resumed."""

    def __init__(self) -> None:
        super().__init__()
        self.overview: Overview | None = None
        self._lane = Lane(self)
        self.title, self.message = Text(bold=True), Text()
        self.plates, self.subjects, self.pictures = QListWidget(), QListWidget(), QListWidget()
        self.pictures.setViewMode(QListWidget.ViewMode.IconMode)
        self.pictures.setMovement(QListWidget.Movement.Static)
        self.pictures.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.pictures.setIconSize(QSize(_PICTURE_PX, _PICTURE_PX))
        self.show_plate = button("Open", self._open_plate, "Replay this plate's session")
        self.leave_out = button("Leave out", self._leave_out, "It then neither teaches nor shows")
        self.retake = button("Retake", self._retake, "Image just its wells in retake.csv")
        self.report = button("Report", self._report, "Open the report of all the plates")
        self.name = QComboBox(editable=True)
        self.name.setAccessibleName("class")
        self.name.setToolTip("A known class, or a new one")
        self.label = button("Name", self._label, "Give it this class, and call every plate again")
        self.undo = button("Undo", lambda: self._change(Campaign.undo), "Take back the last answer")
        naming = row(self.name, self.label, self.undo)
        naming.setStretch(0, 1)
        of_plate = row(self.show_plate, self.leave_out, self.retake, None, self.report)
        layout = column(
            self.title, self.message, self.plates, of_plate, self.subjects, self.pictures, naming
        )
        for part, share in ((self.plates, 2), (self.subjects, 3), (self.pictures, 4)):
            layout.setStretchFactor(part, share)
            part.setMinimumHeight(50)
        self.setLayout(layout)
        self.plates.currentRowChanged.connect(lambda _: self._update_buttons())
        self.subjects.currentRowChanged.connect(lambda _: self._show_subject())
        self.setEnabled(False)

    @property
    def busy(self) -> bool:
        """Whether what is on show is about to change."""
        return self._lane.busy

    def load(self, folder: Path) -> None:
        """Show a campaign as it now is."""
        self.title.setText(folder.name)
        self._read(lambda: overview_of(Campaign(folder)))

    def _change(self, change: Callable[[Campaign], object]) -> None:
        assert self.overview is not None
        campaign = self.overview.campaign

        def work() -> Overview:
            change(campaign)
            return overview_of(campaign)

        self._read(work)

    def _read(self, work: Callable[[], Overview]) -> None:
        if not self._lane.closed:
            self.setEnabled(False)
            self._lane.add(work, self._show, self._fail)

    def _fail(self, error: BaseException) -> None:
        self.setEnabled(self.overview is not None)
        notify(error)

    def _show(self, overview: Overview) -> None:
        place = max(self.plates.currentRow(), 0)
        self.plates.clear()
        self.subjects.clear()
        self.overview = overview
        self.title.setText(overview.campaign.folder.name)
        self.message.setText(overview.message)
        self.plates.addItems([*overview.plates.values()])
        self.plates.setCurrentRow(place)
        self.subjects.addItems([subject.text for subject in overview.subjects])
        self.subjects.setCurrentRow(0)
        self.name.clear()
        self.name.addItems([*overview.classes])
        self.name.setCurrentIndex(-1)
        self.setEnabled(not self._lane.busy)
        self._update_buttons()

    @property
    def _plate(self) -> str | None:
        place = self.plates.currentRow()
        return [*self.overview.plates][place] if self.overview and place >= 0 else None

    @property
    def _subject(self) -> Subject | None:
        place = self.subjects.currentRow()
        return self.overview.subjects[place] if self.overview and place >= 0 else None

    def _show_subject(self) -> None:
        self.pictures.clear()
        for well, content in self._subject.pictures if self._subject else ():
            picture = QPixmap()
            picture.loadFromData(content)
            self.pictures.addItem(QListWidgetItem(QIcon(picture), str(well)))
        self._update_buttons()

    def _update_buttons(self) -> None:
        overview, plate, subject = self.overview, self._plate, self._subject
        self.show_plate.setEnabled(plate is not None)
        self.leave_out.setEnabled(plate is not None)
        is_out = overview is not None and plate in overview.left_out
        self.leave_out.setText("Put back" if is_out else "Leave out")
        self.retake.setEnabled(overview is not None and plate in overview.retakes)
        self.label.setEnabled(bool(subject and (subject.group or subject.well)))

    def _label(self) -> None:
        subject, name = self._subject, self.name.currentText()
        if subject and (group := subject.group):
            self._change(lambda campaign: campaign.label_group(group, name))
        elif subject and (well := subject.well):
            self._change(lambda campaign: campaign.label(*well, name))

    def _leave_out(self) -> None:
        if self.overview and (plate := self._plate):
            change = Campaign.put_back if plate in self.overview.left_out else Campaign.leave_out
            self._change(lambda campaign: change(campaign, plate))

    def _open_plate(self) -> None:
        self._with_session(self.plate_wanted.emit)

    def _retake(self) -> None:
        assert self.overview is not None
        folder = self.overview.campaign.folder
        self._with_session(lambda session: self.retake_wanted.emit(session, folder))

    def _with_session(self, then: Callable[[Path], object]) -> None:
        if self.overview and (plate := self._plate):
            self._lane.add(partial(self.overview.campaign.session_of, plate), then)

    def _report(self) -> None:
        assert self.overview is not None
        self._lane.add(
            self.overview.campaign.write_report,
            lambda path: QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))),
        )

"""Next plate: the same settings, for a plate of another name that may lie a little otherwise."""

import re
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QWidget

from ..campaign import Campaign, is_campaign
from ..errors import InputError
from ..plan import name_key
from ..results import SessionView
from ..session import open_session
from .setup import SetupPage, draft
from .setup.places import PlateSection
from .setup.section import entry
from .tasks import Lane
from .widgets import Signal, Text, button, column, row


def keys_after(session: SessionView, campaign: Path | None) -> draft.Keys:
    """A session's plan, without what belonged to that plate alone."""
    plan = session.state.started.close_plan or session.plan
    keys = draft.keys_of(plan)
    if plan.campaign and session.state.start and session.state.start.earlier:
        del keys["model"]
    keys.get("survey", {}).pop("session", None)
    if plan.specimen and plan.specimen.synthetic:
        keys["specimen"].setdefault("synthetic", {})["seed"] = plan.specimen.synthetic.seed + 1
    name = _following(plan.plate_name or "Plate 1")
    if campaign:
        keys["campaign"] = str(campaign)
        taken = {name_key(plate.name) for plate in Campaign(campaign).plates}
        while name_key(name) in taken:
            name = _following(name)
    return keys | {"plate_name": name}


def keys_after_campaign(folder: Path) -> draft.Keys:
    """The same for a campaign's latest plate, or for a session that is to begin a campaign."""
    if not is_campaign(folder):
        session = open_session(folder)
        named = session.plan.campaign
        return keys_after(session, named if named and is_campaign(named) else None)
    campaign = Campaign(folder)
    if not campaign.plates:
        raise InputError(f"{folder} has no plate yet. Choose it as the Campaign under More.")
    return keys_after(open_session(campaign.session_of(campaign.plates[-1].name)), folder)


def _following(name: str) -> str:
    """The name with its last number raised by one."""
    raised = re.sub(r"\d+(?=\D*$)", lambda n: str(int(n[0]) + 1).zfill(len(n[0])), name)
    return raised if raised != name else f"{name} 2"


def begin_campaign(folder: Path, first: Path) -> Path:
    """Make a campaign of a plate that was run without one."""
    Campaign.create(folder).add(first)
    return folder


class NextPlate(QDialog):
    """Asks for the name and the place. `keys` are then the next plate's plan."""

    settings_wanted = Signal()

    def __init__(self, keys: draft.Keys, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Next plate")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.keys = deepcopy(keys)
        self.name = entry("the plate's name", self._rename)
        self.name.setText(keys["plate_name"])
        self.name.setToolTip("In a plate map of several plates, it picks this plate's part")
        self.place = PlateSection()
        self.place.fill(self.keys)
        self.place.edited.connect(self._edit)
        self.start = button("Start", self.accept)
        self.settings = button("Other settings…", self._to_settings, "Such as another plate map")
        cancel = button("Cancel", self.reject)
        for one in (self.start, self.settings, cancel):
            one.setAutoDefault(False)  # Return in a box must not start the stage.
        joins = "The two make a new campaign."
        if campaign := keys.get("campaign"):
            joins = f"It joins the campaign {Path(campaign).name}."
        hint = Text(f"Put the next plate on the stage. It keeps the last one's settings. {joins}")
        naming = row(Text("Name", wrap=False), self.name)
        buttons = row(self.settings, None, cancel, self.start)
        self.setLayout(column(hint, naming, self.place, None, buttons, margin=10))
        self.setMinimumWidth(420)

    def _rename(self) -> None:
        self._edit({"plate_name": self.name.text().strip() or None})

    def _edit(self, values: dict[str, Any]) -> None:
        draft.change(self.keys, values)

    def _to_settings(self) -> None:
        self.settings_wanted.emit()
        self.reject()


def ask_for_next(
    dialog: NextPlate, setup: SetupPage, writer: Lane, first: Path, show_form: Callable[[], object]
) -> None:
    """Show the dialog, and then hand the next plate to the form.

    If its plan names no campaign, the session in `first` begins one.
    """
    setup.fill(dialog.keys)
    dialog.place.stage_wanted.connect(setup.read_stage)

    def go_on(*, and_start: bool) -> None:
        def fill(campaign: Path) -> None:
            show_form()
            setup.fill(dialog.keys | {"campaign": str(campaign)}, and_start=and_start)

        if known := dialog.keys.get("campaign"):
            writer.add(lambda: Path(known), fill)  # Any answers are written first.
        else:
            writer.add(partial(begin_campaign, setup.new_folder("campaign"), first), fill)

    dialog.accepted.connect(lambda: go_on(and_start=True))
    dialog.settings_wanted.connect(lambda: go_on(and_start=False))
    dialog.open()

"""The dialog in which a rig file is made or changed, by driving the microscope by hand."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDialog, QWidget

from ....microscope.inventory import Inventory
from ....microscope.link import loading_notice
from ...tasks import Lane, explain
from ...widgets import Notice, Signal, Text, button, choose_path, column, empty, row, scrolling
from .. import draft
from ..section import Number, show_problems
from .file import Reader, problems_of_rig, write_rig_keys
from .lenses import LensStep
from .steps import DeviceStep, FocusStep, LimitStep, ShutterStep, Step

_LAYOUT_MS = 50
_HOW = (
    'In Micro-Manager, tick "Run pycro-manager server" in Tools > Options, and press Connect. '
    "This window only asks the microscope questions."
)


class RigDialog(QDialog):
    """Edits a rig file's keys. Those that it does not show are kept."""

    saved = Signal(object, object, str)
    """The file, the core's `Inventory` and the channels' group, once the core has been let go."""

    def __init__(self, keys: draft.Keys, path: Path, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Set up the microscope")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.keys = keys
        self.steps: list[Step] = []
        self._path = path
        self._reader = Reader()
        self._lane = Lane(self)
        self._inventory: Inventory | None = None
        self._was_refused = False

        config = keys["connection"].get("config")
        how = loading_notice(Path(config)) if config else _HOW
        self.port = Number("", 65535, self._edit_port)
        self.port.setDecimals(0)
        self.port.setPrefix("port ")
        self.port.setFixedWidth(110)
        self.connect_ = button("Connect", self._connect)
        self.save = button("Save…", self._check, "Write the rig file, and use it in this plan")
        self.save.setEnabled(False)
        cancel = button("Cancel", self.reject)
        for one in (self.connect_, self.save, cancel):
            one.setAutoDefault(False)
        self.problems = Notice()
        self._steps = column()
        self._steps.setSpacing(12)
        self.form = scrolling(column(self._steps, None, margin=2))
        top = row(Text(how), self.port, self.connect_)
        top.setStretch(0, 1)
        self.setLayout(
            column(top, self.form, self.problems, row(None, cancel, self.save), margin=10)
        )
        self.resize(560, 640)
        if config:
            self.port.hide()
        elif isinstance(port := keys["connection"].get("port"), int):
            self.port.setValue(port)

    def done(self, result: int) -> None:
        if not self._lane.closed:
            self._lane.add(self._reader.close)
            self._lane.close()
        super().done(result)

    def _edit_port(self) -> None:
        self.keys["connection"] = {"port": round(self.port.value())}

    def _connect(self) -> None:
        self.problems.say("")
        for part in (self.connect_, self.port):
            part.setEnabled(False)
        work = partial(self._reader.connect, self.keys["connection"])
        self._lane.add(work, self._show_steps, self._not_connected)

    def _not_connected(self, error: BaseException) -> None:
        self._fail(error)
        for part in (self.connect_, self.port):
            part.setEnabled(True)

    def _fail(self, error: BaseException) -> None:
        self.problems.say(explain(error))
        self.connect_.setEnabled(True)
        self.save.setEnabled(self._inventory is not None)

    def _show_steps(self, inventory: Inventory) -> None:
        self._inventory = inventory
        sure = {key: inventory.sure_device(key) for key in inventory.devices}
        self.keys.setdefault("devices", {key: name for key, name in sure.items() if name})
        if inventory.sure_group:
            self.keys.setdefault("channel_group", inventory.sure_group)
        empty(self._steps)
        self.steps = [kind(inventory) for kind in (DeviceStep, LimitStep, FocusStep, ShutterStep)]
        if inventory.devices["objective"] or self.keys.get("objectives"):
            self.steps.append(LensStep(inventory))
        for step in self.steps:
            self._steps.addWidget(step)
            step.fill(self.keys)
            step.edited.connect(self._edit)
            step.read_wanted.connect(self._read)
        self.save.setEnabled(True)

    def _edit(self, values: dict[str, Any]) -> None:
        draft.change(self.keys, values)
        if self._was_refused:
            self._show_problems()

    def _read(
        self, axes: tuple[str, ...], lens: str | None, then: Callable[[list[Any]], object]
    ) -> None:
        self.problems.say("")
        devices = deepcopy(self.keys.get("devices")) or {}
        self._lane.add(partial(self._reader.read, devices, axes, lens), then, self._fail)

    def _show_problems(self) -> Notice | None:
        assert self._inventory is not None
        problems = problems_of_rig(self.keys, self._inventory)
        return show_problems(problems, self.steps, self.problems, draft.first_key)

    def _check(self) -> None:
        if notice := self._show_problems():
            self._was_refused = True
            # The notice has its place only once Qt has made room for it.
            QTimer.singleShot(_LAYOUT_MS, partial(self._scroll_to, notice))
        else:
            files = "Rig files (*.yaml *.yml)"
            choose_path(self, "Save the rig file", self._write, files=files, save_as=self._path)

    def _scroll_to(self, notice: Notice) -> None:
        if not self._lane.closed and notice in [step.problems for step in self.steps]:
            self.form.ensureWidgetVisible(notice)

    def _write(self, path: Path) -> None:
        keys = deepcopy(self.keys)

        def work() -> None:
            write_rig_keys(keys, path)
            self._reader.close()

        def finish(_: None) -> None:
            self.saved.emit(path, self._inventory, keys.get("channel_group", ""))
            self.accept()

        self.save.setEnabled(False)
        self._lane.add(work, finish, self._fail)

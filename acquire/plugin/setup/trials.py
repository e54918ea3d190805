"""What can be tried before a run: the check, a preview, a test shot and a calibration."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QWidget

from ...plan import Plan
from ...report.outlines import NUCLEUS, legend
from ...report.wording import count
from ...session import Calibrated, Forecast, TestShot, calibrate, check, take_test_shot
from ..canvas import Canvas
from ..fields import OUTLINES, Field
from ..runner import Runner
from ..tasks import Lane
from ..widgets import Signal, Text
from . import draft
from .testshot import ShotFindings


class Trials(QObject):
    """Reaches the microscope for the form, and fills `forecast`, `findings` and `cells_found`."""

    told = Signal(object)
    """The widget that has news."""
    refused = Signal(object)
    """The error with which a trial ended."""

    def __init__(
        self, page: QWidget, runner: Runner, canvas: Canvas, lane: Lane, cells_found: Text
    ) -> None:
        super().__init__(page)
        self._page = page
        self._runner = runner
        self._canvas = canvas
        self._lane = lane
        self._cells_found = cells_found
        self._preview: draft.Preview | None = None
        self._outlined_with: object = None
        self.forecast = Text()
        self.forecast.hide()
        self.findings = ShotFindings()

    def reach(self, doing: str, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        """Do `work` unless the microscope is in use, and give its result to `then`."""
        if not self._runner.doing:
            self._runner.start(doing, work, then, self.refused.emit)

    def forget_preview(self) -> None:
        """Its field was of another microscope."""
        self._preview = None

    def check(self, plan: Plan, out: Path) -> None:
        """Show the forecast of a run into this folder."""

        def tell(forecast: Forecast) -> None:
            lines = (re.sub(r"^(\w+) +", r"\1: ", line) for line in str(forecast).splitlines())
            lines = (re.sub(r"^ +", "• ", line) for line in lines)
            moved = "" if forecast.rig.loading_can_move else " Nothing has moved."
            self.forecast.setText("\n".join([*lines, f"No problems found.{moved}"]))
            self.forecast.show()
            self.told.emit(self.forecast)

        self.reach("Checking the microscope…", partial(check, plan, out=out), tell)

    def preview(self, plan: Plan, well: str) -> None:
        """Image one field, and outline its cells."""
        runner = self._runner
        confirm = partial(runner.confirm, f"Of this plan, only one field of {well} will be imaged.")
        work = partial(draft.take_preview, plan, well, confirm, runner.stop_with)
        self.reach("Imaging one field…", work, partial(self._show, plan))

    def test_shot(self, plan: Plan, well: str | None, out: Path) -> None:
        """Take a test shot, and show its findings and its field."""

        def tell(shot: TestShot) -> None:
            self.findings.tell(shot)
            self.told.emit(self.findings)
            if shot.pixels:
                self._show(plan, draft.Preview(shot.title, shot.started, shot.pixels))

        confirm = partial(self._runner.confirm, "The test shot visits one well.")
        work = partial(
            take_test_shot, plan, out, well=well, confirm=confirm, stop_with=self._runner.stop_with
        )
        self.findings.hide()
        self.reach("Taking a test shot…", work, tell)

    def calibrate(
        self, plan: Plan, well: str | None, out: Path, then: Callable[[Calibrated, Path], object]
    ) -> None:
        """Measure the aim between two objectives. `then` gets it, with the file that holds it."""
        runner = self._runner
        file = out / "alignment.yaml"

        def work() -> Calibrated:
            out.parent.mkdir(parents=True, exist_ok=True)
            confirm = partial(runner.confirm, "The calibration visits one well.")
            found = calibrate(
                plan, well=well, confirm=confirm, ask=runner.request, stop_with=runner.stop_with
            )
            out.mkdir()
            found.save(file)
            return found

        self.reach("Calibrating…", work, lambda found: then(found, file))

    def outline(self, plan: Plan) -> None:
        """Outline the previewed field again, if the plan's settings for that have changed."""

        def show(field: Field) -> None:
            if self._page.isVisible():
                self._canvas.show(field)
            has_rings = bool(np.any(field.pixels.get(OUTLINES) == NUCLEUS))
            rings = f" {legend(has_rings)}" * has_rings
            self._cells_found.setText(
                f"{count(field.cells, 'cell')} found. Another width needs no new image.{rings}"
            )
            self._cells_found.show()
            self.told.emit(self._cells_found)

        if self._preview and plan.segmentation != self._outlined_with and not self._lane.closed:
            self._outlined_with = plan.segmentation
            self._lane.add(partial(self._preview.outlined, plan), show)

    def _show(self, plan: Plan, preview: draft.Preview) -> None:
        self._preview = preview
        self._outlined_with = None
        self.outline(plan)

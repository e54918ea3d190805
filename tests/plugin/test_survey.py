"""A survey in the form, its map on the canvas, and the close run that follows."""

import pytest

from nextfield.acquire.microscope.link import open_link
from support.microscope import MOVES
from support.survey import film_plan, lab_with_cells


def test_a_click_on_the_map_removes_a_target_and_the_close_run_takes_the_rest(
    user, no_report, write_plan
):

    plate = {"shape": [160, 160], "cells_per_field": 0.2, "controls_per_class": 0}
    user.load(write_plan(plate, plate="6-well", exclude=["B01-B03"], fields_per_well=None))
    dock = user.dock
    setup, page = dock.setup, dock.watch.overview
    user.choose(setup.survey.objective, "image at 40x")
    user.choose(setup.survey.wide, "survey at 10x")
    user.type(setup.survey.cells, "4")
    user.settle()
    assert setup.review.plan.survey.model_dump(exclude_defaults=True) == {
        "objective": "10x",
        "cells_per_well": 4,
    }
    user.click(setup.start)
    user.wait(lambda: dock.session)
    live = dock._live
    live.subscribe(lambda event: getattr(event, "well", "") == "A03" and live.stop())
    user.await_end()

    user.click_well(page.plate, "A01")
    before = dock.session.targets.query("well == 'A01'")
    user.wait(lambda: user.caption.startswith(f"The survey of A01: {len(before)} targets"))
    assert user.shown("cell outlines").any()
    target, place = before.iloc[0], dock._canvas._field.place
    user.click_canvas(target.x_um - place.x_um, target.y_um - place.y_um)
    user.wait(lambda: target.x_um not in dock.session.targets["x_um"].tolist())

    user.click(dock.resume)
    user.wait(lambda: dock.session.plan.objective == "40x")
    user.await_end()
    assert len(dock.session.targets) > 9
    assert target.x_um not in dock.session.targets["x_um"].tolist()
    user.click_well(page.plate, "A02")
    user.wait(lambda: user.caption.startswith("The survey of A02"))
    assert "click" not in user.caption


def test_a_person_changes_the_objective_for_the_calibration_and_for_the_run(
    user, no_report, tmp_path, monkeypatch
):
    lab, plan = lab_with_cells(tmp_path, mounting={"offsets_um": {"40x": [12, 5]}})
    monkeypatch.setattr(
        "nextfield.acquire.microscope.core.open_link", lambda rig, _=None: open_link(rig, lab)
    )

    def change_to(objective):
        lab.real.setStateLabel("Turret", objective)
        lab.real.setPosition("Drive", 20)

    plan.save(tmp_path / "plan.yaml")
    user.load(tmp_path / "plan.yaml")
    dock, survey = user.dock, user.dock.setup.survey
    user.click(survey.calibrate)
    user.click(user.confirmation().agree)
    request = user.request()
    assert "Change to the objective 40x" in request.task.text() and lab.z() == -150
    change_to("40x")
    user.click(request.agree)
    user.click(user.confirmation().agree)
    user.wait(lambda: "Put the wide lens back" in survey.aim.text() and not dock.runner.doing)
    user.settle()
    offset_um = dock.setup.review.plan.alignment.offsets_um["40x"]
    assert offset_um == pytest.approx((12, 5, 0), abs=1)

    change_to("10x")
    user.click(dock.setup.start)
    user.click(user.confirmation().agree)
    user.wait(lambda: "objective" in dock.status.text() and dock.pause.text() == "Resume")
    assert (lab.z(), lab.lit()) == (-150, [])
    lab.calls.clear()
    change_to("40x")
    user.click(dock.pause)
    dialog = user.confirmation()
    assert "40x" in dialog.forecast.toPlainText() and not lab.made(*MOVES, "snapImage")
    user.click(dialog.agree)
    user.wait(lambda: dock.session.plan.objective == "40x")
    user.await_end()
    assert set(dock.session.targets["status"]) == {"found"}


def test_the_targets_are_filmed_and_their_map_is_still_shown(user, no_report, tmp_path):
    keys = {"time": {"duration_s": 40, "interval_s": 20}, "exclude": ["A02-A03", "B01-B03"]}
    gate = {"intensity.GFP.cytoplasm": [0.6, None]}
    film_plan(cells_where=gate, **keys).save(tmp_path / "plan.yaml")
    user.load(tmp_path / "plan.yaml")
    dock = user.dock
    user.click(dock.setup.start)
    user.wait(lambda: dock.session and dock.session.plan.objective == "40x")
    user.await_end()

    assert dock.session.time_course["round"].tolist() == [0, 1, 2]
    user.click_well(dock.watch.overview.plate, "A01")
    user.wait(lambda: "A01" in user.caption)
    assert dock.watch.overview.fields.findText("survey map") >= 0

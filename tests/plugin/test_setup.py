"""The form, and a real rig behind it."""

import pytest
import yaml

from nextfield.acquire.microscope.link import open_link
from nextfield.acquire.plan import AutoExposure, Plan, Stack
from nextfield.acquire.session import open_session
from support.microscope import MOVES, PLAN, Lab, write_list, write_rig
from support.slide import Slide


@pytest.fixture
def lab(no_report, tmp_path, monkeypatch):
    """A rig that is not the demo, whose core records its calls."""
    lab = Lab(tmp_path)
    for module in ("microscope.core", "plugin.setup.draft"):
        monkeypatch.setattr(
            f"nextfield.acquire.{module}.open_link", lambda rig, _=None: open_link(rig, lab)
        )
    return lab


def lab_plan(folder, rig=None, **changes):
    keys = PLAN | {"microscope": str(write_rig(folder, **rig or {})), "strategy": "scan"} | changes
    (folder / "lab.yaml").write_text(yaml.safe_dump(keys), encoding="utf-8")
    return folder / "lab.yaml"


def saved(user, path):
    user.click(user.dock.setup.save_plan)
    user.pick(path)
    user.wait(path.exists)
    return Plan.load(path)


def problems(user):
    user.settle()
    sections = user.dock.setup.sections
    return {one.owns[0]: one.problems.text() for one in sections if one.problems.text()}


def test_a_plan_is_made_for_a_real_rig_without_moving_it(user, lab, tmp_path):
    setup = user.dock.setup
    user.choose(setup.rig.rig, "Choose a rig file…")
    user.pick(write_rig(tmp_path))
    user.click(setup.rig.connect_)
    user.wait(lambda: "Laser" in setup.channels.presets)
    user.choose(setup.channels.rows[0].preset, "GFP")
    user.type(setup.channels.rows[0].exposure, "12,5")
    user.click(setup.channels.add)
    user.choose(setup.channels.rows[2].preset, "Laser")
    user.type(setup.channels.rows[2].name, "LAMP1")
    user.click(setup.channels.rows[1].remove)
    for boxes, (well, place) in zip(setup.plate.centres, PLAN["calibration"].items(), strict=True):
        lab.push(*place)
        user.type(boxes[0], well)
        user.click(boxes[0].parentWidget().layout().itemAt(3).widget())
        user.wait(lambda boxes=boxes: boxes[2].text() and setup.isEnabled())
    user.settle()

    controls = setup.controls
    user.click_well(controls.plate, "B02")
    assert "Type a class" in controls.problems.text()
    user.type(controls.name, "nucleus")
    user.drag(controls.plate, "B02", "E05", "C03")
    user.type(controls.name, "nuc")
    user.click_well(controls.plate, "G11")
    user.click(controls.erase)
    user.click_well(controls.plate, "C03")
    user.click(controls.exclude)
    user.drag(controls.plate, "H11", "H12")
    assert setup.stop.by_worth.isChecked()
    user.click(setup.stop.by_time)
    assert setup.stop.keys["stop"] == {"seconds": 1800, "error_cost_wells": 12}
    user.click(setup.stop.by_error)
    assert not setup.stop.by_worth.isChecked()
    user.type(setup.stop.minutes, "20")
    user.type(setup.stop.error, "2.5")

    plan = saved(user, tmp_path / "made.yaml")
    assert (plan.microscope, plan.specimen) == (str(tmp_path / "rig.yaml"), None)
    assert [(c.name, c.preset, c.exposure_ms, c.role) for c in plan.channels] == [
        ("GFP", "GFP", 12.5, "pattern"),
        ("LAMP1", "Laser", AutoExposure(), "reference"),
    ]
    assert plan.calibration["C10"].x_um == pytest.approx(81000, abs=0.1)
    assert plan.labels.wells == dict.fromkeys(["B02", "B03", "C02"], "nucleus") | {"G11": "nuc"}
    assert plan.exclude == ("H11", "H12")
    assert (plan.stop.expected_error, plan.stop.seconds) == (0.025, 1200)
    user.click(setup.check)
    user.wait(lambda: "No problems found" in setup.forecast.text())
    assert not lab.made(*MOVES, "snapImage")


def test_presets_that_arrive_late_leave_the_row_in_which_the_user_types(user):
    channels = user.dock.setup.channels
    line, chosen = channels.rows[0], channels.rows[0].preset.currentText()
    user.type(line.name, "half a na")
    channels.offer(["one", "two"])
    user.idle(0)
    assert channels.rows[0] is line and line.name.hasFocus()
    assert (line.name.text(), line.preset.currentText()) == ("half a na", chosen)
    assert line.preset.findText("two") >= 0


def test_loading_and_saving_keeps_every_key_and_problems_show_in_place(user, write_plan, tmp_path):
    setup = user.dock.setup
    path = write_plan(
        seed=7,
        stop={"expected_error": 0.00012345, "min_gain_per_s": None},
        strategy={"name": "expected-error", "loss": "log"},
        features="SLF7",
        channels=[{"name": "FITC", "exposure_ms": 0.12345, "always": True}],
    )
    user.load(path)
    assert setup.others.text().endswith("kept: seed, features, allow_for_focus.")
    assert saved(user, tmp_path / "same.yaml") == Plan.load(path)

    (tmp_path / "map.csv").write_text("Well;gene;dose\na1;golgi;1\nb2;er;2\n", encoding="utf-8")
    user.click(setup.plate_map.load)
    user.pick(tmp_path / "map.csv")
    user.click(setup.channels.add)
    user.choose(setup.channels.rows[1].role, "pattern")
    user.type(setup.channels.rows[1].name, "second")
    user.wait(lambda: setup.channels.presets)
    user.choose(setup.channels.rows[1].preset, "Cy5")
    found = problems(user)
    assert found.keys() == {"channels"}
    assert "all have role: pattern" in found["channels"]
    user.click(setup.start)
    user.settle()
    assert not user.dock.runner.doing

    user.choose(setup.plate_map.classes, "gene")
    user.click(setup.channels.rows[1].remove)
    assert not problems(user)
    assert setup.controls.controls == {"A01": "golgi", "B02": "er"}
    assert setup.review.plan.channels == Plan.load(path).channels

    write_list(tmp_path, [("left", 0, 0, {}), ("right", 900, 0, {})], "XY")
    user.choose(setup.plate.plate, "Choose a position list…")
    user.pick(tmp_path / "list.pos")
    assert "A01, B02 cannot be imaged" in problems(user)["labels"]
    assert list(setup.controls.plate.places) == ["left", "right"]

    user.load(write_plan(channels=5, stop={"seconds": "soon"}, plate="97", microscope=3, sed=1))
    assert problems(user).keys() == {"channels", "stop", "plate"}
    assert "Did you mean 'seed'?" in setup.problems.text()


def test_the_preview_outlines_cells_again_without_another_image(user, write_plan, monkeypatch):
    setup = user.dock.setup
    user.load(write_plan())
    user.type(setup.cells.well, "b3")
    user.click(setup.cells.preview)
    user.wait(lambda: user.caption == "Preview of B03, a spare field")
    outlines = user.shown("cell outlines")
    assert outlines.any()
    monkeypatch.delattr("nextfield.acquire.plugin.setup.draft.preview_field")
    user.type(setup.cells.diameter, "3")
    user.wait(lambda: (user.shown("cell outlines") != outlines).any())
    assert not user.notifications


def test_a_real_rig_moves_only_once_confirmed(user, lab, tmp_path):
    dock, setup = user.dock, user.dock.setup
    user.load(lab_plan(tmp_path, {"limits": {"x_um": [0, 5000]}}))
    user.click(setup.start)
    user.wait(lambda: user.notifications and not dock.runner.doing)
    assert "limits.x_um" in problems(user)["plate"]

    user.load(lab_plan(tmp_path, {"travel": {"settle_s": 0.1}}))
    for control, key, shown in (
        (setup.cells.preview, "Escape", "only, at 1 field, which the run does not use"),
        (setup.start, "Return", "96, with 192 fields"),
    ):
        user.click(control)
        dialog = user.confirmation()
        assert shown in dialog.forecast.toPlainText()
        dialog.activateWindow()
        user.wait(dialog.isActiveWindow)
        user.press(key)
        user.wait(lambda: not dock.runner.doing)
        user.refocus()
    assert not lab.made(*MOVES, "snapImage")
    assert not (tmp_path / "nextfield").exists()

    user.click(setup.start)
    user.click(user.confirmation().agree)
    user.await_images(2)
    user.click(dock.stop)
    user.await_end()
    moves = len(lab.made(*MOVES))
    user.click(dock.resume)
    user.confirmation()
    user.close_dock()
    user.wait(lambda: not dock.runner.doing)
    assert len(lab.made(*MOVES)) == moves > 0


def test_the_test_shot_asks_first_and_shows_what_it_found(user, lab, tmp_path):
    dock, setup, slide = user.dock, user.dock.setup, Slide(lab)
    slide.counts_per_ms["GFP"] = 0
    user.load(lab_plan(tmp_path, labels={"B03": "one"}))
    user.click(setup.test_shot)
    dialog = user.confirmation()
    assert "B03 only" in dialog.forecast.toPlainText()
    user.click(dialog.cancel)
    user.wait(lambda: not dock.runner.doing)
    assert not lab.made(*MOVES, "snapImage")
    assert not (tmp_path / "nextfield").exists()

    user.click(setup.test_shot)
    user.click(user.confirmation().agree)
    user.wait(lambda: user.caption == "Test shot of B03 (one)")
    assert user.shown("cell outlines").any()
    assert user.viewer.camera.center[1:] == pytest.approx((80, 96), abs=1)
    assert setup.findings.isVisible()
    assert "failed (light)" in setup.findings.verdict.text()
    assert "preset GFP" in setup.findings.trouble.text()
    assert len(list((tmp_path / "nextfield").glob("test-shot-*/test-shot.png"))) == 1


def test_faults_name_the_remedy_and_leave_the_light_off(user, lab, tmp_path):
    dock = user.dock
    lit_by_preset = [{"name": "Laser", "exposure_ms": 50}]
    user.load(lab_plan(tmp_path, {"retries": 0}, channels=lit_by_preset))
    turns = []
    lab.before("snapImage", lambda: turns.append(lab.lit()))
    user.click(dock.setup.start)
    user.click(user.confirmation().agree)
    user.await_images(1)

    lab.real.setState("Turret", 2)
    user.wait(lambda: dock.status.text() == "Paused")
    assert dock.watch.overview.notice.text().split("\n")[0] in user.notifications.pop()
    assert not lab.lit()
    lab.real.setState("Turret", 1)
    lab.fail("snapImage")
    user.click(dock.pause)
    user.await_end()
    assert dock.session.summary["stop_reason"] == "error"
    assert dock.session.state.stopped.message in user.notifications.pop()
    assert not lab.lit()

    lab.faults.clear()
    taken = len(dock.session.images)
    user.click(dock.resume)
    user.click(user.confirmation().agree)
    user.await_images(taken + 1)
    user.close_dock()
    user.wait(lambda: not dock.runner.doing)
    assert "Laser" in turns[0]
    assert not lab.lit()
    assert open_session(dock.session.folder).summary["stop_reason"] == "stopped"


def test_the_user_is_told_that_loading_a_configuration_can_move_the_rig(user, tmp_path):
    user.choose(user.dock.setup.rig.rig, "Choose a rig file…")
    user.pick(write_rig(tmp_path))
    user.click(user.dock.setup.rig.connect_)
    user.wait(lambda: "Laser" in user.dock.setup.channels.presets)
    assert "Loading lab.cfg, which can move the microscope" in user.notifications[0]


def test_the_form_proposes_auto_and_a_stack_is_run_and_shown_with_its_slider(
    user, no_report, write_plan, tmp_path
):
    assert [one.exposure_ms for one in saved(user, tmp_path / "new.yaml").channels] == [
        AutoExposure()
    ] * 2
    user.load(write_plan({"shape": [128, 128]}, plate="6-well", fields_per_well=1))
    line = next(one for one in user.dock.setup.sections if "channels" in one.owns).rows[0]
    user.type(line.exposure, "0")
    user.click(line.stack)
    user.choose(line.measure, "sharpest")
    plan = saved(user, tmp_path / "stack.yaml")
    assert (plan.pattern.auto, plan.pattern.z) == (
        AutoExposure(),
        Stack(range_um=8, step_um=2, measure="sharpest"),
    )

    user.dock.setup.out.setText(str(tmp_path))
    user.dock.start(plan)
    user.await_end()
    user.wait(lambda: user.viewer.layers["GFP"].data.shape == (5, 128, 128))
    dims = user.viewer.dims
    assert (dims.nsteps[0], dims.point[0], dims.axis_labels[0]) == (5, 0, "z")
    assert user.viewer.layers["DNA"].ndim == 2
    assert " ms" in user.caption

"""A rig file is made in the window, by driving the microscope by hand."""

import pytest

from nextfield.acquire.microscope import load_rig
from nextfield.acquire.microscope.link import HeldLink
from support.microscope import CORNERS, MOVES, PLAN, Lab, write_rig


@pytest.fixture
def lab(user, tmp_path, monkeypatch):
    """Stands in for every connection that the window makes."""
    lab = Lab(tmp_path)
    for name in ("plugin.setup.rig.file.ChildLink", "microscope.core.open_link"):
        monkeypatch.setattr(f"nextfield.acquire.{name}", lambda *_: HeldLink(lab, 5))
    return lab


def connected(user):
    from nextfield.acquire.plugin.setup.rig import RigDialog

    user.click(user.dock.setup.rig.set_up)
    dialog = user.dialog(RigDialog)
    user.click(dialog.connect_)
    user.wait(lambda: dialog.steps)
    return dialog


def read_at(user, lab, reading, x_um, y_um, z_um):
    lab.push(x_um, y_um)
    lab.real.setPosition("Drive", z_um)
    before = reading.values
    user.click(reading.read)
    user.wait(lambda: reading.values != before)


def save(user, dialog, path):
    user.click(dialog.save)
    assert "".join(part.problems.text() for part in (dialog, *dialog.steps)) == ""
    user.pick(path)
    user.wait(lambda: user.dock.setup.keys["microscope"] == str(path))
    user.refocus()
    return load_rig(path)


def test_a_rig_is_set_up_from_nothing_and_passes_its_check(user, lab, tmp_path):
    setup = user.dock.setup
    dialog = connected(user)
    devices, limits, focus, shutters, _ = dialog.steps
    user.click(limits.ends["x_um"].readings[0].read)
    user.wait(lambda: "Choose the stage" in dialog.problems.text())
    user.choose(devices.devices["xy"], "Stage")
    user.choose(devices.devices["z"], "Drive")
    user.click(dialog.save)
    assert limits.problems.text().count("is not set") == 3
    assert "Laser, Dia" in shutters.problems.text()

    for end, place in enumerate([(105000, -5000, -200), (-5000, 70000, 100)]):
        for key in ("x_um", "y_um", "z_um"):
            read_at(user, lab, limits.ends[key].readings[end], *place)
    user.choose(focus.method, "follow points that I focus now")
    assert (limits.problems.text(), "towards_sample" in focus.problems.text()) == ("", True)
    user.choose(focus.direction, "Z rises")
    for point, place in zip(focus.points, CORNERS, strict=False):
        read_at(user, lab, point, *place)
    user.choose(shutters.roles["Laser"], "the light must pass it: keep it open")
    for name in ("Laser", "Dia"):
        user.choose(shutters.roles[name], "another light: off unless a channel uses it")
    rig = save(user, dialog, tmp_path / "made.yaml")

    assert (rig.connection.port, rig.devices.camera, rig.devices.z) == (4827, "Cam", "Drive")
    assert rig.limits.x_um == pytest.approx((-5000, 105000), abs=0.1)
    assert rig.limits.z_um == (-200, 100)
    assert [point.z_um for point in rig.focus.points] == [10, 20, 30]
    assert (rig.shutters.path, rig.shutters.also_close) == ((), ("Laser", "Dia"))
    assert [channel["name"] for channel in setup.keys["channels"]] == ["protein", "DNA"]
    user.choose(setup.channels.rows[0].preset, "GFP")
    for boxes, (well, place) in zip(setup.plate.centres, PLAN["calibration"].items(), strict=True):
        for box, text in zip(boxes, (well, *place), strict=True):
            user.type(box, str(text))
    user.click(setup.check)
    user.wait(lambda: "No problems found" in setup.forecast.text() or user.notifications)
    assert not user.notifications
    assert not lab.made(*MOVES, "snapImage")


def test_new_focus_points_leave_the_rest_of_a_rig_file_as_it_was(user, lab, tmp_path):
    path = write_rig(tmp_path, focus={"method": "surface", "points": CORNERS}, retries=5)
    user.choose(user.dock.setup.rig.rig, "Choose a rig file…")
    user.pick(path)
    dialog = connected(user)
    read_at(user, lab, dialog.steps[2].points[1], 99000, 0, 25)
    (tmp_path / "elsewhere").mkdir()
    rig = save(user, dialog, tmp_path / "elsewhere" / "new.yaml")

    before = load_rig(path)
    assert [point.z_um for point in rig.focus.points] == [10, 25, 30]
    assert rig.focus.lock == before.focus.lock
    changed = {"focus", "channel_group"}
    assert rig.model_dump(exclude=changed) == before.model_dump(exclude=changed)


def test_each_objective_gets_the_limits_that_were_read_under_it(user, lab, tmp_path):
    path = write_rig(tmp_path, focus={"method": "surface", "points": CORNERS})
    user.choose(user.dock.setup.rig.rig, "Choose a rig file…")
    user.pick(path)
    dialog = connected(user)
    step = dialog.steps[-1]
    user.choose(dialog.steps[0].devices["objective"], "Turret")
    wide, close = lab.real.getStateLabels("Turret")[:2]
    for label, medium, top_um in [(wide, "dry", 100), (close, "oil, water or silicone", 60)]:
        lab.real.setStateLabel("Turret", label)
        user.click(step.add)
        user.wait(lambda label=label: label in step.lenses)
        lens = step.lenses[label]
        user.choose(lens.medium, medium)
        lens.pixel_size.setValue(top_um / 100)
        for reading, z_um in zip(lens.ends["z_um"].readings, (top_um, -200), strict=True):
            read_at(user, lab, reading, 0, 0, z_um)
    read_at(user, lab, lens.ends["x_um"].readings[0], 14000, 0, 0)
    user.click(dialog.save)
    assert step.problems.text().splitlines() == [
        f"objectives: {close}: X has only one end. Read the other too.",
        f"objectives: {close}: the medium must follow it, so give moves of at most 500 µm or so.",
        "nosepiece: read the Z at which every lens clears the plate.",
    ]
    user.wait(lambda: not step.problems.visibleRegion().isEmpty())
    read_at(user, lab, lens.ends["x_um"].readings[1], 100000, 0, 0)
    lens.step.setValue(500)

    user.click(step.lenses[wide].ends["z_um"].readings[0].read)
    user.wait(lambda: f"Put {wide} there" in dialog.problems.text())
    user.click(step.add)
    user.wait(lambda: "listed already" in step.problems.text())
    read_at(user, lab, step.clear_height, 0, 0, 50)
    user.click(dialog.save)
    assert "nearer to the sample" in step.problems.text()
    read_at(user, lab, step.clear_height, 0, 0, -150)
    rig = save(user, dialog, tmp_path / "lenses.yaml")

    dry, oil = rig.under(wide), rig.under(close)
    assert (dry.limits.z_um, dry.pixel_size_um, dry.immersion) == ((-200, 100), 1, False)
    assert (oil.limits.z_um, oil.pixel_size_um, oil.immersion) == ((-200, 60), 0.6, True)
    assert (dry.travel.step_um, oil.travel.step_um) == (None, 500)
    assert oil.limits.x_um == pytest.approx((14000, 100000), abs=0.1)
    assert (dry.limits.x_um, oil.limits.y_um) == (rig.limits.x_um, rig.limits.y_um)
    assert rig.nosepiece.z_um == -150

    user.wait(lambda: user.dock.setup.survey.objective.findData(close) > 0)
    dialog = connected(user)
    media = [lens.medium.currentData() for lens in dialog.steps[-1].lenses.values()]
    assert media == ["dry", "immersion"]
    user.click(dialog.steps[-1].lenses[close].remove)
    again = save(user, dialog, tmp_path / "one.yaml")
    assert again.objectives == {wide: rig.objectives[wide]}

"""Running, pausing and closing."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire.report.colours import class_colours
from nextfield.acquire.session import Session, demo_plan, open_session


@pytest.fixture
def running(user, no_report, write_plan, monkeypatch):
    """A run that has begun, and would last a quarter of a minute."""
    monkeypatch.setattr("nextfield.acquire.plugin.runner.SPEED", 2)
    user.load(write_plan())
    user.click(user.dock.setup.start)
    user.await_images(2)
    return user.dock.session


def test_the_demo_is_one_click_and_ends_with_the_calls_on_show(user, tmp_path, monkeypatch):
    dock, small = (
        user.dock,
        demo_plan().with_changes(plate="24-well", fields_per_well=4, allow_for_focus=False),
    )
    dock.setup.question = replace(dock.setup.question, demo=lambda: small)
    user.click(dock.setup.demo)
    user.await_end()

    session, page = dock.session, dock.watch.overview
    assert session.plan == small
    assert session.folder.parent == tmp_path / "nextfield"
    assert (session.folder / "report.html").is_file()
    assert session.summary["stop_reason"] in ("expected_error", "min_gain_per_s")
    assert session.summary["message"] in page.reason.text()
    assert "for a plain scan of 4 fields a well in" in page.reason.text()
    assert not page.time_left.isVisible()
    assert not user.notifications

    calls = pd.read_csv(session.folder / "calls.csv").dropna(subset="call")
    colours, looks = class_colours(session.classes), page.plate.looks
    assert len(calls) > 20
    assert [looks[well].colour for well in calls.well] == [colours[call] for call in calls.call]
    unknown = calls[calls.status != "control"].sort_values("confidence")
    shades = [looks[well].strength for well in unknown.well]
    assert shades == sorted(shades)
    assert shades[0] < shades[-1]
    assert set(colours) <= {text for _, text in page.legend.entries}
    assert page.plot.curve[-1][1] == session.summary["expected_error"] < page.plot.curve[0][1]

    for theme in ("light", "dark"):
        user.viewer.theme = theme
        for tab in ("Set up", "Label", "Replay", "Watch"):
            user.tab(tab)
            least = user.window.minimumSizeHint()
            assert least.width() <= 1366
            assert least.height() <= 700
        user.idle(0.05)
        well = unknown.well.iloc[-1]
        box = page.plate.box_of(well)
        picture = page.plate.grab(box.toRect()).toImage()
        drawn = picture.pixelColor(picture.width() // 5, picture.height() // 2).getRgb()[:3]
        assert drawn == pytest.approx(tuple(bytes.fromhex(looks[well].colour[1:])), abs=12)


def test_a_pause_holds_the_run_with_its_latest_field_on_show(user, running):
    dock, page = user.dock, user.dock.watch.overview
    user.wait(lambda: page.snapshot.decision.reason in page.reason.text())
    assert not dock.setup.start.isEnabled()
    user.click(dock.pause)
    user.wait(lambda: dock.status.text() == "Paused")
    taken = len(running.images)
    user.idle(1)
    assert len(running.images) == taken

    last = list(running.state.progress.images.values())[-1]
    user.wait(lambda: user.caption == f"{last.well}, field {last.field}")
    user.wait(lambda: np.array_equal(user.shown(last.channel), running.image(last)))
    assert page.plate.stage == last.well
    assert user.shown("cell outlines").any()
    layers, pixel_um = user.viewer.layers, running.state.started.optics.pixel_size_um
    assert [layers[name].colormap.name for name in ("GFP", "DNA")] == ["green", "bop blue"]
    user.wait(lambda: all(layer.visible for layer in layers))
    assert all(tuple(layer.scale) == (pixel_um, pixel_um) for layer in layers)

    user.click(dock.pause)
    user.await_images(taken + 2)
    user.click(dock.stop)
    user.await_end()
    assert running.summary["stop_reason"] == "stopped"
    assert len(running.images) < 48
    assert len(layers) == 3
    assert dock.resume.isVisible()


def test_a_run_in_real_time_shows_the_time_that_is_left(user, no_report, write_plan, monkeypatch):
    monkeypatch.setattr("nextfield.acquire.plugin.dock.Session", partial(Session, real_time=True))
    page = user.dock.watch.overview
    user.load(write_plan())
    user.click(user.dock.setup.start)

    user.wait(lambda: page.time_left.isVisible() and " left" in page.time_left.text())
    assert page.time_left.text().endswith("It stops once every field is imaged.")

    user.click(user.dock.stop)
    user.await_end()
    user.wait(lambda: not page.time_left.isVisible())
    assert "the run is unfinished" in page.reason.text()


@pytest.mark.parametrize("closed", ["dock", "window"])
def test_closing_in_mid_run_leaves_a_session_that_resumes(user, running, finished, closed):
    if closed == "dock":
        user.click(user.dock.pause)
        user.wait(lambda: user.dock.status.text() == "Paused")
        runner = user.dock.runner
        user.close_dock()
        user.wait(lambda: not runner.doing)
    else:
        user.window.showMinimized()
        user.window.showNormal()
        assert not running.ended
        user.close_window()
    assert running.ended
    stored = open_session(running.folder)
    assert stored.summary["stop_reason"] == "stopped"
    assert 2 <= len(stored.images) < 48

    resumed = Session.reopen(running.folder, report=False).run()
    pd.testing.assert_frame_equal(resumed.calls, open_session(finished).calls)

"""Stored sessions: the reader, the slider, resuming and the results."""

import numpy as np
import pytest

from nextfield.acquire.plan import Plan, read_positions
from nextfield.acquire.report.colours import class_colours
from nextfield.acquire.session import Session, StoredSession, open_session
from support.runs import offline_run, small_plan
from support.specimens import recorded_plan


def test_a_dropped_folder_winds_back_and_reads_only_the_images_shown(user, finished, monkeypatch):
    stored, read, image = open_session(finished), [], StoredSession.image
    monkeypatch.setattr(StoredSession, "image", lambda s, e: (read.append(e), image(s, e))[1])
    user.drop(finished)
    user.await_end()
    watch, page = user.dock.watch, user.dock.watch.overview
    assert watch.slider.isVisible()
    assert watch.slider.value() == watch.slider.maximum() == 48
    user.wait(lambda: user.shown("GFP").any())
    assert {one.number for one in read} == {46, 47}

    user.click(watch.slider, watch.slider.rect().topLeft())
    watch.slider.setFocus()
    for key in ("Home", "PageUp", "PageUp", "Right", "Right"):
        user.press(key)
    user.click(watch.earlier)
    user.wait(lambda: page.snapshot.step == 21)
    then, decision = stored.at(21), stored.decisions[20]
    colours = class_colours(stored.classes)
    assert [page.plate.looks[well].colour for well in then.calls.well] == [
        colours.get(call) for call in then.calls.call
    ]
    assert (then.calls.status == "not imaged").any()
    assert page.plate.stage == decision.well
    assert decision.reason in page.reason.text()
    assert page.plot.curve[-1] == (then.summary["seconds"], then.summary["expected_error"])
    # The field's second channel had not been taken, so its layer is dark.
    taken = stored.state.progress.images[20]
    assert np.array_equal(user.shown(taken.channel), image(stored, taken))
    assert not user.shown(stored.decisions[21].channel).any()


def test_a_click_on_a_well_shows_its_fields_and_probabilities(user, finished):
    user.drop(finished)
    user.await_end()
    page, session = user.dock.watch.overview, user.dock.session
    well = session.calls.query("status != 'control'").iloc[0]
    user.click_well(page.plate, well.well)
    assert page.well_title.text() == f"{well.well}: {well.status}"
    assert [(chance, name) for chance, name, _ in page.chances.bars] == sorted(
        ((well[f"p_{name}"], name) for name in session.classes), reverse=True
    )
    user.shown("GFP")
    user.viewer.layers["GFP"].contrast_limits = (5, 50)
    user.viewer.layers.remove("DNA")
    user.choose(page.fields, "field 1")
    progress = session.state.progress
    for channel, number in progress.visits[well.well, 1].items():
        assert np.array_equal(user.shown(channel), session.image(progress.images[number]))
    assert user.viewer.layers["GFP"].contrast_limits == [5, 50]
    user.click(page.back)
    assert page.plot.isVisible()


def test_the_reader_opens_the_dock_and_a_cut_session_resumes(bare_user, write_plan, tmp_path):
    user, folder = bare_user, tmp_path / "cut"
    with Session(write_plan(), folder, report=False) as session:
        for _ in range(30):
            session.step()
    # As a crash leaves it: no last events, half a line, and a lost image.
    lines = (folder / "log.jsonl").read_bytes().splitlines(keepends=True)
    (folder / "log.jsonl").write_bytes(b"".join(lines[:-2]) + lines[-2][:20])
    sorted((folder / "images").iterdir())[-1].unlink()

    user.viewer.open(folder, plugin="nextfield")
    (user.dock,) = user.viewer.window.dock_widgets.values()
    user.await_end()
    user.wait(lambda: "missing or damaged" in user.caption)
    assert any("was cut off" in text for text in user.notifications)
    user.click(user.dock.resume)
    user.await_images(48)
    user.await_end()
    assert open_session(folder).summary["stop_reason"] == "complete"
    assert not user.dock.resume.isVisible()


def test_a_screens_hits_have_a_colour_of_their_own(user, write_plan, tmp_path):
    screen = {"classes": None, "screen": {"controls": 6, "strong": 2, "weak": 0}}
    plan = write_plan(screen, negative="negative", fields_per_well=4)
    session = Session(plan, tmp_path / "s", report=False).run()
    user.drop(session.folder)
    user.await_end()
    page, hits = user.dock.watch.overview, session.calls.query("call == 'hit'").well
    colour = next(look.colour for look, text in page.legend.entries if text == "hit")
    assert {well for well, look in page.plate.looks.items() if look.colour == colour} == set(hits)
    assert len(hits) >= 2


def test_buttons_open_the_report_and_export(user, finished, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(
        "nextfield.acquire.plugin.results.QDesktopServices.openUrl",
        lambda url: opened.append(url.toLocalFile()) or True,
    )
    user.tab("Replay")
    user.click(user.dock.watch.open)
    user.pick(tmp_path)
    user.wait(lambda: user.notifications)
    assert "is not a session folder" in user.notifications.pop()
    user.click(user.dock.watch.open)
    user.pick(finished)
    user.await_end()

    results = user.dock.results
    user.click(results.report)
    user.wait(lambda: opened)
    assert opened == [(finished / "report.html").as_posix()]
    assert "golgi" in (finished / "report.html").read_text(encoding="utf-8")
    results.formats.actions()[-2].trigger()
    user.pick(tmp_path / "fields")
    user.wait(lambda: user.notifications)
    assert len(read_positions(tmp_path / "fields.pos")) == 24
    typed = ("tables", "plate 0.5", "load 0.5", "masks 0.5", "again.POS", "each")
    for action, name in zip(results.formats.actions(), typed, strict=True):
        user.notifications.clear()
        action.trigger()
        user.pick(tmp_path / name)
        user.wait(lambda: user.notifications)
    made = {path.name for path in tmp_path.iterdir()}
    assert made >= {"plate 0.5.zarr", "load 0.5.csv", "masks 0.5", "again.POS"}
    assert len(read_positions(tmp_path / "each.pos")) == len(user.dock.session.cells)


def test_without_a_window_the_reader_gives_lazy_stacks(finished, tmp_path, monkeypatch):
    from napari.components import ViewerModel

    from nextfield.acquire.plugin.reader import get_reader

    monkeypatch.setattr("napari.current_viewer", lambda: None)
    assert get_reader(str(tmp_path)) is None
    assert get_reader([str(finished), str(finished)]) is None
    session = open_session(finished)
    images = [one for one in session.state.progress.images.values() if one.channel == "GFP"]
    (finished / images[20].path).unlink()
    pattern, _ = ViewerModel().open(finished / "log.jsonl", plugin="nextfield")
    assert pattern.data.shape == (24, 256, 256)
    assert np.array_equal(pattern.data[5].compute(), session.image(images[5]))
    with pytest.raises(ValueError, match=images[20].well):
        np.asarray(pattern.data[20])


def test_an_assumed_pixel_size_draws_no_scale_bar(user, finished, tmp_path):
    Session(Plan.load(recorded_plan(tmp_path)), tmp_path / "run", report=False).run()
    bar = user.viewer.canvas.overlays.scale_bar
    for folder, unit in ((tmp_path / "run", "pixel"), (finished, "micrometer")):
        before = user.dock.session
        user.drop(folder)
        user.wait(lambda before=before: user.dock.session is not before)
        user.await_end()
        user.wait(lambda: user.shown("GFP").any())
        assert bar.visible is (unit == "micrometer")
        assert {str(one) for layer in user.viewer.layers for one in layer.units} == {unit}


def test_a_session_takes_over_the_layers_that_the_window_opened_with(user, finished):
    user.dock.add_usual_layers()
    before = list(user.viewer.layers)
    user.drop(finished)
    user.await_end()
    user.wait(lambda: user.shown("GFP").any())
    assert list(user.viewer.layers) == before
    assert [layer.name for layer in before] == ["GFP", "DNA", "cell outlines"]


def test_a_session_is_measured_again_with_other_settings(user, no_report, tmp_path):
    plan = small_plan({"controls_per_class": 1}, plate="6-well", fields_per_well=1, strategy="scan")
    folder = offline_run(plan, tmp_path / "s").run().folder
    user.drop(folder)
    user.await_end()
    user.wait(lambda: user.shown("cell outlines").max() == 3)
    before = user.shown("cell outlines").copy()

    user.click(user.dock.watch.remeasure)
    (dialog,) = [one for one in user.dock.children() if type(one).__name__ == "Remeasure"]
    dialog.reach.setValue(0.4)
    user.click(dialog.agree)
    user.wait(lambda: user.dock.session.folder.name == "s-measured-2")
    user.await_end()

    assert user.dock.session.plan.segmentation.cell_reach == 0.4
    user.wait(lambda: user.shown("cell outlines").max() == 3)
    assert (user.shown("cell outlines") != before).any()
    assert open_session(folder).plan.segmentation.cell_reach == 1

"""A time course in the form, its live curves, and a well's movie."""

import numpy as np

from nextfield.acquire import Plan
from support.specimens import filmed_plan


def test_the_form_makes_a_course_whose_curves_show_and_whose_wells_play(
    user, no_report, write_plan, tmp_path
):
    keys = {
        "plate": "6-well",
        "fields_per_well": 1,
        "exclude": ["A03", "B01-B03"],
        "strategy": None,
    }
    plate = {"shape": [128, 128], "controls_per_class": 0, "cells_per_field": 6}
    user.load(write_plan(plate, readout="nuclear_ratio", **keys))
    setup, page = user.dock.setup, user.dock.watch.overview
    user.choose(setup.time.spacing, "at chosen times")
    user.type(setup.time.duration, "10")
    user.type(setup.time.visits, "5")
    user.click(setup.time.stimulus)
    user.type(setup.time.stimulus_at, "1")
    user.type(setup.time.least_change, "0.25")
    user.settle()
    wanted = {"duration_s": 600, "visits": 5, "stimulus_s": 60}
    for box, text in ((setup.time.visits, "6"), (setup.time.later[0], "5")):
        user.type(box, text)
    user.settle()
    assert (setup.review.plan.time.stimulus_s, len(setup.time.later)) == ((60, 300), 2)
    for box, text in ((setup.time.later[0], "0"), (setup.time.visits, "5")):
        user.type(box, text)
    user.settle()
    assert setup.review.plan.time.model_dump(exclude_defaults=True) == wanted
    assert setup.review.plan.least_change == 0.25
    user.click(setup.start)
    user.await_end()

    session = user.dock.session
    user.click(page.views, page.views.tabRect(1).center())
    assert [view.name for view in page.curves.curves] == ["A01", "A02"]
    page.curves.grab()
    user.click(page.views, page.views.tabRect(0).center())
    user.click_well(page.plate, "A02")
    taken = [
        one
        for one in session.state.progress.images.values()
        if (one.well, one.channel) == ("A02", "GFP")
    ]
    assert page.movie.slider.maximum() == len(taken) - 1 == 4
    page.movie.slider.setValue(1)
    user.wait(lambda: np.array_equal(user.shown("GFP"), session.image(taken[1])))
    user.click(page.movie.play)
    user.wait(lambda: page.movie.play.text() == "Play")
    user.wait(lambda: np.array_equal(user.shown("GFP"), session.image(taken[-1])))
    assert user.caption.startswith("A02, field 0, 10 min")

    user.tab("Set up")
    user.load(session.folder / "plan.yaml")
    assert (setup.time.visits.value(), setup.time.stimulus.isChecked()) == (5, True)
    assert setup.review.plan.time == Plan.load(session.folder / "plan.yaml").time


def test_the_form_asks_for_bursts_and_a_click_on_a_cell_shows_its_curve_and_its_burst(
    user, no_report, finished, tmp_path
):
    plan = filmed_plan()
    plan.with_changes(time={"duration_s": 100, "interval_s": 10}).save(tmp_path / "plan.yaml")
    user.load(tmp_path / "plan.yaml")
    setup, page = user.dock.setup, user.dock.watch.overview
    rows = setup.time.burst
    user.click(setup.time.cells)
    user.click(rows.wanted)
    for box, text in ((rows.frames, "6"), (rows.interval, "2000"), (rows.most, "1")):
        user.type(box, text)
    user.settle()
    assert (setup.review.plan.time, setup.aim.unit.currentData()) == (plan.time, "cell")
    user.click(setup.start)
    user.await_end()

    session = user.dock.session
    burst = session.bursts.iloc[0]
    user.wait(lambda: len(user.shown("tracks")) == len(session.tracks))
    mothers = session.tracks.dropna(subset="parent").groupby("track")["parent"].first()
    assert user.viewer.layers["tracks"].graph == {k: [v] for k, v in mothers.items()} != {}
    user.viewer.dims.set_point(0, burst["round"])
    user.wait(lambda: page.movie.visit and page.movie.visit[0].round == burst["round"])
    data = user.shown("tracks")
    ((row, column),) = data[(data[:, :2] == (burst["track"], burst["round"])).all(axis=1), 2:]
    user.click_canvas(column, row)

    frames, _ = session.burst(0)
    user.wait(lambda: np.array_equal(user.shown("GFP"), frames[0]))
    assert page.well_title.text().startswith(f"A01, track {burst['track']}: ")
    own = session.tracks.loc[session.tracks["track"] == burst["track"], "value"]
    assert {*own} <= {*page.movie.plot.curves[0].visits[:, 1]}
    page.movie.plot.grab()
    user.click(page.movie.play)
    user.wait(lambda: np.array_equal(user.shown("GFP"), frames[-1]))
    user.choose(page.movie.films, "visits")
    user.wait(lambda: "burst" not in user.caption)

    user.dock.open(finished)
    user.wait(lambda: "tracks" not in user.viewer.layers and user.viewer.dims.ndim == 2)

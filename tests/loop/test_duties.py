from dataclasses import replace

import pytest
from scipy.ndimage import gaussian_filter

from nextfield.acquire import Halt, Planner
from support.runs import in_the_dark, offline_run, order, small_plan, table_plan
from support.specimens import DNA, GFP


class Idle(Planner):
    """Wants nothing, so every image is one that was owed."""

    def decide(self, state):
        return Halt("complete", "Nothing is wanted.")


def test_every_well_gets_its_floor_and_only_those_fields_are_blind(tmp_path):
    plan = table_plan(tmp_path, noise=2, min_fields=2)
    images = offline_run(plan, tmp_path / "s").run().images

    assert (images.groupby("well")["blind"].sum() == 2).all()
    assert images["well"].nunique() == 24
    assert (images["blind"] == (images["field"] < 2)).all()
    assert not images["blind"].all()


def test_the_floor_of_cells_takes_fields_until_it_is_met(tmp_path):
    plan = table_plan(tmp_path, min_cells=5)
    run = offline_run(plan, tmp_path / "s", strategy=Idle()).run()

    assert set(run.calls["cells"]) == {6}
    assert run.images["blind"].all()


def test_a_channel_marked_always_is_taken_at_every_field_with_few_switches(tmp_path):
    plan = small_plan(channels=[GFP, DNA | {"always": True}], plate="12-well")
    taken = order(offline_run(plan, tmp_path / "s", strategy=Idle()).run())

    assert [channel for _, _, channel in taken] == ["GFP", "DNA", "DNA", "GFP"] * 6


def test_quick_nuclei_come_first_where_fields_are_empty_and_those_get_no_more_light(tmp_path):
    channels = [GFP | {"exposure_ms": 3000}, DNA | {"exposure_ms": 100}]
    plan = small_plan({"empty_fields": 0.5}, channels=channels, min_fields=3)
    images = offline_run(plan, tmp_path / "s", strategy=Idle()).run().images

    fields = images.groupby(["well", "field"], sort=False)
    visits = [list(zip(one["channel"], one["quality"], strict=True)) for _, one in fields]
    late = visits[len(visits) // 2 :]
    assert all(visit[0][0] == "DNA" for visit in late)
    assert [("DNA", "empty")] in late
    assert all(len(visit) == (2 if visit[0][1] == "ok" else 1) for visit in late)


@pytest.mark.parametrize("strategy", ["scan", "expected-error"])
def test_the_light_budgets_hold(tmp_path, strategy):
    light = {"per_field_ms": 250, "per_well_ms": 450}
    plan = small_plan(light=light, strategy=strategy, plate="12-well", stop={"seconds": 500})
    images = offline_run(plan, tmp_path / "s").run().images

    assert set(images["channel"]) == {"GFP"}
    assert images.groupby("well")["exposure_ms"].sum().max() == 400


def test_a_dead_well_is_given_up(tmp_path):
    def dead(frame, site, channel, count):
        return in_the_dark(frame) if site.well == "C04" else None

    plan = small_plan(channels=[GFP], fields_per_well=16, min_cells=2)
    calls = offline_run(plan, tmp_path / "s", tamper=dead, strategy=Idle()).run().calls

    well = calls.set_index("well").loc["C04"]
    assert well["status"] == "no cells"
    assert 3 <= well["fields"] <= 5


@pytest.mark.parametrize("fields", [9, 1], ids=["fresh fields left", "none left"])
def test_a_dead_lamp_stops_the_run_and_its_wells_stay_open(tmp_path, fields):
    def lamp_dies(frame, site, channel, count):
        return in_the_dark(frame) if count > 10 else None

    plan = small_plan(
        channels=[GFP], fields_per_well=fields, strategy={"name": "scan", "fields": 1}
    )
    run = offline_run(plan, tmp_path / "s", tamper=lamp_dies).run()

    assert run.summary["stop_reason"] == "instrument"
    assert "lamp" in run.summary["message"]
    checks = [one for one in run.decisions if one.purpose == "instrument"]
    assert checks[0].well in run.state.controls
    assert len(run.images) < 22
    assert (run.calls["status"] != "no cells").all()

    resumed = offline_run(plan, tmp_path / "s").run()
    assert resumed.summary["stop_reason"] == "complete"
    assert resumed.calls["call"].notna().all()


@pytest.mark.parametrize("fields", [4, 1], ids=["fresh fields left", "none left"])
def test_a_run_of_empty_wells_is_checked_and_the_run_goes_on(tmp_path, fields):
    def empty_row(frame, site, channel, count):
        return in_the_dark(frame) if site.well.startswith("C") else None

    plan = small_plan(
        channels=[GFP], fields_per_well=fields, strategy={"name": "scan", "fields": 1}
    )
    run = offline_run(plan, tmp_path / "s", tamper=empty_row).run()

    assert run.summary["stop_reason"] == "complete"
    assert 1 <= sum(one.purpose == "instrument" for one in run.decisions) <= 2
    assert (run.calls["fields"] > 0).all()
    assert not run.fields.duplicated(["x_um", "y_um"]).any()


@pytest.mark.parametrize(("controls", "most_images"), [(2, 20), (0, 24 * 3)])
def test_a_lamp_that_was_never_on_leaves_the_plate_open(tmp_path, controls, most_images):
    plan = small_plan({"controls_per_class": controls}, channels=[GFP])
    run = offline_run(plan, tmp_path / "s", tamper=lambda frame, *_: in_the_dark(frame)).run()

    assert run.summary["stop_reason"] == "instrument"
    assert len(run.images) <= most_images
    assert not run.calls["fields"].any()


def out_of_focus(frame):
    return replace(frame, data=gaussian_filter(frame.data, 5))


@pytest.mark.parametrize(
    "keys",
    [{}, {"strategy": "scan"}, {"setting": "stream"}, {"unit": "cell"}],
    ids=["default", "scan", "stream", "cells"],
)
def test_a_run_that_is_blurred_from_its_first_image_stops_and_forgets_it(tmp_path, keys):
    plan = small_plan(plate="12-well", fields_per_well=2, channels=[GFP], **keys)
    run = offline_run(plan, tmp_path / "s", tamper=lambda frame, *_: out_of_focus(frame)).run()

    assert run.summary["stop_reason"] == "instrument"
    assert "out of focus. Check the focus" in run.summary["message"]
    assert run.images["well"].nunique() == 3
    assert not run.calls["fields"].any()

    resumed = offline_run(plan, tmp_path / "s").run()
    sharp = offline_run(plan, tmp_path / "sharp").run()
    assert resumed.summary["stop_reason"] == sharp.summary["stop_reason"]
    assert resumed.calls["call"].equals(sharp.calls["call"])


def test_resuming_accepts_cells_that_always_look_smooth_and_says_so(tmp_path):
    plan = small_plan(plate="12-well", channels=[GFP], fields_per_well=1, strategy="scan")
    for _ in range(2):
        run = offline_run(plan, tmp_path / "s", tamper=lambda f, *_: out_of_focus(f)).run()

    assert run.summary["stop_reason"] == "complete"
    assert any("look out of focus" in note for note in run.summary["notes"])


@pytest.mark.parametrize(
    "keys",
    [{"setting": "stream"}, {"plate": "6-well", "fields_per_well": 1, "strategy": "scan"}],
    ids=["stream", "too few fields to be sure before the end"],
)
def test_a_run_that_is_dark_in_every_channel_says_what_to_check(tmp_path, keys):
    run = offline_run(small_plan(**keys), tmp_path / "s", tamper=lambda f, *_: in_the_dark(f)).run()

    assert run.summary["stop_reason"] == "instrument"
    assert "dark" in run.summary["message"]
    assert "every shutter" in run.summary["message"]
    assert len(run.images) <= 24


def test_min_cells_is_counted_in_nuclei(tmp_path):
    plan = small_plan({"classes": ["vesicles", "golgi"]}, plate="12-well", min_cells=5)
    run = offline_run(plan, tmp_path / "s", strategy=Idle()).run()

    cells = run.cells.groupby("well").size()
    assert len(cells) == 12
    assert ((cells >= 5) | (run.calls.set_index("well")["fields"] == 4)).all()

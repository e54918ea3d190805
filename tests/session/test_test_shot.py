"""The test shot, on a rig that is treated as real and whose faults the tests choose."""

import re
import signal
import time
from collections import Counter

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from nextfield.acquire import InputError, Plan, SessionError, take_test_shot
from nextfield.acquire.cli import app
from nextfield.acquire.errors import StoppedError
from nextfield.acquire.microscope.link import open_link
from nextfield.acquire.session.testshot import preview_field
from nextfield.acquire.specimens import write_plate
from support.bridge import Bridge
from support.microscope import MOVES, Lab, write_list
from support.runs import small_plan, table_plan
from support.shots import LOCK, having, shoot, write_plan
from support.slide import NUCLEI, Slide

D06_UM = (45000, 27000)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def slide(lab):
    return Slide(lab)


def test_a_good_rig_passes_at_a_spare_field_of_the_middle_control(lab, slide):
    shot = shoot(lab, fields_per_well=9)
    assert {one.outcome for one in shot.findings} == {"ok"}
    assert shot.exposures_ms == {"GFP": 10, "DNA": 10}
    assert (shot.site.well, shot.is_spare, shot.light_ms) == ("D06", True, 30)
    (place,) = {place for place, _, _ in slide.exposures}
    assert np.hypot(*np.subtract(place, D06_UM)) < 1000
    for site in shot.started.layout.well("D06").sites:
        assert abs(site.x_um - place[0]) >= 1.25 * 192 or abs(site.y_um - place[1]) >= 1.25 * 160
    gfp, dna, _ = sorted((shot.folder / "images").iterdir())
    assert np.array_equal(tifffile.imread(gfp), shot.pixels["GFP"])
    assert np.array_equal(tifffile.imread(dna), shot.pixels["DNA"])
    labels = tifffile.imread(shot.folder / "cells.tif")
    assert len({labels[centre] for centre in NUCLEI} - {0}) == labels.max() == len(NUCLEI)
    assert (shot.folder / "test-shot.png").read_bytes().startswith(b"\x89PNG")


def test_a_dark_light_path_fails_every_channel_after_three_fields(lab, slide):
    slide.counts_per_ms = dict.fromkeys(slide.counts_per_ms, 0)
    shot = shoot(lab)
    assert list(having(shot, "failed")) == ["Light, GFP", "Light, DNA"]
    assert "eyepieces" in having(shot, "failed")["Light, GFP"]
    assert list(having(shot, "not tested")) == ["Focus", "Cells"]
    assert len({place for place, _, _ in slide.exposures}) == 3


def test_one_dark_channel_is_named_with_its_preset(lab, slide):
    slide.counts_per_ms["DAPI"] = 0
    failed = having(shoot(lab), "failed")
    assert list(failed) == ["Light, DNA"]
    assert "preset DAPI" in failed["Light, DNA"]


def test_a_field_without_cells_is_not_blamed_on_the_rig(lab, slide):
    slide.is_bare = lambda place: place == slide.exposures[0][0]
    shot = shoot(lab)
    assert shot.passed
    assert (shot.site.x_um, shot.site.y_um) == slide.exposures[-1][0] != slide.exposures[0][0]


@pytest.mark.parametrize(
    ("exposure_ms", "outcome", "said"),
    [
        (0.12, "failed", "too short"),
        (0.4, "warning", "too short"),
        (27, "warning", "long"),
        (40, "failed", "too long"),
        (150, "failed", "too long"),
    ],
)
def test_the_suggested_exposure_suits(lab, slide, exposure_ms, outcome, said):
    shot = shoot(lab, gfp_ms=exposure_ms)
    assert list(having(shot, outcome)) == ["Exposure, GFP"]
    assert said in having(shot, outcome)["Exposure, GFP"]
    assert shot.passed == (outcome == "warning")
    assert "Exposure, GFP" in having(shoot(lab, gfp_ms=shot.exposures_ms["GFP"]), "ok")


def test_blur_in_every_channel_fails_and_in_one_asks_for_an_offset(lab, slide):
    slide.focus_um["GFP"] = 15
    assert "focus.offsets_um" in having(shoot(lab), "warning")["Focus, GFP"]
    slide.focus_um["DAPI"] = 15
    assert "is blurred" in having(shoot(lab), "failed")["Focus"]
    slide.focus_um["GFP"] = 0
    assert "preset DAPI its own height" in having(shoot(lab), "failed")["Focus"]


def test_a_focus_that_sinks_during_the_visit_fails(lab, slide):
    lab.before("snapImage", lambda: len(slide.exposures) == 2 and slide.focus_um.update(DAPI=15))
    assert "not when it was taken again" in having(shoot(lab), "failed")["Focus"]


def test_the_lens_is_left_in_focus_and_not_at_a_channels_offset(lab, slide):
    slide.focus_um["DAPI"] = 15
    places = write_list(lab.folder, [("B02", 0, 0, {"Drive": 0})])
    shot = shoot(
        lab, {"focus": {"method": "stored", "offsets_um": {"DAPI": 15}}}, **places, labels=None
    )
    assert ({one.outcome for one in shot.findings}, lab.z()) == ({"ok"}, 0)


def test_a_lock_is_seen_to_hold_and_is_left_off(lab, slide):
    lab.fit_lock(lambda *_: 1.0)
    assert "let go" in having(shoot(lab, LOCK), "ok")["Lock"]
    assert (lab.z(), lab.real.isContinuousFocusEnabled()) == (1, False)


def test_a_lock_that_finds_no_glass_fails_without_light(lab, slide):
    lab.fit_lock(lambda *_: None)
    shot = shoot(lab, LOCK)
    assert list(having(shot, "failed")) == ["Lock"]
    assert (slide.exposures, shot.light_ms) == ([], 0)


def test_a_lock_that_drops_out_between_pictures_fails(lab, slide):
    lab.fit_lock(lambda *_: 0.0)
    lab.before("snapImage", lambda: slide.exposures or lab.real.enableContinuousFocus(False))
    assert "dropped out" in having(shoot(lab, LOCK), "failed")["Lock"]


@pytest.mark.parametrize("sticks_after", [0, 1])
def test_a_lock_that_does_not_let_go_fails(lab, slide, sticks_after):
    def switch(on):
        if on or len(slide.exposures) < sticks_after:
            lab.real.enableContinuousFocus(on)

    lab.fit_lock(lambda *_: 0.0)
    lab.faults["enableContinuousFocus"] = switch
    (message,) = having(shoot(lab, LOCK | {"timeout_s": 0.5}), "failed").values()
    assert "still reports that it is on" in message


def test_a_device_that_fails_is_a_finding_and_the_pictures_so_far_are_kept(lab, slide):
    lab.fail("snapImage", 2)
    shot = shoot(lab, {"retries": 0})
    assert "Serial port timed out" in having(shot, "failed")["Microscope"]
    assert (list(shot.pixels), shot.light_ms) == (["GFP"], 20)


@pytest.mark.parametrize(
    ("light", "most_ms"), [({"per_field_ms": 15}, 30), ({"per_well_ms": 25}, 20)]
)
def test_the_light_caps_hold(lab, slide, light, most_ms):
    slide.counts_per_ms["GFP"] = 0
    shot = shoot(lab, light=light)
    given = Counter()
    for place, _, exposure_ms in slide.exposures:
        given[place] += exposure_ms
    assert given.total() == shot.light_ms == most_ms
    assert max(given.values()) <= min(light.values())
    assert ("Light, DNA" in having(shot, "not tested")) == ("per_field_ms" in light)


def preview(lab, monkeypatch, **keys):
    monkeypatch.setattr(
        "nextfield.acquire.microscope.core.open_link", lambda rig, _=None: open_link(rig, lab)
    )
    return preview_field(Plan.load(write_plan(lab, **keys)), "D06", True, lambda _: None)


def test_a_preview_gives_no_light_to_the_runs_fields(lab, slide, monkeypatch):
    started, visit = preview(lab, monkeypatch)
    assert list(visit.pictures) == ["GFP", "DNA"]
    assert [place for place, *_ in slide.exposures] == [(visit.site.x_um, visit.site.y_um)] * 2
    for site in started.layout.well("D06").sites:
        apart_um = np.abs([site.x_um - visit.site.x_um, site.y_um - visit.site.y_um])
        assert (apart_um > started.layout.field_size_um).any()
    assert lab.lit() == []


def test_a_preview_leaves_the_lens_in_focus(lab, slide, monkeypatch):
    places = write_list(lab.folder, [("D06", 0, 0, {"Drive": 0})])
    rig = {"focus": {"method": "stored", "offsets_um": {"DAPI": 15}}}
    _, visit = preview(lab, monkeypatch, rig=rig, **places, labels=None)
    assert (list(visit.pictures), lab.z()) == (["GFP", "DNA"], 0)


def test_a_preview_keeps_the_light_caps(lab, slide, monkeypatch):
    with pytest.raises(InputError, match="no image of DNA: light cap"):
        preview(lab, monkeypatch, light={"per_field_ms": 15})
    assert sum(exposure_ms for *_, exposure_ms in slide.exposures) == 10
    assert lab.lit() == []


def test_a_spare_field_is_never_one_that_the_rig_forbids(lab, slide):
    usual = shoot(lab).site
    lab.push(0, 0)
    box = {"x_um": [usual.x_um - 5, usual.x_um + 5], "y_um": [usual.y_um - 5, usual.y_um + 5]}
    shot = shoot(lab, {"keep_out": [box]})
    assert (shot.passed, shot.is_spare) == (True, True)
    assert (shot.site.x_um, shot.site.y_um) != (usual.x_um, usual.y_um)


@pytest.mark.parametrize(
    ("fields_per_well", "x_um", "is_spare"), [(None, 3000, False), (2, 2000, True)]
)
def test_with_a_position_list_only_listed_places_are_visited(
    lab, slide, fields_per_well, x_um, is_spare
):
    places = write_list(lab.folder, [(f"B2-Site_{n}", 1000 * n, 0, {}) for n in range(4)])
    shot = shoot(lab, **places | {"fields_per_well": fields_per_well}, labels=None)
    assert (shot.passed, shot.is_spare, shot.title) == (
        True,
        is_spare,
        "Test shot of B02 (not a control)",
    )
    assert {place for place, _, _ in slide.exposures} == {(x_um, 0)}


def test_a_dark_channel_does_not_cost_the_run_more_than_one_field(lab, slide):
    slide.counts_per_ms["DAPI"] = 0
    places = write_list(lab.folder, [(f"B2-Site_{n}", 1000 * n, 0, {}) for n in range(4)])
    assert not shoot(lab, **places, labels=None).passed
    assert len(slide.exposures) == 2


def test_nothing_moves_without_consent_a_sound_plan_and_a_new_folder(lab, slide):
    plan, out = write_plan(lab, exclude=["H12"]), lab.folder / "out"
    with pytest.raises(InputError, match="not confirmed"):
        take_test_shot(plan, out, core=lab)
    with pytest.raises(InputError, match="'H12' is not a well of this run"):
        take_test_shot(plan, out, well="H12", core=lab, confirm=True)
    with pytest.raises(SessionError, match="never overwritten"):
        take_test_shot(plan, lab.folder, core=lab, confirm=True)
    with pytest.raises(SessionError, match="cannot be written"):
        take_test_shot(plan, plan / "out", core=lab, confirm=True)
    with pytest.raises(InputError, match=r"limits\.x_um"):
        shoot(lab, {"limits": {"x_um": [-5000, 50000]}})
    assert not lab.made(*MOVES, "snapImage")
    assert not out.exists()


@pytest.mark.parametrize("ending", [StoppedError, KeyboardInterrupt])
def test_a_stop_gives_no_more_light(lab, slide, ending):
    stops = []

    def stop():
        stops[0]() if ending is StoppedError else signal.raise_signal(signal.SIGINT)
        time.sleep(0.5)

    lab.before("snapImage", stop)
    with pytest.raises(ending):
        take_test_shot(
            write_plan(lab), lab.folder / "out", core=lab, confirm=True, stop_with=stops.append
        )
    assert (len(slide.exposures), lab.lit()) == (1, [])


def test_the_command_asks_first_and_exits_with_1_on_a_failure(lab, slide, monkeypatch):
    def nextfield(*words, answer=None):
        return CliRunner().invoke(app, ["test-shot", str(plan), *words], input=answer)

    monkeypatch.chdir(lab.folder)
    with Bridge(lab) as bridge:
        plan = write_plan(lab, {"connection": {"port": bridge.port}})
        refused = nextfield(answer="n\n")
        assert (refused.exit_code, lab.made(*MOVES, "snapImage")) == (1, [])
        assert "D06 only" in refused.output
        assert "at most 580 ms" in refused.output
        assert nextfield(answer="y\n").exit_code == 0
        slide.counts_per_ms["GFP"] = 0
        failed = nextfield("--yes", "--well", "a1")
    assert failed.exit_code == 1
    assert "The test shot failed (light)" in failed.output
    assert "of D06" in (lab.folder / "test-shot" / "test-shot.txt").read_text("utf-8")
    assert "of A01" in (lab.folder / "test-shot-2" / "test-shot.txt").read_text("utf-8")


def test_a_specimen_is_tested_like_a_plate_but_a_cell_table_cannot_be(tmp_path):
    plan = small_plan({"cells_per_field": 5}, plate="6-well", fields_per_well=2)
    recorded = Plan.load(write_plate(plan, tmp_path / "plate"))
    for name, one, is_spare in (("made", plan, True), ("recorded", recorded, False)):
        shot = take_test_shot(one, tmp_path / name)
        assert (shot.passed, shot.is_spare, list(shot.pixels)) == (True, is_spare, ["GFP", "DNA"])
    with pytest.raises(InputError, match="a cell table has no pictures"):
        take_test_shot(table_plan(tmp_path / "table"), tmp_path / "none")


@pytest.mark.parametrize("command", ["test-shot", "calibrate"])
def test_a_plate_is_chosen_from_a_map_of_several(lab, command):
    (lab.folder / "map.csv").write_text("plate,well,class\nP1,A01,one\nP2,D06,two\n", "utf-8")
    plan = write_plan(lab, labels="map.csv")
    words = [command, str(plan), "--out", str(lab.folder / "out"), "--plate-name", "P3"]
    result = CliRunner().invoke(app, words)
    assert result.exit_code != 0
    assert re.search("P3.*P1, P2", result.output + str(result.exception), re.DOTALL)

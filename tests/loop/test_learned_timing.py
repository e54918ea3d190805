"""What a real run learns of its rig, and what the planners make of a well's cost."""

import html
import re
from itertools import groupby

import pytest
import yaml

from nextfield.acquire import write_report
from nextfield.acquire.ledger import Costs
from nextfield.acquire.offline import measure_plate, verify
from nextfield.acquire.plan import Timing
from support.imagined import ImaginedRig
from support.kinds import KINDS, wells
from support.runs import offline_run, small_plan
from support.specimens import DNA, GFP

TRUE = {"stage_mm_per_s": 12, "move_s": 0.2, "visit_s": 0.1, "well_s": 1.5, "switch_s": 0.3}
TRUE |= {"image_s": 0.1, "shutter_s": 0.1, "gap_s": 0.03}
SMALL = {"shape": [64, 64]}
REFERENCE = {"name": "RFP", "preset": "Cy5", "exposure_ms": 50, "role": "reference"}


def scan_plan(**keys):
    return small_plan(SMALL, **{"strategy": "scan", "plate": "12-well"} | keys)


def assert_is_true(timing):
    assert {key: timing[key] for key in TRUE} == pytest.approx(TRUE, rel=0.03, abs=0.002)


def test_a_real_run_learns_its_rigs_timing_and_reports_it(tmp_path, monkeypatch):
    session = ImaginedRig().run(scan_plan(), tmp_path / "s", monkeypatch).run()

    timing = session.summary["timing"]
    assert_is_true(timing)
    assert timing["start_s"] == pytest.approx(9 - 1.6, abs=0.05)
    shown = re.search(r"<pre>(timing:.*?)</pre>", write_report(session).read_text("utf-8"), re.S)
    assert yaml.safe_load(html.unescape(shown[1])) == {"timing": timing}
    assert [path.name for path in session.folder.glob("log.*")] == ["log.jsonl"]


def test_a_pause_and_a_failed_focus_teach_nothing(tmp_path, monkeypatch):
    rig = ImaginedRig(failing=(11, 12, 36))
    session = rig.run(scan_plan(), tmp_path / "s", monkeypatch)
    for _ in range(20):
        session.step()
    session.pause()
    session.step()
    rig.now_s += 600
    rig.last = None
    session.resume()

    assert_is_true(session.run().summary["timing"])


def test_a_script_that_rests_between_steps_hardly_lengthens_the_gap(tmp_path, monkeypatch):
    rig = ImaginedRig()
    session = rig.run(scan_plan(), tmp_path / "s", monkeypatch)
    for _ in range(20):
        session.step()
    rig.now_s += 3600

    assert session.run().summary["timing"]["gap_s"] < 0.2


@pytest.mark.parametrize(
    ("rig", "keys"),
    [
        ({}, {}),
        ({"lock_s": 0, "settle_s": 0}, {"fields_per_well": 1}),
        ({"wheel_s": 1.2}, {"channels": [GFP, DNA, REFERENCE]}),
        ({}, {"channels": [GFP | {"z": {"range_um": 4, "step_um": 1}}, DNA]}),
        ({}, {"light": {"per_well_ms": 1200}}),
    ],
    ids=["a lock", "one field", "a slow wheel", "stacks", "a light cap"],
)
def test_a_simulation_with_the_learned_timing_is_like_the_real_run(
    tmp_path, monkeypatch, rig, keys
):
    plan = scan_plan(plate="6-well", **{"fields_per_well": 3} | keys)
    real = ImaginedRig(**rig).run(plan, tmp_path / "real", monkeypatch).run().summary

    simulated = offline_run(plan.with_changes(timing=real["timing"]), tmp_path / "s").run().summary

    assert simulated["seconds"] == pytest.approx(real["seconds"], rel=0.01)
    assert simulated["light_s"] == pytest.approx(real["light_s"])
    assert "timing" not in simulated


@pytest.mark.parametrize("exposure_ms", [200, "auto"])
def test_no_shot_is_asked_for_whose_open_shutter_would_pass_a_cap(
    tmp_path, monkeypatch, exposure_ms
):
    channels = [GFP | {"exposure_ms": exposure_ms}, DNA]
    plan = scan_plan(channels=channels, light={"per_well_ms": 1250, "per_field_ms": 600})
    session = ImaginedRig().run(plan, tmp_path / "s", monkeypatch).run()

    images = session.state.progress.images.values()
    assert max(session.state.progress.light_ms) <= 1250
    for _, field in groupby(images, lambda image: (image.well, image.field)):
        assert sum(image.light_ms for image in field) <= 600
    assert min(session.state.progress.fields) >= 2
    assert any("100 ms longer" in note for note in session.summary["notes"])
    assert verify(session.folder).mismatch is None


def entries(state):
    return len(list(groupby(decision.well for decision in state.progress.decisions)))


def test_a_run_that_knows_the_cost_of_a_well_enters_fewer_and_ends_sooner(tmp_path):
    plate, timing = measure_plate(wells(tmp_path)), Timing(well_s=20)

    unaware = plate.simulate()
    aware = plate.simulate(timing=timing.model_dump())

    shots = map(unaware.progress.shot_of, unaware.progress.decisions)
    assert entries(aware) < entries(unaware)
    assert aware.progress.seconds < Costs(timing).seconds(shots)


@pytest.mark.parametrize("kind", ["wells", "screen", "dose", "conditions"])
def test_a_budget_keeps_time_for_entering_the_wells_that_are_still_unseen(tmp_path, kind):
    plan = KINDS[kind](tmp_path).with_changes(timing={"well_s": 10})
    once = plan.with_changes(strategy={"name": "scan", "fields": 1})
    budget_s = 1.25 * offline_run(once, tmp_path / "once").run().summary["seconds"]

    state = offline_run(plan.with_changes(stop={"seconds": budget_s}), tmp_path / "s").run().state

    assert state.progress.seconds <= budget_s
    assert state.replicates.any(state.progress.fields > 0).all()

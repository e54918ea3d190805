"""The default stop for calls: every image earns its seconds, at one price."""

from itertools import groupby, pairwise

import numpy as np
import pytest

from nextfield.acquire import InputError, Plan, RunState
from nextfield.acquire.events import Decided
from nextfield.acquire.parts import pace
from nextfield.acquire.plan import Stop
from nextfield.acquire.report.readout import error_target
from nextfield.acquire.risks.track_record import Forecast, Record
from nextfield.acquire.specimens import SyntheticPlate
from support.classifier import plate
from support.runs import belief_of
from support.samples import calls_of, simulate
from support.specimens import GFP, plan_for

TIMING = {"stage_mm_per_s": 20, "visit_s": 0.5, "switch_s": 0.2}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    made = plate(classes=3, wells=40, features=10, apart=3, cells=8)
    return made.measured(tmp_path_factory.mktemp("plate"))


@pytest.fixture(scope="module")
def finished(measured):
    return measured.simulate()


def record_of(state):
    notes = [one.notes for one in state.progress.decisions if "predicted" in one.notes]
    return Record.from_notes(notes[-1])


def visits(state):
    return len([*groupby(decision.well for decision in state.progress.decisions)])


def test_it_ends_with_no_target_and_states_its_error(finished):
    assert finished.stopped.reason == "min_gain_per_s"
    assert f"expected error is {belief_of(finished).expected_error:.2%}" in finished.stopped.message
    assert error_target(finished.plan) is None


def test_a_dearer_error_buys_more_images(measured, finished):
    thorough = measured.simulate(stop={"error_cost_wells": 100})

    assert thorough.progress.seconds > 1.1 * finished.progress.seconds
    assert belief_of(thorough).expected_error < belief_of(finished).expected_error


def test_a_stated_target_is_still_met(measured, finished):
    target = belief_of(finished).expected_error / 2
    state = measured.simulate(stop={"expected_error": target})

    assert state.stopped.reason == "expected_error"
    assert belief_of(state).expected_error <= target
    assert error_target(state.plan) == target


def test_a_budget_caps_the_price(measured, finished):
    seconds = round(0.8 * finished.progress.seconds)
    state = measured.simulate(stop={"error_cost_wells": 12, "seconds": seconds})

    assert state.progress.seconds <= seconds
    assert state.progress.fields.min() >= 1


def test_the_price_is_a_share_of_the_run_on_any_rig(finished):
    well_s = finished.progress.seconds / len(finished.wells)

    assert pace.usual_price(finished) == pytest.approx(1 / (12 * well_s))


def test_it_looks_once_where_going_back_is_cheap_and_decides_at_once_where_it_is_dear(measured):
    cheap = measured.simulate(timing=TIMING | {"stage_mm_per_s": 500})
    dear = measured.simulate(timing=TIMING | {"well_s": 5})

    assert visits(cheap) > visits(dear) + 8


def test_the_return_does_not_cross_the_plate_again_and_again(measured):
    state = measured.simulate(timing=TIMING | {"stage_mm_per_s": 500})
    sites = [one.site for one in state.progress.decisions if one.purpose == "return"]
    steps_um = [max(abs(a.x_um - b.x_um), abs(a.y_um - b.y_um)) for a, b in pairwise(sites)]
    between_wells = [step for step in steps_um if step > 5000]

    assert len(between_wells) > 8
    assert np.median(between_wells) < 1.5 * state.pitch_um


def test_the_record_follows_from_the_log(finished):
    state = RunState(finished.started)
    predicted = changed = 0
    awaited = None
    for event in finished.events[1:]:
        if isinstance(event, Decided):
            if awaited:
                predicted += awaited.gain
                changed += awaited.change(belief_of(state))
            awaited = Record.from_notes(event.notes).awaited if "leading" in event.notes else None
        state.apply(event)

    assert predicted > 2
    assert record_of(finished).predicted == pytest.approx(predicted, abs=0.01)
    assert record_of(finished).changed == pytest.approx(changed, abs=0.01)


def test_gains_that_do_not_come_true_are_discounted():
    assert Record().credit == Record(predicted=5, changed=9).credit == 1
    assert Record(predicted=18, changed=8).credit == pytest.approx(0.5)


def test_while_results_lag_the_record_follows_one_well():
    first, other = (Forecast(well, 0, 0.6, 0, gain=0.2) for well in (3, 4))
    record = Record().expecting(first).expecting(other).expecting(first)

    assert Record.from_notes(record.notes()).awaited == Forecast(3, 0, 0.6, 0, gain=0.4)


@pytest.mark.parametrize(
    ("keys", "cost", "target"),
    [
        ({}, 12, 0.01),
        ({"expected_error": 0.01}, None, 0.01),
        ({"seconds": 60}, None, None),
        ({"error_cost_wells": 30}, 30, 0.01),
        (Stop().model_dump() | {"expected_error": 0.05}, None, 0.05),
    ],
)
def test_a_price_and_a_target_exclude_each_other_in_a_saved_plan_too(
    finished, tmp_path, keys, cost, target
):
    finished.plan.with_changes(stop=keys).save(tmp_path / "plan.yaml")
    stop = Plan.load(tmp_path / "plan.yaml").stop

    assert (stop.error_cost_wells, stop.expected_error) == (cost, target)


@pytest.mark.parametrize("cost", [0, -1, "dear"])
def test_a_price_must_be_a_positive_number(finished, cost):
    with pytest.raises(InputError, match="error_cost_wells"):
        finished.plan.with_changes(stop={"error_cost_wells": cost})


def test_a_price_beside_a_target_is_refused(finished):
    with pytest.raises(InputError, match="in place of expected_error"):
        finished.plan.with_changes(stop={"error_cost_wells": 30, "expected_error": 0.05})


@pytest.mark.parametrize(
    ("seed", "trio"),
    [(3, ["nucleus", "vesicles", "mitochondria"]), (4, ["nucleus", "golgi", "vesicles"])],
)
def test_a_few_wells_beside_a_named_class_get_the_second_field_that_shows_them(seed, trio):
    synthetic = {"seed": seed, "shape": [160, 160], "classes": trio}
    synthetic["weights"] = dict.fromkeys(trio[:2], 2)
    keys = {"plate": "24-well", "fields_per_well": 4, "channels": [GFP | {"exposure_ms": 100}]}
    keys["labels"] = {"A01-B01": trio[0], "C01-D01": trio[1]}
    state = simulate(plan_for({"synthetic": synthetic}, allow_for_focus=True, **keys))
    truth = SyntheticPlate(state.plan).truth
    status = calls_of(state)["status"][[well for well in truth if truth[well] == trio[2]]]

    assert len(status) > 2
    assert "called" not in set(status)

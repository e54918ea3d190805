"""Whole runs of the default planner, offline."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

from nextfield.acquire import RunState
from nextfield.acquire.duties.wells import belief_test
from nextfield.acquire.events import Decided
from nextfield.acquire.loop import decision_for
from nextfield.acquire.offline import measure_plate, workers
from nextfield.acquire.parts import pace
from nextfield.acquire.planners import make_planner, next_image
from nextfield.models.strategies import Stakes
from support.classifier import block, plate, with_controls
from support.runs import belief_of, small_plan
from support.specimens import DNA, GFP

SMALL = {"classes": 3, "wells": 30, "features": 10}


@pytest.fixture(scope="module")
def made():
    return plate(**SMALL, apart=3.7, cells=8)


@pytest.fixture(scope="module")
def measured(made, tmp_path_factory):
    return made.measured(tmp_path_factory.mktemp("plate"))


@pytest.fixture(scope="module")
def finished(measured):
    return measured.simulate()


def purposes(state):
    return [decision.purpose for decision in state.progress.decisions]


def test_it_stops_well_before_a_scan_would(made, measured, finished):
    belief = belief_of(finished)

    assert finished.stopped.reason == "min_gain_per_s"
    assert belief.expected_error <= 0.03
    assert made.wrong(belief).sum() <= 1
    assert finished.progress.seconds < 0.65 * measured.simulate("scan").progress.seconds


def test_the_controls_come_first_and_the_tour_enters_each_well_once(finished):
    decisions = finished.progress.decisions
    toured = [well for well, _ in groupby(d.well for d in decisions if d.purpose == "tour")]
    unknown = [well for well in toured if well not in finished.controls]

    assert {decision.well for decision in decisions[:12]} <= set(finished.controls)
    assert sorted(unknown) == sorted(set(finished.wells) - set(finished.controls))


def test_each_chosen_image_has_a_gain_a_cost_and_a_reason(finished):
    state, chosen = RunState(finished.started), []
    for event in finished.events[1:]:
        if isinstance(event, Decided) and event.purpose in ("tour", "return"):
            chosen.append(decision_for(state, next_image(state, make_planner(state.plan))))
        state.apply(event)

    assert all(d.gain > 0 and d.cost_s > 0.5 and d.reason.endswith(".") for d in chosen)
    assert any(" or c" in decision.reason for decision in chosen)


def test_a_choice_follows_from_the_log_alone(finished):
    planner = make_planner(finished.plan)
    places = [i for i, event in enumerate(finished.events) if isinstance(event, Decided)]
    for place in places[20::20]:
        choice, logged = (
            next_image(RunState.fold(finished.events[:place]), planner),
            finished.events[place],
        )

        assert (choice.site, choice.reason) == (logged.site, logged.reason)


@pytest.mark.parametrize("loss", ["zero-one", "log"])
def test_the_other_losses_settle_the_plate_too(made, measured, loss):
    strategy = {"name": "expected-error", "loss": loss}
    belief = belief_of(measured.simulate(strategy, stop={"expected_error": 0.01}))

    assert belief.expected_error < 0.02
    assert made.wrong(belief).sum() <= 1


@pytest.mark.parametrize("seconds", [42, 70])
def test_a_budget_is_spent_and_kept_and_every_well_is_seen(measured, seconds):
    state = measured.simulate(stop={"seconds": seconds})

    assert state.stopped.reason == "seconds"
    assert seconds - 2 < state.progress.seconds <= seconds
    assert state.progress.fields.min() >= 1


def test_confident_calls_are_tested_only_while_a_failure_would_change_the_plan(
    tmp_path, monkeypatch
):
    state = plate(classes=2, wells=60, features=10, apart=12).measured(tmp_path).simulate()
    belief = belief_of(state)
    look_s = pace.hop_s(state) + pace.field_s(state)
    monkeypatch.setattr(pace, "usual_price", lambda _: 0.02 / look_s)

    def test_after(checked_rows):
        calibration = replace(belief.fit.calibration, lapse=0.01, lapse_rows=checked_rows)
        changed = replace(belief, fit=replace(belief.fit, calibration=calibration))
        return belief_test(state, changed, Stakes.of(changed))

    choice = test_after(25)

    assert "test" not in purposes(state)
    assert state.progress.fields[state.progress.index[choice.site.well]] == 1
    assert choice.gain == pytest.approx(0.01 * (1 + 56 * (1.25 / 26 - 0.02)), rel=0.05)
    assert test_after(200) is None


def test_when_images_cannot_help_it_says_what_would(tmp_path):
    made = plate(**SMALL, apart=8, cells=12)
    made.cells[made.truth == 1, :, :2] += 8 / np.sqrt(2) * np.array([1, -1])
    state = made.measured(tmp_path, cells_a_field=2).simulate()

    assert state.stopped.reason == "min_gain_per_s"
    assert "labels for" in state.stopped.message
    assert "more controls of c0 and c1" in state.stopped.message
    assert belief_of(state).expected_error > 0.15


def test_without_controls_each_well_gets_two_fields_and_more_if_its_group_is_in_doubt(tmp_path):
    measured = plate(**SMALL, apart=2, cells=32).measured(tmp_path, cells_a_field=4)
    state = with_controls(measured, {}).simulate(stop={"error_cost_wells": 100})

    assert np.median(state.progress.fields) == state.progress.fields.min() == 2
    assert "groups" in purposes(state)
    assert "label some wells" in state.stopped.message


def test_without_controls_a_well_of_sparse_fields_gets_enough_cells_to_be_grouped_by(measured):
    assert with_controls(measured, {}).simulate().progress.fields.min() > 2


def emptied(measured, is_empty):
    nothing = (block(np.zeros((0, 10))),)
    analyses = {
        key: {"GFP": replace(found["GFP"], blocks=nothing)} if is_empty(*key) else found
        for key, found in measured.analyses.items()
    }
    return replace(measured, analyses=analyses)


def test_empty_wells_are_not_chased(made, measured):
    dead = made.wells[6::3]
    state = emptied(measured, lambda well, _: well in dead).simulate()
    calls = state.goal.results().tables["calls"].set_index("well")

    assert state.stopped.reason == "min_gain_per_s"
    assert set(calls["status"][dead]) == {"no cells"}
    assert calls["fields"][dead].mean() <= 3


def test_an_empty_first_field_does_not_lose_a_well(made, measured):
    state = emptied(
        measured, lambda well, field: well in made.wells[1::2] and field == 0
    ).simulate()

    assert belief_of(state).seen.all()


def test_novel_wells_do_not_keep_the_run_going(tmp_path):
    made = plate(classes=4, wells=32, features=10, apart=6, cells=8)
    labels = {well: name for well, name in made.labels.items() if name != "c3"}
    state = made.measured(tmp_path, labels=labels).simulate()
    calls = state.goal.results().tables["calls"].set_index("well").loc[made.wells]

    assert state.stopped.reason == "min_gain_per_s"
    assert (calls["status"][made.truth == 3] == "novel").mean() >= 0.8
    assert (calls["status"][made.truth < 3] != "novel").all()


def test_with_only_controls_the_confused_classes_get_the_images(tmp_path):
    made = plate(**SMALL, apart=8, cells=8, controls=10)
    made.cells[made.truth == 1, :, :2] += 0.7 * 8 / np.sqrt(2) * np.array([1, -1])
    state = made.measured(tmp_path).simulate()
    fields = state.goal.results().tables["calls"].set_index("well")["fields"][made.wells]

    assert fields[made.truth < 2].mean() > 1.5 * fields[made.truth == 2].mean()


def test_a_saved_model_runs_a_plate_without_controls(finished, tmp_path):
    finished.goal.saved().save(tmp_path / "model.npz")
    made = plate(1, **SMALL, apart=3.5, cells=8, controls=0)
    state = made.measured(tmp_path, labels=None, model="model.npz").simulate()

    assert made.wrong(belief_of(state)).sum() <= 1


MARKER = {"name": "Marker", "preset": "Cy5", "exposure_ms": 2000, "role": "reference"}


def marker_images(classes):
    """The unknown wells' classes at each image of a slow reference channel."""
    plan = small_plan({"classes": classes}, channels=[GFP, DNA, MARKER], fields_per_well=3)
    with workers(jobs=1) as run_all:
        measured = measure_plate(plan, run_all=run_all, ahead=False)
    state = measured.simulate()
    wells = [d.well for d in state.progress.decisions if d.channel == "Marker"]
    assert set(wells) >= set(state.controls)
    return Counter(measured.truth[well] for well in wells if well not in state.controls)


def test_a_slow_channel_goes_to_the_pair_that_needs_it():
    taken = marker_images(["vesicles", "lysosomes", "nucleus", "cytoplasm"])

    assert taken["vesicles"] + taken["lysosomes"] >= max(0.8 * taken.total(), 6)


def test_a_channel_that_does_not_help_is_dropped_after_the_controls():
    assert not marker_images(["nucleus", "cytoplasm", "microtubules"])

"""When a run for curves ends by itself, and what its controls get."""

import numpy as np
import pytest

from nextfield.acquire.events import Decided
from nextfield.models.readout import z_prime, z_prime_rise
from support.samples import WELLS, layout_of, simulate, value_plan

DOSES = {well: [0, 1, 3, 10, 30, 100, 300, 1000][int(well[1:]) - 1] for well in WELLS}
SPEC = {"file": "layout.csv", "by": ["compound"], "dose": "dose"}
CONTROLS = {well: "off" if not dose else "on" for well, dose in DOSES.items() if dose in (0, 1000)}


def dose_plan(folder, wells=WELLS, **keys):
    layout_of(folder, compound=dict.fromkeys(wells, "drug"), dose={w: DOSES[w] for w in wells})
    keys["wells"] = wells
    return value_plan(
        folder, lambda well: DOSES[well] / (DOSES[well] + 20), conditions=SPEC, **keys
    )


def test_the_default_stop_ends_once_an_ec50_is_precise_and_a_stated_target_goes_on(tmp_path):
    plan = dose_plan(tmp_path, noise=(0.15, 0.04, 0))
    default = simulate(plan)
    target = 0.85 * default.goal.expected_error
    stated = simulate(plan.with_changes(stop={"expected_error": target}))
    (curve,) = default.goal.results().tables["dose_response"].to_dict("records")

    assert curve["ec50_low"] < 20 < curve["ec50_high"] < 3 * curve["ec50_low"]
    assert default.progress.fields.sum() < len(WELLS)
    assert stated.stopped.reason == "expected_error"
    assert stated.progress.seconds > default.progress.seconds


def test_the_default_stop_goes_on_for_an_ec50_that_is_not_precise(tmp_path):
    clear = simulate(dose_plan(tmp_path, noise=(0.1, 0.02, 0.02), fields=3))
    noisy = simulate(dose_plan(tmp_path, noise=(0.8, 0.1, 0.02), fields=3))

    assert noisy.progress.fields.sum() > 1.5 * clear.progress.fields.sum()


def test_fields_are_not_credited_with_an_error_of_dilution(tmp_path, monkeypatch):
    """No field can take away a factor by which all of a series' doses are off."""
    wells = [well for well in WELLS if well[0] == "A"]
    plan = dose_plan(tmp_path, wells=wells, noise=(0.1, 0, 0), stop={"seconds": 14})

    def first_narrowing():
        decisions = (event for event in simulate(plan).events if isinstance(event, Decided))
        return next(event.notes["ec50_narrowing"] for event in decisions if event.notes)

    usual = first_narrowing()
    monkeypatch.setattr("nextfield.models.constants.Dilutions.usual", 1.0)

    assert 0 < first_narrowing() < usual / 5


def test_a_control_gets_further_fields_only_where_they_would_show_in_z_prime(tmp_path):
    def fields_of_controls(cell_sd, **keys):
        state = simulate(dose_plan(tmp_path, labels=CONTROLS, noise=(cell_sd, 0, 0.03), **keys))
        return state.progress.fields[state.is_control]

    assert fields_of_controls(0.02).tolist() == 12 * [1]
    assert fields_of_controls(0.4).min() >= 2
    assert fields_of_controls(0.02, stop={"ec50_fold": 2}).tolist() == 12 * [3]


def test_z_prime_rises_as_predicted():
    rng = np.random.default_rng(0)
    wells = rng.normal(0, 0.05, 2000)
    first, second = wells + rng.normal(0, 0.1, (2, 2000))
    other = rng.normal(1, 0.05, 2000)
    variances = np.full(2000, 0.1**2)

    predicted = z_prime_rise(first, other, variances, variances / 10).sum()

    both = 0.95 * first + 0.05 * second
    assert predicted == pytest.approx(z_prime(both, other) - z_prime(first, other), rel=0.15)

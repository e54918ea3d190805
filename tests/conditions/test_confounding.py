"""Plates on which an EC50 or a change is easily sure and wrong."""

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import combine
from nextfield.acquire.goals import parts_for
from nextfield.acquire.report.readout import error_target
from support.runs import offline_run
from support.samples import layout_of, simulate, value_plan

ROWS = "ABCDEFGH"
DOSES = [0, *(1000 / 3**step for step in range(9, -1, -1))]
BY_DOSE = {"file": "layout.csv", "by": ["compound"], "dose": "dose"}
BY_PROTEIN = {"file": "layout.csv", "by": ["drug"], "within": "protein"}


def hill(dose):
    return dose**1.2 / (dose**1.2 + 10**1.2)


def scanned(folder, levels, conditions, **keys):
    """One field of each well, in which cells and wells scatter by 0.25 and 0.02."""
    keys = {"fields": 1, "cells": 100, "noise": (0.25, 0, 0.02)} | keys
    plan = value_plan(
        folder, levels.get, wells=[*levels], plate="96-well", conditions=conditions, **keys
    )
    return simulate(plan, "scan")


def dosed(folder, level, *, rows=4, back=False, each=2, **keys):
    """Compounds of `each` rows. `level(row, column, dose)`. Odd rows may run `back`."""
    places = {f"{ROWS[r]}{c + 1:02d}": (r, c) for r in range(rows) for c in range(11)}
    doses = {w: DOSES[10 - c if back and r % 2 else c] for w, (r, c) in places.items()}
    layout_of(folder, compound={w: f"c{r // each}" for w, (r, _) in places.items()}, dose=doses)
    return scanned(folder, {w: level(*at, doses[w]) for w, at in places.items()}, BY_DOSE, **keys)


def curves_of(state):
    table = state.goal.results().tables["dose_response"]
    return table.assign(holds=(table["ec50_low"] < 10) & (table["ec50_high"] > 10))


def advice_on(state):
    return " ".join(parts_for(state.started.plan).advice(state.started))


def test_a_gradient_along_the_doses_is_no_response_and_hides_no_real_one(tmp_path):
    state = dosed(tmp_path, lambda row, column, dose: 0.025 * column + hill(dose) * (row < 2))
    curves = curves_of(state)

    assert curves["status"].tolist() == ["ok", "confounded"]
    assert curves["holds"][0] and np.isnan(curves["ec50"][1])
    assert "from side to side" in curves["reason"][1]
    assert state.goal.results().answers["confounded"] == 1
    assert state.goal.expected_error == pytest.approx(
        np.log(curves["ec50_high"][0] / curves["ec50_low"][0]) / 4, rel=0.5
    )
    assert "confounds the dose with position" in advice_on(state)


def test_a_responding_minority_is_not_taken_for_a_gradient(tmp_path):
    state = dosed(tmp_path, lambda *_: 0, rows=8, noise=(0.15, 0, 0.04))
    cells = pd.read_csv(tmp_path / "cells.csv")
    doses = np.take(DOSES, cells["well"].str[1:].astype(int) - 1)
    cells["ratio"] += np.random.default_rng(0).random(len(cells)) < 0.25 * hill(doses)
    cells.to_csv(tmp_path / "cells.csv", index=False)

    curves = curves_of(simulate(state.started.plan, "scan"))

    assert curves["status"].tolist() == 4 * ["ok"]
    assert curves["holds"].all()


def test_a_second_plate_of_the_same_layout_does_not_settle_a_gradient(tmp_path):
    sessions = []
    for seed in range(2):
        folder = tmp_path / f"p{seed}"
        state = dosed(folder, lambda row, column, dose: 0.025 * column, cells=40, seed=seed)
        plan = state.started.plan.with_changes(strategy="scan", plate_name=folder.name)
        sessions.append(offline_run(plan, folder / "s").run())

    curves = combine(sessions).tables["dose_response"]

    assert curves["status"].tolist() == 6 * ["confounded"]
    assert curves["ec50"].isna().all()


@pytest.mark.parametrize("cells", [1, 3])
@pytest.mark.parametrize("span", [0, 1e6])
def test_data_without_any_noise_are_no_trouble(tmp_path, cells, span):
    state = dosed(tmp_path, lambda *at: span * hill(at[2]), rows=2, cells=cells, noise=(0, 0, 0))
    curves = curves_of(state)

    assert curves["status"].tolist() == ["ok" if span else "flat"]
    assert curves["ec50"].fillna(10).tolist() == pytest.approx([10], rel=0.05)


def test_replicates_that_run_the_other_way_settle_a_gradient(tmp_path):
    state = dosed(
        tmp_path, lambda row, column, dose: 0.025 * column + hill(dose) * (row < 2), back=True
    )
    curves, results = curves_of(state), state.goal.results()

    assert curves["status"].tolist() == ["ok", "flat"]
    assert curves["holds"][0]
    assert results.summary["trend"] == pytest.approx({"x": 0.25}, abs=0.04)
    assert np.ptp(results.tables["wells"]["trend"]) == pytest.approx(0.25, abs=0.04)
    assert "confounds" not in advice_on(state)


def test_a_drift_that_a_wells_own_fields_show_is_taken_off(tmp_path):
    wells = [f"{row}{column:02d}" for row in "AB" for column in range(1, 12)]
    layout_of(
        tmp_path, compound=dict.fromkeys(wells, "c"), dose=dict(zip(wells, 2 * DOSES, strict=True))
    )
    plan = value_plan(tmp_path, lambda _: 0, wells=wells, plate="96-well", conditions=BY_DOSE)
    cells = pd.read_csv(tmp_path / "cells.csv")
    frames = [cells.assign(time_s=s, ratio=cells["ratio"] + s / 100) for s in range(0, 200, 4)]
    pd.concat(frames).to_csv(tmp_path / "cells.csv", index=False)

    state = simulate(plan)
    wells = state.goal.results().tables["wells"].dropna(subset="value")

    assert curves_of(state)["status"].tolist() == ["flat"]
    assert [*state.goal.results().summary["trend"]] == ["time"]
    assert (wells["value"] - wells["trend"]).std() < 0.12 < wells["value"].std()


def test_a_series_that_was_diluted_wrongly_disagrees_with_its_replicate(tmp_path):
    curves = curves_of(dosed(tmp_path, lambda row, _, dose: hill(dose / (4 if row == 0 else 1))))

    assert curves["status"].tolist() == ["replicates disagree", "ok"]
    assert curves["holds"].tolist() == [False, True]
    assert "differ in potency" in curves["reason"][0]


def test_series_that_differ_widen_the_interval_of_two_that_happen_to_agree(tmp_path):
    factors = np.exp([0.3, 0.3, 0.25, -0.25, -0.3, 0.2, 0.3, -0.2])
    curves = curves_of(dosed(tmp_path, lambda row, _, dose: hill(dose * factors[row]), rows=8))

    assert curves["holds"].all()


def test_a_compound_that_glows_keeps_its_ec50(tmp_path):
    curves = curves_of(dosed(tmp_path, lambda row, _, dose: hill(dose) * (row < 2) + dose / 2000))

    assert curves["holds"][0] and curves["status"][0] == "ok"
    assert curves["per_dose"][0] == pytest.approx(1 / 2000, rel=0.2)
    assert np.isnan(curves["ec50"][1])


def test_wells_of_one_row_get_their_error_from_the_curves(tmp_path):
    rng = np.random.default_rng(0)

    def level(row, _, dose):
        return 500 * (row + 2) * (1 - 0.9 * hill(dose)) * rng.normal(1, 0.03)

    state = dosed(tmp_path, level, each=1, cells=1, noise=(0, 0, 0))
    curves, wells = curves_of(state), state.goal.results().tables["wells"]

    assert curves["holds"].all() and (curves["hill"] < 0).all()
    assert (wells["standard_error"] / wells["value"]).between(0.015, 0.05).all()


@pytest.mark.parametrize("rim", [0, 0.2])
def test_vehicles_at_the_edge_make_no_change_and_hide_no_real_one(tmp_path, rim):
    places = {f"{ROWS[r]}{c + 1:02d}": (r, c) for r in range(8) for c in range(12)}
    drugs = {w: "DMSO" if c in (0, 11) else f"d{(c - 1) // 2}" for w, (_, c) in places.items()}
    layout_of(tmp_path, protein={well: well[0] for well in places}, drug=drugs)
    levels = {
        w: r % 3 + rim * (c in (0, 11) or r in (0, 7)) + (drugs[w] == "d2" and r == 3)
        for w, (r, c) in places.items()
    }

    state = scanned(tmp_path, levels, BY_PROTEIN)
    table = state.goal.results().tables["conditions"].query("drug != 'DMSO'")
    changed = table[(table["change_low"] > 0) | (table["change_high"] < 0)]

    assert len(changed) <= 4
    assert changed.query("change_low > 0.5")[["protein", "drug"]].to_numpy().tolist() == [
        ["D", "d2"]
    ]
    assert (table["status"] == "confounded").sum() == pytest.approx(
        29 * bool(rim), abs=2 * bool(rim)
    )
    assert "confounds the treatment with position" in advice_on(state)


def test_a_readout_is_shown_no_target_but_its_own(tmp_path):
    plan = value_plan(tmp_path, lambda _: 0, fields=1)

    assert error_target(plan) is None
    assert error_target(plan.with_changes(stop={"expected_error": 0.05})) == 0.05
    assert error_target(plan.with_changes(readout=None, unit="cell")) == 0.01

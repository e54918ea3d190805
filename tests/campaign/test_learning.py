"""What a plate takes from its campaign, and a plate that differs from it."""

import numpy as np
import pytest

from nextfield.acquire import InputError, Plan, combine, open_campaign, verify
from nextfield.acquire.campaign import with_campaign
from nextfield.acquire.campaign.folder import CampaignFolder
from nextfield.models.classifier import load_model
from nextfield.models.classifier.shift import Centres, Wells
from nextfield.models.stats import Whitening
from support.campaigns import CONTROLS, RARE, SMALL, plate_plan, run_into, wrong_calls
from support.runs import offline_run
from support.samples import FEATURES, cell_plan, layout_of, look, simulate
from support.specimens import GFP


def calls_from(finished, plan):
    state = simulate(with_campaign(plan.with_changes(campaign=finished / "library")))
    return state.goal.results().tables["calls"]


def test_a_later_plate_gives_its_controls_fewer_fields_and_replays_exactly(finished):
    calls = open_campaign(finished / "library").calls
    fields = calls[calls["status"] == "control"].groupby("plate")["fields"].sum()

    assert fields["p3"] < fields["p1"]
    assert wrong_calls(calls) == 0
    assert verify(finished / "p2").mismatch is None  # The campaign has learned more since.


def test_plates_that_are_alike_hand_on_every_sure_well(finished):
    statuses = open_campaign(finished / "library").calls["status"]

    model = load_model(finished / "library/model.npz")

    assert len(model.example_classes) == statuses.isin(["control", "called", "novel"]).sum()


def test_a_shifted_plate_without_controls_is_called(finished, tmp_path):
    calls = calls_from(finished, plate_plan(tmp_path, 4, shift=2 * look(0, 1.5), labels=None))

    assert wrong_calls(calls) == 0
    assert (calls["status"] == "called").sum() >= len(SMALL) - len(RARE) - 1


def test_a_turned_plate_is_not_called_by_the_campaign(finished, tmp_path):
    false = dict(zip(CONTROLS, "bcacab", strict=True))

    calls = calls_from(finished, plate_plan(tmp_path, 4, labels=false))

    assert (calls["status"] == "called").sum() == 0


def test_a_plate_that_does_not_fit_learns_for_itself_and_teaches_nothing(project):
    model = (project / "library/model.npz").read_bytes()

    session = run_into(project / "library", plate_plan(project, 4, first=3), project / "odd")

    campaign = open_campaign(project / "library")
    assert "does not look like its campaign" in " ".join(session.summary["notes"])
    assert wrong_calls(campaign.calls) == 0
    assert (session.calls["status"] == "called").sum() >= 8
    assert campaign.tables["plates"]["fits"].tolist() == [True, True, True, False]
    assert len((project / "library/model.npz").read_bytes()) == len(model)

    first = combine([project / name for name in ("odd", "p1", "p2")])
    assert first.tables["plates"]["fits"].tolist() == [False, True, True]


@pytest.mark.parametrize(("classes", "found"), [([0, 1, 2], 1), ([1], 0)])
def test_a_shift_is_found_only_where_several_classes_agree_on_it(classes, found):
    rng, shift = np.random.default_rng(0), look(4, 2.0)

    def plate(numbers, offset):
        kinds = np.resize(numbers, 30)
        wells = np.repeat(np.arange(30), 8)
        means = np.array([look(k) for k in kinds])[wells] + offset
        return means + rng.normal(size=(len(wells), FEATURES)), wells, kinds

    values, wells, kinds = plate([0, 1, 2], 0)
    whitening = Whitening.fit(values, wells)
    centres = Centres.empty(whitening, 3).with_plate(Wells.of(whitening, values, wells, 30), kinds)
    new, wells, _ = plate(classes, shift)

    estimate = centres.shift_of(Wells.of(whitening, new, wells, 30), np.full(30, -1))

    removed = (new - estimate.removed_from(new)).mean(axis=0)
    assert removed == pytest.approx(found * shift, abs=0.45)


def test_a_gene_that_is_settled_needs_less_and_gets_a_row_of_all_plates(tmp_path):
    genes = {well: f"gene {k % 6}" for k, well in enumerate(SMALL[6:15] + SMALL[15:16])}
    keys = {"strength": 1.0, "cells": 2, "fields": 6}
    keys["conditions"] = {"file": str(layout_of(tmp_path, gene=genes)), "by": ["gene"]}
    keys["exclude"] = list(RARE)
    for number in (1, 2):
        run_into(tmp_path / "c", plate_plan(tmp_path, number, **keys), tmp_path / f"p{number}")
    other = layout_of(tmp_path, "other.csv", gene={w: f"new {g}" for w, g in genes.items()})
    plan = with_campaign(plate_plan(tmp_path, 3, campaign=tmp_path / "c", **keys))

    known = simulate(plan)
    unknown = simulate(plan.with_changes(conditions={"file": other, "by": ["gene"]}))

    assert known.progress.fields.sum() < unknown.progress.fields.sum()
    shared = open_campaign(tmp_path / "c").tables["conditions"].query("plate == 'all plates'")
    assert shared["call"].tolist() == [*"abcabc"]
    assert shared["wells"].tolist() == [4, 4, 4, 4, 2, 2]


def test_hits_are_judged_on_their_own_plates_and_ranked_together(tmp_path):
    genes = {well: f"gene {k}" for k, well in enumerate(SMALL[6:])}
    keys = {"labels": dict.fromkeys(CONTROLS, "DMSO"), "negative": "DMSO", "wells": SMALL}
    keys["conditions"] = {"file": str(layout_of(tmp_path, gene=genes)), "by": ["gene"]}
    for seed, (offset, strength) in enumerate([(0, 2), (5, 4)]):
        means = {w: [offset + look(0, strength * (genes.get(w) == "gene 3"))] for w in SMALL}
        plan = cell_plan(tmp_path / f"t{seed}", means.get, fields=2, seed=seed, **keys)
        run_into(tmp_path / "c", plan, tmp_path / f"p{seed}")

    tables = open_campaign(tmp_path / "c").tables

    best = tables["hits"].sort_values("campaign_rank").head(2)
    assert best[["plate", "gene"]].to_numpy().tolist() == [["p1", "gene 3"], ["p0", "gene 3"]]
    shared = tables["conditions"].query("plate == 'all plates' and hit == True")
    assert shared["gene"].tolist() == ["gene 3"]


def test_a_plate_that_was_called_from_another_model_keeps_its_classes(finished, tmp_path):
    plan = plate_plan(tmp_path, 4, labels=None, model=finished / "p1/model.npz")

    calls = combine([offline_run(plan, tmp_path / "s").run()]).tables["calls"]

    assert wrong_calls(calls) == 0
    assert (calls["status"] == "called").sum() >= 14


def test_a_plan_takes_its_own_rigs_timing_and_exposures_unless_it_has_its_own(project):
    folder = CampaignFolder(project / "library")
    manifest = folder.read()
    manifest.plates[0].timing = {"visit_s": 0.9}
    manifest.plates[0].exposures_ms = {"GFP": 40}
    manifest.plates[1].timing = {"visit_s": 3}
    manifest.plates[1].rig = "another"
    folder.commit(manifest)
    keys = {"microscope": "demo", "plate": "24-well", "campaign": "library"}

    taken, own = (
        with_campaign(Plan.from_mapping(keys | more, project))
        for more in (
            {"channels": [GFP | {"exposure_ms": "auto"}]},
            {"channels": [GFP | {"exposure_ms": {"start": 70}}], "timing": {"visit_s": 2}},
        )
    )

    assert (taken.timing.visit_s, taken.pattern.usual_ms) == (0.9, 40)
    assert (own.timing.visit_s, own.pattern.usual_ms) == (2, 70)


def test_a_plate_that_asks_something_else_is_refused_before_it_begins(finished, tmp_path):
    with pytest.raises(InputError, match="has the readout 'f1', and p1 has 'none'"):
        with_campaign(plate_plan(tmp_path, 4, readout="f1", campaign=finished / "library"))

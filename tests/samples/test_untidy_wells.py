import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import RunState
from nextfield.acquire.events import Labelled, Measured, Undone
from nextfield.acquire.offline import classify
from nextfield.acquire.plan import write_table
from nextfield.acquire.results.summary import summarise
from nextfield.acquire.results.tables import cells_table
from nextfield.acquire.specimens import CellTable, SyntheticPlate, write_plate
from nextfield.models.expression import Expression, with_signal
from nextfield.models.untidy import Verdicts
from support.runs import belief_of, plan_for, small_plan
from support.samples import WELLS, block_of, calls_of, cell_plan, look, simulate

CLASSES = ["er", "golgi", "nucleus"]
CONTROLS = {well: CLASSES[i % 3] for i, well in enumerate(WELLS[:6])}
UNTIDY = {
    "B03": [look(0), look(1), look(0)],
    "E06": [look(1), look(2)],
    "C07": [0.55 * look(2) + 0.45 * look(0)],
}
FLAGS = ["mixed", "multiple", "not expressed"]


def plan_with(folder, odd, **keys):
    def contents(well):
        return odd.get(well, [look(WELLS.index(well) % 3)])

    return cell_plan(folder, contents, **{"labels": CONTROLS, "cells": 4, "fields": 8} | keys)


def flagged(calls):
    return calls["status"][calls["status"].isin(FLAGS)].to_dict()


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return simulate(plan_with(tmp_path_factory.mktemp("untidy"), UNTIDY))


def test_untidy_wells_are_flagged_with_both_their_classes(state):
    calls = calls_of(state)

    assert flagged(calls) == {"B03": "mixed", "E06": "mixed", "C07": "multiple"}
    assert calls.loc["B03", ["call", "second_call"]].tolist() == ["er", "golgi"]
    assert calls.loc["B03", ["share", "second_share"]].tolist() == pytest.approx([0.67, 0.33], 0.2)
    assert set(calls.loc["C07", ["call", "second_call"]]) == {"nucleus", "er"}
    assert calls["second_call"].notna().sum() == 3
    assert np.allclose(
        calls.filter(regex="^p_").max(axis=1) * (1 - calls["novelty"]), calls["confidence"]
    )


def test_they_train_nothing_and_do_not_keep_the_run_going(state):
    belief = belief_of(state)
    wells = [state.progress.index[well] for well in UNTIDY]

    assert np.flatnonzero(belief.aside).tolist() == sorted(wells)
    assert not belief.in_risk[wells].any()
    assert state.stopped.reason == "min_gain_per_s"
    assert state.progress.fields[wells].max() < 6


def test_the_last_message_names_as_novel_only_the_wells_with_that_status(tmp_path):
    state = simulate(plan_with(tmp_path, {"C07": [look(0) + look(2)], "D04": [look(4)]}))
    calls = calls_of(state)

    assert calls["status"][belief_of(state).novel].tolist() == ["multiple", "novel"]
    assert "not counted: group 1 (D04)." in summarise(state)["message"]


def test_flags_follow_from_the_log_alone(state):
    again = RunState.fold(state.events)

    pd.testing.assert_frame_equal(calls_of(again), calls_of(state), check_exact=True)


def test_a_label_overrules_a_flag_until_it_is_undone(state):
    again = RunState.fold([*state.events, Labelled(seconds=0, well="B03", label="er")])
    assert calls_of(again).loc["B03", "status"] == "labelled"
    assert not belief_of(again).aside[again.progress.index["B03"]]

    again.apply(Undone(seconds=0))
    assert calls_of(again).loc["B03", "status"] == "mixed"


def test_a_clean_plate_gets_no_flags_and_pays_next_to_nothing(tmp_path):
    state = simulate(plan_with(tmp_path, {}))

    assert flagged(calls_of(state)) == {}
    assert sum(one.purpose == "untidy" for one in state.progress.decisions) <= 3
    assert summarise(state)["notes"] == []


def test_mixed_wells_prompt_a_second_look_at_the_others(tmp_path):
    mixed = dict.fromkeys(WELLS[8::5], UNTIDY["E06"])
    clean, untidy = (calls_of(simulate(plan_with(tmp_path, odd, cells=2))) for odd in ({}, mixed))

    assert clean["fields"].median() == 1
    assert untidy["fields"].median() >= 2


def test_a_pattern_without_controls_is_novel_and_no_blend(tmp_path):
    calls = calls_of(simulate(plan_with(tmp_path, {well: [look(4)] for well in WELLS[10:40:6]})))

    assert set(calls.loc[WELLS[10:40:6], "status"]) == {"novel"}


def test_many_mixed_wells_suggest_calling_cells(tmp_path, state):
    mixed = {well: [look(i % 3), look((i + 1) % 3)] for i, well in enumerate(WELLS[6:])}
    many = simulate(plan_with(tmp_path, mixed))

    assert (calls_of(many)["status"] == "mixed").sum() > 0.8 * len(mixed)
    assert any("`unit: cell`" in note for note in summarise(many)["notes"])
    assert not any("`unit: cell`" in note for note in summarise(state)["notes"])


def test_cells_without_signal_are_left_out_of_their_wells_evidence(state):
    def with_dark_cells(event):
        if not isinstance(event, Measured) or not len(block := event.blocks[0]):
            return event
        values = np.vstack([block.values, np.tile(look(5, 9), (6, 1))])
        signal = [*[20] * len(block), *[0.2] * 6]
        return event.model_copy(update={"blocks": (block_of(values, signal),)})

    darker = calls_of(RunState.fold(map(with_dark_cells, state.events)))

    pd.testing.assert_frame_equal(
        darker.drop(columns="cells"), calls_of(state).drop(columns="cells")
    )


def test_a_few_expressing_cells_are_enough_and_a_speck_is_not():
    expression = Expression(4)
    for well, (lit, dark) in enumerate([(0, 5), (3, 60), (1, 60), (0, 0)]):
        block = block_of(np.zeros((lit + dark, 2)), [9] * lit + [0.1] * dark)
        expression.add(well, 0, block)
        assert len(with_signal(block)) == lit

    assert expression.blank.tolist() == [True, False, True, False]


def test_classify_flags_wells_from_the_saved_model_alone(state, tmp_path):
    plan_with(tmp_path, UNTIDY, wells=["B03", "C07", "D04"], seed=1)
    model = state.goal.saved()
    calls = classify(model, tmp_path / "cells.csv").set_index("well")

    assert calls["status"].to_dict() == {"B03": "mixed", "C07": "multiple", "D04": "called"}
    assert calls.loc["B03", "share"] == pytest.approx(2 / 3, abs=0.05)


def test_pictures_tell_no_signal_from_no_cells_in_a_run_and_in_classify(tmp_path):
    plan = small_plan({"blank": 2, "empty": 1}, fields_per_well=3)
    names = {"blank": "not expressed", "empty": "no cells"}
    contents = SyntheticPlate(plan).contents.items()
    wanted = {well: names[held.kind] for well, held in contents if held.kind in names}
    state = simulate(plan)
    write_plate(plan, tmp_path)
    model = state.goal.saved()

    for calls in (
        calls_of(state),
        classify(model, tmp_path / "images.csv", jobs=1).set_index("well"),
    ):
        assert calls["status"][calls["status"].isin(names.values())].to_dict() == wanted
        assert calls.loc[list(wanted), "call"].isna().all()

    blank = [well for well, status in wanted.items() if status == "not expressed"]
    write_table(tmp_path / "cells.csv", cells_table(state, None))
    from_table = classify(model, tmp_path / "cells.csv").query("status == 'not expressed'")
    as_specimen = CellTable(tmp_path / "cells.csv", "GFP").expose(blank[0], 0, "GFP", exposure_ms=1)
    assert sorted(from_table["well"]) == sorted(blank)
    assert len(as_specimen) > 0 == len(with_signal(as_specimen))


def test_classify_calls_each_cell_with_a_model_of_cells(tmp_path):
    plan = plan_with(tmp_path, UNTIDY, wells=[*CONTROLS, "E06"], unit="cell")
    state = simulate(plan, "scan")
    calls = classify(state.goal.saved(), tmp_path / "cells.csv")

    assert len(calls) == 7 * 32
    assert calls["call"][calls["well"] == "E06"].tolist() == ["golgi", "nucleus"] * 16


@pytest.mark.parametrize(
    ("wells", "chance", "status"), [(2, 0.9, "mixed"), (3, 0.9, "novel"), (3, 0.999, "mixed")]
)
def test_many_novel_wells_of_one_look_are_a_class_unless_plainly_mixed(wells, chance, status):
    yes, no = np.ones(wells, bool), np.zeros(wells, bool)
    pairs, rows = np.tile((0, 1), (wells, 1)), np.full(wells, 9)
    verdicts = Verdicts(yes, no, chance * yes, 1.0 * no, no, no, no, pairs, rows, rows, no)
    statuses = verdicts.statuses(1.0 * yes, yes, np.zeros(wells, int))

    assert next(name for name, flags in statuses.items() if flags.any()) == status


@pytest.mark.parametrize(
    ("alike", "mixed", "status"), [(4, 2, "multiple"), (4, 0, "novel"), (7, 2, "novel")]
)
def test_a_few_like_blends_are_multiple_on_a_plate_with_other_untidy_wells(alike, mixed, status):
    cluster = np.repeat([0, 1, 2], [alike, 8, 8])
    blend, no = cluster == 0, np.zeros(len(cluster), bool)
    is_mixed = np.arange(len(cluster))[::-1] < mixed
    pairs, rows = np.tile([0, 1], (len(cluster), 1)), np.full(len(cluster), 20)
    verdicts = Verdicts(
        is_mixed, blend, 1.0 * is_mixed, 1.0 * blend, no, blend, no, pairs, rows, rows, no
    )

    statuses = verdicts.statuses(1.0 * blend, blend, cluster)

    assert next(name for name, wells in statuses.items() if wells[0]) == status


def test_look_alike_wells_that_are_flagged_as_no_one_pair_are_taken_for_a_class():
    def misjudged(second, flagged):
        flags, none = np.arange(20) < flagged, np.zeros(20, bool)
        pairs = np.column_stack([np.zeros(20, int), second])
        rows = np.full(20, 9)
        verdicts = Verdicts(
            flags, none, 1.0 * flags, 0.0 * flags, none, none, none, pairs, rows, rows, none
        )
        return verdicts.misjudged(np.zeros(20, int)).sum()

    assert misjudged(1 + np.arange(20) % 4, 15) == 20
    assert misjudged(np.ones(20, int), 15) == 0  # They may all hold the same two populations.
    assert misjudged(1 + np.arange(20) % 4, 9) == 0


@pytest.mark.parametrize("seed", [2, 4])
def test_a_class_that_fills_the_plate_and_resembles_another_is_not_taken_for_blends(
    data_dir, tmp_path, seed
):
    """Endosomes, stained for the transferrin receptor, are easily taken for lysosomes."""
    cells = pd.read_csv(data_dir / "hela" / "features.csv")
    rng = np.random.default_rng(seed)
    held = [*cells["class"].unique()] * 2 + ["tfr"] * 76
    names = [f"{row}{column:02d}" for column in range(1, 13) for row in "ABCDEFGH"]
    fields = [
        cells[cells["class"] == name].sample(8, random_state=rng).assign(well=well, field=range(8))
        for well, name in zip(names, held, strict=True)
    ]
    pd.concat(fields).drop(columns="class").to_csv(tmp_path / "cells.csv", index=False)
    plan = plan_for(
        {"cells": str(tmp_path / "cells.csv")},
        plate="96-well",
        fields_per_well=8,
        labels=dict(zip(names[:20], held, strict=False)),
        channels=[{"name": "GFP", "preset": "FITC", "exposure_ms": 300}],
    )

    calls = calls_of(simulate(plan)).loc[names[20:]]

    assert len(flagged(calls)) <= 3
    assert (calls["call"] == "tfr").mean() > 0.9

import json

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import InputError, RunState, check
from nextfield.acquire.results.summary import summarise
from nextfield.acquire.session import open_session
from support.runs import offline_run
from support.samples import WELLS, calls_of, cell_plan, hits_table, look, simulate

REST = look(0)
HITS = {"B03": [look(1)], "E06": [look(1)], "C07": [look(1), REST, REST]}
NEGATIVES = dict.fromkeys(WELLS[:6], "DMSO")


def screen_plan(folder, hits=HITS, **keys):
    usual = {"labels": NEGATIVES, "negative": "DMSO"}
    return cell_plan(folder, lambda well: hits.get(well, [REST]), **usual | keys)


def listed(state, column="hit"):
    table = hits_table(state)
    return set(table["well"][table[column]])


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return simulate(screen_plan(tmp_path_factory.mktemp("screen")))


def test_hits_are_found_and_ranked_without_a_positive_control(state):
    table = hits_table(state)

    assert sorted(table["well"]) == sorted(WELLS)
    assert listed(state) == set(HITS) == set(table["well"][:3])
    assert table["well"][2] == "C07"
    assert table["score"].is_monotonic_decreasing
    assert ((table["score_low"] < table["score"]) & (table["score"] < table["score_high"])).all()
    assert state.progress.fields.sum() < 0.4 * 5 * len(WELLS)


def test_calls_and_summary_make_sense_with_one_known_class(state):
    calls, summary = calls_of(state).drop(list(NEGATIVES)), summarise(state)

    assert calls.loc[list(HITS), ["call", "status"]].to_numpy().tolist() == [["hit", "novel"]] * 3
    assert set(calls.drop(list(HITS))["call"]) == {"DMSO"}
    assert np.allclose(calls["p_DMSO"] + calls["p_hit"], 1)
    assert summary["expected_error"] == pytest.approx(1 - calls["confidence"].mean())
    assert summary["stop_reason"] == "expected_error"
    assert summary["screen"]["expected_missed_hits"] <= 0.01 * len(calls) / 4
    assert summary["screen"]["hits"] == hits_table(state)["well"][:3].tolist()
    assert summary["notes"] == []


def test_the_share_of_responding_cells_comes_from_the_blind_floor(tmp_path):
    table = hits_table(simulate(screen_plan(tmp_path, min_fields=2), "scan")).set_index("well")

    assert set(table["blind_cells"]) == {16}
    assert table.loc["B03", "responding"] == 1
    assert table.loc["C07", "responding"] == pytest.approx(6 / 16, abs=0.07)
    assert table.loc["C07", "responding_low"] < 1 / 3 < table.loc["C07", "responding_high"]
    assert table.drop(list(HITS))["responding"].mean() < 0.05


def test_negatives_are_revisited_through_the_run(state):
    decisions = state.progress.decisions
    revisits = [one for one in decisions if one.purpose == "drift"]
    last_new = max(one.number for one in decisions if one.blind)

    assert {one.well for one in revisits} <= set(NEGATIVES)
    assert len(WELLS) / 3 < revisits[0].number < last_new < revisits[-1].number


def test_the_result_follows_from_the_log_alone(state):
    again = RunState.fold(state.events)

    pd.testing.assert_frame_equal(hits_table(again), hits_table(state), check_exact=True)


@pytest.mark.parametrize("strategy", ["expected-error", {"name": "scan", "fields": 1}])
def test_a_session_writes_hits_csv(tmp_path, strategy):
    offline_run(screen_plan(tmp_path, strategy=strategy), tmp_path / "s").run()
    table = pd.read_csv(tmp_path / "s" / "hits.csv")

    assert list(table.columns[:3]) == ["well", "score", "hit"]
    assert set(table["well"][table["hit"]]) == set(HITS)
    assert open_session(tmp_path / "s").hits["well"].tolist() == table["well"].tolist()
    assert json.loads((tmp_path / "s" / "summary.json").read_text())["screen"]["toxic"] == []


def test_a_positive_control_names_its_hits_and_no_others(tmp_path):
    hits = HITS | {"A02": [look(1)], "B02": [look(1)], "D05": [look(4)]}
    labels = NEGATIVES | {"A02": "nuclear", "B02": "nuclear"}
    state = simulate(screen_plan(tmp_path, hits, labels=labels))
    calls = calls_of(state)

    assert listed(state) == {*HITS, "D05"}
    assert calls.loc["B03", ["call", "status"]].tolist() == ["nuclear", "called"]
    assert calls.loc["D05", ["call", "status"]].tolist() == ["hit", "novel"]
    assert calls.loc["C07", "status"] == "mixed"


def test_a_toxic_well_is_listed_and_not_called(tmp_path):
    state = simulate(screen_plan(tmp_path, cells=lambda well: 1 if well == "D04" else 8))
    row = hits_table(state).set_index("well").loc["D04"]

    assert listed(state, "toxic") == {"D04"}
    assert row["density_low"] < 1 / 8 < row["density_high"] < 1
    assert row["density"] == pytest.approx(1 / 8, 0.05)
    assert row["status"] == "uncertain"
    assert "D04" in summarise(state)["notes"][0]


SPREAD = dict.fromkeys(["A01", "F01", "C04", "D05", "A08", "F08"], "DMSO")


def sloping(axis, *, spared=()):
    """Wells that change steadily along the columns or down the rows, but for the `spared` ones."""

    def contents(well):
        way = (int(well[1:]) - 1) / 7 if axis == "x" else "ABCDEF".index(well[0]) / 5
        return np.add(HITS.get(well, [REST]), look(3, 3 * way * (well not in spared)))

    return contents


def far_side(axis):
    return {well for well in WELLS if (well[1:] == "08" if axis == "x" else well[0] == "F")}


@pytest.mark.parametrize("axis", ["x", "y"])
def test_drift_that_the_controls_show_is_reported_and_makes_no_hits(tmp_path, axis):
    state = simulate(cell_plan(tmp_path, sloping(axis), labels=SPREAD, negative="DMSO"))

    assert listed(state) == set(HITS)
    assert list(summarise(state)["screen"]["drift"]) == [axis]


@pytest.mark.parametrize(("axis", "strategy"), [("x", None), ("y", None), ("x", "scan")])
def test_a_dose_series_that_the_controls_do_not_show_is_a_sure_effect(tmp_path, axis, strategy):
    plan = cell_plan(tmp_path, sloping(axis, spared=SPREAD), labels=SPREAD, negative="DMSO")
    state = simulate(plan, strategy)

    top = calls_of(state).loc[sorted(far_side(axis) - set(SPREAD))]
    assert set(top["call"]) == {"hit"}
    assert top["confidence"].min() > 0.9
    assert summarise(state)["screen"]["drift"] == {}


@pytest.mark.parametrize(
    ("axis", "controls", "strategy"), [("x", WELLS[:6], None), ("y", WELLS[::6], "scan")]
)
def test_a_trend_that_the_controls_cannot_judge_is_listed_as_such(
    tmp_path, axis, controls, strategy
):
    labels = dict.fromkeys(controls, "DMSO")
    plan = cell_plan(tmp_path, sloping(axis), labels=labels, negative="DMSO")
    state = simulate(plan, strategy)
    summary, top = summarise(state), sorted(far_side(axis) - {*HITS, *controls})

    assert set(top) <= set(summary["screen"]["may_be_drift"]) <= listed(state)
    assert set(calls_of(state).loc[top, "status"]) == {"uncertain"}
    assert calls_of(state).loc[top, "reason"].str.contains("drift or an effect").all()
    assert summary["screen"]["drift"] == {}
    assert "target is met" not in summary["message"]
    assert any("spread the negative controls" in note for note in summary["notes"])
    assert any("Spread them" in warning for warning in check(plan).warnings)
    assert not check(plan.with_changes(labels=SPREAD)).warnings


def test_hits_csv_carries_the_plate_maps_other_columns(tmp_path):
    rows = [f"{well},{NEGATIVES.get(well, '')},gene {well},x" for well in WELLS]
    (tmp_path / "map.csv").write_text("\n".join(["well,class,gene,score", *rows]))
    table = hits_table(simulate(screen_plan(tmp_path, labels="map.csv"), stop={"seconds": 70}))

    assert (table["gene"] == "gene " + table["well"]).all()
    assert set(table["score (plate map)"]) == {"x"}


def test_a_well_that_was_not_reached_is_neither_a_hit_nor_a_negative(tmp_path):
    table = hits_table(simulate(screen_plan(tmp_path, stop={"seconds": 30})))

    assert (table["hit"].isna() == (table["status"] == "not imaged")).all()
    assert table["hit"].isna().sum() > 5


def test_the_controls_decide_what_is_negative_when_most_wells_respond(tmp_path):
    hits = {well: [look(1)] for i, well in enumerate(WELLS[6:]) if i % 5}
    state = simulate(screen_plan(tmp_path, hits))

    assert listed(state) == set(hits)
    assert "Check that the negative controls" in summarise(state)["notes"][-1]


def test_a_negative_control_that_responds_is_reported(tmp_path):
    state = simulate(screen_plan(tmp_path, HITS | {"C01": [look(1)]}))

    assert listed(state) == set(HITS)
    assert any("look like hits: C01" in note for note in summarise(state)["notes"])


def test_without_controls_the_usual_well_is_negative(tmp_path):
    assert listed(simulate(screen_plan(tmp_path, labels=None))) == set(HITS)


def test_a_plate_without_hits_lists_none(tmp_path):
    assert listed(simulate(screen_plan(tmp_path, {}))) == set()


def test_sparse_fields_do_not_hide_hits_in_which_few_cells_respond(tmp_path):
    hits = {"B03": [look(1)], "C07": [REST, REST, look(1)], "E05": [REST, REST, REST, look(1)]}

    assert listed(simulate(screen_plan(tmp_path, hits, cells=2, fields=8))) == set(hits)


@pytest.mark.parametrize("seconds", [1, 40, 90, 150])
def test_a_budget_is_spent_and_never_exceeded(tmp_path, seconds):
    state = simulate(screen_plan(tmp_path, stop={"seconds": seconds}))

    assert seconds - 6 < state.progress.seconds <= seconds
    assert len(hits_table(state)) == len(WELLS)
    assert seconds < 90 or listed(state) == set(HITS)


@pytest.mark.parametrize("wells", [1, 2, 3, 4])
def test_a_handful_of_wells_gives_a_table(tmp_path, wells):
    plan = screen_plan(tmp_path, wells=WELLS[:wells], labels={"A01": "DMSO"}, cells=1, fields=2)
    state = simulate(plan)

    assert len(hits_table(state)) == wells
    assert listed(state) == set()


def test_only_a_screen_has_hits(tmp_path):
    plan = screen_plan(tmp_path, negative=None, stop={"seconds": 2})
    session = offline_run(plan, tmp_path / "s").run()

    with pytest.raises(InputError, match="`negative`"):
        _ = session.hits


def test_hits_of_one_kind_share_a_group(tmp_path):
    kinds = {"B03": 1, "C05": 1, "E07": 1, "D04": 2, "F06": 2}
    plan = cell_plan(
        tmp_path, lambda well: [look(kinds.get(well, 9))], labels=SPREAD, negative="DMSO"
    )

    assert calls_of(simulate(plan, "scan"))["novel_group"].dropna().to_dict() == kinds

"""Every combination of the keys of purpose runs, or is refused with advice that works."""

import re
from functools import partial
from itertools import product
from pathlib import Path

import pytest

from nextfield.acquire import Choice, InputError, RunState
from nextfield.acquire.goals import parts_for
from nextfield.acquire.plan.refusals import CONFLICTS, IDLE, asked_for, refusals_in_markdown
from nextfield.acquire.planners import make_planner, next_image
from support.kinds import wells
from support.runs import offline_run
from support.samples import WELLS, layout_of, moving_plan, simulate
from support.survey import survey_plan

CHOICES = {
    "time": [{"duration_s": 400, "visits": 3}],
    "negative": ["out"],
    "unit": ["cell"],
    "readout": ["f0", {"share": "in"}, ["f0", "cells"]],
    "conditions": [{"file": "layout.csv", "by": ["gene"]}],
    "setting": ["stream", "transition"],
}
EVERY = [
    {key: value for key, value in zip(CHOICES, values, strict=True) if value}
    for values in product(*([None, *options] for options in CHOICES.values()))
]


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """Eight wells, on which every combination has something to find."""
    folder = tmp_path_factory.mktemp("plate")
    layout_of(folder, gene={well: f"gene {k // 2}" for k, well in enumerate(WELLS[:8])})
    plan = moving_plan(folder, dict(zip(WELLS[4:8], (1e9, 1e9, -1e9, 200), strict=True)))
    return plan.with_changes(time=None)


def changed(plan, keys):
    series = {"series": WELLS[:6]} if keys.get("setting") == "transition" else {}
    layout = {"file": plan.specimen.cells.with_name("layout.csv"), "by": ["gene"]}
    return plan.with_changes(
        **keys | series | ({"conditions": layout} if "conditions" in keys else {})
    )


def follow_the_advice(change, keys, side):
    """Keep one of each pair that is named, until the plan is taken. Returns what is left."""
    try:
        change(keys)
    except InputError as error:
        pairs = re.findall(
            rf"({'|'.join(CHOICES)}|survey)(?:\.find|: \w+)? does not go with ([a-z]+)", str(error)
        )
        gone = {pair[side] if pair[side] in keys else pair[1 - side] for pair in pairs}
        assert gone and gone <= keys.keys(), (keys, str(error))
        return follow_the_advice(change, {k: v for k, v in keys.items() if k not in gone}, side)
    return keys


@pytest.mark.parametrize("side", [0, 1])
def test_every_combination_is_accepted_or_refused_with_advice_that_works(plan, side):
    for keys in EVERY:
        left = follow_the_advice(partial(changed, plan), keys, side)

        assert (left == keys) == is_accepted(keys)


def is_accepted(keys):
    asked = {*keys, f"unit: {keys.get('unit')}", f"setting: {keys.get('setting')}"}
    asked |= {"readout: share"} if isinstance(keys.get("readout"), dict) else set()
    return not any(refusal.meets(asked) for refusal in CONFLICTS)


@pytest.mark.parametrize("keys", [*filter(is_accepted, EVERY)], ids=str)
def test_an_accepted_combination_runs_and_gives_each_keys_table(plan, keys):
    state = simulate(changed(plan, keys))
    results = state.goal.results()

    owed = {"time": "kinetics", "negative": "hits", "unit": "cells", "readout": "wells"}
    owed |= {"conditions": "conditions"} | ({"unit": "tracks"} if "time" in keys else {})
    assert {table for key, table in owed.items() if key in keys} <= results.tables.keys()
    assert results.tables.keys() == {"calls", *state.tables}
    assert not any(table.columns.has_duplicates for table in results.tables.values())
    assert state.stopped.reason != "error" and results.answers.total()


@pytest.mark.parametrize("find", ["cells", "golgi"])
def test_a_survey_goes_with_every_key_or_is_refused_with_advice_that_works(tmp_path, find):
    layout = layout_of(tmp_path, gene={"A01": "one", "A02": "one"})
    base = survey_plan({"per_cell": True}, survey={"objective": "10x", "find": find})

    def change(keys):
        series = {"series": ["A01", "A02", "A03"]} if keys.get("setting") == "transition" else {}
        conditions = (
            {"conditions": {"file": layout, "by": ["gene"]}} if "conditions" in keys else {}
        )
        return parts_for(base.with_changes(**keys | series | conditions))

    left = [follow_the_advice(change, keys, 0) for keys in EVERY]

    assert {"time": CHOICES["time"][0]} in left
    assert {"conditions": CHOICES["conditions"][0]} in left
    assert {"negative": "out", "readout": "f0"} in left


@pytest.mark.parametrize(
    ("keys", "idle"),
    [
        ({"readout": "f0", "strategy": {"name": "expected-error", "loss": "log"}}, "strategy.loss"),
        (
            {"negative": "out", "strategy": {"name": "expected-error", "density": 1}},
            "strategy.density",
        ),
        ({"time": CHOICES["time"][0], "stop": {"min_gain_per_s": 0.1}}, "stop.min_gain_per_s"),
        ({"time": CHOICES["time"][0], "stop": {"expected_error": 0.1}}, "stop.expected_error"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused_for_a_new_run_only(plan, tmp_path, keys, idle):
    with pytest.raises(InputError, match=f"{idle}: does nothing with"):
        offline_run(plan.with_changes(**keys), tmp_path / "new")

    started = offline_run(plan, tmp_path / "s").events[0]
    stored = RunState(started.model_copy(update={"plan": plan.with_changes(**keys)}))
    assert isinstance(next_image(stored, make_planner(stored.plan)), Choice)


def test_the_same_keys_are_taken_where_they_count(tmp_path):
    strategy = {"name": "expected-error", "loss": "log", "density": 1}
    plan = wells(tmp_path, strategy=strategy, stop={"min_gain_per_s": 0.1})

    assert {"strategy.loss", "stop.min_gain_per_s"} <= asked_for(dict(plan))
    assert not any(refusal.meets(asked_for(dict(plan))) for refusal in IDLE)


def test_the_derived_key_find_overrides_no_other(plan):
    with pytest.raises(InputError, match="find does not go with negative"):
        plan.with_changes(find={"cells_per_well": 3, "field_um": [40, 40]}, negative="out")


def test_the_manual_has_the_table():
    page = Path(__file__).parents[2] / "docs" / "plan.md"

    assert refusals_in_markdown() in page.read_text("utf-8")

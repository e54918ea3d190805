"""Groups keep their numbers, are named several at a time, and can be unnamed again."""

import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from nextfield.acquire import InputError, Session, combine, open_session, replay, verify
from nextfield.acquire.cli import app
from nextfield.acquire.quantities.wells.numbering import GroupNumbers
from support.runs import offline_run
from support.samples import FEATURES, WELLS, cell_plan, look
from support.specimens import plan_for

KINDS = dict(zip(WELLS, [0, 1, 2, 3] * 3 + [0, 1, 2] * 2 + [3, 3, 3, 3, 2, 2], strict=False))


def plan_in(folder, **keys):
    return cell_plan(folder, lambda well: [look(KINDS[well], 2)], wells=[*KINDS], cells=4, **keys)


def numbered(session):
    groups = session.calls.dropna(subset="novel_group").groupby("novel_group")["well"]
    return {int(number): set(wells) for number, wells in groups}


def without(groups, *numbers):
    return {number: wells for number, wells in groups.items() if number not in numbers}


def command(*words):
    return CliRunner().invoke(app, ["label", *map(str, words)])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("groups")
    return offline_run(plan_in(folder), folder / "s").run().folder


@pytest.fixture
def session(finished, tmp_path):
    return open_session(shutil.copytree(finished, tmp_path / "s"))


def test_numbers_follow_their_wells_and_are_never_used_again():
    numbers = GroupNumbers()
    numbers.keep({1: "abcd", 2: "efg", 3: "hi"})

    assert numbers.of(["hijklm", "xyz", "ef"]) == [3, 4, 2]
    assert numbers.of(["awxyz"]) == [4]
    numbers.keep({1: "abcdefg"})
    assert numbers.of(["efg", "abcd"]) == [2, 1]


def test_naming_groups_in_turn_leaves_the_others_as_they_were(session, tmp_path):
    first = numbered(session)
    assert len(first) == 4

    for number in (1, 2, 3):
        later = open_session(session.folder)
        assert set(later.label_group(number, f"class {number}")) == first[number]
        assert numbered(later) == without(first, *range(1, number + 1))

    verify(session.folder, tmp_path / "v", report=False)
    assert numbered(open_session(tmp_path / "v")) == {4: first[4]}
    assert numbered(replay(session.folder, tmp_path / "r", report=False)) == {4: first[4]}
    resumed = Session.reopen(session.folder, report=False).run()
    assert numbered(resumed) == {4: first[4]}
    with pytest.raises(InputError, match="Those without a name are: 4"):
        resumed.label_group(1, "again")


def test_one_command_names_several_groups_and_one_undo_takes_them_back(session):
    first = numbered(session)

    done = command(session.folder, "ER", "--group", "1,3", "--group", "2=golgi")

    assert f"Group 3: labelled {', '.join(sorted(first[3]))} as ER." in done.output
    named = open_session(session.folder)
    assert {named.state.label_of(well) for well in first[2]} == {"golgi"}
    assert "Group 4 <span" in (session.folder / "report.html").read_text("utf-8")

    assert command(session.folder, "--undo").output.count("Taken back") == 3
    assert numbered(open_session(session.folder)) == first
    assert "no answer to take back" in command(session.folder, "--undo").output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--group 1", "needs a class"),
        ("ER --group one", "takes numbers"),
        ("ER --group 1=golgi", "names none"),
        ("--group 1=a --group 1=b", "two classes"),
        ("--group 1=a --group 9=b", "no group 9"),
        ("--group 1=a --group 2=", "needs a name"),
        ("--well A01", "Give the class"),
        ("ER --undo", "takes no class"),
    ],
)
def test_a_command_with_a_mistake_labels_nothing(session, words, message):
    done = command(session.folder, *words.split())

    assert done.exit_code == 1
    assert message in done.output
    assert not open_session(session.folder).state.answers.stack


def test_combine_says_what_the_calls_rest_on(session, finished, tmp_path):
    assert combine([finished]).summary["message"].startswith("s has no calls")

    session.label_groups({1: "a", 2: "b"})

    other = offline_run(plan_in(tmp_path, plate_name="other"), tmp_path / "other").run()
    message = combine([session, other]).summary["message"]
    assert "was called from labels." in message
    assert "own controls" not in message


def test_a_group_that_grows_after_a_stop_keeps_its_number(tmp_path):
    plan = plan_in(tmp_path, stop={"seconds": 1000})
    run = offline_run(plan, tmp_path / "s")
    while run.state.progress.fields.astype(bool).sum() < 18:
        run.step()
    run.stop()
    early = numbered(run)

    late = numbered(offline_run(plan, tmp_path / "s").run())

    assert len(early) == 4
    assert all(wells <= late[number] for number, wells in early.items())
    assert [len(wells) for wells in late.values()] != sorted(map(len, late.values()))[::-1]


def test_naming_two_far_groups_does_not_give_a_close_one_their_name(tmp_path):
    means = [look(0, 5), look(0, 5) + look(1, 2), look(2, 5), look(3, 5)]
    plan = cell_plan(tmp_path, lambda well: [means[KINDS[well]]], wells=[*KINDS], cells=6)
    session = offline_run(plan, tmp_path / "s").run()
    first = numbered(session)
    numbers = {KINDS[min(wells)]: number for number, wells in first.items()}

    session.label_groups({numbers[0]: "a", numbers[2]: "c"})

    assert len(numbers) == 4
    assert numbered(open_session(session.folder)) == without(first, numbers[0], numbers[2])
    assert numbered(session) == without(first, numbers[0], numbers[2])


def test_a_small_group_between_two_that_are_named_is_not_taken_for_their_blend(tmp_path):
    kinds = dict(zip(WELLS, [0, 1] * 8 + [2, 2], strict=False))
    means = [look(0, 6), look(1, 6), look(0, 3) + look(1, 3)]
    plan = cell_plan(tmp_path, lambda well: [means[kinds[well]]], wells=[*kinds], cells=6)
    session = offline_run(plan, tmp_path / "s").run()
    first = numbered(session)
    numbers = {kinds[min(wells)]: number for number, wells in first.items()}

    session.label_groups({numbers[0]: "a", numbers[1]: "b"})

    assert numbered(session) == {numbers[2]: {*WELLS[16:18]}}


def test_during_a_run_a_number_labels_only_the_wells_that_were_listed(tmp_path):
    run = offline_run(plan_in(tmp_path), tmp_path / "s")
    while run.state.progress.fields.astype(bool).sum() < 14:
        run.step()
    with pytest.raises(InputError, match=r"session\.groups"):
        run.label_group(1, "a")
    shown = run.groups[0]
    while run.state.progress.fields.astype(bool).sum() < 24:
        run.step()
    assert {*run.state.goal.estimate().groups[0].core} != {*shown.core}

    labelled = run.label_group(shown.number, "a")
    calls = run.run().calls

    assert {*labelled} == {*shown.core} == {*calls.loc[calls["status"] == "labelled", "well"]}


def test_a_number_that_went_to_other_wells_by_the_end_of_the_run_is_refused(tmp_path):
    kinds = dict(zip(WELLS, [0, 0, 0, 1, 1] * 2 + [1] * 8, strict=False))
    plan = cell_plan(tmp_path, lambda well: [look(kinds[well])], wells=[*kinds], cells=4)
    run = offline_run(plan, tmp_path / "s")
    while run.state.progress.fields.astype(bool).sum() < 9:
        run.step()
    assert {kinds[well] for well in run.groups[0].wells} == {0}
    run.run()

    with pytest.raises(InputError, match="other wells"):
        run.label_group(1, "a")
    assert {kinds[well] for well in run.label_group(run.groups[0].number, "a")} == {1}


def course_in(folder):
    """Two patterns with controls, and three without in six, five and four wells."""
    kinds = dict(zip(WELLS, [0, 1] * 4 + [2] * 6 + [3] * 5 + [4] * 4, strict=False))
    names = ["well", "field", "time_s", "cell"]
    rows = pd.MultiIndex.from_product([[*kinds], [0], [0, 300, 600], range(12)], names=names)
    means = np.array([look(kinds[well]) for well in rows.get_level_values("well")])
    values = np.random.default_rng(0).normal(means, size=(len(rows), FEATURES))
    pd.DataFrame(values.round(2), rows).add_prefix("f").to_csv(folder / "cells.csv")
    labels = dict(zip(WELLS, ["out", "in"] * 2, strict=False))
    time = {"duration_s": 600, "visits": 3}
    return plan_for({"cells": "cells.csv"}, folder, plate="48-well", labels=labels, time=time)


def test_the_groups_of_a_time_course_keep_their_numbers(tmp_path):
    session = offline_run(course_in(tmp_path), tmp_path / "s").run()
    first = numbered(session)
    assert [len(wells) for wells in first.values()] == [6, 5, 4]

    session.label_group(1, "a")

    assert numbered(session) == numbered(open_session(session.folder)) == without(first, 1)
    session.undo()
    assert numbered(session) == first


def test_naming_a_group_amid_a_time_course_leaves_the_others_their_numbers(tmp_path):
    run = offline_run(course_in(tmp_path), tmp_path / "s")
    while run.state.progress.rounds.count.min() < 2:
        run.step()
    first = {group.number: {*group.wells} for group in run.groups}

    run.label_group(1, "a")

    assert len(first) == 3
    assert numbered(run.run()) == without(first, 1)

"""Answering questions with keys and clicks."""

import pandas as pd

from nextfield.acquire.plugin.gallery import Gallery
from nextfield.acquire.session import Session, open_session
from support.runs import offline_run, small_plan
from support.specimens import GFP


def question(user):
    page = user.dock.label
    return user.wait(lambda: page.card)


def standing(session):
    return {key: one.label or one.verdict for key, one in session.state.answers.standing.items()}


def test_keys_label_a_finished_session(user, finished):
    user.drop(finished)
    user.await_end()
    page, session = user.dock.label, user.dock.session
    best = session.questions(1)[0].well
    user.tab("Label")
    first = question(user)
    assert first.subject == (best, None, None)
    assert len(first.tiles) > 1
    assert {tile.visit[0].well for tile in first.tiles} == {best}
    assert [one.name for one in page.classes] == list(session.classes)
    for one in page.classes:
        assert {session.state.controls[tile.visit[0].well] for tile in one.tiles} == {one.name}
    user.wait(lambda: user.caption.startswith(best))

    user.press("9")  # there is no such class
    assert page.card is first
    user.press("2")
    user.press("3")  # too soon to have seen the next question
    second = question(user)
    user.press("S")
    third = question(user)
    user.press("J")
    question(user)
    user.press("U")
    assert question(user) is third

    name = "<b>1 s&j</b>"
    user.press("N")
    assert page.new_class.hasFocus()
    user.type(page.new_class, name)
    user.press("Return")
    user.wait(lambda: len(page.classes) == 4)
    assert page.card is third
    user.click(page.classes[3])
    assert page.last.text().endswith(name)

    expected = {first.subject: session.classes[1], second.subject: "skip", third.subject: name}
    user.wait(lambda: page.settled)
    assert standing(open_session(finished)) == expected
    calls = pd.read_csv(finished / "calls.csv", index_col="well")
    assert list(calls.loc[best, ["call", "status"]]) == [session.classes[1], "labelled"]

    # An earlier answer is changed from the plate, and the keys are napari's again meanwhile.
    question(user)
    user.tab("Watch")
    user.press("1")
    overview = user.dock.watch.overview
    user.wait(lambda: overview.plate.looks[best].square)
    user.click_well(overview.plate, best)
    user.click(overview.label)
    assert question(user).subject == first.subject
    user.press("1")
    question(user)
    user.click(page.audit)
    audited = user.wait(lambda: page.card and page.card.audit and page.card)
    user.press("1")
    user.wait(lambda: page.settled)
    changed = dict.fromkeys([first.subject, audited.subject], session.classes[0])
    assert standing(session) == expected | changed
    assert session.summary["audit"]["answers"] == 1
    assert not user.notifications


def test_the_stage_does_not_wait_on_a_plate_without_controls(
    user, no_report, write_plan, monkeypatch
):
    monkeypatch.setattr("nextfield.acquire.plugin.runner.SPEED", 3)
    dock, page = user.dock, user.dock.label
    user.load(write_plan({"controls_per_class": 0}, fields_per_well=9))
    user.click(dock.setup.start)
    user.await_images(0)
    user.tab("Label")
    card = question(user)
    user.await_images(len(dock.session.images) + 4)
    assert page.card is card
    assert "at least two classes" in dock.watch.overview.notice.text()

    user.press("N")
    user.type(page.new_class, "spots")
    user.press("Return")
    user.wait(lambda: page.classes)
    user.press("1")
    user.wait(lambda: standing(dock.session) == {card.subject: "spots"})
    user.wait(lambda: page.classes[0].tiles)
    assert not dock.session.ended


def test_without_a_nuclei_channel_the_gallery_still_has_single_cells(write_plan, tmp_path):
    channels = [{"name": "GFP", "preset": "FITC", "exposure_ms": 300}]
    session = Session(
        write_plan(channels=channels, fields_per_well=1), tmp_path / "s", report=False
    )
    patches = {well: one["GFP"].cells for (well, _), one in session.run().state.blocks.items()}
    fullest = max(patches, key=patches.get)
    tiles = Gallery(session).card_of(fullest, whole=True).tiles
    assert len(tiles) == min(patches[fullest], 8) > 2
    assert len({tile.rgb.tobytes() for tile in tiles}) == len(tiles)


def test_under_unit_cell_it_asks_about_one_cell(user, write_plan, tmp_path):
    plan = write_plan(unit="cell", plate="coverslip-18mm-square", fields_per_well=3)
    folder = Session(plan, tmp_path / "cells", report=False).run().folder
    user.drop(folder)
    user.await_end()
    user.tab("Label")
    page, session, answers = user.dock.label, user.dock.session, {}
    for number, name in enumerate(("round", "flat"), 1):
        card = question(user)
        assert card.subject[2] is not None
        assert len(card.tiles) == 1
        user.press("N")
        user.type(page.new_class, name)
        user.press("Return")
        user.wait(lambda name=name: page.classes and page.classes[-1].name == name)
        user.press(str(number))
        answers[card.subject] = name
    user.wait(lambda: page.settled)
    assert len(answers) == 2
    calls = session.cells.set_index(["well", "field", "cell"]).call
    assert {subject: calls[subject] for subject in answers} == answers


def test_one_key_names_a_whole_group(user, tmp_path):
    plan = small_plan({"controls_per_class": 0}, channels=[GFP], fields_per_well=3, strategy="scan")
    user.drop(offline_run(plan, tmp_path / "s").run().folder)
    user.await_end()
    page, session = user.dock.label, user.dock.session
    user.tab("Label")
    card = question(user)
    group = card.group
    assert page.title.text() == f"What is group {group.number} ({len(group.wells)} wells)?"
    assert len({tile.visit[0].well for tile in card.tiles} & set(group.wells)) > 3

    user.click(page.whole)
    alone = user.wait(lambda: page.card is not card and page.card)
    assert {tile.visit[0].well for tile in alone.tiles} == {card.subject[0]}
    user.click(page.whole)
    user.wait(lambda: page.card and page.card.whole)
    user.press("N")
    user.type(page.new_class, "spots")
    user.press("Return")
    user.wait(lambda: page.classes)
    user.press("1")
    user.wait(lambda: page.settled and page.card)

    assert standing(session) == {(well, None, None): "spots" for well in group.core}
    assert page.card.subject[0] not in group.wells
    assert f"Labelled {min(group.core)}" in page.last.text()

    page.set_session(session)  # as in a later sitting
    user.press("U")
    user.wait(lambda: page.settled and "Undone" in page.last.text())
    assert group.core[0] in page.last.text()
    assert group in session.groups

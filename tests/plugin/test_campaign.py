"""Next plate, and the Campaign tab."""

import pandas as pd

from nextfield.acquire import open_campaign
from support.campaigns import RARE, plate_plan, run_into


def test_next_plate_keeps_the_settings_and_makes_a_campaign(user, finished, no_report):
    from nextfield.acquire.plugin.next_plate import NextPlate

    dock = user.dock
    dock.open(finished)
    user.click(dock.next_plate)
    dialog = user.wait(lambda: dock.findChild(NextPlate))
    assert dialog.name.text() == "Plate 2"
    user.type(dialog.name, "second")
    user.click(dialog.start)
    user.refocus()
    user.wait(lambda: dock.session.folder != finished and not dock.runner.doing)

    assert dock.session.state.start.earlier is not None
    assert (dock.session.plan.plate, dock.session.plan.strategy.name) == ("12-well", "scan")
    assert open_campaign(dock.session.plan.campaign).summary["plates"] == ["finished", "second"]
    user.tab("Campaign")
    user.wait(lambda: dock.campaign.pictures.count())


def test_a_group_is_named_and_a_plate_left_out(user, tmp_path):
    for number in (1, 2):
        run_into(tmp_path / "c", plate_plan(tmp_path, number), tmp_path / f"p{number}")
    page = user.dock.campaign

    user.dock.open(tmp_path / "c")
    user.wait(page.isEnabled)
    assert page.subjects.currentItem().text() == "★ Group 1: 4 wells on 2 plates"
    user.type(page.name.lineEdit(), "d")
    user.click(page.label)
    user.click(page.leave_out)
    user.wait(lambda: page.leave_out.text() == "Put back")

    named = pd.read_csv(tmp_path / "c/calls.csv").query("call == 'd'")
    assert named[["plate", "well"]].to_numpy().tolist() == [["p2", well] for well in RARE]
    user.click(page.show_plate)
    user.wait(lambda: user.dock.session and user.dock.session.folder == tmp_path / "p1")

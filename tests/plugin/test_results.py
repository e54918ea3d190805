"""Conditions and a readout in the form, and their results under Watch."""

import numpy as np
import pytest
import tifffile

from nextfield.acquire import Plan, Session
from support.kinds import dose, screen
from support.runs import offline_run


def click_tab(user, tabs, index):
    user.click(tabs, tabs.tabRect(index).center())


def test_the_form_makes_a_dose_plan_that_runs_and_shows_curves_a_table_and_a_well(
    user, no_report, tmp_path
):
    plan = dose(tmp_path)
    plan.with_changes(conditions=None, readout=None).save(tmp_path / "plan.yaml")
    setup, page = user.dock.setup, user.dock.watch.overview
    user.load(tmp_path / "plan.yaml")
    plate_map = setup.plate_map
    user.click(plate_map.load)
    user.pick(tmp_path / "layout.csv")
    user.settle()
    user.choose(plate_map.by[0], "compound")
    user.choose(plate_map.dose, "dose")
    user.type(setup.readouts.names[0], "f0")
    user.settle()
    assert "8 conditions in 48 wells" in plate_map.understood.text()
    assert " nM; 6 wells a dose; vehicle in 6 wells" in plate_map.understood.text()
    user.click(setup.start)
    user.await_end()

    session = user.dock.session
    wells = session.wells.set_index("well")
    assert page.plate.looks[wells["value"].idxmax()].colour == "#FDE725"
    user.idle(0.1)
    assert page.reason.height() <= page.message.height()
    user.click_well(page.plate, "A04")
    assert page.well_note.text().startswith("drug, 10 nM.")
    click_tab(user, page.views, 1)
    assert 10 ** page.curves.curves[0].ec50[1] == pytest.approx(session.dose_response["ec50"][0])
    page.curves.grab()
    click_tab(user, page.views, 2)
    user.choose(page.table_of, "wells")
    assert page.table.shown.columns[:3].tolist() == ["well", "status", "value"]
    header = page.table.horizontalHeader()
    user.click(
        header.viewport(), header.rect().center().__class__(header.sectionPosition(2) + 10, 5)
    )
    assert page.table.shown["well"].iloc[0] == wells["value"].idxmin()
    user.click(
        page.table.viewport(), page.table.visualRect(page.table.model().index(0, 0)).center()
    )
    assert page.plate.selected == wells["value"].idxmin()


def test_a_screens_hits_have_a_colour_and_a_list(user, tmp_path):
    session, page = offline_run(screen(tmp_path), tmp_path / "s").run(), user.dock.watch.overview
    user.dock.open(session.folder)
    user.await_end()

    assert {well for well, look in page.plate.looks.items() if look.text == "H"} == {"B03", "C07"}
    click_tab(user, page.views, 2)
    assert page.table.shown["well"][:2].tolist() == ["B03", "C07"]


def test_the_form_has_no_controls_at_first_and_sets_always_min_cells_and_a_model(
    user, tmp_path, write_plan
):
    setup = user.dock.setup
    user.wait(lambda: setup.review.plan)
    assert setup.controls.controls == {}
    assert not setup.cells.preview.visibleRegion().isEmpty()

    user.load(write_plan())
    assert setup.controls.controls
    user.click(setup.controls.clear)
    user.click(setup.channels.rows[1].always)
    user.type(setup.stop.min_cells, "30")
    user.settle()
    setup.review.plan.save(tmp_path / "saved.yaml")
    plan = Plan.load(tmp_path / "saved.yaml")
    assert (setup.controls.controls, plan.labels.wells) == ({}, {})
    assert (plan.channels[1].always, plan.min_cells) == (True, 30)

    (tmp_path / "model.npz").write_text("not a model")
    user.click(setup.aim.model)
    user.pick(tmp_path / "model.npz")
    user.settle()
    assert setup.keys["model"] == str(tmp_path / "model.npz")
    assert setup.review.plan is None


def test_import_fills_the_form(user, tmp_path):
    (tmp_path / "scan").mkdir()
    for well in ("A01", "B02"):
        tifffile.imwrite(
            tmp_path / "scan" / f"plate_{well}_s1_w1.tif", np.ones((64, 64), np.uint16)
        )
    user.click(user.dock.setup.import_)
    user.pick(tmp_path / "scan")

    user.wait(lambda: "images" in user.dock.setup.keys["specimen"])
    assert user.notifications[0].startswith("Imported 2 wells with 2 fields.")


def test_the_form_takes_several_readouts_and_a_gate_and_each_can_be_shown(
    user, no_report, tmp_path
):
    dose(tmp_path, fields=1, strategy="scan").save(tmp_path / "plan.yaml")
    form, page = user.dock.setup.readouts, user.dock.watch.overview
    user.load(tmp_path / "plan.yaml")
    user.click(form.add_readout)
    assert form.names[1].findText("cells") > 0
    user.type(form.names[1], "cells")
    user.click(form.add_gate)
    user.type(form.ranges[0].column, "f5")
    user.type(form.ranges[0].least, "-1")
    user.settle()
    form.fill(user.dock.setup.keys)
    assert [box.name for box in form.names] == ["f0", "cells"]
    assert form.ranges[0].ends == [-1, None]
    user.click(user.dock.setup.start)
    user.await_end()

    session = user.dock.session
    assert session.plan.cells_where == {"f5": (-1, None)}
    for name, view in session.readouts.items():
        user.choose(page.readout, name)
        click_tab(user, page.views, 0)
        highest = view.wells.set_index("well")["value"].idxmax()
        assert page.plate.looks[highest].colour == "#FDE725"
        click_tab(user, page.views, 1)
        assert page.curves.curves[0].points[:, 1] == pytest.approx(view.conditions["value"])


def test_a_plots_values_are_round_and_keep_their_sign(application):
    from nextfield.acquire.plugin.curves import value_ticks

    assert value_ticks((-0.275, 1.2)) == {0: "0", 1: "1"}
    assert list(value_ticks((-0.12, 0.27)).values()) == ["-0.1", "0.2"]
    assert list(value_ticks((1001.2, 1003.1)).values()) == ["1001.5", "1003"]


def test_under_a_gate_only_the_cells_that_count_are_outlined(application, write_plan, tmp_path):
    from nextfield.acquire.plugin.fields import OUTLINES, load

    def first_field(name, **keys):
        plan = write_plan(plate="6-well", fields_per_well=1, readout="cells", **keys)
        session = Session(plan, tmp_path / name, report=False).run()
        images = [one for one in session.state.progress.images.values() if one.well == "A01"]
        return session.cells.query("well == 'A01'"), load(session, images)

    column = "intensity.GFP.nucleus"
    cells, whole = first_field("whole", cells_where={column: [0, None]})
    middle = float(cells[column].median())
    _, gated = first_field("gated", cells_where={column: [middle, None]})
    counted = (cells[column] >= middle).sum()
    assert 0 < counted < len(cells)
    assert f"the {counted} of {whole.cells} cells that count" in gated.title
    share = np.count_nonzero(gated.pixels[OUTLINES]) / np.count_nonzero(whole.pixels[OUTLINES])
    assert share == pytest.approx(counted / len(cells), abs=0.2)

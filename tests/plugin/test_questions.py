"""The form begins with the kind of experiment, and shows what that needs."""

from types import SimpleNamespace

import pytest

from nextfield.acquire.plan import OwnPlate
from nextfield.acquire.session import dose_demo_plan

USUAL = ["microscope", "plate", "channels", "conditions", "labels"]


@pytest.fixture
def user(bare_user):
    bare_user.open_dock()
    return bare_user


def in_sight(user):
    user.settle()
    return [section.owns[0] for section in user.dock.setup.sections if section.isVisible()]


def test_each_question_shows_what_it_needs_and_takes_back_what_it_put_in(user):
    setup = user.dock.setup
    assert not in_sight(user)
    for question, its, keys in (
        ("A time course", ["readout", "time"], {"readout", "time"}),
        ("Doses", ["readout"], {"readout"}),
        ("A screen", ["negative"], set()),
        ("Rare cells", ["objective"], set()),
        ("Patterns", [], set()),
    ):
        user.ask(question)
        assert in_sight(user) == [*USUAL, *its, "strategy"]
        assert {"readout", "time"} & setup.keys.keys() == keys
        assert setup.review.plan is not None
        user.click(setup.asked)
    user.ask("Patterns")
    user.click(setup.folding.more)
    assert len(in_sight(user)) == len(setup.sections)


def test_a_screen_does_not_start_without_its_negatives(user):
    setup = user.dock.setup
    user.ask("A screen")
    user.settle()
    user.click(setup.start)
    user.wait(setup.negatives.problems.text)
    assert not user.dock.runner.doing and user.dock.session is None

    user.type(setup.controls.name, "DMSO")
    user.drag(setup.controls.plate, "A01", "H01")
    user.settle()
    user.choose(setup.negatives.negative, "DMSO")
    user.settle()
    assert (setup.review.plan.negative, setup.negatives.problems.text()) == ("DMSO", "")


def test_a_loaded_plan_hides_nothing_that_it_sets_or_gets_wrong(user, write_plan):
    user.load(write_plan(stop={"seconds": 60}, readout="cells"))
    assert in_sight(user) == [*USUAL, "readout", "strategy", "stop"]
    user.load(write_plan(stop={"seconds": "soon"}))
    assert "stop" in in_sight(user)


def test_one_file_gives_the_controls_and_the_conditions(user, tmp_path):
    setup = user.dock.setup
    plate_map = setup.plate_map
    rows = ["Well;Class;Gene;Drug", "A1;er;CANX;none", "A2;;TP53;none", "A3;;TP53;nutlin"]
    (tmp_path / "map.csv").write_text("\n".join(rows), encoding="utf-8")
    user.ask("Patterns")
    user.click(plate_map.load)
    user.pick(tmp_path / "map.csv")
    user.wait(lambda: setup.controls.controls == {"A01": "er"})
    user.choose(plate_map.by[0], "Gene")
    user.choose(plate_map.by[1], "Drug")
    user.type(setup.controls.name, "golgi")
    user.click_well(setup.controls.plate, "B01")
    user.settle()

    plan = setup.review.plan
    assert plan.labels.wells == {"A01": "er", "B01": "golgi"}
    assert (plan.conditions.file, plan.conditions.by) == (tmp_path / "map.csv", ("Gene", "Drug"))
    user.click(plate_map.clear)
    user.settle()
    assert (setup.review.plan.conditions, setup.review.plan.labels) == (None, plan.labels)


def test_two_strategies_are_offered_until_more_are_asked_for(user):
    strategy = user.dock.setup.imaging.strategy
    user.ask("Patterns")
    assert strategy.count() == 3
    user.choose(strategy, "image everything")
    user.choose(strategy, "More strategies…")
    strategy.hidePopup()
    assert strategy.findText("random") > 0
    assert (user.dock.setup.keys["strategy"], strategy.currentData()) == ("scan", "scan")


def test_a_plate_is_given_by_its_dimensions(user):
    setup = user.dock.setup
    user.ask("Patterns")
    user.choose(setup.plate.plate, "Other dimensions…")
    user.type(setup.plate.dimensions["columns"], "6")
    user.settle()
    assert setup.review.plan.plate == OwnPlate(rows=2, columns=6, pitch_mm=12.5, well_mm=9.4)
    assert len(setup.controls.plate.places) == 12


def test_the_next_plate_of_a_campaign_starts_from_its_last_ones_settings(user, finished):
    from nextfield.acquire.campaign import Campaign
    from nextfield.acquire.plugin.next_plate import NextPlate

    folder = finished.with_name("library")
    Campaign.create(folder).add(finished)
    user.ask("The next plate of a campaign")
    user.pick(folder)
    user.click(user.dialog(NextPlate).settings)
    user.settle()
    plan = user.dock.setup.review.plan
    assert (plan.campaign, plan.plate, plan.fields_per_well) == (folder, "12-well", 2)


@pytest.mark.parametrize(
    ("stop", "words"),
    [
        ({}, "when more images will not help."),
        ({"seconds": 600}, "after 10 min"),
        ({"expected_error": 0.05}, "at an expected error of 5%, or when more"),
        ({"ec50_fold": 1.3}, "within a factor of 1.3 (the widest is now 10.00)."),
    ],
)
def test_watch_names_the_rule_that_a_dose_run_stops_by(napari_installed, stop, words):
    from nextfield.acquire.plugin.ending import how_it_ends

    curve = SimpleNamespace(ec50=[0.5, 1, 2])
    plan = dose_demo_plan().with_changes(stop=stop)
    assert words in how_it_ends(plan, [curve])

"""A survey and its close run as one: aim, tables, resuming, replay and export."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import tifffile

from nextfield.acquire import InputError, Plan, Session, check, open_session, replay, verify
from nextfield.acquire.events import Decided
from nextfield.acquire.export import export
from nextfield.acquire.plan import read_positions
from nextfield.acquire.report.survey import images_of, well_map
from nextfield.acquire.specimens import open_specimen
from nextfield.acquire.specimens.synthetic import sheet
from support.runs import nextfield, order
from support.specimens import DNA, GFP, plan_for
from support.survey import SURVEY, WELLS, misses_um, survey_plan

OFFSET = {"offsets_um": {"40x": [8, -5]}}
TURNED = {"turn_deg": 90, "mirrored": True, "offsets_um": {"40x": [24, -18]}}


def run(plan, out):
    return Session(plan, out, report=False).run()


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return Session(survey_plan(mounting=OFFSET), tmp_path_factory.mktemp("survey") / "s").run()


def test_an_offset_that_nobody_stated_is_found_and_corrected(done):
    assert done.summary["survey"]["aim_error_um"] == pytest.approx([-8, 5], abs=1)
    assert misses_um(done)[0] > 7
    assert np.median(misses_um(done)[3:]) < 2.5
    assert set(done.targets["status"]) == {"found"}
    assert (done.calls["cells"] >= 3).all()


def test_the_time_counts_the_survey_and_the_change_of_objective(done):
    survey = open_session(done.folder / "survey")

    assert (survey.plan.objective, done.plan.objective) == ("10x", "40x")
    assert done.decisions[0].seconds == pytest.approx(survey.summary["seconds"] + 20)
    written = json.loads((done.folder / "summary.json").read_text("utf-8"))
    assert written["seconds"] > done.decisions[-1].seconds


def test_counts_come_from_the_survey_and_the_tables_say_so(done):
    calls, survey = pd.read_csv(done.folder / "calls.csv"), done.survey
    targets = pd.read_csv(done.folder / "targets.csv")

    assert set(calls["sample"]) == {"chosen cells"}
    assert calls["survey_cells"].tolist() == survey.cells.groupby("well").size().tolist()
    seen = survey.cells.set_index(["well", "field", "cell"])
    aimed = seen.loc[pd.MultiIndex.from_frame(targets[["well", "survey_field", "survey_cell"]])]
    assert aimed[["x_um", "y_um"]].to_numpy() == pytest.approx(
        targets[["x_um", "y_um"]].to_numpy(), abs=0.6
    )
    report = (done.folder / "report.html").read_text("utf-8")
    assert "a biased sample" in report
    assert report.count("with its targets") == 3


@pytest.mark.parametrize("at", [-1, -4])
def test_a_run_that_is_stopped_in_either_half_resumes_to_the_same_images(done, tmp_path, at):
    session = Session(survey_plan(mounting=OFFSET), tmp_path / "s", report=False)
    for _ in range(at if at > 0 else len(done.survey.decisions) - 1 - at):
        session.step()
    session.close()
    resumed = Session.reopen(tmp_path / "s", report=False).run()

    assert order(resumed) == order(done)
    assert order(resumed.survey) == order(done.survey)
    assert resumed.summary["seconds"] == pytest.approx(done.summary["seconds"], abs=2)


@pytest.mark.parametrize("given", [False, True])
def test_an_edit_during_the_survey_holds_for_the_close_run(tmp_path, given):
    keys = {"readout": "nuclear_ratio", "conditions": {"by": ["sample"]}, "strategy": None}
    survey_plan(**keys).save(tmp_path / "plan.yaml")
    with Session(Plan.load(tmp_path / "plan.yaml"), tmp_path / "s", report=False) as session:
        session.step()
    file = tmp_path / "plan.yaml" if given else tmp_path / "s" / "survey" / "plan.yaml"
    with file.open("a", encoding="utf-8") as plan:
        plan.write("light: {per_well_ms: 1200}\nstop: {seconds: 36}\n")
    session = Session.reopen(tmp_path / "s", plan=file if given else None, report=False).run()

    assert 28 < session.summary["seconds"] <= 36
    light_ms = pd.concat([session.images, session.survey.images]).groupby("well")["exposure_ms"]
    assert light_ms.sum().max() == 1200
    assert session.survey.images.groupby("well")["exposure_ms"].sum().max() == 600


def test_a_replay_covers_both_halves(done, tmp_path):
    assert verify(done.folder).mismatch is None
    again = replay(done.folder, out=tmp_path / "again", strategy="expected-error")

    assert again.decisions[0].seconds == done.decisions[0].seconds
    assert {"found"} <= set(again.targets["status"]) <= {"found", "not checked"}
    assert order(open_session(again.folder).survey) == order(done.survey)


def test_a_position_is_centred_on_each_cell(done, tmp_path):
    export(done.folder / "survey", "positions", tmp_path / "cells.pos", per="cell")
    positions, truth = read_positions(tmp_path / "cells.pos"), open_specimen(survey_plan())

    assert len(positions) == len(done.survey.cells)
    misses_px = [
        min(
            abs(place - 79.5 - 79.5j) for place, _ in truth.cells_in(one.well, (one.x_um, one.y_um))
        )
        for one in positions
    ]
    assert np.median(misses_px) < 12


def test_masks_keep_the_numbers_of_cells_that_are_centred_on_their_nuclei(done, tmp_path):
    export(done.folder / "survey", "masks", tmp_path / "masks")
    cells = done.survey.cells.groupby(["well", "field"])["cell"]

    for one in pd.read_csv(tmp_path / "masks" / "masks.csv").query("in_cells_csv").itertuples():
        numbers = np.unique(tifffile.imread(tmp_path / "masks" / one.path))[1:]
        assert numbers.tolist() == sorted(cells.get_group((one.well, one.field)))


def test_an_earlier_session_serves_as_the_survey_and_is_left_alone(done, tmp_path):
    earlier = shutil.copytree(done.folder / "survey", tmp_path / "earlier")
    log = (earlier / "log.jsonl").read_bytes()
    survey = {"session": str(earlier), "find": "Golgi", "cells_per_well": 2}
    session = run(survey_plan(survey=survey), tmp_path / "s")

    assert set(session.targets["call"]) == {"golgi"}
    assert "A01" not in set(session.images["well"])
    assert (earlier / "log.jsonl").read_bytes() == log
    with pytest.raises(InputError, match="plate: differs"):
        check(survey_plan(survey=survey, plate="12-well"))
    with pytest.raises(InputError, match=r"no cells of the class 'golg'.*golgi"):
        Session(survey_plan(survey=survey | {"find": "golg"}), tmp_path / "t")


def test_a_class_is_found_and_imaged_in_stacks(tmp_path):
    plate = {"per_cell": True, "weights": {"nucleus": 6}, "cells_per_field": 0.6}
    channels = [GFP | {"z": {"range_um": 2, "step_um": 1}}, DNA]
    survey = SURVEY | {"find": "golgi"}
    session = run(
        survey_plan(plate, survey=survey, channels=channels, strategy=None), tmp_path / "s"
    )
    truth, targets = open_specimen(session.plan), session.targets.query("well == 'A03'")

    assert len(targets) >= 3
    for one in targets.itertuples():
        cells = truth.cells_in("A03", (one.x_um, one.y_um))
        assert min(cells, key=lambda cell: abs(cell[0] - 79.5 - 79.5j))[1] == "golgi"
    assert targets["cell"].notna().all()
    assert set(targets["close_call"]) == {"golgi"}
    assert session.summary["message"].startswith("1 of 1 wells")
    assert 0 < session.calls.set_index("well").loc["A03", "survey_share_golgi"] < 0.4
    assert session.image(session.state.progress.images[0]).shape == (3, 160, 160)


def test_without_controls_the_survey_waits_for_labels_and_then_goes_on(tmp_path):
    plate = {"per_cell": True, "cells_per_field": 0.6}
    survey = SURVEY | {"find": "golgi", "fields_per_well": 2}
    session = run(survey_plan(plate, survey=survey, labels=None, unit="cell"), tmp_path / "s")
    assert "Label some of golgi" in session.summary["message"]
    stored, truth = open_session(tmp_path / "s"), open_specimen(survey_plan(plate, labels=None))
    for one in stored.cells.head(14).itertuples():
        cells = truth.cells_in(one.well, (one.x_um, one.y_um))
        name = min(cells, key=lambda cell: abs(cell[0] - 79.5 - 79.5j))[1]
        stored.label(one.well, name, field=one.field, cell=one.cell)

    resumed = Session.reopen(tmp_path / "s", report=False).run()
    assert resumed.plan.objective == "40x"
    assert set(resumed.targets["call"]) == {"golgi"}
    assert (resumed.targets["status"] == "found").mean() > 0.7  # The labels teach the close run.
    assert set(resumed.cells["call"].dropna()) == {"golgi", "nucleus"}


def test_each_well_gets_the_cells_that_the_survey_is_to_find(tmp_path):
    survey = SURVEY | {"cells_per_well": 5}
    keys = {"labels": None, "readout": "nuclear_ratio", "exclude": ["A03", "B01-B03"]}
    session = run(survey_plan(survey=survey, strategy=None, **keys), tmp_path / "s")

    assert (session.targets.groupby("well").size() >= 5).all()


def test_a_person_adds_and_removes_targets_until_the_close_run_begins(done, tmp_path):
    session, first = Session(survey_plan(), tmp_path / "s", report=False), done.targets.iloc[0]
    for _ in range(len(done.survey.decisions) - 1):
        session.step()
    site = session.layout.well("A01").sites[0]

    assert not session.toggle_target("A01", first.x_um + 2, first.y_um)
    assert session.toggle_target("A01", site.x_um + 75, site.y_um - 75)
    with pytest.raises(InputError, match="has not seen that place"):
        session.toggle_target("A01", 1e5, 0)
    own = session.run().targets.query("well == 'A01'")
    assert (first.x_um, first.y_um) not in zip(own["x_um"], own["y_um"], strict=True)
    assert own.loc[own["survey_cell"].isna(), "x_um"].tolist() == [round(site.x_um + 75, 1)]
    with pytest.raises(InputError, match="until its close run"):
        open_session(tmp_path / "s" / "survey").toggle_target("A01", first.x_um, first.y_um)


def test_a_target_that_has_moved_or_gone_is_reported(tmp_path, monkeypatch):
    session, cells = Session(survey_plan(), tmp_path / "s", report=False), sheet._cells

    def later(key, *rest):
        found = cells(key, *rest)
        return {"A02": (), "A03": tuple((n, at + 11) for n, at in found)}.get(well[0], found)

    def follow(event):
        if isinstance(event, Decided) and session.plan.objective == "40x":
            well[0] = event.well if event.field == 1 else None

    well = [None]
    monkeypatch.setattr(sheet, "_cells", later)
    session.subscribe(follow)
    status = session.run().targets.groupby(["well", "field"])["status"].first()

    assert (status["A02", 1], status["A03", 1]) == ("gone", "moved")
    assert set(status.drop([("A02", 1), ("A03", 1)])) == {"found"}


def test_a_dense_plate_is_told_so_after_its_first_wells_and_a_sparse_one_is_not(done, tmp_path):
    plan = survey_plan({"cells_per_field": 3}, exclude=[])
    with Session(plan, tmp_path / "s", report=False) as session:
        while "does not pay" not in session.step().reason:
            pass
        assert session.images["well"].nunique() < 6
    assert not any("does not pay" in note for note in done.summary["notes"])


def test_a_turned_camera_stops_the_run_until_it_is_calibrated(tmp_path):
    plan = survey_plan(mounting=TURNED, survey=SURVEY | {"cells_per_well": 5})
    lost = run(plan, tmp_path / "lost")
    assert "nextfield calibrate" in lost.state.stopped.message
    assert set(lost.targets["status"]) == {"not checked"}
    assert lost.images["field"].size < 2 * len(lost.state.started.survey.targets)

    plan.save(tmp_path / "plan.yaml")
    said = nextfield("calibrate", tmp_path / "plan.yaml").stdout
    assert "turned by 90.0° and mirrored" in said
    with (tmp_path / "plan.yaml").open("a", encoding="utf-8") as file:
        file.write("alignment: alignment.yaml\n")
    plan = Plan.load(tmp_path / "plan.yaml")
    assert plan.alignment.offsets_um["40x"][:2] == pytest.approx((24, -18), abs=1)
    session = run(plan, tmp_path / "s")
    assert np.quantile(misses_um(session), 0.9) < 5

    survey, optics = session.survey, session.state.started.optics
    found = well_map(survey, images_of(survey, "A01"), optics, 500)
    places_um = survey.cells.query("well == 'A01'")[["x_um", "y_um"]].to_numpy()
    columns, rows = found.place_px(places_um).round().astype(int).T
    assert (found.pixels["DNA"][rows, columns] > 1.5 * np.nanmedian(found.pixels["DNA"])).all()


def test_a_recorded_picture_is_binned_for_the_survey_and_cropped_for_the_close_look(tmp_path):
    rows, columns = np.indices((512, 512))
    discs = sum(np.hypot(rows - y, columns - x) < 10 for x, y in [(100, 380), (300, 120)])
    picture = (np.random.default_rng(0).poisson(100, rows.shape) + 2000 * discs).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", picture)
    lines = "well,field,channel,path\nA01,0,GFP,a.tif\nA01,0,DNA,a.tif\n"
    (tmp_path / "images.csv").write_text(lines)
    keys = {"objective": "40x", "survey": SURVEY, "channels": [GFP, DNA], "strategy": "scan"}
    session = run(plan_for({"images": "images.csv"}, tmp_path, **keys), tmp_path / "s")

    wide = session.survey.image(session.survey.state.progress.images[0])
    assert wide == pytest.approx(picture.reshape(128, 4, 128, 4).mean(axis=(1, 3)), abs=0.51)
    assert session.targets["status"].tolist() == ["found"] * 2
    for image in session.state.progress.images.values():
        assert np.argwhere(session.image(image) > 1000).mean(axis=0) == pytest.approx(63.5, abs=3)


def test_a_plate_without_cells_ends_in_the_survey(tmp_path):
    session = run(
        survey_plan({"cells_per_field": 1e-9}, survey=SURVEY | {"fields_per_well": 2}),
        tmp_path / "s",
    )

    assert session.ended
    assert (session.plan.objective, session.summary["stop_reason"]) == ("10x", "instrument")
    assert set(session.images["well"]) == set(WELLS)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"objective": "60x"}, "no '60x'"),
        ({"objective": None}, "objective"),
        ({"objective": "10x", "survey": {"objective": "40x"}}, "no wider"),
        ({"survey": {"find": "cells"}}, "give the objective"),
        ({"survey": SURVEY | {"find": "golg"}}, "no control has the class 'golg'"),
        ({"stop": {"seconds": 20}}, "change of objective alone"),
        ({"light": {"per_field_ms": 300}}, "half of each light cap"),
        ({"survey": {"session": "nowhere"}}, "not a folder"),
    ],
)
def test_a_wrong_survey_is_refused_with_its_cause(keys, words):
    with pytest.raises(InputError, match=words):
        check(survey_plan(**keys))

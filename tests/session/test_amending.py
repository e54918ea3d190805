"""Resuming with an edited plan."""

import pandas as pd
import pytest
import yaml

from nextfield.acquire import InputError, Plan, Session, open_session, replay, verify
from nextfield.acquire.events import Amended
from nextfield.acquire.plugin.snapshot import Mirror
from support.labels import coverslip
from support.runs import nextfield, table_plan

LATER = ["B04", "C04", "D04", "A05"]


def edit(file, **keys):
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text("utf-8")) | keys), "utf-8")


def begun(plan, folder, steps=16):
    with Session(plan, folder, report=False) as session:
        for _ in range(steps):
            session.step()
    return folder


def carry_on(folder, **more):
    return Session.reopen(folder, report=False, **more).run()


@pytest.fixture
def folder(tmp_path):
    """A run from `plan.yaml` and `map.csv`, stopped after its controls and a few more wells."""
    rows = [
        "A01,nucleus",
        "B01,cytoplasm",
        "C01,golgi",
        "D01,nucleus",
        "A02,cytoplasm",
        "B02,golgi",
    ]
    (tmp_path / "map.csv").write_text("\n".join(["well,class", *rows]))
    table_plan(tmp_path, labels="map.csv")
    return begun(tmp_path / "plan.yaml", tmp_path / "s")


def test_an_unchanged_plan_is_not_amended_however_it_is_written(folder):
    edit(folder / "plan.yaml", seed=0, plate=24)
    (folder.parent / "map.csv").unlink()

    session = carry_on(folder)

    assert session.notices == ()
    assert "amended" not in {event.kind for event in session.events}


def test_excluded_wells_and_a_light_cap_hold_from_the_next_image(folder):
    before = open_session(folder).images
    here = before["well"].iloc[-1]
    edit(folder / "plan.yaml", exclude=[here, *LATER], light={"per_well_ms": 400})

    session = carry_on(folder)

    after = session.images[len(before) :]
    assert len(after) > 10
    assert not after["well"].isin([here, *LATER]).any()
    light_ms = session.images.groupby("well")["exposure_ms"].sum()
    assert light_ms[after["well"]].max() == 400
    calls = session.calls.set_index("well")
    assert set(calls.index[calls["status"] == "excluded"]) == {here, *LATER}
    assert any(
        "light.per_well_ms was not set and is now 400" in n for n in session.summary["notes"]
    )
    assert open_session(folder).plan.light.per_well_ms == 400
    assert verify(folder).mismatch is None
    assert carry_on(folder).notices == ()


def test_the_past_is_shown_under_the_plan_of_its_time_and_a_replay_takes_the_last(folder, tmp_path):
    edit(folder / "plan.yaml", exclude=LATER)
    session = carry_on(folder)

    assert session.at(5).plan.exclude == ()
    assert Mirror(session).at(5).started.plan.exclude == ()
    assert Mirror(session).at().started.plan.exclude == tuple(LATER)
    again = replay(folder, tmp_path / "again", seed=1, report=False)
    assert again.calls.set_index("well").loc[LATER, "status"].tolist() == ["excluded"] * 4
    verify(folder, tmp_path / "copy", report=False)
    assert carry_on(tmp_path / "copy").plan.exclude == tuple(LATER)


def test_a_shorter_exposure_is_refused_by_name_and_nothing_is_applied(folder):
    log = (folder / "log.jsonl").read_bytes()
    channels = [{"name": "GFP", "preset": "FITC", "exposure_ms": 50}]
    edit(folder / "plan.yaml", channels=channels, exclude=LATER, seed=4)

    with pytest.raises(
        InputError, match=r"(?s)GFP.exposure_ms: was 200 and is now 50.*seed: was 0"
    ):
        Session.reopen(folder)
    assert (folder / "log.jsonl").read_bytes() == log


def test_a_well_that_was_excluded_at_the_start_cannot_be_added(tmp_path):
    folder = begun(table_plan(tmp_path, exclude=["D06"]), tmp_path / "s", 2)
    edit(folder / "plan.yaml", exclude=None)

    with pytest.raises(InputError, match="D06 had no place"):
        Session.reopen(folder)


def test_a_finished_run_is_given_more_time(tmp_path):
    first = Session(table_plan(tmp_path, stop={"seconds": 20}), tmp_path / "s", report=False).run()
    edit(tmp_path / "s" / "plan.yaml", stop={"seconds": 60})

    session = carry_on(tmp_path / "s")

    assert first.summary["seconds"] <= 20
    assert 55 < session.summary["seconds"] <= 60
    assert not session.images.duplicated(["well", "field"]).any()


def test_a_changed_plate_map_is_named_and_is_used_on_request(folder):
    file = folder.parent / "map.csv"
    file.write_text(file.read_text().replace("golgi", "er"))

    (notice,) = carry_on(folder).notices
    assert "C01 (er)" in notice
    assert f'--plan "{folder / "plan.yaml"}"' in notice
    assert "golgi" in set(open_session(folder).calls["call"])

    carry_on(folder, plan=folder / "plan.yaml")
    assert set(open_session(folder).calls["call"]) == {"nucleus", "cytoplasm", "er"}
    assert carry_on(folder).notices == ()


def test_a_changed_original_is_named_and_the_command_that_it_gives_works(tmp_path):
    table_plan(tmp_path)
    original, folder = tmp_path / "plan.yaml", tmp_path / "s"
    begun(Plan.load(original).with_changes(seed=7), folder)
    edit(original, exclude=LATER)

    with Session.reopen(folder, report=False) as session:
        (notice,) = session.notices
    assert "in exclude" in notice
    assert notice.endswith(f'nextfield resume "{folder}" --plan "{original}"')

    done = nextfield("resume", folder, "--plan", original)
    assert done.returncode == 0, done.stderr
    assert "exclude was not set and is now B04" in done.stderr
    assert not pd.read_csv(folder / "images.csv")["well"].isin(LATER).any()
    session = carry_on(folder)
    assert (session.notices, session.plan.seed, session.plan.exclude) == ((), 7, tuple(LATER))


def test_edits_to_both_plans_must_agree(folder):
    edit(folder / "plan.yaml", exclude=LATER)

    with pytest.raises(InputError, match=r"edited too.*exclude"):
        Session.reopen(folder, plan=folder.parent / "plan.yaml")


def test_new_controls_teach_single_cells_and_answers_stand(tmp_path):
    plan, _ = coverslip(tmp_path, fields=4, wells=("A01", "A02", "A03"), strategy="scan")
    Session(plan, tmp_path / "s", report=False).run().label("A01", "er", field=0, cell=10)
    edit(tmp_path / "s" / "plan.yaml", labels={"A02": "golgi"}, exclude=["A03"])

    session = carry_on(tmp_path / "s")

    statuses = session.cells.groupby("well")["status"].agg(set)
    assert (statuses["A02"], statuses["A03"]) == ({"control"}, {"junk"})
    assert session.cells.query("status == 'labelled'")["call"].tolist() == ["er"]
    assert sum(isinstance(event, Amended) for event in session.events) == 1

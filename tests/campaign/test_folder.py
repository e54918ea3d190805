"""A campaign stays whole: after a kill, with two writers, after a move, and in later releases."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from nextfield.acquire import (
    Campaign,
    InputError,
    SessionError,
    SessionView,
    open_campaign,
    open_session,
)
from nextfield.acquire.record.folder import CAMPAIGN_LINK, refuse_if_used
from nextfield.acquire.session.joining import bring_up_to_date
from nextfield.acquire.session.moves import find_moves
from support.campaigns import RARE, SMALL, plate_plan, run_into, wrong_calls
from support.runs import offline_run

STORED = Path(__file__).parent.parent / "record" / "campaigns"


class Killed(BaseException):
    """Nothing catches this, as nothing would catch a kill."""


def test_a_kill_at_any_step_of_adding_a_plate_leaves_the_campaign_whole(
    finished, tmp_path, monkeypatch
):
    before = Campaign.create(tmp_path / "before")
    before.add(finished / "p1")
    renames = {name: getattr(Path, name) for name in ("replace", "rename")}
    for fatal in count():
        folder = shutil.copytree(before.folder, tmp_path / f"killed-{fatal}")
        steps = count()

        def dying(name, fatal=fatal, steps=steps, folder=folder):
            def rename(path, target):
                # A plate's record is not seen until its folder is renamed.
                if ".partial-" not in str(target) and next(steps) == fatal:
                    shutil.copytree(folder, folder.with_suffix(".left"))  # Before any tidying.
                    raise Killed
                return renames[name](path, target)

            return rename

        with monkeypatch.context() as patch:
            for name in renames:
                patch.setattr(Path, name, dying(name))
            try:
                Campaign(folder).add(finished / "p2")
                break
            except Killed:
                pass
        left = Campaign(folder.with_suffix(".left"))
        left.add(finished / "p2")
        assert left.summary["plates"] == ["p1", "p2"]
        assert len(pd.read_csv(left.folder / "calls.csv")) == 2 * len(SMALL)
        assert len([*(left.folder / "plates").iterdir()]) == 2
    assert fatal > 5


def test_two_microscopes_add_plates_to_a_new_campaign_at_once(tmp_path):
    plans = {tmp_path / f"rig-{seed}" / "run": plate_plan(tmp_path, seed) for seed in (1, 2)}

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda out: run_into(tmp_path / "c", plans[out], out), plans))

    calls = pd.read_csv(tmp_path / "c/calls.csv")
    assert calls["plate"].value_counts().tolist() == [len(SMALL)] * 2


def test_an_answer_from_an_older_view_loses_no_other(project):
    one, other = open_campaign(project / "library"), open_campaign(project / "library")

    one.label("p1", SMALL[6], "a")
    other.label("P2", SMALL[7].lower(), "B")

    labelled = other.calls.query("status == 'labelled'")
    assert labelled[["plate", "call"]].to_numpy().tolist() == [["p1", "a"], ["p2", "b"]]


def test_a_moved_campaign_follows_its_sessions_and_finds_one_that_moved_alone(project):
    open_session(project / "p1").label(SMALL[6], "a")
    campaign = open_campaign(project / "library")

    assert campaign.session_of("p1") == project / "p1"
    assert campaign.calls.query("status == 'labelled'")["plate"].tolist() == ["p1"]

    campaign.add((project / "p2").rename(project / "elsewhere"))
    assert campaign.summary["plates"] == ["p1", "p2", "p3"]
    assert campaign.session_of("p2") == project / "elsewhere"


def test_a_resume_finds_its_renamed_campaign_and_takes_no_other_folder_for_it(project):
    moved = (project / "library").rename(project / "renamed")
    Campaign.create(project.parent / "library")
    session = SessionView.open(project / "p2")
    # The original of this copy still exists, so the plan is made to name one that is gone.
    gone = project / "library"
    plan = session.plan.model_copy(update={"campaign": gone, "model": gone / "model.npz"})

    assert find_moves(session, plan, {}, {}).paths == {}
    found = find_moves(session, plan, {}, {"campaign": moved}).paths
    assert found == {"campaign": moved, "model": moved / "model.npz"}


def test_a_plate_that_has_only_begun_is_listed_and_its_name_is_taken(project):
    plan = plate_plan(project, 4, plate_name="next", campaign=project / "library")
    begun = offline_run(plan, project / "p4")
    open_campaign(plan.campaign).join(begun, project / "p4")

    assert open_campaign(plan.campaign).plates_in_words()["next"] == "not yet ended"
    [notice] = bring_up_to_date(plan, project / "p5")
    assert "has a plate next already" in notice
    begun.run()


def test_another_run_in_a_plates_folder_does_not_replace_it(project):
    shutil.rmtree(project / "p1")

    run_into(project / "library", plate_plan(project, 4), project / "p1")

    campaign = open_campaign(project / "library")
    assert campaign.summary["plates"] == ["p1", "p2", "p3", "project/p1"]
    assert campaign.calls.query("plate == 'p1'")["fields"].sum() > len(SMALL)


def test_a_plate_is_left_out_and_put_back(project):
    campaign = open_campaign(project / "library")
    before = (campaign.folder / "calls.csv").read_bytes()

    campaign.leave_out("p2")
    assert {*pd.read_csv(campaign.folder / "calls.csv")["plate"]} == {"p1", "p3"}
    campaign.leave_out("p1", "p3")
    assert not [*campaign.folder.glob("*.csv"), *campaign.folder.glob("*.npz")]

    campaign.put_back("p1", "p2", "p3")
    assert (campaign.folder / "calls.csv").read_bytes() == before
    with pytest.raises(InputError, match="no plate 'p9'"):
        campaign.leave_out("p9")


def test_no_campaign_is_made_among_files_that_it_would_overwrite(finished):
    for folder in (finished / "p1", finished / "table-1"):
        with pytest.raises(SessionError, match="is no campaign"):
            Campaign.create(folder)


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 2}, "newer version"), ({"key": "../x"}, "damaged")]
)
def test_a_manifest_that_cannot_be_used_is_refused_by_name(project, change, message):
    file = project / "library/campaign.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | change))

    with pytest.raises(SessionError, match=message):
        open_campaign(project / "library")


def test_a_stored_campaign_goes_on_without_its_sessions(tmp_path):
    campaign = open_campaign(shutil.copytree(STORED / "format-1", tmp_path / "c"))
    [group] = campaign.groups
    assert {well.well for well in group.wells} == {*RARE}

    campaign.label_group(group, "d")
    run_into(campaign.folder, plate_plan(tmp_path, 4), tmp_path / "next")

    calls = open_campaign(campaign.folder).calls
    assert calls.query("call == 'd'")["well"].tolist() == RARE * 3
    assert calls.query("status == 'labelled' and call == 'a'")["well"].tolist() == [SMALL[6]]
    assert wrong_calls(calls) == 0
    with pytest.raises(SessionError, match="no longer in"):
        campaign.session_of("p1")


def test_a_survey_that_has_joined_can_still_begin_its_close_run(finished, tmp_path):
    shutil.copytree(finished / "p1", tmp_path / "survey")
    (tmp_path / "survey" / CAMPAIGN_LINK).rename(tmp_path / CAMPAIGN_LINK)

    refuse_if_used(tmp_path, after_survey=True)
    with pytest.raises(SessionError, match="already exists"):
        refuse_if_used(tmp_path)

"""Pausing, stopping, faults, and carrying on afterwards."""

import errno
import signal
import threading

import pandas as pd
import pytest
from skimage import filters, measure

from nextfield.acquire import HardwareError, InputError, Session, SessionError, open_session
from nextfield.acquire.errors import InstrumentChangedError
from nextfield.acquire.events import Labelled, Measured, Paused
from support.runs import offline_run, order, small_plan, table_plan
from support.specimens import DNA, GFP, MARKER


@pytest.fixture(scope="module")
def plan():
    return small_plan(plate="12-well")


@pytest.fixture(scope="module")
def undisturbed(plan, tmp_path_factory):
    return offline_run(plan, tmp_path_factory.mktemp("whole") / "s").run()


def assert_resumes_as(undisturbed, folder):
    resumed = offline_run(undisturbed.plan, folder).run()
    pd.testing.assert_frame_equal(resumed.images, undisturbed.images)
    pd.testing.assert_frame_equal(resumed.calls, undisturbed.calls)
    return resumed


def after_image(run, number, act):
    run.subscribe(lambda event: isinstance(event, Measured) and event.number == number and act())


def test_a_pause_closes_the_shutters_and_takes_answers_until_resumed(plan, tmp_path):
    run, paused = offline_run(plan, tmp_path / "s"), threading.Event()
    after_image(run, 4, run.pause)
    run.subscribe(lambda event: isinstance(event, Paused) and paused.set())
    thread = threading.Thread(target=run.run)
    thread.start()

    assert paused.wait(60)
    assert (len(run.images), run.scope.rests) == (5, 1)
    run.label("C04", "golgi")
    run.resume()
    thread.join()
    assert run.ended
    assert run.calls.set_index("well").loc["C04", "status"] == "labelled"


def test_a_stop_takes_effect_after_the_image_in_progress(plan, undisturbed, tmp_path):
    run = offline_run(plan, tmp_path / "s")
    after_image(run, 6, run.stop)
    run.run()

    assert (len(run.images), run.summary["stop_reason"], run.scope.closed) == (7, "stopped", True)
    assert assert_resumes_as(undisturbed, tmp_path / "s").scope.count == len(undisturbed.images) - 7


def test_ctrl_c_is_raised_once_the_session_is_whole(plan, undisturbed, tmp_path):
    run = offline_run(plan, tmp_path / "s")
    after_image(run, 2, lambda: signal.raise_signal(signal.SIGINT))

    with pytest.raises(KeyboardInterrupt):
        run.run()
    assert run.scope.closed
    assert open_session(tmp_path / "s").summary["stop_reason"] == "stopped"
    assert_resumes_as(undisturbed, tmp_path / "s")


@pytest.mark.parametrize("fault", [HardwareError("The stage stalled."), KeyboardInterrupt()])
def test_a_fault_in_mid_image_loses_that_image_alone(plan, undisturbed, tmp_path, fault):
    def fails(frame, site, channel, count):
        if count == 8:
            raise fault

    run = offline_run(plan, tmp_path / "s", tamper=fails)
    with pytest.raises(type(fault)):
        run.run()

    assert run.scope.closed
    assert len(pd.read_csv(tmp_path / "s" / "images.csv")) == 7
    assert_resumes_as(undisturbed, tmp_path / "s")


def test_a_full_disk_says_how_to_go_on(plan, undisturbed, tmp_path, monkeypatch):
    def fill_disk():
        def full(descriptor):
            raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr("os.fsync", full)

    run = offline_run(plan, tmp_path / "s")
    after_image(run, 5, fill_disk)
    with pytest.raises(SessionError, match=r"No space left.*nextfield resume"):
        run.run()
    monkeypatch.undo()

    assert run.scope.closed
    assert len(open_session(tmp_path / "s").images) == 6
    assert not list((tmp_path / "s").rglob("*.partial"))
    assert_resumes_as(undisturbed, tmp_path / "s")


@pytest.mark.parametrize("pictures", [True, False])
def test_a_log_cut_at_any_line_resumes_to_the_same_end(plan, tmp_path, pictures):
    plan = plan if pictures else table_plan(tmp_path)
    whole = offline_run(plan, tmp_path / "s").run()
    lines = (tmp_path / "s" / "log.jsonl").read_bytes().splitlines(keepends=True)

    for keep in (1, 14, 15, 16, len(lines) - 1):
        (tmp_path / "s" / "log.jsonl").write_bytes(b"".join(lines[:keep]) + lines[keep][:40])
        stored = len(open_session(tmp_path / "s").images)
        assert assert_resumes_as(whole, tmp_path / "s").scope.count == len(whole.images) - stored


def test_a_moved_stage_pauses_the_run(plan, tmp_path):
    def nudged(frame, site, channel, count):
        if count == 3:
            raise InstrumentChangedError("The stage was moved by hand.")

    with offline_run(plan, tmp_path / "s", tamper=nudged) as run:
        assert [run.step() is None for _ in range(4)] == [False, False, True, True]
        assert "moved by hand" in run.events[-1].message
        run.resume()
        assert run.step().number == 2


def test_a_field_paused_before_its_pattern_is_taken_again(tmp_path):
    plan = small_plan(plate="12-well", channels=[DNA, GFP], fields_per_well=1, strategy="scan")
    run = offline_run(plan, tmp_path / "s", real_time=True)
    run.step()
    run.pause()
    run.step()
    run.resume()

    assert order(run.run())[:3] == [("A01", 0, "DNA"), ("A01", 0, "DNA"), ("A01", 0, "GFP")]


def test_a_field_that_is_taken_again_is_not_measured_with_its_old_images(tmp_path):
    plan = small_plan(
        plate="6-well", channels=[MARKER, DNA, GFP], fields_per_well=1, strategy="scan"
    )
    with offline_run(plan, tmp_path / "s", real_time=True) as run:
        run.step(), run.step()
    run = offline_run(plan, tmp_path / "s")
    run.step()
    run.close()

    assert order(run)[-1] == ("A01", 0, "LAMP1")
    assert not any(event.blocks for event in run.events if isinstance(event, Measured))


def test_a_pause_does_not_lose_a_field_that_lacks_a_channel_it_must_have(tmp_path):
    plan = small_plan(plate="6-well", channels=[GFP, DNA], fields_per_well=1, unit="cell")
    run = offline_run(plan, tmp_path / "s", real_time=True)
    first = run.step()
    run.pause()
    run.step()
    run.resume()

    assert first.well in set(run.run().cells["well"])


def test_a_listener_may_stop_the_session_on_an_answer(plan, tmp_path):
    with offline_run(plan, tmp_path / "s") as run:
        run.subscribe(lambda event: isinstance(event, Labelled) and run.stop())
        run.step()
        run.label("C04", "golgi")
        assert run.step() is None


def test_features_that_change_their_columns_end_the_run_and_leave_it_readable(plan, tmp_path):
    def unsteady(images, labels):
        table = nuclear_share(images, labels)
        return table.assign(extra=1.0) if len(run.images) > 4 else table

    run = offline_run(plan, tmp_path / "s", segmenter=nuclei, features=unsteady)
    with pytest.raises(InputError, match="extra"):
        run.run()

    assert open_session(tmp_path / "s").problems == []
    assert len(open_session(tmp_path / "s").cells) > 0


def test_two_writers_cannot_share_a_folder(plan, tmp_path):
    with offline_run(plan, tmp_path / "s") as run:
        run.step()
        with pytest.raises(SessionError, match="Another nextfield"):
            Session.reopen(tmp_path / "s")
        with pytest.raises(SessionError, match="Another nextfield"):
            open_session(tmp_path / "s").label("A01", "golgi")
        assert len(open_session(tmp_path / "s").images) == 1


def test_a_failing_listener_does_not_end_the_run(plan, undisturbed, tmp_path, caplog):
    run = offline_run(plan, tmp_path / "s")
    after_image(run, 1, lambda: 1 / 0)

    assert order(run.run()) == order(undisturbed)
    assert "ZeroDivisionError" in caplog.text


def nuclei(images):
    return measure.label(images["DNA"] > filters.threshold_otsu(images["DNA"]))


def nuclear_share(images, labels):
    table = measure.regionprops_table(
        labels, images["GFP"] / images["GFP"].mean(), ["intensity_mean", "intensity_std"]
    )
    return pd.DataFrame(table)


def test_a_users_own_segmenter_and_features_are_used_logged_and_needed_to_resume(plan, tmp_path):
    own = {"segmenter": nuclei, "features": nuclear_share, "report": False}
    with Session(plan, tmp_path / "s", **own) as session:
        for _ in range(5):
            session.step()

    with pytest.raises(InputError, match="nuclei"):
        Session.reopen(tmp_path / "s")
    with pytest.raises(InputError, match="nuclear_share"):
        Session.reopen(tmp_path / "s", **own | {"features": lambda images, labels: None})
    session = Session.reopen(tmp_path / "s", **own).run()
    assert {"intensity_mean", "intensity_std"} <= set(session.cells)
    assert not any(name.startswith("cell.") for name in session.cells)
    assert "nuclear_share" in (tmp_path / "s" / "log.jsonl").read_text("utf-8").splitlines()[0]
    assert (session.calls["cells"] > 0).all()

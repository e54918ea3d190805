"""A run's saving is measured against a plain scan at a plain engine's pace."""

import shutil
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from nextfield.acquire import check, compare, open_session, write_report
from nextfield.acquire.cli.closing import print_summary
from nextfield.acquire.ledger import PlainScan
from nextfield.acquire.ledger.plain import plain_durations
from nextfield.acquire.microscope import Durations
from nextfield.acquire.report.saving import Saving
from nextfield.acquire.session import Session
from support.imagined import ImaginedRig
from support.runs import offline_run, small_plan, table_plan

STORED = Path(__file__).parent.parent / "record" / "stored"


def plain_engine_s(rig, layout, fields):
    """What an engine that follows a list takes for GFP and then DNA, worked out field by field."""
    sites = [site for well in layout.snake() for site in well.sites[:fields]]
    field_s = 0.2 + 0.1 + rig.wheel_s + 2 * (rig.snap_s + rig.fetch_s)
    seconds = len(sites) * field_s + len(layout.wells) * rig.lock_s
    for one, other in pairwise(sites):
        far_mm = max(abs(one.x_um - other.x_um), abs(one.y_um - other.y_um)) / 1000
        seconds += max(rig.move_s + far_mm / rig.mm_per_s, rig.wheel_s)
    return seconds


def test_a_real_scan_is_measured_against_an_engine_that_neither_settles_nor_decides(
    tmp_path, monkeypatch, capsys
):
    plan = small_plan({"shape": [64, 64]}, strategy="scan", plate="12-well")
    rig = ImaginedRig(settle_s=0.5, gap_s=0.1, fetch_s=0.05)
    session = rig.run(plan, tmp_path / "s", monkeypatch).run()

    scan = session.summary["plain_scan"]
    assert (scan["fields_per_well"], scan["channels"], scan["images"]) == (4, 2, 96)
    assert scan["seconds"] == pytest.approx(plain_engine_s(rig, session.layout, 4), rel=0.01)
    assert scan["one_field_s"] == pytest.approx(plain_engine_s(rig, session.layout, 1), rel=0.01)
    print_summary(session)
    printed = capsys.readouterr().out
    assert "for a plain scan of 4 fields a well in 2 channels" in printed
    assert "% longer. A plain scan of one field a well takes" in printed
    assert "% longer" in write_report(session).read_text("utf-8")

    pasted = plan.with_changes(timing=session.summary["timing"])
    assert check(pasted).plain_scan.seconds == pytest.approx(scan["seconds"], rel=0.001)
    assert "Baseline  a plain scan of 4 fields a well in 2 channels takes" in str(check(pasted))


@pytest.mark.parametrize(
    ("method", "enters", "visit_s"),
    [("surface", True, 0.2), ("lock", False, 0.2), ("lock", True, 0.5), ("search", False, 0.5)],
)
def test_a_plain_engine_focuses_on_the_way_only_where_the_height_is_known(method, enters, visit_s):
    progress = open_session(STORED / "format-3-timed").state.progress
    last, shot = (progress.shot_of(progress.decisions[n + 2 * enters]) for n in (1, 2))
    took = {"durations": Durations(0.3, 0.6, 0, 0.2), "settled_s": 0.1, "fetch_s": 0.03}

    plain = plain_durations(progress.images[2].model_copy(update=took), shot, last, method)

    assert (plain.travel_s, plain.visit_s, plain.image_s) == pytest.approx((0.3, visit_s, 0.23))


def test_a_run_that_was_stopped_claims_no_saving_and_nor_do_wells_excluded_later(tmp_path):
    session = offline_run(table_plan(tmp_path), tmp_path / "s")
    session.step()
    session.stop()
    assert "unfinished" in str(Saving.of(session))
    assert "saved" not in str(Saving.of(session))

    with (session.folder / "plan.yaml").open("a") as file:
        file.write("exclude: [A05-D06]\n")
    resumed = Session.reopen(session.folder, report=False).run()

    assert resumed.summary["plain_scan"]["wells"] == session.summary["plain_scan"]["wells"] - 8


def test_the_words_show_when_a_shorter_scan_would_have_been_quicker():
    scan = PlainScan(96, 9, 2, 1728, seconds=500, light_s=100, one_field_s=100)

    assert str(Saving(201, scan, is_finished=True)) == (
        "201 s, against 500 s for a plain scan of 9 fields a well in 2 channels: 59% saved. "
        "A plain scan of one field a well takes 100 s, and 3.0 fields a well would fit into this "
        "run's time."
    )
    one_field = replace(scan, fields_per_well=1, channels=1, seconds=100)
    assert str(Saving(100.2, one_field, is_finished=True)) == (
        "100 s, against 100 s for a plain scan of 1 field a well in 1 channel: as long."
    )


def test_an_old_real_run_which_recorded_no_settling_claims_no_saving(tmp_path, capsys):
    session = open_session(shutil.copytree(STORED / "format-2-real-time", tmp_path / "s"))

    print_summary(session)

    assert "plain scan" not in capsys.readouterr().out + write_report(session).read_text("utf-8")


def test_compare_says_so_when_a_plain_engine_scans_faster_than_its_own_scans(tmp_path):
    table_plan(tmp_path, timing={"visit_s": 1, "plain": {"visit_s": 0}, "stage_mm_per_s": 1e6})

    notes = compare(tmp_path / "plan.yaml", [{"name": "scan", "fields": 1}], jobs=1).notes

    # A field is its exposure of 0.2 s, and here the second of settling too.
    assert notes[-1].endswith("in 17% of that time.")

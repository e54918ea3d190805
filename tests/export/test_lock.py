"""The position list of a run under a focus lock, which must not move the focus drive."""

import json

import pytest

from nextfield.acquire import Plan, Session
from nextfield.acquire.export import export
from nextfield.acquire.plan import read_positions
from support.microscope import PLAN, Lab, write_list, write_rig


def locked_run(folder, stored):
    """Two wells on tilted glass, with the lock's offset left at 77 by the operator."""
    lab = Lab(folder)
    lab.fit_lock(lambda x_um, _: 2 + x_um / 3000)
    lab.real.setPosition("PFSOffset", 77)
    limits = {"lock_offset": [0, 200]}
    write_rig(folder, devices={"lock": "PFS"}, focus={"method": "lock"}, limits=limits)
    places = write_list(folder, [("A01", 0, 0, stored), ("A02", 9000, 0, stored)])
    keys = {"microscope": "rig.yaml", "channels": PLAN["channels"][:1], "strategy": "scan"}
    plan = Plan.from_mapping(PLAN | places | keys, folder)
    run = Session(plan, folder / "run", core=lab, confirm=True, report=False).run()
    assert list(run.images["z_um"]) == [2, 5]
    return run.folder


@pytest.mark.parametrize(
    ("stored", "offset"), [({}, 77), ({"Drive": 3}, 77), ({"Drive": 3, "PFSOffset": 120}, 120)]
)
def test_the_list_holds_the_offset_and_not_the_drive(tmp_path, stored, offset):
    folder = locked_run(tmp_path, stored)
    (tmp_path / "rig.yaml").unlink()
    done = export(folder, "positions", tmp_path / "again.pos")
    assert [one.axes for one in read_positions(tmp_path / "again.pos")] == [
        {"PFSOffset": offset}
    ] * 2
    assert "Engage the lock" in done.notes[0]


def test_a_log_that_does_not_name_the_lock_is_helped_by_the_rig_file(tmp_path):
    folder = locked_run(tmp_path, {"Drive": 3, "PFSOffset": 120})
    events = [json.loads(line) for line in (folder / "log.jsonl").read_text("utf-8").splitlines()]
    for event in events:
        event.pop("focus_method", None)
        event.pop("lock_offset", None)
    (folder / "log.jsonl").write_text("".join(f"{json.dumps(one)}\n" for one in events), "utf-8")
    export(folder, "positions", tmp_path / "a.pos")
    assert [one.axes for one in read_positions(tmp_path / "a.pos")] == [{"PFSOffset": 120}] * 2
    (tmp_path / "rig.yaml").unlink()
    assert "remove Drive from the list" in export(folder, "positions", tmp_path / "b.pos").notes[0]

"""Test shots on the lab's microscope."""

import yaml

from nextfield.acquire import take_test_shot

from .microscope import PLAN, TRIGGERED, merged, write_rig

LOCK = {"devices": {"lock": "PFS"}, "focus": {"method": "lock", "lock": {"wait_s": 0.02}}}


def write_plan(lab, rig=None, gfp_ms=10, **keys):
    channels = [
        {"name": "GFP", "exposure_ms": gfp_ms},
        {"name": "DNA", "preset": "DAPI", "exposure_ms": 10, "role": "nuclei"},
    ]
    rig = merged({"shutters": TRIGGERED}, rig or {})
    usual = {"channels": channels, "labels": {"A01": "one", "D06": "two"}}
    plan = PLAN | {"microscope": str(write_rig(lab.folder, **rig))} | usual | keys
    (lab.folder / "plan.yaml").write_text(yaml.safe_dump(plan), encoding="utf-8")
    return lab.folder / "plan.yaml"


def shoot(lab, rig=None, well=None, speed=False, **keys):
    out = lab.folder / f"shot{len(list(lab.folder.glob('shot*')))}"
    plan = write_plan(lab, rig, **keys)
    shot = take_test_shot(plan, out, well=well, core=lab, confirm=True, speed=speed)
    assert lab.lit() == []
    assert (out / "test-shot.txt").read_text("utf-8") == f"{shot}\n"
    return shot


def having(shot, outcome):
    return {one.subject: one.message for one in shot.findings if one.outcome == outcome}

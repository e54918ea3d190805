"""Rig files, and the traps in users' position lists and configurations."""

import shutil

import pytest
import yaml

from nextfield.acquire.errors import InputError
from nextfield.acquire.microscope import CoreMicroscope, load_rig
from nextfield.acquire.microscope.checks import rig_problems
from nextfield.acquire.microscope.rig import SHIPPED
from nextfield.acquire.plan import Plan, build_layout
from support.microscope import (
    CONFIG,
    CORNERS,
    MOVES,
    PLAN,
    RIG,
    Lab,
    merged,
    write_list,
    write_rig,
)

STORED = {"method": "stored"}


def test_every_problem_is_reported_at_once_and_nothing_moves(lab):
    lab.faults["isSequenceRunning"] = lambda: True
    found = lab.problems(
        {"calibration": None, "channels": [{"name": "GPF", "exposure_ms": 1}]},
        devices={"objective": "Turet"},
        limits={"z_um": None, "x_um": [0, 50000]},
        travel={"stage_properties": {"Speed": 1}},
        shutters={"also_close": ["Cam"]},
        focus={"method": "lock", "towards_sample": None},
    )
    for words in (
        "limits.z_um: is not set",
        "focus.towards_sample: is not set",
        "devices.lock: focus by 'lock' needs",
        "no State device 'Turet'. Did you mean 'Turret'?",
        "no Shutter device 'Cam'",
        "Live mode",
        "Stage has no 'Speed'",
        "no preset 'GPF' in the group 'Colours'",
        "calibration: is not set",
        "outside limits.x_um",
    ):
        assert words in found
    assert not lab.made(*MOVES, "setConfig", "snapImage")


@pytest.mark.parametrize(
    ("rig", "words"),
    [
        ({"devices": {"z": None}}, "devices.z: is not set"),
        ({"devices": {"z": "PFSOffset", "lock_offset": None}}, "is a focus lock's offset"),
        ({"retract": {"z_um": -100}}, "'none' leaves Z alone"),
        ({"focus": STORED | {"points": CORNERS}}, "not used by 'stored'"),
        ({"focus": STORED, "retract": {"z_um": -250}}, "retract.z_um: is outside"),
        ({"focus": STORED, "retract": {"z_um": -100}}, "no Z to come back to"),
        ({"focus": {"method": "surface", "points": CORNERS}, "retract": {"z_um": 90}},
         "further from the sample than retract.z_um"),
        ({"focus": {"method": "search", "search": {"range_um": 500}}}, "focus.max_step_um"),
        ({"focus": {"method": "search", "offsets_um": {"DPI": 1}}}, "Did you mean 'DAPI'"),
        ({"channel_group": "Channel"}, "no group 'Channel'"),
        ({"pixel_size_um": 0.5}, "the core says 1"),
    ],
)  # fmt: skip
def test_a_rig_that_contradicts_itself_or_the_core(lab, rig, words):
    assert words in lab.problems(**rig)


def test_a_search_must_fit_the_light_budget(lab):
    found = lab.problems({"light": {"per_field_ms": 100}}, focus={"method": "search"})
    assert "a focus search and one image take 181 ms" in found


def test_a_list_whose_z_stage_is_the_locks_offset_never_reaches_the_focus_drive(lab):
    plan = write_list(lab.folder, [("A1", 0, 0, {"PFSOffset": 88})])
    assert "neither the rig's devices.z" in lab.problems(plan, devices={"lock_offset": None})
    assert "hold no value for Drive" in lab.problems(plan, focus=STORED)
    lab.arm(plan)
    lab.take("A01")
    assert not lab.made("setPosition")


def test_a_list_for_another_stage_is_refused(lab):
    plan = write_list(lab.folder, [("A1", 0, 0, {})], xy_stage="Pipette")
    assert "coordinates are for 'Pipette'" in lab.problems(plan)


def test_an_axis_is_ignored_only_if_the_rig_says_so(lab):
    plan = write_list(lab.folder, [("A1", 0, 0, {"Drive": 5, "Piezo": 50})])
    assert "a value for Piezo" in lab.problems(plan, focus=STORED)
    lab.arm(plan, focus=STORED, ignore_axes=["Piezo"])
    assert (lab.take("A01").z_um, lab.real.getPosition("Piezo")) == (5, 0)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sting_pfs_only_v20", "hold no value for Drive"),
        ("faure_no_z_v20", "hold no value for Drive"),
        ("qbiolab_z_and_pfs_v20", "a value for ZDrive"),
        ("acqpack_two_xy_stages_v14", "the list's coordinates are for"),
    ],
)
def test_real_position_lists(lab, data_dir, name, words):
    path = data_dir / "files" / "positions" / f"{name}.pos"
    plan = {"plate": None, "calibration": None, "positions": str(path)}
    assert words in lab.problems(plan, focus=STORED)


def test_a_core_without_pixel_size_shutter_stage_or_channel_group(tmp_path):
    absent = ("PixelSize", "ChannelGroup")
    lab = Lab(tmp_path, "\n".join(s for s in CONFIG.split("\n") if not any(a in s for a in absent)))
    lab.real.setShutterDevice("")
    lab.real.setXYStageDevice("")
    found = lab.problems()
    assert "the core has no pixel size" in found
    assert "channel_group: the core has no group" in found
    told = {"pixel_size_um": 0.65, "channel_group": "Colours"}
    assert "its light would stay on" in lab.problems(**told)
    assert lab.problems(**told, shutters={"exposure": "None", "ignore": ["Epi"]}) == ""
    with lab.arm(**told, shutters={"exposure": "Epi"}) as scope:
        assert lab.take("B02").data.shape == scope.optics.shape == (64, 96)
    assert (scope.optics.pixel_size_um, scope.optics.bit_depth) == (0.65, 12)


def test_cameras_that_cannot_be_used(lab):
    lab.real.setProperty("Cam2", "Binning", "2")
    plan = {"channels": [{"name": "Other camera", "exposure_ms": 1}]}
    assert "switches to Cam2, whose images differ in size" in lab.problems(plan)
    lab.real.setProperty("Cam", "PixelType", "32bitRGB")
    assert "Set it to grey" in lab.problems()
    with pytest.raises(InputError, match="no Camera device 'Camera'"):
        lab.connect(devices={"camera": "Camera"})


def test_a_specimen_is_refused_on_any_rig_but_the_demo(lab):
    assert "specimen: would replace" in lab.problems({"specimen": "synthetic"})
    with pytest.raises(InputError, match="demo rig only"):
        lab.connect().arm(lab.plan, lab.layout, mounted=object(), confirmed=True)


def test_no_file_can_claim_to_be_the_demo(tmp_path):
    assert load_rig("demo").is_demo
    for name in ("demo.yaml", "demo.cfg"):
        shutil.copy(SHIPPED / name, tmp_path)
    assert not load_rig(tmp_path / "demo.yaml").is_demo
    with pytest.raises(InputError, match="is_demo: is not a key"):
        load_rig(write_rig(tmp_path, is_demo=True))


def test_the_demo_rig_does_not_move_a_held_core_with_real_devices(tmp_path):
    lab = Lab(tmp_path, (SHIPPED / "demo.cfg").read_text(encoding="utf-8"))
    lab.faults["getDeviceLibrary"] = lambda label: "ASIStage" if label == "XY" else "DemoCamera"
    plan = Plan.from_mapping(PLAN | {"channels": [{"name": "FITC", "exposure_ms": 1}]}, tmp_path)
    with (
        CoreMicroscope(load_rig("demo"), lab) as scope,
        pytest.raises(InputError, match="this core has real devices"),
    ):
        scope.arm(plan, build_layout(plan, field_size_um=(500, 500)), confirmed=True)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"limts": {}}, "Did you mean 'limits'"),
        ({"limits": {"z_um": [0, ".inf"]}}, r"limits\.z_um"),
        ({"limits": {"z_um": [5, 5]}}, "both ends are the same"),
        ({"limits": {"z_um": [5]}}, r"limits\.z_um"),
        ({"connection": {"port": 1, "config": "lab.cfg"}}, "either port, or config"),
        ({"connection": {"config": "lb.cfg"}}, "Did you mean 'lab.cfg'"),
        ({"focus": {"points": [[1, 2]]}}, "write three numbers"),
    ],
)
def test_a_mistake_in_a_rig_file_is_named(tmp_path, changes, words):
    with pytest.raises(InputError, match=words):
        load_rig(write_rig(tmp_path, **changes))


def test_an_unknown_rig_is_named():
    with pytest.raises(InputError, match=r"no rig 'nikon'.*nextfield init"):
        load_rig("nikon")


@pytest.mark.parametrize("name", ["dry_lens_focus_map", "immersion_lens_focus_lock"])
def test_a_template_lacks_only_what_must_be_measured(tmp_path, name):
    template = SHIPPED / f"{name}.yaml"
    keys = [problem.split(":")[0] for problem in rig_problems(load_rig(template))]
    assert keys == ["limits.x_um", "limits.y_um", "limits.z_um", "focus.towards_sample"]
    data = yaml.safe_load(template.read_text(encoding="utf-8"))
    filled = merged(data, {key: RIG[key] for key in ("limits", "focus")})
    (tmp_path / "rig.yaml").write_text(yaml.safe_dump(filled), encoding="utf-8")
    assert list(rig_problems(load_rig(tmp_path / "rig.yaml"))) == []

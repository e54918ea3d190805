"""What is particular to Micro-Manager's Java bridge."""

import threading

import pytest

from nextfield.acquire import InputError, check
from nextfield.acquire.errors import HardwareError, InstrumentChangedError
from nextfield.acquire.microscope import CoreMicroscope, load_rig
from nextfield.acquire.microscope.link import _cannot_connect
from nextfield.acquire.microscope.rig_keys import Connection
from nextfield.acquire.plan import Plan, Shot, build_layout
from support.bridge import Bridge
from support.microscope import PLAN, write_rig
from support.survey import LENSES, lab_with_cells


def connect(lab, bridge, **rig):
    return CoreMicroscope(load_rig(write_rig(lab.folder, connection={"port": bridge.port}, **rig)))


def plan_of(lab, preset):
    plan = Plan.from_mapping(PLAN | {"channels": [{"name": preset, "exposure_ms": 1}]}, lab.folder)
    return plan, build_layout(plan, field_size_um=(96, 64))


def test_a_hung_camera_does_not_leave_the_light_on(lab):
    released, (plan, layout) = threading.Event(), plan_of(lab, "Laser")

    def close(name, on):
        # The first shutter is in the camera's module, so it hangs with the camera.
        if name == "Epi" and lab.made("snapImage"):
            released.wait(60)
        lab.real.setShutterOpen(name, on)

    lab.faults.update(snapImage=lambda: released.wait(60), setShutterOpen=close)
    with Bridge(lab) as bridge, connect(lab, bridge, timeout_s=1) as scope:
        scope.arm(plan, layout, confirmed=True)
        try:
            with pytest.raises(HardwareError, match=r"did not answer.*light is unknown"):
                scope.acquire(Shot.of(layout.well("B02").sites[0], plan.pattern))
            assert ("setShutterOpen", "Laser", True) in lab.calls
            assert lab.lit() == []
        finally:
            released.set()


def test_a_time_lapse_between_two_frames_is_not_taken_for_an_idle_microscope(lab):
    plan, layout = plan_of(lab, "GFP")
    with Bridge(lab) as bridge, connect(lab, bridge) as scope:
        bridge.acquiring = True
        assert "running an acquisition" in "".join(scope.problems(plan, layout))
        bridge.acquiring = False
        scope.arm(plan, layout, confirmed=True)
        bridge.acquiring = True
        with pytest.raises(InstrumentChangedError, match="running an acquisition"):
            scope.acquire(Shot.of(layout.well("B02").sites[0], plan.pattern))
    assert not lab.made("setXYPosition", "snapImage")


def test_a_letter_that_the_bridge_cannot_carry_is_named_as_the_cause(lab):
    for name in ("α-tubulin", "5 µm beads"):
        lab.real.defineConfig("  Colours", name, "Wheel", "State", "1")
    with Bridge(lab) as bridge, connect(lab, bridge) as scope:
        assert scope.problems(*plan_of(lab, "5 µm beads")) == []
        assert "only Latin-1" in "".join(scope.problems(*plan_of(lab, "α-tubulin")))
        with pytest.raises(HardwareError, match="only Latin-1"):
            scope.problems(*plan_of(lab, "?-tubulin"))


def test_an_older_server_without_the_program_works_and_its_version_is_told(lab, caplog):
    with Bridge(lab, version="4.2.0", has_studio=False) as bridge, connect(lab, bridge) as scope:
        assert scope.problems(*plan_of(lab, "GFP")) == []
    assert caplog.text.count("bridge is version 4.2.0, but pycromanager expects 5.1.0") == 1


def test_the_checkbox_is_named_as_micro_manager_names_it():
    message = _cannot_connect(Connection(port=1), TimeoutError())
    assert '"Run pycro-manager server on port 4827"' in message


def test_the_objective_in_place_is_read_over_the_bridge(tmp_path):
    lab, plan = lab_with_cells(tmp_path)
    with Bridge(lab) as bridge:
        write_rig(tmp_path, **LENSES | {"connection": {"port": bridge.port}})
        assert "40x" in check(plan).change
        lab.real.setStateLabel("Turret", "40x")
        with pytest.raises(InputError, match="'40x' is in place"):
            check(plan)

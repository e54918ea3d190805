"""What a preset may set, and waiting for what it moves."""

import threading

import pytest

from nextfield.acquire.errors import HardwareError, StoppedError

ODD = {"channels": [{"name": "Odd", "exposure_ms": 1}]}


def problems(lab, device, key, **rig):
    lab.real.defineConfig("  Colours", "Odd", device, key, "1")
    return lab.problems(ODD, **rig)


@pytest.mark.parametrize(
    ("device", "key", "words"),
    [
        ("PFS", "CRISP State", "may switch or move the focus lock PFS"),
        ("Stage", "VectorMoveX-VE(mm/s)", "would move Stage"),
        ("Stage", "MotorOnOff", "may move Stage"),
        ("Stage", "SerialCommand", "raw command"),
        ("Hub", "SerialCommand", "raw command"),
        ("Wheel", "SerialCommand", "raw command"),
        ("Hub", "Escape", "may move any device of the controller Hub"),
        ("Piezo", "Position", "list it under ignore_axes"),
    ],
)
def test_a_setting_is_judged_by_the_kind_of_its_device(lab, device, key, words):
    assert words in problems(lab, device, key)


@pytest.mark.parametrize(
    ("device", "key", "rig"),
    [
        ("Piezo", "Position", {"ignore_axes": ["Piezo"]}),
        ("Stage", "TransposeMirrorX", {"harmless_properties": {"Stage": ["TransposeMirrorX"]}}),
        ("Hub", "Logic", {"harmless_properties": {"Hub": ["Logic"]}}),
    ],
)
def test_the_rig_file_can_allow_a_setting(lab, device, key, rig):
    assert problems(lab, device, key, **rig) == ""


@pytest.mark.parametrize(
    ("device", "key"), [("Drive", "Position"), ("PFSOffset", "Position"), ("PFS", "CRISP State")]
)
def test_the_rig_file_cannot_allow_a_move_of_the_runs_own_drives(lab, device, key):
    allowed = {"ignore_axes": [device], "harmless_properties": {device: [key]}}
    assert "Take that out" in problems(lab, device, key, devices={"lock": "PFS"}, **allowed)


def test_an_ignored_axis_takes_no_raw_command(lab):
    assert "raw command" in problems(lab, "Piezo", "SerialCommand", ignore_axes=["Piezo"])


def test_a_slow_wheel_is_waited_for_in_the_dark(lab):
    lab.slow_wheel(0.2)
    turning, lit = [], set()
    lab.before("snapImage", lambda: turning.append(lab.real.deviceBusy("Wheel")))
    lab.before("deviceBusy", lambda device: device == "Wheel" and lit.update(lab.lit()))
    channels = [
        {"name": "Laser", "exposure_ms": 1},
        {"name": "DAPI", "exposure_ms": 1, "role": "nuclei"},
    ]
    lab.arm({"channels": channels})
    lab.take("B02")
    assert lab.take("B02", channel=1).durations.switch_s >= 0.2
    assert (turning, lit) == ([False, False], set())


def test_a_wheel_that_does_not_arrive_gives_no_picture(lab):
    lab.slow_wheel(60)
    lab.arm(timeout_s=0.3)
    with pytest.raises(HardwareError, match=r"Wheel did not come to rest.*'GFP'.*timeout_s"):
        lab.take("B02")
    assert not lab.made("snapImage")


def test_a_stop_ends_the_wait_for_a_wheel(lab):
    lab.slow_wheel(60)
    scope = lab.arm(timeout_s=30)
    lab.before("setConfig", lambda *_: threading.Timer(0.05, scope.interrupt).start())
    with pytest.raises(StoppedError):
        lab.take("B02")

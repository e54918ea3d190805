"""The modelled rigs on which the engines are timed. Their clock here passes only by sleeping."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from nextfield.acquire.plan import Channel, Site, Well
from nextfield.models.features import fine_detail

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    patch.setenv("PYTEST_RUNNING", "1")  # pymmcore-plus then writes no log.
    timed_core = importlib.import_module("timed_core")
    timed_devices = importlib.import_module("timed_devices")
    timed_sample = importlib.import_module("timed_sample")
    engine_rival = importlib.import_module("engine_rival")
    engine_plates = importlib.import_module("engine_plates")
engine_rival.silence()

SITES = [Site(well=f"A0{number + 1}", field=0, x_um=9000 * number, y_um=0) for number in range(2)]
GFP = Channel(name="GFP", preset="FITC", exposure_ms=100)
STACK = Channel(name="GFP", preset="FITC", exposure_ms=100, z={"range_um": 4, "step_um": 2})
DNA = Channel(name="DNA", preset="DAPI", exposure_ms=30, role="nuclei")


def glass(x_um, _y_um):
    return x_um / 1000


def draw(site, _channel, defocus_um, _exposure_ms):
    """A picture whose value tells its field, in hundreds, and its defocus."""
    return np.full((16, 16), 100 * (1 + SITES.index(site)) + round(defocus_um), np.uint16)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    monkeypatch.setenv("PYMM_SIGNALS_BACKEND", "psygnal")  # Even if another test has started Qt.

    def make(name, channels=(GFP,)):
        devices = timed_devices.Devices(timed_devices.RIGS[name], glass)
        sample = timed_sample.Sample(SITES, channels, draw, np.zeros((16, 16), np.uint16))
        clock = timed_core.SkippingClock()
        core = timed_core.TimedCore(
            devices, sample, tmp_path, pixel_size_um=1, bit_depth=16, clock=clock
        )
        core.setConfig("Channel", "FITC")
        core.setExposure(100)
        core.waitForSystem()
        return core

    return make


def seconds(core, work):
    start_s = core.clock.now_s()
    work()
    return core.clock.now_s() - start_s


def snap(core):
    core.snapImage()
    return core.getImage()[0, 0], core.sample.exposures[-1].fault


def test_a_move_returns_at_once_and_is_on_its_way_until_it_arrives(rig):
    core = rig("B")
    assert seconds(core, lambda: core.setXYPosition(7000, 0)) == pytest.approx(0.012)
    core.clock.sleep(0.55 - 0.012)
    assert core.getXPosition("XY") == pytest.approx(3500)
    assert core.deviceBusy("XY")
    assert seconds(core, lambda: core.waitForDevice("XY")) == pytest.approx(0.55, abs=0.022)
    assert core.getXPosition("XY") == 7000


@pytest.mark.parametrize(
    ("call", "queries"),
    [
        (("waitForSystem",), 6),
        (("waitForConfig", "Channel", "FITC"), 1),
        (("getPixelSizeUm",), 1),
        (("getPixelSizeUm", True), 0),
        (("getProperty", "Objective", "Label"), 1),
        (("getProperty", "Camera", "Binning"), 0),
        (("isContinuousFocusEnabled",), 0),
    ],
)
def test_only_a_question_to_a_motorised_device_takes_time(rig, call, queries):
    core = rig("B")
    name, *args = call
    assert seconds(core, lambda: getattr(core, name)(*args)) == pytest.approx(0.012 * queries)


def test_a_snap_pays_for_the_shutter_only_if_it_switches_it(rig):
    core = rig("B")
    assert seconds(core, core.snapImage) == pytest.approx(0.14 + 4 * 0.012, abs=0.045)
    assert not core.getShutterOpen()
    core.setAutoShutter(False)
    assert seconds(core, core.snapImage) == pytest.approx(0.14)
    assert seconds(core, core.getImage) == pytest.approx(0.025)


def test_the_camera_sees_the_state_that_the_devices_are_in(rig):
    core = rig("A")
    assert snap(core) == (100, None)
    core.setXYPosition(9000, 0)
    assert snap(core) == (0, "moving stage")
    core.waitForSystem()
    assert snap(core) == (191, "wrong height")
    core.setPosition("Z", 9)
    assert snap(core)[1] == "moving focus"
    assert snap(core) == (200, None)
    core.setConfig("Channel", "Cy5")
    assert snap(core) == (0, "turning wheel")
    assert snap(core) == (0, "wrong filter")
    core.setConfig("Channel", "FITC")
    core.setXYPosition(9010, 0)
    core.waitForSystem()
    assert snap(core) == (0, "wrong place")
    core.setXYPosition(9000, 0)
    core.waitForSystem()
    core.setAutoShutter(False)
    assert snap(core) == (0, "closed shutter")


def test_the_lock_takes_time_to_hold_follows_the_glass_and_reports_late(rig):
    core = rig("A")
    core.setPosition("Z", -5)
    core.waitForSystem()
    core.enableContinuousFocus(True)
    core.clock.sleep(0.45)
    assert not core.isContinuousFocusLocked()
    core.clock.sleep(0.05)
    assert core.isContinuousFocusLocked()
    assert core.getPosition("Z") == -5
    core.clock.sleep(0.5)
    assert core.getPosition("Z") == 0
    core.setXYPosition(9000, 0)
    core.setPosition("Piezo", 52)
    core.waitForSystem()
    assert snap(core) == (200, None)
    with pytest.raises(RuntimeError, match="while the lock is on"):
        core.setPosition("Z", 0)
    core.enableContinuousFocus(False)
    assert core.getPosition("Z") == 7


def test_a_single_lock_leaves_the_drive_at_the_glass(rig):
    core = rig("A")
    core.setXYPosition(9000, 0)
    core.waitForSystem()
    assert seconds(core, core.fullFocus) == pytest.approx(0.501)
    assert not core.isContinuousFocusEnabled()
    assert core.getPosition("Z") == 9


def test_a_sequence_steps_the_piezo_and_closes_the_shutter(rig):
    core = rig("B", [STACK])
    core.loadStageSequence("Piezo", [48, 50, 52])
    core.startStageSequence("Piezo")
    core.startSequenceAcquisition(3, 0, True)
    core.clock.sleep(0.04 + 0.1 + 0.02)
    assert core.getRemainingImageCount() == 0
    assert core.getShutterOpen()
    assert core.getRemainingImageCount() == 1
    core.clock.sleep(2 * 0.115)
    assert not core.isSequenceRunning()
    assert not core.getShutterOpen()
    assert [core.popNextImage()[0, 0] for _ in range(3)] == [98, 100, 102]


def test_a_stopped_sequence_takes_no_more_frames(rig):
    core = rig("B", [STACK])
    core.startSequenceAcquisition(3, 0, True)
    core.clock.sleep(0.2)
    core.stopSequenceAcquisition()
    core.clock.sleep(1)
    assert len(core.sample.exposures) == 1
    assert not core.getShutterOpen()


@pytest.mark.parametrize(
    ("name", "focus", "stacks", "channels"),
    [
        ("A", "lock left on", "stepped", [GFP, DNA]),
        ("A", "lock at each well", "stepped", [GFP, DNA]),
        ("A", "lock at each well", "shutter open", [STACK]),
        ("B", "map", "stepped", [STACK]),
    ],
)
def test_the_rival_takes_every_plane_once_and_sharply(rig, tmp_path, name, focus, stacks, channels):
    core = rig(name, channels)
    wells = [
        Well(name=site.well, row=0, column=column, sites=(site,))
        for column, site in enumerate(SITES)
    ]
    rival = engine_rival.Rival(focus, stacks)
    engine_rival.Mda(core, rival, wells, channels, glass).run(tmp_path / "images")
    planes = len(SITES) * sum(channel.planes for channel in channels)
    assert len(core.sample.exposures) == planes
    assert timed_sample.good_planes(core.sample.exposures) == planes
    assert len(list((tmp_path / "images").iterdir())) == planes


def test_a_synthetic_field_is_sharpest_at_the_glass(tmp_path):
    (tmp_path / "rig.yaml").touch()
    scan = engine_plates.Scan(2, 4, "one channel", side_px=128, cells=4, distinct=8)
    plate = scan.plate(tmp_path, tmp_path / "rig.yaml")
    for site in plate.layout.wells[0].sites:
        pictures = [plate.draw(site, plate.plan.pattern, z_um, 300) for z_um in (-0.6, 0, 0.6)]
        detail = [fine_detail(picture)[0] for picture in pictures]
        assert np.argmax(detail) == 1

"""The camera's gain and bit depth: each channel's own, and the same for all its images."""

import pytest
import yaml

from nextfield.acquire import InputError, Session
from nextfield.acquire.errors import InstrumentChangedError
from support.microscope import PLAN, write_list, write_rig


def session_on(lab):
    keys = {"microscope": str(write_rig(lab.folder)), "strategy": "scan"}
    places = write_list(lab.folder, [("A1", 0, 0, {}), ("A2", 9000, 0, {})])
    (lab.folder / "plan.yaml").write_text(yaml.safe_dump(PLAN | places | keys), encoding="utf-8")
    return Session(lab.folder / "plan.yaml", lab.folder / "s", core=lab, confirm=True, report=False)


@pytest.mark.parametrize(
    ("key", "value"), [("Gain", "3"), ("BitDepth", "16"), ("PixelType", "8bit")]
)
def test_a_change_during_the_run_pauses_it(lab, key, value):
    lab.arm()
    lab.take("B02")
    lab.real.setProperty("Cam", key, value)
    with pytest.raises(InstrumentChangedError, match=f"{key} changed from .* to {value}"):
        lab.take("B02", channel=1)
    assert len(lab.made("snapImage")) == 1


def test_a_presets_gain_and_depth_are_its_channels_alone_and_are_put_back(lab):
    for key, value in (("Gain", "4"), ("BitDepth", "16")):
        lab.real.defineConfig("  Colours", " DAPI", "Cam", key, value)
    used = set()

    def state():
        return lab.real.getProperty("Cam", "Gain"), lab.real.getImageBitDepth()

    lab.before("snapImage", lambda: used.add((lab.real.getState("Wheel"), *state())))
    optics = session_on(lab).run().state.started.optics
    assert used == {(1, "0", 12), (2, "4", 16)}
    assert (optics.depth_of("GFP"), optics.depth_of("DNA")) == (12, 16)
    assert state() == ("0", 12)


def test_resuming_needs_the_same_gain(lab):
    with session_on(lab) as session:
        session.step()
    lab.real.setProperty("Cam", "Gain", "3")
    with pytest.raises(InputError, match="camera's Gain was 0 and is now 3"):
        Session.reopen(lab.folder / "s", core=lab, confirm=True)

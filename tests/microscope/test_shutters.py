"""Shutters in series, lights in trigger mode, and rig files that leave a shutter unassigned."""

import pytest
import yaml

from nextfield.acquire.cli.init import init
from nextfield.acquire.errors import HardwareError
from support.bridge import Bridge
from support.microscope import CONFIG, SHUTTERS, Lab

IN_SERIES = {"path": ["Dia"], "also_close": ["Laser"]}


@pytest.mark.parametrize("was_open", [True, False])
def test_a_shutter_in_the_path_is_open_for_every_exposure_and_put_back(lab, was_open):
    lab.put_in_series("Dia")
    lab.real.setShutterOpen("Dia", was_open)
    lab.real.setShutterOpen("Laser", True)
    lit_when_opened = set()
    lab.before("setShutterOpen", lambda _, on: on and lit_when_opened.update(lab.lit()))
    with lab.arm(shutters=IN_SERIES) as scope:
        assert lab.take("B02").data.any()
        scope.rest()
        lab.real.setShutterOpen("Dia", False)
        assert lab.take("B03").data.any()
    assert lit_when_opened <= {"Dia"}
    assert lab.lit() == ["Dia"] * was_open


def test_a_path_that_one_preset_closes_is_opened_again_for_the_next(tmp_path):
    lab = Lab(tmp_path, CONFIG + "ConfigGroup,  Colours, DAPI,Dia,State,0\n")
    lab.put_in_series("Dia")
    with lab.arm(shutters=IN_SERIES):
        assert [lab.take("B02", channel=n).data.any() for n in (0, 1, 0)] == [True, False, True]


def test_a_path_that_will_not_open_gives_no_dark_picture(lab):
    lab.arm(shutters=IN_SERIES)
    lab.faults["setShutterOpen"] = lambda name, _: lab.real.setShutterOpen(name, False)
    with pytest.raises(HardwareError, match="Dia in the light path will not open"):
        lab.take("B02")
    assert not lab.made("snapImage")


def test_the_path_is_closed_behind_a_light_that_sticks(lab):
    lab.real.setShutterOpen("Dia", True)
    scope = lab.arm(shutters=IN_SERIES)
    lab.take("B02")
    lab.real.setShutterOpen("Epi", True)
    lab.faults["setShutterOpen"] = lambda name, on: (
        name == "Epi" or lab.real.setShutterOpen(name, on)
    )
    with pytest.raises(HardwareError, match="light is unknown"):
        scope.close()
    assert lab.lit() == ["Epi"]


def test_a_setting_that_cannot_be_put_back_is_reported(lab, caplog):
    with lab.arm():
        lab.take("B02")
        lab.fail("setExposure")
    assert "not put back, so set it by hand. setExposure(10.0)" in caplog.text


@pytest.mark.parametrize(
    ("shutters", "words"),
    [
        ({"also_close": []}, "does not say what to do with Laser, Dia"),
        ({"also_close": ["Laser"], "path": []}, "does not say what to do with Dia."),
        ({"also_close": list(SHUTTERS)}, "If light must pass any of Laser, Dia"),
        ({"path": ["Dia"]}, "two roles for Dia"),
        ({"path": ["Epi"]}, "has Epi as the shutter that times its light"),
        ({"ignore": ["Epi"]}, "its light would stay on"),
        ({"path": ["Dai"]}, "shutters.path: the core has no Shutter device 'Dai'"),
    ],
)
def test_shutters_without_one_clear_role_are_refused(lab, shutters, words):
    assert words in lab.problems(shutters=shutters)


def test_shutters_that_the_channels_use_need_no_role_and_a_default_that_none_uses_does(lab):
    laser = {"channels": [{"name": "Laser", "exposure_ms": 1}]}
    assert lab.problems(laser, shutters={"also_close": ["Dia"]}) == ""
    assert lab.problems(shutters={"also_close": list(SHUTTERS), "path": []}) == ""
    lab.real.defineConfig("  Colours", "Laser", "Core", "Shutter", "Laser")
    assert "what to do with Epi." in lab.problems(laser)


@pytest.mark.parametrize("light", ["Epi", "Dia"])
def test_a_light_in_trigger_mode_is_never_switched(lab, light):
    def refuse(name, _):
        if name == light:
            raise RuntimeError("The light is in trigger mode")

    lab.before("setShutterOpen", refuse)
    lab.before("snapImage", lambda: lab.real.getAutoShutter() and refuse("Epi", True))
    lab.arm()
    with pytest.raises(HardwareError, match=rf"{light} will not close.*shutters\.ignore"):
        lab.take("B02")
    lab.scope.close()
    others = [name for name in SHUTTERS if name != light]
    with lab.arm(shutters={"exposure": "none", "ignore": [light], "also_close": others}):
        assert lab.take("B02").data.any()


def test_init_closes_no_shutter_on_a_guess(lab):
    lab.real.setShutterOpen("Dia", True)
    with Bridge(lab) as bridge:
        init(lab.folder, port=bridge.port)
    text = (lab.folder / "rig.yaml").read_text(encoding="utf-8")
    assert '"Dia", now open' in text
    assert "what to do with Laser, Dia" in lab.problems(shutters=yaml.safe_load(text)["shutters"])

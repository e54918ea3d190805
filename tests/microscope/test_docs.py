import re
from pathlib import Path

import yaml
from pydantic import BaseModel

from nextfield.acquire.microscope import Rig
from support.microscope import CONFIG, Lab

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    return [yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", text, re.DOTALL)]


def keys(settings, prefix=""):
    for name, value in settings:
        yield from (
            keys(value, f"{prefix}{name}.") if isinstance(value, BaseModel) else [prefix + name]
        )


def test_every_key_of_a_rig_is_described():
    rig = Rig.model_validate({"name": "example", "retract": {"z_um": 0}, **examples("rigs.md")[0]})
    text = (DOCS / "rigs.md").read_text(encoding="utf-8")
    described = set(re.findall(r"`([\w.]+)`", text))
    assert {key for key in keys(rig) if not key.startswith("connection.")} <= described


def test_the_first_plates_examples_pass_the_check(tmp_path):
    limits, focus, shutters, plan = examples("guides/first-plate.md")
    config = CONFIG.replace(",GFP,", ",FITC,").replace(",Dia,", ",DiaLamp,")
    lab = Lab(tmp_path, config.replace("Laser", "Turret1Shutter"))
    lab.push(32000, 29000)
    lab.faults["getPosition"] = lambda _: 4010.0
    assert lab.problems(plan | {"microscope": "lab"}, **limits, **focus, **shutters) == ""

"""The statistics keep their hand-set numbers in one package, each with its origin."""

import ast
import re
from itertools import pairwise
from pathlib import Path

import nextfield.models

MODELS = Path(nextfield.models.__file__).parent
ORIGINS = "searched|measured|tuned|prior|policy|derived|numerical"


def test_every_constant_has_an_origin_and_is_used():
    source = "".join(file.read_text("utf-8") for file in MODELS.rglob("*.py"))
    source += "".join(file.read_text("utf-8") for file in MODELS.parent.glob("acquire/**/*.py"))
    tree = ast.parse("".join(file.read_text("utf-8") for file in MODELS.glob("constants/*.py")))
    spaces = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    assert spaces
    for space in spaces:
        for line, after in pairwise([*space.body, None]):
            if isinstance(line, ast.Assign):
                names = [one.id for one in ast.walk(line.targets[0]) if isinstance(one, ast.Name)]
                assert re.search(rf"\(({ORIGINS})\)\s*$", after.value.value), names
                assert [name for name in names if f"{space.name}.{name}" not in source] == []


def test_no_model_has_a_fraction_of_its_own():
    """A half, and the tiny numbers that guard a division, are arithmetic and not choices."""
    folders = (
        "classifier",
        "course",
        "readout",
        "screen",
        "untidy",
        "stats",
        "strategies",
        "survey",
        "tracking",
    )
    found = [
        (file.name, node.value)
        for file in (file for folder in folders for file in (MODELS / folder).glob("*.py"))
        if file.name != "format1.py"  # Its numbers are those of a file format.
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, float)
    ]

    assert [one for one in found if 1e-5 < one[1] < 1e5 and one[1] not in (0.5, 1, 2)] == []

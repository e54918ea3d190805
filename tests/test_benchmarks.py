"""The benchmarks can fail, and their plates can be made without the public data."""

import math
import re
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module


@pytest.fixture
def make(benchmark_module, monkeypatch, tmp_path):
    """Runs a `make_` script's command line, with these plates and arguments."""

    def run(*arguments, dealt=None, made_up=None):
        monkeypatch.setattr(sys, "argv", ["make", str(tmp_path / "out"), *map(str, arguments)])
        benchmark_module("making").make_named("", dealt=dealt or {}, made_up=made_up or {})

    monkeypatch.delenv("NEXTFIELD_DATA", raising=False)
    return run


@pytest.mark.parametrize("value", [0.9, 2.1, math.nan])
def test_a_figure_outside_its_limits_fails_once_all_are_shown(benchmark_module, capsys, value):
    limits = benchmark_module("limits")
    figures = [limits.Figure("first", value, (1, 2)), limits.Figure("second", 2, limits.at_most(2))]

    with pytest.raises(SystemExit, match=r"^Missed: first$"):
        limits.hold(figures)

    assert capsys.readouterr().out.splitlines() == [
        f"first: {value} (1 to 2) MISSED",
        "second: 2 (at most 2)",
    ]


def test_a_figure_without_limits_is_only_shown(benchmark_module, capsys):
    limits = benchmark_module("limits")

    limits.hold([limits.Figure("width", math.nan), limits.fact("the same", True)])

    assert capsys.readouterr().out == "width: nan\nthe same: 1 (must be 1)\n"


def test_every_benchmark_of_the_checks_holds_its_figures():
    names = set(re.findall(r'"(\w+\.py) ', (ROOT / ".ci" / "run").read_text("utf-8")))
    sources = {name: (ROOT / "benchmarks" / name).read_text("utf-8") for name in names}

    assert "stopping.py" in names
    assert [name for name, source in sources.items() if " hold(" not in source] == []


def test_a_plate_of_public_data_says_what_it_needs_before_any_is_made(make, tmp_path, capsys):
    with pytest.raises(SystemExit):
        make("--plates", "drawn,real", dealt={"real": print}, made_up={"drawn": print})

    assert "real needs the public data" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_plate_that_is_cut_short_is_not_left_to_pass_for_a_whole_one(make, tmp_path):
    def real(out, rng, data):
        (out / "plan.yaml").touch()
        (data / "missing.csv").read_text("utf-8")

    with pytest.raises(FileNotFoundError, match=r"missing\.csv"):
        make("--data", tmp_path, dealt={"real": real})

    assert list((tmp_path / "out").iterdir()) == []

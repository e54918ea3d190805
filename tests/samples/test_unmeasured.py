"""Wells that could not be measured, cells that could not be counted, and what is said of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter

from nextfield.acquire import Plan, classify, write_report
from nextfield.acquire.events import Measured
from nextfield.acquire.report.wells import describe_wells, most_in_need
from nextfield.acquire.results.summary import summarise
from nextfield.acquire.specimens import write_plate
from support.report import Page
from support.runs import offline_run, small_plan
from support.samples import WELLS, calls_of, cell_plan, look, simulate
from support.specimens import DNA, GFP


def clipped(pixels):
    lifted = (pixels - np.median(pixels)) * 40.0 + 100
    return lifted.clip(0, 4095).astype(pixels.dtype)


def faint(pixels):
    """The same cells, with a peak of 0.8 standard deviations of new noise."""
    cells = gaussian_filter(pixels - np.median(pixels), 2)
    noise = np.random.default_rng(0).normal(100, 4, pixels.shape)
    return (noise + 3.2 * (cells > cells.max() / 8)).round().astype(pixels.dtype)


SPOILED = {
    "B03": ("saturated", "GFP", clipped),
    "C04": ("out of focus", "GFP", lambda pixels: gaussian_filter(pixels, 6)),
    "B05": ("too dim", "GFP", faint),
    "D05": ("out of focus", "DNA", lambda pixels: gaussian_filter(pixels, 6)),
}


def spoil(frame, site, channel, count):
    _, name, change = SPOILED.get(site.well, (None, None, None))
    return replace(frame, data=change(frame.data)) if name == channel else None


@pytest.fixture(scope="module")
def screen(tmp_path_factory):
    synthetic = {
        "classes": None,
        "cells_per_field": 5,
        "screen": {"controls": 4, "strong": 0, "weak": 0},
    }
    plan = small_plan(synthetic, negative="negative", fields_per_well=3)
    return offline_run(plan, tmp_path_factory.mktemp("screen") / "s", tamper=spoil).run()


def test_an_unmeasured_well_of_a_screen_is_neither_a_hit_nor_a_negative(screen):
    hits = pd.read_csv(screen.folder / "hits.csv")
    first = hits.head(len(SPOILED)).set_index("well")

    assert first["status"].to_dict() == {well: about[0] for well, about in SPOILED.items()}
    assert first[["hit", "score", "p_hit", "call"]].isna().all(axis=None)
    assert hits["hit"][len(SPOILED) :].notna().all()
    assert first.loc["D05", "reason"].startswith("DNA was out of focus")


def test_it_counts_among_the_misses_and_is_named_at_the_end(screen):
    summary = screen.summary

    assert sorted(summary["screen"]["unmeasured"]) == sorted(SPOILED)
    assert summary["screen"]["expected_missed_hits"] > 2 * 0.5
    assert summary["stop_reason"] != "expected_error"
    assert summary["message"].startswith(
        f"{summary['answered']['count']} of 20 wells have an answer"
    )
    assert "target is met" not in summary["message"]
    assert "B03 (saturated)" in summary["message"]


def test_it_heads_the_reports_lists(screen):
    page = Page(write_report(screen))

    assert {well.name for well in most_in_need(describe_wells(screen))[:4]} == set(SPOILED)
    assert "not measured: saturated" in page.text["hits"]


@pytest.mark.parametrize("unit", ["well", "cell"])
def test_any_run_gives_such_a_well_a_status_that_says_why(tmp_path, unit):
    plan = small_plan({"cells_per_field": 5}, fields_per_well=1, strategy="scan", unit=unit)
    calls = offline_run(plan, tmp_path / "s", tamper=spoil).run().calls.set_index("well")

    wells = ["B03", "C04", "B05"]
    assert calls.loc[wells, "status"].tolist() == ["saturated", "out of focus", "too dim"]
    assert calls.loc[wells, "call"].isna().all()


def test_cells_are_counted_only_where_their_nuclei_were_imaged(tmp_path):
    run = offline_run(small_plan({"empty": 1}), tmp_path / "s").run()
    calls = run.calls.set_index("well")
    counted = run.cells.groupby("well").size()
    empty = calls.index[calls["status"] == "no cells"]

    assert calls["cells"].dropna().to_dict() == counted.to_dict() | dict.fromkeys(empty, 0)
    assert 0 < len(counted) < 20
    assert (
        calls.loc[counted.index, "counted_fields"] == run.cells.groupby("well")["field"].nunique()
    ).all()
    written = pd.read_csv(run.folder / "calls.csv", dtype=str)["cells"].dropna()
    assert written.str.isdecimal().all()
    views = {well.name: well for well in describe_wells(run)}
    assert views[calls.index[calls["cells"].isna()][0]].found.endswith("cells not counted")


def test_without_nuclei_a_screen_calls_no_well_toxic_and_no_event_names_cells(tmp_path):
    synthetic = {
        "classes": None,
        "screen": {"controls": 4, "resting": "vesicles", "responding": "golgi"},
    }
    plan = small_plan(synthetic, negative="negative", channels=[GFP], fields_per_well=2)
    run = offline_run(plan, tmp_path / "s").run()

    assert run.hits["density"].isna().all()
    assert not run.hits["toxic"].any()
    assert not any("cells" in str(event) for event in run.events if isinstance(event, Measured))


def test_the_target_is_not_claimed_while_most_wells_are_left_out_of_it(tmp_path):
    labels = dict(zip(WELLS[:4], "abab", strict=True))
    known = {well: look(i % 2) for i, well in enumerate(WELLS[:16])}
    state = simulate(cell_plan(tmp_path, lambda well: [known.get(well, look(4, 6))], labels=labels))
    summary = summarise(state)

    assert summary["answered"] == {"unit": "wells", "count": 12, "of": 44, "others": {"novel": 32}}
    assert summary["message"].startswith("12 of 44 wells have an answer (the rest: 32 novel).")
    assert "within the target" not in summary["message"]
    assert summary["stop_reason"] == "min_gain_per_s"


def test_a_confident_well_that_is_uncertain_says_why(tmp_path):
    contents = {well: [look(i % 2)] for i, well in enumerate(WELLS)} | {
        "C07": [look(0)] * 2 + [look(1)]
    }
    labels = dict(zip(WELLS[:4], "abab", strict=True))
    cells = {"cells": lambda well: 6 if well == "C07" else 8, "fields": 1}
    calls = calls_of(simulate(cell_plan(tmp_path, contents.get, labels=labels, **cells), "scan"))

    assert calls.loc["C07", "status"] == "uncertain"
    assert calls.loc["C07", "reason"].startswith("It may hold two populations")
    assert (calls["reason"].notna() == (calls["status"] == "uncertain")).all()


@pytest.mark.parametrize("exchanged", [False, True])
def test_classify_agrees_with_a_plan_that_starts_from_the_model(tmp_path, exchanged):
    keys = {"fields_per_well": 2, "strategy": "scan", "plate": "12-well"}
    classes = {"classes": ["cytoplasm", "golgi"]}
    model = tmp_path / "model.npz"
    offline_run(small_plan(classes, **keys), tmp_path / "s").run().model.save(model)
    write_plate(small_plan(classes | {"seed": 1}, **keys), tmp_path / "next")
    index = pd.read_csv(tmp_path / "next" / "images.csv")
    if exchanged:
        index["channel"] = index["channel"].map({"GFP": "DNA", "DNA": "GFP"})
    index.to_csv(tmp_path / "next" / "images.csv", index=False)
    keys |= {"microscope": "demo", "channels": [GFP, DNA], "model": model, "allow_for_focus": False}
    plan = Plan.from_mapping(keys | {"specimen": {"images": "next/images.csv"}}, tmp_path)

    calls = classify(model, tmp_path / "next" / "images.csv", jobs=1).set_index("well")
    in_a_run = calls_of(simulate(plan)).loc[calls.index]

    assert calls["status"].tolist() == in_a_run["status"].tolist()
    assert (calls["status"] == "called").sum() == (0 if exchanged else 12)

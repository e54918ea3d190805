from dataclasses import astuple

import numpy as np
import pytest

from nextfield.acquire.ledger import Costs
from nextfield.acquire.microscope import Durations
from nextfield.acquire.plan import Shot, Site, Timing
from support.runs import offline_run, order, small_plan, table_plan

TIMING = {"stage_mm_per_s": 10, "visit_s": 0.7, "switch_s": 0.3}


def test_the_simulated_clock_follows_the_plans_timing(tmp_path):
    plan = small_plan(timing=TIMING, strategy={"name": "scan", "fields": 2}, plate="12-well")
    images = offline_run(plan, tmp_path / "s").run().images

    moved = (images[["well", "field"]] != images[["well", "field"]].shift()).any(axis=1)
    switched = (images["channel"] != images["channel"].shift()) & (images.index > 0)
    longer_axis_mm = images[["x_um", "y_um"]].diff().abs().max(axis=1).fillna(0) / 1000
    each_s = longer_axis_mm / 10 + 0.7 * moved + 0.3 * switched + images["exposure_ms"] / 1000
    np.testing.assert_allclose(images["seconds"], each_s.cumsum(), atol=1e-5)


def test_scan_snakes_and_alternates_its_channels(tmp_path):
    plan = small_plan(strategy={"name": "scan", "fields": 1}, plate="12-well")
    taken = order(offline_run(plan, tmp_path / "s").run())

    wells = "A01 A02 A03 A04 B04 B03 B02 B01 C01 C02 C03 C04".split()
    assert [well for well, _, _ in taken[::2]] == wells
    assert [channel for _, _, channel in taken] == ["GFP", "DNA", "DNA", "GFP"] * 6


def test_a_full_scan_takes_as_long_as_the_summary_says_everything_does(tmp_path):
    plan = small_plan(strategy="scan", plate="12-well", fields_per_well=2)
    summary = offline_run(plan, tmp_path / "s").run().summary

    assert summary["stop_reason"] == "complete"
    assert summary["images"] == summary["everything"]["images"] == 48
    assert summary["seconds"] == pytest.approx(summary["everything"]["seconds"])


@pytest.mark.parametrize("strategy", ["expected-error", "scan", "random", "scan-until-confident"])
@pytest.mark.parametrize("budget_s", [0.1, 17, 45.5])
def test_a_budget_is_never_exceeded(tmp_path, strategy, budget_s):
    plan = table_plan(tmp_path, noise=3, strategy=strategy, stop={"seconds": budget_s})
    summary = offline_run(plan, tmp_path / "s").run().summary

    assert budget_s - 7 < summary["seconds"] <= budget_s
    assert summary["stop_reason"] == "seconds"


def test_measured_costs_replace_the_assumed_ones():
    costs = Costs(Timing(stage_mm_per_s=20, visit_s=0.5, switch_s=0.2))
    for distance_mm in (0.5, 9, 0.5, 27, 9, 0.5) * 3:
        took = Durations(travel_s=0.3 + distance_mm / 5, visit_s=2, switch_s=1, image_s=0.35)
        costs.observe(took, distance_um=1000 * distance_mm, switched=True, exposure_ms=100)

    assert costs.travel_s(20_000) == pytest.approx(4.3, rel=0.02)
    assert costs.travel_s(500) == pytest.approx(0.4, rel=0.05)
    here, there = (Site(well="A01", field=n, x_um=500 * n, y_um=0) for n in range(2))
    took = costs.durations(Shot(there, "GFP", "FITC", 300), Shot(here, "DNA", "DAPI", 100))
    assert astuple(took)[1:] == pytest.approx((2, 1, 0.55), rel=0.02)

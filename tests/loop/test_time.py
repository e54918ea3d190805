import numpy as np
import pytest

from support.runs import offline_run, order, small_plan, table_plan
from support.specimens import DNA, GFP

TIMING = {"stage_mm_per_s": 10, "move_s": 0.1, "visit_s": 0.2, "well_s": 2, "switch_s": 0.6}
TIMING |= {"image_s": 0.04, "gap_s": 0.01, "start_s": 3}
REFERENCE = {"role": "reference", "always": True}


def test_the_simulated_clock_follows_the_plans_timing(tmp_path):
    channels = [GFP, DNA | {"always": True}, GFP | {"name": "RFP", "preset": "Cy5"} | REFERENCE]
    plan = small_plan(timing=TIMING, plate="12-well", channels=channels, min_fields=2)
    images = offline_run(plan, tmp_path / "s").run().images

    moved = (images[["well", "field"]] != images[["well", "field"]].shift()).any(axis=1)
    entered = images["well"] != images["well"].shift()
    switched = (images["channel"] != images["channel"].shift()) & (images.index > 0)
    longer_axis_mm = images[["x_um", "y_um"]].diff().abs().max(axis=1) / 1000
    arrival_s = ((0.1 + longer_axis_mm / 10).fillna(0) + 0.2) * moved + 2 * entered
    each_s = np.maximum(arrival_s, 0.6 * switched) + images["exposure_ms"] / 1000 + 0.04 + 0.01
    np.testing.assert_allclose(images["seconds"], 3 + each_s.cumsum(), atol=1e-5)
    # Some changes of channel hid wholly behind a move, and some in part.
    assert (switched & entered).any()
    assert (switched & moved & ~entered).any()


def test_scan_snakes_and_alternates_its_channels(tmp_path):
    plan = small_plan(strategy={"name": "scan", "fields": 1}, plate="12-well")
    taken = order(offline_run(plan, tmp_path / "s").run())

    wells = "A01 A02 A03 A04 B04 B03 B02 B01 C01 C02 C03 C04".split()
    assert [well for well, _, _ in taken[::2]] == wells
    assert [channel for _, _, channel in taken] == ["GFP", "DNA", "DNA", "GFP"] * 6


def test_a_full_scan_takes_as_long_as_the_summary_says_everything_does(tmp_path):
    plan = small_plan(strategy="scan", plate="12-well", fields_per_well=2, timing=TIMING)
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

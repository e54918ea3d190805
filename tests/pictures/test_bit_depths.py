"""Channels whose pictures differ in bit depth."""

import numpy as np
import pandas as pd
import pytest
import tifffile

from nextfield.acquire import Plan, take_test_shot, write_report
from nextfield.acquire.events import Imaged, Measured, Metered
from nextfield.acquire.offline import measure_plate, replay
from nextfield.acquire.offline.recording import Recording
from nextfield.acquire.session.describing import optics_of
from nextfield.acquire.specimens import open_specimen, write_plate
from nextfield.acquire.specimens.stack_files import read_stack_header
from support.runs import offline_run, small_plan
from support.specimens import DNA, GFP

DEPTHS = {"GFP": 16, "DNA": 9}
DNA_FULL_SCALE = 511


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    """Recorded pictures. The nuclei reach their full scale in too few pixels for a plateau."""
    folder = tmp_path_factory.mktemp("depths")
    synthetic = small_plan({"controls_per_class": 1}, plate="6-well", fields_per_well=1)
    recorded = Plan.load(write_plate(synthetic, folder))
    for row in pd.read_csv(folder / "images.csv").itertuples():
        pixels = tifffile.imread(folder / row.path)
        if row.channel == "DNA":
            pixels = np.rint(pixels * (500 / pixels.max())).astype(np.uint16)
            pixels[60:63, 60:63] = DNA_FULL_SCALE
        metadata = {"SignificantBits": DEPTHS[row.channel]}
        tifffile.imwrite(folder / row.path, pixels, ome=True, metadata=metadata)
    specimen = {"images": folder / "images.csv", "pixel_size_um": recorded.specimen.pixel_size_um}
    channels = [GFP, DNA | {"exposure_ms": "auto"}]
    return recorded.with_changes(specimen=specimen, channels=channels, strategy="scan")


@pytest.fixture(scope="module")
def run(plan, tmp_path_factory):
    return offline_run(plan, tmp_path_factory.mktemp("depths") / "s").run()


def clipped_channels(events):
    measured = [event for event in events if isinstance(event, Measured)]
    return {event.channel for event in measured if event.stats["clipped_area"]}


def test_recorded_pictures_keep_each_channels_depth_unless_the_plan_states_one(plan, run):
    stated = plan.with_changes(specimen=plan.specimen.model_dump() | {"bit_depth": 12})

    assert run.state.started.optics.bit_depths == {"DNA": 9}
    assert optics_of(Recording(run)).bit_depths == {"DNA": 9}
    assert optics_of(open_specimen(stated)).depth_of("DNA") == 12


def test_a_picture_is_clipped_at_its_own_channels_full_scale(run, tmp_path):
    again = replay(run.folder, tmp_path / "again", strategy="expected-error", report=False)

    assert clipped_channels(run.events) == {"DNA"}
    assert clipped_channels(again.events) == {"DNA"}
    assert clipped_channels(measure_plate(run.plan).simulate().events) == {"DNA"}


def test_an_exposure_is_metered_against_its_own_channels_range(run):
    filled = [event.filled for event in run.events if isinstance(event, Metered)]

    assert min(filled) > 0.5


def test_each_stored_picture_states_its_own_depth(run):
    images = [event for event in run.events if isinstance(event, Imaged)]

    stated = {(one.channel, read_stack_header(run.folder / one.path).bit_depth) for one in images}

    assert stated == set(DEPTHS.items())


def test_the_report_names_the_channel_that_differs(run):
    assert "16 bits; DNA in 9 bits" in write_report(run.folder).read_text("utf-8")


def test_a_test_shot_judges_each_channel_by_its_own_range(plan, tmp_path):
    shot = take_test_shot(plan.with_changes(channels=[GFP, DNA]), tmp_path / "shot")

    said = {one.channel: one.message for one in shot.findings if one.check == "exposure"}
    assert "at the camera's limit" in said["DNA"]
    assert "at the camera's limit" not in said["GFP"]

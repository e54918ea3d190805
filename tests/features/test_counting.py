"""Counts of drawn nuclei, from none to a crowded field, under a real camera's faults."""

import numpy as np
import pytest
from scipy import ndimage

from nextfield.models.features import Measurer, SegmentationSettings, image_stats, judge_quality
from support.nuclei import CAMERAS, FAULTS, GROUPS, grouped, paint, photograph, places, scattered

ROLES = {"GFP": "pattern", "DNA": "nuclei"}
MEASURER = Measurer(ROLES, pixel_size_um=0.65, segmentation=SegmentationSettings(cell_reach=0))


def count(image, channel="DNA"):
    return int(MEASURER.segment({channel: image}).max())


def quality(image, role, pixel_size_um=0.65):
    return judge_quality(image_stats(image, bit_depth=None, pixel_size_um=pixel_size_um), role, [])


def spots(centres, width, side=256):
    rows, columns = np.indices((side, side), sparse=True)
    return sum(np.exp(-((rows - r) ** 2 + (columns - c) ** 2) / (2 * width**2)) for r, c in centres)


@pytest.mark.parametrize("wanted", [1, 3, 12, 400])
@pytest.mark.parametrize("radius", [3, 6, 14])
def test_nuclei_are_counted(radius, wanted):
    rng = np.random.default_rng([radius, wanted])
    light, drawn = scattered(wanted, radius, 256 if wanted < 400 else 128, rng)
    # Each camera meets each fault once in the course of the four counts.
    for camera, fault in zip(CAMERAS, np.roll(FAULTS, [1, 3, 12, 400].index(wanted)), strict=True):
        image = photograph(light, camera, fault, rng)
        assert count(image) == pytest.approx(drawn, rel=0.05), (camera, fault)
        assert quality(image, "nuclei") == "ok", (camera, fault)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("camera", CAMERAS)
def test_a_field_without_cells_is_empty(camera, fault):
    image = photograph(np.zeros((256, 256)), camera, fault, np.random.default_rng(0))
    for channel, role in ROLES.items():
        assert (quality(image, role), count(image, channel)) == ("empty", 0)
        assert not len(MEASURER.measure(channel, dict.fromkeys(ROLES, image)))


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("radius", [3, 10])
def test_a_few_cells_are_counted_from_the_pattern_alone(radius, fault):
    rng = np.random.default_rng(radius)
    for camera, wanted in (("16 bits", 1), ("8 bits", 4)):
        light = np.zeros((256, 256))
        for centre in places(wanted, 6 * radius, 256, rng):
            paint(light, centre, radius)
        assert count(photograph(light, camera, fault, rng), "GFP") == wanted


def test_one_small_nucleus_is_found_in_a_large_field():
    rng = np.random.default_rng(0)
    assert count(photograph(scattered(1, 4, 1100, rng)[0], "16 bits", "dust", rng)) == 1


@pytest.mark.parametrize("channel", ROLES)
def test_a_large_bright_nucleus_at_the_border_is_not_taken_for_shading(channel):
    light = np.zeros((384, 384))
    paint(light, np.array([30, 180]), 26)
    assert count(photograph(light, "16 bits", "none", np.random.default_rng(0)), channel) == 1


@pytest.mark.parametrize(("radius", "height"), [(6, 4), (12, 2), (25, 2)])
def test_a_dim_nucleus_is_no_dust(radius, height):
    rng = np.random.default_rng(radius)
    image = height * scattered(1, radius, 256, rng)[0] + rng.normal(size=(256, 256))
    assert (quality(image, "nuclei"), count(image)) == ("ok", 1)


def test_noise_that_neighbouring_pixels_share_is_no_nucleus():
    rng = np.random.default_rng(0)
    noise = ndimage.gaussian_filter(rng.normal(size=(256, 256)), 0.7)
    assert count(30 * scattered(2, 4, 256, rng)[0] + noise / noise.std()) == 2


def test_a_cameras_bright_first_rows_are_no_nuclei():
    rng = np.random.default_rng(0)
    light = scattered(2, 14, 256, rng)[0]
    light[:2] = light[-2:] = 0.8
    assert count(photograph(light, "8 bits", "none", rng)) == 2


def test_a_pale_nucleus_counts():
    light, rng = np.zeros((128, 128)), np.random.default_rng(0)
    for k, centre in enumerate(places(6, 30, 128, rng)):
        paint(light, centre, 8, brightness=1 if k else 0.3)
    assert count(photograph(light, "16 bits", "none", rng)) == 6


@pytest.mark.parametrize(("number", "height"), [(2, 30), (40, 6)], ids=["few", "faint"])
def test_a_sparse_pattern_of_dots_is_no_dust(number, height):
    rng = np.random.default_rng(0)
    image = height * spots(places(number, 20, 256, rng), 1.5) + rng.normal(size=(256, 256))
    assert quality(image, "pattern") == "ok"


@pytest.mark.parametrize(("width", "pixel_size_um"), [(1.2, 0.65), (4, 0.11)])
def test_specks_narrower_than_any_nucleus_are_dust_however_bright(width, pixel_size_um):
    rng = np.random.default_rng(0)
    image = 100 * spots(places(4, 50, 256, rng), width) + rng.normal(size=(256, 256))
    assert quality(image, "nuclei", pixel_size_um) == "empty"
    assert not Measurer(ROLES, pixel_size_um=pixel_size_um).segment({"DNA": image}).any()


@pytest.mark.parametrize("group", GROUPS)
@pytest.mark.parametrize("radius", [6, 16])
def test_neighbours_are_split_and_odd_shapes_stay_whole(radius, group):
    rng = np.random.default_rng(radius)
    light, drawn = grouped(group, radius, rng)
    assert count(photograph(light, "16 bits", "none", rng)) == drawn

import json

import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage

from nextfield.models.errors import InputError
from nextfield.models.features import correct, image_stats, judge_quality
from support.features import disc, discs, grainy, photograph

SHAPE = (200, 200)
ROWS, COLUMNS = np.indices(SHAPE)


def scattered(seed, count=8, radius=8):
    centres = np.random.default_rng(seed).uniform(0, 200, (count, 2))
    return discs(radius, centres, SHAPE) * grainy(SHAPE, seed)


def stats(image, bit_depth=16):
    return image_stats(image, bit_depth=bit_depth, pixel_size_um=0.65)


@pytest.fixture(scope="module")
def earlier():
    return [stats(photograph(scattered(seed), seed)) for seed in range(12)]


CELLS = scattered(99)
FIBRE = np.abs(ROWS - 0.5 * COLUMNS - 40) < 2.5


@pytest.mark.parametrize(
    ("verdict", "image"),
    [
        ("ok", photograph(CELLS)),
        ("empty", photograph(0 * CELLS)),
        ("empty", photograph(COLUMNS / 2000)),
        ("empty", np.zeros(SHAPE, np.uint8)),
        ("blurred", photograph(CELLS, blur=5)),
        ("blurred", photograph(CELLS, blur=12)),
        ("saturated", photograph(8 * CELLS).clip(0, 4095)),
        ("saturated", photograph(8 * CELLS).clip(0, 4095) << 4),
        ("saturated", photograph(8 * CELLS).clip(0, 4095) / 4095),
        ("saturated", np.full(SHAPE, 65535, np.uint16)),
        ("crowded", photograph(sum(scattered(seed, 120) for seed in range(10)) / 2)),
        ("dirty", photograph(CELLS + 8 * FIBRE)),
        ("dirty", photograph(CELLS + 8 * disc(SHAPE, (90, 120), 25))),
        ("dirty", photograph(CELLS + 8 * disc(SHAPE, (90, 120), 25)).clip(0, 4095)),
    ],
)
@pytest.mark.parametrize("role", ["pattern", "nuclei"])
def test_each_fault_gets_its_reason(earlier, role, verdict, image):
    assert judge_quality(stats(image), role, earlier) == verdict


@pytest.mark.parametrize(
    "light",
    [
        pytest.param(discs(35, [(50, 50), (60, 140), (140, 70), (150, 150)], SHAPE), id="smooth"),
        pytest.param(grainy(SHAPE) * (scattered(1, 25) == 0), id="confluent cytoplasm"),
        pytest.param(20 * CELLS, id="bright"),
        pytest.param(CELLS / 25, id="dim"),
        pytest.param(CELLS + 5 * disc(SHAPE, (100, 100), 8), id="one bright cell"),
        pytest.param(scattered(1, 60, 1.5), id="vesicles"),
        pytest.param(CELLS + 2, id="glowing medium"),
        pytest.param(CELLS + FIBRE, id="neurite"),
    ],
)
def test_an_unusual_pattern_is_no_fault(earlier, light):
    assert judge_quality(stats(photograph(light)), "pattern", earlier) == "ok"


def test_cells_may_cover_a_field_but_nuclei_may_not(earlier):
    covered = stats(photograph(scattered(0, 150)))
    assert [judge_quality(covered, r, earlier) for r in ("pattern", "nuclei")] == ["ok", "crowded"]


def test_dense_nuclei_that_lie_apart_are_not_crowded(earlier):
    centres = np.mgrid[10:200:22, 10:200:22].reshape(2, -1).T
    dense = stats(photograph(discs(8, centres, SHAPE) * grainy(SHAPE, 1)))

    assert dense["coverage"] > 0.35
    assert judge_quality(dense, "nuclei", earlier) == "ok"


@pytest.mark.parametrize("image", [photograph(CELLS, blur=5), photograph(scattered(0, 150))])
def test_what_a_plate_always_looks_like_is_no_fault(image):
    own = stats(image)
    assert [judge_quality(own, "nuclei", history) for history in ([], [own] * 5)] == ["ok", "ok"]


def test_a_stated_bit_depth_sets_the_ceiling():
    image = photograph(CELLS).clip(0, 511)
    assert judge_quality(stats(image, 9), "pattern", []) == "saturated"


@pytest.mark.parametrize(
    "image",
    [
        (photograph(8 * CELLS).astype(int) * 8).clip(0, 30_000).astype(np.uint16),
        photograph(8 * CELLS).clip(0, 3995),
        (photograph(8 * CELLS) / 7).clip(0, 512.3).astype(np.float32),
        np.full(SHAPE, 30_000, np.uint16),
    ],
    ids=["full wells", "offset taken off", "float", "flooded"],
)
def test_a_plateau_below_full_scale_is_saturation(image, earlier):
    assert judge_quality(stats(image), "pattern", earlier) == "saturated"


@pytest.mark.parametrize(
    "image",
    [
        500 + np.random.default_rng(0).poisson(0.02 + 0.5 * (CELLS > 0)),
        photograph(CELLS) // 100 * 100,
        photograph(CELLS).repeat(3, axis=0).repeat(3, axis=1),
        ndimage.median_filter(photograph(CELLS) // 16 * 16, 5),
        np.where(CELLS > 0, 30_000, 100).astype(np.uint16),
        np.full(SHAPE, 500, np.uint16),
        np.where((ROWS % 23 == 0) & (COLUMNS % 29 == 0), 30_000, photograph(CELLS)),
    ],
    ids=["few photons", "few levels", "enlarged", "filtered", "mask", "dead", "hot pixels"],
)
def test_other_pixels_that_share_the_greatest_value_are_no_plateau(image):
    assert stats(image)["clipped_area"] == 0


def test_bright_mitoses_in_rescaled_pictures_are_not_thrown_out(data_dir):
    files = sorted((data_dir / "mitocheck" / "Anaphase").glob("*.png"))

    assert {judge_quality(stats(iio.imread(file), 8), "pattern", []) for file in files} == {"ok"}


def test_hot_pixels_are_not_saturation(earlier):
    image = photograph(CELLS)
    image[::23, ::29] = 4095
    assert judge_quality(stats(image), "pattern", earlier) == "ok"


@pytest.mark.parametrize(
    "image",
    [np.ones((1, 1)), np.eye(3), np.full((40, 40), np.nan), -np.eye(30), CELLS > 0, CELLS[:1]],
)
def test_stats_are_plain_finite_numbers(image):
    found = stats(image, None)
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert judge_quality(found, "pattern", [found]) in ("ok", "empty", "saturated")


def test_real_pictures_of_one_class_pass_after_those_of_another(data_dir):
    classes = [
        [stats(iio.imread(path), 8) for path in sorted(folder.iterdir())[:20]]
        for folder in (data_dir / "cho").iterdir()
    ]
    for own in classes:
        for other in classes:
            assert sum(judge_quality(one, "pattern", other) == "ok" for one in own) >= 19


def test_dark_and_flat_undo_the_camera():
    dark, gain = 100 + ROWS % 7, 0.5 + COLUMNS / 199
    raw, flat = (np.round(light * gain + dark).astype(np.uint16) for light in (900 * CELLS, 30000))
    before = raw.copy()
    np.testing.assert_allclose(correct(raw, dark, flat), 900 * CELLS, atol=1.1)
    np.testing.assert_allclose(correct(raw, dark, None), 900 * CELLS * gain, atol=0.51)
    np.testing.assert_array_equal(raw, before)


def test_correction_neither_wraps_round_nor_divides_by_darkness():
    raw, dark = np.uint8([[5, 30, 30]]), np.uint8([[10, 10, 10]])
    assert correct(raw, dark, np.uint8([[110, 110, 10]])).tolist() == [[-5, 20, 20]]


def test_unusable_frames_are_explained():
    with pytest.raises(InputError, match="dark image has shape"):
        correct(CELLS, np.zeros((5, 5)), None)
    with pytest.raises(InputError, match="no brighter"):
        correct(CELLS, CELLS, CELLS)

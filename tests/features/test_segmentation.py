import imageio.v3 as iio
import numpy as np
import pytest
from scipy import ndimage

from nextfield.models.features import Measurer, SegmentationSettings
from nextfield.models.features.kernels import dilate
from support.features import CENTRES, CHANNELS, disc, discs, field, photograph


def segment(image, **settings):
    segmentation = SegmentationSettings(**{"cell_reach": 0} | settings)
    return Measurer(CHANNELS, pixel_size_um=0.5, segmentation=segmentation).segment({"DNA": image})


@pytest.mark.parametrize("radius", [3, 8, 25, 60])
def test_nuclei_of_any_size_are_found_and_touching_ones_split(radius):
    centres = np.array([(2, 2), (2, 3.7 + 2 / radius), (6, 2), (6, 6)]) * radius
    shape = (8 * radius + 3, 8 * radius + 1)
    labels = segment(photograph(discs(radius, centres, shape)))
    assert labels.max() == 4
    for centre in centres:
        found, true = labels == labels[tuple(centre.astype(int))], disc(shape, centre, radius)
        assert (found & true).sum() / (found | true).sum() > 0.7


def test_splitting_can_be_turned_off():
    assert segment(photograph(discs(12, [(60, 50), (60, 72)])), split_touching=False).max() == 1


def test_a_long_nucleus_with_a_nucleolus_stays_whole():
    rows, columns = np.indices((128, 128)) - 64
    nucleus = (np.hypot(rows / 14, columns / 36) < 1) & ~disc((128, 128), (64, 64), 5)
    labels = segment(photograph(nucleus))
    assert labels.max() == labels[64, 64] == 1


def test_glare_specks_and_a_bright_neighbour_hide_no_nucleus():
    glare = 1.5 * np.exp(-np.square(np.indices((128, 128)) / 90).sum(axis=0))
    light = discs(10) + 8 * discs(10, CENTRES[:1]) + glare + 2 * discs(1.5, [(64, 64)])
    labels = segment(photograph(light))
    assert sorted(labels[centre] for centre in CENTRES) == [1, 2, 3, 4]
    assert labels.max() == 4


def test_a_given_diameter_decides_what_is_a_speck():
    image = photograph(discs(11, CENTRES[:1]) | discs(4, CENTRES[1:]))
    assert [segment(image, nucleus_diameter_um=um).max() for um in (12, 5)] == [1, 4]


def test_cell_regions_reach_as_far_as_asked():
    image = photograph(discs(10, [(64, 64)]))
    for reach in (0.5, 2):
        radius = np.sqrt(segment(image, cell_reach=reach).sum() / np.pi)
        assert radius == pytest.approx(10 + 20 * reach, rel=0.08)


@pytest.mark.parametrize("pattern", ["cytoplasm", "nucleus"])
def test_the_pattern_alone_gives_cells(pattern):
    labels = Measurer(CHANNELS, pixel_size_um=1).segment({"GFP": field(pattern)["GFP"]})
    assert sorted(labels[centre] for centre in CENTRES) == [1, 2, 3, 4]


@pytest.mark.parametrize(("line", "least"), [("u2os", 0.93), ("3t3", 0.8)])
def test_real_nuclei(data_dir, line, least):
    pairs = total = 0
    for path in (data_dir / "nuclei").glob(f"{line}-*_mask.png"):
        drawn = iio.imread(path)
        found = segment(iio.imread(str(path).replace("_mask", "")))
        both = np.zeros((found.max() + 1, int(drawn.max()) + 1))
        np.add.at(both, (found, drawn), 1)
        either = both.sum(axis=0) + both.sum(axis=1, keepdims=True) - both
        pairs += (2 * both > either)[1:, 1:].sum()
        total += found.max() + len(np.unique(drawn)) - 1
    assert 2 * pairs / total >= least


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (37, 29)])
@pytest.mark.parametrize("reach", [0, 1, 6, 50])
def test_dilation_is_scipys_even_at_the_border(shape, reach):
    image = np.random.default_rng(0).normal(-1, 1, shape).astype(np.float32)
    expected = ndimage.grey_dilation(image, 2 * reach + 1)
    np.testing.assert_array_equal(dilate(image, reach), expected)

import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import ValidationError

from nextfield.models.errors import InputError
from nextfield.models.features import FeatureSettings, Measurer, sharing
from nextfield.models.features.families import FAMILIES
from nextfield.models.features.families.sets import SETS
from nextfield.models.features.settings import FAMILY_NAMES, SET_NAMES
from support.features import CENTRES, CHANNELS, disc, discs, field, grainy, photograph

DEFAULT = Measurer(CHANNELS, pixel_size_um=0.65)
EVERYTHING = Measurer(CHANNELS, pixel_size_um=0.65, features=FeatureSettings(use=FAMILY_NAMES))


def values(measurer, images):
    return [measurer.measure(block, images).values for block in measurer.needs]


def column(block, name):
    return block.values[:, block.columns.index(name)]


def test_blocks_and_what_they_need():
    assert DEFAULT.needs == {"GFP": {"GFP"}, "DNA": {"GFP", "DNA"}, "ER": {"GFP", "DNA", "ER"}}
    blocks = [EVERYTHING.measure(name, field()) for name in EVERYTHING.needs]
    assert [(b.name, b.per_cell, len(b), b.cells) for b in blocks] == [
        ("GFP", False, 1, 4),
        ("DNA", True, 4, 4),
        ("ER", True, 4, 4),
    ]
    names = [name for block in blocks for name in block.columns]
    assert len(names) == len(set(names))
    np.testing.assert_array_equal(blocks[1].cell_ids, blocks[2].cell_ids)
    labels = EVERYTHING.segment(field())
    assert [labels[tuple(centre)] for centre in blocks[1].centres_px.astype(int)] == [1, 2, 3, 4]
    np.testing.assert_allclose(sorted(blocks[1].centres_px.tolist()), sorted(CENTRES), atol=2)


@pytest.mark.parametrize(("per_cell", "rows"), [(False, 1), (True, 4)])
def test_without_a_nuclei_channel(per_cell, rows):
    measurer = Measurer({"ER": "reference", "GFP": "pattern"}, pixel_size_um=1, per_cell=per_cell)
    assert list(measurer.needs.items()) == [("GFP", {"GFP"}), ("ER", {"GFP", "ER"})]
    assert [len(block) for block in values(measurer, field())] == [rows, rows]


def test_a_block_reads_only_the_channels_that_it_needs():
    images = field()
    alone = DEFAULT.measure("GFP", {"GFP": images["GFP"]})
    np.testing.assert_array_equal(alone.values, DEFAULT.measure("GFP", images).values)


@pytest.mark.parametrize(
    "camera",
    [
        lambda i: i.astype(np.uint16) * 257,
        lambda i: i.astype(np.uint16) * 7 + 500,
        lambda i: i / 255,
        lambda i: i * np.float32(2**-40),
        lambda i: i * 3e12 - 1e13,
        lambda i: np.asfortranarray(i.astype(">i2") - 100),
    ],
)
def test_features_do_not_change_with_gain_offset_or_type(camera):
    images = {name: (image // 12).clip(0, 255).astype(np.uint8) for name, image in field().items()}
    changed = {name: camera(image) for name, image in images.items()}
    for a, b in zip(values(EVERYTHING, images), values(EVERYTHING, changed), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-4)


def test_less_light_shading_and_hot_pixels_change_little():
    cytoplasm, nuclei = (discs(22) & ~discs(9)) * grainy(), discs(9) * grainy()
    plain, other = (
        values(DEFAULT, field() | {"GFP": photograph(i)})[0] for i in (cytoplasm, nuclei)
    )
    hot = photograph(cytoplasm)
    hot[5, 60] = hot[64, 64] = 60000
    shaded = photograph(cytoplasm) + np.linspace(0, 400, 128)
    for image in (photograph(cytoplasm, photons=400), hot, shaded):
        changed = values(DEFAULT, field() | {"GFP": image})[0]
        assert np.linalg.norm(changed - plain) < 0.15 * np.linalg.norm(other - plain)


def test_cells_show_where_their_light_is():
    inside, outside = (DEFAULT.measure("DNA", field(name)) for name in ("nucleus", "cytoplasm"))
    assert (column(inside, "vs_DNA.nuclear_ratio") > 2).all()
    assert (column(outside, "vs_DNA.nuclear_ratio") < -1).all()
    assert (column(inside, "vs_DNA.correlation") > 0.8).all()


def test_cells_without_pattern_are_counted_with_no_signal():
    images = field("none")
    assert len(DEFAULT.measure("GFP", images)) == 0
    dark, lit = DEFAULT.measure("DNA", images), DEFAULT.measure("DNA", field())
    assert dark.cells == 4
    assert dark.signal.max() < 0.5 < 50 < lit.signal.min()


@pytest.mark.parametrize("size", [32, 160, 700])
@pytest.mark.parametrize("background", [0.05, 3, 5000])
def test_an_empty_field_gives_blocks_without_rows(size, background):
    rows, columns = np.indices((size, size)) / 700 - 0.4
    vignette = background * np.exp(-(rows**2) - columns**2)
    image = np.random.default_rng(size).poisson(vignette).astype(np.uint16)
    image[7, 9] = 40000
    for name in DEFAULT.needs:
        block = DEFAULT.measure(name, dict.fromkeys(CHANNELS, image))
        assert (block.values.shape, block.cells) == ((0, len(DEFAULT.columns(name))), 0)
        assert block.columns == DEFAULT.measure(name, field()).columns


@pytest.mark.parametrize("light", [disc((48, 48), (24, 24), 21), grainy((200, 200)), discs(9) / 80])
def test_tight_confluent_and_dim_fields_give_a_row(light):
    assert len(DEFAULT.measure("GFP", {"GFP": photograph(light)})) == 1


def odd_images():
    rng = np.random.default_rng(0)
    point, holed = np.zeros((40, 40)), field()["GFP"].astype(np.float32)
    point[20, 20], holed[20:40, 10:30], holed[0, 0] = 1, np.nan, np.inf
    yield from (np.full((40, 40), 7, np.uint8), point, holed, holed * np.nan, discs(9), ~discs(9))
    yield from (rng.random(shape) ** 8 for shape in [(1, 1), (1, 50), (50, 2), (5, 5), (300, 9)])
    yield np.where(discs(9), 1e300, -1e300)


@pytest.mark.parametrize("image", list(odd_images()))
def test_odd_images_give_finite_values(image):
    def specks_and_the_rest(images):
        labels = np.full(image.shape, 7)
        labels[0, 0], labels[-1, -1] = 3, 900
        return labels

    own = Measurer(
        CHANNELS, pixel_size_um=0.65, features=EVERYTHING.features, segmenter=specks_and_the_rest
    )
    for measurer in (EVERYTHING, own):
        for block in values(measurer, dict.fromkeys(CHANNELS, image)):
            assert np.isfinite(block).all()


def test_cells_without_cytoplasm():
    bare = Measurer.from_description(EVERYTHING.describe() | {"segmentation": {"cell_reach": 0}})
    block = bare.measure("DNA", field())
    assert len(block) == 4
    assert np.isfinite(block.values).all()


@pytest.mark.parametrize("changed", ["GFP", "DNA"])
def test_a_changed_field_shares_only_the_work_on_its_unchanged_channels(changed):
    images = field()
    copy = images | {changed: np.roll(images[changed], 9, axis=0)}
    original = DEFAULT.field("DNA", images)
    shared = DEFAULT.field("DNA", copy, original)
    assert (shared.nuclei is original.nuclei) == (changed == "GFP")
    found = DEFAULT.measure_field("DNA", shared)
    np.testing.assert_equal(found.values, DEFAULT.measure("DNA", copy).values)


def test_copies_threads_and_cores_agree(monkeypatch):
    images = field()
    expected = values(EVERYTHING, images)
    rebuilt = Measurer.from_description(json.loads(json.dumps(EVERYTHING.describe())))
    monkeypatch.setattr(sharing, "_PARALLEL_PIXELS", 0)
    measurers = [rebuilt, pickle.loads(pickle.dumps(EVERYTHING)), EVERYTHING, EVERYTHING]
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(values, measurers, [images] * 4):
            np.testing.assert_equal(found, expected)
    np.testing.assert_equal(images, field())


@pytest.mark.parametrize(
    ("name", "size"),
    {
        **{"SLF1": 16, "SLF2": 22, "SLF3": 78, "SLF4": 84, "SLF7": 84, "SLF7DNA": 90, "SLF8": 32},
        **{"SLF12": 8, "SLF13": 31, "SLF21": 26, "SLF33": 161, "SLF34": 173, "default": 198},
    }.items(),
)
def test_named_sets_have_their_published_sizes(name, size):
    features = FeatureSettings.model_validate(name.lower())
    assert len(Measurer(CHANNELS, pixel_size_um=1, features=features).columns("DNA")) == size


def test_a_plan_can_name_every_family_and_set():
    assert (set(FAMILY_NAMES), set(SET_NAMES)) == (set(FAMILIES), set(SETS))
    union = FeatureSettings.model_validate(["SLF12", "hull", "SLF1"])
    measurer = Measurer(CHANNELS, pixel_size_um=1, features=union)
    assert len(measurer.columns("GFP")) == 16 + 6
    assert "ER" not in measurer.needs
    with pytest.raises(ValidationError, match="Did you mean zernike"):
        FeatureSettings.model_validate("zernicke")


def test_settings_load_without_the_heavy_libraries():
    code = (
        "import sys; from nextfield.models.features import FeatureSettings;"
        "sys.exit('numba' in sys.modules or 'skimage' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def choosing(use, channels):
    return Measurer(channels, pixel_size_um=1, features=FeatureSettings(use=use))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Measurer({"DNA": "nuclei"}, pixel_size_um=1), "role 'pattern'"),
        (lambda: Measurer(CHANNELS, pixel_size_um=0), "pixel size"),
        (lambda: choosing("SLF2", {"GFP": "pattern"}), "SLF2 needs a channel"),
        (lambda: choosing("overlap", CHANNELS), "only compare"),
        (lambda: DEFAULT.measure("RFP", field()), "no block 'RFP'"),
        (lambda: DEFAULT.measure("DNA", {"GFP": discs(9)}), "needs DNA"),
        (lambda: DEFAULT.segment({"ER": discs(9)}), "needs GFP"),
        (lambda: DEFAULT.measure("DNA", field() | {"DNA": np.ones((9, 9))}), "differ in shape"),
        (lambda: DEFAULT.measure("GFP", {"GFP": np.ones((9, 9, 3))}), "one grey plane"),
        (lambda: DEFAULT.measure("GFP", {"GFP": np.broadcast_to(0, (9**5,) * 2)}), "the limit"),
        (lambda: Measurer.from_description(DEFAULT.describe() | {"version": 0}), "version 0"),
    ],
)
def test_mistakes_name_their_cause(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()

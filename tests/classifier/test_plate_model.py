"""The live model: what it learns from, and what it must not."""

import numpy as np
import pytest

from nextfield.models.classifier import PlateModel
from nextfield.models.errors import InputError
from support.classifier import block, plate


def test_clear_classes_are_called_rightly_and_surely():
    made = plate()
    belief = made.model().belief()

    assert not made.wrong(belief).any()
    assert belief.expected_error < 0.01
    assert belief.calibration_checked
    assert not belief.novel.any()
    assert belief.suspect_controls == {}
    np.testing.assert_allclose(belief.proba.sum(axis=1), 1)


def test_more_classes_than_are_weighed_in_pairs():
    made = plate(classes=30, wells=96, features=40, apart=6)
    belief = made.model().belief()

    assert not made.wrong(belief).any()
    assert belief.expected_error < 0.05


def test_the_belief_does_not_depend_on_when_it_was_asked():
    made = plate(wells=24, apart=2.5)

    def final(ask):
        model = PlateModel(made.wells, ["GFP"])
        for well, name in made.labels.items():
            model.set_label(well, name, control=True)
        for field in range(2):
            for well, cells in zip(made.wells, made.cells, strict=True):
                model.add(well, field, block(cells[2 * field : 2 * field + 2]))
                if ask:
                    model.belief()
            model.set_label(made.wells[12 + field], "c0")
            if ask:
                model.saved({})
        return model.belief().proba

    np.testing.assert_array_equal(final(ask=True), final(ask=False))


def test_a_label_that_is_taken_back_leaves_no_trace():
    made = plate(apart=2.5)
    model = made.model()
    before = model.belief().proba
    model.set_label("D05", "c0")
    assert model.belief().proba[made.wells.index("D05"), 0] == 1
    model.set_label("D05", None)

    np.testing.assert_array_equal(model.belief().proba, before)


@pytest.mark.parametrize("classes", [0, 1])
def test_fewer_than_two_classes_settle_nothing(classes):
    made = plate()
    labels = {well: name for well, name in made.labels.items() if name == "c0" and classes}
    belief = made.model(labels=labels).belief()

    assert belief.proba.shape == (48, classes)
    assert belief.expected_error == 1
    assert belief.seen.all()
    assert np.isclose((belief.embedding**2).sum(axis=1).mean(), 1)


def test_without_images_every_well_is_at_the_prior():
    model = PlateModel(["A01", "A02", "A03"], ["GFP", "DNA"])
    model.set_label("A01", "er", control=True)
    model.add_class("golgi")
    model.add("A02", 0, block(np.zeros((0, 3))))
    belief = model.belief()

    assert belief.proba.tolist() == [[1, 0], [0.5, 0.5], [0.5, 0.5]]
    assert belief.in_risk.tolist() == [False, False, True]
    assert belief.expected_error == 0.5


def test_heavy_tails_constants_and_missing_values_do_no_harm():
    made, rng = plate(), np.random.default_rng(1)
    made.cells[..., 10] = 7.3
    made.cells[..., 11] = np.nan
    made.cells[..., 12] = rng.standard_cauchy(made.cells.shape[:2]) * 1e25
    made.cells[..., 13] = np.where(rng.random(made.cells.shape[:2]) < 0.02, np.inf, 0)
    made.cells[rng.random(made.cells.shape) < 0.05] = np.nan
    belief = made.model().belief()

    assert not made.wrong(belief).any()
    assert belief.expected_error < 0.05


def test_features_that_are_all_constant_give_the_prior():
    made = plate()
    made.cells[:] = 1

    np.testing.assert_allclose(made.model().belief().proba[made.unknown], 0.25)


def test_rows_without_any_value_are_no_evidence():
    made = plate()
    made.cells[20] = np.nan
    belief = made.model().belief()

    assert not belief.seen[20]
    np.testing.assert_allclose(belief.proba[20], 0.25)


def test_a_class_whose_controls_are_empty_is_named_and_its_wells_are_novel():
    made = plate(apart=7)
    model = PlateModel(made.wells, ["GFP"])
    for well, name in made.labels.items():
        model.set_label(well, name, control=True)
    for well, cells in zip(made.wells, made.cells, strict=True):
        model.add(well, 0, block(cells[: 0 if made.labels.get(well) == "c3" else None]))
    belief, lost = model.belief(), made.unknown & (made.truth == 3)

    assert belief.novel[lost].all()
    assert belief.confidence[lost].max() < 0.7
    assert not made.wrong(belief)[~lost[made.unknown]].any()
    assert belief.dead_classes == ["c3"]
    assert not belief.calibration_checked


@pytest.mark.parametrize("seed", range(3))
def test_very_different_controls_do_not_hide_a_class_near_one_of_them(seed):
    made = plate(seed, classes=3, apart=0, features=40, cells=8)
    made.cells[made.truth == 0, :, 0] += 8
    made.cells[made.truth > 0, :, 0] -= 8
    made.cells[made.truth == 2, :, 1] += 7
    belief = made.model(labels={w: c for w, c in made.labels.items() if c != "c2"}).belief()

    np.testing.assert_array_equal(belief.novel, made.truth == 2)


def test_novel_wells_train_nothing_until_a_label_names_their_class():
    made = plate(apart=7)
    model = made.model(labels={w: name for w, name in made.labels.items() if name != "c3"})
    belief, strangers = model.belief(), made.truth == 3

    np.testing.assert_array_equal(belief.novel, strangers)
    assert not belief.in_risk[strangers].any()
    assert not belief.fit.sample_weight[strangers].any()
    assert belief.confidence[strangers].max() < 0.75

    model.set_label(made.wells[3], "c3")
    assert not model.belief().novel.any()
    assert not made.wrong(model.belief()).any()


def test_a_well_set_aside_is_scored_but_moves_no_class():
    made = plate()
    model = made.model()
    model.set_label("A03", "c1")
    model.set_aside("A03", True)
    belief = model.belief()

    assert belief.fit.sample_weight[16] == 0
    assert not belief.in_risk[16]
    assert belief.hidden_proba[16, 0] > 0.99


def test_a_mislabelled_control_is_reported_and_kept():
    made = plate(controls=3)
    belief = made.model(labels=made.labels | {"A01": "c2"}).belief()

    assert belief.suspect_controls == {"A01": "c0"}
    assert belief.classes[belief.labels[0]] == "c2"


def test_a_dominant_class_is_not_split_and_rare_wells_are_still_found():
    truth = [0, 1, 2, 3] * 3 + [0] * 84
    for seed in range(3):
        made = plate(seed, truth=truth, apart=5, differ=0.3, cells=4)
        wrong = made.wrong(made.model().belief())

        assert wrong.mean() < 0.03
        assert not wrong[:4].any()


def test_columns_may_change_their_order_but_not_go_missing():
    model = PlateModel(["A01", "A02"], ["GFP"])
    model.add("A01", 0, block([[1, 2], [3, 5]], columns=("a", "b")))
    model.add("A02", 0, block([[2, 1], [5, 3]], columns=("b", "a")))

    np.testing.assert_allclose(*model.belief().embedding, atol=1e-9)
    with pytest.raises(InputError, match="lack b"):
        model.add("A02", 1, block([[1, 2]], columns=("a", "c")))

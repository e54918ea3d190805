"""Classes without a name, controls that do not hold together, and the count of wrong wells."""

from dataclasses import replace

import numpy as np
import pytest

from nextfield.models.classifier import PlateModel, load_model, wrong_interval
from nextfield.models.classifier.mixture import Means, Mixture
from nextfield.models.constants import Groups
from support.classifier import block, plate


def without(made, *names):
    return {well: name for well, name in made.labels.items() if name not in names}


@pytest.mark.parametrize("seed", range(3))
def test_wells_too_thin_to_look_novel_alone_are_novel_together(seed):
    made = plate(seed, classes=6, wells=96, features=60, apart=5.5, cells=3)
    its = made.truth == 5
    together = made.model(labels=without(made, "c5")).belief()
    made.cells[np.flatnonzero(its)[1:]] = np.nan
    alone = made.model(labels=without(made, "c5")).belief()

    assert together.novel[its].mean() > 0.9
    assert len(set(together.novelty.cluster[its & together.novel])) == 1
    assert not together.novel[~its].any()
    assert alone.novelty.chance[5] < together.novelty.chance[5] / 2


@pytest.mark.parametrize(
    "keys",
    [
        {"features": 4, "apart": 5},
        {"features": 150, "apart": 6, "cells": 3},
        {"differ": 0.5, "apart": 7, "cells": 30},
        {"truth": [0, 1, 2, 3] * 3 + [0] * 84, "apart": 6},
    ],
)
def test_a_plate_whose_classes_all_have_names_has_hardly_any_novelty(keys):
    chances = [plate(seed, **keys).model().belief().novelty.chance for seed in range(4)]

    assert np.mean(chances) < 0.05
    assert np.mean(np.greater(chances, 0.5)) < 0.01


def third_class(seed, offset):
    """The mean novelty of four wells at this offset from one of two far classes, and the rest's."""
    truth = np.array([0, 0, 1, 1] + [0] * 8 + [1] * 8 + [2] * 4)
    centres = np.zeros((3, 8))
    centres[:, 0] = -0.9, 0.9, 0.9
    centres[2, :2] += offset
    values = np.random.default_rng(seed).normal(centres[truth], np.sqrt(0.3 / 8))
    given = np.eye(3)[truth, :2] * (np.arange(24) < 4)[:, None]
    mixture = Mixture.fit(Means(values, np.full(24, 0.27), 0.03, 8), given, Groups.odds)
    chance = mixture.memberships @ mixture.unnamed()
    return chance[truth == 2].mean(), chance[truth < 2].mean()


def test_a_class_at_the_usual_distance_beside_two_far_ones_is_in_doubt():
    its, others = np.transpose([third_class(seed, (0, 0.65)) for seed in range(40)])
    weaker, _ = np.transpose([third_class(seed, (-0.6, 0)) for seed in range(40)])

    assert np.mean(its > 0.1) >= 0.6
    assert others.mean() < 0.015
    assert weaker.mean() < 0.02


def test_the_confidence_allows_for_a_class_without_a_name():
    made = plate(apart=4, cells=3)
    belief = made.model(labels=without(made, "c3")).belief()

    np.testing.assert_allclose(belief.proba.sum(axis=1), 1)
    assert belief.proba[made.truth == 3].max() > 0.9
    assert belief.confidence[made.truth == 3].max() < 0.9


def test_without_labels_the_wells_fall_into_their_classes():
    made = plate(apart=6)
    belief = made.model(labels={}).belief()

    assert belief.novel.all()
    assert len(set(zip(belief.novelty.cluster, made.truth, strict=True))) == 4
    assert len(set(belief.novelty.cluster)) == 4


def test_a_mislabelled_control_does_not_make_its_class_novel():
    made = plate(apart=7)

    assert not made.model(labels=made.labels | {"A01": "c2"}).belief().novel.any()


def test_a_rare_class_is_found_on_a_plate_too_large_to_search_whole():
    truth = np.arange(600) % 4
    truth[[101, 333, 334, 598]] = 4
    made = plate(truth=truth, apart=7, cells=4)
    model = PlateModel([str(well) for well in range(600)], ["GFP"])
    for well, cells in enumerate(made.cells):
        model.set_label(str(well), f"c{truth[well]}" if well < 8 else None, control=True)
        model.add(str(well), 0, block(cells))

    np.testing.assert_array_equal(model.belief().novel, truth == 4)


def test_a_class_that_only_another_block_shows_leaves_its_lookalikes_in_doubt():
    made, marker = plate(apart=7), plate(1, apart=0, features=6)
    made.cells[made.truth == 3] = plate(2, apart=7).cells[made.truth == 2]
    marker.cells[made.truth == 3, :, :3] += 6
    model = made.model(labels=without(made, "c3"), blocks=("GFP", "Marker"))
    for well, cells in zip(made.wells[:32], marker.cells, strict=False):
        model.add(well, 0, block(cells, "Marker"))
    belief, taken = model.belief(), np.arange(48) < 32

    np.testing.assert_array_equal(belief.novel[taken], made.truth[taken] == 3)
    assert belief.confidence[~taken & (made.truth >= 2)].max() < 0.9
    assert belief.confidence[~taken & (made.truth < 2)].min() > 0.9
    assert belief.novelty.sureness[~taken & (made.truth >= 2)].max() < 0.9

    # A class that never got the block does not hide what the block has shown of the others.
    for well in made.wells[:8:4]:
        model.set_label(well, None)
    model.set_label(made.wells[40], "c0")
    np.testing.assert_array_equal(model.belief().novel[taken], made.truth[taken] == 3)


def hazy_plate(*, with_copies):
    """Half of the unknown wells have moved far in a direction that the controls' copies show."""
    made, haze = plate(apart=6), np.linspace(-3, 3, 20) * (-1) ** np.arange(20)
    made.cells[24:] += haze
    model = PlateModel(made.wells, ["GFP"])
    for well, cells in zip(made.wells, made.cells, strict=True):
        model.set_label(well, made.labels.get(well), control=True)
        copies = np.float32([cells, cells + haze]) if with_copies and well in made.labels else None
        model.add(well, 0, replace(block(cells), copies=copies))
    return made, model


def test_wells_that_differ_as_the_controls_copies_do_are_called():
    (made, model), (_, blind) = hazy_plate(with_copies=True), hazy_plate(with_copies=False)

    assert not made.wrong(model.belief()).any()
    assert model.belief().confidence.min() > 0.9
    assert (blind.belief().confidence[24:] < 0.9).mean() > 0.5


def test_a_saved_model_hands_its_copies_on(tmp_path):
    made, model = hazy_plate(with_copies=True)
    model.saved({}).save(tmp_path / "model.npz")
    saved = load_model(tmp_path / "model.npz")
    new = plate(1, apart=6, controls=0)
    new.cells += 1.5 * (made.cells[24:].mean(axis=(0, 1)) - made.cells[:24].mean(axis=(0, 1)))
    belief = new.model(labels={}, start=saved).belief()

    assert saved.blocks[0].copies.shape == (2, 48, 20)
    assert not new.wrong(belief).any()
    assert (belief.confidence > 0.9).mean() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_controls_with_shuffled_labels_do_not_hold_together(seed):
    made = plate(seed, classes=8, apart=7)
    names = np.roll(list(made.labels.values())[8:], 1 + seed)
    false_map = made.labels | dict(zip(made.wells[8:16], names.tolist(), strict=True))
    belief = made.model(labels=false_map).belief()

    assert belief.is_incoherent
    assert belief.confidence[made.unknown].max() < 0.5
    assert made.model().belief().incoherence < 0


def test_labels_can_make_up_for_false_controls():
    made = plate(apart=7)
    model = made.model(labels={well: f"c{i // 2}" for i, well in enumerate(made.wells[:8])})
    assert model.belief().is_incoherent
    for well, truth in list(zip(made.wells, made.truth, strict=True))[8:36]:
        model.set_label(well, f"c{truth}")

    assert not model.belief().is_incoherent
    assert model.belief().confidence[36:].mean() > 0.6


def test_two_controls_a_class_of_two_classes_are_too_few_to_condemn():
    assert not any(
        plate(seed, classes=2, apart=0).model().belief().is_incoherent for seed in (0, 1)
    )


@pytest.mark.parametrize("correlation", [0, 0.9])
def test_the_interval_holds_although_a_cluster_s_wells_err_together(correlation):
    rng, clusters, held = np.random.default_rng(0), np.arange(80) // 10, []
    for _ in range(300):
        errors = rng.uniform(0, 0.3, 8)[clusters]
        luck = np.where(rng.random(80) < correlation, rng.random(8)[clusters], rng.random(80))
        low, high = wrong_interval(errors, clusters, np.full(80, correlation))
        held.append(low <= (luck < errors).sum() <= high)
    alone = wrong_interval(np.full(80, 0.15), clusters, np.zeros(80))
    together = wrong_interval(np.full(80, 0.15), clusters, np.full(80, 0.9))

    assert np.mean(held) >= 0.88
    assert together[0] < alone[0] < 12 < alone[1] < together[1]


@pytest.mark.parametrize(
    ("errors", "interval"), [([0, 0], (0, 0)), ([0.01], (0, 0)), ([0.4], (0, 1)), ([1, 1], (2, 2))]
)
def test_the_interval_of_sure_calls_and_of_one(errors, interval):
    count = len(errors)

    assert wrong_interval(np.array(errors, float), np.full(count, -1), np.zeros(count)) == interval


def beside_two(seed, centre):
    """Two far classes with controls, and four wells with this centre, on a plate of 24."""
    made = plate(seed, classes=2, truth=[0, 1] * 10 + [2] * 4, apart=0, cells=4)
    centres = np.repeat([(-3, 0), (3, 0), centre], 6, axis=1)
    made.cells[..., :12] += centres[made.truth, None]
    return made.model().belief().novelty.chance


@pytest.mark.parametrize("seed", range(3))
def test_beside_two_classes_a_third_is_told_from_a_weaker_form(seed):
    third, weaker = beside_two(seed, (-2, 3)), beside_two(seed, (-1.5, 0))

    assert third[20:].min() > 0.2
    assert max(third[:20].max(), weaker.max()) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_small_plate_falls_into_as_many_groups_as_it_has_classes(seed):
    made = plate(seed, classes=6, wells=24, apart=6)

    clusters = made.model(labels={}).belief().novelty.cluster

    assert len(set(zip(clusters, made.truth, strict=True))) == len(set(clusters)) == 6

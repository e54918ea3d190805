"""A stated confidence is true, on plates that are hard in different ways."""

import numpy as np
import pytest

from support.classifier import block, plate

HARD = {
    "one cell a well": ({"apart": 3}, 1),
    "weak classes": ({"apart": 1.5}, None),
    "no classes at all": ({"apart": 0}, None),
    "wells differ": ({"apart": 3, "differ": 0.7}, None),
    "only wells differ": ({"apart": 0, "differ": 1}, None),
    "many cells in wells that differ": ({"apart": 6, "differ": 1.5, "cells": 40}, None),
    "one control a class": ({"apart": 3, "differ": 0.6, "controls": 1}, None),
    "one control and no classes": ({"apart": 0, "controls": 1}, None),
    "two classes": ({"classes": 2, "apart": 2, "differ": 0.5}, 3),
    "more features than cells": ({"features": 200, "apart": 4, "cells": 3}, 2),
    "one cell everywhere": ({"classes": 2, "apart": 3, "cells": 1, "controls": 1}, None),
}


@pytest.mark.parametrize("name", HARD)
def test_the_error_is_not_much_above_the_expected_one(name):
    keys, rows = HARD[name]
    wrong, expected = [], []
    for seed in range(6):
        made = plate(seed, **keys)
        belief = made.model(rows).belief()
        wrong.append(made.wrong(belief).mean())
        expected.append(1 - belief.confidence[made.unknown].mean())

    assert np.mean(wrong) <= 1.5 * np.mean(expected) + 0.01


def test_two_names_for_one_pattern_are_not_told_apart_by_self_training():
    for seed in range(6):
        made = plate(seed, classes=3, wells=30, features=10, cells=12, apart=8)
        made.cells[made.truth == 1, :, :2] += 8 / np.sqrt(2) * np.array([1, -1])
        confidence = made.model().belief().confidence

        assert confidence[made.unknown & (made.truth < 2)].mean() < 0.75
        assert confidence[made.truth == 2].min() > 0.9


def test_wells_that_differ_are_no_reason_to_doubt_classes_far_apart():
    made = plate(apart=30, differ=2, cells=20)

    assert made.model().belief().expected_error < 0.01


def test_one_control_a_class_is_flagged_and_more_cautious():
    two, one = plate(apart=3), plate(apart=3, controls=1)
    checked, unchecked = two.model(3).belief(), one.model(3).belief()

    assert checked.calibration_checked
    assert not unchecked.calibration_checked
    factors = [b.fit.calibration.variances["GFP"].between_factor for b in (checked, unchecked)]
    assert factors[1] > 1.2 * factors[0]


def test_labels_from_a_person_train_but_check_nothing():
    made = plate()
    model = made.model(labels={})
    for well, name in made.labels.items():
        model.set_label(well, name)
    belief = model.belief()

    assert not made.wrong(belief).any()
    assert not belief.calibration_checked


def log_odds(belief):
    ordered = np.sort(belief.fit.logits, axis=1)
    return (ordered[:, -1] - ordered[:, -2])[belief.labels < 0].mean()


def with_second_block(made, values, wells=slice(None)):
    model = made.model(2, blocks=("GFP", "DNA"))
    for well, cells in list(zip(made.wells, values, strict=True))[wells]:
        model.add(well, 0, block(cells, "DNA"))
    return model.belief()


def test_the_same_evidence_in_two_blocks_is_not_counted_twice():
    made = plate(apart=2.5)
    copy = [
        cells[: 2 if unknown else None]
        for cells, unknown in zip(made.cells, made.unknown, strict=True)
    ]

    assert log_odds(with_second_block(made, copy)) < 1.3 * log_odds(made.model(2).belief())


def test_a_block_of_noise_has_no_say():
    made = plate(apart=3)
    alone, both = made.model(2).belief(), with_second_block(made, plate(5, apart=0).cells)

    assert np.abs(both.proba - alone.proba).mean() < 0.01


def test_a_block_settles_the_pair_that_only_it_tells_apart_where_it_was_taken():
    made, marker = plate(), plate(1, apart=0, features=4)
    made.cells[made.truth == 1, :, :2] += 4 / np.sqrt(2) * np.array([1, -1])
    marker.cells[made.truth == 1, :, 0] += 4
    belief = with_second_block(made, marker.cells, slice(32))
    pair, taken = made.unknown & (made.truth < 2), np.arange(48) < 32

    assert not made.wrong(belief)[(pair & taken)[made.unknown]].any()
    assert belief.confidence[pair & taken].mean() > 0.95
    assert belief.confidence[pair & ~taken].mean() < 0.7


def test_with_only_controls_the_risk_is_that_of_hiding_each():
    easy, hard = plate(controls=12), plate(controls=12, apart=1)
    belief = hard.model().belief()
    missed = (belief.hidden_proba.argmax(axis=1) != belief.labels).mean()

    assert belief.in_risk.all()
    assert belief.expected_error >= missed > 0.1
    assert easy.model().belief().expected_error < 0.01

"""Second replicates, and the rate of mishaps that they teach."""

import numpy as np
import pytest
from scipy.stats import beta

from nextfield.models.classifier import pool_calls
from nextfield.models.stats.mishaps import Mishaps
from support.samples import WELLS, cell_plan, layout_of, look, simulate, value_plan

CONTROLS = dict(zip(WELLS, "abcabc", strict=False))
GENES = {well: k % 14 for k, well in enumerate(WELLS[6:])}
BY_GENE = {"file": "layout.csv", "by": ["gene"]}
SPOILED = ("A02", "D02", "A03", "D03", "E05", "B06")
"""One well of each of six genes."""


def lone_confidence(agreeing, disagreeing, *, has_replicates=True):
    """The confidence of a condition with one sure well, beside so many pairs of sure wells."""
    classes = [(k % 2, k % 2) for k in range(agreeing)] + [(0, 1)] * disagreeing
    proba = np.eye(2)[[*np.ravel(classes).astype(int), 0, 1, 0]]
    sets = np.arange(len(proba)) // 2
    sets[-2:] = sets[-3] + 1, sets[-3] + (0 if has_replicates else 2)
    told = np.arange(len(proba)) < len(proba) - 1
    pooled = pool_calls(proba, np.zeros(len(proba)), told, np.zeros(len(proba), bool), sets)
    return pooled.confidence[sets[-3]]


def test_the_posterior_of_the_rate_is_the_beta_distributions():
    weighed = Mishaps.weighed(lambda rates: 3 * np.log(rates) + 57 * np.log1p(-rates), 60)

    assert weighed.rate == pytest.approx(beta(1 + 3, 29 + 57).mean(), rel=0.01)
    assert Mishaps.counted(3, 60).rate == pytest.approx(weighed.rate, rel=0.01)


def test_a_lone_wells_confidence_follows_what_other_conditions_replicates_show():
    assert lone_confidence(0, 0) == pytest.approx(1 - 1 / 60, abs=0.002)
    assert lone_confidence(200, 0) > 0.997
    # One well in ten is of the other class, so 18% of the pairs disagree.
    assert lone_confidence(328, 72) == pytest.approx(0.9, abs=0.015)
    assert lone_confidence(0, 0, has_replicates=False) == pytest.approx(1)


def test_the_sample_grows_with_the_rate_and_hardly_with_the_plate():
    def size(found, conditions):
        lots = np.random.default_rng(0).exponential(size=conditions)
        return len(Mishaps.counted(found, 0).sample(np.ones(conditions), lots, conditions / 100))

    assert (size(0, 32), size(0, 384)) == (14, 31)
    assert size(3, 32) > 24


def test_genes_are_called_right_although_some_wells_hold_another_class(tmp_path):
    layout_of(tmp_path, gene={well: f"g{gene}" for well, gene in GENES.items()})
    looks = {w: k % 3 for k, w in enumerate(CONTROLS)}
    looks |= {well: (gene + (well in SPOILED)) % 3 for well, gene in GENES.items()}
    plan = cell_plan(tmp_path, lambda w: [look(looks[w])], labels=CONTROLS, conditions=BY_GENE)

    results = simulate(plan).goal.results()
    genes = results.tables["conditions"]

    assert genes["call"].tolist() == ["abc"[int(name[1:]) % 3] for name in genes["gene"]]
    assert set(genes.query("status == 'replicates disagree'")["imaged"]) == {3}
    assert results.summary["mishap_rate"] > 0.06
    assert results.summary["conditions_on_one_well"] == (genes["imaged"] == 1).sum()


@pytest.mark.parametrize("missed", [(), SPOILED])
def test_no_value_is_that_of_a_missed_dispense(tmp_path, missed):
    layout_of(tmp_path, gene={well: f"g{gene}" for well, gene in GENES.items()})
    levels = {well: (2 + gene / 2) * (well not in missed) for well, gene in GENES.items()}
    keys = {"wells": [*GENES], "cells": 100, "fields": 3, "noise": (0.25, 0.03, 0.03)}

    results = simulate(value_plan(tmp_path, levels.get, conditions=BY_GENE, **keys)).goal.results()
    genes = results.tables["conditions"]
    answers, lone = genes.query("status == 'measured'"), (genes["imaged"] == 1).sum()

    assert answers["value"].tolist() == pytest.approx(
        [2 + int(name[1:]) / 2 for name in answers["gene"]], abs=0.2
    )
    assert len(answers) >= 14 - len(missed)
    assert results.summary["conditions_on_one_well"] == lone
    if not missed:
        assert 3 < lone < 8
        assert f"{lone} of the 14 conditions rest on one well." in " ".join(results.closing)

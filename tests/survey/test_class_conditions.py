"""Conditions, a screen and a readout after a survey for one class."""

import numpy as np
import pytest

from nextfield.acquire import Session, open_session, verify
from nextfield.models.stats.proportions import Proportion
from nextfield.models.survey import fair_weights, pool_shares
from support.samples import layout_of
from support.survey import SURVEY, survey_plan

GENES = {"A03": "one", "B01": "one", "B02": "two", "B03": "two"}


def class_plan(folder, **keys):
    """A quarter of the cells are of the Golgi, in four wells of two conditions."""
    plate = {"per_cell": True, "weights": {"nucleus": 3}, "cells_per_field": 1.2}
    usual = {
        "survey": SURVEY | {"find": "golgi", "cells_per_well": 2},
        "conditions": {"file": str(layout_of(folder, gene=GENES)), "by": ["gene"]},
        "exclude": [],
        "strategy": None,
    }
    return survey_plan(plate, **usual | keys)


@pytest.mark.parametrize(("enough", "wells", "scatter"), [(3, 8, 0.3), (3, 4, 0.01), (20, 3, 0.3)])
def test_a_share_is_unbiased_and_its_interval_holds_although_the_survey_stops_at_enough(
    enough, wells, scatter
):
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.02, 0.06, 120)
    conditions = np.repeat(np.arange(len(truth)), wells)
    shares, cells = [], []
    for share in truth[conditions] * rng.gamma(scatter**-2, scatter**2, len(conditions)):
        seen = rng.poisson(3 * enough, 60)
        found = rng.binomial(seen, share)
        taken = slice(np.searchsorted(found.cumsum(), enough) + 1)
        weights = fair_weights(found[taken], enough)
        shares.append(weights @ found[taken] / (weights @ seen[taken]))
        cells.append(seen[taken].sum())
    pooled, effective = pool_shares(np.array(shares), np.array(cells, float), conditions)
    pairs = zip(pooled.value, effective, strict=True)
    low, high = np.transpose([Proportion(*pair).interval for pair in pairs])

    assert (pooled.value / truth).mean() == pytest.approx(1, abs=0.08)
    assert ((low <= truth) & (truth <= high)).mean() >= 0.9
    assert np.median((high - low) / truth) < 2


def test_the_weights_are_those_of_inverse_sampling_and_even_for_a_well_that_fell_short():
    found = np.array([0, 1, 0, 0, 1, 0, 0, 0, 1])

    assert (fair_weights(found, 3) * found).mean() == pytest.approx((3 - 1) / (9 - 1))
    assert fair_weights(found, 4) == pytest.approx(1)
    assert fair_weights(np.array([5]), 3) == pytest.approx(1)


def test_each_condition_has_the_surveys_share_and_not_that_of_the_chosen_cells(tmp_path):
    session = Session(class_plan(tmp_path, unit="cell"), tmp_path / "s").run()
    table = open_session(session.folder).conditions.set_index("gene").loc[["one", "two"]]

    assert ((table["low"] < 0.25) & (table["high"] > 0.25) & (table["value"] < 0.5)).all()
    assert (table["surveyed_cells"] > 15).all()
    assert set(table["status"]) == {"measured"}
    assert verify(session.folder).mismatch is None
    assert "share of golgi" in (session.folder / "report.html").read_text("utf-8")


def test_a_screen_compares_the_cells_of_the_class_with_those_in_its_negatives(tmp_path):
    labels = {"A01": "nucleus", "A02": "golgi", "A03": "DMSO", "B01": "DMSO"}
    plan = class_plan(tmp_path, labels=labels, negative="DMSO", readout="nuclear_ratio")
    session = Session(plan, tmp_path / "s", report=False).run()
    wells = session.table("wells").set_index("well")
    targets = session.targets.groupby("well")["cell"].count()

    assert set(session.survey.state.controls.values()) == {"nucleus", "golgi"}
    assert (wells.loc[[*GENES], "value"] < 0).all()  # A neighbour's nucleus would make it positive.
    assert wells.loc[[*GENES], "cells"].tolist() == targets[[*GENES]].tolist()
    assert "A02" not in wells.index
    assert "found" not in set(session.targets["status"])
    assert any("through the wide lens alone" in note for note in session.summary["notes"])
    assert not session.conditions.set_index("gene").loc["two", "hit"]

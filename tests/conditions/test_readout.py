"""A number for each well and each condition."""

import numpy as np
import pandas as pd
import pytest

from nextfield.acquire import InputError, Session, replay, verify
from nextfield.models.readout import Readings, pool_wells, summarise_wells, z_prime
from support.kinds import dose
from support.runs import offline_run, small_plan
from support.samples import WELLS, layout_of, simulate, value_plan
from support.specimens import DNA, GFP

COLUMN = {well: int(well[1:]) for well in WELLS}
BY_COLUMN = {"file": "layout.csv", "by": ["gene"]}


def tables_of(plan, *how, **keys):
    return simulate(plan, *how, **keys).goal.results().tables


@pytest.mark.parametrize(
    ("cells", "fields", "field_sd"), [(30, 3, 0.5), (3, 4, 0.1), (1, 6, 0), (50, 2, 0)]
)
def test_intervals_hold_for_wells_and_conditions_of_any_brightness(cells, fields, field_sd):
    rng, count = np.random.default_rng(0), 900
    sets, readings = np.arange(count) // 3, Readings(count)
    scale = rng.lognormal(0, cells > 10, count // 3)
    truth = scale[sets] * (5 + rng.normal(0, 0.3, count))
    for well in range(count):
        for _ in range(fields):
            readings.add(
                well,
                truth[well]
                + scale[sets[well]] * (rng.normal(0, field_sd) + rng.normal(size=cells)),
            )
    wells = summarise_wells(readings.table(), np.ones(count, bool))
    pooled = pool_wells(wells.value, wells.relative_variance(), wells.spread, sets, 0.1)

    assert 0.93 < np.mean(abs(wells.value - truth) < wells.margin) < 0.995
    assert 0.92 < np.mean(abs(pooled.value - 5 * scale) < pooled.margin) < 0.99
    assert np.mean(pooled.value / scale) == pytest.approx(5, abs=0.05)
    assert pooled.disagrees.mean() < 0.01


def test_z_prime_is_that_of_zhang():
    assert z_prime(np.array([-1.0, 0, 1]), np.array([18.0, 20, 22, np.nan])) == pytest.approx(
        1 - 9 / 20
    )
    assert z_prime(np.array([0.0, 1]), np.array([18.0, 20, 22])) is None


def test_a_readout_needs_no_controls_and_ends_before_a_full_scan(tmp_path):
    session = offline_run(value_plan(tmp_path, COLUMN.get, fields=8), tmp_path / "s").run()
    wells = pd.read_csv(session.folder / "wells.csv").set_index("well")

    assert [*wells.columns[:5]] == ["value", "low", "high", "cells", "fields"]
    by_well = session.cells.groupby("well")["ratio"]
    assert wells["value"].to_numpy() == pytest.approx(by_well.mean()[wells.index], abs=0.02)
    assert wells["median"].to_numpy() == pytest.approx(by_well.median()[wells.index])
    assert set(session.calls["status"]) == set(wells["status"]) == {"measured"}
    assert session.summary["message"].startswith(
        "48 of 48 wells have an answer. More fields would no longer"
    )
    assert wells["fields"].max() < 8
    assert verify(session.folder).mismatch is None


def test_the_fields_that_a_well_gets_do_not_depend_on_its_value(tmp_path):
    def fields(centre):
        plan = value_plan(tmp_path, centre, fields=6, noise=(1, 0.3, 0), stop={"seconds": 150})
        return simulate(plan).progress.fields.tolist()

    first = fields(lambda well: COLUMN[well] / 4)

    # The plate's variances differ a little, as other cells are clipped, and that breaks ties.
    assert np.abs(np.subtract(fields(lambda well: -COLUMN[well] / 4 + 7), first)).mean() < 0.2
    assert max(first) > 2


def test_wells_are_the_replicates_however_many_cells_they_hold(tmp_path):
    layout_of(tmp_path, gene=COLUMN)
    plan = value_plan(
        tmp_path, COLUMN.get, cells=200, fields=2, noise=(0.3, 0, 0.3), conditions=BY_COLUMN
    )
    table = tables_of(plan, "scan")["conditions"]

    assert (table["high"] - table["low"]).mean() == pytest.approx(2 * 2.2 * 0.3 / 6**0.5, rel=0.25)
    assert table["gene"].astype(int).between(table["low"], table["high"]).sum() >= 7


def test_a_replicate_that_lies_far_off_is_flagged_and_widens_its_interval(tmp_path):
    layout_of(tmp_path, gene=COLUMN)
    tables = tables_of(
        value_plan(tmp_path, (COLUMN | {"C03": 5}).get, conditions=BY_COLUMN), "scan"
    )
    table = tables["conditions"].assign(width=lambda rows: rows["high"] - rows["low"])

    assert tables["wells"].query("status == 'disagrees'")["well"].tolist() == ["C03"]
    assert table.query("status == 'replicates disagree'")["gene"].tolist() == ["3"]
    assert table["low"][2] < 3 < table["high"][2]
    assert table["width"][2] > 3 * table["width"].median()


def test_within_gives_each_condition_its_change_from_its_own_untreated_wells(tmp_path):
    drugs = {well: "DMSO" if COLUMN[well] < 5 else "drug" for well in WELLS}
    layout_of(tmp_path, protein={well: well[0] for well in WELLS}, drug=drugs)
    spec = {"file": "layout.csv", "by": ["drug"], "within": "protein"}
    plan = value_plan(
        tmp_path, lambda w: ord(w[0]) + (w[0] == "C" and drugs[w] == "drug"), conditions=spec
    )
    table = tables_of(plan, "scan")["conditions"].query("drug == 'drug'")

    assert table["change"].tolist() == pytest.approx([0, 0, 1, 0, 0, 0], abs=0.15)
    assert (table["change_low"] > 0.5).tolist() == (table["protein"] == "C").tolist()


def test_the_share_of_a_class_follows_the_dose(tmp_path):
    tables = tables_of(dose(tmp_path, {"share": "ON"}))

    assert tables["conditions"]["value"].tolist() == pytest.approx(
        [0, 0, 0.1, 0.3, 0.6, 0.8, 0.9, 1], abs=0.04
    )
    assert tables["conditions"][["low", "high"]].stack().between(0, 1).all()
    assert tables["dose_response"]["ec50"][0] == pytest.approx(20, rel=0.25)
    with pytest.raises(InputError, match=r"no control has the class 'onn'. Did you mean 'on'"):
        simulate(dose(tmp_path, {"share": "onn"}))


def test_intensities_are_for_each_ms_and_a_readout_takes_the_nuclei_at_every_field(tmp_path):
    def run(exposure_ms):
        channels = [GFP | {"exposure_ms": exposure_ms}, DNA]
        specimen = {"classes": ["nucleus", "cytoplasm"], "empty_fields": 0, "controls_per_class": 1}
        keys = {"plate": "6-well", "fields_per_well": 1, "allow_for_focus": False}
        plan = small_plan(specimen, channels=channels, readout="Intensity.gfp.nucleus", **keys)
        return offline_run(plan, tmp_path / str(exposure_ms)).run()

    short, long = run(100), run(300)
    cells, nuclear = long.cells, long.calls["well"][long.calls["call"] == "nucleus"]
    ratio = cells["intensity.GFP.nucleus"] / cells["intensity.GFP.cytoplasm"]

    assert long.images["channel"].value_counts().to_dict() == {"GFP": 6, "DNA": 6}
    assert short.wells["value"].to_numpy() == pytest.approx(long.wells["value"], rel=0.1)
    assert (
        ratio[cells["well"].isin(nuclear)].median()
        > 3
        > 1
        > ratio[~cells["well"].isin(nuclear)].median()
    )
    assert not [name for name in long.model.columns if name.startswith("intensity.")]
    again = replay(long.folder, tmp_path / "ratio", readout="nuclear_ratio", report=False)
    assert again.wells["median"].tolist() == pytest.approx(
        cells.groupby("well")["vs_DNA.nuclear_ratio"].median().tolist()
    )


def test_a_table_of_nothing_but_intensities_serves_a_readout_alone(tmp_path):
    plan = value_plan(tmp_path, COLUMN.get, fields=2)
    table = pd.read_csv(tmp_path / "cells.csv").rename(columns={"ratio": "intensity.total"})
    table.to_csv(tmp_path / "cells.csv", index=False)

    session = offline_run(plan.with_changes(readout="intensity.total"), tmp_path / "s").run()

    assert session.wells["value"].round().tolist() == session.wells["well"].map(COLUMN).tolist()
    assert len(session.cells["intensity.total"]) == session.wells["cells"].sum()
    with pytest.raises(InputError, match="never features"):
        simulate(plan.with_changes(readout=None))


def test_a_readout_that_is_not_measured_is_refused_before_anything_moves(tmp_path):
    with pytest.raises(InputError, match=r"no column is called 'ratoi'. Did you mean 'ratio'"):
        simulate(value_plan(tmp_path, COLUMN.get, readout="ratoi"))
    with pytest.raises(InputError, match="nuclear_ratio needs a channel with role: nuclei"):
        offline_run(small_plan(channels=[GFP], readout="nuclear_ratio"), tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_a_readout_runs_in_real_time_where_results_lag(tmp_path):
    timing = {"stage_mm_per_s": 1e6, "visit_s": 0, "switch_s": 0}
    plan = dose(tmp_path, timing=timing, channels=[GFP | {"exposure_ms": 1}], stop={"ec50_fold": 3})

    session = Session(plan, tmp_path / "s", real_time=True, report=False).run()

    assert session.dose_response["status"][0] == "ok"
    assert verify(session.folder).mismatch is None

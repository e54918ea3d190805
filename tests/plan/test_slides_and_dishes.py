"""Chamber slides, dishes and plates of one's own."""

import numpy as np
import pytest

from nextfield.acquire import InputError, Plan, Session, open_session
from nextfield.acquire.plan import build_layout

OWN = {"rows": 2, "columns": 4, "pitch_mm": 12.5, "well_mm": 9.4}


def plan_of(plate, **keys):
    channels = [{"name": "GFP", "preset": "FITC", "exposure_ms": 100}]
    keys = {"microscope": "demo", "channels": channels, "fields_per_well": 1} | keys
    return Plan.from_mapping(keys | {"plate": plate})


def places_um(plan, field_um=100):
    layout = build_layout(plan, field_size_um=(field_um, field_um))
    return {well.name: [(site.x_um, site.y_um) for site in well.sites] for well in layout.wells}


@pytest.mark.parametrize(
    ("plate", "last", "place_um"),
    [
        ("8-well-slide", "B04", (37500, 12500)),
        ("8 well slide", "B04", (37500, 12500)),
        ("35 mm dish", "A01", (0, 0)),
        (OWN, "B04", (37500, 12500)),
        (OWN | {"pitch_mm": [12.5, 11]}, "B04", (37500, 11000)),
        ({"well_mm": 20}, "A01", (0, 0)),
    ],
)
def test_the_last_well_lies_where_the_dimensions_say(plate, last, place_um, tmp_path):
    plan = plan_of(plate)
    plan.save(tmp_path / "plan.yaml")

    assert [*places_um(plan).items()][-1] == (last, [place_um])
    assert Plan.load(tmp_path / "plan.yaml") == plan


def test_no_field_of_a_dish_leaves_its_glass():
    places = places_um(plan_of("35mm-dish", fields_per_well=60), field_um=1000)["A01"]
    assert np.hypot(*(np.abs(places) + 500).T).max() <= 5000
    with pytest.raises(InputError, match="holds"):
        places_um(plan_of("35mm-dish", fields_per_well=79), field_um=1000)


def test_a_slide_takes_its_makers_spacing_from_the_calibration_but_not_a_wrong_well():
    centres = {"A01": [1000, 2000], "A04": [37000, 2000], "B01": [1000, 12600]}
    assert places_um(plan_of("8-well-slide", calibration=centres))["B03"] == [(25000, 12600)]
    for wrong in ({"A04": [25000, 2000]}, {"B01": [13000, 12600]}, {"B01": [6000, 12600]}):
        with pytest.raises(InputError, match="these centres miss"):
            plan_of("8-well-slide", calibration=centres | wrong)


def test_a_single_row_is_placed_by_two_wells():
    row = {"columns": 6, "pitch_mm": 9, "well_mm": 3}
    plan = plan_of(row, calibration={"A01": [500, 50000], "A06": [500, 5000]})
    assert places_um(plan)["A03"] == [(500, 32000)]
    with pytest.raises(InputError, match="at least two wells"):
        plan_of(row, calibration={"A01": [500, 50000]})


@pytest.mark.parametrize(
    ("plate", "cause"),
    [
        (OWN | {"pitch_mm": 12500}, "are in mm"),
        (OWN | {"pitch_mm": 9}, "would overlap"),
        (OWN | {"pitch_mm": None}, "as pitch_mm"),
        (OWN | {"colums": 3}, "Did you mean 'columns'"),
        (OWN | {"rows": 33}, r"plate\.rows"),
        ("4-well-slide", "describe yours"),
    ],
)
def test_a_plate_that_cannot_be_is_refused_with_the_cause(plate, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(plate)


def test_a_session_on_ones_own_plate_is_reported_and_opens_again(tmp_path):
    synthetic = {"classes": ["nucleus", "er"], "shape": [128, 128]}
    plan = plan_of(OWN, specimen={"synthetic": synthetic}, allow_for_focus=False)
    folder = Session(plan, tmp_path / "run").run().folder
    session = open_session(folder)

    assert (session.plan.plate, len(session.calls)) == (plan.plate, 8)
    assert session.state.started.format == 3
    assert "2 × 4" in (folder / "report.html").read_text(encoding="utf-8")

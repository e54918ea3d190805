"""The plans of `nextfield demo`."""

from ..plan import Plan
from ..specimens import SyntheticPlate, open_specimen


def dose_demo_plan() -> Plan:
    """Four compounds in duplicate: their curves are steep, shallow, cut short and flat."""
    return Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": {"replicates": 2, "cells_per_field": 8, "variation": 0.6}},
            "plate": "96-well",
            "plate_name": "Dose demo",
            "fields_per_well": 9,
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
            ],
            "conditions": {"by": ["compound"], "dose": "dose"},
            "readout": "nuclear_ratio",
        }
    )


def time_demo_plan(*, doses: bool = False) -> Plan:
    """Two hours in which a protein enters the nucleus after a stimulus, and may leave it again."""
    plate = {"cells_per_field": 12, "variation": 0.6, "empty_fields": 0, "bleaching": 0.02}
    plate["single_cells"] = {"step": 0.15, "dividing": 0.15}
    plate |= {"replicates": 2 if doses else 3, "controls_per_class": 0, "response": {"flat": 0.4}}
    return Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": plate | ({} if doses else {"classes": ["cytoplasm"]})},
            "plate": "96-well" if doses else "24-well",
            "exclude": ["C01-H12"] if doses else [],
            "plate_name": "Time demo",
            "fields_per_well": 1,
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
            ],
            "conditions": {"by": ["compound"], "dose": "dose" if doses else None},
            "readout": "nuclear_ratio",
            "unit": "cell",
            "time": {"duration_s": 7200, "visits": 12, "stimulus_s": 600},
        }
    )


def survey_demo_plan() -> Plan:
    """A plate on which one close field in ten holds a cell, under lenses that are 12 µm apart."""
    plate = {"cells_per_field": 0.1, "classes": ["nucleus", "golgi", "mitochondria"]}
    return Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": plate, "mounting": {"offsets_um": {"40x": [10, -6]}}},
            "plate": "24-well",
            "plate_name": "Survey demo",
            "objective": "40x",
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
            ],
            "survey": {"objective": "10x", "find": "cells", "cells_per_well": 5},
            "min_cells": 3,
        }
    )


def film_demo_plan() -> Plan:
    """Twelve wells whose few transfected cells are found at 10x, and then filmed at 40x."""
    plate = {"cells_per_field": 1.5, "transfected": 0.2, "variation": 0.6, "controls_per_class": 0}
    return Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": plate | {"replicates": 3, "classes": ["cytoplasm"]}},
            "plate": "12-well",
            "plate_name": "Film demo",
            "objective": "40x",
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
            ],
            "survey": {"objective": "10x", "cells_per_well": 4},
            "cells_where": {"intensity.GFP.cytoplasm": [0.6, None]},
            "conditions": {"by": ["compound"]},
            "readout": "nuclear_ratio",
            "time": {
                "duration_s": 7200,
                "visits": 10,
                "stimulus_s": 600,
                "pause_for_stimulus": True,
            },
        }
    )


def campaign_demo_plans() -> list[Plan]:
    """Three plates of one library. No plate has a control of the Golgi."""
    classes = ["nucleus", "nucleoli", "er", "mitochondria", "golgi"]
    plans = []
    for number in (1, 2, 3):
        plate = {"seed": number, "classes": classes, "weights": {"golgi": 0.4}}
        plan = Plan.from_mapping(
            {
                "microscope": "demo",
                "specimen": {"synthetic": plate},
                "plate": "48-well",
                "plate_name": f"Plate {number}",
                "fields_per_well": 9,
                "channels": [{"name": "GFP", "preset": "FITC", "exposure_ms": 300}],
            }
        )
        specimen = open_specimen(plan)
        assert isinstance(specimen, SyntheticPlate)
        controls = {well: name for well, name in specimen.controls.items() if name != "golgi"}
        plans.append(plan.with_changes(labels=controls))
    return plans


def demo_plan() -> Plan:
    """A synthetic plate on the demo rig, with a slow reference channel that few wells need."""
    return Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": {"seed": 0}},
            "plate": "96-well",
            "fields_per_well": 9,
            "channels": [
                {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"},
                {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
                {"name": "LAMP1", "preset": "Cy5", "exposure_ms": 1000, "role": "reference"},
            ],
        }
    )

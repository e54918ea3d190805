"""Small plans for tests that need a specimen."""

import numpy as np
import tifffile

from nextfield.acquire.plan import Plan

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 200}
DNA = {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"}
MARKER = {"name": "LAMP1", "preset": "Cy5", "exposure_ms": 200, "role": "reference"}


def plan_for(specimen, folder=".", **keys):
    """A 96-well plan with one channel, unless `keys` say otherwise.

    Copies of the controls would triple the time of these small runs, so a test asks for them.
    """
    usual = {"microscope": "demo", "plate": "96-well", "channels": [GFP]}
    usual["allow_for_focus"] = "cells" in specimen
    return Plan.from_mapping({**usual, "specimen": specimen, **keys}, folder)


def filmed_plan(burst=None, **keys):
    """One small field of cells that wander and divide. One's brief event sets off a burst."""
    cells = {"dividing": 0.3, "responding": 0, "events": 3, "warning_s": 12, "event_s": 10}
    plate = {"seed": 0, "classes": ["cytoplasm"], "controls_per_class": 0, "empty_fields": 0}
    plate |= {"shape": [128, 128], "cells_per_field": 8, "variation": 0.5, "single_cells": cells}
    burst = {"when": "change", "frames": 6, "interval_ms": 2000, "most": 1} | (burst or {})
    usual = {
        "plate": "6-well",
        "exclude": ["A02-A03", "B01-B03"],
        "fields_per_well": 1,
        "channels": [GFP, DNA],
        "readout": "nuclear_ratio",
        "time": {"duration_s": 100, "interval_s": 10, "burst": burst},
    }
    return plan_for({"synthetic": plate, "pixel_size_um": 1.0}, **usual | keys)


def recorded_plan(folder, **options):
    """The path of a plan for one recorded picture of a few cells, saved with tifffile's options."""
    rows, columns = np.indices((96, 96)) % 32 - 16
    noise = np.random.default_rng(0).poisson(100, (96, 96))
    pixels = noise + 2000 * (np.hypot(rows, columns) < 7)
    tifffile.imwrite(folder / "a.tif", pixels.astype(np.uint16), **options)
    (folder / "images.csv").write_text("well,field,channel,path\nA01,0,GFP,a.tif\n")
    plan_for({"images": "images.csv"}, folder, labels={"A01": "spots"}).save(folder / "plan.yaml")
    return folder / "plan.yaml"


def metaseries(pixel_size_um, state="on", **more):
    """The description that MetaMorph and an ImageXpress give a TIFF."""
    properties = {
        "spatial-calibration-state": state,
        "spatial-calibration-x": pixel_size_um,
        "spatial-calibration-y": pixel_size_um,
        "spatial-calibration-units": "um",
        **more,
    }
    props = "".join(f'<prop id="{k}" type="string" value="{v}"/>' for k, v in properties.items())
    return f"<MetaData><PlaneInfo>{props}</PlaneInfo></MetaData>"

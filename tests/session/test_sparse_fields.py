"""Runs on wells that hold one nucleus, or only dust."""

import numpy as np
import pandas as pd
import pytest
import tifffile

from nextfield.acquire import Plan
from support.nuclei import photograph, scattered
from support.runs import offline_run


@pytest.mark.parametrize(("nuclei", "quality"), [(0, "empty"), (1, "ok")])
def test_a_dusty_well_is_counted_rightly(nuclei, quality, tmp_path):
    rng = np.random.default_rng(0)
    image = photograph(scattered(nuclei, 4, 256, rng)[0], "16 bits", "dust", rng)
    tifffile.imwrite(tmp_path / "a.tif", image)
    index = {"well": "A01", "field": 0, "channel": ["GFP", "DNA"], "path": "a.tif"}
    pd.DataFrame(index).to_csv(tmp_path / "images.csv", index=False)
    channels = [
        {"name": "GFP", "preset": "FITC", "exposure_ms": 100, "role": "pattern"},
        {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
    ]
    keys = {"microscope": "demo", "specimen": {"images": "images.csv"}, "plate": "96-well"}
    plan = Plan.from_mapping(keys | {"channels": channels, "strategy": "scan"}, tmp_path)

    session = offline_run(plan, tmp_path / "run").run()

    well = session.calls.set_index("well").loc["A01"]
    assert set(session.images["quality"]) == {quality}
    assert well["cells"] == 1 if nuclei else well["status"] == "no cells"

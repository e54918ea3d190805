"""Simulated dose series, as tables of cells whose true curves are known."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from nextfield.acquire.plan import Plan

DOSES = np.append(0, 3.0 ** np.arange(11) / 10)
KINDS = ("full", "shallow", "flat", "partial")
FAULTS = ("bell", "toxic", "bell", "toxic")
FIELDS = 6


def dose_plate(
    folder: Path, seed: int, kinds: tuple[str, ...] = KINDS
) -> tuple[Plan, pd.DataFrame]:
    """Four compounds at twelve doses in duplicate, and each one's kind and true EC50.

    A response spans 0.6 to 1.4, up or down. Cells scatter about it with heavy tails by 0.3 to 0.8,
    fields by 0.1 and wells by 0.03 to 0.1, and each dose is pipetted with an error of 5%.
    """
    rng, cells, layout, truth = np.random.default_rng(seed), [], [], []
    cell_sd, well_sd, each = rng.uniform(0.3, 0.8), rng.uniform(0.03, 0.1), rng.uniform(6, 30)
    for number, kind in enumerate(kinds):
        low, high = (DOSES[-1] / 2, 1.5 * DOSES[-1]) if kind == "partial" else (3, 200)
        ec50 = np.exp(rng.uniform(np.log(low), np.log(high if kind in KINDS else 20)))
        hill = rng.uniform(0.5, 0.8) if kind == "shallow" else rng.uniform(1, 2.5)
        span = rng.choice([-1, 1]) * rng.uniform(0.6, 1.4) * (kind != "flat")
        truth.append((f"compound {number}", kind, ec50))
        for row in "ABCDEFGH"[2 * number : 2 * number + 2]:
            for column, dose in enumerate(DOSES, 1):
                well, given = f"{row}{column:02d}", dose * rng.lognormal(0, 0.05) + 1e-12
                response = expit(hill * np.log(given / ec50))
                response *= expit(2 * np.log(1500 / given)) if kind == "bell" else 1
                dies = kind == "toxic" and dose == DOSES[-1]
                centre = span * (0.2 if dies else response) + rng.normal(0, well_sd)
                layout.append((well, f"compound {number}", dose))
                for field in range(FIELDS):
                    noise = cell_sd * rng.standard_t(4, rng.poisson(each * (0.15 if dies else 1)))
                    cells += [(well, field, value) for value in centre + rng.normal(0, 0.1) + noise]
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(cells, columns=["well", "field", "ratio"]).to_csv(
        folder / "cells.csv", index=False
    )
    pd.DataFrame(layout, columns=["well", "compound", "dose"]).to_csv(
        folder / "layout.csv", index=False
    )
    keys = {
        "microscope": "demo",
        "specimen": {"cells": "cells.csv"},
        "plate": "96-well",
        "fields_per_well": FIELDS,
        "channels": [{"name": "GFP", "preset": "FITC", "exposure_ms": 300}],
        "conditions": {"file": "layout.csv", "by": ["compound"], "dose": "dose"},
        "readout": "ratio",
    }
    return Plan.from_mapping(keys, folder), pd.DataFrame(
        truth, columns=["compound", "kind", "truth"]
    )

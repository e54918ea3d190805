"""The plates on which single cells are followed, and the truth of their tracks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial import KDTree
from scipy.special import expit

from nextfield.acquire import Plan, RunState
from nextfield.acquire.offline import measure_plate
from nextfield.acquire.offline.parallel import workers
from nextfield.acquire.specimens.synthetic.geometry import NUCLEUS_RADIUS_UM
from nextfield.acquire.specimens.synthetic.living import Colony

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 100}
DNA = {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"}
WELLS = [f"{row}{column:02d}" for row in "ABCDEFGH" for column in range(1, 13)]


def synthetic_plan(wells: int, plate: Mapping[str, Any], pixel_size_um: float, **keys: Any) -> Plan:
    """So many wells with one field each, in which the nuclear ratio of each cell is followed."""
    usual = {"classes": ["cytoplasm"], "controls_per_class": 0, "empty_fields": 0}
    return Plan.from_mapping(
        {
            "microscope": "demo",
            "specimen": {"synthetic": usual | dict(plate), "pixel_size_um": pixel_size_um},
            "plate": "96-well",
            "exclude": WELLS[wells:],
            "fields_per_well": 1,
            "channels": [GFP, DNA],
            "allow_for_focus": False,
            "readout": "nuclear_ratio",
            "unit": "cell",
        }
        | keys
    )


def simulate(plan: Plan, **keys: Any) -> RunState:
    with workers(jobs=1) as run_all:
        return measure_plate(plan, run_all=run_all).simulate(**keys)


def with_true_cells(state: RunState, tracks: pd.DataFrame, colony: Colony) -> pd.DataFrame:
    """One field's tracks, with the `true` cell in whose nucleus each row lies, or 0."""
    site = state.layout.well(tracks["well"].iloc[0]).sites[tracks["field"].iloc[0]]
    corner_um = (site.x_um, site.y_um) - np.divide(state.started.optics.field_size_um, 2)
    tracks = tracks.assign(true=0)
    for time_s, rows in tracks.groupby("time_s"):
        places_um = colony.places_at(time_s)
        tree = KDTree([(place.real, place.imag) for place in places_um.values()])
        distances_um, nearest = tree.query(rows[["x_um", "y_um"]] - corner_um)
        numbers = np.array([*places_um])[nearest]
        tracks.loc[rows.index, "true"] = np.where(distances_um < NUCLEUS_RADIUS_UM, numbers, 0)
    return tracks


def in_view(state: RunState, colony: Colony, time_s: float) -> set[int]:
    """The cells whose nuclei lie wholly within the picture."""
    width_um, height_um = state.started.optics.field_size_um
    return {
        number
        for number, at in colony.places_at(time_s).items()
        if min(at.real, at.imag, width_um - at.real, height_um - at.imag) > NUCLEUS_RADIUS_UM
    }


def table_plan(folder: Path, cells: pd.DataFrame, time: Mapping[str, Any]) -> Plan:
    cells.to_csv(folder / "cells.csv", index=False)
    keys = {"microscope": "demo", "specimen": {"cells": "cells.csv"}, "plate": "96-well"}
    keys |= {"channels": [GFP], "readout": "ratio", "unit": "cell", "time": dict(time)}
    return Plan.from_mapping(keys, folder)


def named_cells(
    rng: np.random.Generator, responds: np.ndarray, times_s: np.ndarray, hardship: str
) -> np.ndarray:
    """Cells × times. Responses are about 1 high, and half risen about 25 minutes after 600 s."""
    count = len(responds)
    half_s = 600 + rng.lognormal(np.log(1500), 0.5, (count, 1))
    sizes = responds[:, None] * rng.lognormal(0, 0.2, (count, 1))
    values = rng.normal(0, 0.3, (count, 1)) + sizes * expit((times_s - half_s) / 150)
    noise = rng.normal(size=values.shape)
    if hardship == "outliers":
        noise = rng.standard_t(4, values.shape)
    values += 0.15 * rng.lognormal(0, 0.25, (count, 1)) * noise
    if hardship == "slow noise":  # It has a standard deviation of 0.2, and lasts for ten visits.
        steps = rng.normal(0, 0.2 * np.sqrt(1 - 0.9**2), (count, 50 + len(times_s)))
        values += lfilter([1], [1, -0.9], steps)[:, 50:]
    if hardship == "half lost early":
        lost_s = np.where(rng.random((count, 1)) < 0.5, rng.uniform(600, 3000, (count, 1)), np.inf)
        values[times_s > lost_s] = np.nan
    return values


def long_table(wells: int, cells: int, times_s: np.ndarray) -> pd.DataFrame:
    """Cells without names, which wander about the nodes of a grid. Half of them respond."""
    rng = np.random.default_rng(0)
    side = int(np.ceil(np.sqrt(cells)))
    homes_um = 26.0 * np.array(np.divmod(np.arange(cells), side))[:, :, None]
    parts = []
    for well in WELLS[:wells]:
        steps_um = rng.normal(0, 2.0, (2, cells, len(times_s)))
        x_um, y_um = (homes_um + lfilter([1], [1, -0.8], steps_um)).round(1).reshape(2, -1)
        values = named_cells(rng, rng.random(cells) < 0.5, times_s / times_s[-1] * 7200, "")
        columns = {"x_um": x_um, "y_um": y_um, "ratio": values.round(3).ravel()}
        part = pd.DataFrame({"well": well, "field": 0, "time_s": np.tile(times_s, cells)} | columns)
        parts.append(part.sample(frac=1, random_state=rng))
    return pd.concat(parts)

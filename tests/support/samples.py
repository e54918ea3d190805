"""Plates of generated cells, in which each well holds exactly what a test asks for."""

from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from nextfield.acquire.offline import measure_plate, workers
from nextfield.acquire.results.tables import with_plate_map
from nextfield.models.blocks import Block
from support.specimens import plan_for

FEATURES = 24
WELLS = [f"{row}{column:02d}" for column in range(1, 9) for row in "ABCDEF"]
"""A 48-well plate, down the columns."""


def look(number, strength=3.0):
    """The mean of a pattern. Patterns 0 to 5 each raise four features of their own."""
    return strength * (np.arange(FEATURES) // 4 == number)


def cell_plan(folder, contents, *, cells=8, fields=5, wells=WELLS, seed=0, **keys):
    """`contents(well)` lists the means among which a well's cells take turns.

    `cells` is the number in each field, or a function of the well.
    """
    rng, parts = np.random.default_rng(seed), []
    for well in wells:
        count = fields * (cells(well) if callable(cells) else cells)
        means = np.array(contents(well), float)
        values = means[np.arange(count) % len(means)] + rng.normal(size=(count, FEATURES))
        table = pd.DataFrame((values + 0.1 * rng.normal(size=FEATURES)).round(3)).add_prefix("f")
        parts.append(table.assign(well=well, field=np.arange(count) * fields // max(count, 1)))
    folder.mkdir(parents=True, exist_ok=True)
    pd.concat(parts).to_csv(folder / "cells.csv", index=False)
    usual = {"plate": "48-well", "fields_per_well": fields}
    return plan_for({"cells": "cells.csv"}, folder, **usual | keys)


def layout_of(folder, name="layout.csv", **columns):
    """A plate map with these columns, each of which maps wells to their entries."""
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(folder / name, index_label="well")
    return folder / name


def value_plan(
    folder, centre, *, cells=10, fields=4, wells=WELLS, seed=0, noise=(0.3, 0.08, 0.05), **keys
):
    """Cells with one number, `ratio`. `noise` is that between cells, fields and wells."""
    rng, rows = np.random.default_rng(seed), []
    for well in wells:
        own = centre(well) + rng.normal(0, noise[2])
        for field in range(fields):
            values = rng.normal(
                own + rng.normal(0, noise[1]), noise[0], cells(well) if callable(cells) else cells
            )
            rows += [(well, field, value) for value in values.round(4)]
    folder.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows, columns=["well", "field", "ratio"]).to_csv(folder / "cells.csv", index=False)
    usual = {"plate": "48-well", "fields_per_well": fields, "readout": "ratio"}
    return plan_for({"cells": "cells.csv"}, folder, **usual | keys)


def course_plan(
    folder, curve, *, wells=WELLS[:4], step_s=20, cells=8, fields=1, noise=0.1, seed=0, **keys
):
    """A recording of `ratio`, whose true value is `curve(well, times_s)`."""
    time = keys.setdefault("time", {"duration_s": 3600, "visits": 12})
    rng, times_s = np.random.default_rng(seed), np.arange(0, time["duration_s"] + step_s, step_s)
    rows = pd.MultiIndex.from_product(
        [wells, range(fields), times_s, range(cells)], names=["well", "field", "time_s", "cell"]
    ).to_frame(index=False)
    true = np.concatenate(
        [curve(w, own["time_s"].to_numpy(float)) for w, own in rows.groupby("well", sort=False)]
    )
    folder.mkdir(parents=True, exist_ok=True)
    rows.assign(ratio=rng.normal(true, noise).round(4)).to_csv(folder / "cells.csv", index=False)
    usual = {"plate": "48-well", "fields_per_well": fields, "readout": "ratio"}
    return plan_for({"cells": "cells.csv"}, folder, **usual | keys)


def rise(times_s, half_s, width_s=60):
    return expit((times_s - half_s) / width_s)


def moving_plan(folder, halves_s, **keys):
    """Cells that turn from pattern 0 to 1 around each well's time. Four controls keep theirs."""
    rng, parts, labels = (
        np.random.default_rng(0),
        [],
        dict(zip(WELLS, ["out", "in"] * 2, strict=False)),
    )
    halves_s = {well: 1e9 if name == "out" else -1e9 for well, name in labels.items()} | halves_s
    for (well, half_s), time_s in product(halves_s.items(), range(0, 1201, 20)):
        moved = rng.random(12) < rise(time_s, half_s, 30)
        values = np.where(moved[:, None], look(1), look(0)) + rng.normal(size=(12, FEATURES))
        parts.append(
            pd.DataFrame(values[:, :10].round(2))
            .add_prefix("f")
            .assign(well=well, field=0, time_s=time_s, cell=range(1, 13))
        )
    folder.mkdir(parents=True, exist_ok=True)
    pd.concat(parts).to_csv(folder / "cells.csv", index=False)
    usual = {"plate": "48-well", "labels": labels, "time": {"duration_s": 1200, "visits": 12}}
    return plan_for({"cells": "cells.csv"}, folder, **usual | keys)


def simulate(plan, strategy=None, **keys):
    with workers(jobs=1) as run_all:
        return measure_plate(plan, run_all=run_all).simulate(strategy, **keys)


def calls_of(state):
    return state.goal.results().tables["calls"].set_index("well")


def hits_table(state):
    return with_plate_map(state, state.goal.results().tables["hits"])


def block_of(values, signal=np.nan, *, per_cell=True, name="GFP"):
    values = np.asarray(values, np.float32)
    count, columns = len(values), tuple(f"f{i}" for i in range(values.shape[1]))
    centres = np.full((count, 2), np.nan, np.float32)
    signal = np.broadcast_to(np.float32(signal), count)
    return Block(name, columns, values, per_cell, count, np.arange(count) + 1, centres, signal)


def wandering_plan(folder, halves_s, *, cells=12, step_um=1.5, named=False, **keys):
    """Cells with places, which wander. `halves_s` has the times at which a well's first ones rise.

    The table has a frame every 10 s. Its column `true` tells the cells apart, for scoring.
    """
    rng, parts = np.random.default_rng(0), []
    time = keys.setdefault("time", {"duration_s": 600, "interval_s": 60})
    times_s = np.arange(0, time["duration_s"] + 10, 10)
    homes_um = 60.0 * np.array(np.divmod(np.arange(cells), 4))[:, :, None]
    for well, own_s in halves_s.items():
        half_s = np.r_[own_s, np.full(cells - len(own_s), 1e9)][:, None]
        steps_um = rng.normal(0, step_um / 6**0.5, (2, cells, len(times_s)))
        x_um, y_um = (homes_um + steps_um.cumsum(axis=2)).round(2).reshape(2, -1)
        ratio = rng.normal(rise(times_s, half_s, 5), 0.04).round(3).ravel()
        columns = {"x_um": x_um, "y_um": y_um, "ratio": ratio}
        columns["cell" if named else "true"] = np.repeat(np.arange(cells) + 1, len(times_s))
        part = pd.DataFrame({"well": well, "field": 0, "time_s": np.tile(times_s, cells)} | columns)
        parts.append(part.sample(frac=1, random_state=rng))
    folder.mkdir(parents=True, exist_ok=True)
    pd.concat(parts).to_csv(folder / "cells.csv", index=False)
    usual = {"plate": "48-well", "readout": "ratio", "unit": "cell"}
    return plan_for({"cells": "cells.csv"}, folder, **usual | keys)

"""Made-up campaigns: one with an odd plate, and a large one of cell tables."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from campaign_runs import Truth, expected_of, store, truth_of
from limits import Figure, at_most
from scipy import ndimage

from nextfield.acquire import Campaign, Plan, Session, combine
from nextfield.acquire.offline import measure_plate, workers
from nextfield.acquire.specimens import SyntheticPlate, write_plate

GFP = {"name": "GFP", "preset": "FITC", "exposure_ms": 300}
PATTERNS = ["nucleus", "nucleoli", "er", "golgi", "mitochondria"]
BRIGHTNESS, BLUR_PX, CELL_SIZE = 0.4, 1.2, 1.35
"""How the odd plate differs."""
WELLS = [f"{row}{column:02d}" for row in "ABCDEFGHIJKLMNOP" for column in range(1, 25)]
CLASSES, FEATURES, FIELDS, CELLS = 8, 60, 3, 6
"""Of the large campaign. Its last class has no control."""


def odd_plans(out: Path, seed: int) -> tuple[list[Plan], list[Truth]]:
    """Five synthetic plates, of which the third is dimmer, softer, and has larger cells."""
    plans, truths = [], []
    for number in range(5):
        plate = {"seed": 5 * seed + number, "classes": PATTERNS, "cells_per_field": 2}
        plate["shape"] = [160, 160]
        keys = {"plate": "48-well", "fields_per_well": 6, "channels": [GFP]}
        plan = Plan.from_mapping({"microscope": "demo", "specimen": {"synthetic": plate}, **keys})
        specimen = SyntheticPlate(plan)
        truths.append({w: name for w, name in specimen.truth.items() if w not in specimen.controls})
        plans.append(plan)
    plans[2] = Plan.load(write_plate(plans[2], out))
    truths[2] = truth_of(out)
    rng = np.random.default_rng(seed)
    for file in sorted((out / "images").iterdir()):
        pixels = tifffile.imread(file).astype(float)
        glass = np.percentile(pixels, 5)
        larger = ndimage.zoom(pixels, CELL_SIZE, order=1)[: pixels.shape[0], : pixels.shape[1]]
        light = BRIGHTNESS * np.maximum(ndimage.gaussian_filter(larger, BLUR_PX) - glass, 0)
        tifffile.imwrite(file, rng.poisson(glass + light).astype(np.uint16))
    return plans, truths


def table_plan(out: Path, number: int) -> tuple[Plan, Truth]:
    """A plate of 384 wells as a cell table, with a shift of its own."""
    centres = np.random.default_rng(0).normal(0, 0.35, (CLASSES, FEATURES))
    rng = np.random.default_rng(number + 1)
    classes = rng.choice(CLASSES, len(WELLS), p=[*[0.14] * (CLASSES - 1), 0.02])
    controls = 2 * (CLASSES - 1)
    classes[:controls] = np.arange(controls) // 2
    means = centres[classes] + rng.normal(0, 0.1, (len(WELLS), FEATURES))
    values = np.repeat(means + rng.normal(0, 0.2, FEATURES), FIELDS * CELLS, axis=0)
    table = pd.DataFrame((values + rng.normal(size=values.shape)).round(3)).add_prefix("f")
    table["well"] = np.repeat(WELLS, FIELDS * CELLS)
    table["field"] = np.arange(len(table)) // CELLS % FIELDS
    out.mkdir()
    table.to_csv(out / "cells.csv", index=False)
    names = [*zip(WELLS, (f"class {k}" for k in classes), strict=True)]
    keys = {"plate": "384-well", "fields_per_well": FIELDS, "labels": dict(names[:controls])}
    keys |= {"microscope": "demo", "specimen": {"cells": "cells.csv"}, "channels": [GFP]}
    return Plan.from_mapping(keys, out), dict(names[controls:])


def large_figures(scratch: Path, plates: int) -> Iterator[Figure]:
    """Times are the processor's, so that other work on the machine does not count."""
    truth, sessions = {}, []
    with workers(jobs=1) as run_all:
        for number in range(plates):
            plan, truth[f"p{number}"] = table_plan(scratch / f"table-{number}", number)
            state = measure_plate(plan, run_all=run_all).simulate({"name": "scan", "fields": 2})
            sessions.append(store(state, scratch / f"p{number}"))
    combine(sessions, scratch / "large")
    campaign = Campaign(scratch / "large")
    group = max(campaign.groups, key=lambda one: len(one.wells))
    began_s = time.process_time()
    campaign.label_group(group, f"class {CLASSES - 1}")
    yield Figure("large, seconds for an answer", time.process_time() - began_s, at_most(10))
    wrong, expected = expected_of(campaign.calls, truth)
    yield Figure("large, % wrong", wrong)
    yield Figure("large, % expected", expected, (wrong - 3, wrong + 3))

    plan, _ = table_plan(scratch / "table-next", plates)
    began_s = time.process_time()
    with Session(plan, scratch / "next", campaign=campaign.folder, report=False) as session:
        session.step()
        yield Figure("large, seconds to start a plate", time.process_time() - began_s, at_most(5))
    with workers(jobs=1) as run_all:
        plate = measure_plate(plan.with_changes(campaign=campaign.folder), run_all=run_all)
    began_s = time.process_time()
    decisions = len(plate.simulate().progress.decisions)
    each_ms = 1000 * (time.process_time() - began_s) / decisions
    yield Figure("large, ms for a decision", each_ms, at_most(50))
    most_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield Figure("large, GB of memory", most_gb, at_most(2))

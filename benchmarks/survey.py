"""A survey against blind close fields, the aim after `calibrate`, and targets in real pictures.

python benchmarks/survey.py DATA [sparse rare aim real dense] [--seeds N] [--quick]

DATA holds `bbbc013`. Every time includes the survey, and 20 s for the change of objective.
"""

import argparse
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from limits import ANY, Figure, at_least, at_most, fact, hold, show
from skimage.filters import threshold_otsu
from skimage.io import imread
from skimage.measure import label

from nextfield.acquire import Plan, Session, calibrate, open_session
from nextfield.acquire.specimens import open_specimen

CHANNELS = [
    {"name": "GFP", "preset": "FITC", "exposure_ms": 300, "role": "pattern"},
    {"name": "DNA", "preset": "DAPI", "exposure_ms": 100, "role": "nuclei"},
]
TURNED = {"turn_deg": 90, "mirrored": True, "offsets_um": {"40x": [24, -18]}}


@dataclass(frozen=True)
class Trial:
    data: Path
    scratch: Path
    seeds: int
    quick: bool

    def run(self, plan: Plan) -> Session:
        return Session(plan, out=tempfile.mkdtemp(dir=self.scratch), report=False).run()

    def plan(self, synthetic: dict[str, Any], mounting: Any = None, **keys: Any) -> Plan:
        usual = {"classes": ["nucleus", "golgi", "mitochondria"], "controls_per_class": 1}
        specimen = {"synthetic": usual | synthetic, "mounting": mounting or {}}
        plate = {"plate": "6-well" if self.quick else "24-well", "objective": "40x"}
        rest = {"microscope": "demo", "channels": CHANNELS, "allow_for_focus": False}
        return Plan.from_mapping({"specimen": specimen} | plate | rest | keys)


def true_cells(session: Session) -> Iterator[tuple[str, int, list[tuple[complex, str]]]]:
    """Each close field that was taken, and the cells that it really shows."""
    sheet: Any = open_specimen(session.plan)
    fields = session.images.drop_duplicates(["well", "field"])
    for well, field, x_um, y_um in fields[["well", "field", "x_um", "y_um"]].to_numpy():
        yield well, field, sheet.cells_in(well, (x_um, y_um))


def sparse(trial: Trial) -> Iterator[Figure]:
    """Five cells in each well, where one close field in twenty holds any."""
    rows = []
    for seed in range(trial.seeds):
        plate = {"seed": seed, "cells_per_field": 0.05}
        until = {"name": "scan-until-cells", "cells": 5}
        survey = {"objective": "10x", "find": "cells", "cells_per_well": 5}
        plans = {
            "survey": trial.plan(plate, survey=survey, strategy=until),
            "blind": trial.plan(plate, fields_per_well=1000, strategy=until),
        }
        for name, plan in list(plans.items())[: 1 if trial.quick else None]:
            session = trial.run(plan)
            enough = (session.calls["cells"] >= 5).mean()
            rows.append((name, session.summary["seconds"], enough))
    means = pd.DataFrame(rows, columns=["how", "seconds", "wells with five"]).groupby("how").mean()
    show("sparse", means)
    yield Figure("sparse, wells with five", means.loc["survey", "wells with five"], at_least(0.8))
    if not trial.quick:
        sooner = means.loc["blind", "seconds"] / means.loc["survey", "seconds"]
        yield Figure("sparse, times sooner", sooner, at_least(3.4))


def rare(trial: Trial) -> Iterator[Figure]:
    """Ten cells a well of a class that 3% have. The controls teach it.

    The blind search is given perfect sight: it ends a well at the tenth true cell in its fields.
    """
    rows = []
    for seed in range(trial.seeds):
        weights = {"golgi": 3, "cytoplasm": 48.5, "nucleus": 48.5}
        plate = {"seed": seed, "classes": [*weights], "weights": weights, "per_cell": True}
        survey = {"objective": "10x", "find": "golgi", "cells_per_well": 10}
        labels = {"A01": "golgi", "A02": "cytoplasm", "A03": "nucleus"}
        session = trial.run(trial.plan(plate, survey=survey, unit="cell", labels=labels))
        sheet: Any = open_specimen(session.plan)
        targets = session.targets.query("well not in @labels")
        right = [
            min(sheet.cells_in(well, (x_um, y_um)), key=off_centre, default=(0, ""))[1] == "golgi"
            for well, x_um, y_um in targets[["well", "x_um", "y_um"]].to_numpy()
        ]
        blind = trial.plan(plate, unit="cell", labels=labels, fields_per_well=1000)
        seconds = session.summary["seconds"], blind_search_s(trial, blind, [*labels])
        rows.append((*seconds, np.mean(right), sum(right) / targets["well"].nunique()))
    survey_s, blind_s, right, each = np.mean(rows, axis=0)
    times = f"{survey_s:.0f} s against {blind_s:.0f} s"
    yield Figure(
        "rare, times sooner", blind_s / survey_s, ANY if trial.quick else at_least(5), times
    )
    least = 0.85 if trial.quick else 0.92
    yield Figure("rare, targets of the class", right, at_least(least), f"{each:.1f} a well")


def off_centre(cell: tuple[complex, str]) -> float:
    """In pixels, along the further axis."""
    away = cell[0] - (127.5 + 127.5j)
    return max(abs(away.real), abs(away.imag))


def blind_search_s(trial: Trial, plan: Plan, controls: list[str]) -> float:
    """The fields that the wells need, at the seconds that a field of a short scan takes."""
    session = trial.run(plan.with_changes(strategy="scan", stop={"seconds": 40}))
    sheet: Any = open_specimen(plan)
    fields = 0
    for well in (one for one in session.layout.wells if one.name not in controls):
        found = 0
        for site in well.sites:
            cells = sheet.cells_in(well.name, (site.x_um, site.y_um))
            # A nucleus, 14 µm wide, must lie whole in the field.
            found += sum(cell[1] == "golgi" and off_centre(cell) < 100 for cell in cells)
            fields += 1
            if found >= 10:
                break
    return fields * session.images["seconds"].iloc[::2].diff().median()


def aim(trial: Trial) -> Iterator[Figure]:
    """A camera that is turned by 90° and mirrored, and objectives that are 30 µm apart."""
    inside, lost = [], []
    for seed in range(trial.seeds):
        survey = {"objective": "10x", "find": "cells", "cells_per_well": 5}
        plate = {"seed": seed, "cells_per_field": 0.1}
        plan = trial.plan(plate, TURNED, survey=survey, strategy="scan")
        session = trial.run(plan.with_changes(alignment=calibrate(plan).alignment))
        counts = session.targets.groupby(["well", "field"]).size()
        inside += [
            min(map(off_centre, cells), default=np.inf) <= 64
            for well, field, cells in true_cells(session)
            if counts[well, field] == 1
        ]
        lost += (session.targets["status"] != "found").tolist()
    yield Figure(
        "aim, single targets in the middle half",
        np.mean(inside),
        at_least(0.95),
        f"of {len(inside)}",
    )
    yield Figure("aim, targets wrongly said to have moved or gone", np.mean(lost), at_most(0.05))


def real(trial: Trial) -> Iterator[Figure]:
    """BBBC013, binned 4 × 4. A target is real if it lies on the whole picture's Otsu mask."""
    folder = trial.data.resolve() / "bbbc013"
    wells = pd.read_csv(folder / "wells.csv").iloc[:: 12 if trial.quick else 1]
    pictures = [
        (well, 0, name, folder / f"{well}_{name}.png")
        for well in wells["well"]
        for name in ("GFP", "DNA")
    ]
    table = trial.scratch / "images.csv"
    pd.DataFrame(pictures, columns=["well", "field", "channel", "path"]).to_csv(table, index=False)
    plan = trial.plan(
        {},
        specimen={"images": str(table)},
        plate="96-well",
        readout="nuclear_ratio",
        strategy="scan",
        survey={"objective": "10x", "find": "cells", "cells_per_well": 20},
    )
    session = trial.run(plan)
    survey, hits = open_session(session.folder / "survey"), []
    step_um = session.state.started.optics.pixel_size_um
    for well, own in session.targets.groupby("well"):
        picture, site = imread(folder / f"{well}_DNA.png"), survey.layout.well(str(well)).sites[0]
        nuclei = label(picture > threshold_otsu(picture))
        away_px = (own[["y_um", "x_um"]].to_numpy() - (site.y_um, site.x_um)) / step_um
        rows, columns = np.rint(away_px + (np.array(picture.shape) - 1) / 2).astype(int).T
        found = nuclei[rows, columns]
        hits += ((found > 0) & (np.bincount(nuclei.ravel())[found] >= 30)).tolist()
    details = f"of {len(hits)}; {session.summary['survey']['imaged']}"
    yield Figure("real, targets on a nucleus", np.mean(hits), at_least(0.92), details)


def dense(trial: Trial) -> Iterator[Figure]:
    """It must warn where blind fields are about as quick, and only there."""
    survey, warned = {"objective": "10x", "find": "cells", "cells_per_well": 5}, {}
    for cells in (0.1, 4) if trial.quick else (0.1, 0.5, 1, 2, 4):
        until = {"name": "scan-until-cells", "cells": 5}
        session = trial.run(trial.plan({"cells_per_field": cells}, survey=survey, strategy=until))
        blind = trial.plan({"cells_per_field": cells}, fields_per_well=1000, strategy=until)
        warned[cells] = any("does not pay" in note for note in session.summary["notes"])
        if not trial.quick:
            ratio = session.summary["seconds"] / trial.run(blind).summary["seconds"]
            name = f"dense, {cells} cells a field, time over blind fields'"
            yield Figure(name, ratio, details="warned" * warned[cells])
    yield fact("dense, warned at 4 cells a field and not at 0.1", warned[4] and not warned[0.1])


def main() -> None:
    parts = {part.__name__: part for part in (sparse, rare, aim, real, dense)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="one seed, six wells and no rival")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        seeds = 1 if options.quick else options.seeds
        trial = Trial(options.data, Path(scratch), seeds, options.quick)
        hold(figure for name in options.parts for figure in parts[name](trial))


if __name__ == "__main__":
    main()

"""Single cells over time: their links, the responding share, real cells, and a long run.

python benchmarks/single_cells.py PLATES [links movie shares hard_shares traces long] [--quick]

PLATES holds `movie-0` and `traces-N` for each seed N. Only those two parts need it.
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from course import seeds_of, true_means
from kills import COMMAND, kill_past
from limits import Figure, at_least, at_most, fact, hold, unless_overloaded
from single_cell_plates import (
    WELLS,
    in_view,
    long_table,
    named_cells,
    simulate,
    synthetic_plan,
    table_plan,
    with_true_cells,
)

from nextfield.acquire import Plan, RunState, open_session
from nextfield.acquire.events import Decided, Imaged
from nextfield.acquire.offline import measure_plate
from nextfield.acquire.offline.schedules import run_schedule
from nextfield.acquire.specimens import SyntheticPlate
from nextfield.acquire.specimens.synthetic.living import Colony

SHARES = (0.0, 0.3, 0.7)


def links_plan(seed: int, visits: int) -> Plan:
    """A third of a nucleus between visits, a drift, and a division in one cell of 50 a visit."""
    cells = {"step": 1 / 3, "drift": 0.1, "dividing": visits / 50}
    plate = {"seed": seed, "shape": [448, 448], "cells_per_field": 100, "single_cells": cells}
    time = {"duration_s": 300 * (visits - 1), "interval_s": 300}
    return synthetic_plan(1, plate | {"variation": 0.6}, 0.9, time=time)


def score_links(state: RunState, colony: Colony) -> Counter[str]:
    """A link is right if both of its ends lie in the same true cell."""
    tracks = with_true_cells(state, state.goal.results().tables["tracks"], colony)
    before = tracks.groupby("track")[["true", "time_s"]].shift()
    is_link = before["true"].notna()
    is_right = is_link & (before["true"] == tracks["true"]) & (tracks["true"] > 0)
    tally = Counter(made=int(is_link.sum()), right=int(is_right.sum()))
    found = {*zip(tracks["true"][is_right], tracks["time_s"][is_right], strict=True)}
    ends = tracks.groupby("track")["true"].last()
    firsts = tracks.dropna(subset="parent").groupby("track").first()
    families = {(ends[parent], *sorted(own["true"])) for parent, own in firsts.groupby("parent")}
    true_families = {
        mother: (mother, *(n for n, life in colony.lives.items() if life.mother == mother))
        for mother in {life.mother for life in colony.lives.values()} - {0}
    }
    tally["false divisions"] = len(families - {*true_families.values()})
    for earlier_s, later_s in pairwise(np.unique(tracks["time_s"])):
        earlier, later = (in_view(state, colony, time_s) for time_s in (earlier_s, later_s))
        tally.update(visits=1, cells=len(later), true=len(earlier & later))
        tally["found"] += sum((cell, later_s) in found for cell in earlier & later)
        for mother in earlier & true_families.keys():
            if later.issuperset(true_families[mother][1:]):
                tally.update(divisions=1, divided=int(true_families[mother] in families))
    return tally


def links(_: Path, quick: bool) -> Iterator[Figure]:
    tally = Counter[str]()
    for seed in range(1 if quick else 10):
        plan = links_plan(seed, 8 if quick else 16)
        colony = SyntheticPlate(plan).colony("A01", 0)
        assert colony is not None
        tally += score_links(simulate(plan), colony)
    cells = f"{tally['cells'] / tally['visits']:.0f} cells in view"
    right = tally["right"] / tally["made"]
    yield Figure("links, right of those made", right, at_least(0.98), f"{tally['made']}; {cells}")
    yield Figure(
        "links, true ones made", tally["found"] / tally["true"], at_least(0.98 - quick / 50)
    )
    yield Figure(
        "links, divisions found",
        tally["divided"] / tally["divisions"],
        at_least(0.75 if quick else 0.9),
        f"of {tally['divisions']}, beside {tally['false divisions']} false ones",
    )


def followed_to_the_end(state: RunState) -> tuple[int, int]:
    """Of the first frame's nuclei that stay in view: how many reach the last, and of how many.

    Nobody has tracked these by hand. One counts as having left if its track ends within half a
    nucleus of the picture's edge. A mother goes on in her daughters.
    """
    tracks = state.goal.results().tables["tracks"]
    optics = state.started.optics
    sizes_px = [
        one.stats.get("own_nucleus_px", np.nan) for one in state.events if one.kind == "measured"
    ]
    margin_um = np.nanmedian(sizes_px) * optics.pixel_size_um / 2
    followed = stayed = 0
    for well, own in tracks.groupby("well"):
        site = state.layout.well(str(well)).sites[0]
        founders = {}
        for track, parent in own.groupby("track")["parent"].first().items():
            founders[track] = founders.get(parent, track)
        own = own.assign(founder=own["track"].map(founders)).sort_values("round")
        ends = own.groupby("founder").last().loc[own["track"][own["round"] == 0]]
        away_um = abs(ends[["x_um", "y_um"]] - np.array([site.x_um, site.y_um]))
        has_left = (away_um > np.divide(optics.field_size_um, 2) - margin_um).any(axis=1)
        is_followed = ends["round"] == own["round"].max()
        followed += int(is_followed.sum())
        stayed += int((is_followed | ~has_left).sum())
    return followed, stayed


def movie(plates: Path, quick: bool) -> Iterator[Figure]:
    plan = Plan.load(plates / "movie-0" / "plan.yaml")
    wells = {"exclude": ["B03", "C02", "C03"]} if quick else {}
    state = simulate(plan.with_changes(unit="cell", allow_for_focus=False, **wells))
    followed, stayed = followed_to_the_end(state)
    yield Figure(
        "movie, followed to the last frame", followed / stayed, at_least(0.85), f"of {stayed}"
    )


def _of_shares(case: str, share: float, wells: pd.DataFrame, quick: bool) -> Iterator[Figure]:
    """`wells` has the rows of `kinetics.csv`, and the `true` share of each one's own cells."""
    errors = 100 * (wells["responding"] - wells["true"])
    holds = (wells["responding_low"] <= share) & (share <= wells["responding_high"])
    name = f"{case}, {share:.0%} respond"
    about = f"{errors.mean():+.1f} on average, in {len(wells)} wells"
    about += f" of {wells['followed_cells'].mean():.0f} cells"
    yield Figure(f"{name}, points off", errors.abs().mean(), at_most(5), about)
    yield Figure(f"{name}, interval holds", holds.mean(), at_least(0.75 if quick else 0.9))


def shares(_: Path, quick: bool) -> Iterator[Figure]:
    """From pictures, on plates whose wells all have one share. A fifth of the cells is lost."""
    for share in SHARES[1:2] if quick else SHARES:
        rows = []
        for seed in range(3, 4 if quick else 7):  # The constants were set on the seeds before.
            cells = {"step": 0.2, "dividing": 0.2, "lost": 0.2, "responding": share}
            plate = {"seed": seed, "shape": [256, 256], "cells_per_field": 40, "variation": 0.6}
            plate |= {"single_cells": cells, "response": {"flat": 0}}
            time = {"duration_s": 3300, "interval_s": 300, "stimulus_s": 450}
            plan = synthetic_plan(1 if quick else 8, plate, 1.0, time=time)
            wells = simulate(plan).goal.results().tables["kinetics"]
            colonies = (SyntheticPlate(plan).colony(well, 0) for well in wells["well"])
            sizes = [
                [one.size for one in colony.responses.values()] for colony in colonies if colony
            ]
            rows.append(wells.assign(true=[np.mean(np.array(own) > 0) for own in sizes]))
        yield from _of_shares("shares", share, pd.concat(rows), quick)


def hard_shares(_: Path, quick: bool) -> Iterator[Figure]:
    """From tables of named cells, whose noise can pass for a response or which are lost early."""
    times_s = np.arange(0, 7201, 300)
    for hardship in ("half lost early", "slow noise", "outliers")[: 1 if quick else None]:
        for share in SHARES[2:] if quick else SHARES:
            rows = []
            for seed in range(1 if quick else 10):
                rng = np.random.default_rng(seed)
                responds = rng.random(6 * 200) < share
                keys = [WELLS[:6], range(200), times_s]
                cells = pd.MultiIndex.from_product(keys, names=["well", "cell", "time_s"])
                values = named_cells(rng, responds, times_s, hardship).ravel()
                cells = cells.to_frame(index=False).assign(field=0, ratio=values.round(3)).dropna()
                time = {"duration_s": 7200, "interval_s": 300, "stimulus_s": 600}
                with tempfile.TemporaryDirectory() as folder:
                    state = simulate(table_plan(Path(folder), cells, time))
                wells = state.goal.results().tables["kinetics"]
                rows.append(wells.assign(true=responds.reshape(6, -1).mean(axis=1)))
            yield from _of_shares(hardship, share, pd.concat(rows), quick)


def traces(plates: Path, quick: bool) -> Iterator[Figure]:
    """Each cell's answer from 24 visits is held against that from all 288 frames."""
    errors: dict[str, list[float]] = {"well": [], "cell": []}
    folders = seeds_of(plates, "traces", quick)[:3]
    for folder in folders:
        truth = true_means(folder)
        for unit, own in errors.items():
            plate = measure_plate(folder / "plan.yaml", changes={"unit": unit})
            own.append(run_schedule(plate, truth, "expected-error", 24)["wrong"])
    worse = np.mean(errors["cell"]) - np.mean(errors["well"])
    yield Figure(
        "traces, error added to the wells' curves", worse, at_most(0), f"{errors['well'][0]:.4f}"
    )
    plan = Plan.load(folders[0] / "plan.yaml").with_changes(unit="cell")
    few = simulate(plan).goal.results().tables["cell_kinetics"]
    has_answer = few["status"].isin(["changing", "flat"])[few["in_share"]]
    yield Figure(
        "traces, cells with kinetics", few["peak"].notna().mean(), at_least(0.9), f"{len(few)}"
    )
    yield Figure("traces, cells from the start that are changing or flat", has_answer.mean())
    if quick:
        return
    every = {"duration_s": 86100, "interval_s": 300, "stimulus_s": 0}
    whole = simulate(plan.with_changes(time=every)).goal.results().tables["cell_kinetics"]
    both = few.merge(whole, on=["well", "field", "track"]).query("in_share_x")
    changes = both[["peak_x", "peak_y"]].to_numpy() - both[["baseline_x", "baseline_y"]].to_numpy()
    yield Figure("traces, correlation of the changes", np.corrcoef(changes.T)[0, 1], at_least(0.8))
    late_s = (both["half_s_x"] - both["half_s_y"]).dropna().abs()
    yield Figure("traces, median seconds between the halfway times", late_s.median(), at_most(600))


def long(_: Path, quick: bool) -> Iterator[Figure]:
    wells, visits = (3, 20) if quick else (96, 100)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        cells = long_table(wells, 200, 600 * np.arange(visits))
        plan = table_plan(folder, cells, {"duration_s": 600 * (visits - 1), "interval_s": 600})
        plan.save(folder / "plan.yaml")
        marks = []
        alone = simulate(plan, watch=lambda _, event: marks.append((event, time.thread_time())))
        # From an image, through its cells' links, to the next decision.
        images_s = [at for event, at in marks if isinstance(event, Imaged)]
        decisions_s = [at for event, at in marks if isinstance(event, Decided)]
        took_ms = 1000 * np.subtract(decisions_s[1:], images_s[:-1])
        yield Figure(
            "long, ms of a decision at the 99th percentile",
            np.quantile(took_ms, 0.99),
            unless_overloaded(at_most(50)),
            f"median {np.median(took_ms):.0f}, longest {took_ms.max():.0f}",
        )
        began_s = time.process_time()
        wanted = alone.goal.results().tables["tracks"]
        yield Figure("long, seconds for the results", time.process_time() - began_s)
        if quick:  # The tests kill and resume a small run.
            return
        size = sum(len(one.model_dump_json()) for one in alone.events)
        arguments = ["run", str(folder / "plan.yaml"), "--out", str(folder / "s")]
        yield fact("long, killed", kill_past(arguments, folder / "s" / "log.jsonl", size // 2, 0))
        subprocess.run(
            [*COMMAND, "resume", str(folder / "s")], stdout=subprocess.DEVNULL, check=True
        )
        tracks = open_session(folder / "s").tracks
        yield fact("long, the same tracks", tracks.equals(wanted.astype(tracks.dtypes)))


def main() -> None:
    parts = {part.__name__: part for part in (links, movie, shares, hard_shares, traces, long)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plates", type=Path)
    parser.add_argument("parts", nargs="*", default=[*parts])
    parser.add_argument("--quick", action="store_true", help="one seed, and few wells and visits")
    options = parser.parse_args()
    hold(figure for name in options.parts for figure in parts[name](options.plates, options.quick))


if __name__ == "__main__":
    main()

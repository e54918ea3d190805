"""What a campaign saves, and whether its confidence is true.

    python benchmarks/campaign.py CAMPAIGNS [--cases library,large] [--seeds 3] [--cache DIR]

CAMPAIGNS is a folder of make_campaigns.py. The cases `odd` and `large` make their own plates.
Each plate is simulated in memory from the campaign's model, and then added to the campaign.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from campaign_plates import large_figures, odd_plans
from campaign_runs import expected_of, run_plate, scored, truth_of
from limits import ANY, Figure, at_least, at_most, hold

from nextfield.acquire import Campaign
from nextfield.acquire.offline import MeasuredPlate, measure_plate, workers

LATER = slice(2, None)
"""The plates that are scored, which are the third to the fifth."""
LIMITS = {
    "library": (190, 1.5),
    "patients": (300, 20),
    "labelled": (300, 12),
    "batches": (350, None),
}
"""The most seconds a plate, and percent wrong. `batches` is held to each plate alone."""
LABELS = 20
SCANS = (
    [{"name": "scan", "fields": fields} for fields in (1, 2, 3, 4, 6, 8)],
    [{"name": "scan-until-confident", "confidence": one} for one in (0.8, 0.9, 0.95, 0.99)],
)
"""Each kind of scan, from its shortest setting to its longest."""
CASES = (*LIMITS, "unnamed", "odd", "large")


def measured(plans: list, cache: Path | None, *, ahead: bool = True) -> list[MeasuredPlate]:
    with workers(jobs=1) as run_all:
        return [measure_plate(plan, cache=cache, run_all=run_all, ahead=ahead) for plan in plans]


def honesty(case: str, wrong: float, expected: float) -> Figure:
    room = max(3, wrong / 4)
    return Figure(f"{case}, % expected", expected, (wrong - room, wrong + room))


def best_scan(plates: list[MeasuredPlate], truths: list, models: list, wrong: float) -> float:
    """The seconds of the shortest scan that is no more wrong than this, or else of the longest."""
    found = []
    for settings in SCANS:
        for strategy in settings:
            rows = [
                scored(plate.simulate(strategy, model=model), truth)
                for plate, truth, model in zip(plates, truths, models, strict=True)
            ]
            seconds, its_wrong, _ = np.mean(rows, axis=0)
            found.append((False, seconds) if its_wrong <= wrong else (True, -seconds))
            if its_wrong <= wrong:
                break
    return abs(min(found)[1])


def of_real_cells(case: str, options: argparse.Namespace, scratch: Path) -> Iterator[Figure]:
    rows, finals, later, truths, models = [], [], [], [], []
    for seed in range(options.seeds):
        source = options.campaigns / f"{'patients' if case == 'labelled' else case}-{seed}"
        folders = sorted(source.glob("p*"))
        plates = measured([folder / "plan.yaml" for folder in folders], options.cache)
        campaign = Campaign.create(scratch / f"{case}-{seed}")
        truth = {folder.name: truth_of(folder) for folder in folders}
        for number, (name, plate) in enumerate(zip(truth, plates, strict=True)):
            state = run_plate(campaign, name, plate)
            for _ in range(LABELS * (case == "labelled" and number < LATER.start)):
                questions = campaign.questions(10**6)
                well = questions.loc[questions["plate"] == name, "well"].iloc[0]
                campaign.label(name, well, truth[name][well])
            if number >= LATER.start:
                rows.append(scored(state, truth[name]))
                later.append(plate)
                truths.append(truth[name])
                models.append(campaign.folder / name / "inputs" / "model.npz")
        finals.append(expected_of(campaign.calls, truth))
    seconds, wrong, expected = np.mean(rows, axis=0)
    most_s, most_wrong = LIMITS[case]
    if case != "labelled":
        alone = np.mean([scored(p.simulate(), t) for p, t in zip(later, truths, strict=True)], 0)
        yield Figure(f"{case}, each plate alone, seconds", alone[0])
        yield Figure(f"{case}, each plate alone, % wrong", alone[1])
        most_wrong = most_wrong or alone[1]
    yield Figure(f"{case}, seconds a plate", seconds, at_most(most_s))
    yield Figure(f"{case}, % wrong", wrong, at_most(most_wrong))
    yield honesty(case, wrong, expected)
    final_wrong, final_expected = np.mean(finals, axis=0)
    yield Figure(f"{case}, all five called again, % wrong", final_wrong)
    yield honesty(f"{case}, all five called again", final_wrong, final_expected)
    if options.scans and case != "labelled":
        single_s = best_scan(later, truths, [None] * len(later), wrong)
        limits = at_least(2) if case == "library" else ANY
        details = f"{single_s:.0f} s"
        yield Figure(f"{case}, best scan over the campaign", single_s / seconds, limits, details)
        yield Figure(
            f"{case}, best scan with its model, s", best_scan(later, truths, models, wrong)
        )


def of_unnamed(options: argparse.Namespace, scratch: Path) -> Iterator[Figure]:
    rows = []
    for seed in range(options.seeds):
        folders = sorted((options.campaigns / f"unnamed-{seed}").glob("p*"))
        campaign = Campaign.create(scratch / f"unnamed-{seed}")
        plates = measured([folder / "plan.yaml" for folder in folders], options.cache)
        for folder, plate in zip(folders, plates, strict=True):
            run_plate(campaign, folder.name, plate)
        truth = {folder.name: truth_of(folder) for folder in folders}
        wells = zip(campaign.calls["plate"], campaign.calls["well"], strict=True)
        is_golgi = np.array([truth[plate].get(well) == "golgi" for plate, well in wells])
        groups = campaign.calls.loc[is_golgi, "novel_group"].value_counts()
        campaign.label_group(int(groups.index[0]), "golgi")
        golgi = campaign.calls.loc[is_golgi]
        is_right = (golgi["call"] == "golgi") & golgi["status"].isin(["called", "labelled"])
        plates_called = golgi.loc[is_right, "plate"].nunique()
        shares = 100 * groups.iloc[0] / is_golgi.sum(), 100 * is_right.mean()
        rows.append((*shares, plates_called, *expected_of(campaign.calls, truth)))
    grouped, called, plates_called, wrong, expected = np.mean(rows, axis=0)
    yield Figure("unnamed, % of the Golgi in one group", grouped, at_least(90))
    yield Figure("unnamed, % of it called after one answer", called, at_least(90))
    yield Figure("unnamed, plates on which it is called", plates_called, at_least(5))
    yield Figure("unnamed, % wrong after that", wrong)
    yield honesty("unnamed", wrong, expected)


def of_odd_plate(options: argparse.Namespace, scratch: Path) -> Iterator[Figure]:
    """The third of five synthetic plates has another brightness, blur and cell size."""
    odd, later = [], {True: [], False: []}
    for seed in range(options.seeds):
        plans, truths = odd_plans(scratch / f"odd-plates-{seed}", seed)
        plates = measured(plans, options.cache, ahead=False)
        for has_odd in (True, False):
            campaign = Campaign.create(scratch / f"odd-{seed}-{has_odd}")
            for number, (plate, truth) in enumerate(zip(plates, truths, strict=True), 1):
                if number == 3 and not has_odd:
                    continue
                state = run_plate(campaign, f"p{number}", plate)
                if number > 3:
                    later[has_odd].append(scored(state, truth))
                if number == 3:
                    odd.append(state.goal.results().tables["calls"])
                    odd[-1] = (
                        odd[-1].assign(truth=odd[-1]["well"].map(truth)).dropna(subset="truth")
                    )
    calls = pd.concat(odd)
    is_wrong = 100 * (calls["call"] != calls["truth"])
    is_called = calls["status"] == "called"
    yield Figure("odd plate, % of its wells called", 100 * is_called.mean())
    yield Figure("odd plate, % of those wrong", is_wrong[is_called].mean(), at_most(3))
    yield honesty("odd plate", is_wrong.mean(), 100 * (1 - calls["confidence"].fillna(0).mean()))
    after, without = (np.mean(later[has_odd], axis=0) for has_odd in (True, False))
    for k, (name, room) in enumerate((("seconds", without[0] / 20), ("% wrong", 1))):
        details = f"{without[k]:.4g} without it"
        yield Figure(
            f"odd plate, later ones' {name}", after[k], at_most(without[k] + room), details
        )


def figures(options: argparse.Namespace) -> Iterator[Figure]:
    for case in options.cases.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            if case == "large":
                yield from large_figures(Path(scratch), options.plates)
            elif case in ("unnamed", "odd"):
                yield from (of_odd_plate if case == "odd" else of_unnamed)(options, Path(scratch))
            else:
                yield from of_real_cells(case, options, Path(scratch))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaigns", type=Path)
    parser.add_argument("--cases", default=",".join(CASES), help=f"any of {', '.join(CASES)}")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plates", type=int, default=100, help="those of the case `large`")
    parser.add_argument("--no-scans", dest="scans", action="store_false")
    parser.add_argument("--cache", type=Path, help="a folder for the measured features")
    hold(figures(parser.parse_args()))

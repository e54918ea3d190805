"""The default stop, beside the shortest fixed scan that is as accurate, and how its gains held.

    python benchmarks/stopping.py PLATES [--seeds 10] [--quick] [cho] [hela] [hela@A] [slow] ...

PLATES holds a folder <plate>-<seed> for each public plate, and the campaigns of make_campaigns.py,
of which the first plate is run. `@A` and `@B` give a plate the timing of a modelled rig. `slow` is
the synthetic plate on which only a slow reference channel tells two classes apart.
"""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from limits import Figure, at_least, at_most, hold
from plates import RIG_TIMINGS, Scored, scanned, slow_reference
from running import measured, parse

from nextfield.acquire import RunState
from nextfield.acquire.events import Decided, Event, Measured
from nextfield.acquire.ledger.effort import Effort
from nextfield.acquire.offline import workers
from nextfield.acquire.quantities.wells import WellCalls
from nextfield.acquire.risks.track_record import Record

LIMITS = {
    "cho": (110, 0.6),
    "bbbc013": (180, 1.5),
    "hela": (260, 2.8),
    "mitocheck": (550, 10),
    "library": (350, 2),
    "patients": (620, 38),
    "batches": (600, 38),
    "slow": (400, 2),
}
"""The most seconds, under the plan's own timing, and the greatest percentage of wells wrong."""
PUBLIC = ("cho", "bbbc013", "hela", "mitocheck", "library", "patients")
Row = dict[str, float]


@dataclass
class Gains:
    """Watches a run, and sums what its further images of unknown wells were to gain, and did.

    Attributes
    ----------
    at_face_value, corrected
        The predicted gains, before and after the run's own discount.
    true
        The fall in those wells' Brier loss, against their true classes.
    """

    truth: Mapping[str, str]
    at_face_value: float = 0.0
    corrected: float = 0.0
    true: float = 0.0
    _before: dict[str, float] = field(default_factory=dict)

    def __call__(self, state: RunState, event: Event) -> None:
        if isinstance(event, Decided) and "leading" in event.notes and event.well in self.truth:
            record = Record.from_notes(event.notes)
            assert record.awaited is not None
            self.at_face_value += record.awaited.gain
            self.corrected += record.awaited.gain * record.credit
            self._before[event.well] = self._loss(state, event.well)
        elif isinstance(event, Measured) and event.well in self._before:
            self.true += self._before.pop(event.well) - self._loss(state, event.well)

    def _loss(self, state: RunState, well: str) -> float:
        calls = state.goal.findings[state.parts.classifier]
        assert isinstance(calls, WellCalls)
        belief = calls.belief
        index = state.progress.index[well]
        novelty = belief.novelty.chance[index]
        is_true = np.array(belief.classes) == self.truth[well]
        return float(((belief.proba[index] * (1 - novelty) - is_true) ** 2).sum() + novelty**2)


def load(options: argparse.Namespace, name: str, seed: int) -> Scored:
    if name == "slow":
        return measured(options, slow_reference(seed), ahead=False)
    folder = options.plates / f"{name}-{seed}"
    return measured(options, folder / "p1" if (folder / "p1").is_dir() else folder)


def default_stop(scored: Scored, rig: str) -> tuple[Row, RunState]:
    truth = pd.Series(scored.truth).drop(list(scored.controls), errors="ignore")
    gains = Gains(truth.to_dict())
    state = scored.plate.simulate(watch=gains, **({"timing": RIG_TIMINGS[rig]} if rig else {}))
    calls = state.goal.results().tables["calls"].set_index("well").loc[truth.index]
    is_wrong = calls["call"] != truth
    is_called = calls["status"] == "called"
    row = {
        "seconds": state.progress.seconds,
        "wrong": 100 * is_wrong.mean(),
        "expected": 100 * (1 - calls["confidence"].fillna(0).mean()),
        "called": 100 * is_called.mean(),
        "called but wrong": 100 * (is_called & is_wrong).sum() / max(is_called.sum(), 1),
        "gain at face value": gains.at_face_value,
        "gain corrected": gains.corrected,
        "true gain": gains.true,
    }
    return row, state


def scans(scored: Scored, state: RunState) -> Iterator[Row]:
    """Each fixed scan, of the pattern or of every channel, with the same classifier and timing."""
    layout = state.layout
    progress = state.progress
    every = [*progress.channels.values()]
    for channels in [[state.plan.pattern]] + [every] * (len(every) > 1):
        for fields in range(1, min(max(len(well.sites) for well in layout.wells), 12) + 1):
            effort = Effort.of_scan(layout.snake(), channels, fields)
            belief = scanned(scored, fields, [channel.name for channel in channels])
            calls = pd.Series(np.take(belief.classes, belief.proba.argmax(axis=1)), belief.wells)
            calls = calls.where(belief.seen)
            wrong = np.mean([calls[well] != name for well, name in scored.truth.items()])
            seconds = progress.costs.of_effort(effort, progress.image_ms())
            yield {"fields": fields, "channels": len(channels), "s": seconds, "wrong": 100 * wrong}


def run(options: argparse.Namespace, part: str, seed: int) -> tuple[Row, list[Row]]:
    name, _, rig = part.partition("@")
    scored = load(options, name, seed)
    row, state = default_stop(scored, rig)
    return row, [*scans(scored, state)] if scored.plate.analyses else []


def best_scan(rows: list[Row], wrong: float) -> Figure:
    """The shortest scan whose mean error is no greater or, if there is none, the most accurate."""
    means = pd.DataFrame(rows).groupby(["fields", "channels"]).mean().reset_index()
    as_good = means[means["wrong"] <= wrong + 1e-9]
    best = as_good.nsmallest(1, "s") if len(as_good) else means.nsmallest(1, "wrong")
    [scan] = best.to_dict("records")
    details = f"{scan['fields']} fields in {scan['channels']} channels, {scan['wrong']:.1f}% wrong"
    return Figure("the best scan, seconds", scan["s"], details=details)


def figures(options: argparse.Namespace, part: str) -> Iterator[Figure]:
    one_job = argparse.Namespace(**vars(options) | {"jobs": 1})
    with workers(jobs=options.jobs) as run_all:
        runs = run_all([partial(run, one_job, part, seed) for seed in range(options.seeds)])
    table = pd.DataFrame([row for row, _ in runs])
    means = table.mean()
    name, _, rig = part.partition("@")
    most_s, most_wrong = LIMITS[name]
    if options.quick:
        most_s *= 1.25
        most_wrong += 2.5
    limits = {"wrong": at_most(most_wrong)} | ({} if rig else {"seconds": at_most(most_s)})
    for column, mean in means.items():
        its = {"limits": limits[column]} if column in limits else {}
        yield Figure(f"{part}, {column}", mean, details=f"± {table[column].sem():.2g}", **its)
    yield Figure(f"{part}, seeds with at most 2% wrong", (table["wrong"] <= 2).sum())
    # One plate's few wrong wells scatter widely about their expected number.
    gap = max(2, means["wrong"] / 3) + 2 * options.quick
    yield Figure(f"{part}, expected less wrong", means["expected"] - means["wrong"], (-gap, gap))
    if rows := [row for _, of_scans in runs for row in of_scans]:
        scan = best_scan(rows, means["wrong"])
        yield Figure(f"{part}, {scan.name}", scan.value, details=scan.details)
        # Where wells differ as much as classes do, a short scan is as accurate.
        is_known_loss = name in ("patients", "batches")
        least = at_least(0.4 if options.quick or is_known_loss else 0.9)
        yield Figure(f"{part}, times sooner than that scan", scan.value / means["seconds"], least)


if __name__ == "__main__":
    on_rigs = [f"{name}@{rig}" for rig in RIG_TIMINGS for name in PUBLIC]
    chosen = parse(__doc__, [*LIMITS, *on_rigs])
    hold(figure for part in chosen.parts for figure in figures(chosen, part))

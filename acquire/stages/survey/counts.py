"""What a survey counted. Unlike the cells that it chose, these are a fair sample of each well."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from ....models.stats.proportions import Proportion, share_interval
from ....models.survey import fair_weights
from ...ledger import Ledger
from ...parts import CALLED, Classified, Findings, Step
from ...plan import ClassShares, Find, WellCount, WellShare, name_key
from ...quantities.cells import CellCalls
from .targets import counted_novelty


def count_wells(
    ledger: Ledger, calls: Classified, cells: pd.DataFrame, *, is_gated: bool
) -> dict[str, WellCount]:
    """From the table of the cells that were seen, which under a gate has only those within it."""
    inside = cells["well"].value_counts().to_dict()
    rates = {}
    if isinstance(calls, CellCalls) and calls.pool.model.belief().trained > 1:
        rates = {name: calls.pool.model.error_rates(k) for k, name in enumerate(calls.classes)}
    counted: dict[str, list[int]] = {well: [] for well in ledger.wells}
    for (well, _), count in ledger.outcomes.counts.items():
        counted[ledger.wells[well]].append(count)
    lit = cells.loc[cells["weight"] > 0]
    groups, called = lit.groupby("well").indices, lit["call"].notna().to_numpy()
    own = {
        well: lit.iloc[rows[called[rows]]] for well, rows in groups.items() if called[rows].any()
    }
    shares = {well: _shares(its) for well, its in own.items()}
    return {
        well: WellCount(
            cells=tuple(counted[well]),
            with_signal=int(ledger.expression.lit[ledger.progress.index[well]])
            if is_gated
            else len(groups.get(well, [])),
            within_gate=inside.get(well, 0) if is_gated else None,
            shares=shares.get(well, {}),
            light_ms=float(light_ms),
            intervals={
                name: _interval(own[well], name, shares[well].get(name, 0), *its)
                for name, its in rates.items()
                if well in own
            },
        )
        for well, light_ms in zip(ledger.wells, ledger.progress.light_ms, strict=True)
    }


def class_shares(ledger: Ledger, calls: Classified, cells: pd.DataFrame, find: Find) -> ClassShares:
    """Each well's share of the wanted class, and how often the calls of that class are wrong."""
    assert isinstance(calls, CellCalls)
    number = calls.number_of(find.name)
    assert number is not None
    cells = cells.loc[(cells["weight"] > 0) & cells["call"].notna()]
    is_called = cells["call"] == calls.classes[number]
    is_named = cells["novelty"] <= 0.5
    is_sure = cells["confidence"] >= CALLED * (1 - cells["novelty"])
    is_found = (is_called & is_sure & (cells["novelty"] <= counted_novelty(find))).to_numpy(float)
    members = np.column_stack(
        [
            is_called & is_named,
            is_called & (cells["novelty"] <= 1 - CALLED),
            is_called & (cells["novelty"] < CALLED),
        ]
    )
    numbers = cells["field"].to_numpy(int)
    own_find = ledger.plan.find
    wells = {}
    for well, rows in cells.groupby("well").indices.items():
        weights = np.ones(len(rows))
        if own_find and name_key(own_find.name) == name_key(find.name):
            _, fields = np.unique(numbers[rows], return_inverse=True)
            found = np.bincount(fields, is_found[rows]).astype(float)
            weights = fair_weights(found, own_find.cells_per_well)[fields]
        share, least, most = np.average(members[rows], axis=0, weights=weights).tolist()
        wells[str(well)] = WellShare(cells=len(rows), share=share, least=least, most=most)
    sensitivity, false_rate = map(astuple, calls.pool.model.error_rates(number))
    return ClassShares(wells=wells, sensitivity=sensitivity, false_rate=false_rate)


@dataclass(frozen=True)
class CheckedShares(Step[ClassShares | None]):
    """The survey's shares of the wanted class, by what the close pictures made of its targets.

    A well's `most` is the share of its cells that could have been targets. It is multiplied by its
    targets' mean chance of being of the class, and for `least` by the part that is confirmed.
    """

    targets: Step[pd.DataFrame]

    def fit(self, findings: Findings) -> ClassShares | None:
        survey = findings.ledger.started.survey
        if survey is None or survey.shares is None:
            return None
        wells = dict(survey.shares.wells)
        targets = findings[self.targets].dropna(subset="chance")
        for well, own in targets.groupby("well"):
            chances = own["chance"].to_numpy(float)
            if (seen := wells.get(str(well))) and well not in findings.ledger.controls:
                share = seen.most * float(chances.mean())
                least = min(seen.most * float((chances >= CALLED).mean()), share)
                wells[str(well)] = seen.model_copy(update={"share": share, "least": least})
        return survey.shares.model_copy(update={"wells": wells})


def with_checked_shares(
    counts: Mapping[str, WellCount], shares: ClassShares | None, name: str
) -> dict[str, WellCount]:
    """The survey's counts, with these shares of the class `name` and their intervals."""
    counts = dict(counts)
    if shares is None:
        return counts
    rates = Proportion(*shares.sensitivity), Proportion(*shares.false_rate)
    for well, one in shares.wells.items():
        if (count := counts.get(well)) is None:
            continue
        known = next((key for key in count.intervals if name_key(key) == name_key(name)), name)
        called = Proportion(one.least, one.cells), Proportion(one.most, one.cells)
        interval = _holding(one.share, *share_interval(*called, *rates))
        update = {
            "shares": count.shares | {known: one.share},
            "intervals": count.intervals | {known: interval},
        }
        counts[well] = count.model_copy(update=update)
    return counts


def _shares(cells: pd.DataFrame) -> dict[str, float]:
    """A novel cell counts towards no class."""
    calls, is_named = cells["call"].to_numpy(str), cells["novelty"].to_numpy() <= 0.5
    return {name: float((is_named & (calls == name)).mean()) for name in np.unique(calls).tolist()}


def _interval(
    cells: pd.DataFrame, name: str, share: float, sensitivity: Proportion, false_rate: Proportion
) -> tuple[float, float]:
    """It is widened to hold the `share` that was counted."""
    is_called, novelty = cells["call"].to_numpy() == name, cells["novelty"].to_numpy()
    least = Proportion(float((is_called & (novelty <= 1 - CALLED)).mean()), len(cells))
    most = Proportion(float((is_called & (novelty < CALLED)).mean()), len(cells))
    return _holding(share, *share_interval(least, most, sensitivity, false_rate))


def _holding(share: float, low: float, high: float) -> tuple[float, float]:
    return min(round(low, 4), share), max(round(high, 4), share)

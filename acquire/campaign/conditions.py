"""The calls of conditions, and the hits among them, from their wells on all the plates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ...models.classifier import PooledCalls, pool_calls
from ...models.constants import Screens
from ...models.stats.arrays import Flags, Floats, Ints
from ..ledger import Replicates
from ..parts import CALLED
from ..plan import Condition, Conditions, PlateMap, name_key
from ..plan.conditions import reconciled
from ..status import Status
from ..tables.conditions import condition_columns
from .calling import GIVEN, OPEN
from .kept import Digest


@dataclass(frozen=True, eq=False)
class Pooling:
    """The campaign's wells, one plate after another, as replicates.

    Attributes
    ----------
    sets
        Each well's place in `conditions`, or -1.
    own_sets
        For each plate, those places for the rows of its own `conditions.csv`.
    proba, novelty, told, given
        As `pool_calls` takes them. In a screen, the two classes are no hit and hit.
    """

    spec: Conditions
    conditions: Sequence[Condition]
    sets: Ints
    own_sets: Mapping[str, Ints]
    calls: pd.DataFrame
    classes: Sequence[str]
    proba: Floats
    novelty: Floats
    told: Flags
    given: Flags

    @classmethod
    def of(
        cls,
        digests: Mapping[str, Digest],
        calls: pd.DataFrame,
        classes: Sequence[str],
        hits: pd.DataFrame | None = None,
    ) -> Self | None:
        """From the campaign's calls or, in a screen, its hits. None without any condition."""
        spec = next(iter(digests.values())).spec
        typed = dict.fromkeys(one for digest in digests.values() for one in digest.conditions)
        if spec is None or not typed:
            return None
        rows = [*map(str, range(len(typed)))]
        agreed = reconciled(spec, dict(zip(rows, typed, strict=True)), "The plates")
        replicates = Replicates(rows, PlateMap(conditions=agreed))
        numbers = dict(zip(typed, replicates.of_well.tolist(), strict=True))
        own_sets = {
            plate: np.array([numbers[one] for one in digest.conditions], int)
            for plate, digest in digests.items()
        }
        sets = [
            np.append(own, -1)[np.minimum(digests[plate].well_conditions, len(own))]
            for plate, own in own_sets.items()
        ]
        status = calls["status"].to_numpy(str)
        novelty = np.zeros(len(calls))
        if hits is None:
            proba = (
                calls.reindex(columns=[f"p_{name}" for name in classes]).fillna(0).to_numpy(float)
            )
            novelty = calls.reindex(columns=["novelty"])["novelty"].fillna(0).to_numpy(float)
        else:
            p_hit = calls[["plate", "well"]].merge(hits, how="left").reindex(columns=["p_hit"])
            proba = np.nan_to_num(np.hstack([1 - p_hit.to_numpy(float), p_hit.to_numpy(float)]))
        given = np.isin(status, GIVEN) & (hits is None)
        told = np.isin(status, [*OPEN, *GIVEN]) & (proba.sum(axis=1) > 0)
        everywhere = np.concatenate(sets)
        told &= everywhere >= 0
        conditions = replicates.conditions
        return cls(
            spec, conditions, everywhere, own_sets, calls, classes, proba, novelty, told, given
        )

    def pooled(self, wells: Ints) -> tuple[Ints, PooledCalls]:
        """The conditions of these wells, and their calls from those wells alone."""
        sets, places = np.unique(self.sets[wells], return_inverse=True)
        return sets, pool_calls(
            self.proba[wells], self.novelty[wells], self.told[wells], self.given[wells], places
        )

    def call_rows(self, plate: str | None = None) -> pd.DataFrame:
        """The call of each condition that has one, on one plate or on all, by its place."""
        among = self.told if plate is None else self.told & self.calls["plate"].eq(plate).to_numpy()
        wells = np.flatnonzero(among)
        if not len(wells):
            return pd.DataFrame()
        sets, pooled = self.pooled(wells)
        places = np.searchsorted(sets, self.sets[wells])
        own = self.calls[["plate", "well", "call", "status", "novel_group"]].iloc[wells]

        def has(flags: Any) -> Flags:
            return np.bincount(places, flags, len(sets)) > 0

        statuses = {
            Status.REPLICATES_DISAGREE: has(pooled.disagrees),
            **{status: has(own["status"] == status) for status in GIVEN},
            Status.NOVEL: pooled.novelty > 0.5,
            Status.CALLED: (pooled.confidence >= CALLED) & (len(self.classes) > 1),
        }
        status = np.select([*statuses.values()], [*map(str, statuses)], str(Status.UNCERTAIN))
        reasons = np.full(len(sets), None)
        for place in np.flatnonzero(statuses[Status.REPLICATES_DISAGREE]):
            reasons[place] = _who_says_what(own.loc[places == place], with_plate=plate is None)
        groups = own["novel_group"].astype(float).groupby(places).agg(["min", "max"])
        is_grouped = (status == Status.NOVEL) & (groups["min"] == groups["max"]).to_numpy()
        columns = {
            "call": np.array(self.classes, object)[pooled.proba.argmax(axis=1)],
            "confidence": pooled.confidence,
            "status": status,
            "reason": reasons,
            "novel_group": np.where(is_grouped, groups["min"], np.nan),
        }
        return pd.DataFrame(columns, index=pd.Index(sets))

    def hit_rows(self, hits: pd.DataFrame) -> pd.DataFrame:
        """For each condition of a screen that was measured: whether it is a hit, and its score."""
        wells = np.flatnonzero(self.told)
        if not len(wells):
            return pd.DataFrame()
        sets, pooled = self.pooled(wells)
        places = np.searchsorted(sets, self.sets[wells])
        own = self.calls[["plate", "well"]].iloc[wells].merge(hits, how="left")
        is_control = np.bincount(places, own["status"] == Status.CONTROL) > 0
        statuses = {
            Status.CONTROL: is_control,
            Status.REPLICATES_DISAGREE: np.bincount(places, pooled.disagrees) > 0,
            Status.CALLED: pooled.confidence >= CALLED,
        }
        columns = {
            "confidence": pooled.confidence,
            "status": np.select([*statuses.values()], [*map(str, statuses)], "uncertain"),
            "hit": (pooled.proba[:, 1] > Screens.least_hit) & ~is_control,
            "p_hit": pooled.proba[:, 1],
            "score": own["score"].groupby(places).mean().to_numpy(),
        }
        return pd.DataFrame(columns, index=pd.Index(sets))

    def on_several_plates(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Those of these rows whose condition is on more than one plate, with its names."""
        size = len(self.conditions)
        plates = np.bincount(np.concatenate([*map(np.unique, self.own_sets.values())]), None, size)
        listed = self.sets >= 0
        imaged = self.calls["fields"].to_numpy()[listed] > 0
        table = pd.DataFrame(condition_columns(self.spec, self.conditions))
        table["wells"] = np.bincount(self.sets[listed], None, size)
        table["imaged"] = np.bincount(self.sets[listed], imaged, size).astype(int)
        return table.loc[plates > 1].join(rows, how="inner")

    def for_the_model(self, plates: Sequence[str]) -> dict[str, Any]:
        """The attributes of `Earlier` that have the conditions, from the wells of these plates."""
        wells = self.told & self.calls["plate"].isin(plates).to_numpy()
        return {
            "conditions": tuple(name_key(str(one)) for one in self.conditions),
            "well_conditions": self.sets[wells],
            "well_proba": self.proba[wells],
            "well_novelty": self.novelty[wells],
            "well_given": self.given[wells],
        }


def _who_says_what(wells: pd.DataFrame, *, with_plate: bool) -> str:
    names = wells["plate"] + " " + wells["well"] if with_plate else wells["well"]
    calls = wells["call"].mask(wells["status"] == Status.NOVEL, "novel")
    return "; ".join(f"{name} is {call}" for name, call in zip(names, calls, strict=True)) + "."

"""The parts that a negative class adds to a goal."""

from collections.abc import Sequence
from dataclasses import replace

from ....models.constants import Planning
from ...asking import AboutHits
from ...duties.cells import ControlCells
from ...duties.screen import ControlsScatter, DriftRevisits, SignalCheck
from ...duties.seconding import SecondReplicates
from ...duties.wells import CloserLook
from ...parts import Duty, Habits, Step, Writer
from ...plan import Plan
from ...quantities.cells import CellClasses
from ...quantities.distance import Distance
from ...quantities.wells import WellClasses
from ...quantities.wells.remembering import GroupsOnOffer
from ...risks.screen import HitsSettled, WrongHits
from ...routes.sweeps import ControlsFirst
from ...routes.tour import Tour
from ...stages.hits import Contrast, HitCall, HitsAsCalls, PoolHits
from ...stages.pooled_calls import PoolCalls
from ...stages.readout import (
    AsProfiles,
    Fields,
    ShareFields,
)
from ...tables.cells import CellTables
from ...tables.conditions import ConditionsTable, Disagreeing, OnOneWell
from ...tables.readout import ForEachReadout, ReadoutTables
from ...tables.screen import HitsTable
from ...tables.wells import CallsTable
from .. import checks
from ..parts import Parts


def with_screen(
    parts: Parts, plan: Plan, classes: WellClasses | CellClasses, fields: Sequence[Step[Fields]]
) -> Parts:
    """The hits: by the readouts' `fields` if there are any, or else by all the features."""
    distance = Distance(by_features=not fields)
    numbers = [AsProfiles(one) for one in fields]
    if not fields and isinstance(classes, CellClasses) and plan.negative:
        numbers = [AsProfiles(ShareFields(classes, plan.negative))]
    hits = HitCall(Contrast(distance, numbers), classes)
    of_wells = HitsAsCalls(hits)
    pool = PoolCalls(of_wells) if plan.conditions else None
    risk = WrongHits(hits, (PoolHits(hits),) if pool else (), every_channel=not fields)
    duties: list[Duty] = [
        SignalCheck(),
        ControlsScatter(distance, risk),
        DriftRevisits(distance, risk),
    ]
    if isinstance(classes, CellClasses) and any(readout.share for readout in plan.readouts):
        duties.insert(0, ControlCells(classes, Planning.control_cells))
    if pool:
        duties.append(SecondReplicates(pool, comes_last=True))

    writers: list[Writer] = [HitsTable(hits, pool)]
    if fields and parts.chains:
        tables = ReadoutTables(of_wells, pool, counts_answers=False)
        writers.append(ForEachReadout(parts.chains, tables, several=len(fields) > 1))
    elif pool:
        writers.append(ConditionsTable(pool))
    if pool:
        writers += [Disagreeing(pool), OnOneWell(pool)]
    if isinstance(classes, CellClasses):
        writers.append(CellTables(classes, in_closing=False))
    else:
        writers.append(CallsTable(classes, of_wells, must_differ=False))
        if not fields:
            duties.append(CloserLook(classes))
        watchers = (GroupsOnOffer(classes, of_wells),)
        parts = replace(parts, shown=of_wells, asker=AboutHits(classes, hits), watchers=watchers)
    return replace(
        parts,
        quantities=(*parts.quantities, distance),
        risk=risk,
        route=Tour(risk, HitsSettled(risk), ControlsFirst(), Habits(spends_budget=True)),
        duties=tuple(duties),
        writers=tuple(writers),
        checks=(*parts.checks, checks.negatives_are_spread),
        pooled=pool,
        hits=of_wells,
        needs_controls=True,
        every_channel=not fields,
        takes_scores=False,
    )

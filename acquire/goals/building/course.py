"""The parts of a time course, with those of a screen over time."""

from collections.abc import Mapping
from dataclasses import replace

from ...asking import AboutHits, AboutWells
from ...parts import Quantity
from ...plan import Plan
from ...quantities.column import Column, Taken
from ...quantities.distance import Distance
from ...quantities.following import Following
from ...quantities.visit_calls import LatestCalls, VisitShares
from ...quantities.wells.remembering import LatestGroupsOnOffer
from ...risks.course import NoisyVisits
from ...routes.timetable import Timetable
from ...stages.course import Corrected, Differences, Kinetics, Peaks, TimedContrast
from ...stages.hits import HitCall, HitsAsCalls
from ...stages.pooled_calls import PoolCalls
from ...stages.readout import (
    Chain,
    Design,
    Listed,
)
from ...stages.shown import CallsOrMeasured
from ...tables.conditions import Disagreeing, OnOneWell
from ...tables.course import CourseTables, Stimulus, TimedHitsTable
from ...tables.readout import ForEachReadout, ReadoutTables
from ...tables.screen import HitsTable
from ...tables.wells import CallsTable
from .. import checks
from ..parts import Parts
from .single_cells import with_single_cells


def of_course(plan: Plan) -> Parts:
    """Each well's curve and its kinetics. Without a readout, it follows a share of the cells."""
    latest = LatestCalls()
    design = Design()
    sources: dict[str, Quantity[Taken]] = {
        str(readout): Column(readout) if readout.column else VisitShares(latest, readout.share)
        for readout in plan.readouts
    } or {"share of the cells in their first class": VisitShares(latest, None)}
    followed = {name: Following(source) for name, source in sources.items()}
    values = {name: Corrected(following) for name, following in followed.items()}
    stimuli = {
        name: [
            Stimulus(kinetics, Chain.above(name, Peaks(kinetics, latest, design), design))
            for kinetics in Kinetics.of_each(one, len(plan.rhythm.stimuli_s))
        ]
        for name, one in values.items()
    }
    chains = Listed(tuple(first.peaks for first, *_ in stimuli.values()))
    risk = NoisyVisits(tuple(followed.values()))
    shown = CallsOrMeasured(latest, risk)
    curves = CourseTables(stimuli, latest, ReadoutTables(shown))
    each = ForEachReadout(chains, curves, several=len(sources) > 1)
    parts = Parts(
        unit="well",
        quantities=(design, *sources.values(), *followed.values()),
        classifier=latest,
        shown=shown,
        asker=AboutWells(latest),
        risk=risk,
        route=Timetable(risk.followed),
        writers=(each, CallsTable(latest, shown)),
        checks=(checks.of_readouts, checks.of_schedule),
        watchers=(LatestGroupsOnOffer(latest, latest.history),),
        needs_controls=False,
    )
    if plan.negative:
        parts = _as_screen(parts, plan, values, latest, curves, each)
    if plan.follows_cells:
        parts = with_single_cells(parts, plan, values, latest, design)
    return parts


def _as_screen(
    parts: Parts,
    plan: Plan,
    values: Mapping[str, Corrected],
    latest: LatestCalls,
    curves: CourseTables,
    each: ForEachReadout,
) -> Parts:
    """The hits are the answers, and the timetable still chooses the images."""
    distance = Distance(by_features=False)
    differences = Differences(values, distance, by_features=not plan.readouts)
    hits = HitCall(TimedContrast(differences), latest)
    of_wells = HitsAsCalls(hits)
    pool = PoolCalls(of_wells) if plan.conditions else None
    curves = replace(curves, peaks=ReadoutTables(of_wells, pool, counts_answers=False))
    return replace(
        parts,
        quantities=(*parts.quantities, distance),
        shown=of_wells,
        asker=AboutHits(latest, hits),
        writers=(
            TimedHitsTable(HitsTable(hits, pool), differences),
            replace(each, writer=curves),
            *([Disagreeing(pool), OnOneWell(pool)] if pool else ()),
            CallsTable(latest, of_wells, must_differ=False),
        ),
        checks=(*parts.checks, checks.negatives_are_spread),
        pooled=pool,
        hits=of_wells,
        needs_controls=True,
    )

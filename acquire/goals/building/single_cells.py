"""What a time course gains when it follows single cells: tracks, their answers, and bursts."""

from collections.abc import Mapping
from dataclasses import replace

from ...plan import Burst, Plan
from ...quantities.tracks import Tracks
from ...quantities.visit_calls import LatestCalls, VisitShares
from ...routes.bursting import Watch
from ...routes.timetable import Timetable
from ...stages.course import CellResponses, CellValues, Corrected, RespondingShares
from ...stages.readout import Chain, Design
from ...tables.course import BurstTables, CellStimulus, WithCells
from ...tables.readout import ForEachReadout
from .. import checks
from ..parts import Parts


def with_single_cells(
    parts: Parts, plan: Plan, values: Mapping[str, Corrected], latest: LatestCalls, design: Design
) -> Parts:
    """A course's parts, which have these `values` for each readout, and those for its cells."""
    assert plan.time is not None and isinstance(parts.route, Timetable)
    tracks = Tracks()
    of_cells = {name: CellValues(tracks, corrected) for name, corrected in values.items()}

    def stimulus(name: str, number: int) -> CellStimulus:
        responses = CellResponses(of_cells[name], number)
        shares = RespondingShares(responses, latest, design)
        return CellStimulus(responses, Chain.above(name, shares, design))

    numbers = range(max(len(plan.time.stimuli_s), 1))
    stimuli = {name: [stimulus(name, number) for number in numbers] for name in values}
    writers = tuple(
        replace(one, writer=WithCells(one.writer, tracks, of_cells, stimuli))
        if isinstance(one, ForEachReadout)
        else one
        for one in parts.writers
    )
    parts = replace(
        parts,
        quantities=(*parts.quantities, tracks),
        route=replace(parts.route, tracks=tracks),
        writers=writers,
    )
    if plan.time.burst is None:
        return parts
    return _with_bursts(parts, plan.time.burst, tracks, values, latest)


def _with_bursts(
    parts: Parts, burst: Burst, tracks: Tracks, values: Mapping[str, Corrected], latest: LatestCalls
) -> Parts:
    watched = tuple((name, corrected.below.source) for name, corrected in values.items())
    if name := burst.wanted_class:
        shares = VisitShares(latest, name)
        watched = ((name, shares),)
        parts = replace(parts, quantities=(*parts.quantities, shares))
    return replace(
        parts,
        duties=(*parts.duties, Watch(tracks, watched)),
        writers=(*parts.writers, BurstTables()),
        checks=(*parts.checks, checks.of_bursts),
    )

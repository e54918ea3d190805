"""The parts that readouts add to a goal."""

from collections.abc import Sequence
from dataclasses import replace

from ....models.constants import Planning
from ...duties.cells import ControlCells, LabelsForShares
from ...duties.readout import ControlsForZPrime, ControlsWithinAScan, TryAgain
from ...duties.seconding import SecondValues
from ...parts import Duty, Habits, Quantity, Step, Writer
from ...plan import Plan
from ...quantities.cells import CellClasses
from ...quantities.column import Column
from ...quantities.wells import WellClasses
from ...quantities.wells.remembering import GroupsOnOffer
from ...risks.intervals import IntervalsSettled, WideIntervals
from ...routes.sweeps import AnyReplicate, EveryWell
from ...routes.tour import Tour
from ...stages.pooled_calls import PoolCalls
from ...stages.readout import (
    Chain,
    ColumnFields,
    Design,
    EachClass,
    Fields,
    HasValue,
    LaggingFit,
    Listed,
    ShareFields,
    Summarise,
)
from ...stages.shown import CallsOrMeasured, WellsOfCells
from ...tables.cells import CellTables
from ...tables.conditions import Disagreeing
from ...tables.readout import ForEachReadout, ReadoutTables
from ...tables.wells import CallsTable
from .. import checks
from ..parts import Parts


def with_readouts(
    parts: Parts, plan: Plan, classes: WellClasses | CellClasses
) -> tuple[Parts, Sequence[Step[Fields]]]:
    """Numbers for each well, condition and dose series. The calls have no say in the imaging.

    Without a readout, they are the shares of all the classes of cells.
    """
    design = Design()
    quantities: list[Quantity] = [*parts.quantities, design]
    fields: dict[str, Step[Fields]] = {}
    for readout in plan.readouts:
        if readout.share and isinstance(classes, CellClasses):
            fields[str(readout)] = ShareFields(classes, readout.share)
        else:
            quantities.append(column := Column(readout))
            fields[str(readout)] = ColumnFields(column)
    listed = (Chain.above(name, Summarise(one, design), design) for name, one in fields.items())
    chains: Step[Sequence[Chain]] = Listed(tuple(listed))
    if not fields and isinstance(classes, CellClasses):
        chains = EachClass(classes, design)

    in_one_pass = plan.setting == "stream"
    duties: list[Duty] = [TryAgain()]
    shares = [readout.share for readout in plan.readouts if readout.share]
    if isinstance(classes, CellClasses) and (shares or not fields):
        labels = LabelsForShares(chains, next(iter(shares), "one class"))
        duties = [ControlCells(classes, Planning.control_cells), *duties, labels]
    if not in_one_pass:
        duties += [ControlsForZPrime(chains), SecondValues(chains), ControlsWithinAScan()]

    if isinstance(classes, CellClasses):
        tables = ReadoutTables(WellsOfCells(classes))
        of_calls: tuple[Writer, ...] = (CellTables(classes, in_closing=False),)
    else:
        shown = CallsOrMeasured(classes, HasValue(chains))
        pool = PoolCalls(shown) if plan.conditions else None
        tables = ReadoutTables(shown, pool)
        of_calls = (
            *([Disagreeing(pool, is_noted=False)] if pool else ()),
            CallsTable(classes, shown),
        )
        watchers = (GroupsOnOffer(classes, parts.shown),)
        parts = replace(parts, shown=shown, watchers=watchers, checks=())
    steering = LaggingFit(chains)
    risk = WideIntervals(chains, steering, in_one_pass)
    sweep = EveryWell() if in_one_pass else AnyReplicate()
    habits = Habits(may_return=not in_one_pass)
    return replace(
        parts,
        quantities=tuple(quantities),
        risk=risk,
        route=Tour(risk, IntervalsSettled(risk), sweep, habits, parts.unit == "cell"),
        duties=tuple(duties),
        writers=(ForEachReadout(chains, tables, several=len(fields) != 1), *of_calls),
        checks=(*parts.checks, checks.of_readouts, checks.of_readout_layout),
        watchers=(*parts.watchers, steering),
        pooled=None,
        chains=chains,
        needs_controls=parts.unit == "cell",
        takes_scores=False,
    ), [*fields.values()]

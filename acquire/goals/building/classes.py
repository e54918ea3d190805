"""The parts that call classes: of wells, of cells, or along a series."""

from ....models.constants import Planning
from ...asking import AboutCells, AboutWells
from ...duties.cells import ControlCells
from ...duties.seconding import SecondReplicates
from ...duties.switch import FinishTheWell, TeachTheClasses
from ...duties.wells import (
    CloserLook,
    ControlsHoldTogether,
    FirstRows,
    KeepRecord,
    LastLook,
    SignalLook,
)
from ...parts import Duty, Habits, Writer
from ...plan import Plan
from ...quantities.cells import CellClasses
from ...quantities.wells import WellClasses
from ...quantities.wells.remembering import GroupsOnOffer
from ...risks.calls import WrongCalls
from ...risks.cells import WrongCells
from ...risks.stopping import CallsSettled
from ...risks.switch import MisplacedWells
from ...routes.sweeps import ControlsFirst, NoSweep
from ...routes.tour import Tour
from ...stages.change_point import ChangePoint
from ...stages.pooled_calls import PoolCalls
from ...stages.shown import Calls
from ...tables.cells import CellTables
from ...tables.conditions import ConditionsTable, Disagreeing, OnOneWell
from ...tables.switch import Transitions
from ...tables.wells import CallsTable, ManyMixed, Uncalled, WrongWells
from .. import checks
from ..parts import Parts


def of_wells(plan: Plan, wells: WellClasses) -> Parts:
    """The class of each well and, with `conditions`, of each condition."""
    may_return = plan.setting != "stream"
    shown = Calls(wells)
    pool = PoolCalls(shown, wells) if plan.conditions else None
    risk = WrongCalls(wells, (pool,) if pool else ())
    duties: list[Duty] = [FirstRows(wells), ControlsHoldTogether(wells, may_return)]
    if may_return:
        duties += [LastLook(wells, risk), CloserLook(wells)]
    writers: list[Writer] = [CallsTable(wells, shown), ManyMixed(wells)]
    writers += [WrongWells(wells, in_closing=not pool), Uncalled(shown)]
    if pool:
        duties.append(SecondReplicates(pool))
        writers = [ConditionsTable(pool), Disagreeing(pool), *writers, OnOneWell(pool)]
    duties += [SignalLook(may_return), KeepRecord(wells)]
    stop = CallsSettled(risk, in_one_pass=not may_return)
    habits = Habits(may_return=may_return, spends_budget=may_return)
    return Parts(
        unit="well",
        quantities=(wells,),
        classifier=wells,
        shown=shown,
        asker=AboutWells(wells),
        risk=risk,
        route=Tour(risk, stop, ControlsFirst(takes_nearest=bool(pool)), habits),
        duties=tuple(duties),
        writers=tuple(writers),
        checks=(checks.has_features,),
        watchers=(GroupsOnOffer(wells, shown),),
        pooled=pool,
        takes_scores=not pool,
    )


def of_cells(cells: CellClasses) -> Parts:
    """A good classifier of single cells, for the least imaging and clicking."""
    asker = AboutCells(cells)
    risk = WrongCells(asker)
    return Parts(
        unit="cell",
        quantities=(cells,),
        classifier=cells,
        shown=Calls(cells),
        asker=asker,
        risk=risk,
        route=Tour(risk, risk, ControlsFirst(), Habits()),
        duties=(ControlCells(cells, Planning.control_cells),),
        writers=(CellTables(cells),),
        checks=(checks.has_features,),
    )


def of_switches() -> Parts:
    """Where the class changes along each series."""
    wells = WellClasses(may_be_even=False)
    shown = Calls(wells)
    switches = ChangePoint(wells)
    risk = MisplacedWells(switches)
    return Parts(
        unit="well",
        quantities=(wells,),
        classifier=wells,
        shown=shown,
        asker=AboutWells(wells),
        risk=risk,
        route=Tour(risk, risk, NoSweep(), Habits(keeps_floor=False)),
        duties=(FinishTheWell(wells), TeachTheClasses(wells)),
        writers=(
            Transitions(switches),
            CallsTable(wells, shown),
            ManyMixed(wells),
            Uncalled(shown),
        ),
        checks=(checks.has_features,),
        watchers=(GroupsOnOffer(wells, shown),),
    )

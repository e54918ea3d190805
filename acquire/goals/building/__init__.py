"""Puts a goal together from its plan. Nothing else reads the keys that say what a run is for.

It begins with the classes of wells or of cells. Each further key then adds its parts, and takes
over the steering if its answers are the ones that the run is for.
"""

from collections.abc import Sequence
from dataclasses import replace

from ...duties.readout import HasTheColumns
from ...parts import Step
from ...plan import Plan
from ...quantities.cells import CellClasses
from ...quantities.wells import WellClasses
from ...stages.readout import Fields
from .. import checks
from ..parts import Parts
from .classes import of_cells, of_switches, of_wells
from .course import of_course
from .readouts import with_readouts
from .screen import with_screen
from .survey import of_every_target, of_survey


def parts_for(plan: Plan) -> Parts:
    """Fresh parts for a plan. Keys that do not go together are refused in `plan/refusals.py`."""
    collects = plan.survey is not None and plan.survey.finds_class
    if plan.find:
        parts = of_survey(plan.find)
    elif plan.time:
        parts = of_course(plan)
    elif plan.setting == "transition":
        parts = of_switches()
    elif plan.survey and collects and not plan.readouts:
        parts = of_every_target(plan, plan.survey.find)
    else:
        has_share = any(readout.share for readout in plan.readouts)
        by_cell = plan.unit == "cell" or has_share or collects
        classes = CellClasses() if by_cell else WellClasses()
        parts = of_cells(classes) if isinstance(classes, CellClasses) else of_wells(plan, classes)
        fields: Sequence[Step[Fields]] = ()
        pools_cells = plan.conditions and plan.unit == "cell" and not plan.negative
        if plan.readouts or pools_cells:
            parts, fields = with_readouts(parts, plan, classes)
        if plan.negative:
            parts = with_screen(parts, plan, classes, fields)
    return _with_named_columns(parts, plan)


def _with_named_columns(parts: Parts, plan: Plan) -> Parts:
    """What any goal has: the checks of the columns that the plan names, and of its conditions."""
    columns = checks.named_columns(plan)
    duties = (HasTheColumns(columns), *parts.duties) if columns else parts.duties
    more = (checks.has_the_columns, checks.every_well_has_a_condition)
    return replace(parts, duties=duties, checks=(*more, *parts.checks))

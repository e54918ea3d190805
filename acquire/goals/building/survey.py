"""The parts of a survey, and of the close run that follows it."""

from dataclasses import replace

from ....models.constants import Surveys
from ...duties.cells import ControlCells
from ...plan import Find, Plan
from ...quantities.cells import CellClasses
from ...quantities.found import FoundCells, FoundOfClass
from ...routes.search import EveryTarget, Search
from ...stages.survey import SeenCells, counted_novelty, most_novelty
from ...stages.survey.counts import CheckedShares
from ...stages.survey.outcomes import CheckedTargets
from ...stages.survey.payoff import Payoff
from ...tables.cells import CellTables
from ...tables.collected import Collected
from ...tables.survey import SurveyedConditions, SurveyTables
from .. import checks
from ..parts import Parts
from .classes import of_cells


def of_survey(find: Find) -> Parts:
    """A survey's own session, which looks until each well has shown enough of the wanted cells."""
    cells = CellClasses(is_wide=True)
    parts = of_cells(cells)
    payoff = Payoff()
    any_cells = FoundCells()
    name = find.wanted_class
    found = FoundOfClass(cells, name, counted_novelty(find)) if name else any_cells
    survey = SurveyTables(cells, SeenCells(parts.shown), payoff)
    return replace(
        parts,
        quantities=(cells, any_cells),
        route=Search(cells, found, payoff),
        duties=(ControlCells(cells, Surveys.control_cells),) if name else (),
        writers=(survey, CellTables(cells, has_notes=bool(name), least_novelty=most_novelty(find))),
        checks=(checks.wanted_class_is_taught, checks.targets_can_be_filmed),
        watchers=(payoff,),
        needs_controls=False,
    )


def of_every_target(plan: Plan, name: str) -> Parts:
    """The close run after a survey for one class, which calls each target again."""
    cells = CellClasses(chosen_for=name)
    parts = of_cells(cells)
    targets = CheckedTargets(cells, name)
    shares = CheckedShares(targets)
    writers = (Collected(targets, shares, name), *parts.writers)
    if plan.conditions:
        writers = (SurveyedConditions(shares), *writers)
    return replace(parts, route=EveryTarget(), duties=(), writers=writers, needs_controls=False)

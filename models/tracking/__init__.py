"""Single cells over time: their tracks, their responses, and the moment at which one begins."""

from .evidence import Lines
from .lineage import Cells
from .lines import Sightings, lines_of
from .matching import solver
from .responding import Answers, Responding, fit_responding
from .scatter import step_noise
from .tracker import FieldTracker
from .triggers import begins_to_change, enters_class, keeps_outline

__all__ = [
    "Answers",
    "Cells",
    "FieldTracker",
    "Lines",
    "Responding",
    "Sightings",
    "begins_to_change",
    "enters_class",
    "fit_responding",
    "keeps_outline",
    "lines_of",
    "solver",
    "step_noise",
]

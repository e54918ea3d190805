"""The closed loop: the controller, its journal and clock, and the analysis of each image."""

from .analysis import Analyser, Analysis, Consult, Data, PixelAnalyser, conclude, copied_fields
from .answer_table import read_answers
from .clock import RealClock, SampleClock, SimulatedClock
from .controller import Controller, decision_for
from .filming import burst_for
from .journal import Journal, Listener
from .labeller import Labeller
from .pipeline import ImageStore, Pipeline

__all__ = [
    "Analyser",
    "Analysis",
    "Consult",
    "Controller",
    "Data",
    "ImageStore",
    "Journal",
    "Labeller",
    "Listener",
    "Pipeline",
    "PixelAnalyser",
    "RealClock",
    "SampleClock",
    "SimulatedClock",
    "burst_for",
    "conclude",
    "copied_fields",
    "decision_for",
    "read_answers",
]

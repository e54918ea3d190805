"""What to image: the plan, plates, plate maps, position lists and users' tables."""

from .channels import DEFAULT_MAX_STACK_UM, AutoExposure, Channel, Stack, is_transmitted
from .controls import load_labels, with_conditions
from .documents import explain, read_yaml
from .files import RIG, named_files, with_files
from .layout import Area, Calibration, Layout, Site, Well
from .overview import LayoutOverview
from .placing import build_layout
from .plan import Plan, Source
from .platemap import Condition, PlateMap, class_name, read_plate_map, tidy_labels
from .plates import OwnPlate, Plate, plate_of, standard_plate
from .positions import Position, read_positions, write_positions
from .row_schemes import read_well_names
from .schedule import Burst, Time
from .settings import (
    Conditions,
    Labeller,
    Labels,
    Light,
    Point,
    Readout,
    Series,
    SpecimenSpec,
    Stop,
    StrategySpec,
)
from .shots import Shot
from .stored import StoredPlan
from .survey import Alignment, Find, Survey
from .synthetic import SyntheticSpec
from .tables import numbers, read_table, write_table
from .targets import ClassShares, Surveyed, Target, WellCount, WellShare
from .text import listing, name_key, refuse, suggestion
from .timing import PlainTiming, Timing
from .wells import parse_well, well_and_field, well_from_parts, well_name
from .workbook_out import write_workbook

__all__ = [
    "DEFAULT_MAX_STACK_UM",
    "RIG",
    "Alignment",
    "Area",
    "AutoExposure",
    "Burst",
    "Calibration",
    "Channel",
    "ClassShares",
    "Condition",
    "Conditions",
    "Find",
    "Labeller",
    "Labels",
    "Layout",
    "LayoutOverview",
    "Light",
    "OwnPlate",
    "PlainTiming",
    "Plan",
    "Plate",
    "PlateMap",
    "Point",
    "Position",
    "Readout",
    "Series",
    "Shot",
    "Site",
    "Source",
    "SpecimenSpec",
    "Stack",
    "Stop",
    "StoredPlan",
    "StrategySpec",
    "Survey",
    "Surveyed",
    "SyntheticSpec",
    "Target",
    "Time",
    "Timing",
    "Well",
    "WellCount",
    "WellShare",
    "build_layout",
    "class_name",
    "explain",
    "is_transmitted",
    "listing",
    "load_labels",
    "name_key",
    "named_files",
    "numbers",
    "parse_well",
    "plate_of",
    "read_plate_map",
    "read_positions",
    "read_table",
    "read_well_names",
    "read_yaml",
    "refuse",
    "standard_plate",
    "suggestion",
    "tidy_labels",
    "well_and_field",
    "well_from_parts",
    "well_name",
    "with_conditions",
    "with_files",
    "write_positions",
    "write_table",
    "write_workbook",
]

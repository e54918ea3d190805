"""A survey's stages: the cells that it has seen, its targets, and what it counted."""

from .counts import class_shares, count_wells
from .examples import examples_in, with_examples
from .marking import toggled
from .targets import (
    Aimed,
    SeenCells,
    bystanders_um,
    choose_targets,
    counted_novelty,
    enough,
    most_novelty,
    seen_cells,
)

__all__ = [
    "Aimed",
    "SeenCells",
    "bystanders_um",
    "choose_targets",
    "class_shares",
    "count_wells",
    "counted_novelty",
    "enough",
    "examples_in",
    "most_novelty",
    "seen_cells",
    "toggled",
    "with_examples",
]

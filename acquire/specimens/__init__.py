"""What supplies the pixels when there is no real sample."""

from .cell_table import CellTable, read_cell_table, signal_of
from .image_files import ImageHeader, read_header, read_image
from .mounted import Mounted
from .opening import open_specimen
from .pictures import RecordedPictures, read_image_index
from .protocol import DEFAULT_PIXEL_SIZE_UM, Specimen
from .stack_files import read_planes, read_stack_header
from .synthetic import SyntheticPlate, write_plate

__all__ = [
    "DEFAULT_PIXEL_SIZE_UM",
    "CellTable",
    "ImageHeader",
    "Mounted",
    "RecordedPictures",
    "Specimen",
    "SyntheticPlate",
    "open_specimen",
    "read_cell_table",
    "read_header",
    "read_image",
    "read_image_index",
    "read_planes",
    "read_stack_header",
    "signal_of",
    "write_plate",
]

"""The largest inputs that nextfield takes. docs/files.md states the same figures."""

from pathlib import Path

from ..errors import InputError

MAX_WELLS = 10_000  # in a list without well names, each position is a well
MAX_PLATE_MM = 400
MAX_FIELDS_PER_WELL = 10_000
MAX_FIELDS = 200_000
MAX_CHANNELS = 16
MAX_CLASSES = 400
MAX_CONDITION_COLUMNS = 10
MAX_DOSES = 100  # in one series
MAX_VISITS = 5000  # to one well, in a time course
MAX_FIELD_VISITS = 1_000_000
MAX_DURATION_S = 60 * 86_400
MAX_BURSTS = 10_000
MAX_BURST_FRAMES = 10_000
MAX_BURST_S = 600
MAX_OFFSET_UM = 2000  # between two objectives
MAX_IMAGE_SIDE_PX = 8192
MAX_PLANES = 256  # in one z-stack
MAX_STACK_PIXELS = 2**29
MAX_IMPORT_FILES = 1_000_000
MAX_PLATE_MAP_ROWS = 100_000  # one map may cover the plates of a screen
MAX_TABLE_ROWS = 2_000_000
MAX_COLUMNS = 16_384
MAX_TABLE_CELLS = 30_000_000
MAX_SHEET_CELLS = 2_000_000
MAX_YAML_VALUES = 100_000
MAX_YAML_DEPTH = 20

MAX_YAML_MB = 1
MAX_PLATE_MAP_MB = 20
MAX_WORKBOOK_MB = 50  # once unpacked
MAX_POSITION_LIST_MB = 100
MAX_TABLE_MB = 300


def check_size(path: Path, limit_mb: int) -> None:
    """Refuse a file that is missing or larger than `limit_mb`, without reading it."""
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    size_mb = path.stat().st_size / 1e6
    if size_mb > limit_mb:
        raise InputError(
            f"{path} has {size_mb:.1f} MB, and the limit for such a file is {limit_mb} MB. "
            "Check that it is the right file, or split it by plate."
        )


MAX_READOUTS = 32
"""Each is fitted again for every decision."""

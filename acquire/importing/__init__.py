"""Turn a plate that was imaged elsewhere into a specimen and a plan."""

from .importer import Imported, import_data
from .presets import PRESETS

__all__ = ["PRESETS", "Imported", "import_data"]

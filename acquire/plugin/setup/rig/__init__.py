"""Setting up a microscope: the dialog that writes a rig file."""

from .dialog import RigDialog
from .file import read_rig_keys

__all__ = ["RigDialog", "read_rig_keys"]

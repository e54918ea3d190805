"""The test shot: one visit to one control, to try the rig and the plan before a run."""

from .checks import Finding
from .preview import preview_field
from .shot import TestShot, take_test_shot

__all__ = ["Finding", "TestShot", "preview_field", "take_test_shot"]

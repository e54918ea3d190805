"""The goal of calling single cells."""

from .goal import Cells

__all__ = ["Cells"]

"""The goal of finding the wells that differ from the negatives."""

from .goal import Screen

__all__ = ["Screen"]

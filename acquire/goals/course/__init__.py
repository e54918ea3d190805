"""The goal of following each well over time."""

from .goal import Course
from .visiting import fixed_times, next_visit

__all__ = ["Course", "fixed_times", "next_visit"]

"""A run on a microscope: checking the plan, connecting, and driving the loop into a folder."""

from .connection import check
from .demo import demo_plan
from .forecast import Forecast
from .session import Session
from .testshot import TestShot, take_test_shot

__all__ = ["Forecast", "Session", "TestShot", "check", "demo_plan", "take_test_shot"]

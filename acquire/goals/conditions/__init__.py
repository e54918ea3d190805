"""The goals of giving each condition a class, from all its replicate wells."""

from .goal import ConditionCalls, ConditionScreen
from .table import DISAGREE, condition_columns, series_columns

__all__ = ["DISAGREE", "ConditionCalls", "ConditionScreen", "condition_columns", "series_columns"]

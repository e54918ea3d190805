"""The goals of giving each condition a class, from all its replicate wells."""

from .goal import ConditionCalls, ConditionScreen
from .seconding import counted_mishaps, further_replicate_of_values, is_content, on_one_well
from .table import DISAGREE, condition_columns, series_columns

__all__ = [
    "DISAGREE",
    "ConditionCalls",
    "ConditionScreen",
    "condition_columns",
    "counted_mishaps",
    "further_replicate_of_values",
    "is_content",
    "on_one_well",
    "series_columns",
]

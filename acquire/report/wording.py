"""Numbers as the report words them."""

import math

from ..plan.platemap import Condition
from ..plan.text import duration

time = duration

ENDINGS = {
    "expected_error": "accurate enough",
    "ec50_fold": "precise enough",
    "seconds": "out of time",
    "min_gain_per_s": "more would not help",
    "complete": "nothing left to take",
    "stopped": "stopped by hand",
    "instrument": "the microscope failed",
    "controls": "the controls failed",
    "error": "an error",
}
"""Each reason for which a run can end, in a few words."""


def percent(share: float | None, decimals: int = 0) -> str:
    """A share that is never rounded to none or to all unless it is."""
    if share is None or math.isnan(share):
        return "–"
    step = 10.0**-decimals
    if 0 < 100 * share < step:
        return f"<{step:g}%"
    return f">{100 - step:g}%" if 100 - step < 100 * share < 100 else f"{share:.{decimals}%}"


def count(number: int, thing: str) -> str:
    """`1 field`, `2 fields`."""
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def number(value: float) -> str:
    """A number to three figures, or whole if it has more."""
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{float(f'{value:.3g}'):g}"


def treatment(condition: Condition) -> str:
    """`compound 3, 5 nM`. The comma keeps a dose apart from a name that ends in a number."""
    dose = "" if condition.dose is None else f"{condition.dose:g} {condition.unit}".strip()
    return ", ".join(filter(None, [*condition.by, dose]))


def entry(value: object) -> str:
    """Any entry of a table."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return number(value) if isinstance(value, float) else str(value)

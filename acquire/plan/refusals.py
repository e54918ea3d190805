"""The one table of the keys that do not go together. The manual's list is made from it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .settings import (
    DEFAULT_ERROR_COST_WELLS,
    DEFAULT_EXPECTED_ERROR,
    DEFAULT_MIN_GAIN_PER_S,
    Readout,
)

_SETTINGS = ("setting: stream", "setting: transition")


@dataclass(frozen=True)
class Refusal:
    """A plan may not have `key` beside any of `others`, unless it also has one of `unless`.

    Removing `key` always ends the refusal.
    """

    key: str
    others: tuple[str, ...]
    reason: str
    unless: tuple[str, ...] = ()

    def meets(self, asked: set[str]) -> list[str]:
        """Those of `others` for which it holds in a plan that asks for these things."""
        if self.key not in asked or asked.intersection(self.unless):
            return []
        return [other for other in self.others if other in asked]


CONFLICTS = (
    Refusal("time", _SETTINGS, "a time course comes back to every well"),
    Refusal("negative", _SETTINGS, "a screen sees every well, and goes back to its negatives"),
    Refusal("unit: cell", _SETTINGS, "that setting goes by one call for each well"),
    Refusal("readout: share", _SETTINGS, "a share needs the controls' cells first"),
    Refusal("readout", ("setting: transition",), "a switch is found from the wells' classes"),
    Refusal("conditions", ("setting: transition",), "most wells of a series are never seen"),
    Refusal(
        "conditions",
        ("setting: stream",),
        "the call of a condition may need a return to its other wells",
        unless=("readout",),
    ),
    Refusal("survey", ("setting: transition",), "most wells of a series are never seen"),
    Refusal("survey.find", ("setting: stream",), "the targets of a class are taken nearest first"),
    Refusal(
        "negative",
        ("survey.find",),
        "cells that were chosen for their class cannot show a hit in it",
        unless=("readout",),
    ),
    Refusal(
        "readout: share",
        ("survey.find",),
        "cells that were chosen for their class give no true share, and survey.csv has the shares",
    ),
    Refusal(
        "readout: cells",
        ("survey",),
        "fields that were aimed at cells give no true count, and survey.csv has the counts",
    ),
    Refusal(
        "find",
        ("survey", "time", "negative", "conditions", "readout", *_SETTINGS),
        "it belongs to the plan that nextfield derives for a survey",
    ),
)
"""These cannot run."""

IDLE = (
    *(
        Refusal(key, ("time",), "a time course lasts its duration")
        for key in ("stop.expected_error", "stop.min_gain_per_s")
    ),
    *(
        Refusal(key, ("survey.find",), "every target of a class is imaged", unless=("readout",))
        for key in ("stop.expected_error", "stop.min_gain_per_s")
    ),
    Refusal(
        "stop.error_cost_wells",
        ("time", "negative", "readout", "setting: transition", "unit: cell", "survey.find"),
        "it prices images only where each well or condition is to be called",
    ),
    *(
        Refusal(
            key,
            ("time", "negative", "readout", "setting: transition"),
            "it weighs images only where each well or condition is to be called",
            unless=("unit: cell",),
        )
        for key in ("strategy.loss", "strategy.density")
    ),
)
"""These would run, and the key would do nothing. A session that began with one still goes on."""


def readouts_of(given: Readout | tuple[Readout, ...] | None) -> tuple[Readout, ...]:
    """The plan's `readout`, which may be none, one or several."""
    return given if isinstance(given, tuple) else (given,) if given else ()


def asked_for(keys: Mapping[str, Any]) -> set[str]:
    """What a plan's keys ask for, by the names that the refusals use."""
    plain = ("time", "negative", "conditions", "readout", "survey", "find")
    asked = {key for key in plain if keys.get(key)}
    asked |= {f"{key}: {keys.get(key)}" for key in ("unit", "setting")}
    for readout in readouts_of(keys.get("readout")):
        if readout.share:
            asked.add("readout: share")
        elif readout.counts_cells:
            asked.add("readout: cells")
    if (survey := keys.get("survey")) and survey.finds_class:
        asked.add("survey.find")
    if stop := keys.get("stop"):
        if stop.expected_error not in (None, DEFAULT_EXPECTED_ERROR):
            asked.add("stop.expected_error")
        if stop.min_gain_per_s not in (None, 0, DEFAULT_MIN_GAIN_PER_S):
            asked.add("stop.min_gain_per_s")
        if stop.error_cost_wells not in (None, DEFAULT_ERROR_COST_WELLS):
            asked.add("stop.error_cost_wells")
    if strategy := keys.get("strategy"):
        asked |= {f"strategy.{option}" for option in strategy.options}
    return asked


def refused_together(keys: Mapping[str, Any]) -> Iterator[str]:
    """A message for each pair of keys that cannot run."""
    asked = asked_for(keys)
    for refusal in CONFLICTS:
        if others := refusal.meets(asked):
            needs = "".join(f", or name a column as the {key}" for key in refusal.unless)
            yield (
                f"{refusal.key} does not go with {' or '.join(others)}, since {refusal.reason}. "
                f"Keep one{needs}."
            )


def idle_keys(keys: Mapping[str, Any]) -> Iterator[str]:
    """A message for each key that would do nothing."""
    asked = asked_for(keys)
    for refusal in IDLE:
        if others := refusal.meets(asked):
            fault = f"does nothing with {others[0]}, since {refusal.reason}"
            yield f"{refusal.key}: {fault}. Remove it."


def refusals_in_markdown() -> str:
    """The table as docs/plan.md has it."""
    rows = ["| This | Does not go with | Since |", "|---|---|---|"]
    for refusal in (*CONFLICTS, *IDLE):
        others = ", ".join(f"`{name}`" for name in refusal.others)
        others += "".join(f", without `{key}`" for key in refusal.unless)
        rows.append(f"| `{refusal.key}` | {others} | {refusal.reason} |")
    return "\n".join(rows)

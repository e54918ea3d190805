"""The groups of keys inside a plan."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, FiniteFloat, field_validator, model_validator

from .limits import MAX_CONDITION_COLUMNS
from .survey import Mounting
from .synthetic import SyntheticSpec
from .tables import header_key
from .text import name_key
from .values import AnyCase, File, Name, NonNegative, Positive, Settings, expand_wells

DEFAULT_EXPECTED_ERROR = 0.01
DEFAULT_MIN_GAIN_PER_S = 1 / 900  # one wrong well in a quarter of an hour
DEFAULT_ERROR_COST_WELLS = 12.0
_DEFAULT_RULES = {
    "expected_error": DEFAULT_EXPECTED_ERROR,
    "min_gain_per_s": DEFAULT_MIN_GAIN_PER_S,
}


class SpecimenSpec(Settings):
    """What supplies the pixels when there is no real sample."""

    images: File | None = None
    cells: File | None = None
    synthetic: SyntheticSpec | None = None
    pixel_size_um: float | None = Field(default=None, ge=0.001, le=100)
    bit_depth: int | None = Field(default=None, ge=1, le=32)
    mounting: Mounting = Mounting()

    @classmethod
    def _expand(cls, data: Any) -> Any:
        data = {"synthetic": None} if data == "synthetic" else data
        return {"synthetic": {}} if data == {"synthetic": None} else data

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if [self.images, self.cells, self.synthetic].count(None) != 2:
            raise ValueError("give exactly one of images, cells and synthetic.")
        return self


class Labels(Settings):
    """The control wells: a plate map's file, or the wells themselves."""

    file: File | None = None
    column: Name | None = None
    sheet: Name | None = None
    wells: dict[str, Name] = Field(default_factory=dict)

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if isinstance(data, str | Path):
            return {"file": data}
        if isinstance(data, dict) and not data.keys() & cls.model_fields.keys():
            return {"wells": data}
        return data

    @field_validator("wells", mode="before")
    @classmethod
    def _each_well(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        wells: dict[str, Any] = {}
        for names, label in given.items():
            for well in expand_wells([names]) if label not in (None, "") else ():
                if wells.setdefault(well, label) != label:
                    raise ValueError(f"{well} is both '{wells[well]}' and '{label}'. Keep one.")
        return wells

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.wells if self.file else self.column or self.sheet:
            raise ValueError("give either a file (with its column or sheet), or wells and classes.")
        return self


class Conditions(Settings):
    """The columns of a plate map that say what was done to each well.

    `by` comes to hold `within`, and never `dose`. The file is by default that of the `labels`.
    """

    file: File | None = None
    sheet: Name | None = None
    by: tuple[Name, ...] = Field(default=(), max_length=MAX_CONDITION_COLUMNS)
    dose: Name | None = None
    within: Name | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if isinstance(data, str | list | tuple):
            data = {"by": data}
        if not isinstance(data, dict):
            return data
        by = data.get("by") or ()
        by = by.split(",") if isinstance(by, str) else by
        if not isinstance(by, list | tuple):
            return data
        names = {header_key(str(name)): name for name in by}
        if (within := data.get("within")) and header_key(str(within)) not in names:
            names = {header_key(str(within)): within} | names
        names.pop(header_key(str(data.get("dose") or " ")), None)
        return {**data, "by": [*names.values()]}

    @model_validator(mode="after")
    def _names_a_column(self) -> Self:
        if not self.by and not self.dose:
            raise ValueError("name the columns that make a condition, such as by: [gene].")
        if self.within and self.within_at is None:
            raise ValueError("within and dose name the same column. Remove within.")
        return self

    @property
    def within_at(self) -> int | None:
        """The place of `within` among the columns of `by`."""
        keys = [header_key(name) for name in self.by]
        return next((k for k, key in enumerate(keys) if key == header_key(self.within or "")), None)


class Readout(Settings):
    """One number for each cell: a measured `column`, or whether it is of the class `share`."""

    column: Name | None = None
    share: Name | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        return {"column": data} if isinstance(data, str | int) else data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.column is None) == (self.share is None):
            raise ValueError(
                "name a column of cells.csv, such as nuclear_ratio, or {share: CLASS}."
            )
        return self

    @staticmethod
    def from_words(text: str) -> str | dict[str, str]:
        """The plan's value for a readout that is named as in the tables, such as `share of on`."""
        name = text.strip()
        share = name.removeprefix("share of ")
        return name if share == name else {"share": share}

    @property
    def counts_cells(self) -> bool:
        """Whether it is `cells`, the number of cells in a field."""
        return name_key(self.column or "") == "cells"

    def __str__(self) -> str:
        return self.column or f"share of {self.share}"


def _in_order(ends: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    least, most = ends
    if least is None and most is None:
        raise ValueError("give [least, most]. One of them may be null.")
    if least is not None and most is not None and least >= most:
        raise ValueError(f"{least:g} is not below {most:g}. Give [least, most].")
    return ends


Range = Annotated[tuple[FiniteFloat | None, FiniteFloat | None], AfterValidator(_in_order)]
"""The least and the most that a column may be. None leaves that end open."""


class StrategySpec(Settings):
    """A strategy's name and options. The loop knows which there are."""

    name: Annotated[Name, AnyCase] = "expected-error"
    options: dict[str, Any] = Field(default_factory=dict)

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"name": data}
        if isinstance(data, dict) and "options" not in data:
            return {"name": data.get("name"), "options": {k: data[k] for k in data if k != "name"}}
        return data

    @field_validator("options")
    @classmethod
    def _typed(cls, options: dict[str, Any]) -> dict[str, Any]:
        typed = {}
        for key, value in options.items():
            if isinstance(value, str):
                with suppress(ValueError):
                    value = int(value) if value.isdecimal() else float(value)
            if isinstance(value, str):
                value = {"true": True, "false": False}.get(value.lower(), value)
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"{key} is {value}. Write a finite number.")
            typed[key] = value
        return typed


class Stop(Settings):
    """The run ends at the first of these that is met. None switches a rule off.

    `min_gain_per_s` is in wrong wells per second. `seconds` alone is a budget to be spent.

    Attributes
    ----------
    error_cost_wells
        A wrong answer costs as much as the time that so many wells take on average. Where wells are
        called, this stands in place of `expected_error` and `min_gain_per_s`: the run ends once no
        image would save more than it costs. Other questions go by those two, at their defaults.
    """

    expected_error: float | None = Field(default=None, ge=0, lt=1)
    seconds: Positive | None = None
    min_gain_per_s: NonNegative | None = None
    ec50_fold: float | None = Field(default=None, gt=1)
    error_cost_wells: Positive | None = None

    @property
    def is_default(self) -> bool:
        """Whether this is the default, or the target that was the default up to release 0.2.0."""
        is_usual_cost = self.error_cost_wells in (None, DEFAULT_ERROR_COST_WELLS)
        has_defaults = all(getattr(self, key) == value for key, value in _DEFAULT_RULES.items())
        return is_usual_cost and has_defaults and self.seconds is None and self.ec50_fold is None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if all(value is None for value in data.values()):
            return {**data, **_DEFAULT_RULES, "error_cost_wells": DEFAULT_ERROR_COST_WELLS}
        if data.get("error_cost_wells") is not None:
            stated = [key for key, usual in _DEFAULT_RULES.items() if data.get(key, usual) != usual]
            if not stated:
                return {**data, **_DEFAULT_RULES}
            if data["error_cost_wells"] != DEFAULT_ERROR_COST_WELLS:
                raise ValueError(f"error_cost_wells stands in place of {stated[0]}. Keep one.")
            data = {**data, "error_cost_wells": None}  # The default's keys, with one changed.
        if data.get("expected_error") is not None:
            return {"min_gain_per_s": DEFAULT_MIN_GAIN_PER_S, **data}
        return data


class Labeller(Settings):
    """A simulated person, who takes `seconds` for each of at most `budget` answers."""

    answers: File
    seconds: NonNegative = 40.0
    budget: int = Field(default=20, ge=0)


class Light(Settings):
    """The most exposure, summed over channels, that a field and a well may get."""

    per_field_ms: Positive | None = None
    per_well_ms: Positive | None = None


class Point(Settings):
    """A stage position, also written ``[x, y]``."""

    x_um: float = Field(ge=-1e7, le=1e7)
    y_um: float = Field(ge=-1e7, le=1e7)

    @classmethod
    def _expand(cls, data: Any) -> Any:
        if not isinstance(data, list | tuple):
            return data
        if len(data) != 2:
            raise ValueError("write two numbers in µm, with decimal points: [x, y].")
        return {"x_um": data[0], "y_um": data[1]}


class Series(Settings):
    """An ordered run of wells, or a line from `start_um` to `end_um` in stage coordinates."""

    wells: tuple[str, ...] = ()
    start_um: Point | None = None
    end_um: Point | None = None

    @classmethod
    def _expand(cls, data: Any) -> Any:
        return {"wells": data} if isinstance(data, str | list | tuple) else data

    @field_validator("wells", mode="before")
    @classmethod
    def _in_order(cls, given: Any) -> tuple[str, ...]:
        return expand_wells(given)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.start_um, self.end_um].count(None) != (2 if self.wells else 0):
            raise ValueError("give wells (A03-A11), or a line: {start_um: [x, y], end_um: [x, y]}.")
        if len(self.wells) == 1 or len(set(self.wells)) < len(self.wells):
            raise ValueError("give at least two wells, each once, such as A03-A11.")
        return self

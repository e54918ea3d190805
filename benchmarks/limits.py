"""Holds a benchmark's figures to their limits, so that it fails when one gets worse.

A limit is the figure as it was measured, plus a margin for its noise. The limits of a full run are
for its default number of seeds. Those of a quick run are wider, since on one seed a small change to
a model moves single wells. A quick run may share the processor, so its times have much more room.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import inf, isfinite
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

Limits = tuple[float, float]
"""The least and the most that a figure may be."""
ANY: Limits = (-inf, inf)
RECORD = "NEXTFIELD_FIGURES"
"""The environment variable that names a file, to which each figure is added as a line of JSON."""
_MOST_JOBS_A_CORE = 3


def at_least(least: float) -> Limits:
    return least, inf


def at_most(most: float) -> Limits:
    return -inf, most


def unless_overloaded(limits: Limits) -> Limits:
    """For a quick run's wall time, which measures only the queue once many jobs wait for a core."""
    load = psutil.getloadavg()[0]
    if load <= _MOST_JOBS_A_CORE * (os.cpu_count() or 1):
        return limits
    print(f"At a load of {load:.0f}, wall time is not judged.")
    return ANY


@dataclass(frozen=True)
class Figure:
    """A measured value. Without limits it is only shown. With any, NaN misses them."""

    name: str
    value: float
    limits: Limits = ANY
    details: str = ""

    @property
    def holds(self) -> bool:
        least, most = self.limits
        return self.limits == ANY or bool(least <= self.value <= most)

    def __str__(self) -> str:
        least, most = self.limits
        if self.limits == ANY:
            wanted = ""
        elif least == most:
            wanted = f"must be {most:g}"
        elif least == -inf:
            wanted = f"at most {most:g}"
        elif most == inf:
            wanted = f"at least {least:g}"
        else:
            wanted = f"{least:g} to {most:g}"
        remarks = "; ".join(filter(None, (wanted, self.details)))
        line = f"{self.name}: {self.value:.4g}" + (f" ({remarks})" if remarks else "")
        return line if self.holds else f"{line} MISSED"


def fact(name: str, is_true: object) -> Figure:
    """Something that must be true, as a figure that must be 1."""
    return Figure(name, float(bool(is_true)), (1, 1))


def figures_of(case: str, values: Any, limits: Mapping[str, Limits]) -> Iterator[Figure]:
    """A figure for each limit, from a mapping or a table's row that has values of the same name."""
    for name, its_limits in limits.items():
        yield Figure(f"{case}, {name}", values[name], its_limits)


def show(title: str, table: pd.DataFrame) -> None:
    """Print a table of figures that have no limits. Each is recorded as `row, column`."""
    print(title, table.to_string(float_format="{:.4g}".format, na_rep="-"), sep="\n", flush=True)
    for row, values in table.iterrows():
        for column, value in values.items():
            parts = (*row, column) if isinstance(row, tuple) else (row, column)
            _record(", ".join(map(str, parts)), value)


def _record(name: str, value: Any) -> None:
    if RECORD in os.environ and isfinite(value):
        with Path(os.environ[RECORD]).open("a", encoding="utf-8") as file:
            print(json.dumps({name: float(f"{value:.4g}")}), file=file)


def hold(figures: Iterable[Figure]) -> None:
    """Print each figure as it comes, and then exit with 1 if any missed its limits."""
    missed = []
    for figure in figures:
        print(figure, flush=True)
        _record(figure.name, figure.value)
        if not figure.holds:
            missed.append(figure.name)
    if missed:
        sys.exit(f"Missed: {'; '.join(missed)}")
